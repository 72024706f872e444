// The one loss engine, which each back end instantiates with its executor
// (objectives/executor.hpp).
#pragma once
#include <cmath>
#include <optional>

#include "backend/loss_scratch.hpp"
#include "base/error.hpp"
#include "objectives/all_workers.hpp"
#include "objectives/gradient_sampling.hpp"
#include "objectives/margins.hpp"
#include "objectives/quantile_leaves.hpp"
#include "objectives/registry.hpp"
#include "objectives/vector_leaves.hpp"

namespace leanboost {

template <class Executor>
class LossEngineOn final : public LossEngine {
 public:
  LossEngineOn(Job& job, Arena& arena, const LossShape& shape)
      : job_(job),
        params_(*shape.params),
        task_(shape.task),
        max_nodes_(shape.max_nodes),
        most_terms_(most_terms(shape)),
        scratch_(arena, shape),
        executor_(job, scratch_.executor),
        all_{job, executor_, job.space()},
        alphas_(executor_.stage(levels().data(), levels().size(), scratch_.alphas)) {
    executor_.for_each(scratch_.discount_count, loss::FillDiscounts{scratch_.discounts});
  }

  void fill(double* margins, uint64_t rows, double value) override {
    executor_.for_each(rows, loss::FillMargins{margins, value}, loss::kLightGrain);
  }

  void gradients(const TargetView& targets, const uint32_t* keys, uint32_t round,
                 const double* margins, Gradient* out) override {
    const loss::Round<Executor> given{job_,    executor_, all_,  scratch_, task_, params_,
                                      targets, keys,      round, margins,  out};
    loss::visit_loss(task_.objective, [&](auto type) { decltype(type)::type::gradients(given); });
  }
  [[nodiscard]] double unit(uint32_t output) const override {
    return output == 0 ? scratch_.first_unit : 1;
  }

  void draw_rows(const TargetView& targets, const uint32_t* keys, uint64_t counted, uint32_t salt,
                 Gradient* gradients) override {
    loss::draw_by_gradient(all_, executor_, {gradients, targets.weights, keys}, targets.rows,
                           counted, params_.subsample, salt);
  }

  std::vector<double> evaluate(const TargetView& targets, const double* margins) override {
    std::vector<double> values;
    values.reserve(task_.metrics.size());
    for (const Metric& metric : task_.metrics) values.push_back(score(metric, targets, margins));
    return values;
  }

  void refit(const TargetView& targets, uint32_t output, const LeafRows& rows,
             std::span<double> weights) override {
    check_planned(weights.size(), max_nodes_);
    const uint32_t column = task_.column_of(output);
    // Absolute error is twice the median's pinball loss.
    const double penalty =
        params_.reg_alpha / (task_.declared->leaves == LeafValue::median ? 2 : 1);
    const loss::WeightSummary& all = training_weights(targets);
    const auto select = [&](const loss::Residuals& residuals, size_t leaves, loss::Rank rank,
                            double l1) -> const double* {
      loss::select_quantiles(all_, residuals, leaves, rank, all, scratch_.quantiles, l1);
      return executor_.fetch(scratch_.quantiles.values, leaves, scratch_.host_quantiles);
    };
    quantile_leaves_.fit(select, {targets, column, rows.leaves, rows.margins}, all,
                         quantile_of(task_, params_, output), penalty, weights);
  }

  void fit_linear(const TargetView& targets, const Gradient* gradients, const LeafRows& rows,
                  const std::vector<bool>& numeric, const Cuts& cuts, double rate,
                  Tree& tree) override {
    if (scratch_.linear.terms == 0) return;
    // On a log scale, rows that are confidently right have no say in a slope, and it must not
    // throw them far.
    const bool log_scale = task_.kind != ObjectiveKind::regression || task_.link != Link::identity;
    const loss::LinearRules rules{
        numeric, cuts, log_scale && task_.kind != ObjectiveKind::custom ? 1 : maths::kInfinity};
    loss::fit_linear_leaves(all_, scratch_.linear, {targets, gradients, rows.leaves, rows.values},
                            training_weights(targets).total.value(), params_.linear_lambda, rate,
                            loss::LinearBatch(scratch_.linear, rules, tree));
    if (tree.terms.empty()) tree.term_begin.clear();
  }

