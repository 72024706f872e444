// The Booster, its plan, and cross-validation.
#include "dataset.hpp"
#include "fit/automatic.hpp"
#include "fit/cross_validation.hpp"

namespace leanboost::python {
namespace {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;
using RowNumbers = py::array_t<uint32_t, py::array::c_style | py::array::forcecast>;
using NamedSets = std::vector<std::pair<std::string, py::object>>;

// Python's arguments outlive the call, and with them the arrays that raw data points into.
Data data_of(const py::handle& given) {
  if (py::isinstance<HeldData>(given)) return given.cast<const HeldData&>().data;
  return given.cast<const DatasetHandle&>().open();
}

TrainingInputs inputs_of(const py::object& training, const NamedSets& evals, double holdout) {
  TrainingInputs inputs{.training = data_of(training), .holdout_fraction = holdout};
  for (const auto& [name, data] : evals) {
    inputs.evals.push_back({name, data.is_none() ? std::nullopt : std::optional(data_of(data))});
  }
  if (holdout != 0) inputs.holdout_name = concat("validation_", evals.size());
  return inputs;
}

ModelPtr model_of(const ModelHandle* handle) { return handle == nullptr ? nullptr : handle->model; }

// A Booster of Python's own, or one of cross-validation's, lent for the length of a hook.
struct Trainer {
  std::shared_ptr<Booster> booster;

