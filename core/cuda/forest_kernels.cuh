// Prediction's kernels, each queued on the job's stream for one chunk of rows.
#pragma once
#include "backend/shap.hpp"
#include "cuda/runtime.cuh"
#include "model/statistics.hpp"
#include "table/cells.hpp"

namespace leanboost::cuda {

// Arrays on the device. Row r of each channel or cell is at [channel * stride + r], so that the
// threads of a warp, which take neighbouring rows, touch neighbouring addresses.
struct ForestChunk {
  SumLayout layout;
  size_t rows;
  size_t stride;
  uint32_t channels;
  double* values;
  double* sums;
  double* stack;  // null if stack_fits_shared
  size_t stack_cells;
  uint32_t look_ups;  // further channels, which hold statistics

  // For filling some of the rows, or writing their results.
  [[nodiscard]] ForestChunk slice(size_t first, size_t count) const {
    ForestChunk part = *this;
    part.rows = count;
    if (values != nullptr) part.values += first;
    part.sums += first;
    return part;
  }
};

// What the explanations of a run of trees need that does not depend on the row.
struct ShapTables {
  EdgeTerms* terms;  // [node][pass][point]
  double* expected;  // [tree][output], for vector leaves
  uint32_t passes;   // the most of any tree
};

bool stack_fits_shared(size_t cells);
// Whether a walk has room in shared memory for the chunk's values, if they are all floats.
bool can_stage_floats(const Gpu& gpu, const ForestChunk& chunk);

// A stored cell of a sparse matrix.
struct PlacedValue {
  uint64_t place;  // from ForestChunk::values
  double value;
};

void decode_matrix(Gpu& gpu, const ForestChunk& chunk, const MatrixCells& cells, size_t first_row);
// From floats or doubles that the host has decoded, as [channel][row].
void copy_values(Gpu& gpu, const ForestChunk& chunk, const void* values, bool floats);
void fill_absent(Gpu& gpu, const ForestChunk& chunk, const double* absent);
void place_values(Gpu& gpu, const ForestChunk& chunk, const PlacedValue* placed, size_t count);
void look_up_statistics(Gpu& gpu, const ForestChunk& chunk, const LookUp* look_ups,
                        const float* tables);

// `base` has one value per output or, if `per_row`, a chunk's rows for each.
void start_sums(Gpu& gpu, const ForestChunk& chunk, const double* base, bool per_row);
// Makes the trees fit for walks on floats, and for no others. `storage` is the run's.
void narrow_thresholds(Gpu& gpu, const TreeRun& run, ForestNode* storage);
// Leaves are noted from `first_cell` on. With `floats`, the thresholds have been narrowed.
void walk_trees(Gpu& gpu, const ForestChunk& chunk, const TreeRun& run, size_t first_cell,
                bool floats);
// Fills the tables first. Without room for them, each thread works all out for itself.
void explain_trees(Gpu& gpu, const ForestChunk& chunk, const TreeRun& run, const PathRun& paths,
                   const ShapTables& tables);
void finish_sums(Gpu& gpu, const ForestChunk& chunk, const uint32_t* features);
// Writes row r's cell c to out[r * row_step + c * cell_step].
void write_results(Gpu& gpu, const ForestChunk& chunk, double* out, size_t row_step,
                   size_t cell_step);

}  // namespace leanboost::cuda
