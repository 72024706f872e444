#include "params/roles.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "params/objective_names.hpp"
#include "params/table.hpp"

namespace leanboost {
namespace {

using parameters::entries;

bool has(size_t row, uint8_t traits) { return (entries()[row].traits & traits) != 0; }

Params those_with(Params params, parameters::Trait trait, bool wanted) {
  for (size_t row = 0; row < entries().size(); ++row) {
    if (has(row, trait) != wanted) params.given.reset(row);
  }
  return overlay({}, params);
}

}  // namespace

bool uses_seed(const Params& params) {
  for (size_t row = 0; row < entries().size(); ++row) {
    if (has(row, parameters::kSamples) && is_changed(params, row)) return true;
  }
  return params.grow_policy == GrowPolicy::mixed;
}

Params resources_of(const Params& params) {
  return those_with(params, parameters::kResource, true);
}

Params after_call(const Params& params) { return those_with(params, parameters::kOfCall, false); }

bool is_same(const Params& a, const Params& b) {
  return std::ranges::all_of(entries(), [&](const parameters::Entry& entry) {
    return entry.values.field == nullptr || entry.values.field->equal(a, b);
  });
}

bool has_same_cache(const Params& now, const Params& next) {
  // An objective may have a default of its own, which a 0 turns off.
  bool same = now.is_given(&Params::max_delta_step) == next.is_given(&Params::max_delta_step) &&
              (now.is_given(&Params::gamma) == next.is_given(&Params::gamma) ||
               !has_own_default(now.objective, "gamma"));
  for (size_t row = 0; row < entries().size(); ++row) {
    const parameters::Field* field = entries()[row].values.field;
    if (field == nullptr || has(row, parameters::kPerRound) || field->equal(now, next)) continue;
    same = false;
    if (!has(row, parameters::kOfCall)) continue;
    throw InvalidArgument(concat(entries()[row].name, " cannot change in the middle of training"));
  }
  return same;
}

void update_in_place(Params& now, const Params& next) {
  for (const parameters::Entry& entry : entries()) {
    const parameters::Field* field = entry.values.field;
    if (field != nullptr && !field->equal(now, next)) field->copy(next, now);
  }
  now.given = next.given;
}

void check_use(const Params& params, Use use) {
  for (size_t row = 0; row < entries().size(); ++row) {
    if (!is_changed(params, row)) continue;
    if (use != Use::dataset) {
      const std::string why = refusals_of(entries()[row])[static_cast<size_t>(use)];
      if (!why.empty()) throw InvalidArgument(why);
    } else if (!has(row, parameters::kOfData)) {
      throw InvalidArgument(
          concat(entries()[row].name, " is not part of a dataset: give it to the training call"));
    }
  }
}

}  // namespace leanboost
