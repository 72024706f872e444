// A finished model: its files, its description and its predictions.
#include <pybind11/native_enum.h>

#include "base/error.hpp"
#include "bindings.hpp"
#include "dataset.hpp"
#include "model/format.hpp"
#include "model/inspect.hpp"
#include "objectives/link.hpp"
#include "predict/uncertainty.hpp"

namespace leanboost::python {
namespace {

void check_width(const Model& model, const Table& table, bool match_names) {
  const bool by_name = match_names && model.schema->named && !table.names.empty();
  const bool may_lack = table.is_open_ended && table.columns < model.schema->features.size();
  if (!by_name && !may_lack && table.columns != model.schema->features.size()) {
    // The words that scikit-learn's users, and its checks, look for.
    throw InvalidArgument(concat("X has ", table.columns, " features, but leanboost is expecting ",
                                 model.schema->features.size(), " features as input"));
  }
}

// `source` is null, or the Dataset whose table is predicted on. The result keeps its margins alive.
DatasetPtr with_margins(const DatasetHandle* source, PredictOptions& options) {
  if (source == nullptr) return nullptr;
  DatasetPtr dataset = source->open();
  take_margins(dataset->targets, options);
  return dataset;
}

void warn(const std::string& warning) {
  if (warning.empty()) return;
  py::module_::import("warnings").attr("warn")(warning, py::handle(PyExc_UserWarning), 3);
}

// Gives the result and its shape: a NumPy array, or a DeviceResult for a table on a GPU.
py::tuple predict_table(const ModelHandle& self, const TableHandle& input, Output output,
                        std::pair<uint32_t, uint32_t> rounds,
                        const std::vector<HeldColumn>& base_margin,
                        const std::vector<HeldColumn>& offset, const MarginNames& margin_names,
                        bool match_names, const Params& params, const DatasetHandle* source) {
  const Model& model = *self.model;
  const Table& table = *input.table;
  check_width(model, table, match_names);
  PredictOptions options{.output = output,
                         .begin_round = rounds.first,
                         .end_round = rounds.second,
                         .base_margin = columns_of(base_margin),
                         .match_names = match_names};
  options.offset = columns_of(offset);
  options.margin_names = margin_names;
  const DatasetPtr dataset = with_margins(source, options);
  options.both_classes = output == Output::probability;
  const std::vector<size_t> shape = output_shape(model, table.rows, options);
  if (table.device) {
    return py::make_tuple(
        without_gil([&] { return predict_on_device(model, table, options, params, signals()); }),
        shape);
  }
  py::array_t<double> result(shape);
  double* out = result.mutable_data();
  std::string warning;
  options.warning = &warning;
  without_gil([&] { predict(model, table, options, params, signals(), out); });
  warn(warning);
  return py::make_tuple(result, shape);
}

py::array uncertainty_of(const ModelHandle& self, const TableHandle& input, Uncertainty kind,
                         const std::vector<double>& at, const std::vector<HeldColumn>& base_margin,
                         const std::vector<HeldColumn>& offset, const Params& params,
                         const DatasetHandle* source) {
  const Table& table = *input.table;
  check_width(*self.model, table, true);
  PredictOptions options{.base_margin = columns_of(base_margin), .offset = columns_of(offset)};
  const DatasetPtr dataset = with_margins(source, options);
  py::array_t<double, py::array::f_style> result(
      {size_t{table.rows}, uncertainty_columns(*self.model, kind, at)});
  double* out = result.mutable_data();
  std::string warning;
  options.warning = &warning;
  without_gil(
      [&] { predict_uncertainty(*self.model, table, kind, at, options, params, signals(), out); });
  warn(warning);
  return result;
}

ModelHandle with_names(const ModelHandle& self, std::vector<std::string> names) {
  auto schema = std::make_shared<Schema>(*self.model->schema);
  schema->named = !names.empty();
  if (schema->named && names.size() != schema->features.size()) {
    throw InvalidArgument(concat("feature_names has ", names.size(), " items, but the model has ",
                                 schema->features.size(), " columns"));
  }
  names.resize(schema->features.size());
  for (size_t i = 0; i < names.size(); ++i) schema->features[i].name = names[i];
  return {with_schema(*self.model, std::move(schema))};
}

py::dict nodes(const ModelHandle& self) {
  const NodeTable table = without_gil([&] { return node_table(*self.model); });
  using py::literals::operator""_a;
  return py::dict("tree"_a = table.tree, "node"_a = table.node, "depth"_a = table.depth,
                  "feature"_a = table.feature, "left"_a = table.left, "right"_a = table.right,
                  "missing"_a = table.missing, "threshold"_a = table.threshold,
                  "gain"_a = table.gain, "cover"_a = table.cover, "value"_a = table.value,
                  "values"_a = table.values, "levels"_a = table.levels,
                  "statistic"_a = table.statistic);
}

// A read-only property from a member of the model.
template <auto member>
auto model_part(const ModelHandle& self) {
  return std::invoke(member, *self.model);
}

void bind_description(py::module_& module) {
  py::native_enum<LabelKind>(module, "LabelKind", "enum.Enum")
      .value("boolean", LabelKind::boolean)
      .value("integer", LabelKind::integer)
      .value("real", LabelKind::real)
      .value("text", LabelKind::text)
      .finalize();
  py::class_<Classes>(module, "Classes")
      .def(py::init<LabelKind, std::vector<std::string>>())
      .def_readonly("kind", &Classes::kind)
      .def_readonly("labels", &Classes::labels);
  py::class_<Series>(module, "Series")
      .def_readonly("set", &Series::set)
      .def_readonly("metric", &Series::metric)
      .def_readonly("first_round", &Series::first_round)
      .def_readonly("values", &Series::values);
  py::class_<Schema, std::shared_ptr<Schema>>(module, "Schema")
      .def_readonly("missing", &Schema::missing)
      .def_readonly("absent_is_missing", &Schema::absent_is_missing)
      .def_property_readonly("was_sparse", [](const Schema& self) { return self.container.sparse; })
      .def_property_readonly("columns", [](const Schema& self) { return self.features.size(); })
      .def_property_readonly("names",
                             [](const Schema& self) {
                               std::optional<std::vector<std::string>> names;
                               if (!self.named) return names;
                               names.emplace();
                               for (const Feature& each : self.features)
                                 names->push_back(each.name);
                               return names;
                             })
      .def_property_readonly("categorical", [](const Schema& self) {
        std::vector<bool> flags;
        for (const Feature& each : self.features) {
          flags.push_back(each.kind == FeatureKind::categorical);
        }
        return flags;
      });
}

}  // namespace

void bind_model(py::module_& module) {
  bind_description(module);
  bind_exchange(module);
  py::enum_<Output>(module, "Output")
      .value("response", Output::response)
      .value("probability", Output::probability)
      .value("margin", Output::margin)
      .value("class_index", Output::class_index)
      .value("leaf", Output::leaf)
      .value("contributions", Output::contributions)
      .value("interactions", Output::interactions);
  py::enum_<Link>(module, "Link")
      .value("identity", Link::identity)
      .value("sigmoid", Link::sigmoid)
      .value("exponential", Link::exponential)
      .value("softmax", Link::softmax)
      .value("step", Link::step)
      .value("sorted", Link::sorted)
      .value("mean_and_deviation", Link::mean_and_deviation);
  py::enum_<Uncertainty>(module, "Uncertainty")
      .value("interval", Uncertainty::interval)
      .value("survival", Uncertainty::survival)
      .value("survival_time", Uncertainty::survival_time);
  py::class_<ModelHandle>(module, "Model")
      .def_static(
          "from_bytes", [](std::string_view bytes) { return ModelHandle{deserialize(bytes)}; },
          NoGil())
      .def_static(
          "load", [](const std::string& path) { return ModelHandle{load_model(path)}; }, NoGil())
      .def(
          "to_bytes",
          [](const ModelHandle& self, bool as_object) {
            const SavedAs form = as_object ? SavedAs::object : SavedAs::file;
            return py::bytes(without_gil([&] { return serialize(*self.model, form); }));
          },
          py::arg("as_object") = false)
      .def(
          "save",
          [](const ModelHandle& self, const std::string& path) { save_model(*self.model, path); },
          NoGil())
      .def(
          "slice",
          [](const ModelHandle& self, uint32_t begin, uint32_t end, uint32_t step) {
            return ModelHandle{slice_model(*self.model, begin, end, step)};
          },
          NoGil())
      .def(
          "importance",
          [](const ModelHandle& self, std::string_view kind) {
            return importance(*self.model, kind);
          },
          NoGil())
      .def("predict", &predict_table)
      .def("predict_uncertainty", &uncertainty_of)
      .def("nodes", &nodes)
      .def("with_names", &with_names)
      .def_property_readonly("schema",
                             [](const ModelHandle& self) {
                               return std::const_pointer_cast<Schema>(self.model->schema);
                             })
      .def_property_readonly("base_score",
                             [](const ModelHandle& self) { return base_score_of(*self.model); })
      .def_property_readonly("classes", &model_part<&Model::classes>)
      .def_property_readonly("settings", &model_part<&Model::settings>)
      .def_property_readonly("objective", &model_part<&Model::objective>)
      .def_property_readonly("notes", &model_part<&Model::notes>)
      .def_property_readonly("history", &model_part<&Model::history>)
      .def_property_readonly("best_round", &model_part<&Model::best_round>)
      .def_property_readonly("best_score", &model_part<&Model::best_score>)
      .def_property_readonly("trees_per_output", &model_part<&Model::trees_per_output>)
      .def_property_readonly("intercept", &model_part<&Model::intercept>)
      .def_property_readonly("link",
                             [](const ModelHandle& self) { return link_of(self.model->objective); })
      .def_property_readonly("vector_leaves", &model_part<&Model::vector_leaves>)
      .def_property_readonly("needs_base_margin", &model_part<&Model::needs_base_margin>)
      .def_property_readonly("outputs", &model_part<&Model::outputs>)
      .def_property_readonly("rounds", &model_part<&Model::rounds>);
}

}  // namespace leanboost::python
