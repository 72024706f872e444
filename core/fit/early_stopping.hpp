// When a fit stops, and which round it keeps.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "train/history.hpp"

namespace leanboost {

struct StoppingRule {
  uint32_t rounds = 0;           // without a better score
  std::optional<bool> maximize;  // unset: as the metric says
  std::string set;               // empty: the last
  std::string metric;            // empty: the set's last
  double min_delta = 0;          // a score is better only by more than this
};

struct BestRound {
  uint32_t round = 0;
  double score = 0;
};

// Any rule may stop the fit, and the last says which round is best.
class EarlyStopping {
 public:
  explicit EarlyStopping(std::vector<StoppingRule> rules = {});

  [[nodiscard]] bool is_on() const { return !rules_.empty(); }
  // Takes each round's scores in turn, and says whether to stop. NaN is the worst score. Throws
  // InvalidArgument if a rule's score is not among them, or if its direction is not known.
  bool observe(uint32_t round, const std::vector<Score>& scores);
  [[nodiscard]] std::optional<BestRound> best() const;

 private:
  std::vector<StoppingRule> rules_;
  std::vector<BestRound> best_;  // by rule, from the first round on
};

// Throws InvalidArgument, saying what early stopping needs, unless `validated`.
void check_validated(bool validated);

// Whether more is better for a custom metric, if its name tells: "accuracy" and "f1_score" do, and
// "brier_score" and "mean_absolute_error" tell the opposite.
std::optional<bool> direction_of(std::string_view name);

}  // namespace leanboost
