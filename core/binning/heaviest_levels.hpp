// Finds each column's heaviest labels exactly, in bounded memory, however many labels there are.
//
// A pass over the rows counts the labels whose hashes lie in a range, which shrinks until they fit.
// Those labels' weights are then complete, so the heaviest are kept and the next pass takes the
// next range. How the hashes were divided leaves no trace in the result.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "binning/summary.hpp"
#include "memory/job.hpp"
#include "params/params.hpp"
#include "table/level_counter.hpp"

namespace leanboost {

// The string, and its place in a reader's index, dictionary and NumberLevels.
inline uint64_t level_bytes(std::string_view label) {
  return sizeof(std::string) + 40 + label.size();
}

// Which of a column's labels become levels.
struct LevelRule {
  uint64_t most = 0;
  // Lighter labels are too rare to learn from. They are pooled, unless the column has only a few.
  uint64_t least_weight = 0;
};

// The rule that the parameters ask for, which may change how `weights` counts rows. With
// `goes_on`, the levels add to a model's. On a cluster it is collective.
LevelRule level_rule(const Job& job, const Params& params, bool goes_on, RowWeights& weights);

class HeaviestLevels {
 public:
  // `levels` are each column's, which finish() brings up to at most `rule.most`.
  HeaviestLevels(Job& job, std::vector<std::vector<std::string>*> levels, LevelRule rule);
  HeaviestLevels(Job& job, std::vector<std::vector<std::string>*> levels, uint64_t most)
      : HeaviestLevels(job, std::move(levels), LevelRule{most}) {}

  // Null if this pass leaves the column out.
  [[nodiscard]] LabelCounter* counter(size_t column) {
    return columns_[column].counter ? &*columns_[column].counter : nullptr;
  }
  // Ends a pass over all rows, and returns whether another is needed.
  bool end_pass();
  // After the last pass: whether most of a column's weight is in labels too rare to learn from.
  [[nodiscard]] bool is_mostly_pooled(size_t column) const;
  // Appends the heaviest new levels in byte order, and counts them in `counted`. Of two labels that
  // weigh the same, the first in byte order wins. `reading` is what a pass held beside the
  // counters.
  void finish(Reservation& counted, uint64_t reading);

 private:
  struct Candidate {
    std::string label;
    uint64_t weight;
  };

  struct Tallied {
    std::vector<std::string>* levels;
    std::optional<LabelCounter> counter;
    HashRange left;  // still to count
    bool done = false;
    double bytes_per_hash = 0;        // that a counter needs, as the latest pass found
    std::vector<Candidate> heaviest;  // once full, a heap with the lightest on top
    uint64_t heaviest_bytes = 0;
    uint64_t rare = 0;  // new labels below the least weight
    uint64_t rare_weight = 0;
    uint64_t other_weight = 0;
    uint64_t least_bytes = 0;  // what its counter takes when there is no room to spare
  };

  [[nodiscard]] uint64_t room() const;
  void merge_workers(Tallied& column);
  void keep_heaviest(Tallied& column);

  Job& job_;
  LevelRule rule_;
  std::optional<Elastic> elastic_;
  Reservation candidates_;
  std::vector<Tallied> columns_;
};

}  // namespace leanboost
