#include "collector.h"

#include <algorithm>

#include "base/error.hpp"
#include "leanboost_types.h"
#include "memory/budget.hpp"
#include "model/model.hpp"

namespace leanboost::r {
namespace {

constexpr uint64_t kLeastGrowth = 16'000'000;
constexpr uint64_t kBytesPerCell = 56;

// Only R's own thread comes here.
uint64_t held_at_call = 0;
uint64_t newest = 0;     // the last handle's bytes, which are taken to be in use
uint64_t survivors = 0;  // the other bytes, at their lowest since the last collection
uint64_t r_cells = 0;    // R's own objects at that collection; its time follows their count

uint64_t native_bytes() {
  const Bytes working = memory_usage().held;
  return working.host + working.device + all_model_bytes();
}

uint64_t older_bytes(uint64_t held) { return held - std::min(held, newest); }

// Returns whether any native memory was freed.
bool collect() {
  const uint64_t before = native_bytes();
  const Rcpp::Function gc("gc", R_BaseNamespace);
  const Rcpp::NumericVector usage = gc(Rcpp::_["verbose"] = false);
  r_cells = static_cast<uint64_t>(usage[0]);
  held_at_call = native_bytes();
  survivors = older_bytes(held_at_call);
  return held_at_call < before;
}

}  // namespace

void collect_if_grown() {
  held_at_call = native_bytes();
  const uint64_t older = older_bytes(held_at_call);
  survivors = std::min(survivors, older);
  // Growth by a share of what is alive keeps the time spent collecting in proportion to the work.
  if (older - survivors > std::max({kLeastGrowth, survivors / 2, r_cells * kBytesPerCell / 4})) {
    collect();
  }
}

void note_new_handle() {
  const uint64_t held = native_bytes();
  newest = held - std::min(held, held_at_call);
}

bool freed_memory_for_error() {
  try {
    throw;
  } catch (const OutOfMemory&) {
    return collect();
  } catch (const std::bad_alloc&) {
    return collect();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace leanboost::r
