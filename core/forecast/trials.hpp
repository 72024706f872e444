// Chooses what the caller has left open. Each candidate for the differences is fitted with the end
// of every series held out. Its loss one step ahead there gives its rounds, and the errors of its
// whole forecasts give its rank. A large panel's trials see a sample of it.
#pragma once
#include "forecast/recent_history.hpp"

namespace leanboost::forecast {

// All that a fit follows.
struct Method {
  Design design;
  Params params;
  uint32_t rounds = 0;
};

class Trials {
 public:
  // Reads nothing after the origin, and does not keep the panel. The method must also be able to
  // train at the origin `earliest`.
  Trials(Job& job, const Setup& setup, const Frames& frames, const Panel& panel, int64_t origin,
         int64_t earliest);

  // The simplest first. Their rounds are not yet chosen.
  [[nodiscard]] const std::vector<Method>& candidates() const { return candidates_; }
  [[nodiscard]] Method choose() const;
  // Of each trial's training. The job's budget sees all else that they hold.
  [[nodiscard]] std::vector<Plan> plans() const;

 private:
  struct Result {
    uint32_t rounds = 0;
    double error = 0;
  };

  [[nodiscard]] bool is_needed() const { return chooses_rounds_ || candidates_.size() > 1; }
  [[nodiscard]] bool scores_forecasts() const { return halves_rounds_ || candidates_.size() > 1; }
  // Null if the candidate leaves nothing to train or to score on.
  [[nodiscard]] ModelPtr train(const Method& method) const;
  [[nodiscard]] double forecast_error(const Design& design, const Model& model) const;
  [[nodiscard]] Result score(const Design& design, const Model& model) const;

  Job& job_;
  bool chooses_rounds_;
  bool has_launch_ = false;
  bool halves_rounds_ = false;  // by squared error, which suits what may be differenced
  uint32_t season_ = 1;
  std::vector<Method> candidates_;
  Panel sample_;
  Array<Start> starts_;
  double rounds_factor_ = 1;  // the whole panel bears more rounds than its sample
};

}  // namespace leanboost::forecast