  GradientRange sketch(const TargetView& targets, const Gradient* gradients,
                       std::span<const float> directions, uint32_t columns,
                       Gradient* out) override {
    const loss::FillSketch<Executor::kSpan> fill{
        {gradients, targets.weights, targets.rows},
        task_.outputs,
        columns,
        executor_.stage(directions.data(), directions.size(), scratch_.directions),
        out};
    const loss::Largest largest = all_.reduce_spans(targets.rows, fill, loss::kLeastTallied);
    return {static_cast<float>(std::max(largest.first, 0.0)),
            static_cast<float>(std::max(largest.second, 0.0))};
  }

  void sum_leaves(const TargetView& targets, const Gradient* gradients, const GradientScale& scale,
                  const uint32_t* leaves, size_t nodes,
                  FunctionRef<void(uint32_t, size_t, Sum)> take) override {
    for_output_runs(nodes, leaves, [&](loss::OutputRun run) {
      const auto most =
          static_cast<uint32_t>(std::max<uint64_t>(1, Executor::kNearCells / (2 * nodes)));
      for (uint32_t done = 0; done < run.count; done += most) {
        const loss::OutputRun part{run.first + done, std::min(most, run.count - done), nodes,
                                   leaves};
        const loss::TallyLeafSums<Executor::kSpan> tally{
            {gradients, targets.weights, targets.rows}, part, scale};
        executor_.tally_spans(targets.rows, tally, scratch_.leaf_sums + 2 * nodes * done,
                              2 * nodes * part.count);
      }
      const uint64_t items = run.count * nodes;
      all_.merge_table(loss::Merge::add, scratch_.leaf_sums, 2 * items);
      const uint64_t* sums =
          executor_.fetch(scratch_.leaf_sums, 2 * items, scratch_.host_leaf_sums);
      for (uint64_t at = 0; at < items; ++at) {
        take(run.first + static_cast<uint32_t>(at / nodes), at % nodes,
             {static_cast<int64_t>(sums[2 * at]), static_cast<int64_t>(sums[2 * at + 1])});
      }
    });
  }

  void add_tree(const Tree& tree, double weight, const LeafRows& rows) override {
    const size_t nodes = tree.nodes.size();
    if (!tree.vectors.empty()) return add_vectors(tree, weight, rows);
    if (tree.terms.empty()) {
      return add_leaves([&](size_t node) { return weight * tree.nodes[node].value; }, nodes, rows);
    }
    check_planned(tree.terms.size(), most_terms_);
    const loss::AddLinearLeaves linear{
        staged([&](size_t node) { return double{tree.nodes[node].value}; }, nodes, rows),
        weight,
        executor_.stage(tree.term_begin.data(), nodes + 1, scratch_.term_begin),
        executor_.stage(tree.terms.data(), tree.terms.size(), scratch_.terms),
        rows.values,
        rows.rows};
    executor_.for_each(rows.rows, linear);
  }

  void add_leaves(FunctionRef<double(size_t)> value, size_t nodes, const LeafRows& rows) override {
    executor_.for_spans(rows.rows, staged(value, nodes, rows), loss::kLightGrain);
  }

 private:
  // As many outputs at a time as the scratch has room for.
  template <class Work>
  void for_output_runs(uint64_t nodes, const uint32_t* leaves, const Work& work) {
    check_planned(nodes, max_nodes_);
    const auto most =
        static_cast<uint32_t>(std::min<uint64_t>(scratch_.value_count / nodes, task_.outputs));
    for (uint32_t first = 0; first < task_.outputs; first += most) {
      work(loss::OutputRun{first, std::min(most, task_.outputs - first), nodes, leaves});
    }
  }

  void add_vectors(const Tree& tree, double weight, const LeafRows& rows) {
    for_output_runs(tree.nodes.size(), rows.leaves, [&](loss::OutputRun run) {
      double* values = scratch_.host_values;
      const float* vector = tree.vectors.data() + run.first;
      for (uint64_t node = 0; node < run.nodes; ++node) {
        if (!tree.nodes[node].is_leaf()) continue;
        for (uint64_t k = 0; k < run.count; ++k) values[k * run.nodes + node] = weight * vector[k];
        vector += task_.outputs;
      }
      const loss::AddVectors add{run,
                                 executor_.stage(values, run.count * run.nodes, scratch_.values),
                                 rows.margins, rows.rows};
      executor_.for_spans(rows.rows, add, loss::kLeastTallied);
    });
  }

  loss::AddLeaves staged(FunctionRef<double(size_t)> value, size_t nodes, const LeafRows& rows) {
    check_planned(nodes, max_nodes_);
    for (size_t node = 0; node < nodes; ++node) scratch_.host_values[node] = value(node);
    return {rows.leaves, executor_.stage(scratch_.host_values, nodes, scratch_.values),
            rows.margins};
  }

