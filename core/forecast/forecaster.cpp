// The panel is read again after each fit, which costs little, so that it and the training cache are
// never held at once.
#include "forecast/forecaster.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "forecast/intervals.hpp"
#include "forecast/training_set.hpp"
#include "forecast/trials.hpp"
#include "params/nearest.hpp"
#include "runtime/runtime.hpp"

namespace leanboost::forecast {
namespace {

// All but the growing of trees is done on the host.
Job open_host_job(Params params, const Interrupt& interrupt) {
  return open_job(params.unset(&Params::device), interrupt);
}

Values no_values(const std::vector<double>& quantiles) {
  Values values{{"forecast"}};
  for (const double quantile : quantiles) values.names.push_back(concat("q", quantile));
  values.columns.resize(values.names.size());
  return values;
}

// One series' forecast of one step.
struct Point {
  size_t step;
  double value;
  double deviation;
  Floor floor;
};

// Steps past those that were calibrated take the last one's offsets.
void append(Values& values, const Point& point, const Intervals& intervals,
            std::span<const double> growth) {
  const size_t count = intervals.quantiles.size();
  values.columns[0].push_back(point.value);
  for (size_t i = 0; i < count; ++i) {
    const size_t first = std::min(point.step * count, intervals.offsets.size() - count);
    const double offset = intervals.offsets[first + i] * growth[point.step];
    values.columns[i + 1].push_back(
        point.floor.bound(point.value + point.deviation * offset, intervals.quantiles[i]));
  }
}

// The fits of one call.
class Call {
 public:
  Call(const Options& options, const Frames& frames, const Interrupt& interrupt)
      : setup(options, *frames.series),
        job(open_host_job(setup.params, interrupt)),
        frames_(frames) {}

  [[nodiscard]] Panel panel() {
    Panel all(job, setup, frames_);
    clock_ = all.clock;
    end_ = std::ranges::max(all.times);
    series_ = all.series();
    return all;
  }

  // The time `steps` steps before the origin, or before the panel's end if that is earlier.
  int64_t before(int64_t origin, int64_t steps) {
    if (series_ == 0) std::ignore = panel();
    return clock_.advance(std::min(origin, end_), -steps);
  }

  Trials trials(int64_t origin) {
    const Panel all = panel();
    const int64_t windows = setup.quantiles.empty() ? 0 : setup.calibration_windows;
    return {job, setup, frames_, all, origin, before(origin, windows * setup.h)};
  }

  [[nodiscard]] Residuals room_for_residuals(const Design& design) const {
    return {job, design, series_, setup.calibration_windows};
  }

  std::optional<TrainingSet> training_set(const Method& method, int64_t origin) {
    auto positions = bin_positions(job, method.design, panel(), method.params, origin);
    if (!positions) return {};
    return TrainingSet(job, std::move(*positions));
  }

  [[noreturn]] void refuse_too_short(const Design& design, int64_t origin) const {
    const uint32_t reach = design.differences.reach();
    throw InvalidArgument(concat(
        "no series has a value after its first ", reach == 0 ? "" : concat(reach + 1, " "),
        "to learn from",
        origin == kEndOfTime ? ""
                             : concat(" by ", clock_.describe(origin),
                                      ", where validation starts; use fewer windows or steps")));
  }

  ModelPtr train(const Method& method, int64_t origin) {
    const std::optional<TrainingSet> set = training_set(method, origin);
    if (!set) refuse_too_short(method.design, origin);
    return set->run(method.params, job.interrupt).train(method.rounds).finish();
  }

  // Each series from the origin, and from the `each` - 1 steps after it.
  [[nodiscard]] Array<Start> starts_from(const Panel& all, int64_t origin, uint32_t each) const {
    Array<Start> starts(job, all.series() * each);
    for (size_t at = 0; at < starts.size(); ++at) {
      const auto series = static_cast<uint32_t>(at / each);
      const auto later = static_cast<uint32_t>(at % each);
      starts[at] = {series, std::min(all.known(series, origin) + later, all.length(series))};
    }
    return starts;
  }

