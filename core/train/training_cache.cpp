#include "train/training_cache.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"

namespace leanboost {

void TrainingCache::compute_gradients(const ModelParts& model) {
  const double* margins = margins_->of(model, 0, true);
  has_callers_gradients_ = false;
  if (whole_ && whole_->gives_gradients()) {
    return whole_->gradients(data_.sets[0]->targets.row_share, targets_[0], margins,
                             arrays_->gradients);
  }
  loss_->gradients(targets_[0], keys_, model.rounds(), margins, arrays_->gradients);
}

void TrainingCache::set_gradients(uint64_t first, std::span<const Gradient> gradients) {
  has_callers_gradients_ = true;
  data_.job.copy(arrays_->gradients + first, gradients.data(), gradients.size_bytes());
}

double TrainingCache::rate_of(uint32_t output) const {
  return data_.params.learning_rate / data_.params.num_parallel_tree *
         (has_callers_gradients_ ? 1 : loss_->unit(output));
}

void TrainingCache::add_round(ModelParts& model) {
  margins_->of(model, 0, true);
  const auto count = static_cast<uint32_t>(model.trees_per_round());
  std::vector<std::shared_ptr<const Tree>> trees;
  const bool draws = data_.params.sampling_method == SamplingMethod::gradient_based &&
                     data_.params.subsample < 1 && !task().refits_leaves;
  for (uint32_t output = 0; draws && output < model.outputs(); ++output) {
    const uint64_t salt = hash_of(data_.params.seed, Draw::row_sample, model.rounds(), output);
    loss_->draw_rows(targets_[0], keys_, data_.roles->counted_rows, static_cast<uint32_t>(salt),
                     arrays_->gradients + output * data_.shape.training.rows);
  }
  while (task().vector_leaves && trees.size() < count) {
    trees.push_back(grow_vector_tree(model, static_cast<uint32_t>(trees.size())));
  }
  for (uint32_t first = 0; trees.size() < count; first += workspaces_) {
    std::vector<const Gradient*> gradients;
    for (uint32_t tree = first; tree < std::min(count, first + workspaces_); ++tree) {
      gradients.push_back(arrays_->gradients + model.output_of(tree) * data_.shape.training.rows);
    }
    for (GrownTree& grown : grower_->grow(model.rounds(), first, gradients, draws)) {
      const uint32_t output = model.output_of(trees.size());
      trees.push_back(finish_tree(grown, output));
      margins_->note_tree(*trees.back(), output, grown.leaves);
    }
  }
  margins_->add_round(trees, model);
}

std::shared_ptr<const Tree> TrainingCache::finish_tree(GrownTree& grown, uint32_t output) {
  Tree& tree = grown.tree;
  // A worker with no rows has no array of leaves, and null would mean that there is no tree.
  static constexpr uint32_t kNeverRead = 0;
  const LeafRows rows =
      margins_->leaf_rows(0, output, grown.leaves != nullptr ? grown.leaves : &kNeverRead);
  if (task().refits_leaves) {
    loss_->refit(targets_[0], output, rows, grown.weights);
    constraints_.enforce(tree, bounds_, grown.weights);
  }
  const double rate = rate_of(output);
  for (size_t node = 0; node < tree.nodes.size(); ++node) {
    const double value = rate * grown.weights[node];
    tree.nodes[node].value =
        static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX)) + 0.0F;
  }
  if (data_.params.linear_tree) {
    loss_->fit_linear(targets_[0], arrays_->gradients + output * rows.rows, rows, numeric_,
                      *data_.sets[0]->cuts, rate, tree);
  }
  return std::make_shared<const Tree>(std::move(tree));
}

size_t TrainingCache::set_of(int evaluation) const {
  if (evaluation == -1) return 0;
  if (static_cast<size_t>(evaluation) < data_.evaluations.size())
    return data_.evaluations[evaluation].set;
  throw InvalidArgument(concat("there is no evaluation set ", evaluation));
}

TargetView TrainingCache::targets(int evaluation) const {
  const size_t set = set_of(evaluation);
  TargetView view = set == 0 ? data_.roles->training : data_.sets[set]->targets.view();
  if (evaluation >= 0 && data_.evaluations[evaluation].held_out) {
    view.weights = data_.roles->view.held_out_weights;
  }
  return view;
}

std::vector<double> TrainingCache::margins(const ModelParts& model, int evaluation,
                                           bool for_next_round) {
  const size_t set = set_of(evaluation);
  std::vector<double> margins(data_.sets[set]->layout.rows * model.outputs());
  data_.job.copy(margins.data(), margins_->of(model, set, for_next_round),
                 margins.size() * sizeof(double));
  return margins;
}

std::vector<double> TrainingCache::evaluate(const ModelParts& model, size_t evaluation) {
  const size_t set = data_.evaluations[evaluation].set;
  const double* margins = margins_->of(model, set);
  TargetView targets = targets_[set];
  if (data_.evaluations[evaluation].held_out) targets.weights = held_out_weights_;
  std::vector<double> values = loss_->evaluate(targets, margins);
  if (!whole_) return values;
  return whole_->evaluate(evaluation, data_.sets[set]->targets.row_share, targets, margins,
                          task().metrics, values);
}

}  // namespace leanboost
