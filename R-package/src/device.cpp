#include "diagnostics/check_device.hpp"
#include "r_api.h"

using namespace leanboost;
using namespace leanboost::r;
using Rcpp::_;

// [[Rcpp::export(rng = false)]]
SEXP cpp_check_device(const std::string& device) {
  return guarded([&] {
    const DeviceCheck check =
        check_device(parse_params({{"device", device}}).device, r_interrupt());
    return Rcpp::List::create(
        _["ok"] = check.same_bits() && check.memory_returned, _["gpu"] = string(check.gpu),
        _["driver"] = string(check.driver), _["same_bits"] = check.same_bits(),
        _["memory_returned"] = check.memory_returned, _["report"] = string(check.describe()));
  });
}
