// The panel is read again after each fit, which costs little, so that it and the training cache are
// never held at once.
#include "forecast/forecaster.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "forecast/intervals.hpp"
#include "forecast/training_set.hpp"
#include "runtime/runtime.hpp"
#include "train/booster.hpp"

namespace leanboost::forecast {
namespace {

// All but the growing of trees is done on the host.
Job open_host_job(Params params, const Interrupt& interrupt) {
  params.device = {};
  return open_job(params, interrupt);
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
  double spread;
};

void append(Values& values, const Point& point, const Intervals& intervals) {
  const size_t count = intervals.quantiles.size();
  values.columns[0].push_back(point.value);
  for (size_t i = 0; i < count; ++i) {
    const double offset = intervals.offsets[point.step * count + i];
    values.columns[i + 1].push_back(point.value + point.spread * offset);
  }
}

// The fits of one call.
class Run {
 public:
  Run(const Options& options, const Frames& frames, const Interrupt& interrupt)
      : setup(options),
        params(parse_params(setup.settings)),
        job(open_host_job(params, interrupt)),
        frames_(frames) {}

  [[nodiscard]] Panel panel() { return {job, setup, frames_}; }

  // The time `steps` steps before the origin, or before the panel's end if that is earlier.
  int64_t before(int64_t origin, int64_t steps) {
    survey_once();
    return clock_.advance(std::min(origin, end_), -steps);
  }

  Residuals room_for_residuals() {
    survey_once();
    return {job, setup.h, series_ * setup.calibration_windows};
  }

  // The settings, with a memory limit that leaves room for what is held beside the training set.
  [[nodiscard]] Settings settings_beside(const Dataset& data) const {
    if (params.memory_limit == 0) return setup.settings;
    const uint64_t held = job.budget->held().host - data.bytes().host;
    const uint64_t left = params.memory_limit - std::min(params.memory_limit - 1, held);
    return merge_settings(setup.settings, {{"memory_limit", concat(left)}});
  }

  ModelPtr train(int64_t origin) {
    const DatasetPtr data = make_training_set(job, setup, frames_, origin);
    Booster booster(settings_beside(*data), {data}, {}, job.interrupt);
    if (booster.outputs() != 1) {
      throw InvalidArgument(
          "a forecaster needs an objective with one output; for intervals, give it quantiles");
    }
    for (uint32_t round = 0; round < setup.rounds; ++round) {
      job.interrupt.poll();
      booster.step();
    }
    return booster.finish();
  }

  // Fits at the origin, and calls visit(panel, place, point) for each later place in the panel that
  // its forecasts reach.
  void test_from(int64_t origin, FunctionRef<void(const Panel&, size_t, const Point&)> visit) {
    const ModelPtr model = train(origin);
    const Panel all = panel();
    const RecentHistory recent(job, setup, all, origin);
    const Array<double> ahead = recent.roll_forward(job, *model);
    for (size_t series = 0; series < all.series(); ++series) {
      const size_t known = all.known(series, origin);
      const auto seen = all.target.values.subspan(all.begin[series], known);
      if (std::ranges::all_of(seen, [](double value) { return is_missing(value); })) continue;
      for (size_t step = 0; step < setup.h && known + step < all.length(series); ++step) {
        visit(all, all.begin[series] + known + step,
              {step, ahead[step * all.series() + series], recent.scales[series].spread});
      }
    }
  }

  // From forecasts that end at or before the origin.
  Intervals calibrate(int64_t origin) {
    if (setup.quantiles.empty()) return {};
    Residuals residuals = room_for_residuals();
    for (int64_t back = setup.calibration_windows; back > 0; --back) {
      test_from(before(origin, back * setup.h),
                [&](const Panel& all, size_t at, const Point& point) {
                  if (all.times[at] > origin) return;
                  residuals.add(point.step, (all.target.values[at] - point.value) / point.spread);
                });
    }
    return residuals.intervals(job, setup.quantiles);
  }

  Setup setup;
  Params params;
  Job job;

 private:
  void survey_once() {
    if (series_ != 0) return;
    const Panel all = panel();
    clock_ = all.clock;
    end_ = std::ranges::max(all.times);
    series_ = all.series();
  }

