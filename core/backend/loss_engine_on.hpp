// The one loss engine, which each back end instantiates with its executor
// (objectives/executor.hpp).
#pragma once
#include <cmath>
#include <optional>

#include "backend/loss_scratch.hpp"
#include "base/error.hpp"
#include "objectives/all_workers.hpp"
#include "objectives/losses/cox.hpp"
#include "objectives/margins.hpp"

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
        alphas_(executor_.stage(params_.quantile_alpha.data(), params_.quantile_alpha.size(),
                                scratch_.alphas)) {
    executor_.for_each(scratch_.discount_count, loss::FillDiscounts{scratch_.discounts});
  }

  void fill(double* margins, uint64_t rows, double value) override {
    executor_.for_each(rows, loss::FillMargins{margins, value}, kLightGrain);
  }

  void gradients(const TargetView& targets, const uint32_t* keys, uint32_t round,
                 const double* margins, Gradient* out) override {
    switch (task_.loss) {
      case Loss::squared:
      case Loss::logistic:
      case Loss::softmax:
        if (targets.wide_labels != nullptr) {
          return vector_gradients(targets.wide_labels, targets.rows, margins, out);
        }
        return vector_gradients(targets.narrow_labels, targets.rows, margins, out);
      case Loss::cox:
        return loss::cox_gradients(executor_, scratch_.order, targets, margins, by_time(targets),
                                   out);
      case Loss::rank_pairwise:
      case Loss::rank_ndcg:
      case Loss::rank_map:
        return loss::LambdaMart<Executor>{job_,
                                          executor_,
                                          scratch_.order,
                                          scratch_.ranking,
                                          scratch_.discounts,
                                          scratch_.pair_table,
                                          task_,
                                          params_,
                                          targets}
            .gradients(keys, round, margins, out);
      case Loss::custom:
        throw InvalidArgument("a custom objective must supply the gradients of every round");
      default:
        return scalar_gradients(targets, margins, out);
    }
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
    const uint32_t column = task_.loss == Loss::quantile ? 0 : output;
    loss::select_quantiles(all_, {targets, column, rows.leaves, rows.margins}, weights.size(),
                           quantile_of(task_, params_, output), training_weights(targets),
                           scratch_.quantiles);
    const double* found =
        executor_.fetch(scratch_.quantiles.values, weights.size(), scratch_.host_quantiles);
    for (size_t node = 0; node < weights.size(); ++node) {
      if (!std::isnan(found[node])) weights[node] = found[node];
    }
  }

  void fit_linear(const TargetView& targets, const Gradient* gradients, const LeafRows& rows,
                  const std::vector<bool>& numeric, double rate, Tree& tree) override {
    if (scratch_.linear.terms == 0) return;
    loss::fit_linear_leaves(all_, scratch_.linear, {targets, gradients, rows.leaves, rows.values},
                            training_weights(targets).total.value(), params_.linear_lambda, rate,
                            loss::LinearBatch(scratch_.linear, numeric, tree));
    if (tree.terms.empty()) tree.term_begin.clear();
  }

  void add_tree(const Tree& tree, double weight, const LeafRows& rows) override {
    const size_t nodes = tree.nodes.size();
    check_planned(nodes, max_nodes_);
    for (size_t node = 0; node < nodes; ++node) scratch_.host_values[node] = tree.nodes[node].value;
    const loss::AddLeaves constant{rows.leaves,
                                   executor_.stage(scratch_.host_values, nodes, scratch_.values),
                                   weight, rows.margins};
    if (tree.terms.empty()) return executor_.for_spans(rows.rows, constant, kLightGrain);
    check_planned(tree.terms.size(), most_terms_);
    const loss::AddLinearLeaves linear{
        constant, executor_.stage(tree.term_begin.data(), nodes + 1, scratch_.term_begin),
        executor_.stage(tree.terms.data(), tree.terms.size(), scratch_.terms), rows.values,
        rows.rows};
    executor_.for_each(rows.rows, linear);
  }

 private:
  static constexpr uint64_t kLightGrain = 4 * loss::kGrain;

  static void check_planned(uint64_t size, uint64_t planned) {
    if (size > planned) throw Error("internal: a tree is larger than planned");
  }

  template <class Label>
  void vector_gradients(const Label* labels, uint64_t rows, const double* margins, Gradient* out) {
    const uint32_t outputs = task_.outputs;
    if (task_.loss == Loss::squared) {
      executor_.for_spans(rows * outputs, loss::SquaredGradients<Label>{labels, margins, out},
                          kLightGrain);
    } else if (task_.loss == Loss::logistic) {
      const float positive = loss::narrow(params_.scale_pos_weight);
      executor_.for_spans(rows * outputs,
                          loss::LogisticGradients<Label>{labels, margins, out, positive},
                          2 * loss::kGrain);
    } else {
      using Softmax = loss::SoftmaxGradients<Label, Executor::kSpan>;
      executor_.for_spans(rows, Softmax{labels, margins, out, rows, outputs},
                          round_up<uint64_t>(2 * loss::kGrain / outputs, Executor::kSpan));
    }
  }

  void scalar_gradients(const TargetView& targets, const double* margins, Gradient* out) {
    for (uint32_t output = 0; output < task_.outputs; ++output) {
      const uint64_t offset = output * targets.rows;
      const uint32_t column = task_.loss == Loss::quantile ? 0 : output;
      executor_.for_each(targets.rows,
                         loss::ScalarGradients{targets, column, margins + offset, out + offset,
                                               task_.loss, loss_argument(output), aft()});
    }
  }

  [[nodiscard]] double loss_argument(uint32_t output) const {
    if (task_.loss == Loss::pseudo_huber) return params_.huber_slope;
    if (task_.loss == Loss::poisson) return task_.max_delta_step;
    if (task_.loss == Loss::tweedie) return params_.tweedie_variance_power;
    return quantile_of(task_, params_, output);
  }

  [[nodiscard]] loss::Aft aft() const {
    return {params_.aft_loss_distribution, params_.aft_loss_distribution_scale};
  }

  loss::Pairs by_time(const TargetView& targets) {
    if (!sorted_by_time_) {
      const loss::Pairs order = loss::sort_rows(executor_, scratch_.order, targets, loss::kByTime);
      job_.copy(scratch_.by_time.keys, order.keys, targets.rows * sizeof(uint64_t));
      job_.copy(scratch_.by_time.rows, order.rows, targets.rows * sizeof(uint32_t));
      sorted_by_time_ = true;
    }
    return scratch_.by_time;
  }

  const loss::WeightSummary& training_weights(const TargetView& targets) {
    if (!weights_) weights_ = all_.reduce(targets.rows, loss::SummariseWeights{targets});
    return *weights_;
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
    if (kind == MetricKind::cox_nloglik) {
      return loss::cox_loss(executor_, scratch_.order, targets, margins);
    }
    // These metrics need probabilities, and these objectives' margins are taken for log odds.
    const bool odds = (kind == MetricKind::logloss || kind == MetricKind::error) &&
                      (task_.loss == Loss::logistic || task_.loss == Loss::custom);
    const loss::RowMetric rows{targets,
                               margins,
                               task_.outputs,
                               kind,
                               odds ? Link::sigmoid : task_.link,
                               kind == MetricKind::mphe ? params_.huber_slope : metric.argument,
                               alphas_,
                               aft()};
    const uint64_t grain = std::max(loss::kSlowGrain, loss::kGrain / task_.outputs);
    const double mean = all_.reduce(targets.rows, rows, grain).value();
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
  bool sorted_by_time_ = false;
  std::optional<loss::WeightSummary> weights_;
};

}  // namespace leanboost
