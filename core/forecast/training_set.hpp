// The Dataset that a forecaster trains on. A row is a position in the panel: it holds the latest
// lag, and sees the others in the rows before it. So each series starts with input_size - 1 rows of
// weight zero, which only fill its first window.
#pragma once
#include "binning/windows.hpp"
#include "fit/run.hpp"
#include "forecast/design.hpp"
#include "forecast/panel.hpp"
#include "prepare/plan_run.hpp"

namespace leanboost::forecast {

// The rows before their windows are added, which no longer needs the panel.
struct BinnedPositions {
  Dataset data;
  std::vector<Window> windows;
  std::vector<uint32_t> held_out;
};

// Reads nothing after the origin. The features are the target's lags from 1, each past feature's
// from h, the known-future features, the static ones, the calendar, and the target's means.
// Nothing if no row trains.
std::optional<BinnedPositions> bin_positions(Job& job, const Design& design, const Panel& panel,
                                             const Params& params, int64_t origin);

struct TrainingSet {
  TrainingSet(Job& job, BinnedPositions positions);

  [[nodiscard]] Plan plan(const Params& params, const Interrupt& interrupt) const;
  // Throws InvalidArgument for an objective with several outputs.
  [[nodiscard]] Run run(const Params& params, const Interrupt& interrupt,
                        RunOptions options = {.end_scored = 0}) const;

  TrainingInputs inputs;  // with all else that the job holds beside them
};

}  // namespace leanboost::forecast
