// A Booster that the caller trains a round at a time, on whichever Datasets each call names. Like
// the Booster's own, calls from several threads take turns.
#pragma once
#include "fit/request.hpp"
#include "fit/run.hpp"

namespace leanboost {

class Stepwise {
 public:
  explicit Stepwise(std::shared_ptr<Booster> booster) : booster_(std::move(booster)) {}

  [[nodiscard]] Booster& booster() const { return *booster_; }

  // Starts a run on the request's Datasets. Its parameters lie under the Booster's own. The
  // evaluation sets are scored after each round under early stopping, and with `keeps_history`.
  void use(FitRequest request, bool keeps_history);
  // The same for another training set or objective, beside the sets that it has, if either differs.
  // A null Dataset stands for the one that it has.
  void train_on(const FitRequest& request);

  // Adds a round, unless early stopping has ended the run. Returns whether it now has.
  bool step(const CustomFunctions& custom);

  // Each set's scores. A run keeps the sets' margins, so that a later call costs only the rounds
  // since.
  std::vector<std::vector<Score>> score(const std::vector<DatasetPtr>& sets,
                                        const CustomFunctions& custom, const Interrupt& interrupt);

  // The model so far, with its ending if this is what trains it.
  [[nodiscard]] ModelPtr model() const;
  // Ends any run as a fit ends, and lets go of the training cache and the Datasets.
  void finish();
  void set_model(ModelPtr model);

 private:
  [[nodiscard]] bool is_running() const { return state_ && booster_->is_training(); }
  // Runs work that may fail, and then keeps no Dataset that the Booster has dropped.
  template <class Work>
  auto guarded(const Work& work);

  struct State {
    FitRequest asked;
    FitRequest completed;  // with the sets that score() has added
    bool keeps_history;
    Run run;
  };

  std::shared_ptr<Booster> booster_;
  std::shared_ptr<State> state_;
};

}  // namespace leanboost
