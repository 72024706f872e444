#include "fit/run.hpp"

#include <algorithm>

namespace leanboost {

Run::Run(const Params& params, const TrainingInputs& inputs, ModelPtr start, Interrupt interrupt,
         RunOptions options)
    : Run(std::make_shared<Booster>(params, inputs, std::move(start), std::move(interrupt)),
          std::move(options)) {}

Run::Run(std::shared_ptr<Booster> booster, RunOptions options)
    : booster_(std::move(booster)), options_(std::move(options)), stopping_(options_.stopping) {}

std::vector<Score> Run::score(const CustomFunctions& custom) {
  std::vector<Score> scores;
  const size_t end = std::min(options_.end_scored, booster_->set_names().size());
  for (size_t set = options_.first_scored; set < end; ++set) {
    std::ranges::move(score_set(*booster_, set, static_cast<int>(set), custom),
                      std::back_inserter(scores));
  }
  stopped_ = stopping_.observe(booster_->rounds(), scores);
  if (!options_.records) return scores;
  booster_->record(scores);
  if (const auto best = stopping_.best()) booster_->mark_best(best->rounds - 1, best->score);
  return scores;
}

std::vector<Score> Run::step(const CustomFunctions& custom) {
  if (stopping_.is_on() && !stopping_.best() && booster_->rounds() > 0) score(custom);
  add_round(*booster_, custom);
  return score(custom);
}

Run& Run::train(uint32_t rounds, const CustomFunctions& custom, const AfterRound& after_round) {
  while (!stopped_ && booster_->rounds() < rounds) {
    const std::vector<Score> scores = step(custom);
    if (after_round && !after_round(scores)) break;
  }
  return *this;
}

}  // namespace leanboost
