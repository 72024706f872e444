// The Dataset that a forecaster trains on. A row is a position in the panel: it holds the latest
// lag, and sees the others in the rows before it. So each series starts with input_size - 1 rows of
// weight zero, which only fill its first window.
#pragma once
#include "forecast/panel.hpp"

namespace leanboost::forecast {

// Reads nothing after the origin. The features are the target's lags from 1, each past feature's
// from h, the known-future features, the static ones, and the calendar.
DatasetPtr make_training_set(Job& job, const Setup& setup, const Frames& frames, int64_t origin);

}  // namespace leanboost::forecast
