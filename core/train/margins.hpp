// Each set's margins, kept in step with the model, and DART's arithmetic on them.
#pragma once
#include <span>
#include <vector>

#include "prepare/prepared_data.hpp"
#include "train/dropout.hpp"

namespace leanboost {

class Margins {
 public:
  // By set: `arrays` has room for [output][row], and `values` has the raw values that linear leaves
  // need. All the arguments must outlive it.
  Margins(const PreparedData& data, std::span<double* const> arrays, std::span<const Buffer> values,
          LossEngine& loss, TreeEngine& engine);

  // Brings a set's margins to those of the whole model or, `for_next_round`, to those without the
  // trees that DART drops in it. They lie in the job's space.
  double* of(const ModelParts& model, size_t set, bool for_next_round = false);
  [[nodiscard]] LeafRows leaf_rows(size_t set, uint32_t output, const uint32_t* leaves) const;

  // Told of each tree of a round as it is grown, with the training rows' leaves.
  void note_tree(const Tree& tree, uint32_t output, const uint32_t* leaves);
  // Adds those trees to the model, with DART's weights, and to the margins that are current.
  void add_round(std::span<const std::shared_ptr<const Tree>> trees, ModelParts& model);
  // After the model has lost rounds.
  void forget();

  // Under a log link, the intercept with which the training rows' predictions add up to their
  // labels.
  std::vector<double> intercept_matching_total(const ModelParts& model);

 private:
  enum class Holds { nothing, all_trees, without_dropped };

  struct SetState {
    Holds holds = Holds::nothing;
    std::vector<double> tree_weights;  // on the DropoutGrid: those that the margins have
  };

  // Whether a new tree goes into the training margins as soon as it is grown.
  [[nodiscard]] bool adds_at_once() const;
  [[nodiscard]] bool uses_grid() const;
  const uint32_t* locate(const Tree& tree, size_t set);
  void add_tree(const Tree& tree, double weight, size_t set, uint32_t output);
  // Sets a set's margins to those before any tree.
  void start(const ModelParts& model, size_t set);
  void reweigh(const ModelParts& model, size_t set, std::vector<double> weights);
  void predict_from_table(const ModelParts& model, size_t set);

  const PreparedData& data_;
  std::span<double* const> arrays_;
  std::span<const Buffer> values_;
  LossEngine& loss_;
  TreeEngine& engine_;
  std::vector<SetState> states_;
  DropoutGrid grid_;
};

}  // namespace leanboost
