// The long frame, checked and put in order: series by series, and each by time.
#pragma once
#include "forecast/options.hpp"
#include "forecast/variable.hpp"

namespace leanboost::forecast {

// An origin that leaves nothing out.
constexpr int64_t kEndOfTime = INT64_MAX;

struct Panel {
  Panel() = default;
  // Throws InvalidArgument, naming the series, for a gap or a repeated time. With a forecaster's
  // clock, it is newer history: it must keep that clock, and a series may have no value.
  Panel(Job& job, const Options& options, const Frames& frames, std::string_view name = "df",
        const Clock* fitted_clock = nullptr);

  [[nodiscard]] size_t series() const { return begin.size() - 1; }
  [[nodiscard]] uint32_t length(size_t series) const { return begin[series + 1] - begin[series]; }
  // How many of a series' steps are at or before the origin.
  [[nodiscard]] uint32_t known(size_t series, int64_t origin) const;
  // How many of those a model is fitted to.
  [[nodiscard]] uint32_t fitted(size_t series, int64_t origin) const {
    return known(series, origin) - (held_out.empty() ? 0 : held_out[series]);
  }
  [[nodiscard]] std::span<const double> first_values(size_t series, size_t count) const {
    return target.values.subspan(begin[series], count);
  }

  // Numbers ascend, and then text in byte order, so the frame's order and types do not matter.
  std::shared_ptr<const Labels> ids;
  Array<uint32_t> begin;  // each series' first place in the arrays below, and one more
  Array<uint32_t> rows;   // in the frame
  Array<int64_t> times;
  Variable target;
  std::vector<Variable> past;
  std::vector<Variable> future;
  std::vector<Variable> statics;  // a value per series
  Array<uint32_t> held_out;       // in a trial: how many of each series' last steps only score it
  Clock clock;
  std::vector<Calendar> calendar;
  WallClock wall_clock;
};

// Throws InvalidArgument naming the column for a value that cannot be a time.
Array<int64_t> read_times(Job& job, const NamedTable& from, const std::string& name, bool dated);

// For each row, the place of its series among `ids`, or NaN. With no column `id`, all are the
// first.
Array<double> read_owners(Job& job, const NamedTable& from, const std::string& id,
                          const Labels& ids);

[[noreturn]] void refuse_series(const Labels& ids, size_t series, std::string_view what);

}  // namespace leanboost::forecast
