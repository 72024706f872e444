#include "exchange/float_limits.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/float_rounding.hpp"
#include "base/maths.hpp"
#include "exchange/assemble.hpp"
#include "model/validate.hpp"

namespace leanboost {
namespace {

// XGBoost keeps a probability this far from 0 and 1.
constexpr float kLeastProbability = 1e-6F;

// The finite thresholds on one column.
struct Thresholds {
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  std::optional<double> rounded;  // one that does not survive
  bool several_rounded = false;
  bool are_floats = true;  // or survive

  void add(double threshold) {
    if (std::abs(threshold) >= 1e300) return;  // LightGBM's infinity
    least = std::min(least, threshold);
    greatest = std::max(greatest, threshold);
    const bool survives = survives_rounding(threshold);
    several_rounded = several_rounded || (!survives && rounded && rounded != threshold);
    if (!survives) rounded = threshold;
    are_floats = are_floats && (survives || (std::abs(threshold) < kLeastSparseFloat &&
                                             threshold == static_cast<float>(threshold)));
  }

  // LightGBM and earlier releases cut anywhere, and do not say which columns need doubles. Those
  // that do have few floats in their range: times, large ids, or small changes on a large offset.
  [[nodiscard]] bool too_fine(const Feature& feature) const {
    if (!rounded || feature.needs_doubles) return rounded.has_value();
    if (are_floats) return false;
    const double size = std::max(-least, greatest);
    const double floats = (greatest - least) / (size * FLT_EPSILON);
    return size >= kLeastSparseFloat ? floats < 0x1p20 : several_rounded && floats < 0x1p13;
  }
};

}  // namespace

void refuse_export(std::string_view reason) {
  throw InvalidArgument(concat("XGBoost's format cannot express this model: ", reason));
}

// In floats, as XGBoost does it: the odds of a probability near 1 have few digits.
double starting_margin(BaseScore kind, float score) {
  if (kind == BaseScore::margin) return score;
  if (!(kind == BaseScore::probability ? score >= 0 && score <= 1
                                       : score > 0 && score < INFINITY)) {
    refuse_model(concat("its base_score of ", score, " is out of range"));
  }
  if (kind == BaseScore::exponential) return maths::log(score);
  return -maths::log(1 / std::clamp(score, kLeastProbability, 1 - kLeastProbability) - 1);
}

float base_score_for(BaseScore kind, double margin) {
  const auto within = [](double score, float least, float most) {
    return static_cast<float>(std::clamp<double>(score, least, most));
  };
  if (kind == BaseScore::margin) return within(margin, -FLT_MAX, FLT_MAX);
  if (kind == BaseScore::exponential) return within(maths::exp(margin), FLT_MIN, FLT_MAX);
  const float score = within(maths::sigmoid(margin), kLeastProbability, 1 - kLeastProbability);
  return std::ranges::min(
      {score, std::nextafter(score, 0.0F), std::nextafter(score, 1.0F)}, {},
      [&](float each) { return std::abs(starting_margin(kind, each) - margin); });
}

std::optional<std::string> why_floats_fall_short(const Model& model) {
  const Schema& schema = *model.schema;
  std::map<uint32_t, Thresholds> columns;
  for (size_t index = 0; index < model.tree_count(); ++index) {
    const Tree tree = model.tree(index);
    for (const Node& node : tree.nodes) {
      if (node.is_leaf() || !schema.features[node.feature].levels.empty()) continue;
      columns[node.feature].add(node.threshold);
    }
  }
  for (const auto& [column, thresholds] : columns) {
    if (schema.features[column].origin != 0) {
      return concat(name_of(schema, column),
                    " holds integers past 2^53, which floats cannot tell apart");
    }
    if (const double size = std::max(-thresholds.least, thresholds.greatest); size > FLT_MAX) {
      return concat(name_of(schema, column), " is split near ", size, ", past the largest float");
    }
    if (!thresholds.too_fine(schema.features[column])) continue;
    return concat(name_of(schema, column), " is split between values near ", thresholds.least,
                  " that floats cannot tell apart. Subtract a constant ",
                  "from the column, or train on it as float32");
  }
  return {};
}

}  // namespace leanboost
