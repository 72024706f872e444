// A model and, while it trains, a training cache. A Run (fit/run.hpp) drives one.
#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "prepare/inputs.hpp"
#include "train/history.hpp"

namespace leanboost {

// Whether a model gets something from its training rows after its last round: the intercept of
// match_total, or Cox's baseline hazard. The objective must be given.
bool has_ending(const Params& params);

// Calls from several threads take turns, so release the GIL around each. In a child that was forked
// in the middle of one, every call throws InvalidState.
class Booster {
 public:
  using Notes = std::map<std::string, std::string>;

  // Around a finished model, or none, with no training cache.
  explicit Booster(ModelPtr model, const Params& params = {});
  // The same, and attach().
  Booster(const Params& params, const TrainingInputs& inputs, ModelPtr start = {},
          Interrupt interrupt = {});
  Booster(const Booster&) = delete;
  Booster& operator=(const Booster&) = delete;
  ~Booster();

  // Plans, bins and allocates a training cache, in place of any other. Training goes on from the
  // model, whose settings lie under `defaults`, and those under the Booster's own. The interrupt is
  // polled by whichever thread calls this Booster.
  void attach(const TrainingInputs& inputs, Interrupt interrupt = {}, const Params& defaults = {});
  // Destroys the training cache and drops its datasets. The model stays.
  void reset();
  [[nodiscard]] bool is_training() const;
  // Until the lock goes, no call of this thread's waits. It is empty if another is making one.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> try_turn() const;
  // The same, but it waits.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> take_turn() const;

  // Changes parameters from the next round on, such as the learning rate.
  void set_params(const Params& changes);
  // What the caller set, without the model's own settings.
  [[nodiscard]] Params given() const;
  // Those of them that describe a model, and that the model has not yet been trained with.
  [[nodiscard]] Settings pending() const;
  // Forgets those that held for one training call, such as early stopping.
  void end_call();

  // The calls from here to mark_best() throw InvalidState without a training cache.

  // Those in force, with the objective.
  [[nodiscard]] Params params() const;
  // The same run, over the sets as they are now binned.
  [[nodiscard]] TrainingInputs inputs() const;
  // Adds one round, or none: if it fails or is interrupted, the Booster is reset.
  void step();
  // The same from the caller's gradients and hessians, each [output][row]. They are multiplied by
  // the rows' weights unless `weighted` says that they already are. Bad values are an
  // InvalidArgument that changes nothing.
  void step(std::span<const double> gradients, std::span<const double> hessians, bool weighted);

  // For custom objectives and metrics. Set -1 is the training set; the others are as in
  // set_names(). Held-out rows are part of the training set's rows, with weight zero there. On a
  // cluster the rows, here and in step(), are those of all workers.
  [[nodiscard]] std::vector<std::string> set_names() const;
  [[nodiscard]] uint64_t rows(int set) const;
  // Each is [column][row]. The training set's margins are those that the next step starts from.
  [[nodiscard]] std::vector<double> margins(int set);
  [[nodiscard]] std::vector<double> responses(int set);  // as prediction gives them
  [[nodiscard]] std::vector<double> labels(int set);
  // Whether one of the caller's Datasets numbers its classes in another way than the model.
  [[nodiscard]] bool renumbers_classes() const;
  [[nodiscard]] std::vector<double> weights(int set);             // empty: all 1
  [[nodiscard]] std::vector<uint32_t> group_ends(int set) const;  // of this worker's ranking groups

  // Each metric on one evaluation set.
  std::vector<Score> evaluate(size_t set);
  // Adds the latest round's scores to the history.
  void record(const std::vector<Score>& scores);
  // Names the round that finish() keeps.
  void mark_best(uint32_t round, double score);

  // What prediction gives for a Dataset that is attached, from the margins in the training cache.
  // Nothing if the cache does not have them.
  std::optional<std::vector<double>> known_predictions(const Dataset& data, bool as_margins);

  [[nodiscard]] uint32_t outputs() const;
  [[nodiscard]] uint32_t rounds() const;
  [[nodiscard]] Notes notes() const;
  void set_notes(Notes notes);
  // Every round so far, or null before any data or model. Training on from it gives the same bits
  // as not stopping. After a change it takes time in proportion to the model.
  [[nodiscard]] ModelPtr model() const;
  // The same with its ending, as finish() would leave it. Training is not changed.
  [[nodiscard]] ModelPtr ended_model();
  // Resets, and replaces the model.
  void set_model(ModelPtr model);
  // Drops the rounds after one that was marked, adds the ending, resets, and returns the model.
  ModelPtr finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace leanboost
