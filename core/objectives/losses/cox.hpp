// Cox's partial likelihood, with Breslow's rule for ties. A positive label is the time of an event,
// and any other that of censoring. With the latest time first, a risk set is a prefix of the rows.
//
// Risk sets shrink by many orders of magnitude, more than one fixed-point scale can follow, so they
// are summed as doubles by scan(), whose order is fixed.
#pragma once
#include <array>

#include "objectives/round.hpp"

namespace leanboost::loss {

constexpr int kRiskColumns = 1;
constexpr int kCoxColumns = 3;
constexpr SortValue kByTime{nullptr, nullptr, false, true};

struct LargestMargin {
  using Result = Largest;
  TargetView targets;
  const double* margins;

  LB_SHARED void operator()(uint64_t row, Largest& largest) const {
    if (targets.weight(row) > 0) largest.merge({margins[row], 0, 1});
  }
};

struct RiskSets {
  TargetView targets;
  const double* margins;
  Pairs order;
  double top;      // the largest margin
  uint64_t count;  // rows of positive weight
  double* sums;    // of weight * hazard, up to each position

  // Relative to the largest, and held to where the square of its inverse is finite.
  [[nodiscard]] LB_SHARED double log_hazard(uint32_t row) const {
    return greater(margins[row] - top, -250.0);
  }
  [[nodiscard]] LB_SHARED double at_risk(uint64_t at) const {
    return sums[last_tied(order.keys, count, at)];
  }
  [[nodiscard]] LB_SHARED double events(uint32_t row) const {
    return targets.label(row) > 0 ? targets.weight(row) : 0;
  }
};

struct FillHazards : RiskSets {
  LB_SHARED void operator()(uint64_t at) const {
    const uint32_t row = order.rows[at];
    sums[at] = targets.weight(row) * maths::exp(log_hazard(row));
  }
};

template <class Executor>
RiskSets sum_risk_sets(Executor& executor, const OrderScratch& scratch, const TargetView& targets,
                       const double* margins, Pairs order) {
  const Largest largest = executor.reduce(targets.rows, LargestMargin{targets, margins});
  const RiskSets risk{targets, margins, order, largest.first, largest.count, scratch.columns[0]};
  executor.for_each(risk.count, FillHazards{risk});
  scan(executor, risk.sums, risk.count, scratch.scan);
  return risk;
}

// Events over the size of their risk set, and over its square, with the earliest time first.
struct EventRates : RiskSets {
  double* rates;
  double* square_rates;
};

struct FillEventRates : EventRates {
  LB_SHARED void operator()(uint64_t at) const {
    const double weight = events(order.rows[at]);
    const double size = weight > 0 ? at_risk(at) : 1;
    rates[count - 1 - at] = weight / size;
    square_rates[count - 1 - at] = weight / size / size;
  }
};

struct CoxGradients : EventRates {
  Gradient* out;
  double least_curvature;

  LB_SHARED void operator()(uint64_t at) const {
    const uint32_t row = order.rows[at];
    if (at >= count) {
      out[row] = {0, 0};
      return;
    }
    const uint64_t until = count - 1 - first_tied(order.keys, at);
    const double hazard = maths::exp(log_hazard(row));
    const double expected = hazard * rates[until];
    // A weight of 2 counts as two rows, each with its own derivative; a lighter row counts whole.
    const double own = lesser<double>(targets.weight(row), 1) * hazard * hazard;
    const double g = expected - (targets.label(row) > 0 ? 1 : 0);
    const double h = expected - own * square_rates[until];
    out[row] = {narrow(g), narrow(greater(h, maths::abs(g) * least_curvature))};
  }
};

struct Cox {
  static constexpr std::array kObjectives{Objective{.name = "survival:cox",
                                                    .kind = ObjectiveKind::survival_cox,
                                                    .link = Link::exponential,
                                                    .metric = "cox-nloglik"}};

  template <class Executor>
  static void gradients(const Round<Executor>& round) {
    Executor& executor = round.executor;
    LossState& state = round.state;
    const TargetView& targets = round.targets;
    if (!state.sorted_by_time) {
      const Pairs order = sort_rows(executor, state.order, targets, kByTime);
      round.job.copy(state.by_time.keys, order.keys, targets.rows * sizeof(uint64_t));
      round.job.copy(state.by_time.rows, order.rows, targets.rows * sizeof(uint32_t));
      state.sorted_by_time = true;
    }
    const OrderScratch& scratch = state.order;
    const EventRates rates{sum_risk_sets(executor, scratch, targets, round.margins, state.by_time),
                           scratch.columns[1], scratch.columns[2]};
    executor.for_each(rates.count, FillEventRates{rates});
    scan(executor, rates.rates, rates.count, scratch.scan);
    scan(executor, rates.square_rates, rates.count, scratch.scan);
    executor.for_each(targets.rows, CoxGradients{rates, round.out, least_curvature(round.params)});
  }
};

struct AddEventLosses : RiskSets {
  using Result = Mean;

  LB_SHARED void operator()(uint64_t at, Mean& mean) const {
    const uint32_t row = order.rows[at];
    const double weight = events(row);
    if (weight > 0) mean.add(maths::log(at_risk(at)) - log_hazard(row), weight);
  }
};

// The negative log partial likelihood per event.
template <class Executor>
double cox_loss(Executor& executor, OrderScratch& scratch, const TargetView& targets,
                const double* margins) {
  const Pairs order = sort_rows(executor, scratch, targets, kByTime);
  const RiskSets risk = sum_risk_sets(executor, scratch, targets, margins, order);
  return executor.reduce(risk.count, AddEventLosses{risk}).value();
}

}  // namespace leanboost::loss