  [[nodiscard]] const std::vector<double>& levels() const {
    return task_.declared->alphas != nullptr ? params_.*task_.declared->alphas
                                             : params_.quantile_alpha;
  }

  static void check_planned(uint64_t size, uint64_t planned) {
    if (size > planned) throw Error("internal: a tree is larger than planned");
  }

  const loss::WeightSummary& training_weights(const TargetView& targets) {
    if (!weights_) weights_ = all_.reduce(targets.rows, loss::SummariseWeights{targets});
    return *weights_;
  }

  [[nodiscard]] double argument_of(const Metric& metric) const {
    if (metric.kind == MetricKind::mphe) return params_.huber_slope;
    if (metric.kind != MetricKind::logloss) return metric.argument;
    return metric.parameters.empty() ? 1 : params_.scale_pos_weight;
  }

  double score(const Metric& metric, const TargetView& targets, const double* margins) {
    const MetricKind kind = metric.kind;
    if (scores_groups(metric, task_, targets.groups)) {
      return loss::group_metric(executor_, scratch_.order, targets, margins, metric,
                                params_.ndcg_exp_gain, scratch_.discounts);
    }
    if (is_area(kind)) {
      return loss::area_under_curve(executor_, scratch_.order, targets, margins, task_,
                                    kind == MetricKind::aucpr);
    }
    if (kind == MetricKind::concordance) {
      return loss::concordance(job_, scratch_.concordance, targets, margins,
                               task_.kind == ObjectiveKind::survival_cox);
    }
    if (kind == MetricKind::cox_nloglik) {
      return loss::cox_loss(executor_, scratch_.order, targets, margins);
    }
    if (metric.by_target && task_.outputs > 1 && targets.label_columns == task_.outputs)
      return mean_by_target(metric, targets, margins);
    return row_metric(metric, targets, margins, task_.outputs);
  }

  double mean_by_target(const Metric& metric, TargetView targets, const double* margins) {
    const uint32_t count = std::exchange(targets.label_columns, 1);
    double logs = 0;
    for (uint32_t target = 0; target < count; ++target, margins += targets.rows) {
      logs += maths::log(std::max(row_metric(metric, targets, margins, 1), 1e-30));
      if (targets.wide_labels != nullptr) targets.wide_labels += targets.rows;
      if (targets.narrow_labels != nullptr) targets.narrow_labels += targets.rows;
    }
    return maths::exp(logs / count);
  }

  double row_metric(const Metric& metric, const TargetView& targets, const double* margins,
                    uint32_t outputs) {
    const MetricKind kind = metric.kind;
    // These metrics need probabilities, and these objectives' margins are taken for log odds.
    const bool odds = (kind == MetricKind::logloss || kind == MetricKind::error) &&
                      (task_.kind == ObjectiveKind::custom ||
                       (task_.kind == ObjectiveKind::binary && task_.link == Link::identity));
    const loss::RowMetric rows{targets,
                               margins,
                               outputs,
                               kind,
                               odds ? Link::sigmoid : task_.link,
                               argument_of(metric),
                               alphas_,
                               loss::AftLikelihood::of(params_)};
    const uint64_t grain = std::max(loss::kSlowGrain, loss::kGrain / outputs);
    const auto mean_of = [&]<class Label>(const Label* labels) {
      using Usual = loss::UsualMetric<Label, Executor::kSpan>;
      if (!Usual::serves(rows)) return all_.reduce(targets.rows, rows, grain).value();
      return all_.reduce_spans(targets.rows, Usual{rows, labels}, grain).value();
    };
    const double mean = targets.wide_labels != nullptr ? mean_of(targets.wide_labels)
                                                       : mean_of(targets.narrow_labels);
    return kind == MetricKind::rmse || kind == MetricKind::rmsle ? std::sqrt(mean) : mean;
  }

  Job& job_;
  const Params& params_;
  const Task task_;
  const uint64_t max_nodes_;
  const uint64_t most_terms_;
  LossScratch scratch_;
  Executor executor_;
  // For all but what sorts the rows, which a cluster leaves to plan/whole_rows.hpp.
  loss::AllWorkers<Executor> all_;
  const double* alphas_;
  std::optional<loss::WeightSummary> weights_;
  loss::QuantileLeaves quantile_leaves_;
};

}  // namespace leanboost
