#include "fit/stepwise.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "params/roles.hpp"
#include "prepare/column_params.hpp"

namespace leanboost {
namespace {

bool same_sets(const std::vector<EvalSet>& some, const std::vector<EvalSet>& others) {
  return std::ranges::equal(some, others, [](const EvalSet& one, const EvalSet& other) {
    return one.name == other.name && one.data && other.data &&
           outline_of(*one.data).dataset == outline_of(*other.data).dataset;
  });
}

// The request has the Dataset's weights.
void check_weights(const FitRequest& request, const Params& own, const Model* start) {
  if (request.params.feature_weights.empty() || own.feature_weights.empty()) return;
  const Outline data = outline_of(request.inputs.training);
  if (by_position(request.params.feature_weights, data, start) !=
      by_position(own.feature_weights, data, start)) {
    throw InvalidArgument(
        "the Dataset's feature_weights differ from the Booster's parameter; set that to them");
  }
}

}  // namespace

template <class Work>
auto Stepwise::guarded(const Work& work) {
  const auto turn = booster_->take_turn();
  try {
    return work();
  } catch (...) {
    if (!is_running()) state_.reset();
    throw;
  }
}

void Stepwise::use(FitRequest request, bool keeps_history) {
  guarded([&] {
    const bool was_running = is_running();
    FitRequest completed = request;
    completed.params = overlay(request.params, booster_->given());
    check_use(completed.params, Use::stepwise);
    completed.start = booster_->rounds() > 0 ? booster_->model() : nullptr;
    check_weights(request, booster_->given(), completed.start.get());
    completed.rounds = 0;
    complete(completed).start = nullptr;
    booster_->attach(completed.inputs, completed.interrupt, completed.params);
    // A seed that was drawn lasts.
    if (completed.params.is_given(&Params::seed)) {
      booster_->set_params(Params().set(&Params::seed, completed.params.seed));
    }
    const bool scores = keeps_history || !completed.stopping.empty();
    Run run(booster_, {completed.stopping, 0, scores ? completed.inputs.evals.size() : 0, scores});
    // Early stopping goes on over other training rows, while it watches the same sets.
    if (was_running && !completed.stopping.empty() &&
        same_sets(state_->asked.inputs.evals, request.inputs.evals)) {
      run = state_->run;
    }
    state_ = std::make_shared<State>(
        State{std::move(request), std::move(completed), keeps_history, std::move(run)});
  });
}

void Stepwise::train_on(const FitRequest& request) {
  const auto turn = booster_->take_turn();
  const bool names_data = std::get<DatasetPtr>(request.inputs.training) != nullptr;
  if (!is_running()) return names_data ? use(request, false) : void();
  const FitRequest& asked = state_->asked;
  FitRequest next = request;
  if (!names_data) next.inputs.training = asked.inputs.training;
  if (outline_of(asked.inputs.training).dataset == outline_of(next.inputs.training).dataset &&
      asked.params.feature_weights == request.params.feature_weights &&
      (asked.custom_objective == request.custom_objective || booster_->rounds() > 0)) {
    return;
  }
  next.inputs.evals = asked.inputs.evals;
  use(std::move(next), state_->keeps_history);
}

bool Stepwise::step(const CustomFunctions& custom) {
  return guarded([&] {
    if (!is_running()) throw InvalidState("this Booster has no training data: pass it a Dataset");
    const std::shared_ptr<State> state = state_;  // a custom function may reset the Booster
    if (!state->run.has_stopped()) state->run.step(custom);
    return state->run.has_stopped();
  });
}

std::vector<std::vector<Score>> Stepwise::score(const std::vector<DatasetPtr>& sets,
                                                const CustomFunctions& custom,
                                                const Interrupt& interrupt) {
  return guarded([&] {
    std::vector<std::vector<Score>> scores;
    for (const DatasetPtr& set : sets) {
      const auto as = static_cast<int>(scores.size());
      if (!is_running()) {
        const ModelPtr model = booster_->model();
        Booster copy(model,
                     after_call(booster_->given())
                         .set(&Params::max_categories, model ? model->params().max_categories : 0)
                         .unset(&Params::missing)
                         .unset(&Params::absent_is_missing)
                         .set(&Params::match_total, false));
        copy.attach({set, {{"", set, model && model->statistics}}}, interrupt);
        scores.push_back(score_set(copy, 0, as, custom));
        continue;
      }
      TrainingInputs inputs = state_->completed.inputs;
      const size_t number =
          std::ranges::find(inputs.evals, set.get(),
                            [&](const EvalSet& each) {
                              return outline_of(each.data.value_or(inputs.training)).dataset;
                            }) -
          inputs.evals.begin();
      if (number == inputs.evals.size()) {
        inputs.evals.push_back({concat('#', number), set});
        booster_->attach(inputs, interrupt, state_->completed.params);
        state_->completed.inputs = std::move(inputs);
      }
      scores.push_back(score_set(*booster_, number, as, custom));
    }
    return scores;
  });
}

ModelPtr Stepwise::model() const {
  const auto turn = booster_->take_turn();
  return state_ ? booster_->ended_model() : booster_->model();
}

void Stepwise::finish() {
  guarded([&] {
    state_ ? void(booster_->finish()) : booster_->reset();
    state_.reset();
  });
}

void Stepwise::set_model(ModelPtr model) {
  const auto turn = booster_->take_turn();
  booster_->set_model(std::move(model));
  state_.reset();
}

}  // namespace leanboost
