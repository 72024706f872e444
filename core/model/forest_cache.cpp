#include "model/forest_cache.hpp"

#include <utility>

#include "model/paths.hpp"
#include "model/tree_tops.hpp"
#include "platform/fork_safe_lock.hpp"

namespace leanboost {
namespace {

struct AllForests {
  std::list<ForestCache*> with_tables;  // the last used first
  uint64_t forest_bytes = 0;
  uint64_t table_bytes = 0;
};

// Never destroyed, as a model may outlive this library's statics.
AllForests* const all = new AllForests;  // NOLINT(*-throwing-static-initialization)

}  // namespace

uint64_t ForestCache::Tables::bytes() const {
  return (paths ? paths->bytes() : 0) + (tops ? tops->bytes() : 0);
}

ForestCache::ForestCache(uint64_t forest_bytes) : forest_bytes_(forest_bytes) {
  const auto lock = fork_safe_lock();
  all->forest_bytes += forest_bytes_;
}

ForestCache::~ForestCache() {
  const auto lock = fork_safe_lock();
  all->forest_bytes -= forest_bytes_;
  if (place_) drop();
}

ForestCache::Tables ForestCache::find() {
  const auto lock = fork_safe_lock();
  if (place_) mark_used();
  return tables_;
}

void ForestCache::keep(const Tables& added) {
  const auto lock = fork_safe_lock();
  mark_used();
  all->table_bytes -= tables_.bytes();
  if (added.paths) tables_.paths = added.paths;
  if (added.tops) tables_.tops = added.tops;
  all->table_bytes += tables_.bytes();
  while (all->table_bytes - tables_.bytes() > all->forest_bytes / 8) {
    all->with_tables.back()->drop();
  }
}

void ForestCache::mark_used() {
  std::list<ForestCache*>& order = all->with_tables;
  if (place_) {
    order.splice(order.begin(), order, *place_);
  } else {
    place_ = order.insert(order.begin(), this);
  }
}

void ForestCache::drop() {
  all->with_tables.erase(*std::exchange(place_, std::nullopt));
  all->table_bytes -= std::exchange(tables_, {}).bytes();
}

}  // namespace leanboost
