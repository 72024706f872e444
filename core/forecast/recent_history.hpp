// All that a forecast from one origin knows, and the forecast itself. Values of many steps are
// stored [step][series], so that each lag is one contiguous column.
#pragma once
#include "forecast/panel.hpp"

namespace leanboost::forecast {

struct RecentHistory {
  RecentHistory() = default;
  // Of the panel's values after the origin, takes only the known-future features'.
  RecentHistory(Job& job, const Setup& setup, const Panel& panel, int64_t origin);

  [[nodiscard]] size_t series() const { return ids->all.size(); }
  // Takes the known-future features from a frame, which must have a row for every step.
  void read_future(Job& job, const Table& table);
  // The next h steps of the target, in its own units.
  [[nodiscard]] Array<double> roll_forward(Job& job, const Model& model) const;

  uint32_t h = 0;
  uint32_t input_size = 0;
  std::string id;
  std::string time;
  Clock clock;
  std::vector<Calendar> calendar;
  std::shared_ptr<const Labels> ids;
  Array<int64_t> last_times;
  Array<Scale> scales;
  Variable target;               // the last input_size steps, scaled
  std::vector<Variable> past;    // the last input_size + h - 1
  std::vector<Variable> future;  // the next h
  std::vector<Variable> statics;
};

// What is added to a forecast to give its quantiles, in units of each series' spread.
struct Intervals {
  std::vector<double> quantiles;
  std::vector<double> offsets;  // [step][quantile]
};

// The known-future features are saved without their values.
std::string save_state(const RecentHistory& recent, const Intervals& intervals);
// Throws FormatError for bytes that save_state did not write.
void load_state(Job& job, std::string_view state, RecentHistory& recent, Intervals& intervals);

}  // namespace leanboost::forecast
