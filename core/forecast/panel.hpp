// The long frame, checked and put in order: series by series, and each by time.
#pragma once
#include "forecast/clock.hpp"
#include "forecast/options.hpp"
#include "forecast/variable.hpp"

namespace leanboost::forecast {

// An origin that leaves nothing out.
constexpr int64_t kEndOfTime = INT64_MAX;

struct Panel {
  // Throws InvalidArgument, naming the series, for a gap or a repeated time.
  Panel(Job& job, const Setup& setup, const Frames& frames);

  [[nodiscard]] size_t series() const { return ids->all.size(); }
  [[nodiscard]] uint32_t length(size_t series) const { return begin[series + 1] - begin[series]; }
  // How many of a series' steps are at or before the origin.
  [[nodiscard]] uint32_t known(size_t series, int64_t origin) const;

  // Numbers ascend, and then text in byte order, so the frame's order and types do not matter.
  std::shared_ptr<const Labels> ids;
  Array<uint32_t> begin;  // each series' first place in the arrays below, and one more
  Array<uint32_t> rows;   // in the frame
  Array<int64_t> times;
  Variable target;
  std::vector<Variable> past;
  std::vector<Variable> future;
  std::vector<Variable> statics;  // a value per series
  Clock clock;
  std::vector<Calendar> calendar;
};

// Throws InvalidArgument naming the column for a value that cannot be a time.
Array<int64_t> read_times(Job& job, const NamedTable& from, const std::string& name, bool dated);

[[noreturn]] void refuse_series(const Labels& ids, size_t series, std::string_view what);

// How one series' target is brought to the model's units.
struct Scale {
  Scale() = default;
  // From the values that are not missing.
  Scale(std::span<const double> known, Scaling scaling);

  // Scaled values are floats, which halves the labels and loses nothing that a tree could use.
  [[nodiscard]] double apply(double value, Scaling scaling) const {
    if (scaling == Scaling::none) return value;
    return static_cast<float>((value - centre) / (divisor == 0 ? 1 : divisor));
  }
  [[nodiscard]] double undo(double scaled) const { return centre + divisor * scaled; }

  double centre = 0;
  double divisor = 1;  // 0 for a series that is all `centre`, and is forecast to stay so
  double spread = 0;   // the standard deviation, which intervals are measured in
};

}  // namespace leanboost::forecast
