// What parameters are for, as their rows in the table say.
#pragma once
#include "params/params.hpp"

namespace leanboost {

// Whether the trees depend on the seed.
bool uses_seed(const Params& params);

// Those that say where and within what limits work runs. They are all that prediction takes.
Params resources_of(const Params& params);

// Without those that hold for one training call alone, such as early stopping.
Params after_call(const Params& params);

// In every value, whichever were given.
bool is_same(const Params& a, const Params& b);

// Whether a training cache that was made for `now` serves for `next`. Throws InvalidArgument if
// they differ in what holds for a whole call.
bool has_same_cache(const Params& now, const Params& next);

// Copies only the fields that differ, so that a training cache may point into the others.
void update_in_place(Params& now, const Params& next);

// The entry points that do not take every parameter.
enum class Use { stepwise, forecast, cluster, dataset };

// Throws InvalidArgument, with the reason, for a parameter that this entry point cannot honour.
void check_use(const Params& params, Use use);

// Neither a parameter, nor a slip for one, nor another library's name for one.
bool is_unlike_any_parameter(std::string_view name);

}  // namespace leanboost
