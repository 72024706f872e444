#include "train/booster.hpp"

#include <algorithm>
#include <mutex>

#include "base/error.hpp"
#include "objectives/link.hpp"
#include "train/custom_gradients.hpp"
#include "train/training_cache.hpp"

namespace leanboost {
namespace {

using Lock = std::lock_guard<std::recursive_mutex>;

// Whether a training cache made under one set of parameters serves the other as well.
bool same_cache(const Params& a, const Params& b) {
  const auto shaping = [](Settings settings) {
    std::erase_if(settings, [](const auto& setting) {
      const std::string& name = setting.first;
      return name == "learning_rate" || name == "subsample" || name == "gamma" ||
             name == "early_stopping_rounds" || name == "maximize" || name == "verbosity";
    });
    return settings;
  };
  return shaping(a.given) == shaping(b.given);
}

}  // namespace

struct Booster::State {
  // Recursive, because an interrupt's handler may ask for the model in the middle of a round.
  std::recursive_mutex mutex;
  bool busy = false;
  Settings given;
  ModelParts parts;
  ModelPtr snapshot;                 // of `parts`, until they change
  std::vector<double> best_weights;  // DART's, at the best round
  std::unique_ptr<TrainingCache> cache;

  void check_idle() const {
    if (busy) throw InvalidState("the booster is in the middle of another call");
  }

  [[nodiscard]] TrainingCache& training() const {
    if (cache) return *cache;
    throw InvalidState("the booster has no training data: it was reset, so give it its data again");
  }

  // Runs work on the cache, which does not outlive a failure.
  template <class Work>
  auto use_cache(const Work& work) {
    check_idle();
    TrainingCache& used = training();
    try {
      const DeviceScope scope(used.job().device.get());
      busy = true;
      auto result = work(used);
      busy = false;
      return result;
    } catch (...) {
      busy = false;
      cache.reset();
      throw;
    }
  }

  void store_settings(const Params& params) {
    parts.settings = model_settings(
        parse_params(merge_settings(params.given, {{"objective", parts.objective}})));
    snapshot.reset();
  }

  void attach(const Settings& settings, const TrainingInputs& inputs, Interrupt interrupt) {
    check_idle();
    cache.reset();
    const bool goes_on = !parts.trees.empty();
    const ModelPtr start = goes_on ? model() : nullptr;
    auto made = std::make_unique<TrainingCache>(
        parse_params(run_settings(settings, &inputs.training, start.get())), inputs, start.get(),
        std::move(interrupt));
    const Dataset& data = made->training_set();
    if (!goes_on) {
      parts = {{.classes = data.targets.classes,
                .objective = made->task().objective,
                .intercept = made->intercept(),
                .trees_per_output = made->params().num_parallel_tree}};
    }
    parts.schema = data.schema;
    parts.statistics = made->statistics();
    parts.needs_base_margin = data.targets.shape.margin_columns > 0;
    store_settings(made->params());
    given = settings;
    cache = std::move(made);
    if (goes_on) keep_history_that_holds();
  }

  // A series goes on only if its set still gives its last score. Otherwise it was other data, and
  // its best round must not end this run.
  void keep_history_that_holds() {
    truncate_history(parts.history, parts.rounds());
    if (parts.history.empty()) return;
    for (const Score& score : evaluate()) {
      const bool changed =
          std::any_of(parts.history.begin(), parts.history.end(), [&](const Series& series) {
            return series.set == score.set && series.metric == score.metric &&
                   series.values.back() != score.value;
          });
      std::erase_if(parts.history,
                    [&](const Series& series) { return changed && series.set == score.set; });
    }
  }

  std::vector<Score> evaluate() {
    return use_cache([this](TrainingCache& used) {
      std::vector<Score> scores;
      const std::vector<Metric>& metrics = used.task().metrics;
      for (size_t set = 0; set < used.evaluations().size() && !metrics.empty(); ++set) {
        const std::vector<double> values = used.evaluate(parts, set);
        for (size_t i = 0; i < metrics.size(); ++i) {
          scores.push_back(
              {used.evaluations()[set].name, metrics[i].name, values[i], metrics[i].maximize});
        }
      }
      return scores;
    });
  }

  template <class Gradients>
  void step(const Gradients& gradients) {
    use_cache([&](TrainingCache& used) {
      gradients(used);
      used.add_round(parts);
      if (used.params().early_stopping_rounds == 0) {
        parts.best_round.reset();
        parts.best_score.reset();
      }
      snapshot.reset();
      return true;
    });
  }

