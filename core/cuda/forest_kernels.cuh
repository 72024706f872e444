// Prediction's kernels, each queued on the job's stream for one chunk of rows.
#pragma once
#include "backend/shap.hpp"
#include "cuda/runtime.cuh"
#include "model/statistics.hpp"
#include "table/cells.hpp"

namespace leanboost::cuda {

// Arrays on the device. Row r of each slot or cell is at [slot * rows + r], so that the threads of
// a warp, which take neighbouring rows, touch neighbouring addresses.
struct ForestChunk {
  SumLayout layout;
  size_t rows;
  uint32_t slots;
  double* values;
  double* sums;
  double* stack;  // null if stack_fits_shared
  size_t stack_cells;
  uint32_t look_ups;  // further slots, which hold statistics
};

bool stack_fits_shared(size_t cells);

// A stored cell of a sparse matrix.
struct PlacedValue {
  uint64_t place;  // in ForestChunk::values
  double value;
};

void decode_matrix(Gpu& gpu, const ForestChunk& chunk, const MatrixCells& cells, size_t first_row);
// From floats or doubles that the host has decoded, in the chunk's own order.
void copy_values(Gpu& gpu, const ForestChunk& chunk, const void* values, bool floats);
void fill_absent(Gpu& gpu, const ForestChunk& chunk, const double* absent);
void place_values(Gpu& gpu, const ForestChunk& chunk, const PlacedValue* placed, size_t count);
void look_up_statistics(Gpu& gpu, const ForestChunk& chunk, const LookUp* look_ups,
                        const float* tables);

// `base` has one value per output or, if `per_row`, a chunk's rows for each.
void start_sums(Gpu& gpu, const ForestChunk& chunk, const double* base, bool per_row);
// Leaves are noted from `first_cell` on.
void walk_trees(Gpu& gpu, const ForestChunk& chunk, const TreeRun& run, size_t first_cell);
void explain_trees(Gpu& gpu, const ForestChunk& chunk, const TreeRun& run, const PathRun& paths);
// Finishes the sums, and writes row r's cell c to out[r * row_step + c * cell_step].
void write_results(Gpu& gpu, const ForestChunk& chunk, const uint32_t* features, double* out,
                   size_t row_step, size_t cell_step);

}  // namespace leanboost::cuda
