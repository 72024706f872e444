#include "forecast/stopped.hpp"

#include <algorithm>
#include <optional>

namespace leanboost::forecast {
namespace {

bool has_resumed(std::span<const double> values, uint32_t steps) {
  std::optional<uint32_t> zeros;  // since its last sale
  for (const double value : values) {
    if (value > 0 && zeros >= steps) return true;
    if (value > 0) zeros = 0;
    if (value == 0 && zeros) ++*zeros;
  }
  return false;
}

// Whether the feature has kept one value in the last steps, with which the series seldom sold.
bool explains_zeros(std::span<const double> feature, std::span<const double> values, size_t steps) {
  constexpr double kSeldom = 0.1;  // of all its sales
  const auto is_last = [&](double value) { return same_number(value, feature.back()); };
  if (!std::ranges::all_of(feature.last(std::min(steps, feature.size())), is_last)) return false;
  double sales = 0;
  double with_it = 0;
  for (size_t step = 0; step < values.size(); ++step) {
    sales += values[step] > 0 ? 1 : 0;
    with_it += values[step] > 0 && is_last(feature[step]) ? 1 : 0;
  }
  return with_it <= kSeldom * sales;
}

bool are_unlikely_zeros(double steps, const Scale& scale) {
  return steps >= kUnlikelySales &&
         steps * scale.mean * scale.mean >= kUnlikelySales * scale.deviation * scale.deviation;
}

}  // namespace

bool ends_in_zeros(std::span<const double> values, uint32_t steps) {
  const auto is_zero = [](double value) { return value == 0; };
  if (values.size() <= steps || !std::ranges::all_of(values.last(steps), is_zero)) return false;
  const Scale scale(values, {}, Scaling::standard);
  return scale.stops_at_zero && scale.mean > 0 && are_unlikely_zeros(steps, scale) &&
         !has_resumed(values, steps);
}

bool may_resume(const Panel& panel, Start start, uint32_t steps) {
  const auto values = panel.first_values(start.series, start.known);
  const auto explains = [&](const Variable& each) {
    return explains_zeros(each.values.subspan(panel.begin[start.series], start.known), values,
                          steps);
  };
  return has_resumed(values, steps) ||
         (start.known > 0 && std::ranges::any_of(panel.future, explains));
}

bool has_stopped(const RecentHistory& recent, size_t own) {
  const Design& design = recent.design;
  const Scale& scale = recent.scales[own];
  const bool is_exempt =
      design.format >= 4 ? scale.may_resume : !recent.future.empty() || !design.means.empty();
  if (is_exempt || recent.floor_of(own) < 0 || design.differences.reach() > 0 ||
      !are_unlikely_zeros(design.target_steps(), scale)) {
    return false;
  }
  for (size_t at = own; at < recent.target.values.size(); at += recent.series()) {
    if (recent.target.values[at] != scale.apply(0, design.scaling)) return false;
  }
  return true;
}

}  // namespace leanboost::forecast
