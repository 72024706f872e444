// A Booster's model, cache and rounds. booster_rows.cpp has what it tells of its rows.
#include <algorithm>
#include <cmath>

#include "binning/container_finder.hpp"
#include "model/inspect.hpp"
#include "params/roles.hpp"
#include "platform/process.hpp"
#include "train/booster_state.hpp"

namespace leanboost {
namespace {

// Whether two objectives have one loss, and differ only in what they predict.
bool share_a_loss(std::string_view one, std::string_view other) {
  const auto is_logistic = [](std::string_view name) { return name.starts_with("binary:logi"); };
  return (one.starts_with("multi:") && other.starts_with("multi:")) ||
         (is_logistic(one) && is_logistic(other));
}

ModelPtr with_reading(const ModelPtr& model, const Params& changes) {
  Schema schema = *model->schema;
  Params params = model->params();
  if (changes.is_given(&Params::missing)) schema.missing = changes.missing;
  if (changes.is_given(&Params::absent_is_missing)) {
    schema.absent_is_missing = changes.absent_is_missing;
  }
  params.set(&Params::missing, schema.missing);
  params.set(&Params::absent_is_missing, schema.absent_is_missing);
  ModelParts parts = model->parts();
  parts.settings = model_settings(params);
  return with_schema(Model(parts), std::make_shared<const Schema>(std::move(schema)));
}

bool changes_reading(const Schema& schema, const Params& changes) {
  return (changes.is_given(&Params::missing) && !same_number(changes.missing, schema.missing)) ||
         (changes.is_given(&Params::absent_is_missing) &&
          changes.absent_is_missing != schema.absent_is_missing);
}

// The parameters that a finished model's predictions follow.
ModelPtr with_changes(ModelPtr model, const Params& changes) {
  if (changes_reading(*model->schema, changes)) model = with_reading(model, changes);
  Params params = model->params();
  const std::vector<double>& wanted = changes.base_score;
  const std::vector<double> own = base_score_of(*model);
  for (size_t k = 0; !wanted.empty() && wanted != params.base_score && k < own.size(); ++k) {
    // An imported model has its base_score only as an intercept, from a float.
    if (std::abs(wanted[k % wanted.size()] - own[k]) <= 1e-5 * std::abs(own[k])) continue;
    throw InvalidArgument("base_score cannot change once the model has trees");
  }
  if (changes.objective.empty() || changes.objective == model->objective) return model;
  if (!share_a_loss(changes.objective, model->objective)) {
    throw InvalidArgument(concat("the model has objective ", model->objective,
                                 ", which cannot change to ", changes.objective));
  }
  ModelParts parts = model->parts();
  parts.objective = changes.objective;
  parts.settings = model_settings(params.set(&Params::objective, changes.objective));
  return std::make_shared<const Model>(parts);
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
  ended.reset();
  ended_from.reset();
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
  parts.settings = model_settings(Params(params).set(&Params::objective, parts.objective));
  packed.reset();
}

void Booster::State::attach(const Params& params, const TrainingInputs& inputs,
                            Interrupt interrupt) {
  check_idle();
  drop_cache();
  const ModelPtr earlier = model();
  const Model* start = earlier && earlier->tree_count() > 0 ? earlier.get() : nullptr;
  auto made = std::make_unique<TrainingCache>(params_in_force(params, inputs.training, start),
                                              inputs, start, std::move(interrupt));
  const PreparedData& prepared = made->data();
  const Dataset& data = *prepared.sets[0];
  if (start == nullptr) {
    Notes notes = earlier ? earlier->notes : parts.notes;
    parts = {};
    parts.notes = std::move(notes);
    parts.classes = data.targets.classes;
    parts.objective = made->task().objective;
    parts.intercept = made->intercept();
    parts.vector_leaves = made->task().vector_leaves;
    parts.trees_per_output = prepared.params.num_parallel_tree;
  } else if (!is_unpacked()) {
    parts = start->parts();
  }
  parts.schema = start == nullptr ? data.schema : after_both(*start->schema, data.schema);
  parts.statistics = prepared.derived.statistics;
  parts.needs_base_margin = data.targets.shape.margin_columns > 0;
  parts.needs_both_margins = data.targets.shape.margin_is_sum;
  store_settings(prepared.params);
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
  for (size_t set = 0; !parts.history.empty() && set < cache->data().evaluations.size(); ++set) {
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
    const std::string& name = used.data().evaluations.at(set).name;
    if (metrics.empty()) return scores;
    const std::vector<double> values = used.evaluate(parts, set);
    for (size_t i = 0; i < metrics.size(); ++i) {
      scores.push_back({name, metrics[i].name, values[i], metrics[i].maximize});
      if (metrics[i].kind == MetricKind::tail_ratio) scores.back().maximize.reset();  // best at 1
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

Booster::Booster(ModelPtr model, const Params& params) : state_(std::make_unique<State>()) {
  const Params all = overlay(model ? model->params() : Params(), params);
  checked(all);
  // Training starts afresh after a model with no trees, so its settings become the Booster's own.
  state_->given = model && model->tree_count() == 0 ? all : params;
  state_->packed = std::move(model);
  state_->last_process = process_id();
}

Booster::Booster(const Params& params, const TrainingInputs& inputs, ModelPtr start,
                 Interrupt interrupt)
    : Booster(std::move(start), params) {
  attach(inputs, std::move(interrupt));
}

Booster::~Booster() = default;

void Booster::attach(const TrainingInputs& inputs, Interrupt interrupt, const Params& defaults) {
  const auto lock = state_->lock();
  state_->attach(overlay(defaults, state_->given), inputs, std::move(interrupt));
}

TrainingInputs Booster::inputs() const {
  const auto lock = state_->lock();
  return state_->training().data().binned;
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

std::unique_lock<std::recursive_mutex> Booster::take_turn() const { return state_->lock(); }

void Booster::set_params(const Params& changes) {
  const auto lock = state_->lock();
  State& state = *state_;
  state.check_idle();
  Params given = overlay(state.given, changes);
  if (!state.cache) {
    const ModelPtr model = state.model();
    checked(overlay(model ? model->params() : Params(), given));
    if (model && model->tree_count() > 0) state.packed = with_changes(model, changes);
  } else if (const Params params = checked(overlay(state.cache->data().params, changes));
             has_same_cache(state.cache->data().params, params)) {
    state.store_settings(params);
    update_in_place(state.cache->data().params, params);
  } else {
    auto sources = state.sources;
    TrainingInputs inputs = state.cache->data().binned;
    if (params.device != state.cache->data().params.device) inputs.device.reset();
    state.attach(params, inputs, state.cache->data().job.interrupt);
    state.sources = std::move(sources);
  }
  state.given = std::move(given);
}

void Booster::end_call() {
  const auto lock = state_->lock();
  state_->given = after_call(state_->given);
}

Params Booster::given() const {
  const auto lock = state_->lock();
  return state_->given;
}

Settings Booster::pending() const {
  const auto lock = state_->lock();
  const ModelPtr model = state_->model();
  if (!model) return {};
  const Params trained = model->params();
  Settings changes = to_settings(state_->given);
  std::erase_if(changes, [&](const auto& setting) {
    return model_settings(overlay(trained, parse_params({setting}))) == model_settings(trained);
  });
  return changes;
}

Params Booster::params() const {
  const auto lock = state_->lock();
  return Params(state_->training().data().params).set(&Params::objective, state_->parts.objective);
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
  for (const Evaluation& evaluation : state_->training().data().evaluations) {
    names.push_back(evaluation.name);
  }
  return names;
}

std::vector<Score> Booster::evaluate(size_t set) {
  const auto lock = state_->lock();
  return state_->evaluate(set);
}

void Booster::record(const std::vector<Score>& scores) {
  const auto lock = state_->lock();
  ModelParts& parts = state_->parts;
  if (state_->training().data().evaluations.empty() || parts.trees.empty()) return;
  for (const Score& score : scores) record_score(parts.history, score, parts.rounds() - 1);
  state_->packed.reset();
}

void Booster::mark_best(uint32_t round, double score) {
  const auto lock = state_->lock();
  ModelParts& parts = state_->parts;
  // Later rounds of DART weigh the earlier trees anew.
  if (state_->training().data().params.booster == BoosterKind::dart &&
      round + 1 == parts.rounds()) {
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

bool has_ending(const Params& params) {
  return params.match_total || find_objective(params.objective).kind == ObjectiveKind::survival_cox;
}

void Booster::State::add_ending(ModelParts& ended) {
  use_cache([&](TrainingCache& used) {
    if (used.data().params.match_total) {
      ended.intercept = used.margins().intercept_matching_total(ended);
    } else {
      ended.baseline = baseline_hazard(used, ended);
    }
    return true;
  });
}

ModelPtr Booster::ended_model() {
  const auto lock = state_->lock();
  State& state = *state_;
  if (!state.cache || state.busy || !has_ending(params())) return state.model();
  if (state.ended_from.lock() != state.model()) {
    ModelParts parts = state.parts;
    state.add_ending(parts);
    state.ended = std::make_shared<const Model>(parts);
    state.ended_from = state.model();
  }
  return state.ended;
}

ModelPtr Booster::finish() {
  const auto lock = state_->lock();
  State& state = *state_;
  state.check_idle();
  ModelParts& parts = state.parts;
  const uint32_t kept = parts.best_round.value_or(0) + 1;
  if (state.has_best && kept < parts.rounds()) {
    const bool noted = state.best_weights.size() == kept * parts.trees_per_round();
    parts = first_rounds(std::move(parts), kept, noted ? &state.best_weights : nullptr);
    state.packed.reset();
    if (state.cache) state.cache->margins().forget();
  }
  if (state.cache && has_ending(params())) {
    state.add_ending(parts);
    state.packed.reset();
  }
  state.reset();
  return state.packed;
}

}  // namespace leanboost
