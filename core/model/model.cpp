#include "model/model.hpp"

#include <utility>

#include "base/error.hpp"
#include "model/forest.hpp"

namespace leanboost {

Model::Model(ModelParts parts) : ModelParts(std::move(parts)) {}

Model::~Model() = default;

const Forest& Model::forest() const {
  return forest_.get([this] { return Forest(*this); });
}

ModelPtr slice_model(const Model& model, uint32_t begin, uint32_t end, uint32_t step) {
  if (step == 0) throw InvalidArgument("the step of a slice of rounds must be at least 1");
  if (begin > end || end > model.rounds()) {
    throw InvalidArgument(concat("cannot take rounds ", begin, " to ", end, " of a model with ",
                                 model.rounds(), " rounds"));
  }
  ModelParts parts{model.schema,    model.classes,           model.settings,        model.objective,
                   model.intercept, model.needs_base_margin, model.trees_per_output};
  parts.statistics = model.statistics;
  const size_t per_round = model.trees_per_round();
  for (uint64_t round = begin; round < end; round += step) {
    for (size_t tree = round * per_round; tree < (round + 1) * per_round; ++tree) {
      parts.trees.push_back(model.trees[tree]);
      parts.tree_weights.push_back(model.tree_weights[tree]);
    }
  }
  return std::make_shared<const Model>(std::move(parts));
}

}  // namespace leanboost
