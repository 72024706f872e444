#include "cpu/search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "cpu/level_order.hpp"
#include "cpu/search_screen.hpp"

namespace leanboost::cpu {
namespace {

constexpr uint32_t kScreenedCodes = 6;  // fewer are quicker to try

// Sums a byte column's histogram over all but one bit field, for its fields from the highest down.
// Each field folds the bits above it away, so the next has fewer cells to add.
class FieldSums {
 public:
  Histogram of(const FeatureBins& feature, const Histogram& column, uint32_t used) {
    const std::array<const int64_t*, 3> planes{column.g, column.h, column.rows};
    const bool fresh = column.g != column_;
    if (fresh) size_ = std::bit_ceil(used);
    column_ = column.g;
    const uint32_t run = 1U << feature.shift;
    const uint32_t size = std::min(size_, run * (feature.mask + 1U));
    for (size_t plane = 0; plane < planes.size(); ++plane) {
      if (planes[plane] == nullptr) continue;
      int64_t* folded = folded_[plane].data();
      const uint64_t step = plane < 2 ? column.step() : 1;
      if (fresh && step == 1) std::copy_n(planes[plane], used, folded);
      for (uint64_t i = 0; fresh && step == 2 && i < used; ++i) folded[i] = planes[plane][2 * i];
      if (fresh) std::fill(folded + used, folded + size_, 0);
      for (uint32_t half = size_ / 2; half >= size; half /= 2) {
        for (uint32_t i = 0; i < half; ++i) folded[i] += folded[half + i];
      }
      for (uint32_t code = 0; code < feature.codes; ++code) {
        int64_t sum = 0;
        for (uint32_t i = code * run; i < std::min(size, (code + 1) * run); ++i) sum += folded[i];
        sums_[plane][code] = sum;
      }
    }
    size_ = size;
    return {sums_[0].data(), column.h == nullptr ? nullptr : sums_[1].data(),
            column.rows == nullptr ? nullptr : sums_[2].data(), column.row_shift};
  }

 private:
  const int64_t* column_ = nullptr;
  uint32_t size_ = 0;
  std::array<std::array<int64_t, 256>, 3> folded_;  // NOLINT(*-member-init)
  std::array<std::array<int64_t, 16 + kCellSlack>, 3> sums_{};
};

// One feature of one node.
struct FeatureSearch {
  const BlockSearch& search;
  uint32_t index;
  const FeatureBins& feature;
  Histogram cells;
  Sum missing;
  int monotone;
  uint32_t positions;  // numeric: the cells that can end the left side

  FeatureSearch(const BlockSearch& search, uint32_t index, FieldSums& fields)
      : search(search),
        index(index),
        feature(search.bins.features[index]),
        cells(search.cells.from(search.layout.first_cell(feature) - search.block.first_cell)),
        monotone(search.monotones.empty() ? 0 : search.monotones[index]),
        positions(feature.codes - 1) {
    if (search.ranks != nullptr && search.ranks->is_ranked(feature.column)) {
      positions = search.ranks->positions(feature.column, feature.codes);
    } else if (feature.storage == Storage::packed) {
      const Histogram column = cells;
      cells = vectorised(search.simd, [&] {
        return fields.of(feature, column, search.block.columns[feature.column].cells);
      });
    } else if (feature.storage == Storage::sparse) {
      cells.set(feature.common_code, {});
      Sum rest = search.node.total;
      for (uint32_t code = 0; code < feature.codes; ++code) rest = rest - cells.at(code);
      cells.set(feature.common_code, rest);
    }
    if (feature.has_missing) missing = cells.at(0);
  }

  [[nodiscard]] Sum present(uint32_t code) const {
    return feature.has_missing && code == 0 ? Sum{} : cells.at(code);
  }

  void attempt(Split& best, uint32_t position, Sum left) const {
    try_split(best, index, position, left, missing, search.node.total, search.rules,
              search.node.bounds, monotone);
  }

  // The same, unless the screen shows that it cannot score as much as the best, or `least`.
  void screened_attempt(Split& best, uint32_t position, Sum left, const Screen& screen,
                        double least) const {
    const float needed = screen.rating_for(std::max(least, best.score));
    if (screen.rate(left) >= needed ||
        (!missing.empty() && screen.rate(left + missing) >= needed)) {
      attempt(best, position, left);
    }
  }

  void try_each(Split& best, const Screen& screen, double least) const {
    Sum left;
    for (uint32_t code = 0; code < positions + (feature.categorical ? 1 : 0); ++code) {
      left = feature.categorical ? present(code) : left + present(code);
      screened_attempt(best, code, left, screen, least);
    }
  }

  // The highest rating, with the missing values on either side.
  [[nodiscard]] float rate(const Screen& screen) const {
    const float highest = rate_side(screen, true);
    return missing.empty() ? highest : std::max(highest, rate_side(screen, false));
  }

