// What R asks of a finished model.
#include <algorithm>
#include <numeric>

#include "data.h"
#include "model/format.hpp"
#include "model/inspect.hpp"
#include "model_handle.h"
#include "predict/uncertainty.hpp"
#include "prepare/inputs.hpp"

using namespace leanboost;
using namespace leanboost::r;
using Rcpp::_;

Rcpp::List leanboost::r::write_series(const std::vector<Series>& history) {
  Rcpp::List result;
  for (const Series& series : history) {
    result.push_back(Rcpp::List::create(_["set"] = string(series.set),
                                        _["metric"] = string(series.metric),
                                        _["first_round"] = static_cast<int>(series.first_round) + 1,
                                        _["values"] = numbers(series.values)));
  }
  return result;
}

namespace {

Output output_named(std::string_view name) {
  if (name == "response") return Output::response;
  if (name == "prob") return Output::probability;
  if (name == "raw") return Output::margin;
  if (name == "class") return Output::class_index;
  if (name == "leaf") return Output::leaf;
  if (name == "contrib") return Output::contributions;
  if (name == "interaction") return Output::interactions;
  throw InvalidArgument(
      concat("type must be \"response\", \"prob\", \"raw\", \"class\", \"leaf\", ",
             "\"contrib\", \"interaction\", \"interval\", \"survival\" or \"quantile\", not \"",
             name, "\"."));
}

std::optional<Uncertainty> uncertainty_named(std::string_view name) {
  if (name == "interval") return Uncertainty::interval;
  if (name == "survival") return Uncertainty::survival;
  return name == "quantile" ? std::optional(Uncertainty::survival_time) : std::nullopt;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_predict(SEXP handle, SEXP x, std::string type, int begin_round, int end_round,
                 SEXP base_margin, SEXP offset, bool match_names, SEXP settings, SEXP at) {
  return guarded([&] {
    const Params params = read_params(settings);
    const ModelPtr model = model_of(handle);
    Reader reader;
    const std::optional<Uncertainty> kind = uncertainty_named(type);
    PredictOptions options{.output = kind ? Output::margin : output_named(type),
                           .begin_round = static_cast<uint32_t>(begin_round),
                           .end_round = static_cast<uint32_t>(end_round),
                           .base_margin = reader.columns(base_margin, "base_margin"),
                           .match_names = match_names,
                           .column_major = true,
                           .first_row = 1,
                           .offset = reader.columns(offset, "offset")};
    options.margin_names = {margin_names(base_margin), margin_names(offset)};
    const Schema* wanted = match_names && model->schema->named ? model->schema.get() : nullptr;
    const DatasetPtr dataset = TYPEOF(x) == EXTPTRSXP ? dataset_of(x) : nullptr;
    const std::shared_ptr<const Table> table =
        dataset ? table_of(*dataset, r_interrupt()) : Reader::table(x, wanted);
    if (!dataset) {
      std::const_pointer_cast<Table>(table)->reading.state(params);
    } else if (!std::isnan(params.missing) && params.missing != dataset->schema->missing) {
      throw InvalidArgument("Give 'missing' to the dataset, not beside it.");
    } else {
      take_margins(dataset->targets, options);
    }
    std::vector<size_t> shape = output_shape(*model, table->rows, options);
    if (kind) shape[1] = uncertainty_columns(*model, *kind, doubles(at));
    const double count = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
    if (count > static_cast<double>(R_XLEN_T_MAX)) throw std::bad_alloc();

    Rcpp::RObject result = allocate(REALSXP, static_cast<size_t>(count));
    std::string warning;
    options.warning = &warning;
    if (kind) {
      predict_uncertainty(*model, *table, *kind, doubles(at), options, params, r_interrupt(),
                          REAL(result));
    } else {
      predict(*model, *table, options, params, r_interrupt(), REAL(result));
    }
    result.attr("dim") = Rcpp::IntegerVector(shape.begin(), shape.end());
    if (!warning.empty()) result.attr("warning") = string(warning);
    return result;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_classes(SEXP handle) {
  return guarded([&] { return class_labels(model_of(handle)->classes); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_info(SEXP handle) {
  return guarded([&] {
    const ModelPtr model = model_of(handle);
    const Features& features = model->schema->features;
    const auto is_categorical = [&](uint32_t column) {
      return features[column].kind == FeatureKind::categorical;
    };
    return Rcpp::List::create(
        _["lacks_codes"] = !model->schema->container.keeps_codes &&
                           std::ranges::any_of(features.described_columns(), is_categorical),
        _["objective"] = model->objective, _["rounds"] = static_cast<int>(model->rounds()),
        _["outputs"] = static_cast<int>(model->outputs()),
        _["trees_per_output"] = static_cast<int>(model->trees_per_output),
        _["vector_leaves"] = model->vector_leaves,
        _["needs_both_margins"] = model->needs_both_margins,
        _["columns"] = static_cast<int>(model->schema->features.size()),
        _["names"] = feature_names(*model->schema), _["classes"] = class_labels(model->classes),
        _["settings"] = write_settings(model->settings),
        _["history"] = write_series(model->history),
        _["best_round"] = model->best_round ? static_cast<int>(*model->best_round) + 1 : NA_INTEGER,
        _["best_score"] = model->best_score.value_or(NA_REAL));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_bytes(SEXP handle) {
  return guarded([&] { return model_bytes(*model_of(handle)); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_from_bytes(SEXP bytes) {
  return guarded([&] { return make_model_handle(model_from_bytes(bytes)); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_save(SEXP handle, std::string path) {
  return guarded([&] {
    save_model(*model_of(handle), path);
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_load(std::string path) {
  return guarded([&] { return make_model_handle(load_model(path)); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_slice(SEXP handle, int begin, int end, int step) {
  return guarded(
      [&] { return make_model_handle(slice_model(*model_of(handle), begin, end, step)); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_importance(SEXP handle, std::string kind) {
  return guarded([&] { return numbers(importance(*model_of(handle), kind)); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_node_table(SEXP handle) {
  return guarded([&] {
    const NodeTable nodes = node_table(*model_of(handle));
    const auto integers = [](const std::vector<int32_t>& values) {
      Rcpp::RObject result = allocate(INTSXP, values.size());
      std::copy(values.begin(), values.end(), INTEGER(result));
      return result;
    };
    Rcpp::RObject levels = allocate(VECSXP, nodes.levels.size());
    Rcpp::RObject values = allocate(VECSXP, nodes.values.size());
    for (R_xlen_t i = 0; i < Rf_xlength(levels); ++i) {
      if (!nodes.values[i].empty()) SET_VECTOR_ELT(values, i, numbers(nodes.values[i]));
      if (!nodes.levels[i].empty()) SET_VECTOR_ELT(levels, i, strings(nodes.levels[i]));
    }
    return Rcpp::List::create(
        _["tree"] = integers(nodes.tree), _["node"] = integers(nodes.node),
        _["depth"] = integers(nodes.depth), _["feature"] = integers(nodes.feature),
        _["left"] = integers(nodes.left), _["right"] = integers(nodes.right),
        _["missing"] = integers(nodes.missing), _["threshold"] = numbers(nodes.threshold),
        _["gain"] = numbers(nodes.gain), _["cover"] = numbers(nodes.cover),
        _["value"] = numbers(nodes.value), _["values"] = values, _["levels"] = levels,
        _["statistic"] = strings(nodes.statistic));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_output_names(SEXP handle) {
  return guarded([&] { return strings(output_names(*model_of(handle))); });
}
