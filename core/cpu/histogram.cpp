#include "cpu/histogram.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "platform/memory.hpp"

namespace leanboost::cpu {
namespace {

constexpr size_t kRun = 2048;
constexpr uint32_t kHalfGroup = kGroupColumns / 2;
constexpr size_t kAhead = 24;  // rows between a prefetch and its use

// Where the kernels get what a row adds: from the narrow gradients, or from an array made for a
// run.
struct PackedValues {
  const uint32_t* packed;

  void prefetch(uint32_t row) const { leanboost::prefetch(packed + row); }
  [[nodiscard]] int64_t at(size_t /*index*/, uint32_t row) const {
    const Sum sum = unpack(packed[row]);
    return sum.g * (int64_t{1} << 32) + sum.h;
  }
};

struct StagedValues {
  const int64_t* values;

  void prefetch(uint32_t /*row*/) const {}
  [[nodiscard]] int64_t at(size_t index, uint32_t /*row*/) const { return values[index]; }
};

using Pair = Vector<int64_t, 16>;

struct StagedPairs {
  const int64_t* values;

  void prefetch(uint32_t /*row*/) const {}
  [[nodiscard]] Pair at(size_t index, uint32_t /*row*/) const {
    return reinterpret_cast<const Pair*>(values)[index];
  }
};

// Adds to the cell that lies so many cells of the value's own size on.
inline void add_to(int64_t* cells, size_t cell, int64_t value) { cells[cell] += value; }
inline void add_to(int64_t* cells, size_t cell, Pair value) {
  reinterpret_cast<Pair*>(cells)[cell] += value;
}

template <class Values>
constexpr size_t kCellWords = std::is_same_v<Values, StagedPairs> ? 2 : 1;

// Calls add(the row's bytes, its value) for each row. The loop is bound by its stores, one a cycle,
// so the loads and prefetches around them are free.
template <class Values, class Add>
void for_each_row(const uint8_t* codes, size_t row_bytes, std::span<const uint32_t> rows,
                  Values values, const Add& add) {
  const auto prefetch = [=](uint32_t row) {
    leanboost::prefetch(codes + row * row_bytes);
    leanboost::prefetch(codes + row * row_bytes + row_bytes - 1);
    values.prefetch(row);
  };
  for (const uint32_t row : rows.first(std::min(kAhead, rows.size()))) prefetch(row);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + kAhead < rows.size()) prefetch(rows[i + kAhead]);
    add(codes + rows[i] * row_bytes, values.at(i, rows[i]));
  }
}

// Adds a row's first kCount columns, if `columns` has that bit, and then the rest likewise.
template <uint32_t kColumnWords, uint32_t kCount = kGroupColumns, class Value>
LB_ALWAYS_INLINE void add_columns(uint32_t columns, const uint8_t* row, Value value,
                                  int64_t* cells) {
  if ((columns & kCount) != 0) {
#pragma GCC unroll 32
    for (size_t column = 0; column < kCount; ++column) {
      add_to(cells + column * kColumnWords, row[column], value);
    }
    row += kCount;
    cells += size_t{kCount} * kColumnWords;
  }
  if constexpr (kCount > 1) add_columns<kColumnWords, kCount / 2>(columns, row, value, cells);
}

// Byte cells from the first of some columns on.
struct Columns {
  const uint8_t* codes;
  size_t stride;
  uint32_t count;
};

template <uint32_t kColumnCells, class Values>
void add_group(Columns columns, std::span<const uint32_t> rows, Values values, int64_t* cells) {
  const uint32_t count = columns.count;
  for_each_row(columns.codes, columns.stride, rows, values, [=](const uint8_t* row, auto value) {
    add_columns<kColumnCells * kCellWords<Values>>(count, row, value, cells);
  });
}

// Pairs overflow the first-level cache soon, so a run of rows goes over a few columns at a time.
void add_in_passes(Columns columns, std::span<const uint32_t> rows, StagedPairs values,
                   int64_t* cells) {
  static const size_t most = std::max<size_t>(8, first_level_cache_bytes() / 8 / kLongColumn);
  const auto passes = static_cast<uint32_t>(divide_up<size_t>(columns.count, most));
  for (uint32_t pass = 0; pass < passes; ++pass) {
    const uint32_t first = columns.count * pass / passes;
    const Columns own{columns.codes + first, columns.stride,
                      columns.count * (pass + 1) / passes - first};
    add_group<kLongColumn>(own, rows, values, cells + size_t{2} * first * kLongColumn);
  }
}

// Whether a group's cells overflow the first-level cache so far that two passes beat one.
bool thrashes(uint32_t columns) {
  static const size_t cache = first_level_cache_bytes();
  return columns > kHalfGroup && 2 * sizeof(int64_t) * columns * kLongColumn > 3 * cache;
}

