// Everything that training holds besides the model. Destroying it frees all of that at once.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "grow/grower.hpp"
#include "plan/row_roles.hpp"
#include "plan/survey_run.hpp"
#include "plan/whole_rows.hpp"
#include "target_statistics/target_statistics.hpp"
#include "train/dropout.hpp"

namespace leanboost {

// Its methods need the job's device to be current, and are given the model that it belongs to.
class TrainingCache {
 public:
  // Plans, bins and allocates. `start` is null, or a model with rounds to go on from.
  TrainingCache(Params params, const TrainingInputs& inputs, const Model* start,
                Interrupt interrupt);
  TrainingCache(const TrainingCache&) = delete;
  TrainingCache& operator=(const TrainingCache&) = delete;
  ~TrainingCache();

  // Only what does not shape the cache may be changed.
  Params& params() { return params_; }
  Job& job() { return job_; }
  [[nodiscard]] const Task& task() const { return shape_.task; }
  [[nodiscard]] const Dataset& training_set() const { return *sets_[0]; }
  [[nodiscard]] const std::vector<Evaluation>& evaluations() const { return evaluations_; }
  // For a model with no rounds yet.
  [[nodiscard]] const std::vector<double>& intercept() const { return intercept_; }
  // Null without target statistics.
  [[nodiscard]] const std::shared_ptr<const Statistics>& statistics() const {
    return derived_.tables;
  }
  // The same run over the sets as they are now binned.
  [[nodiscard]] TrainingInputs inputs() const;

  // On the host. Evaluation -1 is the training set.
  [[nodiscard]] TargetView targets(int evaluation) const;
  [[nodiscard]] const Targets& stored_targets(int evaluation) const {
    return sets_[set_of(evaluation)]->targets;
  }
  [[nodiscard]] const RowRoles& roles() const { return *roles_; }
  // Whether a set's margins are those that prediction gives. Training rows read target statistics
  // that leave their own labels out, and DART rounds what each tree adds.
  [[nodiscard]] bool predicts(int evaluation) const {
    return params_.booster != BoosterKind::dart && (!derived_.tables || set_of(evaluation) != 0);
  }
  // Of the whole model or, `for_next_round`, without the trees that DART drops in it.
  std::vector<double> margins(const ModelParts& model, int evaluation, bool for_next_round);
  std::vector<double> evaluate(const ModelParts& model, size_t evaluation);

  // After the model has lost rounds.
  void forget_margins();
  // Under a log link, the intercept with which the training rows' predictions add up to their
  // labels.
  std::vector<double> intercept_matching_total(const ModelParts& model);

  void compute_gradients(const ModelParts& model);
  // From the host, starting at item `first` of [output][row].
  void set_gradients(uint64_t first, std::span<const Gradient> gradients);
  // Grows a round from the gradients, and only then adds it to the model.
  void add_round(ModelParts& model);

 private:
  enum class Margins { stale, of_all_trees, without_dropped };

  struct SetState {
    TargetView targets;  // in the job's space
    Buffer values;
    Margins margins = Margins::stale;
    std::vector<double> tree_weights;  // on the DropoutGrid: those that the margins have
  };

  void allocate(const Arrangement& arrangement);
  void upload_targets();
  std::vector<double> estimate_intercept();
  // Sets a set's margins to those before any tree.
  void start_margins(const ModelParts& model, size_t set);
  // Runs work on the raw tables within the room that the plan sets aside for that.
  void read_tables(FunctionRef<void(Job&)> work) const;
  // The bins that trees grow on, and are walked on.
  [[nodiscard]] const Dataset& grown_on(size_t set) const {
    return derived_.tables ? *derived_.sets[set] : *sets_[set];
  }
  [[nodiscard]] size_t set_of(int evaluation) const;
  [[nodiscard]] LeafRows leaf_rows(size_t set, uint32_t output, const uint32_t* leaves) const;
  // Brings a set's margins to those of the whole model, or of the model less the dropped trees.
  void update_margins(const ModelParts& model, size_t set, std::span<const size_t> dropped);
  void add_tree(const Tree& tree, double weight, size_t set, uint32_t output);
  // Whether a new tree goes into the training margins as soon as it is grown.
  [[nodiscard]] bool adds_at_once() const;
  [[nodiscard]] bool uses_grid() const;
  void reweigh_margins(const ModelParts& model, size_t set, std::vector<double> weights);
  const uint32_t* locate(const Tree& tree, size_t set);
  void predict_margins(ModelParts model, size_t set);
  // In vector_trees.cpp.
  std::shared_ptr<const Tree> grow_vector_tree(const ModelParts& model, uint32_t number);
  std::shared_ptr<const Tree> finish_tree(GrownTree& grown, uint32_t output);

  Params params_;
  Job job_;
  RunShape shape_;
  std::vector<DatasetPtr> sets_;
  std::vector<Evaluation> evaluations_;
  TrainingInputs holdout_;  // without its data
  std::optional<RowRoles> roles_;
  DerivedSets derived_;
  std::optional<Constraints> constraints_;
  std::vector<double> intercept_;
  std::vector<bool> numeric_;
  Bounds bounds_;
  uint32_t workspaces_ = 1;
  DropoutGrid grid_;

  std::optional<Arena> arena_;
  std::optional<CacheArrays> arrays_;
  std::vector<SetState> states_;
  const uint32_t* keys_ = nullptr;
  const float* held_out_weights_ = nullptr;
  std::unique_ptr<LossEngine> loss_;
  std::optional<WholeRows> whole_;
  std::unique_ptr<TreeEngine> engine_;
  std::optional<Grower> grower_;
};

}  // namespace leanboost
