// Samples the numeric features, as many at a time as fit the budget, and chooses their cuts.
#pragma once
#include <span>
#include <vector>

#include "binning/dataset.hpp"
#include "binning/scanner.hpp"

namespace leanboost {

struct FoundCuts {
  Cuts cuts;
  Reservation reservation;  // counts the cuts
  // Per feature: no row of positive weight has another value in zero's bin.
  std::vector<uint8_t> zero_alone;
  std::vector<uint8_t> needs_doubles;  // per feature
};

// `summaries` are complete: they count every missing cell. On a cluster they, and the weights'
// total, are those of all workers.
FoundCuts find_cuts(Job& job, Scanner& scanner, const Schema& schema, const Table& table,
                    const RowWeights& weights, std::span<const Summary> summaries,
                    uint32_t max_bin);

// Bounds on what find_cuts holds, beside its result, for a weighted table of this shape.
struct CutScratch {
  uint64_t host = 0;
  uint64_t samples = 0;  // the part of that which a GPU holds too, if the table lies there
};
CutScratch bound_cut_scratch(uint64_t rows, uint64_t columns, uint32_t max_bin, int threads,
                             bool least);

}  // namespace leanboost
