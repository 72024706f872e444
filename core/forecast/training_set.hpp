// The Dataset that a forecaster trains on. A row is a position in the panel: it holds the latest
// lag, and sees the others in the rows before it. So each series starts with input_size - 1 rows of
// weight zero, which only fill its first window.
#pragma once
#include "binning/windows.hpp"
#include "forecast/design.hpp"
#include "forecast/panel.hpp"
#include "train/booster.hpp"

namespace leanboost::forecast {

// The rows before their windows are added, which no longer needs the panel.
struct BinnedPositions {
  Dataset data;
  std::vector<Window> windows;
  std::vector<uint32_t> held_out;
};

// Reads nothing after the origin. The features are the target's lags from 1, each past feature's
// from h, the known-future features, the static ones, and the calendar. Nothing if no row trains.
std::optional<BinnedPositions> bin_positions(Job& job, const Design& design, const Panel& panel,
                                             const Settings& settings, int64_t origin);

// What a Booster is given.
struct TrainingSet {
  TrainingSet(Job& job, BinnedPositions positions, Settings given);

  // With all that the job holds beside it.
  [[nodiscard]] Plan plan(const Interrupt& interrupt) const;

  TrainingInputs inputs;
  Settings settings;  // their memory limit leaves room for `beside`
  uint64_t beside;    // the other bytes that the job holds
};

// Throws InvalidArgument for an objective with several.
void check_one_output(const Booster& booster);

}  // namespace leanboost::forecast
