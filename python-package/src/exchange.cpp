// Other libraries' models, and XGBoost's habits and text files.
#include "exchange/exchange.hpp"

#include "base/float_rounding.hpp"
#include "dataset.hpp"
#include "exchange/float_limits.hpp"
#include "exchange/text_files.hpp"
#include "exchange/ubjson.hpp"
#include "exchange/xgboost_habits.hpp"
#include "model/format.hpp"
#include "runtime/runtime.hpp"
#include "table/partitions.hpp"

namespace leanboost::python {
namespace {

// JSON can spell half of a surrogate pair, which UTF-8 cannot.
std::string utf8_of(py::handle text) {
  return text.attr("encode")("utf-8", "backslashreplace").cast<std::string>();
}

// From what the json module reads.
Document to_document(py::handle value, int depth = 0) {
  if (depth > kMaxDocumentDepth) throw FormatError("the model is nested too deeply");
  using enum Document::Kind;
  if (py::isinstance<py::float_>(value)) return {real, value.cast<double>()};
  if (py::isinstance<py::int_>(value)) {
    const double number = PyLong_AsDouble(value.ptr());
    if (PyErr_Occurred() == nullptr) return {integer, number};
    PyErr_Clear();
    throw FormatError("the model has a number that is too large");
  }
  if (py::isinstance<py::str>(value)) return Document::of_text(utf8_of(value));
  Document document;
  if (py::isinstance<py::list>(value)) {
    document.kind = list;
    for (const py::handle item : value) document.append(to_document(item, depth + 1));
  } else if (py::isinstance<py::dict>(value)) {
    document.kind = object;
    for (const auto& [key, member] : value.cast<py::dict>()) {
      document.add(utf8_of(key), to_document(member, depth + 1));
    }
  }
  return document;
}

py::object from_document(const Document& document) {
  using enum Document::Kind;
  if (document.kind == text) return py::str(document.text);
  if (document.kind == integer) return py::int_(static_cast<int64_t>(document.value));
  if (document.kind == reals) return py::cast(document.numbers);
  if (document.kind == object) {
    py::dict members;
    for (const Document& each : document.items) members[py::str(each.key)] = from_document(each);
    return members;
  }
  py::list items;
  for (const double number : document.numbers) items.append(static_cast<int64_t>(number));
  for (const Document& item : document.items) items.append(from_document(item));
  return items;
}

// The model and a warning.
py::tuple as_pair(const Imported& result) {
  return py::make_tuple(ModelHandle{result.model}, result.warning);
}

void bind_importers(py::module_& module) {
  py::class_<ImportOptions>(module, "ImportOptions")
      .def(py::init<decltype(ImportOptions::levels), std::vector<Labels>, double, bool, Classes>())
      .def_readwrite("first_code", &ImportOptions::first_code);
  // Bytes are UBJSON.
  module.def("from_xgboost", [](py::handle parsed, const ImportOptions& options) {
    const Document document = py::isinstance<py::bytes>(parsed)
                                  ? read_ubjson(parsed.cast<std::string_view>())
                                  : to_document(parsed);
    return as_pair(without_gil([&] { return from_xgboost(document, options); }));
  });
  module.def("from_lightgbm", [](std::string_view text, const ImportOptions& options) {
    return as_pair(without_gil([&] { return from_lightgbm(text, options); }));
  });
  module.def("lightgbm_frame_levels",
             [](std::string_view text) { return py::bytes(lightgbm_frame_levels(text)); });
  module.def("is_ubjson", &is_ubjson);
}

void bind_exporters(py::module_& module) {
  py::class_<ExportOptions>(module, "ExportOptions")
      .def(py::init<bool, std::optional<bool>, bool>());
  module.attr("XGBOOST_SAVING") = kXgboostSaving;
  module.def("to_xgboost", [](const ModelHandle& self, const ExportOptions& options) {
    return from_document(without_gil([&] { return to_xgboost(*self.model, options); }));
  });
  module.def("to_xgboost_ubjson", [](const ModelHandle& self, const ExportOptions& options) {
    return py::bytes(without_gil([&] { return write_ubjson(to_xgboost(*self.model, options)); }));
  });
  module.def("xgboost_levels", [](const ModelHandle& self, bool numbers_are_codes) {
    std::vector<Labels> levels;
    for (uint32_t column = 0; column < self.model->schema->features.size(); ++column) {
      levels.push_back(LevelCodes(*self.model->schema, column, numbers_are_codes).labels);
    }
    return levels;
  });
  module.def(
      "why_floats_fall_short",
      [](const ModelHandle& self) { return why_floats_fall_short(*self.model); }, NoGil());
  module.def("float_at_or_above", &float_at_or_above);
  module.def("save_bytes", &save_bytes, NoGil());
}

void bind_habits(py::module_& module) {
  module.def("xgboost_defaults", [](const Settings& given, const DatasetHandle* training,
                                    bool goes_on, bool custom_objective, bool scores) {
    const DatasetPtr data = training != nullptr ? training->open() : nullptr;
    return xgboost_defaults(parse_params(given), {data.get(), goes_on, custom_objective, scores});
  });
  module.def(
      "xgboost_file_format",
      [](const ModelHandle& self, std::string_view name) {
        return xgboost_file_format(*self.model, name);
      },
      NoGil());
}

template <class Number>
py::array as_array(std::vector<Number>& values) {
  auto held = std::make_unique<std::vector<Number>>(std::move(values));
  const py::capsule owner(held.get(),
                          [](void* own) { delete static_cast<std::vector<Number>*>(own); });
  const std::vector<Number>& kept = *held.release();
  return py::array_t<Number>(static_cast<py::ssize_t>(kept.size()), kept.data(), owner);
}

void bind_text_files(py::module_& module) {
  py::class_<CsvLayout>(module, "CsvLayout")
      .def_readonly("header", &CsvLayout::header)
      .def_readonly("label", &CsvLayout::label)
      .def_readonly("weight", &CsvLayout::weight)
      .def_readonly("features", &CsvLayout::features)
      .def_readonly("names", &CsvLayout::names)
      .def_readonly("missing", &CsvLayout::missing)
      .def_readonly("block_bytes", &CsvLayout::block_bytes)
      .def_readonly("skips_blank_lines", &CsvLayout::skips_blank_lines);
  py::class_<TextFile>(module, "TextFile")
      .def(py::init(&parse_text_uri))
      .def_property_readonly("path", [](const TextFile& self) { return py::bytes(self.path); })
      .def_readonly("format", &TextFile::format)
      .def_readonly("delimiter", &TextFile::delimiter)
      .def("csv_layout", &csv_layout)
      .def("read_libsvm", [](const TextFile& self, const Settings& settings) {
        const int threads = threads_of(parse_params(settings));
        LibsvmRows rows = without_gil([&] { return read_libsvm(self, threads, signals()); });
        return py::make_tuple(rows.columns, as_array(rows.values), as_array(rows.indices),
                              as_array(rows.offsets), as_array(rows.labels), as_array(rows.weights),
                              as_array(rows.queries));
      });
  module.def("partition_type",
             [](const std::vector<std::string>& texts) { return partition_type(texts); });
}

}  // namespace

void bind_exchange(py::module_& module) {
  bind_importers(module);
  bind_exporters(module);
  bind_habits(module);
  bind_text_files(module);
}

}  // namespace leanboost::python