  [[nodiscard]] float rate_side(const Screen& screen, bool missing_left) const {
    const Sum start = missing_left ? Sum{} : Sum{} - missing;
    return screen.rate(cells, positions, start, search.scratch.ratings);
  }

  // Tries the highest rated positions, and then whichever could still match the best.
  void try_rated(Split& best, const Screen& screen, double least) const {
    for (int side = 0; side < (missing.empty() ? 1 : 2); ++side) {
      const float highest = rate_side(screen, side == 0);
      const float near = highest * 0.9999F;
      if (highest < screen.rating_for(std::max(least, best.score))) continue;
      try_between(best, std::max(near, screen.rating_for(std::max(least, best.score))), highest);
      const float needed = screen.rating_for(std::max(least, best.score));
      if (needed < near) try_between(best, needed, near);
    }
  }

  void try_between(Split& best, float lowest, float highest) const {
    const float* ratings = search.scratch.ratings;
    const float* end = ratings + positions;
    Sum left = Sum{} - missing;
    for (uint32_t summed = 0;;) {
      const float* found =
          std::find_if(ratings + summed, end, [lowest](float rating) { return rating >= lowest; });
      if (found == end) return;
      const auto code = static_cast<uint32_t>(found - ratings);
      left = left + (code == summed ? cells.at(code) : vectorised(search.simd, [=, this] {
               return sum_of(summed, code + 1);
             }));
      summed = code + 1;
      // An empty cell repeats the split before it, which wins the tie.
      if (*found <= highest && (code == 0 || !cells.at(code).empty())) attempt(best, code, left);
    }
  }

  [[nodiscard]] Sum sum_of(uint32_t begin, uint32_t end) const {
    const auto add = [=](const int64_t* plane) {
      int64_t sum = 0;
      if (plane == nullptr) return sum;
      for (uint32_t code = begin; code < end; ++code) sum += plane[code];
      return sum;
    };
    if (cells.is_paired()) {
      Vector<int64_t, 16> pair{};
      for (uint32_t code = begin; code < end; ++code) {
        pair += reinterpret_cast<const Vector<int64_t, 16>*>(cells.g)[code];
      }
      return {pair[0], pair[1], add(cells.rows)};
    }
    int64_t g = add(cells.g);
    int64_t h = add(cells.h);
    int64_t rows = add(cells.rows);
    return Histogram{&g, cells.h == nullptr ? nullptr : &h, cells.rows == nullptr ? nullptr : &rows,
                     cells.row_shift}
        .at(0);
  }

  // Passes over whole runs of codes that reach no line.
  void try_drawn(Split& best, const ThresholdLines& lines) const {
    constexpr uint32_t kRun = 16;
    if (feature.has_missing) attempt(best, 0, {});
    Sum left;
    int64_t line = lines.next(0);
    const uint32_t end = positions;
    for (uint32_t code = feature.has_missing ? 1 : 0; code < end && line < search.node.total.h;) {
      if (code + kRun <= end) {
        const Sum through = left + sum_of(code, code + kRun);
        if (through.h <= line) {
          left = through;
          code += kRun;
          continue;
        }
      }
      for (const uint32_t stop = std::min(end, code + kRun); code < stop; ++code) {
        left = left + cells.at(code);
        if (left.h <= line) continue;
        attempt(best, code, left);
        line = lines.next(left.h);
      }
    }
  }

  // Adds each position's gain to every other entry, with `start` going left as well.
  void add_votes(Sum start, double* __restrict entries, bool both_sides) const {
    constexpr uint32_t kRun = 256;
    // NOLINTBEGIN(*-member-init): written before they are read
    std::array<int64_t, kRun> g;
    std::array<int64_t, kRun> h;
    std::array<int64_t, kRun> rows;
    std::array<double, kRun> gains;
    // NOLINTEND(*-member-init)
    const SplitRules rules = search.rules;
    const Sum total = search.node.total;
    const Bounds bounds = search.node.bounds;
    const double own_score = fit_weight(total, rules, bounds).score;
    const uint32_t positions = feature.codes - (feature.categorical ? 0 : 1);
    Sum left = start;
    for (uint32_t first = 0; first < positions; first += kRun, entries += size_t{2} * kRun) {
      const size_t count = std::min(kRun, positions - first);
      for (uint32_t i = 0; i < count; ++i) {
        left = (feature.categorical ? start : left) + present(first + i);
        std::tie(g[i], h[i], rows[i]) = std::tie(left.g, left.h, left.rows);
      }
      for (size_t i = 0; i < count; ++i) {
        gains[i] = vote_for({g[i], h[i], rows[i]}, total, own_score, rules, bounds, monotone);
      }
      for (size_t i = 0; i < count; ++i) {
        entries[2 * i] += gains[i];
        if (both_sides) entries[2 * i + 1] += gains[i];
      }
    }
  }

