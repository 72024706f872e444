// What the one-step model sees and learns. A forecaster keeps this, so that every later forecast
// builds the features that training did.
#pragma once
#include "forecast/calendar.hpp"
#include "forecast/differences.hpp"

namespace leanboost::forecast {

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
