// Prints docs/parameters.md from the parameter table.
#include <cstdio>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "params/params.hpp"

namespace {

using leanboost::concat;
using leanboost::ParameterInfo;

constexpr std::string_view kIntroduction = R"(# Parameters

<!-- Written by `make docs` from core/params/table.cpp. Edit the table, not this page. -->

Names and defaults are XGBoost's, and are the same in R and Python. A dot may stand for an
underscore, as in `max.depth`. A name that is not here, a value out of range, or two settings that
conflict are an error that says which.
)";

std::string section(std::string_view title, std::string_view about, bool shapes_model,
                    bool for_compatibility) {
  std::string text = concat("\n## ", title, "\n\n", about, "\n\n",
                            "| name | default | values | meaning |\n|---|---|---|---|\n");
  for (const ParameterInfo& row : leanboost::parameter_table()) {
    if (row.shapes_model != shapes_model || row.for_compatibility != for_compatibility) continue;
    text += concat("| `", row.name, "`");
    for (const std::string& alias : row.aliases) text += concat(", `", alias, "`");
    text += concat(" | ", row.default_value.empty() ? "unset" : row.default_value, " | ", row.range,
                   " | ", row.help);
    for (const std::string& refusal : row.refusals) text += " It" + refusal.substr(row.name.size());
    text += " |\n";
  }
  return text;
}

}  // namespace

int main() {
  const std::string page = concat(
      kIntroduction,
      section("What is learnt", "A model stores those of these that differ from their defaults.",
              true, false),
      section("Evaluation and resources",
              "None of these is stored in the model, and only `class_weight` changes a tree.",
              false, false),
      section("For scripts written for XGBoost",
              "These are accepted with the values shown, and refused with any other.", false,
              true));
  return std::fputs(page.c_str(), stdout) < 0 ? 1 : 0;
}
