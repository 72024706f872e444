#include "fit/fit.hpp"

#include "fit/automatic.hpp"

namespace leanboost {

Fit::Fit(FitRequest request) : progress_(complete(request).progress) {
  stopping_ = EarlyStopping(request.stopping);
  rounds_ = request.rounds ? *request.rounds : choose_settings(request, progress_);
  booster_ =
      std::make_shared<Booster>(request.settings, request.inputs, request.start, request.interrupt);
  progress_.begin_rounds(rounds_, !booster_->set_names().empty());
}

std::vector<Score> Fit::score(const CustomFunctions& custom) {
  std::vector<Score> scores = score_sets(*booster_, custom);
  booster_->record(scores);
  stopped_ = stopping_.observe(booster_->rounds() - 1, scores);
  if (const auto best = stopping_.best()) booster_->mark_best(best->round, best->score);
  return scores;
}

std::vector<Score> Fit::step(const CustomFunctions& custom) {
  // The model that was given is the one to beat.
  if (stopping_.is_on() && !stopping_.best() && booster_->rounds() > 0) score(custom);
  add_round(*booster_, custom);
  progress_.count_round();
  return score(custom);
}

ModelPtr Fit::finish() {
  progress_.close();
  return booster_->finish();
}

void Fit::close() {
  booster_->reset();
  progress_.close();
}

Plan plan_fit(FitRequest request) {
  request.draw_seed = nullptr;
  complete(request);
  if (!request.rounds) return plan_automatic(request);
  return plan(request.settings, request.inputs, request.start, request.interrupt);
}

}  // namespace leanboost
