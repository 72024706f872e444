// The Booster, and the caller's own objectives and metrics.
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
                             to_array(std::move(rows.labels)), to_array(std::move(rows.weights)),
                             to_array(std::move(rows.group_sizes)));
}

// For calls that prediction makes. The GIL is kept unless they must wait, which is quicker, and
// means that no fork by another thread finds the Booster locked.
template <class Call>
auto briefly(const Stepwise& self, const Call& call) {
  if (const auto turn = self.booster().try_turn()) return call();
  return without_gil(call);
}

std::vector<DatasetPtr> opened(const std::vector<DatasetHandle>& handles) {
  std::vector<DatasetPtr> sets;
  sets.reserve(handles.size());
  for (const DatasetHandle& handle : handles) sets.push_back(handle.open());
  return sets;
}

FitRequest request_for(DatasetPtr training, const Settings& defaults, bool custom) {
  return {.params = parse_params(defaults),
          .inputs = {std::move(training)},
          .custom_objective = custom,
          .interrupt = signals()};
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
  module.def("is_parameter", [](const std::string& name) {
    return std::ranges::any_of(parameter_table(), [&](const ParameterInfo& each) {
      return each.name == name || std::ranges::count(each.aliases, name) > 0;
    });
  });
  module.def("is_unlike_any_parameter", &is_unlike_any_parameter);
  module.def("resource_settings", [](const Settings& settings) {
    return to_settings(resources_of(parse_params(settings)));
  });
  py::class_<Stepwise>(module, "Booster")
      .def(py::init([](const ModelHandle* model, const Settings& settings) {
        return Stepwise(std::make_shared<Booster>(model_of(model), parse_params(settings)));
      }))
      .def("use",
           [](Stepwise& self, const std::vector<DatasetHandle>& handles, const Settings& defaults) {
             const std::vector<DatasetPtr> sets = opened(handles);
             FitRequest request = request_for(sets.at(0), defaults, false);
             for (size_t at = 1; at < sets.size(); ++at) {
               request.inputs.evals.push_back({concat("cache_", at), sets[at]});
             }
             without_gil([&] { self.use(std::move(request), false); });
           })
      // A Booster goes on with a Dataset that was closed meanwhile.
      .def("step",
           [](Stepwise& self, const DatasetHandle& data, const Settings& defaults,
              const py::handle& custom) {
             const CustomFunctions functions = custom_functions(custom);
             const FitRequest request = request_for(data.dataset, defaults, !custom.is_none());
             return without_gil([&] {
               self.train_on(request);
               return self.step(functions);
             });
           })
      .def("score",
           [](Stepwise& self, const std::vector<DatasetHandle>& handles, const py::handle& custom) {
             const CustomFunctions functions = custom_functions(custom);
             const std::vector<DatasetPtr> sets = opened(handles);
             return without_gil([&] { return self.score(sets, functions, signals()); });
           })
      .def("known_predictions",
           [](Stepwise& self, const DatasetHandle& handle, bool as_margins) -> py::object {
             const DatasetPtr data = handle.open();
             Booster& booster = self.booster();
             if (!briefly(self, [&] { return booster.is_training(); })) return py::none();
             auto values =
                 without_gil([&] { return booster.known_predictions(*data, as_margins); });
             if (!values) return py::none();
             return to_array(*std::move(values));
           })
      .def("reset", &Stepwise::finish, NoGil())
      .def(
          "is_training", [](const Stepwise& self) { return self.booster().is_training(); }, NoGil())
      .def(
          "set_params",
          [](Stepwise& self, const Settings& changes) {
            self.booster().set_params(parse_params(changes));
          },
          NoGil())
      .def(
          "set_notes",
          [](Stepwise& self, const Booster::Notes& notes) { self.booster().set_notes(notes); },
          NoGil())
      .def(
          "set_model",
          [](Stepwise& self, const ModelHandle& model) { self.set_model(model.model); }, NoGil())
      .def("given",
           [](const Stepwise& self) {
             return to_settings(briefly(self, [&] { return self.booster().given(); }));
           })
      .def("pending",
           [](const Stepwise& self) {
             return briefly(self, [&] { return self.booster().pending(); });
           })
      .def("notes",
           [](const Stepwise& self) {
             return briefly(self, [&] { return self.booster().notes(); });
           })
      .def("rounds",
           [](const Stepwise& self) {
             return briefly(self, [&] { return self.booster().rounds(); });
           })
      .def("model", [](const Stepwise& self) {
        ModelPtr model = briefly(self, [&] { return self.model(); });
        return model ? std::optional(ModelHandle{std::move(model)}) : std::nullopt;
      });
}

}  // namespace leanboost::python
