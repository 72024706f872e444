// One model over many series. It learns the next step from a window of earlier ones, and a forecast
// feeds it its own predictions. docs/forecasting.md describes the features.
#pragma once
#include "plan/plan.hpp"

namespace leanboost::forecast {

struct Options {
  uint32_t h = 0;
  uint32_t input_size = 0;
  std::string id = "unique_id";
  std::string time = "ds";
  std::string target = "y";
  std::vector<std::string> statics;
  std::vector<std::string> past;
  std::vector<std::string> future;
  std::optional<std::vector<std::string>> calendar;  // unset: as suits the step
  std::string scaling = "standard";
  std::vector<double> quantiles;
  uint32_t calibration_windows = 2;
  std::optional<uint32_t> rounds;
  Settings settings;
};

// Dense tables with names, on the host. Only the columns that the options name are read.
struct Frames {
  std::shared_ptr<const Table> series;
  std::shared_ptr<const Table> statics;  // null: static features are columns of `series`
  bool dated = false;                    // times are seconds from 1970, not whole numbers
};

struct Fitted {
  ModelPtr model;
  std::string state;           // all else that predict() needs, as portable bytes
  std::vector<uint32_t> rows;  // for each series in turn, one of its rows in the frame
};

// The point forecast, then each quantile.
struct Values {
  std::vector<std::string> names;
  std::vector<std::vector<double>> columns;
};

// Each series' h steps, series by series.
struct Forecast {
  std::vector<double> times;
  Values values;
};

// Forecasts of rows of the frame, origin by origin.
struct Backtest {
  std::vector<uint32_t> rows;
  std::vector<uint32_t> cutoff_rows;  // the last row of the same series that the forecast knew
  Values values;
};

// All of these hold no working memory on return, and throw InvalidArgument for bad input.

Fitted fit(const Options& options, const Frames& frames, const Interrupt& interrupt = {});

// `future` has the known-future features of each series' next h steps; null if there are none.
// Runs on the CPU, with the threads and memory limit of `settings`.
Forecast predict(const Model& model, std::string_view state, const Table* future, bool dated,
                 const Settings& settings, const Interrupt& interrupt = {});

// Fits afresh at each of `origins` times that are `step` steps apart, the last h before the end.
Backtest cross_validate(const Options& options, const Frames& frames, uint32_t origins,
                        uint32_t step, const Interrupt& interrupt = {});

// Of fit().
Plan plan(const Options& options, const Frames& frames, const Interrupt& interrupt = {});

}  // namespace leanboost::forecast
