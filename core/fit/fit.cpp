#include "fit/fit.hpp"

#include "fit/automatic.hpp"

namespace leanboost {

Fit::Fit(FitRequest request) : progress_(complete(request).progress) {
  const bool intervals = request.params.intervals;
  if (intervals) make_room_for_intervals(request);
  rounds_ = request.rounds ? *request.rounds : choose_settings(request, progress_);
  warning_ = request.warning;
  run_ = std::make_unique<Run>(request.params, request.inputs, request.start, request.interrupt,
                               RunOptions{.stopping = request.stopping, .records = true});
  if (intervals) calibrator_.emplace(*booster(), request.interrupt);
  progress_.begin_rounds(rounds_, !booster()->set_names().empty());
}

std::vector<Score> Fit::step(const CustomFunctions& custom) {
  if (calibrator_) calibrator_->follow(*booster());
  std::vector<Score> scores = run_->step(custom);
  progress_.count_round();
  return scores;
}

ModelPtr Fit::finish() {
  progress_.close();
  const ModelPtr model = run_->finish();
  if (calibrator_) booster()->set_model(calibrator_->calibrated(*model));
  close();
  return booster()->model();
}

void Fit::close() {
  calibrator_.reset();
  booster()->reset();
  booster()->end_call();
  progress_.close();
}

Plan plan_fit(FitRequest request) {
  request.draw_seed = nullptr;
  if (complete(request).params.intervals) make_room_for_intervals(request);
  Plan whole = request.rounds
                   ? plan(request.params, request.inputs, request.start, request.interrupt)
                   : plan_automatic(request);
  if (request.params.intervals) add_calibration(whole, request);
  return whole;
}

}  // namespace leanboost
