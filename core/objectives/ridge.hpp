#pragma once
#include <cstdint>
#include <span>

namespace leanboost::loss {

// Solves (A + penalty * diag(A)) x = b for a Gram matrix A, given as its lower triangle row by row.
// `values` holds b, and then x. An unknown whose diagonal entry is not positive gets 0. Returns
// false if the system cannot be solved.
bool solve_ridge(std::span<const double> triangle, double penalty, std::span<double> values);

}  // namespace leanboost::loss
