// What the parameter table asks of the objectives. objectives/registry.cpp answers from their
// declarations, so that the table keeps no list of them.
#pragma once
#include <string_view>

namespace leanboost {

// Separated by spaces.
std::string_view objective_names();

bool has_own_default(std::string_view objective, std::string_view parameter);

}  // namespace leanboost
