#include "objectives/concordance.hpp"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "base/maths.hpp"

namespace leanboost::loss {
namespace {

using Row = ConcordanceScratch::Row;

// Gives those of positive weight.
std::span<Row> read_rows(const Job& job, const ConcordanceScratch& scratch,
                         const TargetView& targets, const double* margins, bool cox) {
  const std::span rows(scratch.rows, targets.rows);
  const auto read = [&]<class Item>(const Item* items, const auto& take) {
    job.copy(scratch.sums, items, rows.size() * sizeof(Item));
    for (size_t at = 0; at < rows.size(); ++at) {
      Item item = 0;
      std::memcpy(&item, reinterpret_cast<const std::byte*>(scratch.sums) + at * sizeof item,
                  sizeof item);
      take(rows[at], item);
    }
  };
  const auto read_labels = [&](uint64_t column, const auto& take) {
    if (targets.wide_labels != nullptr)
      return read(targets.wide_labels + column * rows.size(), take);
    read(targets.narrow_labels + column * rows.size(), take);
  };
  read_labels(0, [](Row& row, double time) { row = {maths::abs(time), 0, 1, time > 0}; });
  if (!cox)
    read_labels(targets.label_columns - 1,
                [](Row& row, double upper) { row.event = upper == row.time; });
  read(margins, [cox](Row& row, double margin) { row.risk = cox ? margin : -margin; });
  if (targets.weights != nullptr)
    read(targets.weights, [](Row& row, float weight) { row.weight = weight; });
  const auto idle = std::ranges::remove(rows, 0.0F, &Row::weight);
  return rows.first(rows.size() - idle.size());
}

}  // namespace

double concordance(const Job& job, const ConcordanceScratch& scratch, const TargetView& targets,
                   const double* margins, bool cox) {
  const std::span<Row> rows = read_rows(job, scratch, targets, margins, cox);
  std::ranges::sort(rows, {}, &Row::risk);
  double ranks = 0;
  double last = maths::kNaN;
  for (Row& row : rows) {
    ranks += row.risk == last ? 0 : 1;
    last = std::exchange(row.risk, ranks);
  }
  // Latest first, and at one time the censored first, since they outlive its events.
  std::ranges::sort(rows, {}, [](const Row& row) {
    return std::tuple(-row.time, row.event, row.risk, row.weight);
  });

  // A Fenwick tree of the weight of the rows passed so far, by rank.
  const std::span tree(scratch.sums, static_cast<size_t>(ranks) + 1);
  std::ranges::fill(tree, 0);
  const auto up_to = [&](size_t rank) {
    double sum = 0;
    for (; rank > 0; rank &= rank - 1) sum += tree[rank];
    return sum;
  };
  double agreeing = 0;
  double pairs = 0;
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const Row& first = rows[begin];
    const double later = up_to(tree.size() - 1);
    for (; end < rows.size() && rows[end].time == first.time && rows[end].event == first.event;
         ++end) {
      if (!first.event) continue;
      const auto rank = static_cast<size_t>(rows[end].risk);
      agreeing += rows[end].weight * (up_to(rank - 1) + up_to(rank)) / 2;
      pairs += rows[end].weight * later;
    }
    for (const Row& row : rows.subspan(begin, end - begin)) {
      for (auto rank = static_cast<size_t>(row.risk); rank < tree.size(); rank += rank & (0 - rank))
        tree[rank] += row.weight;
    }
  }
  return pairs > 0 ? agreeing / pairs : maths::kNaN;
}

}  // namespace leanboost::loss
