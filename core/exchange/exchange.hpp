// Models of other libraries, as docs/moving-models.md describes them. A damaged model is a
// FormatError, and one that the other side cannot express is an InvalidArgument.
#pragma once
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "exchange/document.hpp"
#include "model/model.hpp"

namespace leanboost {

using Labels = std::vector<std::string>;  // a column's levels, by their codes in the other library

// What the other library's model does not say.
struct ImportOptions {
  std::vector<std::pair<std::string, Labels>> levels;  // by a column's name, or its number from 0
  double missing = std::numeric_limits<double>::quiet_NaN();
  bool up_to_best = false;  // drop the rounds after XGBoost's best_iteration
  Classes classes;
};

struct Imported {
  ModelPtr model;
  std::string warning;  // or empty
};

// From XGBoost's JSON model, and from LightGBM's JSON dump.
Imported from_xgboost(const Document& document, const ImportOptions& options);
Imported from_lightgbm(const Document& document, const ImportOptions& options);

struct ExportOptions {
  bool labels = true;  // of the levels; Treelite refuses a model that holds them
  // For sparse input, whose absent cells XGBoost reads as missing: missing values go as zero does.
  bool sparse = false;
};

Document to_xgboost(const Model& model, const ExportOptions& options);
// The codes that to_xgboost gives a column's levels.
Labels xgboost_levels(const Feature& feature);

}  // namespace leanboost
