#include "memory/arena.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.hpp"

namespace leanboost {
namespace {

// A memory checker sees an overrun only at the end of an allocation.
bool separates_arrays() {
#ifdef __SANITIZE_ADDRESS__
  return true;
#else
  return std::getenv("LEANBOOST_SEPARATE_ARRAYS") != nullptr;
#endif
}

}  // namespace

void add_item(std::vector<PlanItem>& items, const PlanItem& item) {
  const auto same = std::find_if(items.begin(), items.end(),
                                 [&](const PlanItem& other) { return other.name == item.name; });
  if (same == items.end()) return items.push_back(item);
  same->bytes = same->bytes + item.bytes;
}

Arena::Arena(const Job& job, const Arena& measured)
    : work_(measured.work_), job_(&job), capacity_(measured.used_), separate_(separates_arrays()) {
  if (separate_) return;
  for (const Space space : {Space::host, Space::pinned, Space::device}) {
    blocks_.emplace_back(job, space, capacity_[static_cast<size_t>(space)]);
  }
}

void* Arena::take_bytes(Space space, std::string_view name, uint64_t bytes) {
  if (bytes == 0) return nullptr;
  const auto index = static_cast<size_t>(space);
  const uint64_t padded = round_up<uint64_t>(bytes, 256);
  const uint64_t offset = std::exchange(used_[index], used_[index] + padded);
  if (job_ == nullptr) {
    PlanItem item{name, {}};
    item.bytes.in(space) = padded;
    add_item(items_, item);
    return nullptr;
  }
  if (used_[index] > capacity_[index]) throw Error(concat("internal: ", name, " was not planned"));
  if (separate_) {
    padding_.emplace_back(job_->budget, space, padded - bytes);
    return blocks_.emplace_back(*job_, space, bytes).data();
  }
  return blocks_[index].data() + offset;
}

}  // namespace leanboost
