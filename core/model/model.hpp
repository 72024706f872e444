// Who owns what:
//   Model          trees, schema and labels. Immutable, host only, shared freely.
//   Dataset        cuts, binned rows and targets. Immutable and reference counted.
//   TrainingCache  margins, gradients, row order, histogram slots, device copies. One owner.
//   Booster        a model and, while training, a training cache, which reset() destroys.
#pragma once
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/schema.hpp"
#include "model/statistics.hpp"
#include "model/tree.hpp"
#include "model/uncertainty.hpp"
#include "params/params.hpp"

namespace leanboost {

// One metric on one evaluation set: a value per round, from `first_round` on.
struct Series {
  std::string set;
  std::string metric;
  uint32_t first_round = 0;
  std::vector<double> values;
};

// All of a model but its trees. Output k's margin starts at intercept[k], or at the row's base
// margin, and each of its trees in turn adds weight * leaf, in doubles. Training and every
// predictor add in that order.
struct ModelHead {
  std::shared_ptr<const Schema> schema;
  Classes classes;
  Settings settings;                // model_settings(), the objective always among them
  std::string objective;            // canonical
  std::vector<double> intercept;    // one per output
  bool needs_base_margin = false;   // or an offset
  bool needs_both_margins = false;  // it was trained on the sum of the two
  // A round is `trees_per_output` trees for output 0, then as many for output 1, and so on.
  uint32_t trees_per_output = 1;
  bool vector_leaves = false;  // each tree serves all outputs, and a round is `trees_per_output`
  std::vector<Series> history;
  std::optional<uint32_t> best_round;  // from 0, when early stopping was on
  std::optional<double> best_score;
  std::shared_ptr<const Statistics> statistics;    // null if no column has any
  std::map<std::string, std::string> notes;        // the user's own
  std::shared_ptr<const Calibration> calibration;  // these two may be null
  std::shared_ptr<const BaselineHazard> baseline;

  [[nodiscard]] uint32_t outputs() const { return static_cast<uint32_t>(intercept.size()); }
  [[nodiscard]] size_t trees_per_round() const {
    return size_t{vector_leaves ? 1 : outputs()} * trees_per_output;
  }
  [[nodiscard]] Params params() const { return parse_params(settings); }
  // Each output is the chance of one class, on its own. Only LightGBM's multiclassova gives this.
  [[nodiscard]] bool is_one_against_rest() const {
    return objective.starts_with("binary:") && outputs() > 1 && classes.labels.size() == outputs();
  }
  // After its trees have changed.
  void forget_uncertainty() {
    calibration.reset();
    baseline.reset();
  }
  // Whether a row starts from its given margin plus the intercept, rather than from that alone.
  [[nodiscard]] bool adds_intercept(bool given_as_offset) const;
  [[nodiscard]] uint32_t output_of(size_t tree) const {
    return vector_leaves ? 0 : static_cast<uint32_t>(tree / trees_per_output % outputs());
  }
};

// A model in the form that is easy to change, while it is trained, read or imported.
struct ModelParts : ModelHead {
  std::vector<std::shared_ptr<const Tree>> trees;
  std::vector<double> tree_weights;  // one per tree; 1 except under DART

  [[nodiscard]] uint32_t rounds() const {
    return static_cast<uint32_t>(trees.size() / trees_per_round());
  }
};

struct Forest;  // the trees in the form that prediction walks (model/forest.hpp)

// A model in the form that is small and quick to predict with. It holds its trees once, packed.
class Model : public ModelHead {
 public:
  // Takes time in proportion to the nodes. Parts from outside must have been validated.
  explicit Model(const ModelParts& parts);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  [[nodiscard]] const Forest& forest() const { return *forest_; }
  [[nodiscard]] size_t tree_count() const;
  [[nodiscard]] uint32_t rounds() const {
    return static_cast<uint32_t>(tree_count() / trees_per_round());
  }
  [[nodiscard]] double tree_weight(size_t index) const;
  // These unpack a copy.
  [[nodiscard]] Tree tree(size_t index) const;
  [[nodiscard]] ModelParts parts() const;

 private:
  std::unique_ptr<const Forest> forest_;
  uint64_t bytes_;
};

// About how much memory the models of this process keep alive, counting what they share for each.
uint64_t all_model_bytes();

using ModelPtr = std::shared_ptr<const Model>;

// A Calibration's spread model, without its statistics and trees.
ModelParts spread_model_of(std::shared_ptr<const Schema> schema);

// The same trees, and those of any intervals, reading their input by another schema.
ModelPtr with_schema(const Model& model, std::shared_ptr<const Schema> schema);

// Rounds begin, begin + step, ... below end, without the history.
ModelPtr slice_model(const Model& model, uint32_t begin, uint32_t end, uint32_t step = 1);

}  // namespace leanboost
