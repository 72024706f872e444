// A RecentHistory and its Intervals as bytes: a tag, the fields in order, and a checksum.
#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "forecast/recent_history.hpp"
#include "model/bytes.hpp"

namespace leanboost::forecast {
namespace {

std::string tag_of(int format) { return concat("leanboost forecaster ", format, "\n"); }

void require(bool holds) {
  if (!holds) throw FormatError("the forecaster's saved state is truncated, altered or too new");
}

void put_variable(ByteWriter& out, const Variable& variable, size_t count) {
  out.put(variable.name);
  out.put(variable.labels != nullptr);
  if (variable.labels) out.put(variable.labels->all);
  for (const double value : variable.values.first(count)) out.put(value);
}

struct StateReader {
  Job& job;
  ByteReader in;

  std::shared_ptr<const Labels> labels() {
    const auto all = std::make_shared<Labels>();
    all->counted = Reservation(job.budget, Space::host, 0);
    for (size_t left = in.get_count(4); left > 0; --left) all->add(in.get<std::string>());
    return all;
  }

  Variable variable(size_t count) {
    Variable read{in.get<std::string>()};
    if (in.get<bool>()) read.labels = labels();
    ByteReader cells(in.take(count * sizeof(double)));
    read.values = {job, count};
    for (double& value : read.values) value = cells.get<double>();
    return read;
  }

  std::vector<Variable> variables(size_t count) {
    std::vector<Variable> all;
    for (size_t left = in.get_count(5); left > 0; --left) all.push_back(variable(count));
    return all;
  }

  template <class Enum>
  Enum choice(Enum last) {
    const auto value = in.get<Enum>();
    require(value <= last);
    return value;
  }

  Design design(int format) {
    Design read{in.get<uint32_t>(), in.get<uint32_t>(), in.get<std::string>(),
                in.get<std::string>()};
    require(std::min(read.h, read.input_size) >= 1 &&
            std::max(read.h, read.input_size) <= kMaxSteps);
    read.clock = {choice(Unit::business_month_end), in.get<int64_t>()};
    read.calendar.resize(in.get_count(1));
    for (Calendar& field : read.calendar) field = choice(Calendar::year);
    read.format = format;
    if (format == 1) return read;
    read.clock.weekdays = in.get<uint8_t>();
    require(read.clock.weekdays > 0 && read.clock.weekdays < 0x80 && read.clock.step > 0);
    read.zoned = in.get<bool>();
    read.scaling = choice(Scaling::nonzero);
    read.differences = Differences(in.get_list<uint32_t>());
    if (format >= 3) read.means = in.get_list<uint32_t>();
    uint32_t shorter = 0;
    for (const uint32_t steps : read.means)
      require(std::exchange(shorter, steps) < steps && steps <= kMaxSteps);
    return read;
  }
};

void put_design(ByteWriter& out, const Design& design) {
  out.put(design.h);
  out.put(design.input_size);
  out.put(design.id);
  out.put(design.time);
  out.put(static_cast<uint8_t>(design.clock.unit));
  out.put(design.clock.step);
  out.put_count(design.calendar.size());
  for (const Calendar field : design.calendar) out.put(static_cast<uint8_t>(field));
  out.put(design.clock.weekdays);
  out.put(design.zoned);
  out.put(static_cast<uint8_t>(design.scaling));
  out.put(design.differences.lags());
  out.put(design.means);
}

Scaling scaling_that_gave(std::span<const Scale> scales) {
  const auto all = [&](const auto& test) { return std::ranges::all_of(scales, test); };
  if (all([](const Scale& s) { return s.centre == 0 && s.divisor == 1; })) return Scaling::none;
  return all([](const Scale& s) { return s.divisor == s.deviation; }) ? Scaling::standard
                                                                      : Scaling::mean;
}

}  // namespace

std::string save_state(const RecentHistory& recent, const Intervals& intervals) {
  ByteWriter out{tag_of(kFormat)};
  put_design(out, recent.design);
  out.put(recent.ids->all);
  for (size_t series = 0; series < recent.series(); ++series) {
    const Scale& scale = recent.scales[series];
    out.put(recent.last_times[series]);
    for (const double value : {scale.centre, scale.divisor, scale.deviation}) out.put(value);
    out.put(scale.stops_at_zero);
    out.put(scale.mean);
    out.put(scale.may_resume);
  }
  put_variable(out, recent.target, recent.target.values.size());
  const size_t reached = recent.levels.values.size();
  put_variable(out, recent.levels, reached);
  for (const auto* kind : {&recent.past, &recent.statics, &recent.future}) {
    out.put_count(kind->size());
    for (const Variable& variable : *kind) {
      put_variable(out, variable, kind == &recent.future ? reached : variable.values.size());
    }
  }
  out.put(intervals.quantiles);
  out.put(intervals.offsets);
  out.put(crc32_of(out.bytes));
  return std::move(out.bytes);
}

void load_state(Job& job, std::string_view state, RecentHistory& recent, Intervals& intervals) {
  int format = kFormat;
  while (format > 0 && !state.starts_with(tag_of(format))) --format;
  const bool first_format = format == 1;
  const size_t tag_size = tag_of(format).size();
  require(format > 0 && state.size() >= tag_size + 4);
  const std::string_view body = state.substr(0, state.size() - 4);
  require(ByteReader(state.substr(body.size())).get<uint32_t>() == crc32_of(body));
  StateReader reader{job, ByteReader(body.substr(tag_size))};
  ByteReader& in = reader.in;
  Design& design = recent.design = reader.design(format);
  recent.ids = reader.labels();
  const size_t count = recent.ids->all.size();
  recent.last_times = {job, count};
  recent.scales = {job, count};
  for (size_t series = 0; series < count; ++series) {
    Scale& scale = recent.scales[series];
    recent.last_times[series] = in.get<int64_t>();
    for (double* value : {&scale.centre, &scale.divisor, &scale.deviation})
      *value = in.get<double>();
    scale.stops_at_zero = !first_format && in.get<bool>();
    if (format >= 3) scale.mean = in.get<double>();
    if (format >= 4) scale.may_resume = in.get<bool>();
  }
  if (first_format) design.scaling = scaling_that_gave(recent.scales);
  const size_t reached = design.differences.reach() * count;
  recent.target = reader.variable(design.target_steps() * count);
  if (!first_format) recent.levels = reader.variable(reached);
  recent.past = reader.variables((design.input_size + design.h - 1) * count);
  recent.statics = reader.variables(count);
  recent.future = reader.variables(reached);
  intervals = {in.get_list<double>(), in.get_list<double>()};
  require(in.done() && count > 0 &&
          intervals.offsets.size() == design.h * intervals.quantiles.size());
}

}  // namespace leanboost::forecast
