#include "exchange/lightgbm_text.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "exchange/exchange.hpp"
#include "model/validate.hpp"

namespace leanboost {
namespace {

constexpr std::string_view kLabels = "pandas_categorical:";

// Takes it off the text, without its end.
std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

[[noreturn]] void refuse_as_cut() {
  throw FormatError("this is not a whole LightGBM text model: it is cut short");
}

}  // namespace

std::string_view lightgbm_frame_levels(std::string_view text) {
  const size_t at = text.rfind(concat("\n", kLabels));
  return at == std::string_view::npos ? "null" : text.substr(at + 1 + kLabels.size());
}

LightgbmText read_lightgbm_text(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (take_line(text) != "tree") {
    throw FormatError("this is not a whole LightGBM text model: its first line is not \"tree\"");
  }
  LightgbmText file;
  file.is_from_python = text.rfind(kLabels) != std::string_view::npos;
  std::vector<double> bytes;  // of each tree's lines, with LightGBM's own line ends
  for (std::string_view line; line != "end of trees"; line = take_line(text)) {
    if (text.empty()) refuse_as_cut();
    if (line.starts_with("Tree=")) {
      file.trees.emplace_back();
      bytes.push_back(0);
    }
    if (!bytes.empty()) bytes.back() += static_cast<double>(line.size() + 1);
    const std::string_view key = line.substr(0, line.find('='));
    const std::string_view value = line.substr(std::min(line.size(), key.size() + 1));
    (file.trees.empty() ? file.header : file.trees.back()).add_text(key, std::string(value));
  }
  const Document* sizes = file.header.find("tree_sizes");
  if (sizes != nullptr && sizes->numbers_in_text(" ") != bytes) {
    refuse_model("its trees do not have the sizes that its header lists");
  }
  constexpr std::string_view kMarked = "[categorical_feature: ";
  for (std::string_view line; !line.starts_with(kLabels); line = take_line(text)) {
    if (line.starts_with(kMarked)) file.marked_columns = line.substr(kMarked.size());
    if (line == "end of parameters") {
      file.may_lack_labels = !text.empty() && text.find(kLabels) == std::string_view::npos;
      break;
    }
    if (text.empty()) refuse_as_cut();
  }
  return file;
}

}  // namespace leanboost
