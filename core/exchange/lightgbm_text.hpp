// The lines of LightGBM's model file.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "exchange/document.hpp"

namespace leanboost {

// Each Document has a member for each of its lines, with the text after the "=".
struct LightgbmText {
  Document header;
  std::vector<Document> trees;
  std::string marked_columns;  // the parameter categorical_feature
  // It ends where Python would have gone on with a frame's labels.
  bool may_lack_labels = false;
  bool is_from_python = false;
};

// Throws FormatError for any other text, and for one that is cut short.
LightgbmText read_lightgbm_text(std::string_view text);

}  // namespace leanboost
