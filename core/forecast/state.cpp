// A RecentHistory and its Intervals as bytes: a tag, the fields in order, and a checksum.
#include <algorithm>

#include "base/error.hpp"
#include "forecast/recent_history.hpp"
#include "model/bytes.hpp"

namespace leanboost::forecast {
namespace {

constexpr std::string_view kTag = "leanboost forecaster 1\n";

void require(bool holds) {
  if (!holds) throw FormatError("the forecaster's saved state is truncated, altered or too new");
}

void put_variable(ByteWriter& out, const Variable& variable) {
  out.put(variable.name);
  out.put(variable.labels != nullptr);
  if (variable.labels) out.put(variable.labels->all);
  for (const double value : variable.values) out.put(value);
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
};

}  // namespace

std::string save_state(const RecentHistory& recent, const Intervals& intervals) {
  ByteWriter out{std::string(kTag)};
  out.put(recent.h);
  out.put(recent.input_size);
  out.put(recent.id);
  out.put(recent.time);
  out.put(static_cast<uint8_t>(recent.clock.unit));
  out.put(recent.clock.step);
  out.put_count(recent.calendar.size());
  for (const Calendar field : recent.calendar) out.put(static_cast<uint8_t>(field));
  out.put(recent.ids->all);
  for (size_t series = 0; series < recent.series(); ++series) {
    const Scale& scale = recent.scales[series];
    out.put(recent.last_times[series]);
    for (const double value : {scale.centre, scale.divisor, scale.spread}) out.put(value);
  }
  put_variable(out, recent.target);
  for (const auto* kind : {&recent.past, &recent.statics}) {
    out.put_count(kind->size());
    for (const Variable& variable : *kind) put_variable(out, variable);
  }
  out.put_count(recent.future.size());
  for (const Variable& variable : recent.future) put_variable(out, {variable.name});
  out.put(intervals.quantiles);
  out.put(intervals.offsets);
  out.put(crc32_of(out.bytes));
  return std::move(out.bytes);
}

void load_state(Job& job, std::string_view state, RecentHistory& recent, Intervals& intervals) {
  require(state.starts_with(kTag) && state.size() >= kTag.size() + 4);
  const std::string_view body = state.substr(0, state.size() - 4);
  require(ByteReader(state.substr(body.size())).get<uint32_t>() == crc32_of(body));
  StateReader reader{job, ByteReader(body.substr(kTag.size()))};
  ByteReader& in = reader.in;
  const uint32_t h = recent.h = in.get<uint32_t>();
  const uint32_t width = recent.input_size = in.get<uint32_t>();
  require(std::min(h, width) >= 1 && std::max(h, width) <= kMaxSteps);
  recent.id = in.get<std::string>();
  recent.time = in.get<std::string>();
  recent.clock = {reader.choice(Unit::month_end), in.get<int64_t>()};
  recent.calendar.resize(in.get_count(1));
  for (Calendar& field : recent.calendar) field = reader.choice(Calendar::year);
  recent.ids = reader.labels();
  const size_t count = recent.series();
  recent.last_times = {job, count};
  recent.scales = {job, count};
  for (size_t series = 0; series < count; ++series) {
    Scale& scale = recent.scales[series];
    recent.last_times[series] = in.get<int64_t>();
    for (double* value : {&scale.centre, &scale.divisor, &scale.spread}) *value = in.get<double>();
  }
  recent.target = reader.variable(width * count);
  recent.past = reader.variables((width + h - 1) * count);
  recent.statics = reader.variables(count);
  recent.future = reader.variables(0);
  intervals = {in.get_list<double>(), in.get_list<double>()};
  require(in.done() && count > 0 && intervals.offsets.size() == h * intervals.quantiles.size());
}

}  // namespace leanboost::forecast
