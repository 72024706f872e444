// What a training run is given.
#pragma once
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "binning/dataset.hpp"
#include "memory/arena.hpp"
#include "model/model.hpp"
#include "prepare/row_split.hpp"

namespace leanboost {

class Peers;  // cluster/cluster.hpp

// Raw data is binned for the run, and gone with it. A Dataset is used as it is where its cuts
// serve, and is otherwise binned again for the run from the table that it kept.
using Data = std::variant<RawData, DatasetPtr>;

struct EvalSet {
  std::string name;
  // Nothing, or the training Dataset itself: the training rows, which costs no memory.
  std::optional<Data> data;
  // Even if it is the training set, it reads target statistics as prediction does.
  bool as_new_rows = false;
};

struct TrainingInputs {
  Data training;
  std::vector<EvalSet> evals;
  RowSplit split;
  // For a worker of a cluster, whose sets are its own partitions of raw data. All workers then make
  // the same calls with the same parameters, their limits and threads apart, and get one model.
  std::shared_ptr<Peers> peers;
  // What the call holds beside the run and these sets. It counts against the run's limits.
  std::vector<PlanItem> beside;
  std::optional<DeviceChoice> device;  // where an earlier run over these sets worked
};

inline TrainingInputs with_split(TrainingInputs inputs, RowSplit split) {
  inputs.split = std::move(split);
  return inputs;
}

// What a set is made of, as far as that shows without reading it.
struct Outline {
  const Dataset* dataset = nullptr;  // null for raw data
  const Table* table = nullptr;      // null for a Dataset that kept none
  uint64_t rows = 0;
  uint64_t columns = 0;
  Reading reading;
  size_t label_columns = 0;  // bounds count as one
  bool queries = false;
  bool margins = false;
  bool margin_is_offset = false;
};
Outline outline_of(const Data& data);

// The rows to survey: raw data as it is, or the table and targets that a Dataset kept.
RawData raw_of(const Data& data);

// A Dataset for the caller to keep, on the host, or spilled if training on it would otherwise pass
// the memory limit. `reference` gives an evaluation set the cuts and classes of a training set.
// With `keep_table` it refers to the caller's table, without copying it. The table must be the
// Dataset's own, as it is marked with the Reading that `params` state.
DatasetPtr make_dataset(const RawData& data, const Params& params, const DatasetPtr& reference,
                        bool keep_table, Interrupt interrupt = {});

// How an evaluation set is surveyed.
SurveyOptions options_like(const Survey& training);

// The table that a Dataset kept, to predict on. Throws InvalidArgument if there is none, or if it
// has changed since.
std::shared_ptr<const Table> table_of(const Dataset& dataset, Interrupt interrupt = {});

// A column that the caller marks as categorical cannot become so in a schema that has numbers.
void check_marks(const Table& table, const Schema& schema);

}  // namespace leanboost