  ModelPtr model() {
    if (!snapshot) snapshot = std::make_shared<const Model>(parts);
    return snapshot;
  }
};

Booster::Booster(const Settings& settings, const TrainingInputs& inputs, ModelPtr start,
                 Interrupt interrupt)
    : state_(std::make_unique<State>()) {
  Settings all = settings;
  if (start) {
    all = merge_settings(start->settings, settings);
    state_->parts = start->parts();
    state_->snapshot = std::move(start);
  }
  state_->attach(all, inputs, std::move(interrupt));
}

Booster::Booster(ModelPtr model, const Settings& settings) : state_(std::make_unique<State>()) {
  state_->given = parse_params(merge_settings(model->settings, settings)).given;
  state_->parts = model->parts();
  state_->snapshot = std::move(model);
}

Booster::~Booster() = default;

void Booster::attach(const TrainingInputs& inputs, Interrupt interrupt) {
  const Lock lock(state_->mutex);
  state_->attach(state_->given, inputs, std::move(interrupt));
}

void Booster::reset() {
  const Lock lock(state_->mutex);
  state_->check_idle();
  state_->cache.reset();
}

bool Booster::is_training() const {
  const Lock lock(state_->mutex);
  return state_->cache != nullptr;
}

void Booster::set_params(const Settings& changes) {
  const Lock lock(state_->mutex);
  State& state = *state_;
  state.check_idle();
  const Settings given = parse_params(merge_settings(state.given, changes)).given;
  if (state.cache) {
    Params params = parse_params(merge_settings(state.cache->params().given, changes));
    if (!same_cache(params, state.cache->params())) {
      return state.attach(given, state.cache->inputs(), state.cache->job().interrupt);
    }
    state.store_settings(params);
    state.cache->params() = std::move(params);
  }
  state.given = given;
}

Settings Booster::settings() const {
  const Lock lock(state_->mutex);
  return merge_settings(state_->parts.settings, state_->given);
}

void Booster::step() {
  const Lock lock(state_->mutex);
  if (state_->training().task().kind == ObjectiveKind::custom) {
    throw InvalidArgument("the objective is custom, so each round needs your objective function");
  }
  state_->step([this](TrainingCache& cache) { cache.compute_gradients(state_->parts); });
}

void Booster::step(std::span<const double> gradients, std::span<const double> hessians,
                   bool weighted) {
  const Lock lock(state_->mutex);
  const TrainingCache& current = state_->training();
  const CustomGradients custom(gradients, hessians, weighted, current.targets(-1), outputs(),
                               current.training_set().targets.first_row);
  state_->step([&](TrainingCache& cache) {
    custom.in_runs(
        [&](uint64_t first, std::span<const Gradient> run) { cache.set_gradients(first, run); });
  });
}

std::vector<std::string> Booster::set_names() const {
  const Lock lock(state_->mutex);
  std::vector<std::string> names;
  for (const Evaluation& evaluation : state_->training().evaluations()) {
    names.push_back(evaluation.name);
  }
  return names;
}

uint64_t Booster::rows(int set) const {
  const Lock lock(state_->mutex);
  return state_->training().targets(set).rows;
}

std::vector<double> Booster::margins(int set, bool apply_link) {
  const Lock lock(state_->mutex);
  const uint64_t count = rows(set);
  std::vector<double> margins =
      state_->use_cache([&](TrainingCache& cache) { return cache.margins(state_->parts, set); });
  for (uint64_t row = 0; apply_link && row < count; ++row) {
    leanboost::apply_link(state_->cache->task().link, &margins[row], outputs(), count);
  }
  return margins;
}

std::vector<double> Booster::labels(int set) const {
  const Lock lock(state_->mutex);
  const TargetView targets = state_->training().targets(set);
  std::vector<double> labels(targets.rows * targets.label_columns);
  for (uint64_t at = 0; at < labels.size(); ++at) labels[at] = targets.label(at);
  return labels;
}

std::vector<double> Booster::weights(int set) const {
  const Lock lock(state_->mutex);
  const TargetView targets = state_->training().targets(set);
  if (targets.weights == nullptr) return {};
  return {targets.weights, targets.weights + targets.rows};
}

std::vector<Score> Booster::evaluate() {
  const Lock lock(state_->mutex);
  return state_->evaluate();
}

bool Booster::record(const std::vector<Score>& scores) {
  const Lock lock(state_->mutex);
  const Params& params = state_->training().params();
  check_can_stop(params, !scores.empty());
  ModelParts& parts = state_->parts;
  if (scores.empty() || parts.trees.empty()) return false;
  state_->snapshot.reset();
  const uint32_t round = parts.rounds() - 1;
  const Series* last = nullptr;
  for (const Score& score : scores) last = &record_score(parts.history, score, round);
  if (params.early_stopping_rounds == 0) return false;
  const uint32_t best = best_round_of(*last, params.maximize.value_or(scores.back().maximize));
  parts.best_round = best;
  parts.best_score = last->values[best - last->first_round];
  if (best == round && params.booster == BoosterKind::dart) {
    state_->best_weights = parts.tree_weights;
  }
  return round - best >= params.early_stopping_rounds;
}

uint32_t Booster::outputs() const {
  const Lock lock(state_->mutex);
  return state_->parts.outputs();
}

uint32_t Booster::rounds() const {
  const Lock lock(state_->mutex);
  return state_->parts.rounds();
}

ModelPtr Booster::model() const {
  const Lock lock(state_->mutex);
  return state_->model();
}

ModelPtr Booster::finish() {
  const Lock lock(state_->mutex);
  reset();
  ModelParts& parts = state_->parts;
  if (parts.best_round && *parts.best_round + 1 < parts.rounds()) {
    const uint32_t kept = *parts.best_round + 1;
    const bool noted = state_->best_weights.size() == kept * parts.trees_per_round();
    parts = first_rounds(parts, kept, noted ? &state_->best_weights : nullptr);
    state_->snapshot.reset();
  }
  return state_->model();
}

}  // namespace leanboost
