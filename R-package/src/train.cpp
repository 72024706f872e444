// Boosters, plans and cross-validation. R drives the rounds.
#include "data.h"
#include "fit/automatic.hpp"
#include "fit/cross_validation.hpp"
#include "model_handle.h"

using namespace leanboost;
using namespace leanboost::r;
using Rcpp::_;

namespace {

constexpr const char* kBoosterTag = "leanboost booster";

std::shared_ptr<Booster> booster_of(SEXP handle) {
  std::shared_ptr<Booster> booster = held_by<Booster>(handle, kBoosterTag);
  if (!booster) {
    throw InvalidState("A booster does not survive saving. Save lb_model(booster) instead.");
  }
  return booster;
}

// From R's row numbers, which the R code has checked.
std::vector<uint32_t> read_rows(SEXP numbers) {
  if (Rf_isNull(numbers) != 0) return {};
  std::vector<uint32_t> rows;
  for (const int number : Rcpp::IntegerVector(numbers)) rows.push_back(number - 1);
  return rows;
}

Data read_data(Reader& reader, SEXP data) {
  if (TYPEOF(data) == EXTPTRSXP) return dataset_of(data);
  return reader.raw_data(data);
}

TrainingInputs read_inputs(Reader& reader, SEXP inputs) {
  TrainingInputs result{.training = read_data(reader, element(inputs, "training")),
                        .holdout_fraction = Rf_asReal(element(inputs, "holdout_fraction")),
                        .holdout_rows = read_rows(element(inputs, "holdout_rows")),
                        .holdout_name = "eval"};
  SEXP evals = element(inputs, "evals");
  R_xlen_t at = 0;
  for (const std::string& name : utf8_strings(Rf_getAttrib(evals, R_NamesSymbol))) {
    SEXP data = VECTOR_ELT(evals, at++);
    result.evals.push_back({.name = name});
    if (Rf_isNull(data) == 0) result.evals.back().data = read_data(reader, data);
  }
  return result;
}

// Scores are list(set, metric, value, maximize) in R, with one element of each per score.
std::vector<Score> read_scores(SEXP scores) {
  const std::vector<std::string> sets = utf8_strings(element(scores, "set"));
  const std::vector<std::string> metrics = utf8_strings(element(scores, "metric"));
  const Rcpp::NumericVector values = element(scores, "value");
  const Rcpp::LogicalVector maximize = element(scores, "maximize");
  std::vector<Score> result;
  for (size_t i = 0; i < sets.size(); ++i) {
    result.push_back({sets[i], metrics.at(i), values.at(i), maximize.at(i) != 0});
  }
  return result;
}

Rcpp::List write_scores(const std::vector<Score>& scores) {
  std::vector<std::string> sets;
  std::vector<std::string> metrics;
  std::vector<double> values;
  Rcpp::LogicalVector maximize;
  for (const Score& score : scores) {
    sets.push_back(score.set);
    metrics.push_back(score.metric);
    values.push_back(score.value);
    maximize.push_back(static_cast<int>(score.maximize));
  }
  return Rcpp::List::create(_["set"] = strings(sets), _["metric"] = strings(metrics),
                            _["value"] = numbers(values), _["maximize"] = maximize);
}

// Calls an R function with a handle to the core's own Booster, emptied when the call ends.
Rcpp::RObject lend(Booster& booster, SEXP function) {
  struct Loan {
    Rcpp::RObject handle;
    ~Loan() { release<Booster>(handle); }
  };
  const Loan loan{make_handle(kBoosterTag, std::shared_ptr<Booster>(&booster, [](Booster*) {}))};
  return Rcpp::Function(function)(loan.handle);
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
SEXP cpp_booster(SEXP settings, SEXP inputs, SEXP start) {
  return guarded([&] {
    if (Rf_isNull(inputs) != 0) {
      return make_handle(kBoosterTag,
                         std::make_shared<Booster>(model_of(start), read_settings(settings)));
    }
    Reader reader;
    return make_handle(
        kBoosterTag, std::make_shared<Booster>(read_settings(settings), read_inputs(reader, inputs),
                                               optional_model(start), r_interrupt()));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_attach(SEXP handle, SEXP inputs) {
  return guarded([&] {
    Reader reader;
    booster_of(handle)->attach(read_inputs(reader, inputs), r_interrupt());
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_reset(SEXP handle) {
  return guarded([&] {
    booster_of(handle)->reset();
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_info(SEXP handle) {
  return guarded([&] {
    const std::shared_ptr<Booster> booster = booster_of(handle);
    const bool training = booster->is_training();
    return Rcpp::List::create(
        _["training"] = training, _["rounds"] = static_cast<int>(booster->rounds()),
        _["outputs"] = static_cast<int>(booster->outputs()),
        _["sets"] = strings(training ? booster->set_names() : std::vector<std::string>{}),
        _["settings"] = write_settings(booster->settings()));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_set_params(SEXP handle, SEXP settings) {
  return guarded([&] {
    booster_of(handle)->set_params(read_settings(settings));
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_step(SEXP handle) {
  return guarded([&] {
    booster_of(handle)->step();
    return R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_step_with(SEXP handle, SEXP gradients, SEXP hessians, bool weighted) {
  return guarded([&] {
    booster_of(handle)->step(doubles(gradients), doubles(hessians), weighted);
    return R_NilValue;
  });
}

// Set 0 is the training set, and the evaluation sets count from 1.
// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_rows(SEXP handle, int set, bool apply_link) {
  return guarded([&] {
    const std::shared_ptr<Booster> booster = booster_of(handle);
    return Rcpp::List::create(_["count"] = static_cast<double>(booster->rows(set - 1)),
                              _["margin"] = numbers(booster->margins(set - 1, apply_link)),
                              _["label"] = numbers(booster->labels(set - 1)),
                              _["weight"] = numbers(booster->weights(set - 1)));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_evaluate(SEXP handle) {
  return guarded([&] { return write_scores(booster_of(handle)->evaluate()); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_record(SEXP handle, SEXP scores) {
  return guarded([&] { return Rcpp::wrap(booster_of(handle)->record(read_scores(scores))); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_booster_model(SEXP handle, bool finish) {
  return guarded([&] {
    const std::shared_ptr<Booster> booster = booster_of(handle);
    return make_model_handle(finish ? booster->finish() : booster->model());
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_choose_settings(SEXP settings, SEXP inputs, SEXP start) {
  return guarded([&] {
    Reader reader;
    const Choice choice = choose_settings(read_settings(settings), read_inputs(reader, inputs),
                                          optional_model(start), r_interrupt());
    return Rcpp::List::create(_["settings"] = write_settings(choice.settings),
                              _["nrounds"] = static_cast<double>(choice.rounds));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_plan_data(bool automatic, SEXP settings, SEXP inputs, SEXP start) {
  return guarded([&] {
    Reader reader;
    const Settings given = read_settings(settings);
    const TrainingInputs data = read_inputs(reader, inputs);
    return write_plan(automatic ? plan_automatic(given, data, optional_model(start), r_interrupt())
                                : plan(given, data, optional_model(start), r_interrupt()));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_plan_shape(bool automatic, SEXP settings, double rows, double columns, int classes,
                    int targets, double eval_rows, bool weighted, bool double_labels) {
  return guarded([&] {
    const Settings given = read_settings(settings);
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

// [[Rcpp::export(rng = false)]]
SEXP cpp_make_folds(SEXP dataset, int count, bool stratified, bool shuffle, double seed,
                    SEXP groups) {
  return guarded([&] {
    Reader reader;
    const FoldOptions options{.count = static_cast<uint32_t>(count),
                              .stratified = stratified,
                              .shuffle = shuffle,
                              .seed = static_cast<uint64_t>(seed),
                              .groups = reader.column(groups, "groups")};
    Rcpp::List result;
    for (const Fold& fold : make_folds(*dataset_of(dataset), options)) {
      Rcpp::RObject rows = allocate(INTSXP, fold.test.size());
      int* out = INTEGER(rows);
      for (const uint32_t row : fold.test) *out++ = static_cast<int>(row) + 1;
      result.push_back(rows);
    }
    return result;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_cross_validate(SEXP settings, SEXP dataset, SEXP test_rows, SEXP train_rows, int rounds,
                        SEXP step, SEXP evaluate, SEXP after_round) {
  return guarded([&] {
    std::vector<Fold> folds;
    for (R_xlen_t i = 0; i < Rf_xlength(test_rows); ++i) {
      folds.push_back({read_rows(VECTOR_ELT(test_rows, i)), read_rows(VECTOR_ELT(train_rows, i))});
    }
    const CvHooks hooks{
        .step = [&](Booster& booster) { lend(booster, step); },
        .evaluate = [&](Booster& booster) { return read_scores(lend(booster, evaluate)); },
        .after_round =
            [&](uint32_t round, const std::vector<Score>& mean, const std::vector<double>& sd) {
              return Rcpp::as<bool>(Rcpp::Function(after_round)(static_cast<int>(round) + 1,
                                                                write_scores(mean), numbers(sd)));
            }};
    const CvResult result = cross_validate(read_settings(settings), dataset_of(dataset), folds,
                                           rounds, hooks, r_interrupt());
    Rcpp::List models;
    for (const ModelPtr& model : result.models) models.push_back(make_model_handle(model));
    return Rcpp::List::create(
        _["mean"] = write_series(result.mean), _["sd"] = write_series(result.sd),
        _["best_round"] = result.best_round ? static_cast<int>(*result.best_round) + 1 : NA_INTEGER,
        _["models"] = models);
  });
}
