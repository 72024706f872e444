#include "fit/custom.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "fit/stopping.hpp"

namespace leanboost {
namespace {

using Values = std::vector<double>;

// Which of a set's rows a custom function sees.
class Shown {
 public:
  Shown(Booster& booster, int set, const CustomFunctions& custom)
      : booster_(booster),
        set_(set),
        all_(booster.rows(set)),
        // The caller's own Dataset lacks the class weights, and may number the classes otherwise.
        has_datasets_(custom.has_datasets && booster.params().class_weight.empty() &&
                      !booster.renumbers_classes()) {
    if (!has_datasets_) weights_ = booster.weights(set);
    count_ = all_ - std::ranges::count(weights_, 0.0);
  }

  [[nodiscard]] CustomRows rows(Values predictions, bool with_weights) const {
    CustomRows rows{set_, count_, narrow(std::move(predictions))};
    if (has_datasets_) return rows;
    rows.labels = narrow(booster_.labels(set_));
    const bool even = std::ranges::all_of(weights_, [](double w) { return w == 0 || w == 1; });
    if (with_weights && !even) rows.weights = narrow(weights_);
    uint64_t begin = 0;
    for (const uint32_t end : booster_.group_ends(set_)) {
      uint64_t shown = 0;
      for (; begin < end; ++begin) shown += weights_.empty() || weights_[begin] != 0 ? 1 : 0;
      if (shown > 0) rows.group_sizes.push_back(static_cast<double>(shown));
    }
    return rows;
  }

  // Back to all the rows, with zeros for the others.
  [[nodiscard]] Values widen(Values values, uint32_t columns) const {
    if (values.size() != count_ * columns) {
      throw InvalidArgument(concat("the objective gave ", values.size(), " values, but there are ",
                                   count_, " rows and ", columns, " outputs"));
    }
    if (count_ == all_) return values;
    Values wide(all_ * columns);
    for (uint64_t at = 0, from = 0; at < wide.size(); ++at) {
      if (weights_[at % all_] != 0) wide[at] = values[from++];
    }
    return wide;
  }

 private:
  [[nodiscard]] Values narrow(Values values) const {
    if (count_ == all_) return values;
    uint64_t kept = 0;
    for (uint64_t at = 0; at < values.size(); ++at) {
      if (weights_[at % all_] != 0) values[kept++] = values[at];
    }
    values.resize(kept);
    return values;
  }

  Booster& booster_;
  int set_;
  uint64_t all_;
  bool has_datasets_;
  Values weights_;
  uint64_t count_ = 0;
};

}  // namespace

void add_round(Booster& booster, const CustomFunctions& custom) {
  if (!custom.objective) return booster.step();
  if (booster.params().scale_pos_weight != 1) {
    throw InvalidArgument("scale_pos_weight cannot weigh a custom objective: give class_weight");
  }
  const Shown shown(booster, -1, custom);
  Derivatives given = custom.objective(shown.rows(booster.margins(-1), custom.objective_weighs));
  const uint32_t outputs = booster.outputs();
  booster.step(shown.widen(std::move(given.gradients), outputs),
               shown.widen(std::move(given.hessians), outputs), custom.objective_weighs);
}

std::vector<Score> score_set(Booster& booster, size_t set, int as, const CustomFunctions& custom) {
  std::vector<Score> scores = booster.evaluate(set);
  if (!custom.metrics) return scores;
  const std::string name = booster.set_names().at(set);
  const auto own = static_cast<int>(set);
  const bool margins = custom.objective || custom.metrics_take_margins;
  const Shown shown(booster, own, custom);
  CustomRows rows = shown.rows(margins ? booster.margins(own) : booster.responses(own), true);
  rows.set = as;
  for (const auto& [metric, value] : custom.metrics(std::move(rows))) {
    // It stands in for a built-in metric of the same name, whose series it would otherwise share.
    const std::string& own_name = metric;
    std::erase_if(scores, [&](const Score& score) { return score.metric == own_name; });
    scores.push_back({name, metric, value, direction_of(metric)});
  }
  return scores;
}

}  // namespace leanboost