  const Frames& frames_;
  Clock clock_;
  int64_t end_ = 0;
  size_t series_ = 0;
};

}  // namespace

Fitted fit(const Options& options, const Frames& frames, const Interrupt& interrupt) {
  Run run(options, frames, interrupt);
  const Intervals intervals = run.calibrate(kEndOfTime);
  Fitted fitted{run.train(kEndOfTime)};
  const RecentHistory recent = [&] {
    const Panel panel = run.panel();
    for (const uint32_t first : panel.begin.first(panel.series())) {
      fitted.rows.push_back(panel.rows[first]);
    }
    return RecentHistory(run.job, run.setup, panel, kEndOfTime);
  }();
  fitted.state = save_state(recent, intervals);
  return fitted;
}

Forecast predict(const Model& model, std::string_view state, const Table* future, bool dated,
                 const Settings& settings, const Interrupt& interrupt) {
  Job job = open_host_job(parse_params(settings), interrupt);
  RecentHistory recent;
  Intervals intervals;
  load_state(job, state, recent, intervals);
  if (model.outputs() != 1) throw InvalidArgument("this is not the forecaster's model");
  if (recent.future.empty() != (future == nullptr)) {
    throw InvalidArgument(future == nullptr
                              ? "the forecaster has future_features, so it needs future_df"
                              : "future_df is given, but the forecaster has no future_features");
  }
  if (future != nullptr && dated != recent.clock.dated()) {
    throw InvalidArgument(concat("the times in future_df must be ",
                                 dated ? "whole numbers" : "dates or times", ", as in df"));
  }
  if (future != nullptr) recent.read_future(job, *future);
  const Array<double> ahead = recent.roll_forward(job, model);
  Forecast result{.values = no_values(intervals.quantiles)};
  result.times.reserve(ahead.size());
  for (std::vector<double>& column : result.values.columns) column.reserve(ahead.size());
  for (size_t series = 0; series < recent.series(); ++series) {
    for (uint32_t step = 0; step < recent.h; ++step) {
      const int64_t time = recent.clock.advance(recent.last_times[series], step + 1);
      result.times.push_back(recent.clock.to_number(time));
      append(result.values,
             {step, ahead[step * recent.series() + series], recent.scales[series].spread},
             intervals);
    }
  }
  return result;
}

Backtest cross_validate(const Options& options, const Frames& frames, uint32_t origins,
                        uint32_t step, const Interrupt& interrupt) {
  Run run(options, frames, interrupt);
  check_steps("n_windows", origins);
  check_steps("step_size", step);
  Backtest result{.values = no_values(run.setup.quantiles)};
  for (int64_t back = int64_t{origins} - 1; back >= 0; --back) {
    const int64_t origin = run.before(kEndOfTime, options.h + back * step);
    const Intervals intervals = run.calibrate(origin);
    run.test_from(origin, [&](const Panel& panel, size_t at, const Point& point) {
      result.rows.push_back(panel.rows[at]);
      result.cutoff_rows.push_back(panel.rows[at - point.step - 1]);
      append(result.values, point, intervals);
    });
  }
  return result;
}

// The stages before and after training are run and measured. With quantiles, an earlier origin is
// taken to need as much as the last.
Plan plan(const Options& options, const Frames& frames, const Interrupt& interrupt) {
  Run run(options, frames, interrupt);
  const uint64_t limit = run.job.budget->limit().host;
  run.job.budget = std::make_shared<Budget>(Bytes{free_host_bytes(), kUnlimited});
  const bool calibrates = !run.setup.quantiles.empty();
  const auto residuals = calibrates ? std::optional(run.room_for_residuals()) : std::nullopt;
  const Bytes held = run.job.budget->held();
  Plan result = [&] {
    const DatasetPtr data = make_training_set(run.job, run.setup, frames, kEndOfTime);
    return leanboost::plan(run.settings_beside(*data), {data}, {}, interrupt);
  }();
  {
    const Panel panel = run.panel();
    const RecentHistory recent(run.job, run.setup, panel, kEndOfTime);
    // The forecasts and dates, and a little for prediction, which works in what room there is.
    const uint64_t features = options.input_size * (1 + options.past.size()) +
                              options.future.size() + options.statics.size();
    const uint64_t ahead = sizeof(double) * panel.series() * (options.h + panel.calendar.size()) +
                           2048 * (features + 32);
    const Reservation forecasting(run.job.budget, Space::host, calibrates ? ahead : 0);
  }
  for (PlanItem& item : result.items) {
    if (item.name == "the caller's datasets") item.name = "binned panel and labels";
  }
  if (calibrates) result.items.push_back({"errors for the quantiles", held});
  result.least = larger_of(result.least + held, run.job.budget->least_peak());
  result.fits = result.fits && result.least.host <= limit;
  const Bytes stages{std::min(run.job.budget->peak().host, limit)};
  result.peak = result.fits ? larger_of(result.peak + held, stages) : result.least;
  return result;
}

}  // namespace leanboost::forecast
