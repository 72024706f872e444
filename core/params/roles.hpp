// What parameters are for, as their rows in the table say.
#pragma once
#include "params/params.hpp"

namespace leanboost {

// Whether the trees depend on the seed.
bool uses_seed(const Params& params);

// Those of these canonical settings that say where and within what limits work runs. They are all
// that prediction takes.
Settings resource_settings(const Settings& given);

// Those that a training cache is made for. The others may change from round to round.
Settings cache_settings(const Settings& given);

// The name of a parameter that is set to what vector leaves cannot do, or nothing.
std::string_view conflict_with_vector_leaves(const Params& params);

// Neither a parameter, nor a slip for one, nor another library's name for one.
bool is_unlike_any_parameter(std::string_view name);

}  // namespace leanboost
