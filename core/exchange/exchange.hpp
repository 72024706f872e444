// Models of other libraries, as docs/moving-models.md describes them. A damaged model is a
// FormatError, and one that the other side cannot express is an InvalidArgument.
#pragma once
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exchange/document.hpp"
#include "exchange/level_codes.hpp"
#include "model/model.hpp"

namespace leanboost {

// What the other library's model does not say.
struct ImportOptions {
  std::vector<std::pair<std::string, Labels>> levels;  // by a column's name, or its number from 0
  std::vector<Labels> frame_levels;  // of a LightGBM model: see lightgbm_frame_levels
  double missing = std::numeric_limits<double>::quiet_NaN();
  bool up_to_best = false;  // drop the rounds after XGBoost's best_iteration
  Classes classes;
  std::optional<int> first_code;  // of `levels`: 0 or 1
};

struct Imported {
  ModelPtr model;
  std::string warning;  // or empty
};

// From XGBoost's JSON model.
Imported from_xgboost(const Document& document, const ImportOptions& options);

// From the text of LightGBM's model file.
Imported from_lightgbm(std::string_view text, const ImportOptions& options);
// The JSON in that text that lists the labels of each category of a pandas frame, or "null".
std::string_view lightgbm_frame_levels(std::string_view text);

struct ExportOptions {
  bool labels = true;  // of the levels; Treelite refuses a model that holds them
  // For sparse input, whose absent cells XGBoost reads as missing: missing values go as zero does.
  // Unset, it is whether the model was trained on such input.
  std::optional<bool> sparse;
  bool numbers_are_codes = false;  // see LevelCodes
  bool drops_missing = false;      // XGBoost keeps `missing` with the data, and not with the model
  bool keeps_classes = false;      // in attributes, which only leanboost reads
  bool keeps_best = false;         // even where the model predicts with later rounds too
};

Document to_xgboost(const Model& model, const ExportOptions& options);

}  // namespace leanboost
