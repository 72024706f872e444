#include "model/model.hpp"

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "model/forest.hpp"
#include "model/held_bytes.hpp"
#include "model/shared_schema.hpp"
#include "model/unpack.hpp"

namespace leanboost {
namespace {

std::atomic<uint64_t> live_bytes{0};

uint64_t bytes_of(const Model& model) {
  uint64_t total = model.forest().bytes();
  for (const Series& series : model.history) total += held_bytes(series.values);
  const Features& features = model.schema->features;
  for (const uint32_t column : features.described_columns()) {
    total += sizeof(Feature) + held_bytes(features[column].levels);
    if (const ColumnStatistics* own = statistics_of(model.statistics.get(), column)) {
      total += held_bytes(own->values);
    }
  }
  return total;
}

void add_tree(const Model& model, size_t index, ModelParts& parts) {
  parts.trees.push_back(std::make_shared<const Tree>(model.tree(index)));
  parts.tree_weights.push_back(model.tree_weight(index));
}

}  // namespace

bool ModelHead::adds_intercept(bool given_as_offset) const {
  if (!needs_base_margin) return given_as_offset;
  return std::ranges::count(settings, Settings::value_type{"margin_is_offset", "true"}) > 0;
}

Model::Model(const ModelParts& parts) : ModelHead(parts) {
  schema = shared_schema(schema);
  forest_ = std::make_unique<const Forest>(*this, parts.trees, parts.tree_weights);
  bytes_ = bytes_of(*this);
  live_bytes += bytes_;
}

Model::~Model() { live_bytes -= bytes_; }

size_t Model::tree_count() const { return forest_->tree_count(); }

double Model::tree_weight(size_t index) const { return forest_->heads[index].weight; }

Tree Model::tree(size_t index) const { return unpack_tree(*forest_, index); }

ModelParts Model::parts() const {
  ModelParts parts{*this};
  for (size_t index = 0; index < tree_count(); ++index) add_tree(*this, index, parts);
  return parts;
}

uint64_t all_model_bytes() { return live_bytes; }

ModelParts spread_model_of(std::shared_ptr<const Schema> schema) {
  return {{.schema = std::move(schema), .objective = "custom", .intercept = {0}}};
}

ModelPtr with_schema(const Model& model, std::shared_ptr<const Schema> schema) {
  ModelParts parts = model.parts();
  parts.schema = std::move(schema);
  if (parts.calibration) {
    Calibration calibration = *parts.calibration;
    calibration.spread = with_schema(*calibration.spread, parts.schema);
    parts.calibration = std::make_shared<const Calibration>(std::move(calibration));
  }
  return std::make_shared<const Model>(parts);
}

ModelPtr slice_model(const Model& model, uint32_t begin, uint32_t end, uint32_t step) {
  if (step == 0) throw InvalidArgument("the step of a slice of rounds must be at least 1");
  if (begin > end || end > model.rounds()) {
    throw InvalidArgument(concat("cannot take rounds ", begin, " to ", end, " of a model with ",
                                 model.rounds(), " rounds"));
  }
  ModelParts parts{model};
  if (begin > 0 || end < model.rounds() || step > 1) parts.forget_uncertainty();
  parts.history.clear();
  parts.best_round.reset();
  parts.best_score.reset();
  const size_t per_round = model.trees_per_round();
  for (uint64_t round = begin; round < end; round += step) {
    for (size_t tree = round * per_round; tree < (round + 1) * per_round; ++tree) {
      add_tree(model, tree, parts);
    }
  }
  return std::make_shared<const Model>(parts);
}

}  // namespace leanboost
