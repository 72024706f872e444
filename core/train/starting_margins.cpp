// The margins that a TrainingCache's rows start from, and the intercept among them.
#include <algorithm>
#include <cmath>

#include "base/exact_sum.hpp"
#include "cluster/cluster.hpp"
#include "train/training_cache.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kRun = 32768;  // of rows that pass through the host at a time

}  // namespace

std::vector<double> TrainingCache::estimate_intercept() {
  const Targets& targets = sets_[0]->targets;
  const double* offsets = nullptr;
  if (targets.shape.margin_columns > 0) {
    if (!params_.margin_is_offset) return std::vector<double>(task().outputs);
    // A worker with no rows has no array, and null would mean that there are no offsets.
    static constexpr double kNeverRead = 0;
    offsets = targets.shape.rows > 0 ? targets.base_margin.data<double>() : &kNeverRead;
  }
  return fit_intercept(job_, task(), params_, roles_->training, offsets);
}

void TrainingCache::start_margins(const ModelParts& model, size_t set) {
  const Targets& targets = sets_[set]->targets;
  const uint64_t rows = targets.shape.rows;
  double* margins = arrays_->margins[set];
  if (targets.shape.margin_columns == 0) {
    for (uint32_t k = 0; k < model.outputs(); ++k) {
      loss_->fill(margins + k * rows, rows, model.intercept[k]);
    }
    return;
  }
  const double* given = targets.base_margin.data<double>();
  if (!model.adds_intercept(targets.shape.margin_is_offset)) {
    return job_.copy(margins, given, targets.base_margin.bytes());
  }
  std::vector<double> run(std::min(kRun, rows));
  for (uint32_t k = 0; k < model.outputs(); ++k) {
    for (uint64_t begin = k * rows; begin < (k + 1) * rows; begin += kRun) {
      const uint64_t count = std::min(kRun, (k + 1) * rows - begin);
      for (uint64_t i = 0; i < count; ++i) run[i] = given[begin + i] + model.intercept[k];
      job_.copy(margins + begin, run.data(), count * sizeof(double));
    }
  }
}

std::vector<double> TrainingCache::intercept_matching_total(const ModelParts& model) {
  std::vector<double> intercept = model.intercept;
  const bool counts = !model.needs_base_margin || model.adds_intercept(false);
  if (!counts || task().kind != ObjectiveKind::regression || task().link != Link::exponential) {
    return intercept;
  }
  update_margins(model, 0, {});
  const TargetView& targets = roles_->training;
  std::vector<double> run(std::min(kRun, targets.rows));
  for (uint32_t k = 0; k < model.outputs(); ++k) {
    ExactSum labels;
    ExactSum predictions;
    for (uint64_t begin = 0; begin < targets.rows; begin += kRun) {
      const uint64_t count = std::min(kRun, targets.rows - begin);
      job_.copy(run.data(), arrays_->margins[0] + k * targets.rows + begin, count * sizeof(double));
      for (uint64_t i = 0; i < count; ++i) {
        const double weight = targets.weight(begin + i);
        if (weight == 0) continue;
        labels.add(weight * targets.label(begin + i, k));
        predictions.add(weight * std::min(maths::exp(run[i]), kMaxMagnitude));
      }
    }
    const double wanted = exact_total(job_, labels);
    const double shift = maths::log(wanted / exact_total(job_, predictions));
    if (std::isfinite(shift)) intercept[k] += shift;
  }
  return intercept;
}

}  // namespace leanboost
