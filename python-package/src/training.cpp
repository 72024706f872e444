// A fit, its plan, and cross-validation.
#include "training.hpp"

#include <pybind11/native_enum.h>

#include "fit/automatic.hpp"
#include "fit/cross_validation.hpp"
#include "fit/fit.hpp"
#include "objectives/declaration.hpp"
#include "params/roles.hpp"

namespace leanboost::python {
namespace {

using RowNumbers = py::array_t<uint32_t, py::array::c_style | py::array::forcecast>;
using Rule = std::tuple<double, std::optional<bool>, std::string, std::string, double>;

// Python's arguments outlive the call, and with them the arrays that raw data points into.
Data data_of(const py::handle& given) {
  if (py::isinstance<HeldData>(given)) return given.cast<const HeldData&>().data;
  return given.cast<const DatasetHandle&>().open();
}

// From a leanboost.training.Request.
FitRequest request_of(const py::object& given) {
  FitRequest request{.params = parse_params(given.attr("settings").cast<Settings>()),
                     .inputs = {.training = data_of(given.attr("training")),
                                .split = {given.attr("holdout").cast<double>()}},
                     .start = model_of(given.attr("start").cast<const ModelHandle*>()),
                     .rounds = given.attr("rounds").cast<std::optional<uint32_t>>(),
                     .goal = given.attr("goal").cast<Goal>(),
                     .custom_objective = !given.attr("custom").attr("objective").is_none(),
                     .interrupt = signals()};
  TrainingInputs& inputs = request.inputs;
  using NamedSets = std::vector<std::pair<std::string, py::object>>;
  for (const auto& [name, data] : given.attr("evals").cast<NamedSets>()) {
    inputs.evals.push_back({name, data.is_none() ? std::nullopt : std::optional(data_of(data))});
  }
  inputs.split.name = concat("validation_", inputs.evals.size());
  for (const Rule& rule : given.attr("stopping").cast<std::vector<Rule>>()) {
    request.stopping.push_back(
        std::apply([](const auto&... part) { return StoppingRule{part...}; }, rule));
  }
  if (const py::object progress = given.attr("progress"); !progress.is_none()) {
    request.progress = {.draw =
                            [draw = keep(progress.attr("draw"))](const std::string& text) {
                              const GilHeld gil;
                              (*draw)(text);
                            },
                        .prints_scores = progress.attr("prints_scores").cast<bool>(),
                        .quiet_seconds = progress.attr("quiet_seconds").cast<double>()};
  }
  join_cluster(given.attr("peers"), inputs, request.interrupt);
  return request;
}

py::tuple run_folds(const py::object& given, const CvOptions& options,
                    const py::object& before_step, const py::object& after_round) {
  CvHooks hooks;
  if (!before_step.is_none()) {
    hooks.before_step = [&](const std::shared_ptr<Booster>& fold) {
      const GilHeld gil;
      before_step(Stepwise(fold));
    };
    hooks.after_round = [&](uint32_t round, const std::vector<Score>& mean,
                            const std::vector<double>& sd) {
      const GilHeld gil;
      return after_round(round, std::vector(mean), sd).cast<bool>();
    };
  }
  const FitRequest request = request_of(given);
  const py::object custom = given.attr("custom");
  const CustomFunctions functions = custom_functions(custom);
  const CvResult result =
      without_gil([&] { return cross_validate(request, options, functions, hooks); });
  std::vector<Stepwise> models;
  models.reserve(result.models.size());
  for (const ModelPtr& model : result.models) {
    models.emplace_back(std::make_shared<Booster>(model, after_call(request.params)));
  }
  return py::make_tuple(result.mean, result.sd, models);
}

void bind_folds(py::module_& module) {
  py::class_<Fold>(module, "Fold")
      .def(py::init([](const RowNumbers& train, const RowNumbers& test) {
        return Fold{.test = {test.data(), test.data() + test.size()},
                    .train = {train.data(), train.data() + train.size()}};
      }));
  py::class_<CvOptions>(module, "CvOptions")
      .def(py::init([](std::vector<Fold> folds, uint32_t count, bool stratified, bool shuffle,
                       std::optional<uint64_t> seed, const HeldColumn* groups) {
             return CvOptions{
                 std::move(folds),
                 {.count = count,
                  .stratified = stratified,
                  .shuffle = shuffle,
                  .groups = groups == nullptr ? std::nullopt : std::optional(groups->column)},
                 seed};
           }),
           py::keep_alive<1, 7>());
  module.def("cross_validate", &run_folds);
  module.def("has_copies", [](const py::object& given) {
    const FitRequest request = request_of(given);
    return without_gil([&] { return has_copies(request); });
  });
  module.def("fold_rows", [](const py::object& given, const CvOptions& options) {
    const FitRequest request = request_of(given);
    py::list all;
    for (const Fold& fold : without_gil([&] { return folds_for(request, options); })) {
      std::vector<uint32_t> train;
      for_each_training_row(&fold, outline_of(request.inputs.training).rows,
                            [&](uint64_t row) { train.push_back(row); });
      const auto array = [](const std::vector<uint32_t>& rows) {
        return RowNumbers(static_cast<py::ssize_t>(rows.size()), rows.data());
      };
      all.append(py::make_tuple(array(train), array(fold.test)));
    }
    return all;
  });
}

void bind_plans(py::module_& module) {
  module.def("plan_fit", [](const py::object& given) {
    const FitRequest request = request_of(given);
    return describe_plan(without_gil([&] { return plan_fit(request); }));
  });
  module.def("plan_shape", [](bool automatic, const Settings& settings, uint64_t rows,
                              uint64_t columns, uint32_t classes, uint32_t targets,
                              uint64_t eval_rows, bool weighted, bool double_labels) {
    const Params params = parse_params(settings);
    const DataShape shape{rows, columns, classes, targets, eval_rows, weighted, double_labels};
    return describe_plan(without_gil(
        [&] { return automatic ? plan_automatic(params, shape) : plan(params, shape); }));
  });
}

}  // namespace

py::dict describe_plan(const Plan& plan) {
  py::list items;
  for (const PlanItem& item : plan.items) {
    items.append(py::make_tuple(item.name, item.bytes.host, item.bytes.device));
  }
  using py::literals::operator""_a;
  return py::dict("host_bytes"_a = plan.peak.host, "device_bytes"_a = plan.peak.device,
                  "min_host_bytes"_a = plan.least.host, "min_device_bytes"_a = plan.least.device,
                  "fits"_a = plan.fits, "items"_a = items, "bins"_a = plan.bins,
                  "spill_bytes"_a = plan.spill_bytes,
                  "model_bytes_per_round"_a = plan.model_bytes_per_round,
                  "description"_a = plan.describe());
}

void bind_training(py::module_& module) {
  bind_booster(module);
  py::native_enum<Goal>(module, "Goal", "enum.Enum")
      .value("margins", Goal::margins)
      .value("classification", Goal::classification)
      .value("regression", Goal::regression)
      .value("ranking", Goal::ranking)
      .finalize();
  module.def("has_rival_classes", [](const ModelHandle& self) {
    check_classifies(self.model->objective);
    return find_objective(self.model->objective).kind == ObjectiveKind::multiclass;
  });
  module.def("up_to_best", [](const ModelHandle& self) {
    const uint32_t kept = self.model->best_round.value_or(UINT32_MAX - 1) + 1;
    if (kept >= self.model->rounds()) return self;
    return ModelHandle{std::make_shared<const Model>(first_rounds(self.model->parts(), kept))};
  });
  py::class_<Fit>(module, "Fit")
      .def(py::init([](const py::object& given) {
        FitRequest request = request_of(given);
        return without_gil([&] { return std::make_unique<Fit>(std::move(request)); });
      }))
      .def_property_readonly("rounds", &Fit::rounds)
      .def_property_readonly("warning", &Fit::warning)
      .def_property_readonly("booster", [](const Fit& self) { return Stepwise(self.booster()); })
      .def_property_readonly("has_stopped", &Fit::has_stopped)
      .def("step",
           [](Fit& self, const py::handle& custom) {
             const CustomFunctions functions = custom_functions(custom);
             std::vector<std::tuple<std::string, std::string, double>> scores;
             for (const Score& score : without_gil([&] { return self.step(functions); })) {
               scores.emplace_back(score.set, score.metric, score.value);
             }
             return scores;
           })
      .def(
          "finish", [](Fit& self) { self.finish(); }, NoGil())
      .def("close", &Fit::close, NoGil());
  bind_folds(module);
  bind_plans(module);
}

}  // namespace leanboost::python
