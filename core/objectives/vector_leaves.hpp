// Trees whose leaves have a value for every output. Splits are searched on a sketch, a few
// projections of each row's gradients, and leaves are then fitted to all of the gradients.
#pragma once
#include "objectives/leaves.hpp"
#include "objectives/round.hpp"

namespace leanboost::loss {

constexpr uint32_t kSketchColumns = 4;

// Every output's gradients, as [output][row].
template <uint32_t kSpan>
struct AllGradients {
  const Gradient* gradients;
  const float* weights;  // null: all 1
  uint64_t rows;

  LB_SHARED void read_weights(uint64_t begin, uint64_t count, float* to) const {
    for (uint64_t i = 0; i < count; ++i) to[i] = 1;
    for (uint64_t i = 0; weights != nullptr && i < count; ++i) to[i] = weights[begin + i];
  }
  // Zero for a row of weight zero, whatever it holds.
  [[nodiscard]] LB_SHARED Gradient at(uint64_t output, uint64_t row, float weight) const {
    const uint32_t keep = weight > 0 ? UINT32_MAX : 0;
    const Gradient& own = gradients[output * rows + row];
    return {bits_as<float>(bits_as<uint32_t>(own.g) & keep),
            bits_as<float>(bits_as<uint32_t>(own.h) & keep)};
  }
};

// Each column of the sketch has the row's mean hessian. The result is the largest |g| and h.
template <uint32_t kSpan>
struct FillSketch : AllGradients<kSpan> {
  using Result = Largest;
  uint32_t outputs;
  uint32_t columns;
  const float* directions;  // [output][kSketchColumns]
  Gradient* sketch;         // [column][row]

  LB_SHARED void operator()(uint64_t begin, uint64_t end, Largest& largest) const {
    const uint64_t count = kSpan == 1 ? 1 : end - begin;
    float weight[kSpan];
    float g[kSketchColumns][kSpan];
    float h[kSpan];
    this->read_weights(begin, count, weight);
    for (uint64_t i = 0; i < count; ++i) g[0][i] = g[1][i] = g[2][i] = g[3][i] = h[i] = 0;
    uint32_t largest_g = 0;
    uint32_t largest_h = 0;
    for (uint64_t output = 0; output < outputs; ++output) {
      float parts[kSketchColumns];
      for (uint32_t j = 0; j < kSketchColumns; ++j)
        parts[j] = directions[output * kSketchColumns + j];
      for (uint64_t i = 0; i < count; ++i) {
        const Gradient own = this->at(output, begin + i, weight[i]);
        for (uint32_t j = 0; j < kSketchColumns; ++j) g[j][i] += parts[j] * own.g;
        h[i] += own.h;
        largest_g = greater(largest_g, bits_as<uint32_t>(maths::abs(own.g)));
        largest_h = greater(largest_h, bits_as<uint32_t>(maths::abs(own.h)));
      }
    }
    for (uint32_t j = 0; j < kSketchColumns && j < columns; ++j) {
      Gradient* out = sketch + j * this->rows + begin;
      for (uint64_t i = 0; i < count; ++i) {
        out[i].g = g[j][i];
        out[i].h = h[i] / static_cast<float>(outputs);
      }
    }
    largest.merge({bits_as<float>(largest_g), bits_as<float>(largest_h)});
  }
};

// Some outputs of a tree, whose table has an item for each of those and each node.
struct OutputRun {
  uint32_t first;
  uint32_t count;
  uint64_t nodes;
  const uint32_t* leaves;
};

template <uint32_t kSpan>
struct TallyLeafSums : AllGradients<kSpan> {
  static constexpr Merge kMerge = Merge::add;
  OutputRun run;
  GradientScale scale;

  template <class Cells>
  LB_SHARED void operator()(uint64_t begin, uint64_t end, const Cells& cells) const {
    const uint64_t count = kSpan == 1 ? 1 : end - begin;
    float weight[kSpan];
    int64_t pairs[2 * kSpan];
    const uint32_t* leaves = run.leaves + begin;
    this->read_weights(begin, count, weight);
    for (uint64_t i = 0; i < count; ++i) weight[i] = leaves[i] < kSatOut ? weight[i] : 0;
    for (uint64_t output = 0; output < run.count; ++output) {
      for (uint64_t i = 0; i < count; ++i) {
        const Gradient own = this->at(run.first + output, begin + i, weight[i]);
        const Sum sum = kSpan == 1 ? Widener(scale)(own, weight[i]) : scale.widen(own, weight[i]);
        pairs[2 * i] = sum.g;
        pairs[2 * i + 1] = sum.h;
      }
      const Cells own = cells;  // a copy, which no cell can alias
      const uint64_t first = 2 * output * run.nodes;
      for (uint64_t i = 0; i < count; ++i) {
        own.put_pair(first + uint64_t{2} * (leaves[i] & ~kSatOut), pairs + 2 * i);
      }
    }
  }
};

struct AddVectors {
  OutputRun run;
  const double* values;
  double* margins;
  uint64_t rows;

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    for (uint64_t output = 0; output < run.count; ++output) {
      const double* own = values + output * run.nodes;
      double* to = margins + (run.first + output) * rows;
      for (uint64_t row = begin; row < end; ++row) to[row] += own[run.leaves[row] & ~kSatOut];
    }
  }
};

}  // namespace leanboost::loss
