// What a training run is given.
#pragma once
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "binning/dataset.hpp"
#include "model/model.hpp"

namespace leanboost {

class Peers;  // cluster/cluster.hpp

// Raw data is binned for the run, and gone with it. A Dataset is used as it is where its cuts
// serve, and is otherwise binned again for the run from the table that it kept.
using Data = std::variant<RawData, DatasetPtr>;

struct EvalSet {
  std::string name;
  // Nothing, or the training Dataset itself: the training rows, which costs no memory.
  std::optional<Data> data;
};

struct TrainingInputs {
  Data training;
  std::vector<EvalSet> evals;
  // Training rows to hold out, as the last evaluation set: a seeded share of them (see
  // holdout.hpp), or the rows listed, from 0.
  double holdout_fraction = 0;
  std::vector<uint32_t> holdout_rows;
  uint32_t holdout_part = 0;  // shares with other numbers here have no row in common
  // The hold-out only serves to choose settings. Some of its rows then read their levels as
  // unknown, as some training rows do, so that the choice suits new levels too.
  bool is_trial = false;
  std::string holdout_name = "validation";
  // With a hold-out, the rows to train on, from which a share is also taken. Empty: all.
  std::vector<uint32_t> training_rows;
  // For a worker of a cluster, whose sets are its own partitions of raw data. All workers then make
  // the same calls with the same parameters, their limits and threads apart, and get one model.
  std::shared_ptr<Peers> peers;
  // Where an earlier run binned these sets: whether the training set was raw, so that its table
  // still says which device to use, and the caller's own Datasets, which still count.
  bool was_raw = false;
  std::vector<DatasetPtr> replaced;
};

// A Dataset for the caller to keep, on the host, or spilled if training on it would otherwise pass
// the memory limit. `reference` gives an evaluation set the cuts and classes of a training set.
// With `keep_table` it refers to the caller's table, without copying it.
DatasetPtr make_dataset(const RawData& data, const Settings& settings, const DatasetPtr& reference,
                        bool keep_table, Interrupt interrupt = {});

// How an evaluation set is surveyed.
SurveyOptions options_like(const Survey& training);

// The table that a Dataset kept, to predict on. Throws InvalidArgument if there is none, or if it
// has changed since.
std::shared_ptr<const Table> table_of(const Dataset& dataset, Interrupt interrupt = {});

}  // namespace leanboost
