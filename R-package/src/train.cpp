// Fits, plans and cross-validation. R drives the rounds.
#include "data.h"
#include "fit/automatic.hpp"
#include "fit/cross_validation.hpp"
#include "fit/fit.hpp"
#include "fit/stepwise.hpp"
#include "model_handle.h"
#include "params/roles.hpp"

using namespace leanboost;
using namespace leanboost::r;
using Rcpp::_;

namespace {

constexpr const char* kBoosterTag = "leanboost booster";

// What an lb_booster holds. It has a fit only as the booster that callbacks are given.
struct Training {
  Stepwise steps;
  std::unique_ptr<Fit> fit;
};

std::shared_ptr<Training> training_of(SEXP handle) {
  std::shared_ptr<Training> training = held_by<Training>(handle, kBoosterTag);
  if (training) return training;
  throw InvalidState("A booster does not survive saving. Save lb_model(booster) instead.");
}

bool is_null(SEXP value) { return Rf_isNull(value) != 0; }
bool flag(SEXP list, const char* name) { return Rf_asLogical(element(list, name)) == TRUE; }

// From R's row numbers, which the R code has checked.
std::vector<uint32_t> read_rows(SEXP numbers) {
  if (is_null(numbers)) return {};
  std::vector<uint32_t> rows;
  for (const int number : Rcpp::IntegerVector(numbers)) rows.push_back(number - 1);
  return rows;
}

Data read_data(Reader& reader, SEXP data) {
  if (TYPEOF(data) == EXTPTRSXP) return dataset_of(data);
  return reader.raw_data(data);
}

DrawSeed seed_from(SEXP function) {
  if (is_null(function)) return nullptr;
  return [function] { return static_cast<uint64_t>(Rcpp::as<double>(Rcpp::Function(function)())); };
}

// See new_request() in R.
FitRequest read_request(Reader& reader, SEXP given) {
  SEXP share = element(given, "holdout_fraction");
  SEXP start = element(given, "start");
  FitRequest request{
      .params = read_params(element(given, "settings")),
      .inputs = {.training = read_data(reader, element(given, "training")),
                 .split = {.share = is_null(share) ? 0 : Rf_asReal(share), .name = "eval"}},
      .start = optional_model(start),
      .goal = flag(given, "by_labels") ? Goal::by_labels : Goal::margins,
      .custom_objective = !is_null(element(element(given, "custom"), "objective")),
      .scores_training = flag(given, "scores_training"),
      .draw_seed = seed_from(element(given, "draw_seed")),
      .interrupt = r_interrupt()};
  if (SEXP rows = element(given, "holdout_rows"); !is_null(rows)) {
    request.inputs.split.fold = std::make_shared<const Fold>(Fold{read_rows(rows)});
  }
  if (SEXP rounds = element(given, "nrounds"); !is_null(rounds)) {
    request.rounds = Rf_asInteger(rounds);
  }
  if (SEXP rule = element(given, "stopping"); !is_null(rule)) {
    SEXP maximize = element(rule, "maximize");
    const std::vector<std::string> names = utf8_strings(element(rule, "names"));
    request.stopping.push_back(
        {Rf_asReal(element(rule, "rounds")),
         is_null(maximize) ? std::nullopt : std::optional(Rf_asLogical(maximize) != 0), names.at(0),
         names.at(1)});
  }
  SEXP evals = element(given, "evals");
  R_xlen_t at = 0;
  for (const std::string& name : utf8_strings(Rf_getAttrib(evals, R_NamesSymbol))) {
    request.inputs.evals.push_back({name});
    if (SEXP own = VECTOR_ELT(evals, at++); !is_null(own))
      request.inputs.evals.back().data = read_data(reader, own);
  }
  if (SEXP draw = element(given, "draw_progress"); !is_null(draw)) {
    request.progress = {[own = Rcpp::Function(draw)](const std::string& text) { own(text); },
                        flag(given, "prints_scores")};
  }
  return request;
}

// A vector for one column, a matrix for more, and NULL for none.
Rcpp::RObject by_column(const std::vector<double>& values, uint64_t rows) {
  if (values.empty()) return R_NilValue;
  Rcpp::RObject result = numbers(values);
  if (values.size() > rows) {
    result.attr("dim") = Rcpp::Dimension(static_cast<size_t>(rows), values.size() / rows);
  }
  return result;
}

// See new_custom() in R.
CustomFunctions read_custom(SEXP custom) {
  const auto call = [](SEXP function, const CustomRows& rows) -> Rcpp::List {
    return Rcpp::Function(function)(rows.set + 2, by_column(rows.predictions, rows.rows),
                                    by_column(rows.labels, rows.rows),
                                    by_column(rows.weights, rows.rows));
  };
  CustomFunctions functions{.objective_weighs = flag(custom, "objective_weighs"),
                            .metrics_take_margins = flag(custom, "metrics_take_margins"),
                            .has_datasets = flag(custom, "has_datasets")};
  if (SEXP objective = element(custom, "objective"); !is_null(objective)) {
    functions.objective = [=](const CustomRows& rows) {
      const Rcpp::List given = call(objective, rows);
      return Derivatives{Rcpp::as<std::vector<double>>(given[0]),
                         Rcpp::as<std::vector<double>>(given[1])};
    };
  }
  if (SEXP metric = element(custom, "metric"); !is_null(metric)) {
    functions.metrics = [=](const CustomRows& rows) {
      const Rcpp::List given = call(metric, rows);
      return std::vector{std::pair(utf8_strings(given[0]).at(0), Rcpp::as<double>(given[1]))};
    };
  }
  return functions;
}

// Named as "set-metric".
Rcpp::RObject write_scores(const std::vector<Score>& scores) {
  if (scores.empty()) return R_NilValue;
  std::vector<std::string> names;
  std::vector<double> values;
  for (const Score& score : scores) {
    names.push_back(concat(score.set, "-", score.metric));
    values.push_back(score.value);
  }
  Rcpp::RObject result = numbers(values);
  result.attr("names") = strings(names);
  return result;
}

Rcpp::List write_folds(const std::vector<std::shared_ptr<const Fold>>& folds) {
  Rcpp::List result;
  for (const auto& fold : folds) {
    Rcpp::RObject rows = allocate(INTSXP, fold->test.size());
    int* out = INTEGER(rows);
    for (const uint32_t row : fold->test) *out++ = static_cast<int>(row) + 1;
    result.push_back(rows);
  }
  return result;
}

}  // namespace

