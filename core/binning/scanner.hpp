// The passes over raw cells that a back end makes for survey() and encode(). Arguments are in host
// memory, and the cells wherever the table lies.
#pragma once
#include <span>

#include "base/error.hpp"
#include "binning/summary.hpp"
#include "table/reader.hpp"

namespace leanboost {

struct Encoding;  // binning/encoding.hpp

class Scanner {
 public:
  virtual ~Scanner() = default;

  // Adds every row to each channel's summary.
  virtual void summarise(const TableReader& reader, const RowWeights& weights,
                         std::span<const ZeroKeys> zeros, std::span<Summary> summaries) = 0;
  // Runs each channel's sampler over every row.
  virtual void sample(const TableReader& reader, const RowWeights& weights,
                      std::span<Sampler> samplers, const Samples& samples) = 0;
  // Copies part of a column of a matrix on a GPU to `out`, unconverted, for counting its levels.
  virtual void fetch(const Matrix& matrix, size_t column, Range rows, void* out) = 0;
  // Bins every row.
  virtual void encode(Encoding& encoding) = 0;
  // Writes out[channel][row], in the job's space.
  virtual void read_values(const TableReader& reader, double* out) = 0;
};

// For a pass that finds other cells than an earlier one did.
[[noreturn]] inline void throw_table_changed() {
  throw InvalidArgument("the data changed while it was being read");
}

// An allowance for a TableReader of `channels` features, with one BatchReader and its CellRules.
// The indexes of levels are counted with the schema.
constexpr uint64_t reader_bytes(uint64_t channels, uint64_t columns) {
  return 96 * channels + 16 * columns;
}

// A bound on what a pass of the survey holds on a GPU where the table lies, beside the samples.
constexpr uint64_t device_pass_bytes(uint64_t channels, uint64_t levels,
                                     const RowWeights& weights) {
  const uint64_t per_row =
      (weights.weights != nullptr ? 4 : 0) + (weights.ranks != nullptr ? 4 : 0);
  return per_row * weights.rows + sizeof(NumberLevel) * levels +
         (sizeof(CellRule) + sizeof(ZeroKeys) + sizeof(Summary)) * channels;
}

}  // namespace leanboost
