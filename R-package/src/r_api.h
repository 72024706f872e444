// Calling R from C++ and back without skipping a destructor.
#pragma once
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "collector.h"
#include "leanboost_types.h"
#include "params/params.hpp"

namespace leanboost::r {

// Signals the exception being handled as an R condition.
void signal_condition();

// Runs `body`, and once more if it lacked memory that unreachable handles were holding.
template <class Body>
SEXP with_collection(const Body& body) {
  collect_if_grown();
  try {
    return body();
  } catch (const std::exception&) {
    if (!freed_memory_for_error()) throw;
    try {
      return body();
    } catch (const InvalidState&) {  // NOLINT(bugprone-empty-catch)
      // The first failure reset a booster, and is the one to report.
    }
    throw;
  }
}

// Wraps the body of every exported function. R's own errors and interrupts pass through.
template <class Body>
SEXP guarded(const Body& body) {
  try {
    return with_collection(body);
  } catch (const std::exception&) {
    signal_condition();
    return R_NilValue;
  }
}

// R allocations whose failure unwinds the C++ stack.
Rcpp::RObject allocate(SEXPTYPE type, size_t length);
Rcpp::RObject numbers(std::span<const double> values);
Rcpp::RObject strings(std::span<const std::string> values);
inline Rcpp::RObject string(const std::string& value) { return strings({&value, 1}); }

// A vector's cells, expanded first if it is a compact or lazy one.
const void* cells(SEXP vector);
std::span<const double> doubles(SEXP vector);
// Of one element of a character vector.
std::string utf8(SEXP element);
std::vector<std::string> utf8_strings(SEXP vector);
// R_NilValue if the list has no such element.
SEXP element(SEXP list, const char* name);

// Settings are a named character vector in R.
Settings read_settings(SEXP settings);
inline Params read_params(SEXP settings) { return parse_params(read_settings(settings)); }
Rcpp::RObject write_settings(const Settings& settings);

inline Interrupt r_interrupt() { return Interrupt(&Rcpp::checkUserInterrupt); }

// A handle is an external pointer to a shared_ptr, tagged with what it is. It is empty once
// released, and after being saved and read back.
template <class T>
void release(SEXP handle) noexcept {
  const std::unique_ptr<std::shared_ptr<T>> slot(
      static_cast<std::shared_ptr<T>*>(R_ExternalPtrAddr(handle)));
  R_ClearExternalPtr(handle);
}

template <class T>
void fill(SEXP handle, std::shared_ptr<T> value) {
  // Not at exit, when CUDA may be gone already.
  R_RegisterCFinalizerEx(handle, &release<T>, FALSE);
  R_SetExternalPtrAddr(handle, new std::shared_ptr<T>(std::move(value)));
  note_new_handle();
}

template <class T>
Rcpp::RObject make_handle(const char* tag, std::shared_ptr<T> value) {
  Rcpp::RObject handle = R_MakeExternalPtr(nullptr, Rf_install(tag), R_NilValue);
  fill(handle, std::move(value));
  return handle;
}

// Null if the handle is empty.
template <class T>
std::shared_ptr<T> held_by(SEXP handle, const char* tag) {
  if (TYPEOF(handle) != EXTPTRSXP || R_ExternalPtrTag(handle) != Rf_install(tag)) {
    throw InvalidArgument(concat("This is not a ", tag, "."));
  }
  const auto* slot = static_cast<std::shared_ptr<T>*>(R_ExternalPtrAddr(handle));
  return slot != nullptr ? *slot : nullptr;
}

}  // namespace leanboost::r
