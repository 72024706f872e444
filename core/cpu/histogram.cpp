#include "cpu/histogram.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace leanboost::cpu {
namespace {

constexpr size_t kRun = 2048;
constexpr uint32_t kHalfGroup = kGroupColumns / 2;
constexpr size_t kAhead = 24;  // rows between a prefetch and its use

// Where the kernels get what a row adds: from the narrow gradients, or from an array made for a
// run.
struct PackedValues {
  const uint32_t* packed;

  void prefetch(uint32_t row) const { __builtin_prefetch(packed + row); }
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

// Calls add(the row's bytes, its value) for each row. The loop is bound by its stores, one a cycle,
// so the loads and prefetches around them are free.
template <class Values, class Add>
void for_each_row(const uint8_t* codes, size_t row_bytes, std::span<const uint32_t> rows,
                  Values values, const Add& add) {
  const auto prefetch = [=](uint32_t row) {
    __builtin_prefetch(codes + row * row_bytes);
    __builtin_prefetch(codes + row * row_bytes + row_bytes - 1);
    values.prefetch(row);
  };
  for (const uint32_t row : rows.first(std::min(kAhead, rows.size()))) prefetch(row);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + kAhead < rows.size()) prefetch(rows[i + kAhead]);
    add(codes + rows[i] * row_bytes, values.at(i, rows[i]));
  }
}

// Adds a row's first kCount columns, if `columns` has that bit, and then the rest likewise.
template <uint32_t kColumnCells, uint32_t kCount = kGroupColumns>
inline __attribute__((always_inline)) void add_columns(uint32_t columns, const uint8_t* row,
                                                       int64_t value, int64_t* cells) {
  if ((columns & kCount) != 0) {
#pragma GCC unroll 32
    for (size_t column = 0; column < kCount; ++column) {
      (cells + column * kColumnCells)[row[column]] += value;
    }
    row += kCount;
    cells += size_t{kCount} * kColumnCells;
  }
  if constexpr (kCount > 1) add_columns<kColumnCells, kCount / 2>(columns, row, value, cells);
}

template <uint32_t kColumnCells, class Values>
void add_group(const uint8_t* codes, const Group& group, std::span<const uint32_t> rows,
               Values values, int64_t* cells) {
  const uint32_t columns = group.columns;
  for_each_row(codes, group.stride(), rows, values, [=](const uint8_t* row, int64_t value) {
    add_columns<kColumnCells>(columns, row, value, cells);
  });
}

// Whether a group's cells overflow the first-level cache so far that two passes beat one.
bool thrashes(uint32_t columns) {
  static const size_t cache = first_level_cache_bytes();
  return columns > kHalfGroup && 2 * sizeof(int64_t) * columns * kLongColumn > 3 * cache;
}

// Adds half the columns of a run of rows, and then the other half from copies made on the way.
template <class Values>
void add_halves(const uint8_t* codes, const Group& group, std::span<const uint32_t> rows,
                Values values, int64_t* cells) {
  struct Rest {
    std::array<uint8_t, kHalfGroup> last_codes;
    int64_t value;
  };
  std::array<Rest, kRun / 2> rests;  // NOLINT(*-member-init): written before they are read
  const size_t stride = group.stride();
  const uint32_t columns = group.columns;
  const uint32_t first = columns / 2;
  const auto prefetch = [=](uint32_t row) {
    __builtin_prefetch(codes + row * stride);
    __builtin_prefetch(codes + row * stride + columns - 1);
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
      if (next < rows.size()) __builtin_prefetch(codes + rows[next] * stride, 0, 2);
      const Rest& rest = rests[i - done];
      add_columns<kLongColumn, kHalfGroup>(columns - first,
                                           rest.last_codes.data() + kHalfGroup - (columns - first),
                                           rest.value, cells + size_t{first} * kLongColumn);
    }
  }
}

// For two-byte cells, and for a sample of the columns.
template <class Cell, class Values>
void add_listed(const uint8_t* codes, const CellSource& source, std::span<const uint32_t> rows,
                Values values, int64_t* cells) {
  std::array<std::pair<size_t, int64_t*>, kGroupColumns> listed{};
  size_t count = 0;
  for (uint32_t left = source.wanted_columns; left != 0; left &= left - 1) {
    const size_t column = std::countr_zero(left);
    listed[count++] = {column, cells + column * source.column_cells};
  }
  for_each_row(codes, source.group->stride(), rows, values,
               [count, &listed](const uint8_t* row, int64_t value) {
#pragma GCC unroll 4
                 for (const auto& [column, own] : std::span(listed.data(), count)) {
                   own[reinterpret_cast<const Cell*>(row)[column]] += value;
                 }
               });
}

