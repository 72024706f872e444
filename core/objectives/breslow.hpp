#pragma once
#include <span>

#include "model/uncertainty.hpp"
#include "table/targets.hpp"

namespace leanboost {

// From Cox's signed times and each row's margin, all on the host. With more than 16,384 times of
// events, that many evenly ranked ones are kept.
BaselineHazard breslow_hazard(const TargetView& targets, std::span<const double> margins);

}  // namespace leanboost