Rcpp::List leanboost::r::write_plan(const Plan& plan) {
  const auto number = [](uint64_t bytes) { return static_cast<double>(bytes); };
  std::vector<std::string> names;
  std::vector<double> host;
  std::vector<double> device;
  for (const PlanItem& item : plan.items) {
    names.emplace_back(item.name);
    host.push_back(number(item.bytes.host));
    device.push_back(number(item.bytes.device));
  }
  return Rcpp::List::create(
      _["host_bytes"] = number(plan.peak.host), _["device_bytes"] = number(plan.peak.device),
      _["min_host_bytes"] = number(plan.least.host),
      _["min_device_bytes"] = number(plan.least.device), _["fits"] = plan.fits,
      _["spill_bytes"] = number(plan.spill_bytes),
      _["model_bytes_per_round"] = number(plan.model_bytes_per_round),
      _["items"] = Rcpp::List::create(_["item"] = strings(names), _["host_bytes"] = numbers(host),
                                      _["device_bytes"] = numbers(device)),
      _["description"] = string(plan.describe()));
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_fit(SEXP request) {
  return guarded([&] {
    Reader reader;
    auto fit = std::make_unique<Fit>(read_request(reader, request));
    const Stepwise steps(fit->booster());
    return make_handle(kBoosterTag, std::make_shared<Training>(Training{steps, std::move(fit)}));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_fit_step(SEXP handle, SEXP custom) {
  return guarded([&] { return write_scores(training_of(handle)->fit->step(read_custom(custom))); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_fit_finish(SEXP handle) {
  return guarded([&] { return make_model_handle(training_of(handle)->fit->finish()); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster(SEXP model, SEXP settings) {
  return guarded([&] {
    auto booster = std::make_shared<Booster>(optional_model(model), read_params(settings));
    return make_handle(kBoosterTag,
                       std::make_shared<Training>(Training{Stepwise(booster), nullptr}));
  });
}

// The request's settings are those that come with its data.
// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_use(SEXP handle, SEXP request) {
  return guarded([&] {
    Reader reader;
    training_of(handle)->steps.use(read_request(reader, request), true);
    return R_NilValue;
  });
}

// Says whether early stopping has ended training.
// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_step(SEXP handle, SEXP custom) {
  return guarded([&] { return Rcpp::wrap(training_of(handle)->steps.step(read_custom(custom))); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_reset(SEXP handle) {
  return guarded([&] {
    const auto training = training_of(handle);
    training->steps.finish();
    if (training->fit) training->fit->close();
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_info(SEXP handle) {
  return guarded([&] {
    const auto training = training_of(handle);
    const Fit* fit = training->fit.get();
    return Rcpp::List::create(_["training"] = training->steps.booster().is_training(),
                              _["rounds"] = static_cast<int>(training->steps.booster().rounds()),
                              _["nrounds"] = fit != nullptr ? static_cast<int>(fit->rounds()) : 0,
                              _["stopped"] = fit != nullptr && fit->has_stopped(),
                              _["warning"] = fit != nullptr ? fit->warning() : "");
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_set_params(SEXP handle, SEXP settings) {
  return guarded([&] {
    training_of(handle)->steps.booster().set_params(read_params(settings));
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_model(SEXP handle) {
  return guarded([&] { return make_model_handle(training_of(handle)->steps.model()); });
}

// NULL unless the training cache has them.
// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_predictions(SEXP handle, SEXP dataset, bool as_margins) {
  return guarded([&] {
    const DatasetPtr data = dataset_of(dataset);
    const auto known = training_of(handle)->steps.booster().known_predictions(*data, as_margins);
    return by_column(known.value_or(std::vector<double>{}), data->layout.rows);
  });
}

// With `notes`, a model that has those in place of its own. Without, its notes.
// [[Rcpp::export(rng = false)]]
SEXP cpp_model_notes(SEXP model, SEXP notes) {
  return guarded([&]() -> Rcpp::RObject {
    Booster booster(model_of(model));
    if (is_null(notes)) {
      const Booster::Notes own = booster.notes();
      return write_settings({own.begin(), own.end()});
    }
    const Settings given = read_settings(notes);
    booster.set_notes({given.begin(), given.end()});
    return Rcpp::RObject(make_model_handle(booster.model()));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_with_seed(SEXP settings, SEXP draw) {
  return guarded([&] {
    return write_settings(
        to_settings(with_seed(read_params(settings), nullptr, false, seed_from(draw))));
  });
}

// [[Rcpp::export(rng = false)]]
bool cpp_is_unlike_any_parameter(const std::string& name) { return is_unlike_any_parameter(name); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_resource_settings(SEXP settings) {
  return guarded([&] { return write_settings(to_settings(resources_of(read_params(settings)))); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_label_rules(SEXP settings, SEXP start) {
  return guarded([&] {
    const LabelRules rules = label_rules(read_params(settings), optional_model(start).get());
    return Rcpp::List::create(_["intent"] = static_cast<int>(rules.intent),
                              _["classes"] = rules.intent == LabelIntent::classes_if_whole,
                              _["signed_times"] = rules.signed_times);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_plan_fit(SEXP request) {
  return guarded([&] {
    Reader reader;
    return write_plan(plan_fit(read_request(reader, request)));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_plan_shape(bool automatic, SEXP settings, double rows, double columns, int classes,
                    int targets, double eval_rows, bool weighted, bool double_labels) {
  return guarded([&] {
    const Params given = read_params(settings);
    const DataShape shape{.rows = static_cast<uint64_t>(rows),
                          .columns = static_cast<uint64_t>(columns),
                          .classes = static_cast<uint32_t>(classes),
                          .targets = static_cast<uint32_t>(targets),
                          .eval_rows = static_cast<uint64_t>(eval_rows),
                          .weighted = weighted,
                          .double_labels = double_labels};
    return write_plan(automatic ? plan_automatic(given, shape) : plan(given, shape));
  });
}

// `options` has the fields of FoldOptions, with `folds` and `train_folds` as lists of row numbers.
// [[Rcpp::export(rng = false)]]
SEXP cpp_cross_validate(SEXP request, SEXP options, SEXP before_rounds, SEXP after_round) {
  return guarded([&] {
    Reader reader;
    CvOptions folds;
    folds.dealing = {.count = static_cast<uint32_t>(Rf_asInteger(element(options, "count"))),
                     .shuffle = flag(options, "shuffle"),
                     .groups = reader.column(element(options, "groups"), "groups")};
    if (!is_null(element(options, "stratified")))
      folds.dealing.stratified = flag(options, "stratified");
    SEXP test = element(options, "folds");
    SEXP train = element(options, "train_folds");
    for (R_xlen_t i = 0; i < Rf_xlength(test); ++i) {
      folds.folds.push_back({read_rows(VECTOR_ELT(test, i)),
                             read_rows(is_null(train) ? R_NilValue : VECTOR_ELT(train, i))});
    }
    CvHooks hooks;
    hooks.before_rounds = [&](uint32_t rounds) {
      return Rcpp::as<bool>(Rcpp::Function(before_rounds)(static_cast<int>(rounds)));
    };
    if (!is_null(after_round)) {
      hooks.after_round = [&](uint32_t round, const std::vector<Score>& mean,
                              const std::vector<double>& sd) {
        Rcpp::RObject scores = write_scores(mean);
        if (!mean.empty()) scores.attr("sd") = numbers(sd);
        return Rcpp::as<bool>(Rcpp::Function(after_round)(static_cast<int>(round) + 1, scores));
      };
    }
    const CvResult result = cross_validate(read_request(reader, request), std::move(folds),
                                           read_custom(element(request, "custom")), hooks);
    Rcpp::List models;
    for (const ModelPtr& model : result.models) models.push_back(make_model_handle(model));
    return Rcpp::List::create(_["settings"] = write_settings(to_settings(result.params)),
                              _["folds"] = write_folds(result.folds), _["models"] = models,
                              _["mean"] = write_series(result.mean),
                              _["sd"] = write_series(result.sd),
                              _["rounds"] = static_cast<int>(result.rounds_run),
                              _["best_rounds"] = static_cast<int>(result.best_rounds),
                              _["could_stop"] = result.could_stop, _["stopped"] = result.stopped);
  });
}
