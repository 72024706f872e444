// The forecaster. A call is the list that forecast_call() makes.
#include "data.h"
#include "forecast/forecaster.hpp"
#include "forecast/text_times.hpp"
#include "model_handle.h"

namespace leanboost::r {
namespace {

std::shared_ptr<const Table> optional_table(SEXP frame) {
  return Rf_isNull(frame) != 0 ? nullptr : Reader::table(frame);
}

forecast::Options read_options(SEXP call) {
  const auto count = [&](const char* name) {
    return static_cast<uint32_t>(Rf_asInteger(element(call, name)));
  };
  const auto texts = [&](const char* name) { return utf8_strings(element(call, name)); };
  const auto given = [&](const char* name) { return Rf_isNull(element(call, name)) == 0; };
  const auto count_if_given = [&](const char* name) {
    return given(name) ? std::optional(count(name)) : std::nullopt;
  };
  std::optional<std::vector<uint32_t>> lags;
  if (given("differences")) {
    const std::span<const double> own = doubles(element(call, "differences"));
    lags.emplace(own.begin(), own.end());
  }
  const std::span<const double> quantiles = doubles(element(call, "quantiles"));
  return {.h = count("h"),
          .input_size = count_if_given("input_size"),
          .id = texts("id").at(0),
          .time = texts("time").at(0),
          .target = texts("target").at(0),
          .statics = texts("statics"),
          .past = texts("past"),
          .future = texts("future"),
          .calendar = given("calendar") ? std::optional(texts("calendar")) : std::nullopt,
          .differences = lags,
          .season_length = count_if_given("season_length"),
          .scaling = given("scaling") ? std::optional(texts("scaling").at(0)) : std::nullopt,
          .quantiles = {quantiles.begin(), quantiles.end()},
          .calibration_windows = count("calibration_windows"),
          .rounds = count_if_given("rounds"),
          .params = read_params(element(call, "settings"))};
}

forecast::Frames read_frames(SEXP call) {
  forecast::Frames frames{optional_table(element(call, "df")),
                          optional_table(element(call, "static_df")),
                          Rf_asLogical(element(call, "dated")) == TRUE};
  SEXP zone = element(call, "zone_offsets");
  if (Rf_isNull(zone) != 0) return frames;
  frames.zone = [zone](const std::vector<double>& seconds) {
    const Rcpp::RObject offsets = Rcpp::Function(zone)(numbers(seconds));
    const std::span<const double> values = doubles(offsets);
    return std::vector(values.begin(), values.end());
  };
  return frames;
}

Rcpp::RObject rows_from_one(const std::vector<uint32_t>& rows) {
  Rcpp::RObject result = allocate(INTSXP, rows.size());
  int* out = INTEGER(result);
  for (const uint32_t row : rows) *out++ = static_cast<int>(row) + 1;
  return result;
}

Rcpp::RObject named_columns(const forecast::Values& values) {
  Rcpp::RObject result = allocate(VECSXP, values.columns.size());
  R_xlen_t index = 0;
  for (const auto& column : values.columns) SET_VECTOR_ELT(result, index++, numbers(column));
  Rf_setAttrib(result, R_NamesSymbol, strings(values.names));
  return result;
}

}  // namespace
}  // namespace leanboost::r

using namespace leanboost;
using namespace leanboost::r;
using Rcpp::_;

// [[Rcpp::export(rng = false)]]
SEXP cpp_forecast_fit(SEXP call) {
  return guarded([&] {
    const auto fitted = forecast::fit(read_options(call), read_frames(call), r_interrupt());
    const Rcpp::RObject state = allocate(RAWSXP, fitted.state.size());
    std::copy(fitted.state.begin(), fitted.state.end(), RAW(state));
    return Rcpp::List::create(_["handle"] = make_model_handle(fitted.model), _["state"] = state,
                              _["rows"] = rows_from_one(fitted.rows), _["has_ids"] = fitted.has_ids,
                              _["input_size"] = static_cast<int>(fitted.input_size),
                              _["differences"] = Rcpp::IntegerVector(fitted.differences.begin(),
                                                                     fitted.differences.end()));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_forecast_predict(SEXP model, SEXP state, SEXP call) {
  return guarded([&] {
    if (TYPEOF(state) != RAWSXP) throw FormatError("This object does not hold a forecaster.");
    const std::string_view bytes(static_cast<const char*>(cells(state)), Rf_xlength(state));
    const forecast::Request request{
        .h = Rf_asInteger(element(call, "h")),
        .history = read_frames(call),
        .history_name = "newdata",
        .future = optional_table(element(call, "future_df")),
        .future_dated = Rf_asLogical(element(call, "future_dated")) == TRUE,
        .params = read_params(element(call, "settings"))};
    const auto result = forecast::predict(*model_of(model), bytes, request, r_interrupt());
    return Rcpp::List::create(_["times"] = numbers(result.times),
                              _["values"] = named_columns(result.values),
                              _["rows"] = rows_from_one(result.rows));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_read_text_times(SEXP texts, SEXP column) {
  return guarded([&] {
    const auto times = forecast::read_text_times(utf8_strings(texts), utf8_strings(column).at(0));
    return Rcpp::List::create(_["seconds"] = numbers(times.seconds), _["zoned"] = times.zoned);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_forecast_cv(SEXP call, int origins, int step) {
  return guarded([&] {
    const auto result = forecast::cross_validate(read_options(call), read_frames(call), origins,
                                                 step, r_interrupt());
    return Rcpp::List::create(_["rows"] = rows_from_one(result.rows),
                              _["cutoff_rows"] = rows_from_one(result.cutoff_rows),
                              _["has_ids"] = result.has_ids,
                              _["values"] = named_columns(result.values));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_forecast_plan(SEXP call) {
  return guarded([&] {
    return write_plan(forecast::plan(read_options(call), read_frames(call), r_interrupt()));
  });
}
