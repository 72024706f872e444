#include "forecast/sample.hpp"

#include <algorithm>

namespace leanboost::forecast {
namespace {

constexpr size_t kUsualRows = 50'000;
constexpr size_t kLeastSeries = 32;

// A series' last `steps` steps before place `end` of the panel.
struct Part {
  uint32_t series;
  uint32_t end;
  uint32_t steps;
};

std::vector<Part> pick_parts(const Panel& panel, int64_t origin, size_t least_steps) {
  size_t series = 0;
  for (size_t own = 0; own < panel.series(); ++own) series += panel.known(own, origin) > 1 ? 1 : 0;
  if (series == 0) return {};
  const size_t most_steps = std::max(least_steps, kUsualRows / std::min(series, kLeastSeries));
  const auto steps_of = [&](size_t own) {
    const size_t known = panel.known(own, origin);
    return static_cast<uint32_t>(known > 1 ? std::min(known, most_steps) : 0);
  };
  size_t rows = 0;
  for (size_t own = 0; own < panel.series(); ++own) rows += steps_of(own);
  const double share = std::max(static_cast<double>(kUsualRows) / static_cast<double>(rows),
                                static_cast<double>(kLeastSeries) / static_cast<double>(series));
  // Multiples of the golden ratio spread evenly, and never fall into step with a pattern in the
  // ids.
  constexpr uint32_t kGoldenRatio = 0x9E3779B9;
  uint32_t turn = 0;
  std::vector<Part> parts;
  for (uint32_t own = 0; own < panel.series(); ++own) {
    if (steps_of(own) == 0) continue;
    if (turn < share * 0x1p32) {
      parts.push_back({own, panel.begin[own] + panel.known(own, origin), steps_of(own)});
    }
    turn += kGoldenRatio;
  }
  return parts;
}

}  // namespace

Panel sample_for_trials(Job& job, const Panel& panel, int64_t origin, uint32_t h,
                        uint32_t least_steps) {
  const std::vector<Part> parts = pick_parts(panel, origin, least_steps);
  Panel sample;
  sample.begin = {job, parts.size() + 1};
  sample.held_out = {job, parts.size()};
  sample.begin[0] = 0;
  for (size_t own = 0; own < parts.size(); ++own) {
    const uint32_t steps = parts[own].steps;
    sample.begin[own + 1] = sample.begin[own] + steps;
    sample.held_out[own] = std::min(std::max(2 * h, steps / 5), steps / 3);
  }
  const auto copy = [&]<class T>(const Array<T>& from, const Array<T>& to) {
    T* out = to.data();
    for (const Part& part : parts) out = std::copy_n(&from[part.end - part.steps], part.steps, out);
  };
  const auto take = [&](const Variable& from) {
    Variable taken = from.blank(job, sample.begin.back());
    copy(from.values, taken.values);
    return taken;
  };
  sample.times = {job, sample.begin.back()};
  copy(panel.times, sample.times);
  sample.target = take(panel.target);
  std::ranges::transform(panel.past, std::back_inserter(sample.past), take);
  std::ranges::transform(panel.future, std::back_inserter(sample.future), take);
  for (const Variable& each : panel.statics) {
    const Variable& taken = sample.statics.emplace_back(each.blank(job, parts.size()));
    for (size_t own = 0; own < parts.size(); ++own)
      taken.values[own] = each.values[parts[own].series];
  }
  sample.clock = panel.clock;
  sample.wall_clock = panel.wall_clock;
  return sample;
}

}  // namespace leanboost::forecast
