// R's vectors, matrices and data frames as the core's tables, and the Dataset's handle.
#pragma once
#include <deque>

#include "binning/dataset.hpp"
#include "r_api.h"

namespace leanboost::r {

// Describes R's cells where they lie, and keeps them alive. Text is made UTF-8 here, so that the
// core's threads never call R.
class Reader {
 public:
  // One for a vector; one per column for a matrix or a list of vectors; none for NULL.
  std::vector<Column> columns(SEXP values, const std::string& name);
  std::optional<Column> column(SEXP values, const std::string& name);
  TargetInput targets(SEXP targets);
  // Text and list columns that `wanted` does not name are left out.
  static std::shared_ptr<const Table> table(SEXP x, const Schema* wanted = nullptr);
  // From list(x =, targets =). The targets are valid while this Reader is.
  RawData raw_data(SEXP data);

 private:
  SEXP keep(SEXP object) { return kept_.emplace_back(object); }
  Column read(SEXP values, const std::string& name, size_t first, size_t length);
  Column read_text(SEXP values, size_t first, size_t length);
  Batch read_frame(SEXP x, const Schema* wanted, std::vector<std::string>& names);
  Batch read_matrix(SEXP x);
  Batch read_sparse(SEXP x);

  std::deque<Rcpp::RObject> kept_;
  std::deque<std::vector<int32_t>> codes_;
};

// From an lb_stream.
std::shared_ptr<const Table> streamed_table(SEXP x);

// Each is NULL where there are none.
Rcpp::RObject feature_names(const Schema& schema);
Rcpp::RObject class_labels(const Classes& classes);

// Throws InvalidState if it has been closed.
DatasetPtr dataset_of(SEXP handle);

}  // namespace leanboost::r
