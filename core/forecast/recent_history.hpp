// All that some forecasts know, and the forecasts themselves. Values of many steps are stored
// [step][series], so that each lag is one contiguous column.
#pragma once
#include "forecast/design.hpp"
#include "forecast/panel.hpp"

namespace leanboost::forecast {

// A forecast of a panel's series from its first `known` steps.
struct Start {
  uint32_t series;
  uint32_t known;
};

// Each series from the origin.
Array<Start> starts_at(const Job& job, const Panel& panel, int64_t origin);

// What a series' recent values say of its quantiles.
struct Floor {
  double least = -kInfinity;  // that one may be
  double least_sale = 0;
  double zero_share = 0;

  [[nodiscard]] double bound(double value, double quantile) const {
    return value < least_sale && quantile < zero_share ? least : std::max(value, least);
  }
};

struct RecentHistory {
  RecentHistory() = default;
  // Each start is a series here. Of the panel's values after it, only the known-future features'
  // are taken. Scales are those of a model that was fitted at the origin.
  RecentHistory(Job& job, Design how, const Panel& panel, std::span<const Start> starts,
                int64_t origin);

  [[nodiscard]] size_t series() const { return last_times.size(); }
  // Sets one series' `target` and `levels` from its values and its scale.
  void set_target(size_t own, std::span<const double> values);
  // Takes the known-future features from a frame, which must have a row for each of the steps.
  void read_future(Job& job, const Table& table, uint32_t steps);
  // The next steps of the target, in its own units.
  [[nodiscard]] Array<double> roll_forward(Job& job, const Model& model, uint32_t steps,
                                           const WallClock& wall_clock) const;
  // The least that a quantile of one series may be.
  [[nodiscard]] double floor_of(size_t own) const {
    return design.keeps_sign() && scales[own].stops_at_zero ? 0 : -kInfinity;
  }
  [[nodiscard]] Floor floor_of_quantiles(size_t own) const;
  // What h steps of that hold, with a little for prediction, which works in what room there is.
  [[nodiscard]] uint64_t bytes_to_roll_forward() const;

  Design design;
  std::shared_ptr<const Labels> ids;
  Array<int64_t> last_times;
  Array<Scale> scales;
  Variable target;               // the last target_steps() differences, scaled
  Variable levels;               // the last values that a difference reaches, none missing
  std::vector<Variable> past;    // the last input_size + h - 1
  std::vector<Variable> future;  // the last that a difference reaches, and then the next ones
  std::vector<Variable> statics;
};

// Gives two variables of one column the same labels, keeping the codes of the first. Throws
// InvalidArgument if only one has labels.
void share_labels(Job& job, Variable& kept, Variable& read, std::string_view frame);

// The history of a newer frame's series, for a forecaster that has kept `saved`. A series that it
// knows keeps its scale, and what the frame lacks of its static features and earlier steps. Sets
// `rows` to one row of each series.
RecentHistory newer_history(Job& job, RecentHistory saved, const Request& request,
                            std::vector<uint32_t>& rows);

// What is added to a forecast to give its quantiles, in units of each series' deviation times the
// step's Differences::error_growth.
struct Intervals {
  std::vector<double> quantiles;
  std::vector<double> offsets;  // [step][quantile]
};

// The known-future features are saved without their next values.
std::string save_state(const RecentHistory& recent, const Intervals& intervals);
// Throws FormatError for bytes that save_state did not write.
void load_state(Job& job, std::string_view state, RecentHistory& recent, Intervals& intervals);

}  // namespace leanboost::forecast
