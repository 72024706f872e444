// What the bindings of the Booster and of a fit share.
#pragma once
#include "dataset.hpp"
#include "fit/stepwise.hpp"

namespace leanboost::python {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

inline ModelPtr model_of(const ModelHandle* handle) {
  return handle == nullptr ? nullptr : handle->model;
}

// From a leanboost._custom.Custom, or None. The result must not outlive it.
CustomFunctions custom_functions(py::handle custom);

void bind_booster(py::module_& module);

}  // namespace leanboost::python
