#pragma once
#include "forecast/differences.hpp"
#include "forecast/forecaster.hpp"

namespace leanboost::forecast {

constexpr uint32_t kMaxSteps = 1 << 16;  // of h, input_size, or a count of origins

// The options, checked, with what follows from them.
struct Setup : Options {
  Setup(const Options& given, const Table& series);

  std::optional<Scaling> scaled_by;  // unset: it follows from the values
};

// Throws InvalidArgument unless 1 <= count <= kMaxSteps.
void check_steps(std::string_view name, uint32_t count);

// The place of `choice` among `choices`. Throws InvalidArgument, listing them, if it has none.
size_t choose(std::string_view name, std::string_view choice,
              std::span<const std::string_view> choices);

}  // namespace leanboost::forecast
