// Training data as Python holds it.
#pragma once

#include "base/error.hpp"
#include "bindings.hpp"
#include "prepare/inputs.hpp"

namespace leanboost::python {

// Raw data with the arrays that its targets point into.
struct HeldData {
  RawData data;
  std::vector<std::shared_ptr<const void>> arrays;
};

// The one reference that Python has to a Dataset, so that close() frees it whoever still has the
// handle: a traceback, say. Use it with the GIL.
struct DatasetHandle {
  DatasetPtr dataset;

  [[nodiscard]] DatasetPtr open() const {
    if (!dataset) throw InvalidState("this Dataset has been closed");
    return dataset;
  }
};

// Unless `collectives` is None, makes the run one worker's, which stops once another has failed.
void join_cluster(const py::object& collectives, TrainingInputs& inputs, Interrupt& interrupt);

}  // namespace leanboost::python
