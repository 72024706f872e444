#include "forecast/training_set.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "binning/scanner.hpp"
#include "binning/windows.hpp"
#include "runtime/runtime.hpp"

namespace leanboost::forecast {
namespace {

// One series' rows.
struct Block {
  uint32_t rows = 0;
  int64_t first_step = 0;  // the step that its first row would predict; may be before the series
  Scale scale;
};

// A series trains on all its whole windows. One with fewer than `width` of those makes up that many
// with windows that start before it does.
uint32_t windows_of(uint32_t known, uint32_t width) {
  if (known < 2) return 0;
  return std::max(known - std::min(known, width), std::min(known - 1, width));
}

std::string lag_name(const std::string& name, uint32_t lag) { return concat(name, "_lag", lag); }

// The rows without their windows, worked out a batch at a time.
class Positions final : public Table {
 public:
  Positions(Job& job, const Setup& setup, const Panel& panel, int64_t origin)
      : setup_(setup), panel_(panel), blocks_(job, panel.series()) {
    for (size_t series = 0; series < panel.series(); ++series) {
      const uint32_t known = panel.known(series, origin);
      const uint32_t windows = windows_of(known, setup.input_size);
      const uint32_t count = windows == 0 ? 0 : windows + setup.input_size - 1;
      const Scale scale(panel.target.values.subspan(panel.begin[series], known), setup.scaled_by);
      blocks_[series] = {count, int64_t{known} - count, scale};
      rows += count;
    }
    names.push_back(lag_name(setup.target, 1));
    for (const std::string& name : setup.past) names.push_back(lag_name(name, setup.h));
    names.insert(names.end(), setup.future.begin(), setup.future.end());
    names.insert(names.end(), setup.statics.begin(), setup.statics.end());
    for (const Calendar field : panel.calendar) names.push_back(name_of(field));
    columns = names.size();
    check_size(rows, columns);
    height_ = std::min(rows, std::max<size_t>(256, (1 << 19) / columns));
    cells_ = {job, height_ * columns};
  }

  // Returns whether any row trains.
  bool write_targets(std::span<double> labels, std::span<uint8_t> weights) const {
    size_t row = 0;
    for (size_t series = 0; series < blocks_.size(); ++series) {
      const Block& block = blocks_[series];
      for (uint32_t i = 0; i < block.rows; ++i, ++row) {
        const double label =
            i + 1 < setup_.input_size ? kMissing : target(series, block.first_step + i);
        weights[row] = is_missing(label) ? 0 : 1;
        labels[row] = is_missing(label) ? 0 : label;
      }
    }
    return std::ranges::count(weights, 1) > 0;
  }

  void for_each_batch(FunctionRef<void(const Batch&)> visit) const override {
    size_t filled = 0;
    for (size_t series = 0; series < blocks_.size(); ++series) {
      const Block& block = blocks_[series];
      for (size_t done = 0; done < block.rows;) {
        const size_t count = std::min(block.rows - done, height_ - filled);
        fill(series, block.first_step + static_cast<int64_t>(done), count, &cells_[filled]);
        done += count;
        filled += count;
        if (filled == height_) visit(frame(std::exchange(filled, 0)));
      }
    }
    if (filled > 0) visit(frame(filled));
  }

 private:
  [[nodiscard]] double value(const Variable& variable, size_t series, int64_t step) const {
    return step < 0 ? kMissing : variable.values[panel_.begin[series] + step];
  }
  [[nodiscard]] double target(size_t series, int64_t step) const {
    return blocks_[series].scale.apply(value(panel_.target, series, step), setup_.scaled_by);
  }

  void fill(size_t series, int64_t first_step, size_t count, double* out) const {
    const auto column = [&](const auto& at_step) {
      for (size_t i = 0; i < count; ++i) out[i] = at_step(first_step + static_cast<int64_t>(i));
      out += height_;
    };
    // Rows before the series never train, and its first values there need no code for missing.
    const auto place = [&](int64_t step) {
      return panel_.begin[series] + std::max<int64_t>(step, 0);
    };
    column([&](int64_t step) { return target(series, step - 1); });
    for (const Variable& past : panel_.past) {
      column([&](int64_t step) { return value(past, series, step - setup_.h); });
    }
    for (const Variable& future : panel_.future) {
      column([&](int64_t step) { return future.values[place(step)]; });
    }
    for (const Variable& fixed : panel_.statics) {
      column([&](int64_t /*step*/) { return fixed.values[series]; });
    }
    for (const Calendar field : panel_.calendar) {
      column([&](int64_t step) { return calendar_value(field, panel_.times[place(step)]); });
    }
  }

  [[nodiscard]] Frame frame(size_t count) const {
    Frame result{count};
    const auto add = [&](const Variable& variable) {
      result.columns.push_back(variable.column(&cells_[result.columns.size() * height_], count));
    };
    add(panel_.target);
    for (const auto* kind : {&panel_.past, &panel_.future, &panel_.statics}) {
      std::ranges::for_each(*kind, add);
    }
    while (result.columns.size() < columns) add({});
    return result;
  }

  const Setup& setup_;
  const Panel& panel_;
  Array<Block> blocks_;
  size_t height_ = 0;
  Array<double> cells_;  // [column][row]
};

Survey survey_positions(Job& job, Scanner& scanner, const Setup& setup,
                        const std::shared_ptr<const Positions>& table, std::string_view when) {
  const Array<double> labels(job, table->rows);
  const Array<uint8_t> weights(job, table->rows);
  if (!table->write_targets(labels, weights)) {
    throw InvalidArgument(concat("no series has a value after its first to learn from", when));
  }
  const TargetInput targets{
      .labels = {Variable().column(labels.data(), labels.size())},
      .weights = Column{CellType::u8, weights.data(), weights.size(), 1},
      .label_name = concat(setup.scaled_by == Scaling::none ? "" : "scaled ", setup.target)};
  return survey(job, scanner, {table, targets}, parse_params(setup.settings));
}

Dataset bin_positions(Job& job, const Setup& setup, const Frames& frames, int64_t origin) {
  const Panel panel(job, setup, frames);
  const auto table = std::make_shared<const Positions>(job, setup, panel, origin);
  const std::string when = origin == kEndOfTime
                               ? ""
                               : concat(" by ", panel.clock.describe(origin),
                                        ", where validation starts; use fewer windows or steps");
  const std::unique_ptr<Scanner> scanner = backend_of(job).scanner(job);
  Survey surveyed = survey_positions(job, *scanner, setup, table, when);
  const Bytes room = job.budget->left() - BinStore::bytes(surveyed.layout, Placement::host);
  const DatasetPtr binned =
      encode(job, *scanner, std::move(surveyed), table, Placement::host, room, false);
  // Nothing else refers to it, and it was not made const.
  return std::move(*std::const_pointer_cast<Dataset>(binned));
}

}  // namespace

DatasetPtr make_training_set(Job& job, const Setup& setup, const Frames& frames, int64_t origin) {
  std::vector<Window> windows;
  const auto add = [&](const std::string& name, uint32_t first_lag) {
    Window window{static_cast<uint32_t>(windows.size())};
    for (uint32_t lag = 1; lag < setup.input_size; ++lag) {
      window.names.push_back(lag_name(name, first_lag + lag));
    }
    windows.push_back(std::move(window));
  };
  add(setup.target, 1);
  for (const std::string& name : setup.past) add(name, setup.h);
  return with_windows(job, bin_positions(job, setup, frames, origin), windows);
}

}  // namespace leanboost::forecast
