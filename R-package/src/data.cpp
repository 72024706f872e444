#include "data.h"

#include <algorithm>
#include <utility>

#include "table/pieces.hpp"

namespace leanboost::r {
namespace {

std::vector<std::string> column_names(SEXP dimnames) {
  return Rf_xlength(dimnames) == 2 ? utf8_strings(VECTOR_ELT(dimnames, 1))
                                   : std::vector<std::string>{};
}

bool names_column(const Schema& schema, const std::string& name, size_t likely_at) {
  const auto matches = [&](const Feature& feature) { return feature.name == name; };
  return (likely_at < schema.features.size() && matches(schema.features[likely_at])) ||
         std::ranges::any_of(schema.features, matches);
}

SEXP slot(SEXP object, const char* name) { return Rf_getAttrib(object, Rf_install(name)); }

// What pandas calls an index with no name when it writes a file.
bool is_pandas_index(const std::string& name) {
  return (name.starts_with("__index_level_") && name.ends_with("__")) ||
         name == "__null_dask_index__";
}

}  // namespace

std::vector<std::string> margin_names(SEXP values) {
  if (TYPEOF(values) == VECSXP) return utf8_strings(Rf_getAttrib(values, R_NamesSymbol));
  return column_names(Rf_getAttrib(values, R_DimNamesSymbol));
}

std::vector<Column> Reader::columns(SEXP values, const std::string& name) {
  std::vector<Column> result;
  if (Rf_isNull(values) != 0) return result;
  if (TYPEOF(values) == VECSXP) {
    for (R_xlen_t j = 0; j < Rf_xlength(values); ++j) {
      SEXP one = VECTOR_ELT(values, j);
      result.push_back(read(one, name, 0, Rf_xlength(one)));
    }
  } else if (Rf_isMatrix(values) != 0) {
    const size_t rows = Rf_nrows(values);
    for (int j = 0; j < Rf_ncols(values); ++j) result.push_back(read(values, name, j * rows, rows));
  } else {
    result.push_back(read(values, name, 0, Rf_xlength(values)));
  }
  return result;
}

std::optional<Column> Reader::column(SEXP values, const std::string& name) {
  if (Rf_isNull(values) != 0) return std::nullopt;
  return read(values, name, 0, Rf_xlength(values));
}

std::vector<Column> Reader::target_columns(SEXP values, const std::string& name) {
  if (Rf_isVectorAtomic(values) == 0 || Rf_isMatrix(values) != 0) return columns(values, name);
  return {read_lazily(values, name)};
}

Frame Reader::read_frame(SEXP x, const Schema* wanted, std::vector<std::string>& names) {
  const std::vector<std::string> given = utf8_strings(Rf_getAttrib(x, R_NamesSymbol));
  if (std::cmp_not_equal(given.size(), Rf_xlength(x))) {
    throw InvalidArgument("Every column of a data frame must have a name.");
  }
  Frame frame{.rows = static_cast<size_t>(Rf_xlength(keep(Rf_getAttrib(x, R_RowNamesSymbol))))};
  const auto add = [&](const std::string& name, Column column) {
    if (column.length != frame.rows) {
      throw InvalidArgument(concat("Column '", name, "' has ", column.length,
                                   " values, but the data frame has ", frame.rows, " rows."));
    }
    names.push_back(name);
    frame.columns.push_back(std::move(column));
  };
  for (size_t j = 0; j < given.size(); ++j) {
    const std::string& name = given[j];
    SEXP values = VECTOR_ELT(x, static_cast<R_xlen_t>(j));
    if (Rf_isMatrix(values) != 0 && Rf_ncols(values) != 1 && TYPEOF(values) != VECSXP) {
      const std::vector<std::string> inner = column_names(Rf_getAttrib(values, R_DimNamesSymbol));
      size_t k = 0;
      for (Column& column : columns(values, name)) {
        add(inner.empty() ? concat(name, ".", k + 1) : concat(name, ".", inner[k]),
            std::move(column));
        ++k;
      }
      continue;
    }
    const bool optional = is_pandas_index(name) || (wanted != nullptr && Rf_isNumeric(values) == 0);
    if (optional && (wanted == nullptr || !names_column(*wanted, name, j))) continue;
    add(name, read_lazily(values, name));
  }
  return frame;
}

Batch Reader::read_matrix(SEXP x) {
  const size_t rows = Rf_nrows(x);
  if (TYPEOF(x) == STRSXP || Rf_isObject(x) != 0) {
    if (TYPEOF(x) != VECSXP) return Frame{.rows = rows, .columns = columns(x, "x")};
  }
  const Column all = read(x, "x", 0, Rf_xlength(x));
  return Matrix{.type = all.type,
                .data = all.data,
                .rows = rows,
                .columns = static_cast<size_t>(Rf_ncols(x)),
                .row_stride = all.stride,
                .column_stride = all.stride * static_cast<ptrdiff_t>(rows)};
}

// A dgCMatrix or a dgRMatrix.
Batch Reader::read_sparse(SEXP x) {
  const auto whole = [&](const char* name) {
    SEXP values = slot(x, name);
    return read(values, concat("x@", name), 0, Rf_xlength(values));
  };
  const auto indices = [&](const char* name) {
    Column column = whole(name);
    if (column.type == CellType::r_integer) column.type = CellType::i32;
    return column;
  };
  const Rcpp::IntegerVector shape = slot(x, "Dim");
  const bool by_row = Rf_isNull(slot(x, "j")) == 0;
  return SparseMatrix{.by_row = by_row,
                      .rows = static_cast<size_t>(shape.at(0)),
                      .columns = static_cast<size_t>(shape.at(1)),
                      .offsets = indices("p"),
                      .indices = indices(by_row ? "j" : "i"),
                      .values = whole("x")};
}

std::shared_ptr<const Table> Reader::table(SEXP x, const Schema* wanted) {
  if (Rf_inherits(x, "lb_stream") != 0) return streamed_table(x);
  const auto reader = std::make_shared<Reader>();
  std::vector<std::string> names;
  std::vector<Batch> batches;
  if (Rf_isMatrix(x) != 0) {
    names = column_names(Rf_getAttrib(x, R_DimNamesSymbol));
    batches.push_back(reader->read_matrix(x));
  } else if (TYPEOF(x) == VECSXP) {
    Frame frame = reader->read_frame(x, wanted, names);
    const auto table = make_frame_table(std::move(frame), std::move(names), reader);
    table->categories_are_codes = Rf_isNull(slot(x, "categories_are_codes")) == 0;
    return table;
  } else {
    names = column_names(slot(x, "Dimnames"));
    batches.push_back(reader->read_sparse(x));
  }
  const std::shared_ptr<Table> table = make_table(std::move(batches), std::move(names), reader);
  table->is_open_ended = Rf_isNull(slot(x, "open_ended")) == 0 && Rf_isNull(slot(x, "j")) == 0;
  return table;
}

TargetInput Reader::targets(SEXP targets) {
  const auto flag = [&](const char* name) { return Rf_asLogical(element(targets, name)) == TRUE; };
  const auto label_name = Rcpp::as<std::string>(element(targets, "label_name"));
  const auto weight_name = Rcpp::as<std::string>(element(targets, "weight_name"));
  return {.labels = target_columns(element(targets, "labels"), label_name),
          .intent = static_cast<LabelIntent>(Rf_asInteger(element(targets, "intent"))),
          .bounds = flag("bounds"),
          .signed_times = flag("signed_times"),
          .weights = column(element(targets, "weights"), weight_name),
          .base_margin = columns(element(targets, "base_margin"), "base_margin"),
          .query_ids = column(element(targets, "qid"), "qid"),
          .group_sizes = column(element(targets, "group"), "group"),
          .label_name = label_name,
          .weight_name = weight_name,
          .first_row = 1,
          .offset = columns(element(targets, "offset"), "offset"),
          .holdout_groups = column(element(targets, "holdout_groups"), "holdout_groups"),
          .margin_names = {margin_names(element(targets, "base_margin")),
                           margin_names(element(targets, "offset"))}};
}

RawData Reader::raw_data(SEXP data) {
  return {table(element(data, "x")), targets(element(data, "targets"))};
}

}  // namespace leanboost::r
