#pragma once
#include <string>

#include "cluster/row_share.hpp"
#include "memory/buffer.hpp"
#include "model/schema.hpp"
#include "table/table.hpp"

namespace leanboost {

struct TargetShape {
  uint64_t rows = 0;
  uint32_t label_columns = 0;  // 0: unlabelled
  bool wide_labels = false;    // doubles, because floats would round one of them
  bool bounds = false;
  bool weighted = false;
  bool zero_weights = false;
  uint32_t margin_columns = 0;
  uint32_t groups = 0;
  uint32_t largest_group = 0;
  uint64_t rows_elsewhere = 0;    // on the other workers of a cluster
  bool margin_is_offset = false;  // it was given as an offset alone, to add to the intercept
  bool margin_is_sum = false;     // of a base margin and an offset
  bool has_holdout_keys = false;
  bool boolean_labels = false;  // in every column
  bool signed_times = false;

  [[nodiscard]] uint64_t all_rows() const { return rows + rows_elsewhere; }

  // What Targets of this shape hold on the host.
  [[nodiscard]] uint64_t bytes() const;
  // Throws InvalidArgument unless any margins have a column for each output.
  void check_margins(uint32_t outputs) const;
};

// Pointers into one memory space. Columns are stored one after another: [column][row].
struct TargetView {
  uint64_t rows = 0;
  uint32_t label_columns = 0;
  const float* narrow_labels = nullptr;  // one of these two is set
  const double* wide_labels = nullptr;
  const float* weights = nullptr;  // null: all 1. A group's weight is repeated for its rows.
  uint32_t groups = 0;
  const uint32_t* group_begin = nullptr;  // groups + 1 row numbers

  [[nodiscard]] LB_SHARED double label(uint64_t row, uint32_t column = 0) const {
    const uint64_t at = column * rows + row;
    return wide_labels != nullptr ? wide_labels[at] : static_cast<double>(narrow_labels[at]);
  }
  [[nodiscard]] LB_SHARED float weight(uint64_t row) const {
    return weights != nullptr ? weights[row] : 1.0F;
  }
};

// Of the first column's labels of positive weight.
struct LabelRange {
  double least = 0;
  double greatest = 0;
};

// Checked labels, weights, base margins and groups, on the host. Class labels are stored as codes.
// A class that only rows of weight zero have is not a class, and those rows get code 0.
struct Targets {
  TargetShape shape;
  Classes classes;
  Buffer labels;
  Buffer weights;
  Buffer base_margin;  // doubles, [output][row], with any offset added
  Buffer group_begin;
  Buffer holdout_keys;        // a 32-bit hash of each row's value of holdout_groups
  ClassWeights class_weight;  // that is in the weights
  std::string label_name;
  int first_row = 0;
  RowShare row_share;
  std::optional<LabelRange> shared_range;  // on a cluster, that of all workers' labels
  MarginNames margin_names;

  [[nodiscard]] TargetView view() const;
  // Under the arguments that they came as. A sum is all in the base margin, with offsets of zero.
  [[nodiscard]] std::vector<Column> base_margin_columns() const;
  [[nodiscard]] std::vector<Column> offset_columns() const;
  [[nodiscard]] LabelRange label_range() const;
};

// Margins go by position, so names of the classes, or else of the outputs' numbers, in another
// order are an InvalidArgument.
void check_margin_order(const MarginNames& names, const Classes& classes);

// Throws InvalidArgument naming the argument and the first bad row. With `classes`, the labels are
// coded by them, and any other label is an error. On a cluster it is collective.
Targets read_targets(Job& job, const TargetInput& input, uint64_t rows, const Classes* classes);

}  // namespace leanboost
