// What a caller asks of a fit, and what follows from that without being said.
#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "fit/progress.hpp"
#include "fit/stopping.hpp"
#include "prepare/inputs.hpp"

namespace leanboost {

// What the model is for, where no objective says so.
enum class Goal {
  margins,  // as `by_labels`, but a custom objective's model gives its margins whatever the labels
  by_labels,  // a classifier if the labels are classes, and a ranker if there are queries
  classification,
  regression,
  ranking,
};

using DrawSeed = std::function<uint64_t()>;

struct FitRequest {
  Params params;
  TrainingInputs inputs;
  ModelPtr start;                  // a model to go on from
  std::optional<uint32_t> rounds;  // unset: they and the settings are chosen from the data
  Goal goal = Goal::margins;
  bool custom_objective = false;
  bool scores_training = false;        // as a first set "train", which is nothing to validate on
  std::vector<StoppingRule> stopping;  // besides that of early_stopping_rounds
  DrawSeed draw_seed;                  // unset: a seed that is not given is 0
  ProgressOptions progress;
  Interrupt interrupt;
  std::string warning;  // what automatic settings found that the caller should be told

  // The parameters in force, with those of the model to go on from.
  [[nodiscard]] Params in_force() const;
};

// Fills in the objective, the seed and the stopping rules, and checks that they suit the goal.
FitRequest& complete(FitRequest& request);

// Draws a seed if none is given and the fit samples: by its parameters, or else if `samples`. A
// model that sampled keeps the seed that it had.
Params with_seed(Params params, const Model* start, bool samples, const DrawSeed& draw);

// How labels are to be read, where their type leaves that open.
struct LabelRules {
  LabelIntent intent = LabelIntent::infer;
  bool signed_times = false;  // a censored time is negative, rather than a pair of bounds
};
LabelRules label_rules(const Params& given, const Model* start);

// The number of classes if the labels are the numbers 0, 1, ... with no gap, 2 for several columns
// of labels, and otherwise 0.
uint32_t indexed_classes(const Targets& targets);

// Throws InvalidArgument unless this is a classifier's objective.
void check_classifies(std::string_view objective);

}  // namespace leanboost
