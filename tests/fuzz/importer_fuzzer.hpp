// Any bytes are refused with the documented errors, or give a model that can be saved and loaded.
#pragma once
#include "base/error.hpp"
#include "check.hpp"
#include "exchange/exchange.hpp"
#include "model/format.hpp"
#include "model/inspect.hpp"

namespace leanboost::test {

template <class Import>
void try_import(const Import& import) {
  ModelPtr model;
  try {
    model = import().model;
  } catch (const FormatError&) {
    return;
  } catch (const InvalidArgument&) {
    return;
  }
  const std::string saved = serialize(*model, SavedAs::object);
  check(serialize(*deserialize(saved), SavedAs::object) == saved, "it loads as it was saved");
  node_table(*model);
  if (model->schema->features.size() > saved.size()) return;  // an export lists every column
  try {
    to_xgboost(*model, {});
  } catch (const InvalidArgument&) {
    return;
  }
}

}  // namespace leanboost::test
