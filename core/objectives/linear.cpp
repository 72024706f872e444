#include "objectives/linear.hpp"

#include <algorithm>

#include "objectives/ridge.hpp"

namespace leanboost::loss {
namespace {

// A leaf keeps its constant unless it has this many rows for it and for each slope.
constexpr double kRowsPerCoefficient = 3;
// Relative to the Gram matrix's diagonal. It keeps collinear features solvable with no penalty.
constexpr double kLeastPenalty = 1e-7;
// A feature whose range in a leaf is wider, or narrower than the inverse, could overflow.
constexpr double kWidestRange = 1e150;
// A range that is this small beside its values is their rounding errors, and has no slope.
constexpr double kLeastRelativeRange = 0x1p-32;
// How far past its leaf's rows a term goes on, in interquartile ranges of its column.
constexpr double kReach = 4;

}  // namespace

LinearBatch::LinearBatch(const LinearScratch& scratch, const LinearRules& rules, Tree& tree)
    : scratch_(scratch), rules_(rules), tree_(tree), parents_(tree.nodes.size()) {
  for (uint32_t node = 0; node < tree.nodes.size(); ++node) {
    const uint32_t left = tree.nodes[node].left;
    if (left != 0) parents_[left] = parents_[left + 1] = node;
  }
  tree.terms.clear();
  tree.term_begin.assign(1, 0);
}

bool LinearBatch::next() {
  first_ += count_;
  count_ = std::min(scratch_.batch, static_cast<uint32_t>(tree_.nodes.size()) - first_);
  for (uint64_t index = 0; index < count_; ++index) {
    LinearTerm* frames = scratch_.host_frames + index * scratch_.terms;
    pick_features(first_ + index, frames);
    while (used_terms_ < scratch_.terms && frames[used_terms_].feature != kNoFeature) ++used_terms_;
  }
  return count_ > 0;
}

void LinearBatch::pick_features(uint32_t node, LinearTerm* frames) const {
  std::fill_n(frames, scratch_.terms, LinearTerm{kNoFeature});
  if (!tree_.nodes[node].is_leaf()) return;
  std::vector<uint32_t> path;  // from the leaf up
  while (node != 0) {
    node = parents_[node];
    path.push_back(tree_.nodes[node].feature);
  }
  LinearTerm* end = frames;
  for (; !path.empty() && end < frames + std::min(scratch_.terms, kMaxLinearTerms);
       path.pop_back()) {
    const uint32_t feature = path.back();
    const auto same = [&](const LinearTerm& frame) { return frame.feature == feature; };
    if (rules_.numeric[feature] && std::none_of(frames, end, same)) (end++)->feature = feature;
  }
}

template <class Visit>
void LinearBatch::for_each_frame(const uint64_t* table, const Visit& visit) {
  for (uint64_t index = 0; index < count_; ++index) {
    const uint64_t* cells = table + index * linear_cells(scratch_.terms);
    LinearTerm* frames = scratch_.host_frames + index * scratch_.terms;
    for (uint64_t i = 0; i < scratch_.terms; ++i) visit(frames[i], cells[2 * i], cells[2 * i + 1]);
  }
}

void LinearBatch::set_ranges(const uint64_t* table) {
  for_each_frame(table, [](LinearTerm& frame, uint64_t high_key, uint64_t negated_low_key) {
    if (high_key == 0) return;  // no finite value
    const double low = -value_of_key<double>(negated_low_key);
    const double high = value_of_key<double>(high_key);
    const double width = high - low;
    if (width > kWidestRange || width < 1 / kWidestRange) return;
    if (width <= kLeastRelativeRange * std::max(-low, high) && std::max(-low, high) < 0x1p24)
      return;
    frame.centre = frame.low = low;
    frame.high = high;
    frame.slope = 1 / width;
  });
}

void LinearBatch::set_centres(const uint64_t* table) {
  for_each_frame(table, [](LinearTerm& frame, uint64_t moment, uint64_t weight) {
    if (frame.slope == 0 || weight == 0) return;
    frame.centre += fixed_value(moment) / fixed_value(weight) / frame.slope;
  });
}

// A slope says little about values far from those it was fitted on, which heavy tails are sure to
// bring. The cuts are the column's quantiles.
LinearTerm LinearBatch::term_of(const LinearTerm& frame, double slope) const {
  const std::span<const double> cuts = rules_.cuts.of(frame.feature);
  const double quartiles = cuts.empty() ? 0 : cuts[cuts.size() * 3 / 4] - cuts[cuts.size() / 4];
  const double reach = maths::is_finite(quartiles) ? kReach * quartiles : 0;
  const double most = slope != 0 ? rules_.largest_term / maths::abs(slope) : 0;
  return {frame.feature, frame.centre, slope,
          maths::clamp(frame.low - reach, frame.centre - most, frame.centre),
          maths::clamp(frame.high + reach, frame.centre, frame.centre + most)};
}

// The penalty is on the slopes of features standardised within the leaf, so their units do not
// matter, and it shrinks a slope by h / (h + lambda), as reg_lambda shrinks a constant.
void LinearBatch::solve(const uint64_t* table, const GradientScale& scale, double lambda,
                        double rate) {
  std::vector<double> triangle;
  std::vector<double> slopes;
  for (uint64_t index = 0; index < count_; ++index) {
    const uint64_t* cell = table + index * linear_cells(scratch_.terms);
    const LinearTerm* frames = scratch_.host_frames + index * scratch_.terms;
    const double hessian = fixed_value(*cell++) * scale.wide_h_unit();
    const double rows = fixed_value(*cell++);
    triangle.clear();
    slopes.clear();
    double coefficients = 1;
    for (uint32_t i = 0; i < scratch_.terms && frames[i].feature != kNoFeature; ++i) {
      slopes.push_back(-fixed_value(*cell++) * scale.wide_g_unit());
      for (uint32_t j = 0; j <= i; ++j) {
        triangle.push_back(fixed_value(*cell++) * scale.wide_h_unit());
      }
      if (triangle.back() > 0) ++coefficients;
    }
    if (coefficients > 1 && hessian > 0 && rows >= kRowsPerCoefficient * coefficients &&
        solve_ridge(triangle, lambda / hessian + kLeastPenalty, slopes)) {
      for (size_t i = 0; i < slopes.size(); ++i) {
        const LinearTerm term = term_of(frames[i], slopes[i] * frames[i].slope * rate);
        if (term.slope != 0 && maths::is_finite(term.slope)) tree_.terms.push_back(term);
      }
    }
    tree_.term_begin.push_back(static_cast<uint32_t>(tree_.terms.size()));
  }
}

}  // namespace leanboost::loss
