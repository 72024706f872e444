// What parameters imply for each other, and which cannot go together.
#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "params/params.hpp"

namespace leanboost {

std::string conflict_in(const Params& params) {
  std::string found;
  const auto forbid = [&](bool conflict, std::string_view name, std::string_view why) {
    if (conflict && found.empty()) found = concat("parameter '", name, "' ", why, ".");
  };
  const bool monotone = std::ranges::any_of(params.monotone_constraints, &MonotoneConstraint::sign);
  const bool by_gradient = params.sampling_method == SamplingMethod::gradient_based;
  if (params.booster != BoosterKind::dart) {
    const char* why = "needs booster='dart'";
    forbid(params.rate_drop > 0, "rate_drop", why);
    forbid(params.skip_drop > 0, "skip_drop", why);
    forbid(params.one_drop, "one_drop", why);
    forbid(params.sample_type != DropSampling::uniform, "sample_type", why);
    forbid(params.normalize_type != DropScaling::tree, "normalize_type", why);
  }
  if (params.linear_tree) {
    forbid(monotone, "monotone_constraints",
           "conflicts with linear_tree, whose leaves may slope either way");
    forbid(params.max_delta_step > 0, "max_delta_step",
           "conflicts with linear_tree, whose leaves have no bound");
  } else {
    forbid(params.linear_lambda != Params().linear_lambda, "linear_lambda",
           "needs linear_tree=true");
  }
  forbid(params.grow_policy == GrowPolicy::mixed && params.max_leaves > 0, "max_leaves",
         "conflicts with grow_policy='mixed', some of whose trees are symmetric; use max_depth");
  if (params.grow_policy == GrowPolicy::symmetric) {
    const std::string why =
        "conflicts with grow_policy='symmetric', which has one split for each depth";
    forbid(params.max_leaves > 0, "max_leaves", why + "; use max_depth");
    forbid(params.colsample_bynode < 1, "colsample_bynode", why + "; use colsample_bylevel");
    forbid(params.random_thresholds > 0, "random_thresholds", why);
  }
  forbid(by_gradient && params.num_parallel_tree > 1, "sampling_method",
         "must be 'uniform' with num_parallel_tree, whose trees each draw rows");
  if (params.multi_strategy == MultiStrategy::multi_output_tree) {
    const char* why = "conflicts with multi_strategy='multi_output_tree'";
    forbid(monotone, "monotone_constraints", why);
    forbid(params.has_symmetric_trees(), "grow_policy", why);
    forbid(params.booster == BoosterKind::dart, "booster", why);
    forbid(params.linear_tree, "linear_tree", why);
    forbid(by_gradient, "sampling_method", why);
  }
  const auto& weights = params.feature_weights.values;
  forbid(!weights.empty() && std::ranges::max(weights) == 0, "feature_weights",
         "must weigh every column, and at least one above 0");
  forbid(params.quantile_alpha.size() > kMaxOutputs, "quantile_alpha",
         "has more values than a model can have outputs");
  return found;
}

void check_columns_are_drawn(const Params& params) {
  for (const auto share :
       {&Params::colsample_bytree, &Params::colsample_bylevel, &Params::colsample_bynode}) {
    if (params.is_given(share)) return;
  }
  const auto& weights = params.feature_weights.values;
  if (weights.empty()) return;
  const auto [least, most] = std::ranges::minmax(weights);
  if (least == 0 || least == most) return;
  throw InvalidArgument(
      "feature_weights has no effect without column sampling: give colsample_bytree, "
      "colsample_bylevel or colsample_bynode");
}

Params checked(Params params) {
  if (params.exact && !params.is_given(&Params::max_bin)) params.set(&Params::max_bin, kMaxBins);
  // From version 3.4, XGBoost's users ask for DART by its parameters alone.
  if ((params.rate_drop > 0 || params.one_drop) && !params.is_given(&Params::booster)) {
    params.set(&Params::booster, BoosterKind::dart);
  }
  if (const std::string found = conflict_in(params); !found.empty()) throw InvalidArgument(found);
  return params;
}

}  // namespace leanboost
