// What a survey would find, judged from some of a table's columns and in little memory.
#pragma once
#include <vector>

#include "plan/run_shape.hpp"

namespace leanboost {

// Up to a few thousand of a table's columns, evenly spaced.
struct ColumnSample {
  std::vector<FeatureBins> features;
  std::vector<double> listed_shares;  // of the rows, where a feature is sparse; otherwise 1
  std::vector<StatisticColumn> statistics;
  uint64_t description_bytes = 0;
  uint64_t level_scratch_bytes = 0;  // what finding their levels holds beside that

  // The layout of `copies` of these columns, side by side, in a set of so many rows.
  [[nodiscard]] BinLayout lay_out(uint64_t rows, uint32_t copies) const;
  [[nodiscard]] std::vector<StatisticColumn> statistic_columns(uint32_t copies) const;
};

// Surveys the columns a few at a time, within the job's budget. A table that is costly to read
// again, or of which not one column can be surveyed, is taken to fill every bin.
ColumnSample sample_columns(Job& job, const Table& table, const Params& params);

// Of a set that has been surveyed, and whose description is already counted.
ColumnSample sample_columns(const Survey& surveyed, const Params& params);

// The number of distinct values in a column of labels, up to kMaxOutputs.
uint32_t count_classes(Job& job, const Column& labels);

}  // namespace leanboost
