// Draws each row with a chance that grows with its gradient and hessian, and divides those by the
// chance, so that every sum keeps its expected value and has nearly the least variance.
#pragma once
#include <bit>

#include "objectives/round.hpp"

namespace leanboost::loss {

// A row's chance is min(1, weight * (|g| * per_g + h * per_h)).
struct DrawingRule {
  float per_g = 0;
  float per_h = 0;

  [[nodiscard]] LB_SHARED float chance(Gradient gradient, float weight) const {
    return lesser(1.0F, weight * (maths::abs(gradient.g) * per_g + gradient.h * per_h));
  }
};

struct GradientRows {
  Gradient* gradients;
  const float* weights;  // null: all 1
  const uint32_t* keys;  // as in EngineInput

  [[nodiscard]] LB_SHARED float weight(uint64_t row) const {
    return weights == nullptr ? 1.0F : weights[row];
  }
  [[nodiscard]] LB_SHARED uint32_t key(uint64_t row) const {
    return keys == nullptr ? static_cast<uint32_t>(row) : keys[row];
  }
};

struct TwoMeans {
  Mean first;
  WindowSum second;

  LB_SHARED void merge(const TwoMeans& other) {
    first.merge(other.first);
    second.merge(other.second);
  }
};

// Over the rows whose keys are multiples of `stride`: the means of |g| and h or, given a rule, the
// mean chance and the share of rows that are sure to be drawn.
struct SurveyGradients : GradientRows {
  using Result = TwoMeans;
  uint32_t stride;
  DrawingRule rule;

  LB_SHARED void operator()(uint64_t item, TwoMeans& means) const {
    const uint64_t row = keys == nullptr ? item * stride : item;
    if ((key(row) & (stride - 1)) != 0 || weight(row) == 0) return;
    const Gradient own = gradients[row];
    const bool has_rule = rule.per_g + rule.per_h > 0;
    const float chance = rule.chance(own, weight(row));
    means.first.add(has_rule ? chance : double{weight(row)} * maths::abs(own.g), 1);
    means.second.add(has_rule ? (chance == 1 ? 1 : 0) : double{weight(row)} * own.h);
  }
};

struct DrawRows : GradientRows {
  DrawingRule rule;
  float least_chance;
  uint32_t salt;

  template <bool kPlain>
  LB_SHARED void draw(uint64_t begin, uint64_t end) const {
    for (uint64_t row = begin; row < end; ++row) {
      const float g = gradients[row].g;
      const float h = gradients[row].h;
      const float chance = greater(least_chance, rule.chance({g, h}, kPlain ? 1 : weight(row)));
      const uint32_t hash = row_hash(salt, kPlain ? static_cast<uint32_t>(row) : key(row));
      const bool drawn = static_cast<float>(static_cast<int32_t>(hash >> 8)) < chance * 0x1p24F;
      const float factor = 1 / chance;
      gradients[row].g = drawn ? g * factor : 0;
      gradients[row].h = drawn ? maths::abs(h * factor) : bits_as<float>(kUndrawnHessian);
    }
  }

  LB_SHARED void operator()(uint64_t begin, uint64_t end) const {
    weights == nullptr&& keys == nullptr ? draw<true>(begin, end) : draw<false>(begin, end);
  }
};

// Draws about `share` of the rows of positive weight, of which all workers have `counted`.
template <class Executor>
void draw_by_gradient(AllWorkers<Executor>& all, Executor& executor, const GradientRows& rows,
                      uint64_t own_rows, uint64_t counted, double share, uint32_t salt) {
  constexpr uint64_t kSurveyedRows = 4096;
  constexpr double kGradientsPart = 0.75;  // of the chances; the rest follows the hessians
  const auto stride = static_cast<uint32_t>(std::bit_floor(counted / kSurveyedRows + 1));
  const auto survey = [&](DrawingRule rule) {
    const uint64_t items = rows.keys == nullptr ? divide_up<uint64_t>(own_rows, stride) : own_rows;
    const TwoMeans means = all.reduce(items, SurveyGradients{rows, stride, rule},
                                      rows.keys == nullptr ? 1024 : kLightGrain);
    return std::pair(means.first.value(), means.second.value() / means.first.weight.value());
  };
  const auto rule_for = [&, means = survey({})](double factor) {
    const auto per = [&](double part, double mean) {
      return mean > 0 ? narrow(factor * share * part / mean) : 0;
    };
    return DrawingRule{per(kGradientsPart, means.first), per(1 - kGradientsPart, means.second)};
  };
  // Chances stop at 1, and the other rows make up for that.
  const auto [reached, sure] = survey(rule_for(1));
  const double factor =
      reached > sure ? maths::clamp((share - sure) / (reached - sure), 1.0, 16.0) : 1;
  const DrawRows draw{rows, rule_for(factor), static_cast<float>(share / 64), salt};
  executor.for_spans(own_rows, draw, kLightGrain);
}

}  // namespace leanboost::loss