  // Fits at the origin, and calls visit(panel, place, point) for each later place in the panel that
  // the forecasts from starts_from() reach.
  void test_from(const Method& method, int64_t origin, uint32_t each,
                 FunctionRef<void(const Panel&, size_t, const Point&)> visit) {
    const ModelPtr model = train(method, origin);
    const Panel all = panel();
    const Array<Start> starts = starts_from(all, origin, each);
    const RecentHistory recent(job, method.design, all, starts, origin);
    const Array<double> ahead = recent.roll_forward(job, *model, setup.h, all.wall_clock);
    for (size_t at = 0; at < starts.size(); ++at) {
      const auto [series, known] = starts[at];
      const auto seen = all.first_values(series, all.known(series, origin));
      if (std::ranges::all_of(seen, [](double value) { return is_missing(value); })) continue;
      const Floor floor = recent.floor_of_quantiles(at);
      for (size_t step = 0; step < setup.h && known + step < all.length(series); ++step) {
        visit(all, all.begin[series] + known + step,
              {step, ahead[step * starts.size() + at], recent.scales[at].deviation, floor});
      }
    }
  }

  // From forecasts that end at or before the origin.
  Intervals calibrate(const Method& method, int64_t origin) {
    if (setup.quantiles.empty()) return {};
    Residuals residuals = room_for_residuals(method.design);
    for (int64_t back = setup.calibration_windows; back > 0; --back) {
      test_from(method, before(origin, back * setup.h), residuals.starts(),
                [&](const Panel& all, size_t at, const Point& point) {
                  if (all.times[at] > origin) return;
                  residuals.add(point.step,
                                (all.target.values[at] - point.value) / point.deviation);
                });
    }
    return residuals.intervals(job, setup.quantiles);
  }

  Setup setup;
  Job job;

