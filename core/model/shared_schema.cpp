#include "model/shared_schema.hpp"

#include <functional>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/hash.hpp"
#include "platform/fork_safe_lock.hpp"

namespace leanboost {
namespace {

struct LiveSchemas {
  std::unordered_map<uint64_t, std::weak_ptr<const Schema>> by_hash;
  size_t sweep_at = 64;  // the count at which the dead are next removed
};

// Never destroyed, as a model may outlive this library's statics.
LiveSchemas* const live = new LiveSchemas;  // NOLINT(*-throwing-static-initialization)

uint64_t hash_schema(const Schema& schema, const std::vector<uint32_t>& described) {
  const std::hash<std::string_view> hash_text;
  uint64_t hash =
      hash_of(schema.features.size(), bits_as<uint64_t>(schema.missing), schema.absent_is_missing);
  for (const uint32_t column : described) {
    const Feature& feature = schema.features[column];
    hash = hash_of(hash, column, hash_text(feature.name), feature.kind, feature.origin);
    for (const auto& level : feature.levels) hash = hash_of(hash, hash_text(level));
  }
  for (const auto& [column, own] : schema.container.declared) {
    for (const auto& label : own.labels) hash = hash_of(hash, column, hash_text(label));
  }
  return hash;
}

std::shared_ptr<const Schema> recall(uint64_t hash) {
  const auto lock = fork_safe_lock();
  const auto found = live->by_hash.find(hash);
  return found == live->by_hash.end() ? nullptr : found->second.lock();
}

void remember(uint64_t hash, const std::shared_ptr<const Schema>& schema) {
  const auto lock = fork_safe_lock();
  live->by_hash[hash] = schema;
  if (live->by_hash.size() < live->sweep_at) return;
  std::erase_if(live->by_hash, [](const auto& entry) { return entry.second.expired(); });
  live->sweep_at = 2 * live->by_hash.size() + 64;
}

}  // namespace

std::shared_ptr<const Schema> shared_schema(std::shared_ptr<const Schema> schema) {
  const std::vector<uint32_t> described = schema->features.described_columns();
  const uint64_t hash = hash_schema(*schema, described);
  if (auto known = recall(hash);
      known && (known == schema || (*known == *schema && known->container == schema->container &&
                                    known->seen == schema->seen))) {
    return known;
  }
  if (described.size() < schema->features.held_count()) {
    schema = std::make_shared<const Schema>(Schema{
        schema->features.without_plain(), schema->named, schema->missing, schema->absent_is_missing,
        schema->periods_are_ordinals, schema->is_imported, schema->container, schema->seen});
  }
  remember(hash, schema);
  return schema;
}

}  // namespace leanboost
