#include "target_statistics/signals.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kRowsPerPoll = 1 << 16;

// The power of two that takes `largest` to just under so many bits.
double scale_for(double largest, int bits) {
  return std::ldexp(1.0, bits - 1 - std::ilogb(std::max(largest, 0x1p-900)));
}

double log_time(double time) { return maths::log(std::clamp(time, 1e-30, 1e30)); }
double bounded(double value) { return std::clamp(value, -kMaxMagnitude, kMaxMagnitude); }
double expected_count(double margin) { return maths::exp(std::clamp(margin, -100.0, 100.0)); }

}  // namespace

Signals::Signals(Job& job, const StatisticShape& shape, const TargetView& targets,
                 const Offsets& offsets)
    : signal_(shape.signal), means_(shape.means), targets_(targets), offsets_(offsets) {
  Values largest{};
  Values values{};
  double heaviest = 0;
  for (uint64_t row = 0; row < targets.rows; ++row) {
    if (row % kRowsPerPoll == 0) job.interrupt.poll();
    if (targets.weight(row) == 0) continue;
    heaviest = std::max(heaviest, weight(row));
    read(row, values);
    for (uint32_t mean = 0; mean < means_; ++mean) {
      largest[mean] = std::max(largest[mean], std::fabs(values[mean]));
    }
  }
  // The bits of doubles that are not negative are ordered as the doubles are.
  reduce_cells<double>(job, largest, Combine::keep_largest);
  reduce_cells<double>(job, {&heaviest, 1}, Combine::keep_largest);
  weight_scale_ = scale_for(heaviest, 31);
  for (uint32_t mean = 0; mean < means_; ++mean) scales_[mean] = scale_for(largest[mean], 55);
}

void Signals::add(uint64_t row, Wide* sums) const {
  const auto scaled = std::max<int64_t>(1, static_cast<int64_t>(weight(row) * weight_scale_));
  sums[kRows] += 1;
  sums[kWeight] += scaled;
  Values values;  // NOLINT(*-member-init): read() fills what is used
  read(row, values);
  for (uint32_t mean = 0; mean < means_; ++mean) {
    sums[kFirstMean + mean] += Wide{static_cast<int64_t>(values[mean] * scales_[mean])} * scaled;
  }
}

double Signals::margin(uint64_t row, uint32_t output) const {
  if (offsets_.constants.empty()) return 0;
  return bounded(offsets_.values[output * targets_.rows + row] + offsets_.constants[output]);
}

// Ratios are weighted by what is expected, so that their mean is the ratio of the two totals.
double Signals::weight(uint64_t row) const {
  const bool ratios = signal_ == Signal::labels && offsets_.link == Link::exponential;
  return targets_.weight(row) * (ratios ? expected_count(margin(row, 0)) : 1);
}

double Signals::residual(uint64_t row, uint32_t column) const {
  const double label = bounded(targets_.label(row, column));
  const double start = margin(row, column);
  if (signal_ == Signal::log_labels) {
    return maths::log1p(label) - maths::log1p(std::max(start, 0.0));
  }
  if (offsets_.link == Link::exponential) return bounded(label / expected_count(start));
  return label - link_value(offsets_.link, start);
}

void Signals::read_classes(uint64_t row, Values& values) const {
  std::fill_n(values.begin(), means_, 0);
  if (const auto classes = static_cast<uint32_t>(offsets_.constants.size()); classes > 0) {
    double top = margin(row, 0);
    for (uint32_t k = 1; k < classes; ++k) top = std::max(top, margin(row, k));
    double total = 0;
    for (uint32_t k = 0; k < classes; ++k) {
      const double odds = maths::exp(margin(row, k) - top);
      values[k % means_] -= odds;
      total += odds;
    }
    for (uint32_t mean = 0; mean < means_; ++mean) values[mean] /= total;
  }
  values[static_cast<uint32_t>(targets_.label(row)) % means_] += 1;
}

void Signals::read(uint64_t row, Values& values) const {
  if (signal_ == Signal::classes) {
    read_classes(row, values);
  } else if (signal_ == Signal::events) {  // a higher hazard means a shorter time
    values[0] = targets_.label(row) > 0 ? 1 : 0;
    values[1] = log_time(std::fabs(targets_.label(row))) + margin(row, 0);
  } else if (signal_ == Signal::intervals) {
    const double lower = targets_.label(row);
    const double upper = targets_.label(row, targets_.label_columns - 1);
    const bool ended = std::isfinite(upper);
    const double time = ended ? (std::max(lower, 0.0) + upper) / 2 : lower;
    values[0] = ended ? 1 : 0;
    values[1] = ended || lower > 0 ? log_time(time) - margin(row, 0) : 0;
  } else {
    for (uint32_t mean = 0; mean < means_; ++mean) values[mean] = residual(row, mean);
  }
}

}  // namespace leanboost
