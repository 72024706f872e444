#include "forecast/recent_history.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "forecast/stopped.hpp"
#include "params/nearest.hpp"
#include "predict/predict.hpp"

namespace leanboost::forecast {
namespace {

// The columns of one step, in the order of the training set's features.
class StepFeatures {
 public:
  StepFeatures(const Job& job, const RecentHistory& recent, const WallClock& wall_clock)
      : recent_(recent),
        wall_clock_(wall_clock),
        count_(recent.series()),
        worked_out_(job, worked_out_columns(recent) * count_) {}

  static size_t worked_out_columns(const RecentHistory& recent) {
    size_t columns = recent.design.calendar.size() + recent.design.means.size();
    for (const Variable& each : recent.future) {
      columns += recent.design.companions(each.labels != nullptr);
    }
    return columns;
  }

  // `ahead` has the predictions of the steps before this one.
  Frame at(size_t step, std::span<const double> ahead) {
    const Design& design = recent_.design;
    const size_t width = design.input_size;
    Frame frame{count_};
    const auto add = [&](const Variable& variable, std::span<const double> values, size_t index) {
      frame.columns.push_back(variable.column(&values[index * count_], count_));
    };
    size_t used = 0;
    const auto work_out = [&](const Variable& variable, const auto& value_of) {
      for (size_t own = 0; own < count_; ++own) worked_out_[used * count_ + own] = value_of(own);
      add(variable, worked_out_, used++);
    };
    const Variable& target = recent_.target;
    const auto target_at = [&](size_t lag) -> std::span<const double> {
      if (lag <= step && design.means.empty()) return ahead.subspan((step - lag) * count_);
      const size_t back = lag <= step ? width - (step - lag) % width : lag - step;
      return target.values.subspan((design.target_steps() - back) * count_);
    };
    for (size_t lag = 1; lag <= width; ++lag) add(target, target_at(lag), 0);
    for (const Variable& each : recent_.past) {
      for (size_t lag = 1; lag <= width; ++lag) add(each, each.values, width + step - lag);
    }
    const size_t now = design.differences.reach() + step;
    for (const Variable& each : recent_.future) {
      add(each, each.values, now);
      const bool labelled = each.labels != nullptr;
      for (size_t index = 0; index < design.companions(labelled); ++index) {
        work_out(each, [&](size_t own) {
          const auto back = [&](uint32_t lag) { return each.values[(now - lag) * count_ + own]; };
          return design.companion(labelled, index, back);
        });
      }
    }
    for (const Variable& each : recent_.statics) add(each, each.values, 0);
    for (const Calendar field : design.calendar) {
      work_out({}, [&](size_t own) {
        const auto steps = static_cast<int64_t>(step) + 1;
        const int64_t time = design.clock.advance(recent_.last_times[own], steps);
        return calendar_value(field, wall_clock_.shows(time));
      });
    }
    for (size_t own = 0; step == 0 && own < count_; ++own) {
      const auto back = [&](size_t lag) { return target_at(lag)[own]; };
      const uint32_t on_sale =
          design.steps_on_sale(recent_.scales[own].apply(0, design.scaling), back);
      RunningMean mean;
      for (size_t lag = 1, index = 0; index < design.means.size(); ++lag) {
        if (lag <= on_sale) mean.add(back(lag));
        if (lag == design.means[index]) worked_out_[(used + index++) * count_ + own] = mean.value();
      }
    }
    for (size_t index = 0; index < design.means.size(); ++index) add({}, worked_out_, used++);
    return frame;
  }

