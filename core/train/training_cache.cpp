#include "train/training_cache.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "grow/tree_codes.hpp"
#include "predict/predict.hpp"
#include "train/dropout.hpp"

namespace leanboost {

void TrainingCache::compute_gradients(const ModelParts& model) {
  update_margins(model, 0, choose_dropped(params_, model.rounds(), model.tree_weights));
  if (whole_ && whole_->gives_gradients()) {
    return whole_->gradients(sets_[0]->targets.row_share, states_[0].targets, arrays_->margins[0],
                             arrays_->gradients);
  }
  loss_->gradients(states_[0].targets, keys_, model.rounds(), arrays_->margins[0],
                   arrays_->gradients);
}

void TrainingCache::set_gradients(uint64_t first, std::span<const Gradient> gradients) {
  job_.copy(arrays_->gradients + first, gradients.data(), gradients.size_bytes());
}

void TrainingCache::add_round(ModelParts& model) {
  const std::vector<size_t> dropped = choose_dropped(params_, model.rounds(), model.tree_weights);
  update_margins(model, 0, dropped);
  const auto count = static_cast<uint32_t>(model.trees_per_round());
  std::vector<std::shared_ptr<const Tree>> trees;
  const bool add_at_once = adds_at_once();
  const bool draws = params_.sampling_method == SamplingMethod::gradient_based &&
                     params_.subsample < 1 && !task().refits_leaves;
  for (uint32_t output = 0; draws && output < model.outputs(); ++output) {
    const uint64_t salt = hash_of(params_.seed, Draw::row_sample, model.rounds(), output);
    loss_->draw_rows(states_[0].targets, keys_, roles_->counted_rows, static_cast<uint32_t>(salt),
                     arrays_->gradients + output * shape_.training.rows);
  }
  while (task().vector_leaves && trees.size() < count) {
    trees.push_back(grow_vector_tree(model, static_cast<uint32_t>(trees.size())));
  }
  for (uint32_t first = 0; trees.size() < count; first += workspaces_) {
    std::vector<const Gradient*> gradients;
    for (uint32_t tree = first; tree < std::min(count, first + workspaces_); ++tree) {
      gradients.push_back(arrays_->gradients + model.output_of(tree) * shape_.training.rows);
    }
    for (GrownTree& grown : grower_->grow(model.rounds(), first, gradients, draws)) {
      const uint32_t output = model.output_of(trees.size());
      trees.push_back(finish_tree(grown, output));
      if (add_at_once) loss_->add_tree(*trees.back(), 1, leaf_rows(0, output, grown.leaves));
    }
  }
  for (size_t set = 0; set < sets_.size(); ++set) {
    if (!dropped.empty() || uses_grid()) states_[set].margins = Margins::stale;
    if (states_[set].margins == Margins::stale || (set == 0 && add_at_once)) continue;
    for (size_t tree = 0; tree < count; ++tree)
      add_tree(*trees[tree], 1, set, model.output_of(tree));
  }

  const size_t total = model.trees.size() + count;
  if (std::min(model.trees.capacity(), model.tree_weights.capacity()) < total) {
    model.trees.reserve(2 * total);
    model.tree_weights.reserve(2 * total);
  }
  add_round_weights(params_, dropped, count, model.tree_weights);
  model.trees.insert(model.trees.end(), trees.begin(), trees.end());
}

std::shared_ptr<const Tree> TrainingCache::finish_tree(GrownTree& grown, uint32_t output) {
  Tree& tree = grown.tree;
  // A worker with no rows has no array of leaves, and null would mean that there is no tree.
  static constexpr uint32_t kNeverRead = 0;
  const LeafRows rows = leaf_rows(0, output, grown.leaves != nullptr ? grown.leaves : &kNeverRead);
  if (task().refits_leaves) {
    loss_->refit(states_[0].targets, output, rows, grown.weights);
    constraints_->enforce(tree, bounds_, grown.weights);
  }
  const double rate = params_.learning_rate / params_.num_parallel_tree;
  for (size_t node = 0; node < tree.nodes.size(); ++node) {
    const double value = rate * grown.weights[node];
    tree.nodes[node].value =
        static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX)) + 0.0F;
  }
  if (params_.linear_tree) {
    loss_->fit_linear(states_[0].targets, arrays_->gradients + output * rows.rows, rows, numeric_,
                      *sets_[0]->cuts, rate, tree);
  }
  return std::make_shared<const Tree>(std::move(tree));
}

const uint32_t* TrainingCache::locate(const Tree& tree, size_t set) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): foreign trees never come here
  return engine_->locate(set, in_codes(tree, grown_on(set)).value());
}

void TrainingCache::add_tree(const Tree& tree, double weight, size_t set, uint32_t output) {
  loss_->add_tree(tree, weight, leaf_rows(set, output, locate(tree, set)));
}

// Every tree of an output is refitted from the same margins, so then they are added at the end.
bool TrainingCache::adds_at_once() const {
  return !uses_grid() && (!task().refits_leaves || params_.num_parallel_tree == 1);
}

bool TrainingCache::uses_grid() const {
  return params_.booster == BoosterKind::dart && !params_.linear_tree && !shape_.foreign_trees &&
         shape_.max_terms == 0 && shape_.training.margin_columns == 0;
}

