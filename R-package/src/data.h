// R's vectors, matrices and data frames as the core's tables, and the Dataset's handle.
#pragma once
#include <deque>

#include "binning/dataset.hpp"
#include "r_api.h"

namespace leanboost::r {

// Of a matrix or a data frame; none if it has none.
std::vector<std::string> margin_names(SEXP values);

// Describes R's cells where they lie, and keeps them alive. The core's threads only read them:
// whatever R must compute or translate is done on its own thread.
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
  // Part of a vector, all at once.
  Column read(SEXP values, const std::string& name, size_t first, size_t length);

 private:
  SEXP keep(SEXP object) { return kept_.emplace_back(object); }
  // A whole vector, which is in pieces if it is long and cannot be read in place.
  Column read_lazily(SEXP values, const std::string& name);
  // Adds what the vector's class says.
  void describe(SEXP values, const std::string& name, Column& column);
  std::vector<Column> target_columns(SEXP values, const std::string& name);
  Frame read_frame(SEXP x, const Schema* wanted, std::vector<std::string>& names);
  Batch read_matrix(SEXP x);
  Batch read_sparse(SEXP x);

  std::deque<Rcpp::RObject> kept_;
  std::deque<std::string> notes_;
};

// From an lb_stream.
std::shared_ptr<const Table> streamed_table(SEXP x);

// Each is NULL where there are none.
Rcpp::RObject feature_names(const Schema& schema);
Rcpp::RObject class_labels(const Classes& classes);

// Throws InvalidState if it has been closed.
DatasetPtr dataset_of(SEXP handle);

}  // namespace leanboost::r
