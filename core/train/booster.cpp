// A Booster's model, cache and rounds. booster_rows.cpp has what it tells of its rows.
#include <algorithm>

#include "params/roles.hpp"
#include "platform/process.hpp"
#include "train/booster_state.hpp"

namespace leanboost {
namespace {

// `own` in its canonical form. It is checked beside what it lies over, which it may depend on.
Settings canonical_over(const Settings& under, const Settings& own) {
  const Settings all = merge_settings(under, own);
  const auto inherited = std::span(all).first(all.size() - own.size());
  Settings given = parse_params(all).given;
  std::erase_if(given, [&](const auto& setting) {
    return std::ranges::count(inherited, setting.first, &Settings::value_type::first) > 0;
  });
  return given;
}

}  // namespace

Booster::State::Lock Booster::State::lock() {
  const int64_t process = process_id();
  Lock turn(mutex, std::try_to_lock);
  if (!turn) {
    if (last_process != process) {
      throw InvalidState(
          "this process was forked while another thread was using the booster; give a child a "
          "copy that was made before the fork");
    }
    turn.lock();
  }
  last_process = process;
  return turn;
}

void Booster::State::check_idle() const {
  if (busy) throw InvalidState("the booster is in the middle of another call");
}

TrainingCache& Booster::State::training() const {
  if (cache) return *cache;
  throw InvalidState("the booster has no training data: it was reset, so give it its data again");
}

ModelPtr Booster::State::model() {
  if (!packed && is_unpacked()) packed = std::make_shared<const Model>(parts);
  return packed;
}

void Booster::State::drop_cache() {
  cache.reset();
  datasets.clear();
  sources.clear();
}

void Booster::State::reset() {
  check_idle();
  drop_cache();
  if (model()) parts = {};
  has_best = false;
  best_weights = {};
}

void Booster::State::store_settings(const Params& params) {
  parts.settings =
      model_settings(parse_params(merge_settings(params.given, {{"objective", parts.objective}})));
  packed.reset();
}

void Booster::State::attach(const Settings& settings, const TrainingInputs& inputs,
                            Interrupt interrupt) {
  check_idle();
  drop_cache();
  const ModelPtr earlier = model();
  const Model* start = earlier && earlier->tree_count() > 0 ? earlier.get() : nullptr;
  auto made =
      std::make_unique<TrainingCache>(parse_params(run_settings(settings, &inputs.training, start)),
                                      inputs, start, std::move(interrupt));
  const Dataset& data = made->training_set();
  if (start == nullptr) {
    Notes notes = earlier ? earlier->notes : parts.notes;
    parts = {};
    parts.notes = std::move(notes);
    parts.classes = data.targets.classes;
    parts.objective = made->task().objective;
    parts.intercept = made->intercept();
    parts.vector_leaves = made->task().vector_leaves;
    parts.trees_per_output = made->params().num_parallel_tree;
  } else if (!is_unpacked()) {
    parts = start->parts();
  }
  parts.schema = data.schema;
  parts.statistics = made->statistics();
  parts.needs_base_margin = data.targets.shape.margin_columns > 0;
  store_settings(made->params());
  cache = std::move(made);

  const auto note_source = [this](const Data& source, int set) {
    if (const auto* own = std::get_if<DatasetPtr>(&source)) sources.emplace_back(*own, set);
  };
  note_source(inputs.training, -1);
  for (size_t set = 0; set < inputs.evals.size(); ++set) {
    if (const auto& own = inputs.evals[set].data) note_source(*own, static_cast<int>(set));
  }
  if (start != nullptr) keep_history_that_holds();
}

// A series goes on only if its set still gives its last score. Otherwise it was other data.
void Booster::State::keep_history_that_holds() {
  truncate_history(parts.history, parts.rounds());
  for (size_t set = 0; !parts.history.empty() && set < cache->evaluations().size(); ++set) {
    for (const Score& score : evaluate(set)) {
      const bool changed = std::ranges::any_of(parts.history, [&](const Series& series) {
        return series.set == score.set && series.metric == score.metric &&
               series.values.back() != score.value;
      });
      std::erase_if(parts.history,
                    [&](const Series& series) { return changed && series.set == score.set; });
    }
  }
}

std::vector<Score> Booster::State::evaluate(size_t set) {
  return use_cache([&](TrainingCache& used) {
    std::vector<Score> scores;
    const std::vector<Metric>& metrics = used.task().metrics;
    const std::string& name = used.evaluations().at(set).name;
    if (metrics.empty()) return scores;
    const std::vector<double> values = used.evaluate(parts, set);
    for (size_t i = 0; i < metrics.size(); ++i) {
      scores.push_back({name, metrics[i].name, values[i], metrics[i].maximize});
    }
    return scores;
  });
}

void Booster::State::step(FunctionRef<void(TrainingCache&)> set_gradients) {
  use_cache([&](TrainingCache& used) {
    set_gradients(used);
    used.add_round(parts);
    parts.forget_uncertainty();
    parts.best_round.reset();
    parts.best_score.reset();
    has_best = false;
    packed.reset();
    return true;
  });
}

Booster::Booster(ModelPtr model, const Settings& settings) : state_(std::make_unique<State>()) {
  const Settings earlier = model ? model->settings : Settings{};
  // A model with no trees is not gone on from, so only in this way do its settings count.
  const bool inherits = model && model->tree_count() == 0;
  state_->given = canonical_over(earlier, inherits ? merge_settings(earlier, settings) : settings);
  state_->packed = std::move(model);
  state_->last_process = process_id();
}

Booster::Booster(const Settings& settings, const TrainingInputs& inputs, ModelPtr start,
                 Interrupt interrupt)
    : Booster(std::move(start), settings) {
  attach(inputs, std::move(interrupt));
}

Booster::~Booster() = default;

void Booster::attach(const TrainingInputs& inputs, Interrupt interrupt, const Settings& defaults) {
  const auto lock = state_->lock();
  state_->attach(merge_settings(defaults, state_->given), inputs, std::move(interrupt));
}

void Booster::attach_datasets(std::vector<DatasetPtr> sets, Interrupt interrupt,
                              const Settings& defaults) {
  const auto lock = state_->lock();
  TrainingInputs inputs{.training = sets.at(0)};
  for (const DatasetPtr& set : sets) inputs.evals.push_back({concat(inputs.evals.size()), set});
  attach(inputs, std::move(interrupt), defaults);
  state_->datasets = std::move(sets);
}

TrainingInputs Booster::inputs() const {
  const auto lock = state_->lock();
  return state_->training().inputs();
}

std::vector<DatasetPtr> Booster::datasets() const {
  const auto lock = state_->lock();
  return state_->datasets;
}

void Booster::reset() {
  const auto lock = state_->lock();
  state_->reset();
}

bool Booster::is_training() const {
  const auto lock = state_->lock();
  return state_->cache != nullptr;
}

std::unique_lock<std::recursive_mutex> Booster::try_turn() const {
  State::Lock turn(state_->mutex, std::try_to_lock);
  if (turn) state_->last_process = process_id();
  return turn;
}

void Booster::set_params(const Settings& changes) {
  const auto lock = state_->lock();
  State& state = *state_;
  state.check_idle();
  const Settings wanted = merge_settings(state.given, changes);
  if (!state.cache) {
    const ModelPtr model = state.model();
    state.given = canonical_over(model ? model->settings : Settings{}, wanted);
    return;
  }
  Settings given = canonical_over(state.cache->params().given, wanted);
  Params params = parse_params(merge_settings(state.cache->params().given, changes));
  if (cache_settings(params.given) == cache_settings(state.cache->params().given)) {
    state.store_settings(params);
    state.cache->params() = std::move(params);
  } else {
    auto datasets = state.datasets;
    auto sources = state.sources;
    state.attach(params.given, state.cache->inputs(), state.cache->job().interrupt);
    state.datasets = std::move(datasets);
    state.sources = std::move(sources);
  }
  state.given = std::move(given);
}

Settings Booster::given() const {
  const auto lock = state_->lock();
  return state_->given;
}

std::string Booster::objective() const {
  const auto lock = state_->lock();
  return state_->training().task().objective;
}

void Booster::step() {
  const auto lock = state_->lock();
  if (state_->training().task().kind == ObjectiveKind::custom) {
    throw InvalidArgument("the objective is custom, so each round needs your objective function");
  }
  state_->step([this](TrainingCache& cache) { cache.compute_gradients(state_->parts); });
}

std::vector<std::string> Booster::set_names() const {
  const auto lock = state_->lock();
  std::vector<std::string> names;
  for (const Evaluation& evaluation : state_->training().evaluations()) {
    names.push_back(evaluation.name);
  }
  return names;
}

std::vector<Score> Booster::evaluate(size_t set) {
  const auto lock = state_->lock();
  return state_->evaluate(set);
}

std::vector<Score> Booster::evaluate() {
  const auto lock = state_->lock();
  std::vector<Score> scores;
  for (size_t set = 0; set < state_->training().evaluations().size(); ++set) {
    std::ranges::move(state_->evaluate(set), std::back_inserter(scores));
  }
  return scores;
}

void Booster::record(const std::vector<Score>& scores) {
  const auto lock = state_->lock();
  ModelParts& parts = state_->parts;
  if (state_->training().evaluations().empty() || parts.trees.empty()) return;
  for (const Score& score : scores) record_score(parts.history, score, parts.rounds() - 1);
  state_->packed.reset();
}

void Booster::mark_best(uint32_t round, double score) {
  const auto lock = state_->lock();
  ModelParts& parts = state_->parts;
  // Later rounds of DART weigh the earlier trees anew.
  if (state_->training().params().booster == BoosterKind::dart && round + 1 == parts.rounds()) {
    state_->best_weights = parts.tree_weights;
  }
  parts.best_round = round;
  parts.best_score = score;
  state_->has_best = true;
  state_->packed.reset();
}

uint32_t Booster::outputs() const {
  const auto lock = state_->lock();
  return !state_->is_unpacked() && state_->packed ? state_->packed->outputs()
                                                  : state_->parts.outputs();
}

uint32_t Booster::rounds() const {
  const auto lock = state_->lock();
  if (state_->is_unpacked()) return state_->parts.rounds();
  return state_->packed ? state_->packed->rounds() : 0;
}

Booster::Notes Booster::notes() const {
  const auto lock = state_->lock();
  return state_->packed ? state_->packed->notes : state_->parts.notes;
}

void Booster::set_notes(Notes notes) {
  const auto lock = state_->lock();
  State& state = *state_;
  if (notes == this->notes()) return;
  if (state.packed && !state.is_unpacked()) state.parts = state.packed->parts();
  state.parts.notes = std::move(notes);
  state.packed.reset();
  if (!state.cache) state.reset();
}

ModelPtr Booster::model() const {
  const auto lock = state_->lock();
  return state_->model();
}

void Booster::set_model(ModelPtr model) {
  const auto lock = state_->lock();
  state_->reset();
  state_->parts = {};
  state_->packed = std::move(model);
}

ModelPtr Booster::finish() {
  const auto lock = state_->lock();
  State& state = *state_;
  state.check_idle();
  ModelParts& parts = state.parts;
  const uint32_t kept = parts.best_round.value_or(0) + 1;
  const bool drops_rounds = state.has_best && kept < parts.rounds();
  if (drops_rounds) {
    const bool noted = state.best_weights.size() == kept * parts.trees_per_round();
    parts = first_rounds(std::move(parts), kept, noted ? &state.best_weights : nullptr);
    state.packed.reset();
  }
  if (state.cache && state.cache->params().match_total) {
    parts.intercept = state.use_cache([&](TrainingCache& cache) {
      if (drops_rounds) cache.forget_margins();
      return cache.intercept_matching_total(parts);
    });
    state.packed.reset();
  }
  if (state.cache && state.cache->task().kind == ObjectiveKind::survival_cox) {
    if (drops_rounds) state.cache->forget_margins();
    state.estimate_baseline();
  }
  state.reset();
  return state.packed;
}

}  // namespace leanboost
