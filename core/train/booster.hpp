// R and Python drive the rounds, so that callbacks and progress stay in the host language:
//
//   Booster booster(settings, inputs);
//   for (each round) {
//     booster.step();
//     if (booster.record(booster.evaluate())) break;
//   }
//   ModelPtr model = booster.finish();
#pragma once
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/inputs.hpp"
#include "train/history.hpp"

namespace leanboost {

// Calls from several threads take turns, so release the GIL around each.
class Booster {
 public:
  // Plans, bins and allocates. With `start`, training goes on from that model, whose settings lie
  // under the ones given. The interrupt is polled by whichever thread calls this Booster.
  Booster(const Settings& settings, const TrainingInputs& inputs, ModelPtr start = {},
          Interrupt interrupt = {});
  // Around a finished model, with no training cache.
  explicit Booster(ModelPtr model, const Settings& settings = {});
  Booster(const Booster&) = delete;
  Booster& operator=(const Booster&) = delete;
  ~Booster();

  // Replaces the training cache, if any, with one over this data.
  void attach(const TrainingInputs& inputs, Interrupt interrupt = {});
  // Destroys the training cache and drops its datasets. The model stays.
  void reset();
  [[nodiscard]] bool is_training() const;

  // Changes parameters from the next round on, such as the learning rate.
  void set_params(const Settings& changes);
  // All that was set, the model's own settings included.
  [[nodiscard]] Settings settings() const;

  // The calls from here to record() throw InvalidState without a training cache.

  // Adds one round, or none: if it fails or is interrupted, the Booster is reset.
  void step();
  // The same from the caller's gradients and hessians, each [output][row]. They are multiplied by
  // the rows' weights unless `weighted` says that they already are. Bad values are an
  // InvalidArgument that changes nothing.
  void step(std::span<const double> gradients, std::span<const double> hessians, bool weighted);

  // For custom objectives and metrics. Set -1 is the training set; the others are as in
  // set_names(). Held-out rows are part of the training set's rows, with weight zero there.
  [[nodiscard]] std::vector<std::string> set_names() const;
  [[nodiscard]] uint64_t rows(int set) const;
  // Each is [column][row]. The training set's margins are those that the next step starts from.
  [[nodiscard]] std::vector<double> margins(int set, bool apply_link = false);
  [[nodiscard]] std::vector<double> labels(int set) const;
  [[nodiscard]] std::vector<double> weights(int set) const;  // empty: all 1

  // Each metric on each evaluation set, set by set.
  std::vector<Score> evaluate();
  // Adds the latest round's scores to the history, and says whether to stop early, judging by the
  // last of them. With early stopping on, no score is an InvalidArgument.
  bool record(const std::vector<Score>& scores);

  [[nodiscard]] uint32_t outputs() const;
  [[nodiscard]] uint32_t rounds() const;
  // Every round so far. Training on from it gives the same bits as not stopping.
  [[nodiscard]] ModelPtr model() const;
  // Resets, drops the rounds after the best if early stopping is on, and returns the model.
  ModelPtr finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace leanboost
