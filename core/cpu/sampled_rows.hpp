// Which rows a tree grows on, in forms that loops vectorise over.
#pragma once
#include "backend/tree_engine.hpp"

namespace leanboost::cpu {

enum class Sampling {
  all,         // the rows have neither weights nor keys, and none sits out
  unweighted,  // some may
  weighted,
  keyed,  // and weighted
  only_keyed,
};

template <Sampling kSampling>
struct SampledRows {
  TreeStart start;
  const float* weights;
  const uint32_t* keys;

  [[nodiscard]] uint32_t key(size_t row) const {
    return kSampling >= Sampling::keyed ? keys[row] : static_cast<uint32_t>(row);
  }
  // Zero for a row that sits out.
  [[nodiscard]] float weight(size_t row) const {
    if (kSampling == Sampling::all) return 1;
    const float weight =
        kSampling == Sampling::weighted || kSampling == Sampling::keyed ? weights[row] : 1;
    // No hessian has the second bits, which are of a negative number.
    const uint32_t undrawn = start.drawn ? kUndrawnHessian : kUndrawnHessian + 1;
    const bool sampled = (row_hash(start.sample_salt, key(row)) <= start.sample_limit) &
                         (bits_as<uint32_t>(start.gradients[row].h) != undrawn);
    return sampled ? weight : 0;
  }
  // Zero for a row that sits out, whatever its gradient holds.
  [[nodiscard]] Gradient gradient(size_t row, float weight) const {
    const uint32_t keep = weight > 0 ? UINT32_MAX : 0;
    return {bits_as<float>(bits_as<uint32_t>(start.gradients[row].g) & keep),
            bits_as<float>(bits_as<uint32_t>(start.gradients[row].h) & keep)};
  }
};

// Calls visit(rows) with the simplest form that serves.
template <class Visit>
void with_sampling(const TreeStart& start, const float* weights, const uint32_t* keys,
                   const Visit& visit) {
  if (weights != nullptr && keys != nullptr) {
    visit(SampledRows<Sampling::keyed>{start, weights, keys});
  } else if (keys != nullptr) {
    visit(SampledRows<Sampling::only_keyed>{start, nullptr, keys});
  } else if (weights != nullptr) {
    visit(SampledRows<Sampling::weighted>{start, weights, nullptr});
  } else if (start.drawn || start.sample_limit != UINT32_MAX) {
    visit(SampledRows<Sampling::unweighted>{start, nullptr, nullptr});
  } else {
    visit(SampledRows<Sampling::all>{start, nullptr, nullptr});
  }
}

}  // namespace leanboost::cpu
