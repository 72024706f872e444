#include "base/rank_search.hpp"

#include <gtest/gtest.h>

#include <cfloat>

#include "base/float_rounding.hpp"
#include "end_to_end.hpp"

namespace leanboost::end_to_end {
namespace {

// As training picks them, as other libraries do, or where floats run out.
double draw_threshold(Random& random, size_t kind) {
  const double plain = random.normal();
  if (kind == 0) return least_rounding_to(static_cast<float>(plain));
  if (kind == 1) return std::round(plain * 100) / 2;
  if (kind == 2) return plain;
  if (kind == 3) return 1.7e9 + plain;
  return random.among<double>({0, 1e-40, -1e-40, 1e-320, FLT_MIN, FLT_MAX, -FLT_MAX, 1e300, -1e300,
                               HUGE_VAL, -HUGE_VAL, least_rounding_to(0)});
}

double draw_near(Random& random, double threshold, bool as_float) {
  const double value =
      random.among({threshold, std::nextafter(threshold, HUGE_VAL), threshold * (1 + 4e-8),
                    std::nextafter(threshold, -HUGE_VAL), threshold * (1 - 4e-8), threshold * 2,
                    random.among<double>({NAN, HUGE_VAL, -HUGE_VAL, -0.0, 1e300, -1e300})});
  return as_float ? static_cast<float>(value) : value;
}

TEST(RankSearch, CountsTheThresholdsReachedAtEveryVectorWidth) {
  constexpr size_t kValues = 4 * RankSearch::kStep;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    Random random(seed);
    std::vector<double> thresholds(random.among<size_t>({1, 15, 16, 255, 1 + random.below(255)}));
    for (double& each : thresholds) each = draw_threshold(random, seed % 4);
    if (random.chance(0.3)) thresholds[0] = draw_threshold(random, random.below(8));
    std::ranges::sort(thresholds);
    std::vector<double> tree(RankSearch::items(thresholds.size()));
    std::vector<float> keys(tree.size());
    const RankSearch search(thresholds, tree.data(), keys.data());

    std::vector<double> values;
    std::vector<uint8_t> expected;
    for (size_t i = 0; i < kValues; ++i) {
      const size_t near =
          random.among({size_t{0}, thresholds.size() - 1, random.below(thresholds.size())});
      const double value =
          values.emplace_back(draw_near(random, thresholds[near], i < kValues / 2));
      expected.push_back(
          128 + std::ranges::count_if(thresholds, [=](double each) { return value >= each; }));
    }
    for (int level = 0; level <= static_cast<int>(available_simd()); ++level) {
      std::vector<uint8_t> ranks(kValues);
      search.rank(static_cast<Simd>(level), tree.data(), keys.data(), values.data(), kValues, 128,
                  ranks.data());
      ASSERT_EQ(ranks, expected) << "seed " << seed << ", level " << level;
    }
  }
}

}  // namespace
}  // namespace leanboost::end_to_end
