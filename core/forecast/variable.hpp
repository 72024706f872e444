// A named column of numbers or labels, held in counted memory.
#pragma once
#include <span>

#include "memory/buffer.hpp"
#include "table/levels.hpp"

namespace leanboost::forecast {

struct Labels {
  std::vector<std::string> all;
  Reservation counted;

  // Counts a label, with its place in an index.
  void add(std::string_view label);
};

struct Variable {
  std::string name;
  Array<double> values;                  // NaN where missing
  std::shared_ptr<const Labels> labels;  // if set, the values are places among these

  // Another of the same name and labels, all missing.
  [[nodiscard]] Variable blank(const Job& job, size_t count) const;
  // Describes cells that are coded as the values are.
  [[nodiscard]] Column column(const double* cells, size_t count) const;
};

struct NamedTable {
  const Table& table;
  std::string_view name;  // for messages
};

// Text and categories are read as labels, and with `as_labels` numbers are too. Throws
// InvalidArgument if the table has no such column, or two.
Variable read_variable(Job& job, const NamedTable& from, const std::string& name,
                       bool as_labels = false);

// For each row, its place among `ids`, or NaN.
Array<double> match_ids(Job& job, const NamedTable& from, const std::string& name,
                        const Labels& ids);

}  // namespace leanboost::forecast
