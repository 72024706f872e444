// Setting margins, and adding a tree to them.
#pragma once
#include "model/linear_leaf.hpp"
#include "objectives/leaves.hpp"

namespace leanboost::loss {

struct FillMargins {
  double* margins;
  double value;

  LB_SHARED void operator()(uint64_t row) const { margins[row] = value; }
};

struct AddLeaves {
  const uint32_t* leaves;
  const double* values;  // by node
  double* margins;

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    for (uint64_t row = begin; row < end; ++row) {
      margins[row] += values[static_cast<int32_t>(leaves[row] & ~kSatOut)];
    }
  }
};

struct AddLinearLeaves {
  AddLeaves constant;
  double weight;
  const uint32_t* term_begin;
  const LinearTerm* terms;
  const double* features;  // [feature][row]
  uint64_t rows;

  LB_SHARED void operator()(uint64_t row) const {
    const uint32_t leaf = constant.leaves[row] & ~kSatOut;
    const auto value_of = [&](uint32_t feature) { return features[feature * rows + row]; };
    constant.margins[row] += weight * linear_leaf_value(static_cast<float>(constant.values[leaf]),
                                                        terms + term_begin[leaf],
                                                        terms + term_begin[leaf + 1], value_of);
  }
};

}  // namespace leanboost::loss
