#include "forecast/panel.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "params/nearest.hpp"

namespace leanboost::forecast {
namespace {

constexpr double kLargestTarget = 1e140;  // sums of squares stay finite

// Sets the ids, and lists each series' rows in the frame's order.
void group_rows(Job& job, Panel& panel, const Variable& codes) {
  const std::vector<std::string>& labels = codes.labels->all;
  struct Key {
    std::optional<NumberLevel> number;
    uint32_t code;
  };
  const Array<Key> keys(job, labels.size());
  for (uint32_t code = 0; code < keys.size(); ++code) {
    std::construct_at(&keys[code], Key{parse_number_label(labels[code]), code});
  }
  std::sort(keys.begin(), keys.end(), [&](const Key& a, const Key& b) {
    if (a.number && b.number) return *a.number < *b.number;
    return a.number || b.number ? a.number.has_value() : labels[a.code] < labels[b.code];
  });
  const Array<uint32_t> next(job, labels.size());  // by code: a count, and then a place
  std::ranges::fill(next, 0);
  for (const double code : codes.values) {
    if (is_missing(code)) {
      throw InvalidArgument(concat("column ", quote(codes.name), " has a missing value"));
    }
    ++next[static_cast<size_t>(code)];
  }
  const auto ids = std::make_shared<Labels>();
  ids->counted = Reservation(job.budget, Space::host, 0);
  panel.begin = {job, labels.size() + 1};
  panel.begin[0] = 0;
  for (size_t series = 0; series < keys.size(); ++series) {
    const uint32_t code = keys[series].code;
    ids->add(labels[code]);
    panel.begin[series + 1] = panel.begin[series] + next[code];
    next[code] = panel.begin[series];
  }
  panel.ids = ids;
  panel.rows = {job, codes.values.size()};
  for (uint32_t row = 0; row < panel.rows.size(); ++row) {
    panel.rows[next[static_cast<size_t>(codes.values[row])]++] = row;
  }
}

// Of a frame with no ids.
void take_as_one_series(Job& job, Panel& panel, size_t rows) {
  const auto ids = std::make_shared<Labels>();
  ids->all.emplace_back();
  panel.ids = ids;
  panel.begin = {job, 2};
  panel.begin[0] = 0;
  panel.begin[1] = static_cast<uint32_t>(rows);
  panel.rows = {job, rows};
  std::iota(panel.rows.begin(), panel.rows.end(), 0U);
}

bool is_unnamed(const Labels& ids) { return ids.all.size() == 1 && ids.all[0].empty(); }

void order_by_time(Job& job, Panel& panel, const Array<int64_t>& times, bool dated) {
  panel.times = {job, times.size()};
  const auto earlier = [&](uint32_t a, uint32_t b) { return times[a] < times[b]; };
  for (size_t series = 0; series < panel.series(); ++series) {
    job.interrupt.poll();
    const auto rows = panel.rows.subspan(panel.begin[series], panel.length(series));
    if (!std::ranges::is_sorted(rows, earlier)) std::ranges::sort(rows, earlier);
    const auto own = panel.times.subspan(panel.begin[series], rows.size());
    std::ranges::transform(rows, own.begin(), [&](uint32_t row) { return times[row]; });
    if (const auto twice = std::ranges::adjacent_find(own); twice != own.end()) {
      const Clock clock{dated ? Unit::microsecond : Unit::number};
      refuse_series(
          *panel.ids, series,
          concat("has two rows for ", clock.describe(*twice),
                 is_unnamed(*panel.ids)
                     ? ". If there are several series, name the column of their ids in id_col."
                     : ""));
    }
  }
}

void check_no_gaps(Job& job, const Panel& panel) {
  const Clock& clock = panel.clock;
  for (size_t series = 0; series < panel.series(); ++series) {
    job.interrupt.poll();
    if (const int64_t first = panel.times[panel.begin[series]]; clock.advance(first, 0) != first) {
      refuse_series(*panel.ids, series,
                    concat("has a row for ", clock.describe(first),
                           ", which is not on the calendar of the others"));
    }
    for (size_t at = panel.begin[series] + 1; at < panel.begin[series + 1]; ++at) {
      const int64_t due = clock.advance(panel.times[at - 1], 1);
      if (panel.times[at] == due) continue;
      refuse_series(*panel.ids, series,
                    concat("has a gap: after ", clock.describe(panel.times[at - 1]), " comes ",
                           clock.describe(panel.times[at]), ", not ", clock.describe(due),
                           ". Add the missing rows; their target may be missing."));
    }
  }
}

Variable read_in_order(Job& job, const Panel& panel, const NamedTable& from,
                       const std::string& name) {
  const Variable read = read_variable(job, from, name);
  Variable ordered{name, {job, panel.rows.size()}, read.labels};
  job.for_blocks(panel.rows.size(), 65536, [&](size_t begin, size_t end, int /*worker*/) {
    for (size_t at = begin; at < end; ++at) ordered.values[at] = read.values[panel.rows[at]];
  });
  return ordered;
}

void check_target(const Panel& panel, bool needs_a_value) {
  const std::string name = quote(panel.target.name);
  if (panel.target.labels) {
    throw InvalidArgument(concat("column ", name, " must be numbers, not text or categories"));
  }
  for (size_t series = 0; series < panel.series(); ++series) {
    bool any = false;
    for (size_t at = panel.begin[series]; at < panel.begin[series + 1]; ++at) {
      const double value = panel.target.values[at];
      any = any || !is_missing(value);
      if (!(std::abs(value) > kLargestTarget)) continue;
      refuse_series(*panel.ids, series,
                    concat("has ", value, " in ", name, " at ",
                           panel.clock.describe(panel.times[at]), ", which is too large"));
    }
    if (!any && needs_a_value) refuse_series(*panel.ids, series, concat("has no value of ", name));
  }
}

Variable static_in_long_frame(Job& job, const Panel& panel, const NamedTable& from,
                              const std::string& name) {
  const Variable read = read_variable(job, from, name);
  Variable result = read.blank(job, panel.series());
  for (size_t series = 0; series < panel.series(); ++series) {
    const double first = result.values[series] = read.values[panel.rows[panel.begin[series]]];
    for (const uint32_t row : panel.rows.subspan(panel.begin[series], panel.length(series))) {
      if (read.values[row] == first || (is_missing(first) && is_missing(read.values[row])))
        continue;
      refuse_series(*panel.ids, series, concat("has more than one value of static ", quote(name)));
    }
  }
  return result;
}

void read_static_frame(Job& job, Panel& panel, const Options& options, const NamedTable& from) {
  if (options.statics.empty()) {
    throw InvalidArgument("static_df is given, but static_features names none of its columns");
  }
  constexpr size_t kNone = SIZE_MAX;
  const Array<double> owners = read_owners(job, from, options.id, *panel.ids);
  const Array<size_t> rows(job, panel.series());
  std::ranges::fill(rows, kNone);
  for (size_t row = 0; row < owners.size(); ++row) {
    if (is_missing(owners[row])) continue;
    const auto series = static_cast<size_t>(owners[row]);
    if (rows[series] != kNone) refuse_series(*panel.ids, series, "has two rows in static_df");
    rows[series] = row;
  }
  if (const auto absent = std::ranges::find(rows, kNone); absent != rows.end()) {
    refuse_series(*panel.ids, absent - rows.begin(), "has no row in static_df");
  }
  for (const std::string& name : options.statics) {
    const Variable read = read_variable(job, from, name);
    const Variable& own = panel.statics.emplace_back(read.blank(job, rows.size()));
    std::ranges::transform(rows, own.values.begin(), [&](size_t row) { return read.values[row]; });
  }
}

std::vector<Calendar> choose_calendar(const Options& options, const Clock& clock) {
  if (!options.calendar) {
    std::vector<Calendar> fields = usual_calendar(clock);
    std::erase_if(fields, [&](Calendar field) {
      const std::string name = name_of(field);
      return std::ranges::count(options.future, name) + std::ranges::count(options.statics, name) >
             0;
    });
    return fields;
  }
  std::vector<Calendar> fields;
  for (const std::string& name : *options.calendar) fields.push_back(calendar_named(name));
  if (!fields.empty() && !clock.dated()) {
    throw InvalidArgument(concat("calendar features need dates or times in ", quote(options.time)));
  }
  return fields;
}

}  // namespace

void refuse_series(const Labels& ids, size_t series, std::string_view what) {
  if (is_unnamed(ids)) throw InvalidArgument(concat("the series ", what));
  throw InvalidArgument(concat("series '", ids.all[series], "' ", what));
}

Array<int64_t> read_times(Job& job, const NamedTable& from, const std::string& name, bool dated) {
  const Variable read = read_variable(job, from, name);
  const auto refuse = [&](std::string_view found) {
    throw InvalidArgument(concat("column ", quote(name), " of ", from.name,
                                 " must hold dates, times or whole numbers, but has ", found));
  };
  if (read.labels) refuse("text or categories");
  Array<int64_t> times(job, read.values.size());
  for (size_t row = 0; row < times.size(); ++row) {
    const double number = read.values[row];
    const std::optional<int64_t> time = to_time(number, dated);
    if (!time) refuse(is_missing(number) ? "a missing value" : concat(number));
    times[row] = time.value_or(0);
  }
  return times;
}

Array<double> read_owners(Job& job, const NamedTable& from, const std::string& id,
                          const Labels& ids) {
  if (!id.empty()) return match_ids(job, from, id, ids);
  Array<double> owners(job, from.table.rows);
  std::ranges::fill(owners, 0);
  return owners;
}

Panel::Panel(Job& job, const Options& options, const Frames& frames, std::string_view name,
             const Clock* fitted_clock) {
  const NamedTable from{*frames.series, name};
  if (from.table.rows == 0) throw InvalidArgument(concat(name, " has no rows"));
  check_size(from.table.rows, 1);
  if (options.id.empty()) {
    take_as_one_series(job, *this, from.table.rows);
  } else {
    group_rows(job, *this, read_variable(job, from, options.id, true));
  }
  order_by_time(job, *this, read_times(job, from, options.time, frames.dated), frames.dated);
  const std::optional<Clock> found =
      fitted_clock != nullptr ? *fitted_clock : find_clock(times, begin, frames.dated);
  if (!found) throw InvalidArgument("no series has more than one row");
  clock = *found;
  check_no_gaps(job, *this);
  calendar = choose_calendar(options, clock);
  if (!calendar.empty())
    wall_clock = {frames.zone, std::ranges::min(times), std::ranges::max(times)};
  target = read_in_order(job, *this, from, options.target);
  check_target(*this, fitted_clock == nullptr);
  for (const auto& each : options.past) past.push_back(read_in_order(job, *this, from, each));
  for (const auto& each : options.future) future.push_back(read_in_order(job, *this, from, each));
  if (frames.statics) {
    read_static_frame(job, *this, options, {*frames.statics, "static_df"});
    return;
  }
  for (const auto& each : options.statics) {
    statics.push_back(static_in_long_frame(job, *this, from, each));
  }
}

uint32_t Panel::known(size_t series, int64_t origin) const {
  const auto own = times.subspan(begin[series], length(series));
  return static_cast<uint32_t>(std::ranges::upper_bound(own, origin) - own.begin());
}

}  // namespace leanboost::forecast
