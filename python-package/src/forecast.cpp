// The forecaster. Its options arrive as a dict of the core's own names.
#include "bindings.hpp"
#include "forecast/forecaster.hpp"
#include "forecast/text_times.hpp"

namespace leanboost::python {
namespace {

struct ForecastCall {
  forecast::Options options;
  forecast::Frames frames;
};

std::shared_ptr<const Table> table_or_null(const TableHandle* handle) {
  return handle == nullptr ? nullptr : handle->table;
}

forecast::Frames make_frames(const TableHandle* series, const TableHandle* statics, bool dated,
                             const py::object& zone) {
  forecast::Frames frames{table_or_null(series), table_or_null(statics), dated};
  if (zone.is_none()) return frames;
  frames.zone = [offsets = keep(zone)](const std::vector<double>& seconds) {
    const GilHeld held;
    return (*offsets)(to_array(seconds)).cast<std::vector<double>>();
  };
  return frames;
}

ForecastCall forecast_call(const py::dict& given, const forecast::Frames& frames) {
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
  read("differences", options.differences);
  read("season_length", options.season_length);
  read("scaling", options.scaling);
  read("quantiles", options.quantiles);
  read("calibration_windows", options.calibration_windows);
  read("rounds", options.rounds);
  Settings settings;
  read("settings", settings);
  options.params = parse_params(settings);
  return {options, frames};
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
                        row_numbers(fitted.rows), fitted.has_ids, fitted.input_size,
                        fitted.differences);
}

py::tuple validate_forecaster(const ForecastCall& call, uint32_t origins, uint32_t step) {
  forecast::Backtest result = without_gil([&] {
    return forecast::cross_validate(call.options, call.frames, origins, step, signals());
  });
  return py::make_tuple(row_numbers(result.rows), row_numbers(result.cutoff_rows),
                        named_arrays(std::move(result.values)), result.has_ids);
}

py::tuple forecast_ahead(const ModelHandle& model, const py::bytes& state,
                         std::optional<uint32_t> h, const forecast::Frames& history,
                         const TableHandle* future, bool future_dated, const Settings& settings) {
  const auto bytes = static_cast<std::string_view>(state);
  const forecast::Request request{.h = h,
                                  .history = history,
                                  .future = table_or_null(future),
                                  .future_dated = future_dated,
                                  .params = parse_params(settings)};
  forecast::Forecast result =
      without_gil([&] { return forecast::predict(*model.model, bytes, request, signals()); });
  return py::make_tuple(to_array(std::move(result.times)), named_arrays(std::move(result.values)),
                        row_numbers(result.rows));
}

}  // namespace

void bind_forecast(py::module_& module) {
  py::class_<forecast::Frames>(module, "ForecastFrames").def(py::init(&make_frames));
  py::class_<ForecastCall>(module, "ForecastCall")
      .def(py::init(&forecast_call))
      .def("fit", &fit_forecaster)
      .def("cross_validate", &validate_forecaster)
      .def("plan", [](const ForecastCall& call) {
        return describe_plan(
            without_gil([&] { return forecast::plan(call.options, call.frames, signals()); }));
      });
  module.def("forecast", &forecast_ahead);
  module.def("read_text_times", [](const std::vector<std::string>& texts, const std::string& name) {
    forecast::TextTimes times = forecast::read_text_times(texts, name);
    return py::make_tuple(to_array(std::move(times.seconds)), times.zoned);
  });
}

}  // namespace leanboost::python
