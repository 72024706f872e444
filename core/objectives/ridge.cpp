#include "objectives/ridge.hpp"

// Vector code would order sums by the processor's width.
#define EIGEN_DONT_VECTORIZE
#include <Eigen/Cholesky>
#include <cmath>

namespace leanboost::loss {

bool solve_ridge(std::span<const double> triangle, double penalty, std::span<double> values) {
  const auto size = static_cast<Eigen::Index>(values.size());
  const auto entry = [&](Eigen::Index row, Eigen::Index column) {
    return triangle[row * (row + 1) / 2 + column];
  };
  // Scaled to a unit diagonal.
  Eigen::VectorXd scale(size);
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(size, size);
  for (Eigen::Index row = 0; row < size; ++row) {
    scale(row) = entry(row, row) > 0 ? 1 / std::sqrt(entry(row, row)) : 0;
    for (Eigen::Index column = 0; column < row; ++column) {
      gram(row, column) = entry(row, column) * scale(row) * scale(column);
    }
    gram(row, row) = 1 + penalty;
  }
  // Unlike LLT, LDLT does not work in blocks sized by the processor's caches.
  const Eigen::LDLT<Eigen::Ref<Eigen::MatrixXd>> factors(gram);
  if (factors.info() != Eigen::Success || !factors.isPositive()) return false;
  Eigen::Map<Eigen::VectorXd> unknowns(values.data(), size);
  const Eigen::VectorXd solution = factors.solve(unknowns.cwiseProduct(scale));
  unknowns = solution.cwiseProduct(scale);
  return unknowns.allFinite();
}

}  // namespace leanboost::loss
