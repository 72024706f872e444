#pragma once
#include "forecast/panel.hpp"

namespace leanboost::forecast {

// The steps in a season, or 1 if there is none. Where the clock does not tell, as with whole
// numbers, the values up to the origin do.
uint32_t find_season_length(Job& job, const Panel& panel, int64_t origin);

}  // namespace leanboost::forecast
