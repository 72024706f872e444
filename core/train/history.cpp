#include "train/history.hpp"

#include <algorithm>

#include "train/dropout.hpp"

namespace leanboost {

Series& record_score(std::vector<Series>& history, const Score& score, uint32_t round) {
  auto series = std::find_if(history.begin(), history.end(), [&](const Series& other) {
    return other.set == score.set && other.metric == score.metric;
  });
  if (series == history.end()) series = history.insert(series, {score.set, score.metric, round});
  if (round < series->first_round || round > series->first_round + series->values.size()) {
    series->first_round = round;
  }
  series->values.resize(round - series->first_round);
  series->values.push_back(score.value);
  return *series;
}

void truncate_history(std::vector<Series>& history, uint32_t rounds) {
  std::erase_if(history, [rounds](const Series& series) {
    return series.first_round >= rounds || series.values.empty();
  });
  for (Series& series : history) {
    series.values.resize(std::min<size_t>(series.values.size(), rounds - series.first_round));
  }
}

ModelParts first_rounds(ModelParts model, uint32_t rounds, const std::vector<double>* weights) {
  if (rounds == model.rounds()) return model;
  const size_t each = model.trees_per_round();
  const Params params = model.params();
  if (weights != nullptr) {
    model.tree_weights = *weights;
  } else if (params.booster == BoosterKind::dart &&
             weights_after(params, model.rounds(), each) == model.tree_weights) {
    model.tree_weights = weights_after(params, rounds, each);
  }
  model.forget_uncertainty();
  model.trees.resize(rounds * each);
  model.tree_weights.resize(rounds * each);
  return model;
}

}  // namespace leanboost
