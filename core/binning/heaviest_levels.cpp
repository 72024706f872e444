#include "binning/heaviest_levels.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/limits.hpp"
#include "cluster/cluster.hpp"
#include "table/levels.hpp"

namespace leanboost {
namespace {

// For all the counters of a pass, even with no limit, and for each one, even under a low limit.
constexpr uint64_t kMostBytes = uint64_t{256} << 20;
constexpr uint64_t kLeastBytes = uint64_t{256} << 10;

constexpr uint64_t kUsualMostLevels = uint64_t{1} << 22;
constexpr uint64_t kMostRareLevels = 64;

bool outweighs(uint64_t weight, std::string_view label, uint64_t other_weight,
               std::string_view other) {
  return weight != other_weight ? weight > other_weight : label < other;
}

double size_of(HashRange range) { return static_cast<double>(range.last - range.first) + 1; }

}  // namespace

// By default a level needs two rows. Whole weights stand for repeated rows, and any others for one.
LevelRule level_rule(const Job& job, const Params& params, bool goes_on, RowWeights& weights) {
  // A model's statistics keep their levels, so new ones can only serve in sets.
  const uint64_t limit = params.target_statistics == 0 || goes_on ? kMaxBins : kMaxLevels;
  if (params.max_categories != 0) return {std::min<uint64_t>(params.max_categories, limit)};
  if (weights.weights != nullptr) {
    const bool whole = std::all_of(weights.weights, weights.weights + weights.rows, [](float each) {
      return each == std::floor(each) && each <= 0x1p20F;
    });
    weights.scale = any_worker(job, !whole) ? 0 : 1;
  }
  return {std::min(kUsualMostLevels, limit), 2};
}

HeaviestLevels::HeaviestLevels(Job& job, std::vector<std::vector<std::string>*> levels,
                               LevelRule rule)
    : job_(job),
      rule_(rule),
      elastic_(std::in_place, *job.budget, Bytes{}),
      candidates_(job.budget, Space::host, 0),
      columns_(levels.size()) {
  const uint64_t share = std::max(kLeastBytes, room() / std::max<size_t>(1, levels.size()));
  for (size_t index = 0; index < levels.size(); ++index) {
    Tallied& column = columns_[index];
    column.levels = levels[index];
    column.done = column.levels->size() >= rule.most;
    if (!column.done) column.counter.emplace(job.budget, share);
  }
}

// The other half is for the labels that are kept. On a cluster a counter is held twice while it is
// merged, and all workers take one room, so that they make the same passes.
uint64_t HeaviestLevels::room() const {
  const uint64_t parts = job_.cluster ? 4 : 2;
  return least_of(job_, std::min(kMostBytes, job_.budget->left(Space::host) / parts));
}

// All workers add the same labels in the same order, so their counters narrow alike.
void HeaviestLevels::merge_workers(Tallied& column) {
  const LabelCounter& own = *column.counter;
  const HashRange range{own.range().first, least_of(job_, own.range().last)};
  LabelCounter all(job_.budget, own.most_bytes(), range);
  const auto take = [&](bool /*own*/, uint64_t weight, std::string_view label) {
    all.add(label, weight);
  };
  Sharing sharing(job_, take);
  for (size_t index = 0; index < own.size(); ++index) {
    const std::string_view label = own.label(index);
    if (hash_label(label) <= all.range().last) sharing.put(own.weight(index), label);
  }
  sharing.finish();
  column.counter.emplace(std::move(all));
}

bool HeaviestLevels::end_pass() {
  for (Tallied& column : columns_) {
    if (!column.counter) continue;
    if (job_.cluster) merge_workers(column);
    keep_heaviest(column);
    const HashRange counted = column.counter->range();
    const uint64_t bytes = column.counter->bytes();
    column.least_bytes = std::max(column.least_bytes, std::min(bytes, kLeastBytes));
    column.bytes_per_hash = static_cast<double>(bytes) / size_of(counted);
    column.done = counted.last == column.left.last;
    column.left.first = counted.last + 1;
    column.counter.reset();
  }
  // Every pass hashes all of a column's rows, so each column in turn gets all it has a use for.
  uint64_t left = room();
  bool any = false;
  for (Tallied& column : columns_) {
    if (column.done || (any && left < kLeastBytes)) continue;
    const double needed = column.bytes_per_hash * size_of(column.left);
    const double share = std::max<double>(kLeastBytes, std::min<double>(left, 2 * needed));
    HashRange range = column.left;
    if (const double hashes = share / column.bytes_per_hash; hashes < size_of(range) * 0.99) {
      range.last = range.first + static_cast<uint64_t>(hashes);
    }
    column.counter.emplace(job_.budget, static_cast<uint64_t>(share), range);
    left -= std::min(left, static_cast<uint64_t>(share));
    any = true;
  }
  return any;
}

void HeaviestLevels::keep_heaviest(Tallied& column) {
  const LabelCounter& counter = *column.counter;
  const LevelIndex known(*column.levels);
  const size_t wanted = rule_.most - column.levels->size();
  std::vector<Candidate>& heap = column.heaviest;
  const auto heavier = [](const Candidate& a, const Candidate& b) {
    return outweighs(a.weight, a.label, b.weight, b.label);
  };
  for (size_t index = 0; index < counter.size(); ++index) {
    if (index % 65536 == 0) job_.interrupt.poll();
    const std::string_view label = counter.label(index);
    const uint64_t weight = counter.weight(index);
    const bool rare = weight < rule_.least_weight;
    (rare ? column.rare_weight : column.other_weight) += weight;
    if (rare && (column.rare > kMostRareLevels || known.find(label))) continue;
    column.rare += rare ? 1 : 0;
    const bool full = heap.size() == wanted;
    if (full && !outweighs(weight, label, heap.front().weight, heap.front().label)) continue;
    if (known.find(label)) continue;
    uint64_t freed = 0;
    if (full) {
      freed = level_bytes(heap.front().label);
      std::pop_heap(heap.begin(), heap.end(), heavier);
      heap.pop_back();
    }
    candidates_.resize(candidates_.bytes() + level_bytes(label) - freed);
    column.heaviest_bytes += level_bytes(label) - freed;
    heap.push_back({std::string(label), weight});
    if (full) {
      std::push_heap(heap.begin(), heap.end(), heavier);
    } else if (heap.size() == wanted) {
      std::make_heap(heap.begin(), heap.end(), heavier);
    }
  }
}

bool HeaviestLevels::is_mostly_pooled(size_t column) const {
  const Tallied& own = columns_[column];
  return own.rare > kMostRareLevels && own.rare_weight > own.other_weight;
}

void HeaviestLevels::finish(Reservation& counted, uint64_t reading) {
  uint64_t least = reading;
  for (const Tallied& column : columns_) least += column.least_bytes;
  if (job_.cluster) least *= 2;
  // With this much more, all else fits in the half of the room that the counters leave.
  elastic_.emplace(*job_.budget, Bytes{std::max(least, candidates_.bytes() + 2 * reading)});
  for (Tallied& column : columns_) {
    job_.interrupt.poll();
    std::erase_if(column.heaviest, [&](const Candidate& kept) {
      const bool pooled = column.rare > kMostRareLevels && kept.weight < rule_.least_weight;
      column.heaviest_bytes -= pooled ? level_bytes(kept.label) : 0;
      return pooled;
    });
    counted.resize(counted.bytes() + column.heaviest_bytes);
    std::ranges::sort(column.heaviest, {}, &Candidate::label);
    column.levels->reserve(column.levels->size() + column.heaviest.size());
    for (Candidate& kept : column.heaviest) column.levels->push_back(std::move(kept.label));
  }
}

}  // namespace leanboost
