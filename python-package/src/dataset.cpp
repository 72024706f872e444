// Raw training data, and Datasets made from it.
#include "dataset.hpp"

#include <pybind11/native_enum.h>

#include "base/float_rounding.hpp"
#include "fit/request.hpp"

namespace leanboost::python {
namespace {

using OptionalColumn = std::optional<HeldColumn>;

HeldData raw_data(const TableHandle& table, const std::vector<HeldColumn>& labels,
                  LabelIntent intent, bool bounds, const OptionalColumn& weights,
                  const std::vector<HeldColumn>& base_margin, const OptionalColumn& query_ids,
                  const OptionalColumn& group_sizes, const std::vector<HeldColumn>& offset,
                  const OptionalColumn& holdout_groups, std::pair<std::string, std::string> names,
                  MarginNames margin_names) {
  HeldData held{{table.table, {.intent = intent, .bounds = bounds, .sorts_stored_codes = true}},
                {}};
  const auto hold = [&](const HeldColumn& each) {
    held.arrays.push_back(each.arrays);
    return each.column;
  };
  TargetInput& targets = held.data.targets;
  for (const HeldColumn& each : labels) targets.labels.push_back(hold(each));
  for (const HeldColumn& each : base_margin) targets.base_margin.push_back(hold(each));
  for (const HeldColumn& each : offset) targets.offset.push_back(hold(each));
  if (holdout_groups) targets.holdout_groups = hold(*holdout_groups);
  if (weights) targets.weights = hold(*weights);
  if (query_ids) targets.query_ids = hold(*query_ids);
  if (group_sizes) targets.group_sizes = hold(*group_sizes);
  std::tie(targets.label_name, targets.weight_name) = std::move(names);
  targets.margin_names = std::move(margin_names);
  return held;
}

DatasetHandle bin(const HeldData& raw, const Settings& settings, const DatasetHandle* reference,
                  bool keep_table) {
  const DatasetPtr cuts = reference == nullptr ? nullptr : reference->open();
  return {without_gil(
      [&] { return make_dataset(raw.data, parse_params(settings), cuts, keep_table, signals()); })};
}

// A copy, of shape [column][row].
template <class Cell>
py::array_t<double> gather(uint64_t columns, uint64_t rows, const Cell& cell) {
  py::array_t<double> copy({columns, rows});
  double* out = copy.mutable_data();
  for (uint64_t at = 0; at < columns * rows; ++at) out[at] = cell(at);
  return copy;
}

py::array_t<double> dataset_labels(const DatasetHandle& self) {
  const DatasetPtr dataset = self.open();
  const TargetView view = dataset->targets.view();
  return gather(view.label_columns, view.rows, [&](uint64_t at) { return view.label(at); });
}

py::array_t<double> dataset_weights(const DatasetHandle& self) {
  const DatasetPtr dataset = self.open();
  const TargetView view = dataset->targets.view();
  return gather(view.weights == nullptr ? 0 : 1, view.rows,
                [&](uint64_t at) { return view.weight(at); });
}

py::array_t<double> dataset_base_margin(const DatasetHandle& self) {
  const DatasetPtr dataset = self.open();
  const Targets& targets = dataset->targets;
  return gather(targets.shape.margin_columns, targets.shape.rows,
                [&](uint64_t at) { return targets.base_margin.data<double>()[at]; });
}

std::vector<uint32_t> dataset_groups(const DatasetHandle& self) {
  const DatasetPtr dataset = self.open();
  const TargetView view = dataset->targets.view();
  if (view.groups == 0) return {};
  return {view.group_begin, view.group_begin + view.groups + 1};
}

}  // namespace

void bind_dataset(py::module_& module) {
  py::native_enum<LabelIntent>(module, "LabelIntent", "enum.Enum")
      .value("numbers", LabelIntent::numbers)
      .value("classes", LabelIntent::classes)
      .finalize();
  py::class_<MarginNames>(module, "MarginNames")
      .def(py::init<std::vector<std::string>, std::vector<std::string>>());
  py::class_<HeldData>(module, "RawData")
      .def(py::init(&raw_data), py::arg("table"), py::arg("labels"), py::arg("intent"),
           py::arg("bounds"), py::arg("weights"), py::arg("base_margin"), py::arg("query_ids"),
           py::arg("group_sizes"), py::arg("offset"), py::arg("holdout_groups"), py::arg("names"),
           py::arg("margin_names"));
  py::class_<DatasetHandle>(module, "Dataset")
      .def(py::init(&bin))
      .def("close", [](DatasetHandle& self) { self.dataset.reset(); })
      .def("table",
           [](const DatasetHandle& self) {
             const DatasetPtr dataset = self.open();
             return TableHandle{without_gil([&] { return table_of(*dataset, signals()); })};
           })
      .def("labels", &dataset_labels)
      .def("indexed_classes",
           [](const DatasetHandle& self) { return indexed_classes(self.open()->targets); })
      .def("present_cells", [](const DatasetHandle& self) { return self.open()->present_cells; })
      .def("weights", &dataset_weights)
      .def("base_margin", &dataset_base_margin)
      .def_property_readonly(
          "margin_is_offset",
          [](const DatasetHandle& self) { return self.open()->targets.shape.margin_is_offset; })
      .def_property_readonly(
          "margin_is_sum",
          [](const DatasetHandle& self) { return self.open()->targets.shape.margin_is_sum; })
      .def_property_readonly(
          "has_holdout_keys",
          [](const DatasetHandle& self) { return self.open()->targets.shape.has_holdout_keys; })
      .def("holdout_keys",
           [](const DatasetHandle& self) {
             const DatasetPtr dataset = self.open();
             const Targets& targets = dataset->targets;
             return gather(targets.shape.has_holdout_keys ? 1 : 0, targets.shape.rows,
                           [&](uint64_t at) { return targets.holdout_keys.data<uint32_t>()[at]; });
           })
      .def("group_begin", &dataset_groups)
      .def("cuts",
           [](const DatasetHandle& self) {
             const auto cuts = self.open()->cuts;
             std::vector<double> values = cuts->values;
             std::ranges::transform(values, values.begin(), shown_threshold);
             return py::make_tuple(cuts->begin, to_array(std::move(values)));
           })
      .def_property_readonly("rows",
                             [](const DatasetHandle& self) { return self.open()->layout.rows; })
      .def_property_readonly("classes",
                             [](const DatasetHandle& self) { return self.open()->targets.classes; })
      .def_property_readonly("schema", [](const DatasetHandle& self) {
        return std::const_pointer_cast<Schema>(self.open()->schema);
      });
}

}  // namespace leanboost::python
