// The plan of a run, from its data or from its shape.
#pragma once
#include "plan/plan.hpp"
#include "prepare/inputs.hpp"

namespace leanboost {

// From the data, which is read but not binned.
Plan plan(const Params& given, const TrainingInputs& inputs, const ModelPtr& start = {},
          Interrupt interrupt = {});

// The errors for a limit too low even to read the data, in place of one that gives only the first
// step's need: for a whole run, and for making a Dataset. They read the data again.
OutOfMemory shortage_in_reading(const Params& params, const TrainingInputs& inputs,
                                const OutOfMemory& error, const Interrupt& interrupt = {});
OutOfMemory shortage_in_binning(const Params& params, const RawData& data, const OutOfMemory& error,
                                const Interrupt& interrupt);

struct DataShape {
  uint64_t rows = 0;
  uint64_t columns = 0;
  uint32_t classes = 0;  // 0: as num_class and the objective say
  uint32_t targets = 1;
  uint64_t eval_rows = 0;
  // A plan for the CPU allows for these two in any case. On a GPU they cost 12 bytes a row.
  bool weighted = false;
  bool double_labels = false;  // some label is not exactly a float
  bool holds_out = false;      // some training rows, to validate on
};

// The most that the targets of so many rows of this shape can be.
TargetShape bound_targets(const Params& params, const DataShape& shape, uint64_t rows);

// An upper bound for any dense numeric table of this shape.
Plan plan(const Params& given, const DataShape& shape);

}  // namespace leanboost
