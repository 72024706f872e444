#include "forecast/text_times.hpp"

#include "base/error.hpp"
#include "params/nearest.hpp"
#include "table/value.hpp"

namespace leanboost::forecast {

TextTimes read_text_times(std::span<const std::string> texts, const std::string& column) {
  TextTimes times;
  for (const std::string& text : texts) {
    const bool month = text.size() == 7 && text[4] == '-';
    const std::optional<SpeltMoment> moment = parse_moment(month ? text + "-01" : text);
    if (!moment) {
      throw InvalidArgument(concat("column ", quote(column), " must hold dates, times or whole ",
                                   "numbers, but has the text ", quoted_label(text),
                                   ". Text must be as in ISO 8601, such as 2024-01-31"));
    }
    if (!times.seconds.empty() && moment->zoned != times.zoned) {
      throw InvalidArgument(concat("column ", quote(column), " has times with an offset from UTC ",
                                   "and without one, such as ", quoted_label(text)));
    }
    times.zoned = moment->zoned;
    times.seconds.push_back(moment->time.to_seconds());
  }
  return times;
}

}  // namespace leanboost::forecast
