// When a run stops, and which round is its best.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "train/history.hpp"

namespace leanboost {

struct StoppingRule {
  double patience = 0;           // rounds without a better score, rounded down
  std::optional<bool> maximize;  // unset: as the metric says
  std::string set;               // empty: the last
  std::string metric;            // empty: the set's last
  // A score is better only by more than each of these: an amount, a share of all that has been
  // gained since the first score, and a share of the score itself.
  double min_delta = 0;
  double min_share_of_gain = 0;
  double min_share_of_score = 0;
  double patience_per_round = 0;  // added for each round up to the best
};

struct BestRound {
  uint32_t rounds = 0;  // that the model had
  double score = 0;
};

// Any rule may stop the run, and the last says which round is best.
class Stopping {
 public:
  explicit Stopping(std::vector<StoppingRule> rules = {}) : rules_(std::move(rules)) {}

  [[nodiscard]] bool is_on() const { return !rules_.empty(); }
  // Takes the scores of a model of ever more rounds, and says whether to stop. NaN is the worst
  // score. Throws InvalidArgument if a rule's score is not among them, or if its direction is not
  // known.
  bool observe(uint32_t rounds, const std::vector<Score>& scores);
  [[nodiscard]] std::optional<BestRound> best() const;

 private:
  std::vector<StoppingRule> rules_;
  std::vector<BestRound> best_;  // by rule, as are the first scores
  std::vector<double> first_;
};

// Throws InvalidArgument, saying what early stopping needs, unless `validated`.
void check_validated(bool validated);

// Whether more is better for a custom metric, if its name tells: "accuracy" and "f1_score" do, and
// "brier_score" and "mean_absolute_error" tell the opposite.
std::optional<bool> direction_of(std::string_view name);

}  // namespace leanboost
