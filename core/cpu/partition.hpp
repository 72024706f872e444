// A stable partition in two passes, so that a node's rows ascend and any run of them can be a task:
// mark() notes each row's side, and scatter() moves the rows to where the counts put them.
#pragma once
#include <span>

#include "backend/bin_tree.hpp"
#include "base/simd.hpp"

namespace leanboost::cpu {

constexpr uint32_t kRight = 1U << 31;

// Readable bytes after a copy by column, so that a walk takes whole blocks of rows.
constexpr size_t kColumnSlack = 512;

// The rows that list each sparse entry, ascending: rows[starts[entry]] up to the next entry's.
struct SparseColumns {
  uint64_t* starts = nullptr;
  uint32_t* rows = nullptr;
};

// One Dataset's codes, by feature.
struct CodeSource {
  const BinLayout* layout = nullptr;
  BinView view;
  const uint8_t* by_column = nullptr;  // a copy of the byte groups, [byte of the row][row]
  SparseColumns sparse_columns;        // may be null too
};

// A numeric rule on a dense feature, as a test of its two bytes, taken as a little-endian word.
struct CellTest {
  CellTest() = default;
  CellTest(const CodeSource& source, const Rule& rule, bool by_column);
  static bool serves(const FeatureBins& feature) {
    return !feature.categorical &&
           (feature.storage == Storage::column || feature.storage == Storage::packed);
  }

  [[nodiscard]] uint16_t cell(uint64_t row) const {
    uint16_t word = 0;
    LB_COPY_BYTES(&word, cells + row * stride, sizeof word);
    return word;
  }
  [[nodiscard]] bool goes_right(uint16_t word) const { return (word & mask) - lowest >= span; }

  const uint8_t* cells = nullptr;
  uint32_t stride = 0;
  uint32_t mask = 0;
  uint32_t lowest = 0;
  uint32_t span = 0;
};

// Copies each row to `marked`, with kRight set if it goes right, and returns how many go left.
uint32_t mark(Simd simd, const CodeSource& source, const Rule& rule, const uint16_t* sets,
              std::span<const uint32_t> rows, uint32_t* marked);

void scatter(Simd simd, std::span<const uint32_t> marked, uint32_t lefts, uint32_t* left,
             uint32_t* right);

// Fills rows [begin, end) of the copy that CodeSource::by_column describes.
void copy_by_column(const CodeSource& source, uint64_t begin, uint64_t end, uint8_t* by_column);

void list_by_column(const CodeSource& source, const SparseColumns& columns);

}  // namespace leanboost::cpu
