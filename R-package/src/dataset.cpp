#include <algorithm>

#include "data.h"
#include "params/roles.hpp"
#include "prepare/inputs.hpp"

namespace leanboost::r {

constexpr const char* kDatasetTag = "leanboost dataset";

Rcpp::RObject feature_names(const Schema& schema) {
  if (!schema.named) return R_NilValue;
  std::vector<std::string> names;
  for (const Feature& feature : schema.features) names.push_back(feature.name);
  return strings(names);
}

Rcpp::RObject class_labels(const Classes& classes) {
  if (classes.labels.empty()) return R_NilValue;
  std::vector<std::string> labels = classes.labels;
  if (classes.kind == LabelKind::boolean) {
    for (std::string& label : labels) label = label == "true" ? "TRUE" : "FALSE";
  }
  return strings(labels);
}

DatasetPtr dataset_of(SEXP handle) {
  DatasetPtr dataset = held_by<const Dataset>(handle, kDatasetTag);
  if (!dataset) {
    throw InvalidState(
        "This dataset is closed, or comes from another R process. Make it again with "
        "lb_dataset().");
  }
  return dataset;
}

}  // namespace leanboost::r

using namespace leanboost;
using namespace leanboost::r;
using Rcpp::_;

// [[Rcpp::export(rng = false)]]
SEXP cpp_dataset(SEXP data, SEXP settings, SEXP reference, bool keep_table) {
  return guarded([&] {
    Reader reader;
    const Params params = read_params(settings);
    check_use(params, Use::dataset);
    return make_handle(kDatasetTag,
                       make_dataset(reader.raw_data(data), params,
                                    Rf_isNull(reference) != 0 ? nullptr : dataset_of(reference),
                                    keep_table, r_interrupt()));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_dataset_close(SEXP handle) {
  return guarded([&] {
    if (held_by<const Dataset>(handle, kDatasetTag)) release<const Dataset>(handle);
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_dataset_info(SEXP handle) {
  return guarded([&] {
    const DatasetPtr dataset = dataset_of(handle);
    const TargetShape& shape = dataset->targets.shape;
    return Rcpp::List::create(_["rows"] = static_cast<int>(shape.rows),
                              _["columns"] = static_cast<int>(dataset->schema->features.size()),
                              _["names"] = feature_names(*dataset->schema),
                              _["classes"] = class_labels(dataset->targets.classes),
                              _["bytes"] = static_cast<double>(dataset->bytes().host));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_dataset_field(SEXP handle, std::string field) {
  return guarded([&] {
    const DatasetPtr dataset = dataset_of(handle);
    const TargetView view = dataset->targets.view();
    const auto copy = [](const auto* values, size_t count) {
      Rcpp::RObject result = allocate(REALSXP, values != nullptr ? count : 0);
      std::copy_n(values, Rf_xlength(result), REAL(result));
      return result;
    };
    if (field == "weight") return copy(view.weights, view.rows);
    if (field == "group") return copy(view.group_begin, view.groups > 0 ? view.groups + 1 : 0);
    if (field == "base_margin" || field == "offset") {
      const TargetShape& shape = dataset->targets.shape;
      const bool given_so = shape.margin_is_offset == (field == "offset");
      return copy(dataset->targets.base_margin.data<double>(),
                  given_so ? view.rows * shape.margin_columns : 0);
    }
    const size_t count = view.rows * view.label_columns;
    return view.wide_labels != nullptr ? copy(view.wide_labels, count)
                                       : copy(view.narrow_labels, count);
  });
}
