#include "plan/arrange.hpp"

#include <algorithm>
#include <tuple>

#include "binning/dataset.hpp"
#include "cluster/cluster.hpp"
#include "grow/grower.hpp"
#include "target_statistics/target_statistics.hpp"

namespace leanboost {
namespace {

constexpr uint64_t kMebibyte = uint64_t{1} << 20;

// Trees that may take more than this grow one at a time, and a limit need not have room for more.
constexpr uint64_t kUsualNodeBytes = 32 * kMebibyte;

// Of histograms, but for trees that a GPU grows whole.
constexpr uint64_t kMostSlots = 2048;

Footprint footprint_of(const RunShape& shape, const Arrangement& arrangement, Bytes limit) {
  Bytes descriptions;
  Bytes targets;
  for (const SetShape& set : shape.sets) {
    descriptions.host += set.description_bytes;
    targets.host += set.placed ? 0 : set.targets.bytes();
  }
  const Bytes borrowed = total_of(shape.borrowed);
  const Bytes messages{shape.message_bytes};
  const Bytes surveyed = borrowed + messages + descriptions + targets;
  const Placement placement = binned_at(shape, arrangement);
  Bytes bins;
  Bytes derived{derived_description_bytes(shape)};
  Bytes values;
  Bytes peak = borrowed + shape.survey_least;
  for (size_t index = 0; index < shape.sets.size(); ++index) {
    const SetShape& set = shape.sets[index];
    values.in(shape.space) += shape.value_bytes(index);
    if (set.derived) derived = derived + BinStore::bytes(*set.derived, arrangement.placement);
    if (set.placed) continue;
    bins = bins + BinStore::bytes(*set.layout, placement);
    const Bytes scratch = encode_scratch(*set.layout, set.table, placement, shape.threads,
                                         shape.space, limit - (surveyed + bins));
    peak = larger_of(peak, surveyed + bins + scratch);
  }

  const Bytes roles{shape.role_bytes()};
  const Bytes held = surveyed + bins + roles + derived;
  const Bytes deriving{derive_scratch(shape, arrangement, (limit - held).host)};
  const Bytes intercept{
      intercept_scratch(shape.task, *shape.params, shape.training.all_rows(), shape.threads)};
  const Bytes reading = shape.foreign_trees ? shape.reading_bytes() : Bytes{};
  const Arena cache = measure_cache(shape, arrangement);
  const Bytes nodes{arrangement.node_bytes};
  const Bytes work = values + larger_of(cache.bytes() + nodes + reading, shape.reading_bytes());
  Footprint footprint{arrangement,
                      larger_of(peak, held + larger_of(larger_of(deriving, intercept), work)),
                      {{"messages between workers", messages},
                       {"bins", bins},
                       {"bins with target statistics", derived},
                       {"cuts and levels", descriptions},
                       {"labels and weights", targets},
                       {"row roles", roles},
                       {"trees being grown", nodes},
                       {"raw values", values},
                       {"reading raw values", reading}}};
  footprint.items.insert(footprint.items.begin(), shape.borrowed.begin(), shape.borrowed.end());
  for (const PlanItem& item : cache.items()) add_item(footprint.items, item);
  std::erase_if(footprint.items, [](const PlanItem& item) { return item.bytes == Bytes{}; });
  return footprint;
}

// Lists the arrangements for one placement of the bins, from the fastest to the smallest.
class Fallbacks {
 public:
  Fallbacks(const RunShape& shape, Placement placement, Bytes limit, bool as_bound)
      : shape_(shape),
        on_gpu_(shape.space == Space::device),
        least_workspaces_(std::max(1U, shape.sketch_columns())),
        step_{placement} {
    const BinLayout& layout = shape.sets[0].grown_layout();
    bool paged = false;
    uint64_t bins = 0;
    for (const SetShape& set : shape.sets) {
      paged =
          paged || set.grown_at(placement) == Placement::spilled || placement == Placement::pinned;
      const BinLayout& own = set.grown_layout();
      bins = std::max(bins, own.bytes());
      const uint64_t row = own.dense_bytes(1) + 4 * own.longest_sparse_row + 16;
      least_page_ = std::max(least_page_, 2 * row + kBinSlack);
    }
    least_page_ = std::max(least_page_, std::clamp<uint64_t>(bins / 256, 4096, kMebibyte));
    if (paged)
      step_.page_bytes = std::max(least_page_, std::min(bins / 2, (on_gpu_ ? 64 : 8) * kMebibyte));
    // A window's columns are contiguous as they are.
    const bool windows = !layout.groups.empty() && layout.groups.back().overlaps;
    step_.column_copy =
        !paged && !windows && (!on_gpu_ || layout.rows * layout.dense_row_bytes > 4 * kMebibyte);

    const auto bytes_with = [&](uint32_t slots) {
      return measure_cache(shape, {placement, 1, slots, 1, step_.page_bytes})
          .bytes()
          .in(shape.space);
    };
    slot_bytes_ = std::max<uint64_t>(1, (bytes_with(34) - bytes_with(2)) / 32);
    const uint64_t spare = as_bound ? 1 : 0;
    // Going deep takes a slot for each layer, which is all that very large slots are given.
    const uint64_t depth = shape.params->max_depth;
    const bool goes_deep = !on_gpu_ && !shape.is_shared() && !paged && depth > 0;
    const uint64_t fewest =
        goes_deep
            ? std::clamp<uint64_t>(std::max(depth, 64 * kMebibyte / slot_bytes_ + spare), 2, 16)
            : 16;
    const uint64_t together = (on_gpu_ ? 1U << 23 : 1U << 20) / std::max<uint64_t>(1, layout.rows);
    const uint64_t workspaces =
        std::min({shape.trees_per_round(), together, uint64_t{on_gpu_ ? 32U : 8U},
                  kUsualNodeBytes / most_node_bytes(shape)});
    const bool symmetric = shape.params->has_symmetric_trees();
    step_.workspaces = symmetric ? 1 : static_cast<uint32_t>(std::max<uint64_t>(1, workspaces));
    if (shape.task.vector_leaves) step_.workspaces = least_workspaces_;
    step_.node_bytes = step_.workspaces * most_node_bytes(shape);
    // A GPU grows by itself only the layers whose histograms all fit at once. Where that can be all
    // of them, as it can to the depth of 10 that is chosen automatically, it has half of its limit.
    const bool whole =
        on_gpu_ && (widest_layer() <= 512 || step_.workspaces * widest_layer() <= kMostSlots);
    const uint64_t allowance =
        on_gpu_ ? std::max(64 * kMebibyte,
                           std::min(limit.device / 2, whole ? kUnlimited : 2 * layout.bytes()))
                : std::max(32 * kMebibyte, layout.bytes() / 2);
    const uint64_t affordable = std::clamp<uint64_t>(allowance / slot_bytes_ + spare, fewest,
                                                     whole ? kUnlimited : kMostSlots);
    step_.slots = static_cast<uint32_t>(std::min(affordable, step_.workspaces * widest_layer()));
    step_.slots = std::max(step_.slots, 2 * least_workspaces_);
    settle();
  }

