// The passes over a table on the host. The CUDA back end uses them too, for a table that lies here.
#pragma once
#include "binning/encoding.hpp"
#include "memory/job.hpp"

namespace leanboost::cpu {

// Dense cells are decoded a tile at a time. A tile of doubles fills the first-level cache, and
// spans a cache line of each row of floats.
constexpr size_t kTileRows = 256;
constexpr size_t kTileChannels = 16;
// The most rows in a task of one tile's channels.
constexpr size_t kTaskRows = 32 * kTileRows;

// Calls visit(cells, first_row) for each batch.
void for_each_reader(Job& job, const TableReader& reader,
                     FunctionRef<void(const BatchReader&, size_t)> visit);

// Covers these rows and channels with tasks, on the job's threads.
void for_each_strip(Job& job, Range rows, size_t channels, FunctionRef<void(Range, Range)> task);

void summarise(Job& job, const BatchReader& cells, size_t first_row, const RowWeights& weights,
               std::span<const ZeroKeys> zeros, std::span<Summary> summaries);
void sample(Job& job, const BatchReader& cells, size_t first_row, const RowWeights& weights,
            std::span<Sampler> samplers, const Samples& samples);
void bin_dense_features(Encoding& encoding, const BatchReader& cells, size_t first_row);
void list_sparse_features(Encoding& encoding, const BatchReader& cells, size_t first_row);

}  // namespace leanboost::cpu
