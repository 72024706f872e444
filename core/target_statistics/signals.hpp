// What each row adds to its level's sums, as integers.
#pragma once
#include <array>
#include <vector>

#include "target_statistics/shape.hpp"

namespace leanboost {

// Signals take 55 bits, weights 31 and the count of all workers' rows 40, so no sum overflows.
using Wide = Int128;

// What is summed for each level and fold: these two, then each weighted signal.
enum Part : uint32_t { kRows, kWeight, kFirstMean };

// The margins that rows start from. A signal is then what is left for the levels to explain.
struct Offsets {
  const double* values = nullptr;  // [output][row]
  std::vector<double> constants;   // that go on top, by output; empty: there are no offsets
  Link link = Link::identity;      // that turns them into expected labels
};

class Signals {
 public:
  // `targets` has the weights that training uses. On a cluster it is collective.
  Signals(Job& job, const StatisticShape& shape, const TargetView& targets, const Offsets& offsets);

  void add(uint64_t row, Wide* sums) const;
  // What a signal is multiplied by.
  [[nodiscard]] double scale(uint32_t mean) const { return scales_[mean]; }

 private:
  using Values = std::array<double, kMaxStatistics>;

  [[nodiscard]] double margin(uint64_t row, uint32_t output) const;
  [[nodiscard]] double weight(uint64_t row) const;
  [[nodiscard]] double residual(uint64_t row, uint32_t column) const;
  void read_classes(uint64_t row, Values& values) const;
  void read(uint64_t row, Values& values) const;

  Signal signal_;
  uint32_t means_;
  TargetView targets_;
  const Offsets& offsets_;
  double weight_scale_ = 1;
  Values scales_{};
};

}  // namespace leanboost