  [[nodiscard]] const Arrangement& step() const { return step_; }

  // False at the bottom.
  bool descend() {
    const bool pages_shrink = step_.page_bytes > least_page_;
    if (step_.column_copy) {
      step_.column_copy = false;
    } else if (step_.node_bytes > kUsualNodeBytes) {
      step_.node_bytes = kUsualNodeBytes;
    } else if (step_.workspaces > least_workspaces_) {
      step_.workspaces /= 2;
      step_.node_bytes = step_.workspaces * most_node_bytes(shape_);
      step_.slots =
          static_cast<uint32_t>(std::min<uint64_t>(step_.slots, step_.workspaces * widest_layer()));
    } else if (step_.slots > 2 * least_workspaces_ &&
               !(pages_shrink && 2 * step_.page_bytes > step_.slots * slot_bytes_)) {
      step_.slots = std::max(2 * least_workspaces_, step_.slots * 2 / 3);
    } else if (pages_shrink) {
      step_.page_bytes = std::max(least_page_, step_.page_bytes / 2);
    } else {
      return false;
    }
    settle();
    return true;
  }

 private:
  // The most histograms that one tree has a use for.
  [[nodiscard]] uint64_t widest_layer() const {
    const uint32_t depth = shape_.params->max_depth;
    const uint64_t leaves = shape_.max_nodes / 2 + 1;
    return std::max<uint64_t>(
        2, depth == 0 || depth > 32 ? leaves : std::min(leaves, uint64_t{1} << (depth - 1)));
  }

  // A GPU, a cluster and a pass over pages want whole layers. A CPU does better going deep with few
  // nodes, whose histograms are then in cache and not evicted.
  void settle() {
    step_.workspaces = std::min(step_.workspaces, step_.slots / 2);
    step_.batch = step_.slots / 2;
    if (on_gpu_ || shape_.is_shared() || step_.page_bytes > 0) return;
    const uint32_t roomy =
        step_.slots >= step_.workspaces * widest_layer() ? step_.batch : step_.slots / 6;
    step_.batch = std::max(step_.workspaces, std::min<uint32_t>(roomy, 16 * shape_.threads));
  }

