#include "binning/dataset.hpp"

#include <utility>

#include "binning/scanner.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

template <class T>
Column column_of(CellType type, const T* cells, uint64_t rows, uint64_t index = 0) {
  return {.type = type, .data = cells + index * rows, .length = rows, .stride = sizeof(T)};
}

}  // namespace

const Table& kept_table(const Dataset& dataset) {
  if (dataset.table) return *dataset.table;
  throw InvalidArgument(
      "this needs the raw data, to predict or to bin it by other parameters, and the Dataset did "
      "not keep it (keep_data); pass the data itself");
}

RawData raw_data_of(const DatasetPtr& dataset) {
  struct Owner {
    DatasetPtr dataset;
    std::vector<uint32_t> group_sizes;
  };
  const auto owner = std::make_shared<Owner>(Owner{dataset, {}});
  const Targets& targets = dataset->targets;
  const TargetView view = targets.view();
  RawData data{.table = {owner, &kept_table(*dataset)}};
  TargetInput& input = data.targets;
  input.bounds = targets.shape.bounds;
  input.signed_times = targets.shape.signed_times;
  input.label_name = targets.label_name;
  input.first_row = targets.first_row;
  for (const OwnPartition& partition : targets.row_share.own) {
    input.partitions.push_back({partition.place, partition.end - partition.begin});
  }
  for (uint32_t index = 0; index < view.label_columns; ++index) {
    input.labels.push_back(view.wide_labels != nullptr
                               ? column_of(CellType::f64, view.wide_labels, view.rows, index)
                               : column_of(CellType::f32, view.narrow_labels, view.rows, index));
  }
  if (const auto& labels = targets.classes.labels; !labels.empty() && !input.labels.empty()) {
    input.labels[0].texts = make_texts({labels.begin(), labels.end()});
    input.code_kind = targets.classes.kind;
  }
  if (view.weights != nullptr) input.weights = column_of(CellType::f32, view.weights, view.rows);
  input.base_margin = targets.base_margin_columns();
  input.offset = targets.offset_columns();
  input.margin_names = targets.margin_names;
  if (targets.shape.has_holdout_keys) {
    input.holdout_groups =
        column_of(CellType::u32, targets.holdout_keys.data<uint32_t>(), view.rows);
    input.groups_are_keys = true;
  }
  for (uint32_t group = 0; group < view.groups; ++group) {
    owner->group_sizes.push_back(view.group_begin[group + 1] - view.group_begin[group]);
  }
  if (view.groups != 0)
    input.group_sizes = column_of(CellType::u32, owner->group_sizes.data(), view.groups);
  return data;
}

void read_values(Job& job, Scanner& scanner, const Table& table, const Schema& schema,
                 double* out) {
  const Reservation read_ahead(job.budget, Space::host, plan_reading(job, table));
  scanner.read_values(TableReader(schema, table), out);
}

}  // namespace leanboost
