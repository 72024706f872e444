// What a Booster holds. Private to train/.
#pragma once
#include <atomic>

#include "base/error.hpp"
#include "train/booster.hpp"
#include "train/training_cache.hpp"

namespace leanboost {

std::shared_ptr<const BaselineHazard> baseline_hazard(TrainingCache& used, const ModelParts& parts);

struct Booster::State {
  using Lock = std::unique_lock<std::recursive_mutex>;

  // Recursive, because an interrupt's handler may ask for the model in the middle of a round.
  std::recursive_mutex mutex;
  std::atomic<int64_t> last_process = 0;  // to have taken the mutex
  bool busy = false;
  Params given;

  // While training the model is `parts`, and `packed` is a copy until they change. Otherwise it is
  // `packed`, and `parts` has only the notes of a Booster with no model.
  ModelParts parts;
  ModelPtr packed;
  ModelPtr ended;  // what ended_model() made of that
  std::weak_ptr<const Model> ended_from;
  bool has_best = false;             // from mark_best()
  std::vector<double> best_weights;  // DART's, at the best round

  std::unique_ptr<TrainingCache> cache;
  // The caller's Datasets, which the cache may have binned again, by their sets' numbers.
  std::vector<std::pair<std::weak_ptr<const Dataset>, int>> sources;

  // Waits for this thread's turn.
  Lock lock();
  void check_idle() const;
  [[nodiscard]] TrainingCache& training() const;

  // Runs work on the cache, which does not outlive a failure.
  template <class Work>
  auto use_cache(const Work& work) {
    check_idle();
    TrainingCache& used = training();
    try {
      const DeviceScope scope(used.data().job.device.get());
      busy = true;
      auto result = work(used);
      busy = false;
      return result;
    } catch (...) {
      busy = false;
      drop_cache();
      throw;
    }
  }

  [[nodiscard]] bool is_unpacked() const { return parts.schema != nullptr; }
  ModelPtr model();
  void drop_cache();
  void reset();
  void attach(const Params& params, const TrainingInputs& inputs, Interrupt interrupt);
  void store_settings(const Params& params);
  // What has_ending() tells of. `ended` has the trees of `parts`.
  void add_ending(ModelParts& ended);
  void keep_history_that_holds();
  std::vector<Score> evaluate(size_t set);
  void step(FunctionRef<void(TrainingCache&)> set_gradients);
};

}  // namespace leanboost