  // The levels that the node has, with max_cat_threshold at each end in order.
  [[nodiscard]] std::span<const Level> ordered_levels() const {
    Level* found = search.scratch.levels;
    size_t count = 0;
    for (uint32_t code = feature.has_missing ? 1 : 0; code < feature.codes; ++code) {
      found[count].code = code;
      count += cells.at(code).empty() ? 0 : 1;
    }
    for (Level& level : std::span(found, count))
      level.key = level_key(cells.at(level.code), search.rules);
    return order_ends({found, count}, search.rules.max_cat_threshold, found + feature.codes);
  }

  void try_partitions(Split& best, const Screen& screen, double least) const {
    const std::span<const Level> levels = ordered_levels();
    const size_t most = std::min<size_t>(levels.size(), search.rules.max_cat_threshold);
    Sum first;
    Sum last;
    attempt(best, 0, first);
    for (uint32_t taken = 1; taken <= most; ++taken) {
      first = first + cells.at(levels[taken - 1].code);
      last = last + cells.at(levels[levels.size() - taken].code);
      screened_attempt(best, 2 * taken, first, screen, least);
      screened_attempt(best, 2 * taken + 1, last, screen, least);
    }
  }
};

}  // namespace

Split BlockSearch::best(double least) const {
  const Screen screen(simd, rules, node.total, cells);
  FieldSums fields;
  Split best;
  // Whole columns are rated first and tried from the highest down, so that few are tried at all.
  std::array<std::pair<float, uint32_t>, kGroupColumns> rated{};
  size_t waiting = 0;
  for (const uint32_t index : features) {
    if (!allows(node.features, index)) continue;
    // Most of a sparse table's features are indicators, which have one split.
    if (const FeatureBins& own = bins.features[index];
        own.storage == Storage::sparse && own.codes == 2 && !own.has_missing) {
      const Sum listed = cells.at(layout.first_cell(own) - block.first_cell + 1 - own.common_code);
      if (screen.rate(listed) < screen.rating_for(std::max(least, best.score))) continue;
    }
    const FeatureSearch one(*this, index, fields);
    if (one.feature.categorical && !is_one_hot(one.feature, rules)) {
      one.try_partitions(best, screen, least);
    } else if (const ThresholdLines lines(rules, index, one.feature, node.total); lines.drawn()) {
      vectorised(simd, [&] { one.try_drawn(best, lines); });
    } else if (one.feature.categorical || one.positions + 1 < kScreenedCodes) {
      one.try_each(best, screen, least);
    } else if (one.feature.storage == Storage::column) {
      rated[waiting++] = {one.rate(screen), index};
    } else {
      one.try_rated(best, screen, least);
    }
  }
  for (; waiting > 0; --waiting) {
    auto* highest = std::max_element(rated.data(), rated.data() + waiting);
    if (highest->first < screen.rating_for(std::max(least, best.score))) break;
    FeatureSearch(*this, highest->second, fields).try_rated(best, screen, least);
    *highest = rated[waiting - 1];
  }
  const uint32_t column = bins.features[best.feature].column;
  if (best.score != kNoScore && ranks != nullptr && ranks->is_ranked(column)) {
    best.position = ranks->code_of(column, best.position);
  }
  return best;
}

std::vector<uint16_t> BlockSearch::levels_of(const Split& split) const {
  FieldSums fields;
  const FeatureSearch one(*this, split.feature, fields);
  if (is_one_hot(one.feature, rules)) return one_hot_set(one.feature, split.position);
  const std::span<const Level> levels = one.ordered_levels();
  const size_t taken = split.position / 2;
  std::vector<uint16_t> codes;
  for (const Level& level : split.position % 2 == 0 ? levels.first(taken) : levels.last(taken)) {
    codes.push_back(static_cast<uint16_t>(level.code));
  }
  return codes;
}

void BlockSearch::vote(const Votes& votes) const {
  FieldSums fields;
  for (const uint32_t index : features) {
    if (!allows(node.features, index)) continue;
    const FeatureSearch one(*this, index, fields);
    double* entries = votes.entries + 2 * votes.first_code[index];
    for (int side = 0; side < (one.missing.empty() ? 1 : 2); ++side) {
      vectorised(simd, [&] {
        one.add_votes(side == 0 ? Sum{} : one.missing, entries + side, one.missing.empty());
      });
    }
  }
}

Split Votes::elect() const {
  Split best;
  for (uint32_t feature = 0; feature + 1 < first_code.size(); ++feature) {
    for (uint64_t at = 2 * first_code[feature]; at < 2 * first_code[feature + 1]; ++at) {
      if (entries[at] > std::max(best.score, 0.0)) {
        best = {entries[at], feature, static_cast<uint32_t>(at / 2 - first_code[feature]),
                at % 2 == 1};
      }
      entries[at] = 0;
    }
  }
  return best;
}

}  // namespace leanboost::cpu
