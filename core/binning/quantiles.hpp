// From one feature's sample to its cuts.
#pragma once
#include <cstddef>
#include <cstdint>

namespace leanboost {

// Keys, with their weights unless that is null.
struct KeyedWeights {
  uint64_t* keys = nullptr;
  uint32_t* weights = nullptr;
};

struct CutRequest {
  uint32_t exact_bins = 0;     // so many distinct values, or fewer, get one bin each
  uint32_t quantile_bins = 0;  // otherwise there are this many
  uint64_t zero_key = 0;
  uint64_t zero_weight = 0;
  uint64_t other_weight = 0;  // of all the rows that the sample stands for
};

// What a column's values are like, which tells whether rows could be equal by nature.
enum class Grain : uint8_t {
  discrete,  // whole numbers, or few
  measured,  // many fractions
  serial,    // whole numbers that hardly ever repeat, as a row's id does not
  unique,    // fractions that hardly ever repeat
};

struct CutResult {
  uint32_t cuts = 0;
  bool zero_alone = false;     // no value of the sample shares the bin of zero, which has weight
  bool needs_doubles = false;  // see binning/precision.hpp
  Grain grain = Grain::discrete;
};

// Writes the cuts to `out`. `sample` holds `count` keys, none of them zero's. It and `spare` each
// have room for one more, and are both overwritten.
CutResult choose_cuts(KeyedWeights sample, KeyedWeights spare, size_t count,
                      const CutRequest& request, double* out);

}  // namespace leanboost
