// What a loss is given to find the constant that an output starts from. Every result is over all
// workers' rows, by weight, and has the same bits however the rows are divided.
#pragma once
#include <vector>

#include "base/exact_sum.hpp"
#include "base/function_ref.hpp"
#include "objectives/all_workers.hpp"
#include "objectives/host_executor.hpp"
#include "objectives/quantile.hpp"

namespace leanboost::loss {

// A row's part in a mean: its value, and a factor on its weight.
struct Term {
  double value;
  double factor = 1;
};

// Exact, products included, so that whole weights give what repeated rows do.
struct ExactMean {
  ExactSum total;
  ExactSum weight;

  // Both halves of the value have few enough bits to be multiplied by a float without rounding.
  static void add_product(ExactSum& sum, double value, float by) {
    if (by == 1) return sum.add(value);
    const auto high = bits_as<double>(bits_as<uint64_t>(value) >> 27 << 27);
    sum.add(high * by);
    sum.add((value - high) * by);
  }
  void merge(const ExactMean& other) {
    total.add(other.total);
    weight.add(other.weight);
  }
};

struct InterceptScratch {
  ExecutorScratch executor;
  QuantileScratch quantiles;
  ExactSum* class_weights = nullptr;

  InterceptScratch(Arena& arena, const Task& task, uint64_t rows, int threads);
};

class InterceptEstimator {
 public:
  // `offsets` is as in fit_intercept.
  InterceptEstimator(Job& job, const InterceptScratch& scratch, const Task& task,
                     const Params& params, const TargetView& targets, const double* offsets);

  const Task& task;
  const Params& params;
  const TargetView& targets;
  const bool has_offsets;
  uint32_t output = 0;  // that the methods below are about

  [[nodiscard]] double label(uint64_t row) const {
    return targets.label(row, task.column_of(output));
  }
  [[nodiscard]] double offset(uint64_t row) const { return offset(row, output); }
  [[nodiscard]] double offset(uint64_t row, uint32_t of_output) const {
    return offsets_ != nullptr ? offsets_[of_output * targets.rows + row] : 0;
  }

  // Of term_of(row), which is a Term; 0 if no row counts.
  template <class TermOf>
  double mean(const TermOf& term_of) {
    const ExactMean sums = all_.reduce(targets.rows, AddTerms<TermOf>{targets, term_of});
    const double weight = sums.weight.value();
    return weight > 0 ? sums.total.value() / weight : 0;
  }

  double mean_offset();

  // Of the labels less the offsets.
  double quantile(double alpha);

  // The constant at which the mean of gradient_of(row, margin) is zero. The search leaves `start`
  // by a step that doubles.
  double solve(FunctionRef<double(uint64_t, double)> gradient_of, double start, double step);

  // Every class's constant under softmax, centred.
  std::vector<double> class_margins();

 private:
  template <class TermOf>
  struct AddTerms {
    using Result = ExactMean;
    const TargetView& targets;
    const TermOf& term_of;

    void operator()(uint64_t row, ExactMean& mean) const {
      const float weight = targets.weight(row);
      if (weight == 0) return;
      const Term term = term_of(row);
      ExactMean::add_product(mean.total, term.value * term.factor, weight);
      ExactMean::add_product(mean.weight, term.factor, weight);
    }
  };

  void match_class_shares(const std::vector<double>& log_shares, double total_weight,
                          std::vector<double>& margins);

  Job& job_;
  const InterceptScratch& scratch_;
  const double* offsets_;
  HostExecutor own_;
  AllWorkers<HostExecutor> all_;
};

}  // namespace leanboost::loss
