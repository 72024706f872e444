// Other libraries' models, and XGBoost's habits and text files.
#include "exchange/exchange.hpp"

#include <algorithm>

#include "data.h"
#include "exchange/text_files.hpp"
#include "exchange/ubjson.hpp"
#include "exchange/xgboost_habits.hpp"
#include "model/bytes.hpp"
#include "model/format.hpp"
#include "model_handle.h"
#include "runtime/runtime.hpp"
#include "table/partitions.hpp"

using namespace leanboost;
using namespace leanboost::r;
using Rcpp::_;

namespace {

std::string_view bytes_of(SEXP raw) {
  return {reinterpret_cast<const char*>(RAW(raw)), static_cast<size_t>(Rf_xlength(raw))};
}

// From what jsonlite reads without simplifying.
Document to_document(SEXP value, int depth = 0) {
  if (depth > kMaxDocumentDepth) throw FormatError("the model is nested too deeply");
  using enum Document::Kind;
  if (TYPEOF(value) != VECSXP) {
    if (Rf_xlength(value) != 1) return {};
    if (TYPEOF(value) == STRSXP) return Document::of_text(utf8(STRING_ELT(value, 0)));
    return {real, Rf_asReal(value)};
  }
  SEXP keys = Rf_getAttrib(value, R_NamesSymbol);
  Document document{keys == R_NilValue ? list : object};
  for (R_xlen_t i = 0; i < Rf_xlength(value); ++i) {
    Document item = to_document(VECTOR_ELT(value, i), depth + 1);
    if (keys == R_NilValue) {
      document.append(std::move(item));
    } else {
      document.add(utf8(STRING_ELT(keys, i)), std::move(item));
    }
  }
  return document;
}

// For jsonlite, whose auto_unbox leaves a vector of class AsIs in brackets.
Rcpp::RObject from_document(const Document& document) {
  using enum Document::Kind;
  if (document.kind == text) return string(document.text);
  if (document.kind == integer) return Rcpp::wrap(static_cast<int>(document.value));
  const auto is_long = [](double number) { return std::abs(number) > INT32_MAX; };
  if (document.kind == list && std::ranges::any_of(document.numbers, is_long)) {
    std::string json;
    for (const double each : document.numbers) json += concat(",", static_cast<int64_t>(each));
    Rcpp::RObject verbatim = string(concat("[", json.substr(1), "]"));
    verbatim.attr("class") = "json";
    return verbatim;
  }
  if (!document.numbers.empty()) {
    Rcpp::RObject result =
        allocate(document.kind == reals ? REALSXP : INTSXP, document.numbers.size());
    if (document.kind == reals) {
      std::ranges::copy(document.numbers, REAL(result));
    } else {
      std::ranges::copy(document.numbers, INTEGER(result));
    }
    result.attr("class") = "AsIs";
    return result;
  }
  Rcpp::RObject result = allocate(VECSXP, document.items.size());
  std::vector<std::string> keys;
  for (const Document& item : document.items) {
    SET_VECTOR_ELT(result, static_cast<R_xlen_t>(keys.size()), from_document(item));
    keys.push_back(item.key);
  }
  if (document.kind == object) result.attr("names") = strings(keys);
  return result;
}

Rcpp::RObject as_raw(std::string_view bytes) {
  Rcpp::RObject result = allocate(RAWSXP, bytes.size());
  std::ranges::copy(bytes, RAW(result));
  return result;
}

template <class Integer>
Rcpp::RObject as_integers(const std::vector<Integer>& values) {
  Rcpp::RObject result = allocate(INTSXP, values.size());
  std::ranges::copy(values, INTEGER(result));
  return result;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
bool cpp_is_ubjson(SEXP bytes) { return is_ubjson(bytes_of(bytes)); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_lightgbm_frame_levels(SEXP text) {
  return guarded([&] { return as_raw(lightgbm_frame_levels(bytes_of(text))); });
}

// `model` is what jsonlite read, or raw UBJSON, or with `frame_levels` LightGBM's raw text. Both
// kinds of levels are lists of character vectors, and `levels` is named.
// [[Rcpp::export(rng = false)]]
SEXP cpp_import(SEXP model, SEXP frame_levels, SEXP levels, double missing, SEXP classes,
                SEXP first_code) {
  return guarded([&] {
    ImportOptions options{.missing = missing, .up_to_best = true};
    if (first_code != R_NilValue) options.first_code = Rf_asInteger(first_code);
    options.classes = {LabelKind::text, utf8_strings(classes)};
    if (options.classes.labels == Labels{"FALSE", "TRUE"}) {
      options.classes = {LabelKind::boolean, {"false", "true"}};
    }
    for (R_xlen_t i = 0; i < Rf_xlength(levels); ++i) {
      options.levels.emplace_back(utf8(STRING_ELT(Rf_getAttrib(levels, R_NamesSymbol), i)),
                                  utf8_strings(VECTOR_ELT(levels, i)));
    }
    for (R_xlen_t i = 0; i < Rf_xlength(frame_levels); ++i) {
      options.frame_levels.push_back(utf8_strings(VECTOR_ELT(frame_levels, i)));
    }
    const Imported result = frame_levels != R_NilValue ? from_lightgbm(bytes_of(model), options)
                            : TYPEOF(model) == RAWSXP
                                ? from_xgboost(read_ubjson(bytes_of(model)), options)
                                : from_xgboost(to_document(model), options);
    return Rcpp::List::create(_["handle"] = make_model_handle(result.model),
                              _["warning"] = string(result.warning));
  });
}

// `given` is list(labels, sparse), or NULL to save as XGBoost's names do.
// [[Rcpp::export(rng = false)]]
SEXP cpp_to_xgboost(SEXP handle, bool binary, SEXP given) {
  return guarded([&] {
    ExportOptions options = kXgboostSaving;
    if (given != R_NilValue) options = {Rf_asLogical(element(given, "labels")) == TRUE};
    if (SEXP sparse = element(given, "sparse"); sparse != R_NilValue) {
      options.sparse = Rf_asLogical(sparse) == TRUE;
    }
    const Document document = to_xgboost(*model_of(handle), options);
    return binary ? as_raw(write_ubjson(document)) : from_document(document);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_save_bytes(SEXP bytes, std::string path) {
  return guarded([&] {
    save_bytes(bytes_of(bytes), path);
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_checksum(SEXP bytes) {
  return guarded([&] {
    const uint32_t sum = crc32_of(bytes_of(bytes));
    Rcpp::RawVector out(4);
    for (int at = 0; at < 4; ++at) out[at] = static_cast<Rbyte>(sum >> 8 * at);
    return out;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_xgboost_levels(SEXP handle) {
  return guarded([&] {
    const ModelPtr model = model_of(handle);
    Rcpp::RObject levels = allocate(VECSXP, model->schema->features.size());
    for (R_xlen_t i = 0; i < Rf_xlength(levels); ++i) {
      SET_VECTOR_ELT(levels, i, strings(LevelCodes(*model->schema, i, false).labels));
    }
    return levels;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_xgboost_defaults(SEXP settings, SEXP dataset, bool goes_on, bool custom, bool scores) {
  return guarded([&] {
    const DatasetPtr data = dataset != R_NilValue ? dataset_of(dataset) : nullptr;
    return write_settings(
        xgboost_defaults(read_params(settings), {data.get(), goes_on, custom, scores}));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_xgboost_file_format(SEXP handle, std::string name) {
  return guarded([&] { return string(std::string(xgboost_file_format(*model_of(handle), name))); });
}

// The path keeps the bytes that it had in `uri`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_text_file(std::string uri) {
  return guarded([&] {
    const TextFile file = parse_text_uri(uri);
    return Rcpp::List::create(_["path"] = file.path, _["format"] = file.format,
                              _["delimiter"] = file.delimiter);
  });
}

// Its columns count from 0.
// [[Rcpp::export(rng = false)]]
SEXP cpp_csv_layout(std::string uri, SEXP first_line) {
  return guarded([&] {
    const CsvLayout layout = csv_layout(parse_text_uri(uri), utf8_strings(first_line));
    return Rcpp::List::create(
        _["header"] = layout.header, _["label"] = layout.label, _["weight"] = layout.weight,
        _["features"] = as_integers(layout.features), _["names"] = strings(layout.names),
        _["missing"] = strings(layout.missing), _["block_bytes"] = layout.block_bytes,
        _["skips_blank_lines"] = layout.skips_blank_lines);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_read_libsvm(std::string uri, SEXP settings) {
  return guarded([&] {
    const LibsvmRows rows =
        read_libsvm(parse_text_uri(uri), threads_of(read_params(settings)), r_interrupt());
    if (rows.values.size() > INT32_MAX) {
      throw InvalidArgument("The file has more cells than R's sparse matrices hold.");
    }
    return Rcpp::List::create(_["columns"] = rows.columns, _["p"] = as_integers(rows.offsets),
                              _["j"] = as_integers(rows.indices), _["x"] = numbers(rows.values),
                              _["label"] = numbers(rows.labels),
                              _["weight"] = numbers(rows.weights),
                              _["qid"] = numbers(rows.queries));
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_partition_type(SEXP texts) {
  return std::string(partition_type(utf8_strings(texts)));
}
