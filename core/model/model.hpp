// Who owns what:
//   Model          trees, schema and labels. Immutable, host only, shared freely.
//   Dataset        cuts, binned rows and targets. Immutable and reference counted.
//   TrainingCache  margins, gradients, row order, histogram slots, device copies. One owner.
//   Booster        a model and, while training, a training cache, which reset() destroys.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/lazy.hpp"
#include "model/schema.hpp"
#include "model/statistics.hpp"
#include "model/tree.hpp"
#include "params/params.hpp"

namespace leanboost {

// One metric on one evaluation set: a value per round, from `first_round` on.
struct Series {
  std::string set;
  std::string metric;
  uint32_t first_round = 0;
  std::vector<double> values;
};

// Output k's margin starts at intercept[k], or at the row's base margin, and each of its trees in
// turn adds weight * leaf, in doubles. Training and every predictor add in that order.
struct ModelParts {
  std::shared_ptr<const Schema> schema;
  Classes classes;
  Settings settings;              // model_settings(), the objective always among them
  std::string objective;          // canonical
  std::vector<double> intercept;  // one per output
  bool needs_base_margin = false;
  // A round is `trees_per_output` trees for output 0, then as many for output 1, and so on.
  uint32_t trees_per_output = 1;
  std::vector<std::shared_ptr<const Tree>> trees;
  std::vector<double> tree_weights;  // one per tree; 1 except under DART
  std::vector<Series> history;
  std::optional<uint32_t> best_round;  // from 0, when early stopping was on
  std::optional<double> best_score;
  std::shared_ptr<const Statistics> statistics;  // null if no column has any

  [[nodiscard]] uint32_t outputs() const { return static_cast<uint32_t>(intercept.size()); }
  [[nodiscard]] size_t trees_per_round() const { return size_t{outputs()} * trees_per_output; }
  [[nodiscard]] uint32_t rounds() const {
    return static_cast<uint32_t>(trees.size() / trees_per_round());
  }
  [[nodiscard]] uint32_t output_of(size_t tree) const {
    return static_cast<uint32_t>(tree / trees_per_output % outputs());
  }
};

struct Forest;  // the trees in the form that prediction walks (model/forest.hpp)

class Model : public ModelParts {
 public:
  explicit Model(ModelParts parts);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  // Built on first use, from any thread, without a lock.
  [[nodiscard]] const Forest& forest() const;

 private:
  Lazy<Forest> forest_;
};

using ModelPtr = std::shared_ptr<const Model>;

// Rounds begin, begin + step, ... below end, without the history.
ModelPtr slice_model(const Model& model, uint32_t begin, uint32_t end, uint32_t step = 1);

}  // namespace leanboost
