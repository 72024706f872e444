// Everything that training holds besides the model. Destroying it frees all of that at once.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "grow/grower.hpp"
#include "plan/whole_rows.hpp"
#include "train/margins.hpp"

namespace leanboost {

// Its methods need the job's device to be current, and are given the model that it belongs to.
class TrainingCache {
 public:
  // Prepares the data, as PreparedData says, and allocates.
  TrainingCache(Params params, const TrainingInputs& inputs, const Model* start,
                Interrupt interrupt);

  // Of its parameters, only what does not shape the cache may be changed.
  PreparedData& data() { return data_; }
  Margins& margins() { return *margins_; }
  [[nodiscard]] const Task& task() const { return data_.shape.task; }
  // For a model with no rounds yet.
  [[nodiscard]] const std::vector<double>& intercept() const { return intercept_; }

  // Evaluation -1 is the training set.
  [[nodiscard]] size_t set_of(int evaluation) const;
  [[nodiscard]] TargetView targets(int evaluation) const;  // on the host
  // Whether a set's margins are those that prediction gives. Training rows read target statistics
  // that leave their own labels out, DART rounds what each tree adds, and match_total comes later.
  [[nodiscard]] bool predicts(int evaluation) const {
    return data_.params.booster != BoosterKind::dart && !data_.params.match_total &&
           (!data_.derived.statistics || set_of(evaluation) != 0);
  }
  // A copy on the host of Margins::of().
  std::vector<double> margins(const ModelParts& model, int evaluation, bool for_next_round);
  std::vector<double> evaluate(const ModelParts& model, size_t evaluation);

  void compute_gradients(const ModelParts& model);
  // From the host, starting at item `first` of [output][row].
  void set_gradients(uint64_t first, std::span<const Gradient> gradients);
  // Grows a round from the gradients, and only then adds it to the model.
  void add_round(ModelParts& model);

 private:
  std::vector<double> estimate_intercept();
  void read_raw_values();
  void allocate(const Arrangement& arrangement);
  void upload_targets();
  // What turns a weight into a leaf's value.
  [[nodiscard]] double rate_of(uint32_t output) const;
  std::shared_ptr<const Tree> finish_tree(GrownTree& grown, uint32_t output);
  // In vector_trees.cpp.
  std::shared_ptr<const Tree> grow_vector_tree(const ModelParts& model, uint32_t number);

  PreparedData data_;
  Constraints constraints_;
  std::vector<double> intercept_;
  std::vector<bool> numeric_;
  Bounds bounds_;
  uint32_t workspaces_ = 1;
  bool has_callers_gradients_ = false;

  std::vector<Buffer> values_;  // by set, as are the targets, which are in the job's space
  std::vector<TargetView> targets_;
  std::optional<Arena> arena_;
  std::optional<CacheArrays> arrays_;
  const uint32_t* keys_ = nullptr;
  const float* held_out_weights_ = nullptr;
  std::unique_ptr<LossEngine> loss_;
  std::optional<WholeRows> whole_;
  std::unique_ptr<TreeEngine> engine_;
  std::optional<Grower> grower_;
  std::optional<Margins> margins_;
};

}  // namespace leanboost
