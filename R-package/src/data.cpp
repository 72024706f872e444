#include "data.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace leanboost::r {
namespace {

std::optional<std::string> text_or_missing(SEXP element) {
  if (element == NA_STRING) return std::nullopt;
  return utf8(element);
}

int64_t seconds_per_tick(SEXP values, const std::string& name) {
  if (Rf_inherits(values, "Date") != 0) return 86400;
  if (Rf_inherits(values, "difftime") == 0) return 1;
  const std::map<std::string, int64_t> seconds = {
      {"secs", 1}, {"mins", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
  const std::vector<std::string> units = utf8_strings(Rf_getAttrib(values, Rf_install("units")));
  if (units.size() != 1 || !seconds.contains(units[0])) {
    throw InvalidArgument(concat("'", name, "' is a difftime in unknown units."));
  }
  return seconds.at(units[0]);
}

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

}  // namespace

// R keeps one copy of each string, so a string's address finds its code.
Column Reader::read_text(SEXP values, size_t first, size_t length) {
  const SEXP* elements = static_cast<const SEXP*>(cells(values)) + first;
  std::vector<int32_t>& codes = codes_.emplace_back(length);
  std::unordered_map<SEXP, int32_t> code_of;
  std::vector<std::optional<std::string>> texts;
  Interrupt interrupt = r_interrupt();
  for (size_t row = 0; row < length; ++row) {
    if (row % 65536 == 65535) interrupt.poll();
    const auto [entry, added] =
        code_of.try_emplace(elements[row], static_cast<int32_t>(texts.size()));
    if (added) texts.push_back(text_or_missing(elements[row]));
    codes[row] = entry->second;
  }
  return {.type = CellType::i32,
          .data = codes.data(),
          .length = length,
          .stride = sizeof(int32_t),
          .texts = make_texts(std::move(texts))};
}

Column Reader::read(SEXP values, const std::string& name, size_t first, size_t length) {
  Column column{.length = length, .stride = sizeof(int)};
  switch (TYPEOF(values)) {
    case REALSXP:
      column.type = Rf_inherits(values, "integer64") != 0 ? CellType::i64_or_na : CellType::f64;
      column.stride = sizeof(double);
      break;
    case INTSXP:
      column.type = CellType::r_integer;
      break;
    case LGLSXP:
      column.type = CellType::r_logical;
      break;
    case RAWSXP:
      column.type = CellType::u8;
      column.stride = 1;
      break;
    case STRSXP:
      return read_text(values, first, length);
    default:
      throw InvalidArgument(concat("'", name, "' is of type ", Rf_type2char(TYPEOF(values)),
                                   "; use numbers, logicals, text, factors, dates or times."));
  }
  column.data = static_cast<const char*>(cells(keep(values))) + first * column.stride;
  if (Rf_isObject(values) == 0) return column;
  column.seconds_per_tick = seconds_per_tick(values, name);
  if (Rf_isFactor(values) != 0) {
    SEXP levels = Rf_getAttrib(values, R_LevelsSymbol);
    std::vector<std::optional<std::string>> texts(TYPEOF(levels) == STRSXP ? Rf_xlength(levels)
                                                                           : 0);
    if (!texts.empty()) {
      const auto* elements = static_cast<const SEXP*>(cells(levels));
      std::transform(elements, elements + texts.size(), texts.begin(), text_or_missing);
    }
    column.texts = make_texts(std::move(texts));
    column.first_code = 1;
  }
  return column;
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

Batch Reader::read_frame(SEXP x, const Schema* wanted, std::vector<std::string>& names) {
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
    if (wanted != nullptr && Rf_isNumeric(values) == 0 && !names_column(*wanted, name, j)) continue;
    if (Rf_inherits(values, "POSIXlt") != 0) {
      values = keep(Rcpp::Function("as.POSIXct", R_BaseEnv)(values));
    }
    add(name, read(values, name, 0, Rf_xlength(values)));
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
    batches.push_back(reader->read_frame(x, wanted, names));
  } else {
    names = column_names(slot(x, "Dimnames"));
    batches.push_back(reader->read_sparse(x));
  }
  return make_table(std::move(batches), std::move(names), reader);
}

TargetInput Reader::targets(SEXP targets) {
  const auto flag = [&](const char* name) { return Rf_asLogical(element(targets, name)) == TRUE; };
  const auto label_name = Rcpp::as<std::string>(element(targets, "label_name"));
  const auto weight_name = Rcpp::as<std::string>(element(targets, "weight_name"));
  return {.labels = columns(element(targets, "labels"), label_name),
          .classify = flag("classify"),
          .bounds = flag("bounds"),
          .weights = column(element(targets, "weights"), weight_name),
          .base_margin = columns(element(targets, "base_margin"), "base_margin"),
          .query_ids = column(element(targets, "qid"), "qid"),
          .group_sizes = column(element(targets, "group"), "group"),
          .label_name = label_name,
          .weight_name = weight_name,
          .first_row = 1,
          .offset = columns(element(targets, "offset"), "offset"),
          .holdout_groups = column(element(targets, "holdout_groups"), "holdout_groups")};
}

RawData Reader::raw_data(SEXP data) {
  return {table(element(data, "x")), targets(element(data, "targets"))};
}

}  // namespace leanboost::r
