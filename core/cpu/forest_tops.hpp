// Takes a block of rows through the crowns of trees (model/tree_tops.hpp) with AVX2 or AVX-512.
#pragma once
#include "base/simd.hpp"
#include "model/tree_tops.hpp"
#include "model/walk.hpp"

namespace leanboost::cpu {

// Crowns always take this many rows, so that the states fill the registers.
constexpr size_t kCrownRows = 512;

// Whether the crowns of this part of the trees save a row more than ranking and `extra_steps` cost.
bool crowns_pay(const Crowns& crowns, Simd simd, double part, double extra_steps);

class CrownRanks {
 public:
  static size_t scratch_bytes(const Crowns& crowns);

  // `scratch` is aligned to 64.
  CrownRanks(const Crowns& crowns, Simd simd, std::byte* scratch);

  // Ranks kCrownRows values, which must all be initialised.
  void rank(size_t ladder, const double* values) const;
  // Writes each row's exit, once every ladder is ranked.
  void find_exits(const Crown& crown, uint8_t* exits) const;

  const Crowns& crowns;

 private:
  Simd simd_;
  uint8_t* ranks_;           // kCrownRows for each CrownSplit::column
  const uint8_t** columns_;  // a ladder's two columns are one where no value is missing
};

}  // namespace leanboost::cpu
