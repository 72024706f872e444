#pragma once
#include <span>
#include <string>
#include <string_view>

namespace leanboost {

// The type of a column whose values are these texts of key=value folders, by Arrow's name for it:
// "int64", "double", "bool", "date32", "timestamp[us]", "timestamp[ns]" or "string". " UTC" follows
// for times that say their zone. A number's text must be one that would be written again, so that
// shop=001 and version=1.10 stay text.
std::string_view partition_type(std::span<const std::string> texts);

}  // namespace leanboost
