#include "cpu/histogram.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace leanboost::cpu {
namespace {

// Rows are taken a run at a time, and a run 16 columns at a time: those columns' cells (33 KB) then
// stay in the first-level cache, and the second half finds the run's rows in the second-level one.
constexpr size_t kRun = 2048;
constexpr uint32_t kPassColumns = 16;
constexpr size_t kAhead = 24;

// A run of rows, with kAhead more offsets for prefetching.
struct Run {
  size_t count;
  const uint64_t* offsets;  // of each row's cells within the group
  const int64_t* values;
};

template <uint32_t kColumnCells, size_t... kColumn>
void add_columns(const uint8_t* codes, Run run, int64_t* cells,
                 std::index_sequence<kColumn...> /*columns*/) {
  for (size_t i = 0; i < run.count; ++i) {
    __builtin_prefetch(codes + run.offsets[i + kAhead] + sizeof...(kColumn) - 1);
    __builtin_prefetch(codes + run.offsets[i + kAhead]);
    const uint8_t* row = codes + run.offsets[i];
    const int64_t value = run.values[i];
    (((cells + kColumn * kColumnCells)[row[kColumn]] += value), ...);
  }
}

using Kernel = void (*)(const uint8_t*, Run, int64_t*);

// By the number of columns, less one.
template <uint32_t kColumnCells, size_t... kLast>
constexpr std::array<Kernel, kPassColumns> kernels(std::index_sequence<kLast...> /*lasts*/) {
  return {[](const uint8_t* codes, Run run, int64_t* cells) {
    add_columns<kColumnCells>(codes, run, cells, std::make_index_sequence<kLast + 1>());
  }...};
}

// For two-byte cells and for a few sampled columns, four columns at a time.
template <class Cell>
void add_listed(const uint8_t* codes, const CellSource& source, Run run, int64_t* cells) {
  const auto pass = [&]<size_t... kAt>(uint32_t& left, std::index_sequence<kAt...>) {
    std::array<size_t, sizeof...(kAt)> columns{};
    ((columns[kAt] = std::countr_zero(left), left &= left - 1), ...);
    const std::array<int64_t*, sizeof...(kAt)> starts{cells +
                                                      columns[kAt] * source.column_cells...};
    for (size_t i = 0; i < run.count; ++i) {
      __builtin_prefetch(codes + run.offsets[i + kAhead] + columns[0] * sizeof(Cell));
      const Cell* row = reinterpret_cast<const Cell*>(codes + run.offsets[i]);
      const int64_t value = run.values[i];
      ((starts[kAt][row[columns[kAt]]] += value), ...);
    }
  };
  uint32_t left = source.wanted_columns;
  while (std::popcount(left) >= 4) pass(left, std::make_index_sequence<4>());
  if (std::popcount(left) >= 2) pass(left, std::make_index_sequence<2>());
  if (left != 0) pass(left, std::make_index_sequence<1>());
}

void add_dense(const CellSource& source, Run run, int64_t* cells) {
  static constexpr auto kShort = kernels<kShortColumn>(std::make_index_sequence<kPassColumns>());
  static constexpr auto kLong = kernels<kLongColumn>(std::make_index_sequence<kPassColumns>());
  const Group& group = *source.group;
  const uint8_t* codes = source.bins->row_of(group, 0);
  if (group.cell_bytes == 2) return add_listed<uint16_t>(codes, source, run, cells);
  if (std::popcount(source.wanted_columns) * 4U <= group.columns * 3) {
    return add_listed<uint8_t>(codes, source, run, cells);
  }
  const bool is_short = source.column_cells == kShortColumn;
  const uint32_t each = group.columns > kPassColumns ? divide_up(group.columns, 2U) : group.columns;
  for (uint32_t first = 0; first < group.columns; first += each) {
    const Kernel kernel = (is_short ? kShort : kLong)[std::min(each, group.columns - first) - 1];
    kernel(codes + first, run, cells + size_t{first} * source.column_cells);
  }
}

// Here a run's offsets are row numbers.
void add_sparse(const BinView& bins, Run run, int64_t* cells) {
  for (size_t i = 0; i < run.count; ++i) {
    __builtin_prefetch(bins.offsets + run.offsets[i + 16]);
    __builtin_prefetch(bins.entries + bins.offsets[run.offsets[i + 6]]);
    const uint32_t* end = bins.entries + bins.offsets[run.offsets[i] + 1];
    const int64_t value = run.values[i];
    for (const uint32_t* at = bins.entries + bins.offsets[run.offsets[i]]; at != end; ++at) {
      cells[*at] += value;
    }
  }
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
  // NOLINTBEGIN(*-member-init): written before they are read
  alignas(64) std::array<uint64_t, kRun + kAhead> offsets;
  alignas(64) std::array<int64_t, kRun> first;
  alignas(64) std::array<int64_t, kRun> second;
  // NOLINTEND(*-member-init)
  const uint32_t row_bytes = source.group == nullptr ? 1 : source.group->row_bytes();
  for (size_t done = 0; done < rows.size(); done += kRun) {
    const uint32_t* index = rows.data() + done;
    const size_t count = std::min(kRun, rows.size() - done);
    const size_t known = std::min(count + kAhead, rows.size() - done);
    vectorised(simd, [=, &offsets, &first, &second] {
      for (size_t i = 0; i < known; ++i) offsets[i] = uint64_t{index[i]} * row_bytes;
      std::fill(&offsets[known - 1], offsets.data() + count + kAhead, offsets[known - 1]);
      if (gradients.scale.narrow) {
        for (size_t i = 0; i < count; ++i) {
          const Sum sum = unpack(gradients.packed[index[i]]);
          first[i] = sum.g * (int64_t{1} << 32) + sum.h;
        }
        return;
      }
      for (size_t i = 0; i < count; ++i) {
        const Sum sum = gradients.wide(index[i]);
        first[i] = sum.g;
        second[i] = sum.h;
      }
    });
    const auto add = [&](const int64_t* values, int64_t* plane) {
      const Run run{count, offsets.data(), values};
      source.group == nullptr ? add_sparse(*source.bins, run, plane)
                              : add_dense(source, run, plane);
    };
    add(first.data(), cells.g);
    if (cells.h != nullptr) add(second.data(), cells.h);
    if (cells.rows != nullptr) {
      std::fill_n(first.begin(), count, 1);
      add(first.data(), cells.rows);
    }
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
