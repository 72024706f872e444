// The working memory of a training run, known before it starts. Needs no GPU.
#pragma once
#include <string>
#include <vector>

#include "base/error.hpp"
#include "plan/run_shape.hpp"

namespace leanboost {

struct Plan {
  Bytes peak;   // under the limits given; if they cannot be met, the same as `least`
  Bytes least;  // the smallest limits that the run accepts
  bool fits = true;
  std::vector<PlanItem> items;  // what is held while training
  std::string bins;             // where the binned rows lie, in words
  uint64_t spill_bytes = 0;     // on disk
  // The most that a round adds to the model, which is not working memory.
  uint64_t model_bytes_per_round = 0;

  // A table for people to read.
  [[nodiscard]] std::string describe() const;
};

// `limit` and `as_bound` are those of arrange().
Plan plan_of(const RunShape& shape, Bytes limit, bool as_bound);

}  // namespace leanboost
