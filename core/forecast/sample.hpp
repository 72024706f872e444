#pragma once
#include "forecast/panel.hpp"

namespace leanboost::forecast {

// What trials see of a panel up to the origin: all of a small one, and otherwise the last steps of
// some series, at least `least_steps` of each. The end of every series is held out, two horizons of
// it if the series can spare them. The sample has no ids or rows.
Panel sample_for_trials(Job& job, const Panel& panel, int64_t origin, uint32_t h,
                        uint32_t least_steps);

}  // namespace leanboost::forecast
