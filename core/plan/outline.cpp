#include "plan/outline.hpp"

#include <algorithm>

#include "table/stream.hpp"

namespace leanboost {

TargetOutline outline_of(const Data& data) {
  if (const DatasetPtr* binned = std::get_if<DatasetPtr>(&data)) {
    const TargetShape& shape = (*binned)->targets.shape;
    return {shape.bounds ? 1 : shape.label_columns, shape.groups > 0, shape.margin_is_offset};
  }
  const auto& [table, given] = std::get<RawData>(data);
  const StreamedTable* streamed = as_streamed(table.get());
  const StoredTargets stored = streamed != nullptr ? streamed->targets : StoredTargets{};
  const bool offset = !given.offset.empty() || !stored.offset.empty();
  return {given.bounds || stored.bounds ? 1 : std::max(given.labels.size(), stored.labels.size()),
          given.query_ids || given.group_sizes || stored.query_ids,
          offset && given.base_margin.empty() && stored.base_margin.empty()};
}

}  // namespace leanboost
