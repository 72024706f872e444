#pragma once
#include "model/format.hpp"
#include "plan/plan.hpp"
#include "r_api.h"

namespace leanboost::r {

// An external pointer that survives every way of saving it.
Rcpp::RObject make_model_handle(ModelPtr model);
ModelPtr model_of(SEXP handle);
inline ModelPtr optional_model(SEXP handle) {
  return Rf_isNull(handle) != 0 ? nullptr : model_of(handle);
}

Rcpp::RObject model_bytes(const Model& model, SavedAs form = SavedAs::file);
ModelPtr model_from_bytes(SEXP bytes);

// A list of list(set, metric, first_round, values).
Rcpp::List write_series(const std::vector<Series>& history);
Rcpp::List write_plan(const Plan& plan);

}  // namespace leanboost::r
