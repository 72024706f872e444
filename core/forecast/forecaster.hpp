// One model over many series. It learns the next step from a window of earlier ones, and a forecast
// feeds it its own predictions. docs/forecasting.md describes the features.
#pragma once
#include "forecast/calendar.hpp"
#include "plan/plan.hpp"

namespace leanboost::forecast {

constexpr const char* kUsualId = "unique_id";

// What is unset is chosen from the data.
struct Options {
  uint32_t h = 0;
  std::optional<uint32_t> input_size;
  // If it is empty, or is the usual name and the frame lacks it, the frame is one series.
  std::string id = kUsualId;
  std::string time = "ds";
  std::string target = "y";
  std::vector<std::string> statics;
  std::vector<std::string> past;
  std::vector<std::string> future;
  std::optional<std::vector<std::string>> calendar;
  std::optional<std::vector<uint32_t>> differences;  // their lags
  std::optional<uint32_t> season_length;
  std::optional<std::string> scaling;
  std::vector<double> quantiles;
  uint32_t calibration_windows = 2;
  std::optional<uint32_t> rounds;
  Params params;
};

// Dense tables with names, on the host. Only the columns that the options name are read.
struct Frames {
  std::shared_ptr<const Table> series;
  std::shared_ptr<const Table> statics;  // null: static features are columns of `series`
  bool dated = false;                    // times are seconds from 1970, not whole numbers
  Zone zone;                             // unset where times are already those of a wall clock
};

struct Fitted {
  ModelPtr model;
  std::string state;           // all else that predict() needs, as portable bytes
  std::vector<uint32_t> rows;  // for each series in turn, one of its rows in the frame
  bool has_ids = true;
  uint32_t input_size = 0;
  std::vector<uint32_t> differences;
};

// The point forecast, then each quantile.
struct Values {
  std::vector<std::string> names;
  std::vector<std::vector<double>> columns;
};

struct Request {
  std::optional<uint32_t> h;  // unset: the fit's
  // The series to forecast, each from its end. Without any, those of the fit from where it left
  // them; the zone is needed either way.
  Frames history;
  std::string history_name = "new_df";  // for messages
  // The known-future features of each series' next h steps; null if there are none.
  std::shared_ptr<const Table> future;
  bool future_dated = false;
  Params params;  // the threads and the memory limit
};

// Each series' h steps, series by series.
struct Forecast {
  std::vector<double> times;
  Values values;
  std::vector<uint32_t> rows;  // for each series in turn, one of its rows in the request's history
};

// Forecasts of rows of the frame, origin by origin.
struct Backtest {
  std::vector<uint32_t> rows;
  std::vector<uint32_t> cutoff_rows;  // the last row of the same series that the forecast knew
  Values values;
  bool has_ids = true;
};

// All of these hold no working memory on return, and throw InvalidArgument for bad input.

Fitted fit(const Options& options, const Frames& frames, const Interrupt& interrupt = {});

// Runs on the CPU.
Forecast predict(const Model& model, std::string_view state, const Request& request,
                 const Interrupt& interrupt = {});

// Fits afresh at each of `origins` times that are `step` steps apart, the last h before the end.
Backtest cross_validate(const Options& options, const Frames& frames, uint32_t origins,
                        uint32_t step, const Interrupt& interrupt = {});

// Of fit(), whatever it chooses.
Plan plan(const Options& options, const Frames& frames, const Interrupt& interrupt = {});

}  // namespace leanboost::forecast
