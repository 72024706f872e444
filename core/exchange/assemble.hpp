// Makes a model of trees whose nodes, and whose levels, are numbered in another library's way.
#pragma once
#include <map>
#include <optional>

#include "base/limits.hpp"
#include "exchange/exchange.hpp"

namespace leanboost {

// No level has this code. It stands in for an empty set, which XGBoost cannot load.
constexpr uint32_t kNoLevel = kMaxBins;

struct ForeignNode {
  uint32_t left = 0;  // 0 for a leaf, as the root is nobody's child
  uint32_t right = 0;
  uint32_t feature = 0;
  bool missing_left = false;
  double threshold = 0;                        // lower values go left
  std::optional<std::vector<uint32_t>> codes;  // instead of a threshold: those that go left
  double value = 0;                            // of a leaf
  std::vector<float> vector;                   // or its values
  double gain = 0;
  double cover = 0;

  // Makes what went left go right, and the reverse.
  void swap_children() {
    std::swap(left, right);
    missing_left = !missing_left;
  }
};

struct ForeignModel {
  // All but the schema, classes and trees. The settings leave out the objective.
  ModelParts parts;
  Schema schema;  // all but its features
  size_t columns = 0;
  // Those that are not plain. Levels are in the order of their codes, or else the codes are labels.
  std::map<uint32_t, Feature> features;
  std::vector<uint32_t> given_levels;  // the columns whose levels the options gave
  std::vector<std::vector<ForeignNode>> trees;
  bool unknown_codes_are_missing = false;  // so that only the codes in splits need be levels

  // Adds the columns, which `names` is empty or names, and gives them the levels of the options.
  void set_columns(size_t count, const Labels& names, const ImportOptions& options);
  // Gives a column the labels that the other library kept from a data frame, and which it applies
  // to a data frame alone.
  void set_labels(uint32_t column, DeclaredLevels declared);
  // Settles the first code of a column whose levels the options gave: theirs, or else the one that
  // the model `shows`. Returns it, and throws InvalidArgument if there is neither.
  int set_first_code(uint32_t column, std::optional<int> shows, const ImportOptions& options);
};

// Validates the result as loading does.
Imported assemble_model(ForeignModel foreign, const ImportOptions& options);

// A column, for messages.
std::string name_of(const Schema& schema, size_t column);

// Throws InvalidArgument.
[[noreturn]] void refuse_import(std::string_view reason);

}  // namespace leanboost