  // Without the GIL, since the Booster's lock may be held by a thread that is waiting for it.
  template <class Body>
  auto run(const Body& body) const {
    const std::shared_ptr<Booster> held = booster;
    if (!held) throw InvalidState("a fold's Booster can be used only while its callback runs");
    return without_gil([&] { return body(*held); });
  }
};

Trainer start_training(const Settings& settings, const py::object& training, const NamedSets& evals,
                       double holdout, const ModelHandle* start, const py::object& peers) {
  TrainingInputs inputs = inputs_of(training, evals, holdout);
  Interrupt interrupt = signals();
  join_cluster(peers, inputs, interrupt);
  return {without_gil(
      [&] { return std::make_shared<Booster>(settings, inputs, model_of(start), interrupt); })};
}

// A method of the Booster as a method of the Trainer.
template <auto method, class... Arguments>
auto forward(const Trainer& self, Arguments... arguments) {
  return self.run([&](Booster& booster) { return (booster.*method)(arguments...); });
}

template <auto method, class... Arguments>
py::array_t<double> forward_array(const Trainer& self, Arguments... arguments) {
  return to_array(forward<method>(self, arguments...));
}

void step_from(const Trainer& self, const Doubles& gradients, const Doubles& hessians,
               bool weighted) {
  const std::span g(gradients.data(), static_cast<size_t>(gradients.size()));
  const std::span h(hessians.data(), static_cast<size_t>(hessians.size()));
  self.run([&](Booster& booster) { booster.step(g, h, weighted); });
}

py::object call_with_fold(const py::object& hook, Booster& booster) {
  const auto lent = std::make_shared<Trainer>();
  lent->booster = {std::shared_ptr<Booster>(), &booster};
  const auto take_back = [](Trainer* trainer) { trainer->booster = nullptr; };
  const std::unique_ptr<Trainer, decltype(take_back)> loan(lent.get(), take_back);
  return hook(lent);
}

py::tuple run_folds(const Settings& settings, const DatasetHandle& handle,
                    const std::vector<Fold>& folds, uint32_t rounds, const py::object& step,
                    const py::object& evaluate, const py::object& after_round) {
  const CvHooks hooks{
      .step =
          [&](Booster& booster) {
            const GilHeld gil;
            call_with_fold(step, booster);
          },
      .evaluate =
          [&](Booster& booster) {
            const GilHeld gil;
            return call_with_fold(evaluate, booster).cast<std::vector<Score>>();
          },
      .after_round =
          [&](uint32_t round, const std::vector<Score>& mean, const std::vector<double>& sd) {
            const GilHeld gil;
            return after_round(round, std::vector(mean), sd).cast<bool>();
          }};
  const DatasetPtr dataset = handle.open();
  const CvResult result = without_gil(
      [&] { return cross_validate(settings, dataset, folds, rounds, hooks, signals()); });
  std::vector<ModelHandle> models;
  models.reserve(result.models.size());
  for (const ModelPtr& model : result.models) models.push_back({model});
  return py::make_tuple(result.mean, result.sd, result.best_round, models);
}

void bind_folds(py::module_& module) {
  py::class_<Fold>(module, "Fold")
      .def(py::init([](const RowNumbers& train, const RowNumbers& test) {
        return Fold{.test = {test.data(), test.data() + test.size()},
                    .train = {train.data(), train.data() + train.size()}};
      }));
  module.def("make_folds", [](const DatasetHandle& handle, uint32_t count, bool stratified,
                              bool shuffle, uint64_t seed, const HeldColumn* groups) {
    FoldOptions options{.count = count, .stratified = stratified, .shuffle = shuffle, .seed = seed};
    if (groups != nullptr) options.groups = groups->column;
    const DatasetPtr dataset = handle.open();
    return without_gil([&] { return make_folds(*dataset, options); });
  });
  module.def("cross_validate", &run_folds);
}

void bind_plans(py::module_& module) {
  module.def("choose_settings", [](const Settings& settings, const py::object& training,
                                   const NamedSets& evals, double holdout, const ModelHandle* start,
                                   const py::object& peers) {
    TrainingInputs inputs = inputs_of(training, evals, holdout);
    Interrupt interrupt = signals();
    join_cluster(peers, inputs, interrupt);
    const Choice choice =
        without_gil([&] { return choose_settings(settings, inputs, model_of(start), interrupt); });
    return std::pair(choice.settings, choice.rounds);
  });
  module.def("plan_data", [](bool automatic, const Settings& settings, const py::object& training,
                             const NamedSets& evals, double holdout, const ModelHandle* start) {
    const TrainingInputs inputs = inputs_of(training, evals, holdout);
    return describe_plan(without_gil([&] {
      return automatic ? plan_automatic(settings, inputs, model_of(start), signals())
                       : plan(settings, inputs, model_of(start), signals());
    }));
  });
  module.def("plan_shape", [](bool automatic, const Settings& settings, uint64_t rows,
                              uint64_t columns, uint32_t classes, uint32_t targets,
                              uint64_t eval_rows, bool weighted, bool double_labels) {
    const DataShape shape{rows, columns, classes, targets, eval_rows, weighted, double_labels};
    return describe_plan(without_gil(
        [&] { return automatic ? plan_automatic(settings, shape) : plan(settings, shape); }));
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
  py::class_<Score>(module, "Score")
      .def(py::init<std::string, std::string, double, bool>())
      .def_readonly("set", &Score::set)
      .def_readonly("metric", &Score::metric)
      .def_readonly("value", &Score::value);
  py::class_<Trainer, std::shared_ptr<Trainer>>(module, "Trainer")
      .def(py::init(&start_training))
      .def("step", [](const Trainer& self) { self.run([](Booster& booster) { booster.step(); }); })
      .def("step_from", &step_from)
      .def("reset", &forward<&Booster::reset>)
      .def("is_training", &forward<&Booster::is_training>)
      .def("set_params", &forward<&Booster::set_params, Settings>)
      .def("set_names", &forward<&Booster::set_names>)
      .def("rows", &forward<&Booster::rows, int>)
      .def("margins", &forward_array<&Booster::margins, int, bool>)
      .def("labels", &forward_array<&Booster::labels, int>)
      .def("weights", &forward_array<&Booster::weights, int>)
      .def("evaluate", &forward<&Booster::evaluate>)
      .def("record", &forward<&Booster::record, std::vector<Score>>)
      .def("rounds", &forward<&Booster::rounds>)
      .def("model", [](const Trainer& self) { return ModelHandle{forward<&Booster::model>(self)}; })
      .def("finish",
           [](const Trainer& self) { return ModelHandle{forward<&Booster::finish>(self)}; });
  bind_folds(module);
  bind_plans(module);
}

}  // namespace leanboost::python