 private:
  const RecentHistory& recent_;
  const WallClock& wall_clock_;
  size_t count_;
  Array<double> worked_out_;  // [column][series]
};

// Turns predictions of scaled differences into values.
void to_own_units(const RecentHistory& recent, std::span<double> ahead) {
  const size_t count = recent.series();
  const Differences& differences = recent.design.differences;
  for (size_t at = 0; at < ahead.size(); ++at) {
    ahead[at] = differences.undo(recent.scales[at % count].undo(ahead[at]), [&](uint32_t lag) {
      const size_t back = lag * count;
      return back <= at ? ahead[at - back]
                        : recent.levels.values[recent.levels.values.size() + at - back];
    });
  }
  for (size_t at = 0; at < ahead.size(); ++at) {
    if (recent.scales[at % count].stops_at_zero) ahead[at] = std::max(ahead[at], 0.0);
  }
  for (size_t own = 0; own < count; ++own) {
    if (!has_stopped(recent, own)) continue;
    for (size_t at = own; at < ahead.size(); at += count) ahead[at] = 0;
  }
}

}  // namespace

Array<Start> starts_at(const Job& job, const Panel& panel, int64_t origin) {
  Array<Start> starts(job, panel.series());
  for (uint32_t own = 0; own < starts.size(); ++own) starts[own] = {own, panel.known(own, origin)};
  return starts;
}

RecentHistory::RecentHistory(Job& job, Design how, const Panel& panel,
                             std::span<const Start> starts, int64_t origin)
    : design(std::move(how)),
      ids(panel.ids),
      last_times(job, starts.size()),
      scales(job, starts.size()),
      target(panel.target.blank(job, design.target_steps() * starts.size())),
      levels(panel.target.blank(job, design.differences.reach() * starts.size())) {
  const size_t count = series();
  // Each series' last `earlier` known values, and the `later` ones after them.
  const auto take = [&](const Variable& from, size_t earlier, size_t later) {
    Variable taken = from.blank(job, (earlier + later) * count);
    job.for_blocks(count, 256, [&](size_t begin, size_t end, int /*worker*/) {
      for (size_t own = begin; own < end; ++own) {
        const auto [series, known] = starts[own];
        int64_t step = known - static_cast<int64_t>(earlier);
        for (size_t i = 0; i < earlier + later && step < panel.length(series); ++i, ++step) {
          if (step >= 0) taken.values[i * count + own] = from.values[panel.begin[series] + step];
        }
      }
    });
    return taken;
  };
  for (const Variable& each : panel.past) {
    past.push_back(take(each, design.input_size + design.h - 1, 0));
  }
  for (const Variable& each : panel.future) {
    future.push_back(take(each, design.differences.reach(), design.h));
  }
  for (const Variable& each : panel.statics) {
    const Variable& taken = statics.emplace_back(each.blank(job, count));
    for (size_t own = 0; own < count; ++own) taken.values[own] = each.values[starts[own].series];
  }
  job.for_blocks(count, 256, [&](size_t begin, size_t end, int /*worker*/) {
    for (size_t own = begin; own < end; ++own) {
      const auto [series, known] = starts[own];
      last_times[own] = panel.times[panel.begin[series] + std::max(known, 1U) - 1];
      const auto fitted = panel.first_values(series, panel.fitted(series, origin));
      scales[own] = {fitted, design.differences, design.scaling};
      if (!design.keeps_sign()) {
        scales[own].stops_at_zero &=
            design.differences.reach() > 0 && std::ranges::count(fitted, 0.0) > 1;
      }
      scales[own].may_resume = may_resume(panel, starts[own], design.target_steps());
      set_target(own, panel.first_values(series, known));
    }
  });
}

void RecentHistory::set_target(size_t own, std::span<const double> values) {
  const Scale& scale = scales[own];
  int64_t step = std::ssize(values) - design.target_steps();
  for (size_t at = own; at < target.values.size(); at += series()) {
    target.values[at] = scale.apply(design.differences.at(values, step++), design.scaling);
  }
  const std::vector<double> last = design.differences.last_values(values, scale.centre);
  for (size_t i = 0; i < last.size(); ++i) levels.values[i * series() + own] = last[i];
}

void share_labels(Job& job, Variable& kept, Variable& read, std::string_view frame) {
  if (!kept.labels && !read.labels) return;
  const auto missing = [](double value) { return is_missing(value); };
  if (std::ranges::all_of(read.values, missing)) read.labels = kept.labels;
  if (read.labels == kept.labels) return;
  if (!kept.labels || !read.labels) {
    throw InvalidArgument(concat("column ", quote(kept.name), " of ", frame, " must be ",
                                 kept.labels ? "text or categories" : "numbers", ", as in df"));
  }
  const auto both = std::make_shared<Labels>();
  both->counted = Reservation(job.budget, Space::host, 0);
  for (const std::string& label : kept.labels->all) both->add(label);
  const LevelIndex index(kept.labels->all);
  const Array<double> codes(job, read.labels->all.size());
  std::ranges::transform(read.labels->all, codes.begin(), [&](const std::string& label) {
    if (const auto place = index.find(label)) return static_cast<double>(*place);
    both->add(label);
    return static_cast<double>(both->all.size() - 1);
  });
  for (double& code : read.values) {
    if (!is_missing(code)) code = codes[static_cast<size_t>(code)];
  }
  kept.labels = read.labels = both;
}

void RecentHistory::read_future(Job& job, const Table& table, uint32_t steps) {
  constexpr size_t kNone = SIZE_MAX;
  const Clock& clock = design.clock;
  const NamedTable from{table, "future_df"};
  const Array<double> owners = read_owners(job, from, design.id, *ids);
  const Array<int64_t> times = read_times(job, from, design.time, clock.dated());
  const Array<int64_t> due(job, series() * steps);  // [series][step], as are the rows
  const Array<size_t> rows(job, due.size());
  for (size_t at = 0; at < due.size(); ++at) {
    due[at] = clock.advance(last_times[at / steps], static_cast<int64_t>(at % steps) + 1);
    rows[at] = kNone;
  }
  const auto refuse = [&](size_t at, std::string_view how_many) {
    refuse_series(*ids, at / steps,
                  concat("has ", how_many, " in future_df for ", clock.describe(due[at])));
  };
  for (size_t row = 0; row < times.size(); ++row) {
    if (is_missing(owners[row])) continue;
    const auto own = due.subspan(static_cast<size_t>(owners[row]) * steps, steps);
    const auto found = std::ranges::lower_bound(own, times[row]);
    if (found == own.end() || *found != times[row]) continue;
    const size_t at = &*found - due.data();
    if (rows[at] != kNone) refuse(at, "two rows");
    rows[at] = row;
  }
  if (const auto absent = std::ranges::find(rows, kNone); absent != rows.end()) {
    refuse(absent - rows.begin(), "no row");
  }
  const size_t earlier = design.differences.reach() * series();
  for (Variable& variable : future) {
    Variable read = read_variable(job, from, variable.name, variable.labels != nullptr);
    if (earlier > 0) share_labels(job, variable, read, from.name);
    Variable whole = read.blank(job, earlier + rows.size());
    std::copy_n(variable.values.begin(), earlier, whole.values.begin());
    for (size_t at = 0; at < rows.size(); ++at) {
      whole.values[earlier + at % steps * series() + at / steps] = read.values[rows[at]];
    }
    variable = std::move(whole);
  }
}

Array<double> RecentHistory::roll_forward(Job& job, const Model& model, uint32_t steps,
                                          const WallClock& wall_clock) const {
  Array<double> ahead(job, steps * series());
  StepFeatures features(job, *this, wall_clock);
  std::vector<std::string> names;
  for (const Feature& feature : model.schema->features) names.push_back(feature.name);
  for (size_t step = 0; step < steps; ++step) {
    job.interrupt.poll();
    Frame frame = features.at(step, ahead);
    if (model.outputs() != 1 || frame.columns.size() != names.size()) {
      throw InvalidArgument("this is not the forecaster's model");
    }
    leanboost::predict(job, model, *make_table({std::move(frame)}, names), {},
                       &ahead[step * series()], Space::host);
  }
  to_own_units(*this, ahead);
  return ahead;
}

uint64_t RecentHistory::bytes_to_roll_forward() const {
  const uint64_t worked_out = StepFeatures::worked_out_columns(*this);
  const uint64_t features =
      design.input_size * (1 + past.size()) + future.size() + statics.size() + worked_out;
  return sizeof(double) * series() * (design.h + worked_out) + 2048 * (features + 32);
}

Floor RecentHistory::floor_of_quantiles(size_t own) const {
  constexpr size_t kRecentSteps = 56;
  Floor floor{floor_of(own)};
  if (floor.least < 0 || !design.has_gap_above_zero()) return floor;
  const double zero = scales[own].apply(0, design.scaling);
  const size_t steps = design.target_steps();
  RunningMean zeros;
  floor.least_sale = kInfinity;
  for (size_t lag = 1; lag <= steps; ++lag) {
    const double value = target.values[(steps - lag) * series() + own];
    if (value > zero) floor.least_sale = std::min(floor.least_sale, scales[own].undo(value));
    if (lag <= kRecentSteps && !is_missing(value)) zeros.add(value == zero ? 1 : 0);
  }
  // With no sale to go by, a known-future feature may yet bring one.
  floor.zero_share = floor.least_sale == kInfinity ? 0 : zeros.value();
  return floor;
}

}  // namespace leanboost::forecast
