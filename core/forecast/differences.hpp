// What the trees learn in place of a series' values: their differences, brought to one scale.
#pragma once
#include <cstdint>
#include <span>
#include <vector>

namespace leanboost::forecast {

// Differences at each of some lags in turn. At lags 1 and 12, a series' value at step t becomes
// y[t] - y[t - 1] - y[t - 12] + y[t - 13].
class Differences {
 public:
  // What an earlier value adds to a difference.
  struct Term {
    uint32_t lag;
    double weight;
  };

  Differences() = default;
  // Throws InvalidArgument for too many lags, or one out of range.
  explicit Differences(std::vector<uint32_t> lags);

  [[nodiscard]] const std::vector<uint32_t>& lags() const { return lags_; }
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  // How many earlier values a difference spans.
  [[nodiscard]] uint32_t reach() const { return terms_.empty() ? 0 : terms_.back().lag; }

  // Of a series that has the value back(lag) at each lag from 0.
  template <class Back>
  [[nodiscard]] double take(const Back& back) const {
    double sum = back(0U);
    for (const Term& term : terms_) sum += term.weight * back(term.lag);
    return sum;
  }
  // The value that has this difference. back(0) is not asked for.
  template <class Back>
  [[nodiscard]] double undo(double difference, const Back& back) const {
    for (const Term& term : terms_) difference -= term.weight * back(term.lag);
    return difference;
  }
  // Missing where it would start before the series.
  [[nodiscard]] double at(std::span<const double> series, int64_t step) const;

  // The last reach() values of a series, which a forecast builds on. A missing one is filled in as
  // if its difference were `usual`, and those before the series are its mean.
  [[nodiscard]] std::vector<double> last_values(std::span<const double> series, double usual) const;
  // How much larger each of h steps' error is than the first's, if the differences are independent.
  [[nodiscard]] std::vector<double> error_growth(uint32_t h) const;

 private:
  std::vector<uint32_t> lags_;
  std::vector<Term> terms_;  // ascending
};

enum class Scaling : uint8_t { standard, mean, none, nonzero };

// How one series' differences are brought to the model's units.
struct Scale {
  Scale() = default;
  // From the values that are not missing.
  Scale(std::span<const double> known, const Differences& differences, Scaling scaling);

  // Scaled values are floats, which halves the labels and loses nothing that a tree could use.
  [[nodiscard]] double apply(double value, Scaling scaling) const {
    if (scaling == Scaling::none) return value;
    return static_cast<float>((value - centre) / (divisor == 0 ? 1 : divisor));
  }
  [[nodiscard]] double undo(double scaled) const { return centre + divisor * scaled; }

  double centre = 0;
  double divisor = 1;    // 0 where all are `centre`, and are forecast to stay so
  double deviation = 0;  // the standard deviation, which intervals are measured in
  double mean = 0;
  bool stops_at_zero = false;  // it was never negative
  bool may_resume = false;     // a run of zeros need not mean that it has stopped
};

}  // namespace leanboost::forecast
