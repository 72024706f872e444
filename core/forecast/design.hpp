// What the one-step model sees and learns. A forecaster keeps this, so that every later forecast
// builds the features that training did.
#pragma once
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "forecast/calendar.hpp"
#include "forecast/differences.hpp"
#include "table/cells.hpp"

namespace leanboost::forecast {

// Of the values that are not missing. They count as floats, whose sums in a double are all but
// exact, so that taking a value out again leaves no trace.
struct RunningMean {
  double sum = 0;
  double count = 0;

  void add(double value, double times = 1) {
    if (!(std::abs(value) <= FLT_MAX)) return;
    sum += times * static_cast<float>(value);
    count += times;
  }
  [[nodiscard]] double value() const {
    return count == 0 ? kMissing : static_cast<float>(sum / count);
  }
};

// Of a saved forecaster. Format 1 has no differences, zone or days of the week, and does not name
// its scaling. Format 2 has no means.
constexpr int kFormat = 5;

// A run of zeros is no chance where a series would have sold in this many of its steps.
constexpr double kUnlikelySales = 6;

struct Design {
  uint32_t h = 0;  // the first lag of the past features
  uint32_t input_size = 0;
  std::string id;  // empty: there is one series, which has none
  std::string time;
  Clock clock;
  std::vector<Calendar> calendar;
  bool zoned = false;  // times count in UTC, and the calendar follows a zone's wall clock
  Differences differences;
  Scaling scaling = Scaling::standard;
  // The model also sees the target's mean over each of these counts of last steps, ascending. It is
  // then not fed its predictions, which are smoother than any values that it has seen, so that its
  // answers to them would add up to a trend: the means stay, and the last window comes round again.
  std::vector<uint32_t> means;
  int format = kFormat;  // in which it was saved, whose rules it keeps

  // A series that was never negative stays so.
  [[nodiscard]] bool keeps_sign() const { return format >= 3; }
  // The means leave out the steps before a launch.
  [[nodiscard]] bool follows_launches() const { return format >= 4 && !means.empty(); }

  // A quantile of a slow seller does not lie between nothing and its least sale.
  [[nodiscard]] bool has_gap_above_zero() const { return format >= 5 && !means.empty(); }

  // How many of the target's last steps a forecast reads.
  [[nodiscard]] uint32_t target_steps() const {
    return std::max(input_size, means.empty() ? 0 : means.back());
  }

  // How many steps the means may span, for a series that has back(lag) at each lag from 1. Those
  // before its first sale are left out if it was plainly not on sale in them.
  template <class Back>
  [[nodiscard]] uint32_t steps_on_sale(double zero, const Back& back) const {
    constexpr uint32_t kLeastSales = 3;
    if (!follows_launches()) return UINT32_MAX;
    uint32_t since = means.back();
    uint32_t zeros = 0;
    for (; since > 0 && !(std::abs(back(since) - zero) > 0); --since) zeros += back(since) == zero;
    if (zeros < kUnlikelySales) return UINT32_MAX;
    uint32_t sales = 0;
    for (uint32_t lag = 1; lag <= since; ++lag) sales += std::abs(back(lag) - zero) > 0;
    return sales >= kLeastSales && zeros * sales >= kUnlikelySales * since ? since : UINT32_MAX;
  }

  // A difference of the target depends on the known-future features of all the steps that it spans.
  // So the model also sees the same difference of a number, or each of those steps' labels.
  [[nodiscard]] size_t companions(bool labelled) const {
    const size_t terms = differences.terms().size();
    return labelled || terms == 0 ? terms : 1;
  }
  // Of a feature that has the value back(lag) at each lag from 0.
  template <class Back>
  [[nodiscard]] double companion(bool labelled, size_t index, const Back& back) const {
    return labelled ? back(differences.terms()[index].lag) : differences.take(back);
  }
};

}  // namespace leanboost::forecast
