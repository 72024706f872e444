// A back end's work on margins: gradients, metrics and leaf values. Spans and references are host
// memory; raw pointers are in the job's space. Margins and gradients are stored [output][row].
#pragma once
#include <span>
#include <vector>

#include "backend/split.hpp"
#include "binning/dataset.hpp"
#include "memory/arena.hpp"
#include "model/tree.hpp"
#include "objectives/gradient.hpp"
#include "objectives/leaves.hpp"
#include "objectives/objective.hpp"

namespace leanboost {

// All that decides a loss engine's memory.
struct LossShape {
  const Params* params = nullptr;  // outlives the engine
  Task task;
  TargetShape training;
  std::vector<TargetShape> evaluated;  // empty: no metric is asked for
  uint64_t max_nodes = 1;              // in one tree
  uint32_t max_terms = 0;              // in one linear leaf; 0 without linear trees
  int threads = 1;
};

// Takes from the arena exactly what an engine in the arena's work space takes. Needs no GPU.
void lay_out_loss_engine(Arena& arena, const LossShape& shape);

// One tree and one output's rows.
struct LeafRows {
  uint64_t rows = 0;
  const uint32_t* leaves = nullptr;
  double* margins = nullptr;       // of the tree's output, or from the first of them on
  const double* values = nullptr;  // raw features as [feature][row], for linear trees
};

class LossEngine {
 public:
  virtual ~LossEngine() = default;

  // Sets `rows` margins to one value.
  virtual void fill(double* margins, uint64_t rows, double value) = 0;

  // The gradient of the training rows, without their weights. Rows of weight zero have no effect on
  // any other row's. `keys` is as in EngineInput. Every call has the same targets.
  virtual void gradients(const TargetView& targets, const uint32_t* keys, uint32_t round,
                         const double* margins, Gradient* out) = 0;
  // What a step of 1 by those gradients is, in an output's margin.
  [[nodiscard]] virtual double unit(uint32_t output) const = 0;

  // Draws the `subsample` of one output's rows by their gradients, which it rewrites: see
  // objectives/gradient_sampling.hpp. `counted` rows have a positive weight, over all workers.
  virtual void draw_rows(const TargetView& targets, const uint32_t* keys, uint64_t counted,
                         uint32_t salt, Gradient* gradients) = 0;

  // The value of each of the task's metrics. Rows of weight zero do not count.
  virtual std::vector<double> evaluate(const TargetView& targets, const double* margins) = 0;

  // Where Task::refits_leaves: sets weights[leaf] to the weighted quantile of the residuals of the
  // leaf's sampled rows. `weights` has an entry per node; the others stay.
  virtual void refit(const TargetView& targets, uint32_t output, const LeafRows& rows,
                     std::span<double> weights) = 0;

  // Fits each leaf a ridge model over the first max_terms distinct numeric features on its path,
  // and writes the tree's terms, times `rate`. Terms are centred, so the leaves' values, which the
  // caller sets, are still the best constants. `numeric` is per feature.
  virtual void fit_linear(const TargetView& targets, const Gradient* gradients,
                          const LeafRows& rows, const std::vector<bool>& numeric, const Cuts& cuts,
                          double rate, Tree& tree) = 0;

  // For vector leaves. Writes the first `columns` of the sketch along `directions`, which are as in
  // FillSketch, and returns the range of the gradients.
  virtual GradientRange sketch(const TargetView& targets, const Gradient* gradients,
                               std::span<const float> directions, uint32_t columns,
                               Gradient* out) = 0;
  // Calls take(output, node, its sampled rows' wide sum) for each output and node.
  virtual void sum_leaves(const TargetView& targets, const Gradient* gradients,
                          const GradientScale& scale, const uint32_t* leaves, size_t nodes,
                          FunctionRef<void(uint32_t, size_t, Sum)> take) = 0;

  // Adds weight * leaf to each row's margin, as the model defines it.
  virtual void add_tree(const Tree& tree, double weight, const LeafRows& rows) = 0;
  // Adds value(its leaf) to each row's margin.
  virtual void add_leaves(FunctionRef<double(size_t node)> value, size_t nodes,
                          const LeafRows& rows) = 0;
};

}  // namespace leanboost
