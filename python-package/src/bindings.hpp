// What the parts of the extension share. Every call into the core is made without the GIL, so
// whatever the core may destroy or call back must take the GIL itself.
#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <vector>

#include "base/interrupt.hpp"
#include "gil.hpp"
#include "model/model.hpp"
#include "plan/plan.hpp"
#include "table/table.hpp"

namespace leanboost::python {

namespace py = pybind11;

using NoGil = py::call_guard<GilReleased>;

template <class Body>
auto without_gil(const Body& body) {
  const GilReleased released;
  return body();
}

// A reference that any thread may copy or drop.
using Keeper = std::shared_ptr<const py::object>;
Keeper keep(py::object object);

// Runs Python's signal handlers, and throws what they raise.
Interrupt signals();

// Takes the values over, without a copy.
py::array_t<double> to_array(std::vector<double> values);

// A column with the arrays that it points into.
struct HeldColumn {
  Column column;
  std::shared_ptr<const void> arrays;
};

// Of a one-dimensional array, which the caller keeps alive.
Column view_of(const py::array& cells);

std::vector<Column> columns_of(const std::vector<HeldColumn>& held);

// pybind11 cannot hold a pointer to const, so these wrap one.
struct TableHandle {
  std::shared_ptr<const Table> table;
};

struct ModelHandle {
  ModelPtr model;
};

void bind_params(py::module_& module);
void bind_columns(py::module_& module);
void bind_tables(py::module_& module);
void bind_streams(py::module_& module);
void bind_device(py::module_& module);
void bind_model(py::module_& module);
void bind_exchange(py::module_& module);
void bind_dataset(py::module_& module);
void bind_cluster(py::module_& module);
void bind_training(py::module_& module);
void bind_forecast(py::module_& module);

py::dict describe_plan(const Plan& plan);

// Throws TypeError for a type that the core cannot read in place.
CellType cell_type(const py::dtype& type);

// What the caller says about a table's columns; each part may be empty.
struct Header {
  std::vector<std::string> names;
  std::vector<std::optional<bool>> categorical;  // unset where a column's own type says
};

TableHandle with_header(std::shared_ptr<Table> table, std::optional<Header> header);

}  // namespace leanboost::python
