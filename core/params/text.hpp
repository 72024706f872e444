// The text forms of values, as params.hpp describes them. No locale affects them.
#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace leanboost::text {

std::string_view trim(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

// Each reader gives nothing if the whole of the text is not such a value.

std::optional<double> read_number(std::string_view text);
// Any signed or unsigned 64-bit integer, as its bits. "1e+05" and "3.0" are integers too.
std::optional<uint64_t> read_bits(std::string_view text);
std::optional<bool> read_flag(std::string_view text);
// "2GB", "512MiB" or "2e9". Infinity is 0, which stands for no limit.
std::optional<uint64_t> read_bytes(std::string_view text);

using List = std::vector<std::string>;
std::optional<List> read_list(std::string_view text);
// Empty inner lists are left out.
std::optional<std::vector<List>> read_lists(std::string_view text);

// Without brackets, and with quotes only where an item needs them.
std::string write_list(std::span<const std::string> items);

}  // namespace leanboost::text
