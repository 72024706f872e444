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
  // A series that was never negative stays so. Forecasters of the first two formats do not say so.
  bool keeps_sign = true;

  // How many of the target's last steps a forecast reads.
  [[nodiscard]] uint32_t target_steps() const {
    return std::max(input_size, means.empty() ? 0 : means.back());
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