void TrainingCache::reweigh_margins(const ModelParts& model, size_t set,
                                    std::vector<double> weights) {
  grid_.follow(model);
  std::vector<double> had = std::exchange(states_[set].tree_weights, {});
  if (had.empty() || had.size() > weights.size() || !grid_.is_exact(model, had, weights)) {
    had.clear();
    for (uint32_t output = 0; output < model.outputs(); ++output) {
      const LeafRows rows = leaf_rows(set, output, nullptr);
      loss_->fill(rows.margins, rows.rows, grid_.rounded(model.intercept[output]));
    }
  }
  had.resize(weights.size());
  for (size_t index = 0; index < weights.size(); ++index) {
    if (weights[index] == had[index]) continue;
    const Tree& tree = *model.trees[index];
    const auto change = [&](size_t node) {
      const double value = tree.nodes[node].value;
      return grid_.rounded(weights[index] * value) - grid_.rounded(had[index] * value);
    };
    loss_->add_leaves(change, tree.nodes.size(),
                      leaf_rows(set, model.output_of(index), locate(tree, set)));
  }
  states_[set].tree_weights = std::move(weights);
}

// Margins are summed in the model's own order, or else exactly, so stopping and going on changes
// nothing. But for DART's, they are the bits that prediction gives.
void TrainingCache::update_margins(const ModelParts& model, size_t set,
                                   std::span<const size_t> dropped) {
  const Margins wanted = dropped.empty() ? Margins::of_all_trees : Margins::without_dropped;
  if (states_[set].margins == wanted) return;
  states_[set].margins = Margins::stale;
  std::vector<double> weights = model.tree_weights;
  for (const size_t tree : dropped) weights[tree] = 0;
  if (shape_.foreign_trees) {
    ModelParts weighted = model;
    weighted.tree_weights = std::move(weights);
    predict_margins(std::move(weighted), set);
  } else if (uses_grid() && !model.trees.empty() && sets_[set]->targets.shape.margin_columns == 0) {
    reweigh_margins(model, set, std::move(weights));
  } else {
    start_margins(model, set);
    for (size_t tree = 0; tree < model.trees.size(); ++tree) {
      if (weights[tree] != 0)
        add_tree(*model.trees[tree], weights[tree], set, model.output_of(tree));
    }
  }
  states_[set].margins = wanted;
}

void TrainingCache::forget_margins() {
  for (SetState& state : states_) state.margins = Margins::stale;
}

void TrainingCache::predict_margins(ModelParts model, size_t set) {
  const Dataset& data = *sets_[set];
  const uint64_t rows = data.layout.rows;
  PredictOptions options{.output = Output::margin, .column_major = true};
  for (uint32_t k = 0; k < data.targets.shape.margin_columns; ++k) {
    (data.targets.shape.margin_is_offset ? options.offset : options.base_margin)
        .push_back({CellType::f64, data.targets.base_margin.data<double>() + k * rows, rows,
                    sizeof(double)});
  }
  read_tables([&](Job& job) {
    predict(job, Model(model), *data.table, options, arrays_->margins[set], job.space());
  });
}

size_t TrainingCache::set_of(int evaluation) const {
  if (evaluation == -1) return 0;
  if (static_cast<size_t>(evaluation) < evaluations_.size()) return evaluations_[evaluation].set;
  throw InvalidArgument(concat("there is no evaluation set ", evaluation));
}

LeafRows TrainingCache::leaf_rows(size_t set, uint32_t output, const uint32_t* leaves) const {
  const uint64_t rows = sets_[set]->layout.rows;
  return {rows, leaves, arrays_->margins[set] + output * rows, states_[set].values.data<double>()};
}

TargetView TrainingCache::targets(int evaluation) const {
  const size_t set = set_of(evaluation);
  TargetView view = set == 0 ? roles_->training : sets_[set]->targets.view();
  if (evaluation >= 0 && evaluations_[evaluation].held_out) {
    view.weights = roles_->view.held_out_weights;
  }
  return view;
}

std::vector<double> TrainingCache::margins(const ModelParts& model, int evaluation,
                                           bool for_next_round) {
  const size_t set = set_of(evaluation);
  update_margins(model, set,
                 for_next_round ? choose_dropped(params_, model.rounds(), model.tree_weights)
                                : std::vector<size_t>());
  std::vector<double> margins(sets_[set]->layout.rows * model.outputs());
  job_.copy(margins.data(), arrays_->margins[set], margins.size() * sizeof(double));
  return margins;
}

std::vector<double> TrainingCache::evaluate(const ModelParts& model, size_t evaluation) {
  const size_t set = evaluations_[evaluation].set;
  update_margins(model, set, {});
  TargetView targets = states_[set].targets;
  if (evaluations_[evaluation].held_out) targets.weights = held_out_weights_;
  std::vector<double> values = loss_->evaluate(targets, arrays_->margins[set]);
  if (!whole_) return values;
  return whole_->evaluate(evaluation, sets_[set]->targets.row_share, targets, arrays_->margins[set],
                          task().metrics, values);
}

}  // namespace leanboost
