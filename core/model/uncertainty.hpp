// What a model keeps, beside its trees, to say how sure it is. Each holds for all of its rounds and
// for no other number of them.
#pragma once
#include <algorithm>
#include <memory>
#include <vector>

namespace leanboost {

class Model;

// For conformal intervals. A row's error is its prediction's spread times one of the scores.
struct Calibration {
  // The log of a spread is a line through these points, by the row's margin, plus the margin of
  // `spread`, a model of the same columns.
  std::vector<double> margins;  // ascending
  std::vector<double> log_spreads;
  std::shared_ptr<const Model> spread;
  std::vector<double> scores;  // ascending: those of held-out rows, or evenly ranked ones of them
  double lowest = 0;           // that a target can be
  double highest = 0;

  [[nodiscard]] double log_spread_at(double margin) const {
    const size_t after = std::ranges::upper_bound(margins, margin) - margins.begin();
    if (after == 0 || after == margins.size()) return log_spreads[after == 0 ? 0 : after - 1];
    const double part = (margin - margins[after - 1]) / (margins[after] - margins[after - 1]);
    return log_spreads[after - 1] + part * (log_spreads[after] - log_spreads[after - 1]);
  }
};

// Breslow's estimate of the cumulative hazard of a row whose margin is `margin`.
struct BaselineHazard {
  std::vector<double> times;    // ascending
  std::vector<double> hazards;  // from each of them on
  double margin = 0;
  // Events fall in a few periods, so each step of the hazard is the chance of one in its period.
  bool is_discrete = false;
};

}  // namespace leanboost
