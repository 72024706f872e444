// A model in R is an ALTLIST whose first element is an external pointer to the core's Model.
//
// R saves an external pointer without its address but with its protected slot. That slot holds a
// lazy raw vector, which serialises the model only when R asks for its bytes. A pointer that has
// been read back is thus empty, with plain bytes in the slot, and is refilled on first use. This
// holds even once R has turned the ALTLIST into an ordinary list, as `m$note <- 1` does.
#include "model_handle.h"

#include <R_ext/Altrep.h>

#include <algorithm>

namespace leanboost::r {
namespace {

constexpr const char* kModelTag = "leanboost model";

R_altrep_class_t lazy_bytes_class;
R_altrep_class_t model_list_class;

// The lazy bytes: data1 is the handle; data2 is NULL, then their count or the bytes themselves.

SEXP lazy_serialize(SEXP lazy) {
  BEGIN_RCPP
  return guarded([&] { return model_bytes(*model_of(R_altrep_data1(lazy)), SavedAs::object); });
  END_RCPP
}

SEXP lazy_unserialize(SEXP /*altrep_class*/, SEXP bytes) { return bytes; }

R_xlen_t lazy_length(SEXP lazy) {
  if (R_altrep_data2(lazy) == R_NilValue) {
    const auto count = static_cast<double>(Rf_xlength(lazy_serialize(lazy)));
    R_set_altrep_data2(lazy, Rf_ScalarReal(count));
  }
  SEXP known = R_altrep_data2(lazy);
  return TYPEOF(known) == RAWSXP ? Rf_xlength(known) : static_cast<R_xlen_t>(Rf_asReal(known));
}

void* lazy_cells(SEXP lazy, Rboolean /*writeable*/) {
  if (TYPEOF(R_altrep_data2(lazy)) != RAWSXP) R_set_altrep_data2(lazy, lazy_serialize(lazy));
  return RAW(R_altrep_data2(lazy));
}

void fill_model(SEXP handle, ModelPtr model) {
  fill(handle, std::move(model));
  R_SetExternalPtrProtected(handle, R_new_altrep(lazy_bytes_class, handle, R_NilValue));
}

// The list: data1 is an ordinary list of its elements. Reading one back loads this package, so
// predict() finds its method in a process that never called library().

SEXP wrap_list(SEXP elements) {
  const Rcpp::Shield<SEXP> shield(elements);
  return R_new_altrep(model_list_class, elements, R_NilValue);
}

R_xlen_t list_length(SEXP list) { return Rf_xlength(R_altrep_data1(list)); }
SEXP list_element(SEXP list, R_xlen_t at) { return VECTOR_ELT(R_altrep_data1(list), at); }
void set_list_element(SEXP list, R_xlen_t at, SEXP value) {
  SET_VECTOR_ELT(R_altrep_data1(list), at, value);
}
const void* list_cells_or_null(SEXP list) { return DATAPTR_RO(R_altrep_data1(list)); }
void* list_cells(SEXP list, Rboolean /*writeable*/) {
  return const_cast<void*>(list_cells_or_null(list));
}
SEXP list_state(SEXP list) { return R_altrep_data1(list); }
SEXP list_unserialize(SEXP /*altrep_class*/, SEXP elements) { return wrap_list(elements); }
// Copies share the Model, which never changes.
SEXP list_duplicate(SEXP list, Rboolean deep) {
  SEXP elements = R_altrep_data1(list);
  return wrap_list(deep != 0 ? Rf_duplicate(elements) : Rf_shallow_duplicate(elements));
}

}  // namespace

Rcpp::RObject model_bytes(const Model& model, SavedAs form) {
  const std::string bytes = serialize(model, form);
  Rcpp::RObject result = allocate(RAWSXP, bytes.size());
  std::copy(bytes.begin(), bytes.end(), RAW(result));
  return result;
}

ModelPtr model_from_bytes(SEXP bytes) {
  if (TYPEOF(bytes) != RAWSXP) throw FormatError("This object does not hold a model.");
  return deserialize(
      {static_cast<const char*>(cells(bytes)), static_cast<size_t>(Rf_xlength(bytes))});
}

Rcpp::RObject make_model_handle(ModelPtr model) {
  Rcpp::RObject handle = R_MakeExternalPtr(nullptr, Rf_install(kModelTag), R_NilValue);
  fill_model(handle, std::move(model));
  return handle;
}

ModelPtr model_of(SEXP handle) {
  ModelPtr model = held_by<const Model>(handle, kModelTag);
  if (!model) {
    model = model_from_bytes(R_ExternalPtrProtected(handle));
    fill_model(handle, model);
  }
  return model;
}

}  // namespace leanboost::r

using namespace leanboost::r;

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_list(SEXP elements) { return wrap_list(Rf_shallow_duplicate(elements)); }

// [[Rcpp::init]]
void register_model_classes(DllInfo* dll) {
  lazy_bytes_class = R_make_altraw_class("leanboost_bytes", "leanboost", dll);
  R_set_altrep_Length_method(lazy_bytes_class, lazy_length);
  R_set_altrep_Serialized_state_method(lazy_bytes_class, lazy_serialize);
  R_set_altrep_Unserialize_method(lazy_bytes_class, lazy_unserialize);
  R_set_altvec_Dataptr_method(lazy_bytes_class, lazy_cells);

  model_list_class = R_make_altlist_class("leanboost_model", "leanboost", dll);
  R_set_altrep_Length_method(model_list_class, list_length);
  R_set_altrep_Serialized_state_method(model_list_class, list_state);
  R_set_altrep_Unserialize_method(model_list_class, list_unserialize);
  R_set_altrep_Duplicate_method(model_list_class, list_duplicate);
  R_set_altvec_Dataptr_method(model_list_class, list_cells);
  R_set_altvec_Dataptr_or_null_method(model_list_class, list_cells_or_null);
  R_set_altlist_Elt_method(model_list_class, list_element);
  R_set_altlist_Set_elt_method(model_list_class, set_list_element);
}
