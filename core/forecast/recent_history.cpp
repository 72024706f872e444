#include "forecast/recent_history.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "predict/predict.hpp"

namespace leanboost::forecast {

RecentHistory::RecentHistory(Job& job, const Setup& setup, const Panel& panel, int64_t origin)
    : h(setup.h),
      input_size(setup.input_size),
      id(setup.id),
      time(setup.time),
      clock(panel.clock),
      calendar(panel.calendar),
      ids(panel.ids),
      last_times(job, series()),
      scales(job, series()) {
  const size_t count = series();
  // `steps` values of each series, from `first` steps after its last known one.
  const auto take = [&](const Variable& from, int64_t first, size_t steps) {
    Variable taken = from.blank(job, steps * count);
    job.for_blocks(count, 256, [&](size_t begin, size_t end, int /*worker*/) {
      for (size_t own = begin; own < end; ++own) {
        int64_t step = first + panel.known(own, origin) - 1;
        for (size_t i = 0; i < steps && step < panel.length(own); ++i, ++step) {
          if (step >= 0) taken.values[i * count + own] = from.values[panel.begin[own] + step];
        }
      }
    });
    return taken;
  };
  target = take(panel.target, 1 - int64_t{input_size}, input_size);
  for (const Variable& each : panel.past) {
    past.push_back(take(each, 2 - int64_t{input_size} - h, input_size + h - 1));
  }
  for (const Variable& each : panel.future) future.push_back(take(each, 1, h));
  for (const Variable& each : panel.statics) {
    std::ranges::copy(each.values, statics.emplace_back(each.blank(job, count)).values.begin());
  }
  for (size_t own = 0; own < count; ++own) {
    const uint32_t known = panel.known(own, origin);
    last_times[own] = panel.times[panel.begin[own] + std::max(known, 1U) - 1];
    scales[own] = {panel.target.values.subspan(panel.begin[own], known), setup.scaled_by};
  }
  for (size_t at = 0; at < target.values.size(); ++at) {
    target.values[at] = scales[at % count].apply(target.values[at], setup.scaled_by);
  }
}

void RecentHistory::read_future(Job& job, const Table& table) {
  constexpr size_t kNone = SIZE_MAX;
  const NamedTable from{table, "future_df"};
  const Array<double> owners = match_ids(job, from, id, *ids);
  const Array<int64_t> times = read_times(job, from, time, clock.dated());
  const Array<int64_t> due(job, series() * h);  // [series][step], as are the rows
  const Array<size_t> rows(job, due.size());
  for (size_t at = 0; at < due.size(); ++at) {
    due[at] = clock.advance(last_times[at / h], static_cast<int64_t>(at % h) + 1);
    rows[at] = kNone;
  }
  const auto refuse = [&](size_t at, std::string_view how_many) {
    refuse_series(*ids, at / h,
                  concat("has ", how_many, " in future_df for ", clock.describe(due[at])));
  };
  for (size_t row = 0; row < times.size(); ++row) {
    if (is_missing(owners[row])) continue;
    const auto own = due.subspan(static_cast<size_t>(owners[row]) * h, h);
    const auto found = std::ranges::lower_bound(own, times[row]);
    if (found == own.end() || *found != times[row]) continue;
    const size_t at = &*found - due.data();
    if (rows[at] != kNone) refuse(at, "two rows");
    rows[at] = row;
  }
  if (const auto absent = std::ranges::find(rows, kNone); absent != rows.end()) {
    refuse(absent - rows.begin(), "no row");
  }
  for (Variable& variable : future) {
    const Variable read = read_variable(job, from, variable.name);
    variable = read.blank(job, rows.size());
    for (size_t at = 0; at < rows.size(); ++at) {
      variable.values[at % h * series() + at / h] = read.values[rows[at]];
    }
  }
}

Array<double> RecentHistory::roll_forward(Job& job, const Model& model) const {
  const size_t count = series();
  Array<double> ahead(job, h * count);
  const Array<double> dates(job, calendar.size() * count);
  std::vector<std::string> names;
  for (const Feature& feature : model.schema->features) names.push_back(feature.name);
  for (size_t step = 0; step < h; ++step) {
    job.interrupt.poll();
    Frame frame{count};
    const auto add = [&](const Variable& variable, std::span<double> values, size_t index) {
      frame.columns.push_back(variable.column(&values[index * count], count));
    };
    for (size_t lag = 1; lag <= input_size; ++lag) {
      lag <= step ? add(target, ahead, step - lag)
                  : add(target, target.values, input_size + step - lag);
    }
    for (const Variable& each : past) {
      for (size_t lag = 1; lag <= input_size; ++lag)
        add(each, each.values, input_size + step - lag);
    }
    for (const Variable& each : future) add(each, each.values, step);
    for (const Variable& each : statics) add(each, each.values, 0);
    for (size_t field = 0; field < calendar.size(); ++field) {
      for (size_t own = 0; own < count; ++own) {
        const int64_t when = clock.advance(last_times[own], static_cast<int64_t>(step) + 1);
        dates[field * count + own] = calendar_value(calendar[field], when);
      }
      add({}, dates, field);
    }
    leanboost::predict(job, model, *make_table({std::move(frame)}, names), {}, &ahead[step * count],
                       Space::host);
  }
  for (size_t at = 0; at < ahead.size(); ++at) ahead[at] = scales[at % count].undo(ahead[at]);
  return ahead;
}

}  // namespace leanboost::forecast
