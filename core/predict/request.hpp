// From what the caller asks for to what the back ends add up.
#pragma once
#include <vector>

#include "backend/forest_sums.hpp"
#include "predict/predict.hpp"
#include "table/reader.hpp"

namespace leanboost {

struct Request {
  size_t first_tree = 0;
  size_t end_tree = 0;
  SumLayout layout;
};

// Throws InvalidArgument if the model cannot give that output, has no such rounds, or if the result
// for so many rows could not be addressed.
Request resolve_request(const Model& model, size_t rows, const PredictOptions& options);

// Throws InvalidArgument for a base margin that is needed but absent, or is not a finite number for
// each row and output.
void check_base_margin(const Model& model, size_t rows, const PredictOptions& options,
                       Interrupt& interrupt);

}  // namespace leanboost
