// Forecasting from a frame that the model was not fitted to.
#include <algorithm>

#include "base/error.hpp"
#include "forecast/recent_history.hpp"
#include "params/nearest.hpp"

namespace leanboost::forecast {
namespace {

// The columns to read. Known-future features matter only as far as a difference reaches back.
Options columns_of(const RecentHistory& saved, const Frames& frames) {
  Options options{.id = saved.design.id,
                  .time = saved.design.time,
                  .target = saved.target.name,
                  .calendar = std::vector<std::string>{}};
  for (const Variable& each : saved.past) options.past.push_back(each.name);
  for (const Variable& each : saved.future) {
    if (saved.design.differences.reach() > 0) options.future.push_back(each.name);
  }
  for (const Variable& each : saved.statics) {
    const bool given = frames.statics || std::ranges::count(frames.series->names, each.name) > 0;
    if (given) options.statics.push_back(each.name);
  }
  return options;
}

// Adds what the forecaster has kept of one series to that series' newer history.
class Joiner {
 public:
  Joiner(const RecentHistory& saved, const Panel& panel, RecentHistory& recent)
      : saved_(saved),
        panel_(panel),
        recent_(recent),
        reach_(saved.design.differences.reach()),
        past_steps_(saved.past.empty() ? 0 : saved.design.input_size + saved.design.h - 1),
        needed_(std::max<int64_t>(saved.design.target_steps() + reach_, past_steps_)) {}

  void join(size_t own, size_t old, std::string_view frame) {
    own_ = own;
    old_ = old;
    length_ = panel_.length(own);
    recent_.scales[own] = joint_scale(saved_.scales[old], recent_.scales[own]);
    if (length_ >= needed_) return recent_.set_target(own, panel_.first_values(own, length_));
    first_ = steps_to_first(frame);
    std::vector<double> values;
    for (int64_t step = -reach_; step < 0; ++step) values.push_back(kept(saved_.levels, step));
    std::ranges::copy(panel_.first_values(own, length_), std::back_inserter(values));
    recent_.set_target(own, values);
    fill(recent_.target, saved_.target, saved_.design.target_steps(), reach_);
    for (size_t i = 0; i < saved_.past.size(); ++i) {
      fill(recent_.past[i], saved_.past[i], past_steps_, 0);
    }
    for (size_t i = 0; i < saved_.future.size(); ++i) {
      fill(recent_.future[i], saved_.future[i], reach_, 0);
    }
  }

 private:
  // A series that was constant has no scale to keep, and one may have turned negative.
  [[nodiscard]] Scale joint_scale(const Scale& kept, const Scale& read) const {
    if (!saved_.design.keeps_sign()) return kept;
    const bool replaced = kept.divisor == 0 && (length_ >= needed_ || kept.centre == read.centre);
    Scale scale = replaced ? read : kept;
    scale.stops_at_zero = kept.stops_at_zero && read.stops_at_zero;
    scale.may_resume = kept.may_resume || read.may_resume;
    return scale;
  }

  // From the last step that was kept to the frame's first.
  [[nodiscard]] int64_t steps_to_first(std::string_view frame) const {
    const Clock& clock = saved_.design.clock;
    const int64_t last = saved_.last_times[old_];
    const int64_t first = panel_.times[panel_.begin[own_]];
    int64_t steps = 1;
    while (steps > -needed_ && clock.advance(last, steps) > first) --steps;
    if (clock.advance(last, steps) >= first) return steps;
    refuse_series(*panel_.ids, own_,
                  concat("starts at ", clock.describe(first), " in ", frame,
                         ", but the forecaster knows it up to ", clock.describe(last),
                         ". Give it every row from ", clock.describe(clock.advance(last, 1)),
                         " on, or at least ", needed_, " rows."));
  }

  // The saved value at a step, counted from the frame's first.
  [[nodiscard]] double kept(const Variable& variable, int64_t step) const {
    const auto count = static_cast<int64_t>(saved_.series());
    const int64_t steps = std::ssize(variable.values) / count;
    const int64_t index = steps - 1 + first_ + step;
    return index < 0 || index >= steps ? kMissing : variable.values[index * count + old_];
  }

  // Of the last `steps` values, those missing before step `until` are taken from the saved ones.
  void fill(const Variable& to, const Variable& from, int64_t steps, int64_t until) const {
    for (int64_t i = 0, step = length_ - steps; i < steps && step < until; ++i, ++step) {
      double& value = to.values[i * recent_.series() + own_];
      if (is_missing(value)) value = kept(from, step);
    }
  }

  const RecentHistory& saved_;
  const Panel& panel_;
  RecentHistory& recent_;
  int64_t reach_;
  int64_t past_steps_;
  int64_t needed_;  // rows that make the saved ones needless
  size_t own_ = 0;
  size_t old_ = 0;
  int64_t length_ = 0;
  int64_t first_ = 0;
};

// In the model's order. Those that the frames lack are the saved ones.
std::vector<Variable> all_statics(Job& job, const RecentHistory& saved, RecentHistory& recent,
                                  const LevelIndex& known, std::string_view frame) {
  std::vector<Variable> statics;
  for (const Variable& kept : saved.statics) {
    const auto given = std::ranges::find(recent.statics, kept.name, &Variable::name);
    if (given != recent.statics.end()) {
      statics.push_back(std::move(*given));
      continue;
    }
    const Variable& taken = statics.emplace_back(kept.blank(job, recent.series()));
    for (size_t own = 0; own < recent.series(); ++own) {
      const std::optional<uint32_t> old = known.find(recent.ids->all[own]);
      if (!old) {
        refuse_series(
            *recent.ids, own,
            concat("is new, so static_df or ", frame, " must have its ", quote(kept.name)));
      }
      taken.values[own] = kept.values[*old];
    }
  }
  return statics;
}

}  // namespace

RecentHistory newer_history(Job& job, RecentHistory saved, const Request& request,
                            std::vector<uint32_t>& rows) {
  const std::string& frame = request.history_name;
  const Panel panel(job, columns_of(saved, request.history), request.history, frame,
                    &saved.design.clock);
  RecentHistory recent(job, saved.design, panel, starts_at(job, panel, kEndOfTime), kEndOfTime);
  for (size_t i = 0; i < saved.past.size(); ++i) {
    share_labels(job, saved.past[i], recent.past[i], frame);
  }
  for (size_t i = 0; i < saved.future.size(); ++i) {
    if (panel.future.empty()) recent.future.push_back(saved.future[i].blank(job, 0));
    share_labels(job, saved.future[i], recent.future[i], frame);
  }
  const LevelIndex known(saved.ids->all);
  recent.statics = all_statics(job, saved, recent, known, frame);
  Joiner joiner(saved, panel, recent);
  for (size_t own = 0; own < panel.series(); ++own) {
    job.interrupt.poll();
    rows.push_back(panel.rows[panel.begin[own]]);
    const auto values = panel.first_values(own, panel.length(own));
    if (const std::optional<uint32_t> old = known.find(panel.ids->all[own])) {
      joiner.join(own, *old, frame);
    } else if (std::ranges::all_of(values, [](double value) { return is_missing(value); })) {
      refuse_series(*panel.ids, own, concat("has no value of ", quote(panel.target.name)));
    }
  }
  return recent;
}

}  // namespace leanboost::forecast
