#include "train/margins.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/exact_sum.hpp"
#include "cluster/cluster.hpp"
#include "grow/tree_codes.hpp"
#include "predict/predict.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kRun = 32768;  // of rows that pass through the host at a time

}  // namespace

Margins::Margins(const PreparedData& data, std::span<double* const> arrays,
                 std::span<const Buffer> values, LossEngine& loss, TreeEngine& engine)
    : data_(data),
      arrays_(arrays),
      values_(values),
      loss_(loss),
      engine_(engine),
      states_(arrays.size()) {}

void Margins::note_tree(const Tree& tree, uint32_t output, const uint32_t* leaves) {
  if (adds_at_once()) loss_.add_tree(tree, 1, leaf_rows(0, output, leaves));
}

void Margins::add_round(std::span<const std::shared_ptr<const Tree>> trees, ModelParts& model) {
  const auto dropped = choose_dropped(data_.params, model.rounds(), model.tree_weights);
  for (size_t set = 0; set < states_.size(); ++set) {
    if (!dropped.empty() || uses_grid()) states_[set].holds = Holds::nothing;
    if (states_[set].holds == Holds::nothing || (set == 0 && adds_at_once())) continue;
    for (size_t tree = 0; tree < trees.size(); ++tree)
      add_tree(*trees[tree], 1, set, model.output_of(tree));
  }
  // So that nothing can fail between the two changes to the model.
  const size_t total = model.trees.size() + trees.size();
  if (std::min(model.trees.capacity(), model.tree_weights.capacity()) < total) {
    model.trees.reserve(2 * total);
    model.tree_weights.reserve(2 * total);
  }
  add_round_weights(data_.params, dropped, trees.size(), model.tree_weights);
  model.trees.insert(model.trees.end(), trees.begin(), trees.end());
}

const uint32_t* Margins::locate(const Tree& tree, size_t set) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): foreign trees never come here
  return engine_.locate(set, in_codes(tree, data_.grown_on(set)).value());
}

void Margins::add_tree(const Tree& tree, double weight, size_t set, uint32_t output) {
  loss_.add_tree(tree, weight, leaf_rows(set, output, locate(tree, set)));
}

// Every tree of an output is refitted from the same margins, so then they are added at the end.
bool Margins::adds_at_once() const {
  return !uses_grid() && (!data_.shape.task.refits_leaves || data_.params.num_parallel_tree == 1);
}

bool Margins::uses_grid() const {
  return data_.params.booster == BoosterKind::dart && !data_.params.linear_tree &&
         !data_.shape.foreign_trees && data_.shape.max_terms == 0 &&
         data_.shape.training.margin_columns == 0;
}

