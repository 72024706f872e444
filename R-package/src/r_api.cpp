#include "r_api.h"

#include <algorithm>
#include <cstring>

#include "memory/budget.hpp"
#include "platform/spill_file.hpp"
#include "runtime/runtime.hpp"

namespace leanboost::r {

void signal_condition() {
  const auto signal = [](const char* kind, const char* message, SEXP fields = R_NilValue) {
    const Rcpp::Function raise = Rcpp::Environment::namespace_env("leanboost")["raise"];
    raise(kind, string(message), fields);
  };
  const auto shortage = [](double needed, double available, bool on_device) {
    return Rcpp::List::create(Rcpp::_["needed"] = needed, Rcpp::_["available"] = available,
                              Rcpp::_["on_device"] = on_device);
  };
  try {
    throw;
  } catch (const OutOfMemory& error) {
    signal("out_of_memory", error.what(),
           shortage(static_cast<double>(error.needed), static_cast<double>(error.available),
                    error.on_device));
  } catch (const std::bad_alloc&) {
    signal("out_of_memory", "The system has no more memory to give.",
           shortage(NA_REAL, NA_REAL, false));
  } catch (const InvalidArgument& error) {
    signal("invalid_argument", error.what());
  } catch (const InvalidState& error) {
    signal("invalid_state", error.what());
  } catch (const FormatError& error) {
    signal("format_error", error.what());
  } catch (const FileError& error) {
    signal("file_error", error.what());
  } catch (const DeviceError& error) {
    signal("device_error", error.what());
  } catch (const std::exception& error) {
    signal("internal_error", error.what());
  }
}

Rcpp::RObject allocate(SEXPTYPE type, size_t length) {
  return Rcpp::unwindProtect([&] { return Rf_allocVector(type, static_cast<R_xlen_t>(length)); });
}

Rcpp::RObject numbers(std::span<const double> values) {
  Rcpp::RObject result = allocate(REALSXP, values.size());
  std::copy(values.begin(), values.end(), REAL(result));
  return result;
}

Rcpp::RObject strings(std::span<const std::string> values) {
  Rcpp::RObject result = allocate(STRSXP, values.size());
  Rcpp::unwindProtect([&] {
    R_xlen_t at = 0;
    for (const std::string& value : values) {
      SET_STRING_ELT(result, at++,
                     Rf_mkCharLenCE(value.data(), static_cast<int>(value.size()), CE_UTF8));
    }
    return R_NilValue;
  });
  return result;
}

const void* cells(SEXP vector) {
  const void* data = DATAPTR_OR_NULL(vector);
  if (data == nullptr) {
    Rcpp::unwindProtect([&] {
      data = DATAPTR_RO(vector);
      return R_NilValue;
    });
  }
  return data;
}

std::span<const double> doubles(SEXP vector) {
  if (TYPEOF(vector) != REALSXP) throw InvalidArgument("Expected a vector of doubles.");
  return {static_cast<const double*>(cells(vector)), static_cast<size_t>(Rf_xlength(vector))};
}

std::string utf8(SEXP element) {
  if (Rf_getCharCE(element) == CE_BYTES) {
    throw InvalidArgument("Text marked as \"bytes\" cannot be read: declare its Encoding().");
  }
  const void* mark = vmaxget();
  std::string text = Rf_translateCharUTF8(element);
  vmaxset(mark);
  return text;
}

std::vector<std::string> utf8_strings(SEXP vector) {
  if (TYPEOF(vector) != STRSXP) return {};
  const auto* elements = static_cast<const SEXP*>(cells(vector));
  std::vector<std::string> result(Rf_xlength(vector));
  std::transform(elements, elements + result.size(), result.begin(), utf8);
  return result;
}

SEXP element(SEXP list, const char* name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); ++i) {
    if (std::strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(list, i);
  }
  return R_NilValue;
}

Settings read_settings(SEXP settings) {
  const std::vector<std::string> names = utf8_strings(Rf_getAttrib(settings, R_NamesSymbol));
  const std::vector<std::string> values = utf8_strings(settings);
  Settings result;
  for (size_t i = 0; i < values.size(); ++i) result.emplace_back(names.at(i), values[i]);
  return result;
}

Rcpp::RObject write_settings(const Settings& settings) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const auto& [name, value] : settings) {
    names.push_back(name);
    values.push_back(value);
  }
  Rcpp::RObject result = strings(values);
  result.attr("names") = strings(names);
  return result;
}

}  // namespace leanboost::r

using namespace leanboost;
using namespace leanboost::r;
using Rcpp::_;

// [[Rcpp::export(rng = false)]]
SEXP cpp_format_numbers(SEXP values) {
  return guarded([&] {
    std::vector<std::string> texts;
    for (const double value : doubles(values)) texts.push_back(format_number(value));
    return strings(texts);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_format_bytes(double bytes) {
  return guarded([&] { return string(format_bytes(static_cast<uint64_t>(bytes))); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_canonical_settings(SEXP settings) {
  return guarded([&] { return write_settings(to_settings(read_params(settings))); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_spill_folder(SEXP given) {
  return guarded([&] { return string(spill_folder(utf8_strings(given).at(0))); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_parameter_table() {
  return guarded([&] {
    Rcpp::List table;
    for (const ParameterInfo& info : parameter_table()) {
      table.push_back(
          Rcpp::List::create(_["aliases"] = strings(info.aliases), _["type"] = info.type,
                             _["shapes_model"] = info.shapes_model),
          info.name);
    }
    return table;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_memory_usage() {
  return guarded([&] {
    const MemoryUsage usage = memory_usage();
    return Rcpp::List::create(_["host_bytes"] = static_cast<double>(usage.held.host),
                              _["device_bytes"] = static_cast<double>(usage.held.device),
                              _["peak_host_bytes"] = static_cast<double>(usage.peak.host),
                              _["peak_device_bytes"] = static_cast<double>(usage.peak.device));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_reset_peak_memory() { reset_peak_memory(); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_build_info() {
  return guarded([&] {
    const BuildInfo info = build_info();
    const auto text_or_na = [](const std::string& text) {
      return text.empty() ? Rcpp::String(NA_STRING) : Rcpp::String(text);
    };
    return Rcpp::List::create(_["cuda"] = info.cuda, _["gpus"] = info.gpus, _["simd"] = info.simd,
                              _["threads"] = info.threads,
                              _["cuda_version"] = text_or_na(info.cuda_version),
                              _["driver_cuda_version"] = text_or_na(info.driver_cuda_version),
                              _["gpu_problem"] = text_or_na(info.gpu_problem));
  });
}
