#include "fit/stopping.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.hpp"
#include "objectives/declaration.hpp"

namespace leanboost {
namespace {

const Score& watched(const StoppingRule& rule, const std::vector<Score>& scores) {
  check_validated(!scores.empty());
  // A rule may name both at once, as a log's column does: "my_val_rmse".
  const auto joined = [](char letter) { return letter == '-' ? '_' : letter; };
  for (const Score& score : scores) {
    const std::string both = concat(score.set, "_", score.metric);
    if (rule.set.empty() && std::ranges::equal(both, rule.metric, {}, joined, joined)) return score;
  }
  const std::string& set = rule.set.empty() ? scores.back().set : rule.set;
  if (std::ranges::count(scores, set, &Score::set) == 0) {
    throw InvalidArgument(concat("data_name is '", set, "', but no such set is scored"));
  }
  for (const Score& score : std::views::reverse(scores)) {
    if (score.set == set && (rule.metric.empty() || score.metric == rule.metric)) return score;
  }
  throw InvalidArgument(
      concat("metric_name is '", rule.metric, "', but the set '", set, "' has no such metric"));
}

bool maximizes(const StoppingRule& rule, const Score& score) {
  if (const std::optional<bool> known = rule.maximize ? rule.maximize : score.maximize)
    return *known;
  throw InvalidArgument(concat("the name of the metric '", score.metric,
                               "' does not tell whether more is better, so early stopping needs "
                               "maximize to be true or false"));
}

bool improves(const StoppingRule& rule, double loss, double best, double first) {
  if (std::isnan(best)) return !std::isnan(loss);
  const auto share = [](double part, double whole) { return part == 0 ? 0 : part * whole; };
  return best - loss > rule.min_delta && loss + share(rule.min_share_of_score, std::abs(loss)) <
                                             best - share(rule.min_share_of_gain, first - best);
}

// In lower case. They end at anything but a letter or a digit, and where a capital follows a small
// letter.
std::vector<std::string> words_of(std::string_view name) {
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  std::vector<std::string> words(1);
  char previous = ' ';
  for (const char c : name) {
    const bool capital = c >= 'A' && c <= 'Z';
    const bool in_word = capital || is_small(c) || (c >= '0' && c <= '9');
    if (!in_word || (capital && is_small(previous))) words.emplace_back();
    if (in_word) words.back() += capital ? static_cast<char>(c - 'A' + 'a') : c;
    previous = c;
  }
  std::erase(words, "");
  return words;
}

}  // namespace

bool Stopping::observe(uint32_t rounds, const std::vector<Score>& scores) {
  bool stop = false;
  for (size_t index = 0; index < rules_.size(); ++index) {
    const StoppingRule& rule = rules_[index];
    const Score& score = watched(rule, scores);
    const double sign = maximizes(rule, score) ? -1 : 1;
    if (best_.size() == index) {
      best_.push_back({rounds, score.value});
      first_.push_back(score.value);
    }
    BestRound& best = best_[index];
    if (improves(rule, sign * score.value, sign * best.score, sign * first_[index])) {
      best = {rounds, score.value};
    }
    const double patience = std::floor(rule.patience + rule.patience_per_round * best.rounds);
    stop = stop || rounds - best.rounds >= std::max(patience, 1.0);
  }
  return stop;
}

std::optional<BestRound> Stopping::best() const {
  return best_.empty() ? std::nullopt : std::optional(best_.back());
}

void check_validated(bool validated) {
  if (validated) return;
  throw InvalidArgument(
      "early_stopping_rounds needs something to validate on: give a metric, and an evaluation set "
      "(eval_set or evals) to evaluate on");
}

std::optional<bool> direction_of(std::string_view name) {
  constexpr std::string_view kGains =
      "accuracy acc auc aucpr auroc auprc rocauc prauc ndcg map pre ams precision recall f1 r2 "
      "kappa mcc concordance cindex";
  constexpr std::string_view kLosses =
      "err deviance nloglik nll mse rmse rmsle msle mae mape smape mphe brier crps pinball winkler";
  // These turn the rest of the name round, or may.
  constexpr std::string_view kDoubts = "neg negative negated minus inverse inv complement 1";
  const std::vector<std::string> words = words_of(name.substr(0, name.find('@')));
  bool gain = false;
  bool loss = false;
  for (const std::string& word : words) {
    if (lists(kDoubts, word) || name.starts_with('-')) return {};
    gain = gain || lists(kGains, word);
    loss = loss || lists(kLosses, word) || word.ends_with("loss") || word.ends_with("error");
  }
  const bool score = std::ranges::any_of(words, [](auto& word) { return word.ends_with("score"); });
  // scikit-learn's d2 scores are the shares of a loss that a model explains.
  if (score && words.front() == "d2") return true;
  if (gain != loss) return gain;
  return score && !loss ? std::optional(true) : std::nullopt;
}

}  // namespace leanboost
