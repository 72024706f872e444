#include "fit/fit.hpp"

#include "fit/automatic.hpp"

namespace leanboost {

Fit::Fit(FitRequest request) : progress_(complete(request).progress) {
  stopping_ = EarlyStopping(request.stopping);
  if (request.params().intervals) calibrator_.emplace(request);
  try {
    rounds_ = request.rounds ? *request.rounds : choose_settings(request, progress_);
    booster_ = std::make_shared<Booster>(request.settings, request.inputs, request.start,
                                         request.interrupt);
  } catch (const OutOfMemory& error) {
    throw calibrator_ ? calibrator_->added_to(error) : error;
  }
  if (calibrator_) calibrator_->follow(*booster_);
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
  ModelPtr model = booster_->finish();
  if (!calibrator_) return model;
  booster_->set_model(calibrator_->calibrated(*model));
  if (const uint64_t limit = calibrator_->limit())
    booster_->set_params({{"memory_limit", concat(limit)}});
  calibrator_.reset();
  return booster_->model();
}

void Fit::close() {
  calibrator_.reset();
  booster_->reset();
  progress_.close();
}

Plan plan_fit(FitRequest request) {
  request.draw_seed = nullptr;
  complete(request);
  std::optional<Calibrator> calibrator;
  if (request.params().intervals) calibrator.emplace(request);
  Plan whole = request.rounds
                   ? plan(request.settings, request.inputs, request.start, request.interrupt)
                   : plan_automatic(request);
  if (calibrator) calibrator->add_to(whole, request);
  return whole;
}

}  // namespace leanboost
