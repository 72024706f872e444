// Which of the training set's rows train, and which are held out.
#pragma once
#include "binning/dataset.hpp"
#include "plan/run_shape.hpp"
#include "prepare/holdout.hpp"
#include "prepare/row_split.hpp"

namespace leanboost {

// How many classes the labels are, whether or not they were given as such; 0 if they are none. On a
// cluster it is collective.
uint32_t count_classes(const Job& job, const Task& task, const Targets& targets);

// Where the parts of RowRoles lie, on the host or in a copy. Null for a part that is not there.
struct RoleView {
  RoleView(std::byte* data, const RunShape& shape);

  uint32_t* keys = nullptr;  // each row's rank among all the rows that train
  float* training_weights = nullptr;
  float* held_out_weights = nullptr;
};

struct RowRoles {
  // Throws InvalidArgument for a hold-out that leaves a side with no weight.
  RowRoles(Job& job, const RunShape& shape, const Dataset& data, const RowSplit& split);

  Buffer buffer;
  RoleView view;
  TargetView training;  // on the host, with the weights that training uses
  double total_weight = 0;
  uint64_t counted_rows = 0;  // of positive weight, over all workers
  Units units;                // if a share was held out
};

}  // namespace leanboost