// Adds half the columns of a run of rows, and then the other half from copies made on the way.
template <class Values>
void add_in_passes(Columns all, std::span<const uint32_t> rows, Values values, int64_t* cells) {
  if (!thrashes(all.count)) return add_group<kLongColumn>(all, rows, values, cells);
  struct Rest {
    std::array<uint8_t, kHalfGroup> last_codes;
    int64_t value;
  };
  std::array<Rest, kRun / 2> rests;  // NOLINT(*-member-init): written before they are read
  const uint8_t* codes = all.codes;
  const size_t stride = all.stride;
  const uint32_t columns = all.count;
  const uint32_t first = columns / 2;
  const auto prefetch = [=](uint32_t row) {
    leanboost::prefetch(codes + row * stride);
    leanboost::prefetch(codes + row * stride + columns - 1);
    values.prefetch(row);
  };
  for (const uint32_t row : rows.first(std::min(kAhead, rows.size()))) prefetch(row);
  for (size_t done = 0; done < rows.size(); done += rests.size()) {
    const size_t end = std::min(rows.size(), done + rests.size());
    for (size_t i = done; i < end; ++i) {
      if (i + kAhead < rows.size()) prefetch(rows[i + kAhead]);
      const uint8_t* row = codes + rows[i] * stride;
      const int64_t value = values.at(i, rows[i]);
      std::memcpy(rests[i - done].last_codes.data(), row + columns - kHalfGroup, kHalfGroup);
      rests[i - done].value = value;
      add_columns<kLongColumn, kHalfGroup>(first, row, value, cells);
    }
    for (size_t i = done; i < end; ++i) {
      // The next run is fetched as far as the second-level cache.
      const size_t next = i + rests.size();
      if (next < rows.size()) prefetch_far(codes + rows[next] * stride);
      const Rest& rest = rests[i - done];
      add_columns<kLongColumn, kHalfGroup>(columns - first,
                                           rest.last_codes.data() + kHalfGroup - (columns - first),
                                           rest.value, cells + size_t{first} * kLongColumn);
    }
  }
}

// For two-byte cells, and for a sample of the columns.
template <class Cell, class Values>
void add_listed(Columns all, const CellSource& source, std::span<const uint32_t> rows,
                Values values, int64_t* cells) {
  std::array<std::pair<size_t, int64_t*>, kGroupColumns> listed;  // NOLINT(*-member-init)
  size_t count = 0;
  for (uint32_t left = source.wanted_columns; left != 0; left &= left - 1) {
    const size_t column = std::countr_zero(left);
    listed[count++] = {column, cells + column * source.column_cells * kCellWords<Values>};
  }
  for_each_row(all.codes, all.stride, rows, values,
               [count, &listed](const uint8_t* row, auto value) {
#pragma GCC unroll 4
                 for (const auto& [column, own] : std::span(listed.data(), count)) {
                   add_to(own, reinterpret_cast<const Cell*>(row)[column], value);
                 }
               });
}

template <class Values>
void add_sparse(const BinView& bins, std::span<const uint32_t> rows, Values values,
                int64_t* cells) {
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + 16 < rows.size()) {
      leanboost::prefetch(bins.offsets + rows[i + 16]);
      leanboost::prefetch(bins.entries + bins.offsets[rows[i + 6]]);
      leanboost::prefetch(bins.entries + bins.offsets[rows[i + 6] + 1] - 1);
      values.prefetch(rows[i + 16]);
    }
    const uint32_t* end = bins.entries + bins.offsets[rows[i] + 1];
    const auto value = values.at(i, rows[i]);
#pragma GCC unroll 4
    for (const uint32_t* at = bins.entries + bins.offsets[rows[i]]; at != end; ++at) {
      add_to(cells, *at, value);
    }
  }
}

template <class Values>
void add_plane(const CellSource& source, std::span<const uint32_t> rows, Values values,
               int64_t* cells) {
  if (source.group == nullptr) return add_sparse(*source.bins, rows, values, cells);
  const Group& group = *source.group;
  Columns all{source.bins->row_of(group, 0), group.stride(), group.columns};
  if (source.codes != nullptr) {
    static constexpr auto kInTurn = [] {
      std::array<uint32_t, kMostRankedRows> numbers{};
      std::iota(numbers.begin(), numbers.end(), 0);
      return numbers;
    }();
    all = {source.codes, kGroupColumns, group.columns};
    rows = std::span(kInTurn).first(rows.size());
  }
  if (group.cell_bytes == 2) return add_listed<uint16_t>(all, source, rows, values, cells);
  if (std::popcount(source.wanted_columns) * 5U <= group.columns * 4) {
    return add_listed<uint8_t>(all, source, rows, values, cells);
  }
  if (source.column_cells == kShortColumn) return add_group<kShortColumn>(all, rows, values, cells);
  rows.size() <= kMostRankedRows ? add_group<kLongColumn>(all, rows, values, cells)
                                 : add_in_passes(all, rows, values, cells);
}

