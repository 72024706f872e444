// Decides from its columns' types what kind of feature each is, and in what order the levels of an
// ordered one go.
#pragma once
#include "binning/schema_finder.hpp"

namespace leanboost {

struct FoundTypes {
  // The categorical features whose columns are mere text: neither categories nor marked as such.
  std::vector<uint32_t> plain_text;
};

// Sets each feature's kind and kind of level, the levels of ordered ones, and `long_integers`.
// `found.schema` has the table's columns, with those that the caller marked already categorical.
// On a cluster it is collective.
FoundTypes find_types(Job& job, const Table& table, FoundSchema& found);

}  // namespace leanboost