  const RunShape& shape_;
  bool on_gpu_;
  uint32_t least_workspaces_;
  Arrangement step_;
  uint64_t least_page_ = 0;
  uint64_t slot_bytes_ = 0;
};

std::vector<Placement> placements(const RunShape& shape) {
  if (shape.space == Space::host) return {Placement::host, Placement::spilled};
  return {Placement::device, Placement::pinned, Placement::spilled};
}

// Level codes are read only while statistics are worked out, so they are the first to be spilled.
std::vector<Arrangement> with_sources(const RunShape& shape, Arrangement arrangement) {
  std::vector<Arrangement> all{arrangement};
  arrangement.source = Placement::spilled;
  if (!shape.statistics.empty()) all.push_back(arrangement);
  return all;
}

// The smallest arrangement for each placement of the bins.
std::vector<Footprint> smallest(const RunShape& shape) {
  std::vector<Footprint> all;
  for (const Placement placement : placements(shape)) {
    Fallbacks fallbacks(shape, placement, {}, false);
    while (fallbacks.descend()) {
    }
    for (const Arrangement& each : with_sources(shape, fallbacks.step())) {
      all.push_back(footprint_of(shape, each, {}));
    }
  }
  std::stable_sort(all.begin(), all.end(), [](const Footprint& a, const Footprint& b) {
    return std::tie(a.peak.device, a.peak.host) < std::tie(b.peak.device, b.peak.host);
  });
  return all;
}

}  // namespace

uint64_t most_node_bytes(const RunShape& shape) {
  const uint64_t most_leaves = shape.params->max_leaves;
  const uint64_t rows = std::max<uint64_t>(1, shape.training.all_rows());
  const uint32_t depth = shape.params->max_depth;
  const uint64_t full = depth == 0 || depth > 40 ? rows : std::min(rows, uint64_t{1} << depth);
  const uint64_t nodes =
      most_leaves == 0 ? shape.max_nodes : 2 * std::min(kSpeculation * most_leaves, full);
  return nodes * NodeRoom::node_bytes(shape.max_set_size);
}

std::optional<Footprint> arrange(const RunShape& shape, Bytes limit, bool as_bound) {
  for (const Placement placement : placements(shape)) {
    Fallbacks fallbacks(shape, placement, limit, as_bound);
    do {
      for (const Arrangement& step : with_sources(shape, fallbacks.step())) {
        Footprint footprint = footprint_of(shape, step, limit);
        if (footprint.peak.within(limit)) return footprint;
      }
    } while (fallbacks.descend());
  }
  return std::nullopt;
}

Arrangement agree_on(const Job& job, Arrangement own) {
  for (uint32_t* count : {&own.workspaces, &own.slots, &own.batch}) {
    *count = static_cast<uint32_t>(least_of(job, *count));
  }
  return own;
}

Footprint least_footprint(const RunShape& shape) { return smallest(shape).front(); }

OutOfMemory shortage_of(const RunShape& shape, Bytes limit) {
  const std::vector<Footprint> all = smallest(shape);
  const bool on_device = all.front().peak.device > limit.device;
  uint64_t needed = on_device ? all.front().peak.device : kUnlimited;
  for (const Footprint& each : all) {
    if (!on_device && each.peak.device <= limit.device) needed = std::min(needed, each.peak.host);
  }
  const Params& params = *shape.params;
  const bool limited = (on_device ? params.device_memory_limit : params.memory_limit) != 0;
  std::string shares;
  for (const auto& [name, bytes] : shape.borrowed) {
    if (on_device || bytes.host <= needed / 4) continue;
    shares += concat("Of that, ", format_bytes(bytes.host), " is for ", name, ". ");
  }
  const bool held = !on_device && std::ranges::any_of(shape.sets, [&](const SetShape& set) {
    return set.placed == Placement::host && set.layout->bytes() > needed / 4;
  });
  return {on_device, needed, on_device ? limit.device : limit.host,
          concat("Even with the bins streamed, training needs that much. ", shares,
                 !limited    ? "Free some memory"
                 : on_device ? "Raise device_memory_limit"
                             : "Raise memory_limit",
                 held ? ", make the Dataset under the same limit" : "",
                 on_device ? ", use the CPU" : "", ", or train on fewer rows.")};
}

}  // namespace leanboost
