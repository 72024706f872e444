// Which columns a run splits by target statistics, and the features that trees then grow on.
//
// Such a column's own feature becomes its count, and its means follow all the columns. Each is a
// numeric feature of at most a byte, with no missing values.
#pragma once
#include <vector>

#include "binning/dataset.hpp"
#include "model/model.hpp"
#include "objectives/objective.hpp"

namespace leanboost {

// What is averaged over a level's rows.
enum class Signal : uint8_t {
  labels,      // each label column
  classes,     // whether the row is of each class; many classes share means in turn
  log_labels,  // log(1 + label)
  events,      // survival:cox: whether the event was seen, and the log of the time
  intervals,   // survival:aft: whether the upper bound is finite, and the log of the time
};

struct StatisticColumn {
  uint32_t feature = 0;
  uint32_t levels = 0;

  [[nodiscard]] uint64_t places() const { return uint64_t{levels} + 1; }
};

struct StatisticShape {
  std::vector<StatisticColumn> columns;  // ascending
  Signal signal = Signal::labels;
  uint32_t means = 0;  // for each column

  [[nodiscard]] bool empty() const { return columns.empty(); }
  [[nodiscard]] uint64_t most_places() const;
  // Of the tables that the model keeps.
  [[nodiscard]] uint64_t table_bytes() const;
  // The feature of one statistic of columns[index], in a table of `width` columns.
  [[nodiscard]] size_t feature_of(size_t index, uint32_t statistic, size_t width) const {
    return statistic == 0 ? columns[index].feature : width + index * means + statistic - 1;
  }
};

bool wants_statistics(const Params& params, const Feature& feature);

// A model to go on from keeps its columns. Throws InvalidArgument if the parameters would change
// its statistics.
StatisticShape choose_statistics(const Params& params, const Task& task, const Survey& training,
                                 const Model* start);

BinLayout derive_layout(const BinLayout& source, const StatisticShape& shape);

// The schema, cuts and layout that trees grow on. A statistic's cuts follow from its tables alone.
Survey derive_survey(const Survey& source, const StatisticShape& shape, const Statistics& tables);

}  // namespace leanboost