template <class Values>
void add_sparse(const BinView& bins, std::span<const uint32_t> rows, Values values,
                int64_t* cells) {
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + 16 < rows.size()) {
      __builtin_prefetch(bins.offsets + rows[i + 16]);
      __builtin_prefetch(bins.entries + bins.offsets[rows[i + 6]]);
      values.prefetch(rows[i + 16]);
    }
    const uint32_t* end = bins.entries + bins.offsets[rows[i] + 1];
    const int64_t value = values.at(i, rows[i]);
    for (const uint32_t* at = bins.entries + bins.offsets[rows[i]]; at != end; ++at) {
      cells[*at] += value;
    }
  }
}

template <class Values>
void add_plane(const CellSource& source, std::span<const uint32_t> rows, Values values,
               int64_t* cells) {
  if (source.group == nullptr) return add_sparse(*source.bins, rows, values, cells);
  const Group& group = *source.group;
  const uint8_t* codes = source.bins->row_of(group, 0);
  if (group.cell_bytes == 2) return add_listed<uint16_t>(codes, source, rows, values, cells);
  if (std::popcount(source.wanted_columns) * 5U <= group.columns * 4) {
    return add_listed<uint8_t>(codes, source, rows, values, cells);
  }
  if (source.column_cells == kShortColumn) {
    return add_group<kShortColumn>(codes, group, rows, values, cells);
  }
  thrashes(group.columns) ? add_halves(codes, group, rows, values, cells)
                          : add_group<kLongColumn>(codes, group, rows, values, cells);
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
  for (int64_t* plane : {g, h, rows}) {
    if (plane != nullptr) std::memset(plane, 0, cells * sizeof(int64_t));
  }
}

void accumulate(Simd simd, const CellSource& source, const RowGradients& gradients,
                std::span<const uint32_t> rows, const Histogram& cells) {
  const PackedValues packed{gradients.packed};
  if (gradients.scale.narrow && cells.rows == nullptr) {
    return add_plane(source, rows, packed, cells.g);
  }
  // Plane by plane, a run at a time, so that the later planes find the run's rows in cache.
  // NOLINTBEGIN(*-member-init): written before they are read
  alignas(64) std::array<int64_t, kRun> first;
  alignas(64) std::array<int64_t, kRun> second;
  // NOLINTEND(*-member-init)
  for (size_t done = 0; done < rows.size(); done += kRun) {
    const std::span<const uint32_t> run = rows.subspan(done, std::min(kRun, rows.size() - done));
    if (gradients.scale.narrow) {
      add_plane(source, run, packed, cells.g);
    } else {
      vectorised(simd, [=, &first, &second] {
        for (size_t i = 0; i < run.size(); ++i) {
          const Sum sum = gradients.wide(run[i]);
          first[i] = sum.g;
          second[i] = sum.h;
        }
      });
      add_plane(source, run, StagedValues{first.data()}, cells.g);
      add_plane(source, run, StagedValues{second.data()}, cells.h);
    }
    if (cells.rows == nullptr) continue;
    std::fill_n(first.begin(), run.size(), 1);
    add_plane(source, run, StagedValues{first.data()}, cells.rows);
  }
}

void add_cells(Simd simd, const Histogram& to, const Histogram& from, uint64_t cells) {
  vectorised(simd, [=] {
    const auto add = [cells](int64_t* sums, const int64_t* more) {
      for (uint64_t i = 0; i < cells; ++i) sums[i] += more[i];
    };
    if (to.rows != nullptr) add(to.rows, from.rows);
    if (from.h != nullptr) add(to.h, from.h);
    if (from.h != nullptr || to.h == nullptr) return add(to.g, from.g);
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
    const auto subtract = [cells](int64_t* sums, const int64_t* less) {
      for (uint64_t i = 0; i < cells; ++i) sums[i] -= less[i];
    };
    if (parent.rows != nullptr) subtract(parent.rows, child.rows);
    if (parent.h == nullptr) return subtract(parent.g, child.g);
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
