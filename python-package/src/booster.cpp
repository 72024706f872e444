// The Booster, and the caller's own objectives and metrics.
#include "fit/stepwise.hpp"
#include "params/roles.hpp"
#include "training.hpp"

namespace leanboost::python {
namespace {

std::vector<double> values_of(const py::handle& array) {
  const auto cells = array.cast<Doubles>();
  return {cells.data(), cells.data() + cells.size()};
}

py::object call_with(const py::handle& custom, const char* method, CustomRows rows) {
  return custom.attr(method)(rows.set, rows.rows, to_array(std::move(rows.predictions)),
                             to_array(std::move(rows.labels)), to_array(std::move(rows.weights)));
}

// For calls that prediction makes. The GIL is kept unless they must wait, which is quicker, and
// means that no fork by another thread finds the Booster locked.
template <class Call>
auto briefly(const Booster& booster, const Call& call) {
  if (const auto turn = booster.try_turn()) return call();
  return without_gil(call);
}

std::vector<DatasetPtr> opened(const std::vector<DatasetHandle>& handles) {
  std::vector<DatasetPtr> sets;
  sets.reserve(handles.size());
  for (const DatasetHandle& handle : handles) sets.push_back(handle.open());
  return sets;
}

// A Booster goes on with a Dataset that was closed meanwhile.
void train_on(Booster& self, const DatasetHandle* data, const Settings& defaults, bool custom) {
  const DatasetPtr training = data == nullptr ? nullptr : data->dataset;
  const StepwiseCall call{defaults, signals()};
  without_gil([&] { use_training_set(self, training, custom, call); });
}

}  // namespace

CustomFunctions custom_functions(py::handle custom) {
  if (custom.is_none()) return {};
  CustomFunctions functions{
      .objective_weighs = custom.attr("objective_weighs").cast<bool>(),
      .metrics_take_margins = custom.attr("metrics_take_margins").cast<bool>(),
      .has_datasets = py::len(custom.attr("datasets")) > 0};
  if (!custom.attr("objective").is_none()) {
    functions.objective = [custom](CustomRows rows) {
      const GilHeld gil;
      const py::tuple given = call_with(custom, "derivatives", std::move(rows));
      return Derivatives{values_of(given[0]), values_of(given[1])};
    };
  }
  if (py::len(custom.attr("metrics")) > 0) {
    functions.metrics = [custom](CustomRows rows) {
      const GilHeld gil;
      return call_with(custom, "values", std::move(rows))
          .cast<std::vector<std::pair<std::string, double>>>();
    };
  }
  return functions;
}

void bind_booster(py::module_& module) {
  py::class_<Score>(module, "Score")
      .def_readonly("set", &Score::set)
      .def_readonly("metric", &Score::metric)
      .def_readonly("value", &Score::value);
  module.def("is_unlike_any_parameter", &is_unlike_any_parameter);
  module.def("resource_settings", [](const Settings& settings) {
    return resource_settings(parse_params(settings).given);
  });
  py::class_<Booster, std::shared_ptr<Booster>>(module, "Booster")
      .def(py::init([](const ModelHandle* model, const Settings& settings) {
        return std::make_shared<Booster>(model_of(model), settings);
      }))
      .def("use",
           [](Booster& self, const std::vector<DatasetHandle>& handles, const Settings& defaults) {
             const StepwiseCall call{defaults, signals()};
             std::vector<DatasetPtr> sets = opened(handles);
             without_gil([&] { use_datasets(self, std::move(sets), false, call); });
           })
      .def("train_on", &train_on)
      .def("step",
           [](Booster& self, const py::handle& custom) {
             const CustomFunctions functions = custom_functions(custom);
             without_gil([&] { add_round(self, functions); });
           })
      .def("score",
           [](Booster& self, const std::vector<DatasetHandle>& handles, const Settings& defaults,
              const py::handle& custom) {
             const CustomFunctions functions = custom_functions(custom);
             const StepwiseCall call{defaults, signals()};
             const std::vector<DatasetPtr> sets = opened(handles);
             return without_gil([&] { return score_datasets(self, sets, functions, call); });
           })
      .def("known_predictions",
           [](Booster& self, const DatasetHandle& handle, bool as_margins) -> py::object {
             const DatasetPtr data = handle.open();
             if (!briefly(self, [&] { return self.is_training(); })) return py::none();
             auto values = without_gil([&] { return self.known_predictions(*data, as_margins); });
             if (!values) return py::none();
             return to_array(*std::move(values));
           })
      .def("reset", &Booster::reset, NoGil())
      .def("is_training", &Booster::is_training, NoGil())
      .def("set_params", &Booster::set_params, NoGil())
      .def("set_notes", &Booster::set_notes, NoGil())
      .def(
          "set_model", [](Booster& self, const ModelHandle& model) { self.set_model(model.model); },
          NoGil())
      .def("given", [](const Booster& self) { return briefly(self, [&] { return self.given(); }); })
      .def("notes", [](const Booster& self) { return briefly(self, [&] { return self.notes(); }); })
      .def("rounds",
           [](const Booster& self) { return briefly(self, [&] { return self.rounds(); }); })
      .def("model", [](const Booster& self) {
        ModelPtr model = briefly(self, [&] { return self.model(); });
        return model ? std::optional(ModelHandle{std::move(model)}) : std::nullopt;
      });
}

}  // namespace leanboost::python
