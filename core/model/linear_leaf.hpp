// The value of a linear leaf. Training and every predictor use this, so they agree bit for bit.
#pragma once
#include <cstdint>

#include "base/portable.hpp"
#include "model/tree.hpp"

namespace leanboost {

// False for a missing or infinite value, which a term leaves out.
LB_SHARED bool term_applies(double x) { return x - x == 0; }

LB_SHARED double term_value(const LinearTerm& term, double x) {
  return term.slope * (greater(term.low, lesser(term.high, x)) - term.centre);
}

// `value_of(term.feature)` is the row's value as a double, NaN when missing.
template <class ValueOf>
LB_SHARED double linear_leaf_value(float constant, const LinearTerm* begin, const LinearTerm* end,
                                   const ValueOf& value_of) {
  double sum = constant;
  for (const LinearTerm* term = begin; term != end; ++term) {
    const double x = value_of(term->feature);
    if (term_applies(x)) sum += term_value(*term, x);
  }
  return sum;
}

}  // namespace leanboost