 private:
  const Frames& frames_;
  Clock clock_;
  int64_t end_ = 0;
  size_t series_ = 0;
};

void check_request(const RecentHistory& saved, const Request& request, uint32_t h) {
  const Design& design = saved.design;
  check_steps("h", h);
  if (h > design.h && !saved.past.empty()) {
    throw InvalidArgument(
        concat("the model sees its past_features from lag ", design.h,
               " on, so it forecasts at most that many steps; fit it with h = ", h));
  }
  if (saved.future.empty() != (request.future == nullptr)) {
    throw InvalidArgument(request.future == nullptr
                              ? "the forecaster has future_features, so it needs future_df"
                              : concat("future_df is given, but the forecaster has no ",
                                       "future_features; newer history goes in ",
                                       request.history_name));
  }
  if (request.history.statics && !request.history.series) {
    throw InvalidArgument(
        concat("static_df describes the series of ", request.history_name, ", which is not given"));
  }
  const auto check_times = [&](bool dated, std::string_view frame) {
    if (dated == design.clock.dated()) return;
    throw InvalidArgument(concat("column ", quote(design.time), " of ", frame, " must hold ",
                                 dated ? "whole numbers" : "dates or times", ", as in df"));
  };
  if (request.future) check_times(request.future_dated, "future_df");
  if (request.history.series) check_times(request.history.dated, request.history_name);
}

// Of one of the methods that may be chosen. The stages before and after training are run, so that
// the job's budget sees them. With quantiles, an earlier origin is taken to need as much as the
// last.
std::optional<Plan> plan_method(Call& call, const Method& method) {
  const bool calibrates = !call.setup.quantiles.empty();
  const auto residuals =
      calibrates ? std::optional(call.room_for_residuals(method.design)) : std::nullopt;
  std::optional<Plan> result;
  if (const auto set = call.training_set(method, kEndOfTime))
    result = set->plan(method.params, call.job.interrupt);
  const Panel panel = call.panel();
  const Array<Start> starts =
      call.starts_from(panel, kEndOfTime, residuals ? residuals->starts() : 1);
  const RecentHistory recent(call.job, method.design, panel, starts, kEndOfTime);
  const Reservation forecasts(call.job.budget, Space::host,
                              calibrates ? recent.bytes_to_roll_forward() : 0);
  return result;
}

}  // namespace

Fitted fit(const Options& options, const Frames& frames, const Interrupt& interrupt) {
  Call call(options, frames, interrupt);
  const Method method = call.trials(kEndOfTime).choose();
  const Intervals intervals = call.calibrate(method, kEndOfTime);
  Fitted fitted{.model = call.train(method, kEndOfTime),
                .has_ids = !call.setup.id.empty(),
                .input_size = method.design.input_size,
                .differences = method.design.differences.lags()};
  const RecentHistory recent = [&] {
    const Panel panel = call.panel();
    for (const uint32_t first : panel.begin.first(panel.series())) {
      fitted.rows.push_back(panel.rows[first]);
    }
    return RecentHistory(call.job, method.design, panel, starts_at(call.job, panel, kEndOfTime),
                         kEndOfTime);
  }();
  fitted.state = save_state(recent, intervals);
  return fitted;
}

Forecast predict(const Model& model, std::string_view state, const Request& request,
                 const Interrupt& interrupt) {
  Job job = open_host_job(request.params, interrupt);
  RecentHistory recent;
  Intervals intervals;
  load_state(job, state, recent, intervals);
  const uint32_t h = request.h.value_or(recent.design.h);
  check_request(recent, request, h);
  Forecast result{.values = no_values(intervals.quantiles)};
  if (request.history.series) recent = newer_history(job, std::move(recent), request, result.rows);
  if (request.future) recent.read_future(job, *request.future, h);

  const Design& design = recent.design;
  const auto [first, last] = std::ranges::minmax(recent.last_times);
  const WallClock wall_clock(design.zoned ? request.history.zone : nullptr, first,
                             design.clock.advance(last, h));
  const Array<double> ahead = recent.roll_forward(job, model, h, wall_clock);
  const std::vector<double> growth = design.differences.error_growth(h);
  result.times.reserve(ahead.size());
  for (std::vector<double>& column : result.values.columns) column.reserve(ahead.size());
  for (size_t series = 0; series < recent.series(); ++series) {
    const Floor floor = recent.floor_of_quantiles(series);
    for (uint32_t step = 0; step < h; ++step) {
      const int64_t time = design.clock.advance(recent.last_times[series], step + 1);
      result.times.push_back(design.clock.to_number(time));
      append(result.values,
             {step, ahead[step * recent.series() + series], recent.scales[series].deviation, floor},
             intervals, growth);
    }
  }
  return result;
}

Backtest cross_validate(const Options& options, const Frames& frames, uint32_t origins,
                        uint32_t step, const Interrupt& interrupt) {
  Call call(options, frames, interrupt);
  check_steps("n_windows", origins);
  check_steps("step_size", step);
  Backtest result{.values = no_values(call.setup.quantiles), .has_ids = !call.setup.id.empty()};
  for (int64_t back = int64_t{origins} - 1; back >= 0; --back) {
    const int64_t origin = call.before(kEndOfTime, options.h + back * step);
    const Method method = call.trials(origin).choose();
    const Intervals intervals = call.calibrate(method, origin);
    const std::vector<double> growth = method.design.differences.error_growth(options.h);
    call.test_from(method, origin, 1, [&](const Panel& panel, size_t at, const Point& point) {
      result.rows.push_back(panel.rows[at]);
      result.cutoff_rows.push_back(panel.rows[at - point.step - 1]);
      append(result.values, point, intervals, growth);
    });
  }
  return result;
}

Plan plan(const Options& options, const Frames& frames, const Interrupt& interrupt) {
  Call call(options, frames, interrupt);
  const uint64_t limit = call.job.budget->limit().host;
  call.job.budget = std::make_shared<Budget>(Bytes{free_host_bytes(), kUnlimited});
  std::vector<Plan> plans;
  std::vector<Method> methods;
  {
    const Trials trials = call.trials(kEndOfTime);
    plans = trials.plans();
    methods = trials.candidates();
  }
  for (const Method& method : methods) {
    if (std::optional<Plan> own = plan_method(call, method)) plans.push_back(std::move(*own));
  }
  if (plans.empty()) call.refuse_too_short(methods.front().design, kEndOfTime);
  Plan result = std::ranges::max(
      plans, {}, [](const Plan& each) { return each.peak.host + each.peak.device; });
  result.least = larger_of(result.least, call.job.budget->least_peak());
  result.peak = larger_of(result.peak, {std::min(call.job.budget->peak().host, limit)});
  for (const Plan& each : plans) {
    result.least = larger_of(result.least, each.least);
    result.peak = larger_of(result.peak, each.peak);
    result.fits = result.fits && each.fits;
  }
  result.fits = result.fits && result.least.host <= limit;
  if (!result.fits) result.peak = result.least;
  return result;
}

}  // namespace leanboost::forecast
