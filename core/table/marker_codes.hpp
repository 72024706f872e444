// XGBoost compares `missing` with a category's code, and leanboost with its label.
#pragma once
#include <algorithm>
#include <cmath>
#include <string>

#include "base/error.hpp"
#include "model/schema.hpp"
#include "table/levels.hpp"

namespace leanboost {

// Says why the two would read a column differently, or is empty.
inline std::string marker_among_codes(const Schema& schema, double marker) {
  if (!(marker >= 0) || marker != std::floor(marker)) return {};
  for (const uint32_t column : schema.features.described_columns()) {
    const Feature& feature = schema.features[column];
    const auto declared = schema.container.declared.find(column);
    const bool is_declared = declared != schema.container.declared.end();
    const size_t codes = (is_declared ? declared->second.labels : feature.levels).size();
    const bool has_labels = feature.takes_only_categories ||
                            std::ranges::any_of(feature.levels, [](const std::string& level) {
                              return !parse_number_label(level);
                            });
    if (!has_labels || marker >= static_cast<double>(codes)) continue;
    return concat("its marker of missing values, ", marker, ", is also the code of a level of ",
                  schema.named ? concat("column '", feature.name, "'")
                               : concat("column ", column + 1, " (counting from 1)"),
                  ", which XGBoost reads as missing");
  }
  return {};
}

}  // namespace leanboost