void Margins::reweigh(const ModelParts& model, size_t set, std::vector<double> weights) {
  grid_.follow(model);
  std::vector<double> had = std::exchange(states_[set].tree_weights, {});
  if (had.empty() || had.size() > weights.size() || !grid_.is_exact(model, had, weights)) {
    had.clear();
    for (uint32_t output = 0; output < model.outputs(); ++output) {
      const LeafRows rows = leaf_rows(set, output, nullptr);
      loss_.fill(rows.margins, rows.rows, grid_.rounded(model.intercept[output]));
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
    loss_.add_leaves(change, tree.nodes.size(),
                     leaf_rows(set, model.output_of(index), locate(tree, set)));
  }
  states_[set].tree_weights = std::move(weights);
}

// Margins are summed in the model's own order, or else exactly, so stopping and going on changes
// nothing. But for DART's, they are the bits that prediction gives.
double* Margins::of(const ModelParts& model, size_t set, bool for_next_round) {
  std::vector<size_t> dropped;
  if (for_next_round) dropped = choose_dropped(data_.params, model.rounds(), model.tree_weights);
  const Holds wanted = dropped.empty() ? Holds::all_trees : Holds::without_dropped;
  if (states_[set].holds == wanted) return arrays_[set];
  states_[set].holds = Holds::nothing;
  std::vector<double> weights = model.tree_weights;
  for (const size_t tree : dropped) weights[tree] = 0;
  if (data_.shape.foreign_trees) {
    ModelParts weighted = model;
    weighted.tree_weights = std::move(weights);
    predict_from_table(weighted, set);
  } else if (uses_grid() && !model.trees.empty() &&
             data_.sets[set]->targets.shape.margin_columns == 0) {
    reweigh(model, set, std::move(weights));
  } else {
    start(model, set);
    for (size_t tree = 0; tree < model.trees.size(); ++tree) {
      if (weights[tree] != 0)
        add_tree(*model.trees[tree], weights[tree], set, model.output_of(tree));
    }
  }
  states_[set].holds = wanted;
  return arrays_[set];
}

void Margins::forget() {
  for (SetState& state : states_) state.holds = Holds::nothing;
}

void Margins::predict_from_table(const ModelParts& model, size_t set) {
  const Dataset& data = *data_.sets[set];
  PredictOptions options{.output = Output::margin, .column_major = true};
  take_margins(data.targets, options);
  data_.read_tables([&](Job& job) {
    predict(job, Model(model), *data.table, options, arrays_[set], job.space());
  });
}

LeafRows Margins::leaf_rows(size_t set, uint32_t output, const uint32_t* leaves) const {
  const uint64_t rows = data_.sets[set]->layout.rows;
  return {rows, leaves, arrays_[set] + output * rows, values_[set].data<double>()};
}

void Margins::start(const ModelParts& model, size_t set) {
  const Targets& targets = data_.sets[set]->targets;
  const uint64_t rows = targets.shape.rows;
  double* margins = arrays_[set];
  if (targets.shape.margin_columns == 0) {
    for (uint32_t k = 0; k < model.outputs(); ++k) {
      loss_.fill(margins + k * rows, rows, model.intercept[k]);
    }
    return;
  }
  const double* given = targets.base_margin.data<double>();
  if (!model.adds_intercept(targets.shape.margin_is_offset)) {
    return data_.job.copy(margins, given, targets.base_margin.bytes());
  }
  std::vector<double> run(std::min(kRun, rows));
  for (uint32_t k = 0; k < model.outputs(); ++k) {
    for (uint64_t begin = k * rows; begin < (k + 1) * rows; begin += kRun) {
      const uint64_t count = std::min(kRun, (k + 1) * rows - begin);
      for (uint64_t i = 0; i < count; ++i) run[i] = given[begin + i] + model.intercept[k];
      data_.job.copy(margins + begin, run.data(), count * sizeof(double));
    }
  }
}

std::vector<double> Margins::intercept_matching_total(const ModelParts& model) {
  std::vector<double> intercept = model.intercept;
  of(model, 0);
  const TargetView& targets = data_.roles->training;
  std::vector<double> run(std::min(kRun, targets.rows));
  for (uint32_t k = 0; k < model.outputs(); ++k) {
    ExactSum labels;
    ExactSum predictions;
    for (uint64_t begin = 0; begin < targets.rows; begin += kRun) {
      const uint64_t count = std::min(kRun, targets.rows - begin);
      data_.job.copy(run.data(), arrays_[0] + k * targets.rows + begin, count * sizeof(double));
      for (uint64_t i = 0; i < count; ++i) {
        const double weight = targets.weight(begin + i);
        if (weight == 0) continue;
        labels.add(weight * targets.label(begin + i, k));
        predictions.add(weight * std::min(maths::exp(run[i]), kMaxMagnitude));
      }
    }
    const double wanted = exact_total(data_.job, labels);
    const double shift = maths::log(wanted / exact_total(data_.job, predictions));
    if (std::isfinite(shift)) intercept[k] += shift;
  }
  return intercept;
}

}  // namespace leanboost
