// The forecaster. Its options arrive as a dict of the core's own names.
#include "bindings.hpp"
#include "forecast/forecaster.hpp"

namespace leanboost::python {
namespace {

struct ForecastCall {
  forecast::Options options;
  forecast::Frames frames;
};

ForecastCall forecast_call(const py::dict& given, const TableHandle& series,
                           const TableHandle* statics, bool dated) {
  forecast::Options options;
  const auto read = [&]<class T>(const char* name, T& field) { field = given[name].cast<T>(); };
  read("h", options.h);
  read("input_size", options.input_size);
  read("id", options.id);
  read("time", options.time);
  read("target", options.target);
  read("statics", options.statics);
  read("past", options.past);
  read("future", options.future);
  read("calendar", options.calendar);
  read("scaling", options.scaling);
  read("quantiles", options.quantiles);
  read("calibration_windows", options.calibration_windows);
  read("rounds", options.rounds);
  read("settings", options.settings);
  return {options, {series.table, statics == nullptr ? nullptr : statics->table, dated}};
}

py::array_t<uint32_t> row_numbers(const std::vector<uint32_t>& rows) {
  return py::array_t<uint32_t>(static_cast<py::ssize_t>(rows.size()), rows.data());
}

py::dict named_arrays(forecast::Values values) {
  py::dict arrays;
  for (size_t i = 0; i < values.names.size(); ++i) {
    arrays[values.names[i].c_str()] = to_array(std::move(values.columns[i]));
  }
  return arrays;
}

py::tuple fit_forecaster(const ForecastCall& call) {
  const forecast::Fitted fitted =
      without_gil([&] { return forecast::fit(call.options, call.frames, signals()); });
  return py::make_tuple(ModelHandle{fitted.model}, py::bytes(fitted.state),
                        row_numbers(fitted.rows));
}

py::tuple validate_forecaster(const ForecastCall& call, uint32_t origins, uint32_t step) {
  forecast::Backtest result = without_gil([&] {
    return forecast::cross_validate(call.options, call.frames, origins, step, signals());
  });
  return py::make_tuple(row_numbers(result.rows), row_numbers(result.cutoff_rows),
                        named_arrays(std::move(result.values)));
}

py::tuple forecast_ahead(const ModelHandle& model, const py::bytes& state,
                         const TableHandle* future, bool dated, const Settings& settings) {
  const auto bytes = static_cast<std::string_view>(state);
  forecast::Forecast result = without_gil([&] {
    const Table* table = future == nullptr ? nullptr : future->table.get();
    return forecast::predict(*model.model, bytes, table, dated, settings, signals());
  });
  return py::make_tuple(to_array(std::move(result.times)), named_arrays(std::move(result.values)));
}

}  // namespace

void bind_forecast(py::module_& module) {
  py::class_<ForecastCall>(module, "ForecastCall")
      .def(py::init(&forecast_call))
      .def("fit", &fit_forecaster)
      .def("cross_validate", &validate_forecaster)
      .def("plan", [](const ForecastCall& call) {
        return describe_plan(
            without_gil([&] { return forecast::plan(call.options, call.frames, signals()); }));
      });
  module.def("forecast", &forecast_ahead);
}

}  // namespace leanboost::python