// Calls body(flag) with a constant, so that the loop in it has no branch.
template <class Body>
void with_constant(bool flag, const Body& body) {
  flag ? body(std::true_type()) : body(std::false_type());
}

template <bool kPacked>
std::pair<int64_t, int64_t> load(const int64_t* g, const int64_t* h, uint64_t cell) {
  if constexpr (kPacked) return {g[cell] >> 32, g[cell] & 0xFFFFFFFF};
  return {g[cell], h[cell]};
}

}  // namespace

void Histogram::clear(uint64_t cells) const {
  std::memset(g, 0, cells * step() * sizeof(int64_t));
  for (int64_t* plane : {is_paired() ? nullptr : h, rows}) {
    if (plane != nullptr) std::memset(plane, 0, cells * sizeof(int64_t));
  }
}

void accumulate(Simd simd, const CellSource& source, const RowGradients& gradients,
                std::span<const uint32_t> rows, const Histogram& cells, int64_t sign) {
  const PackedValues packed{gradients.packed};
  const bool in_place = gradients.scale.narrow && sign == 1 && source.codes == nullptr;
  if (in_place && cells.rows == nullptr) return add_plane(source, rows, packed, cells.g);
  // A run at a time, so that later passes find the run's rows in cache.
  alignas(64) std::array<int64_t, 2 * kRun> staged;  // NOLINT(*-member-init)
  for (size_t done = 0; done < rows.size(); done += kRun) {
    const std::span<const uint32_t> run = rows.subspan(done, std::min(kRun, rows.size() - done));
    if (in_place) {
      add_plane(source, run, packed, cells.g);
    } else if (gradients.scale.narrow) {
      for (size_t i = 0; i < run.size(); ++i) staged[i] = sign * packed.at(i, run[i]);
      add_plane(source, run, StagedValues{staged.data()}, cells.g);
    } else {
      vectorised(simd, [=, &staged] {
        for (size_t i = 0; i < run.size(); ++i) {
          const Sum sum = gradients.wide(run[i]);
          staged[2 * i] = sign * sum.g;
          staged[2 * i + 1] = sign * sum.h;
        }
      });
      add_plane(source, run, StagedPairs{staged.data()}, cells.g);
    }
    if (cells.rows == nullptr) continue;
    std::fill_n(staged.begin(), run.size(), sign);
    add_plane(source, run, StagedValues{staged.data()}, cells.rows);
  }
}

void add_cells(Simd simd, const Histogram& to, const Histogram& from, uint64_t cells) {
  vectorised(simd, [=] {
    const auto add = [](int64_t* sums, const int64_t* more, uint64_t count) {
      for (uint64_t i = 0; i < count; ++i) sums[i] += more[i];
    };
    if (to.rows != nullptr) add(to.rows, from.rows, cells);
    if (to.is_paired() || to.h == nullptr) return add(to.g, from.g, cells * to.step());
    for (uint64_t i = 0; i < cells; ++i) {
      const auto [g, h] = load<true>(from.g, nullptr, i);
      to.g[i] += g;
      to.h[i] += h;
    }
  });
}

void subtract_cells(Simd simd, const Histogram& out, const Histogram& parent,
                    const Histogram& child, uint64_t cells) {
  vectorised(simd, [=] {
    const auto subtract = [](int64_t* sums, const int64_t* less, uint64_t count) {
      for (uint64_t i = 0; i < count; ++i) sums[i] -= less[i];
    };
    if (parent.rows != nullptr) subtract(parent.rows, child.rows, cells);
    if (parent.is_paired() || parent.h == nullptr) {
      return subtract(parent.g, child.g, cells * parent.step());
    }
    with_constant(child.h == nullptr, [&](auto child_packed) {
      with_constant(out.h == nullptr, [&](auto out_packed) {
        for (uint64_t i = 0; i < cells; ++i) {
          const auto [child_g, child_h] = load<child_packed>(child.g, child.h, i);
          const int64_t g = parent.g[i] - child_g;
          const int64_t h = parent.h[i] - child_h;
          parent.g[i] = out_packed ? g * (int64_t{1} << 32) + h : g;
          if (!out_packed) parent.h[i] = h;
        }
      });
    });
  });
}

}  // namespace leanboost::cpu
