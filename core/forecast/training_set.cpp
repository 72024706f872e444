#include "forecast/training_set.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "binning/scanner.hpp"
#include "prepare/survey_run.hpp"
#include "runtime/runtime.hpp"

namespace leanboost::forecast {
namespace {

// One series' rows.
struct Block {
  uint32_t rows = 0;
  int64_t first_step = 0;  // the step that its first row would predict; may be before the series
  uint32_t fitted = 0;     // later steps are held out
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
  Positions(Job& job, const Design& design, const Panel& panel, int64_t origin)
      : design_(design), panel_(panel), blocks_(job, panel.series()) {
    const uint32_t reach = design.differences.reach();
    for (size_t series = 0; series < panel.series(); ++series) {
      const uint32_t known = panel.known(series, origin);
      const uint32_t fitted = panel.fitted(series, origin);
      const uint32_t windows = windows_of(fitted - std::min(fitted, reach), design.input_size);
      const uint32_t count = windows == 0 ? 0 : windows + design.input_size - 1 + known - fitted;
      const Scale scale(panel.first_values(series, fitted), design.differences, design.scaling);
      blocks_[series] = {count, int64_t{known} - count, fitted, scale};
      rows += count;
    }
    names.push_back(lag_name(panel.target.name, 1));
    for (const Variable& each : panel.past) names.push_back(lag_name(each.name, design.h));
    for (const Variable& each : panel.future) {
      names.push_back(each.name);
      for (size_t index = 0; index < design.companions(each.labels != nullptr); ++index) {
        const uint32_t lag = design.differences.terms()[index].lag;
        names.push_back(each.labels ? lag_name(each.name, lag) : each.name + "_difference");
      }
    }
    for (const Variable& each : panel.statics) names.push_back(each.name);
    for (const Calendar field : design.calendar) names.push_back(name_of(field));
    for (const uint32_t steps : design.means)
      names.push_back(concat(panel.target.name, "_mean", steps));
    columns = names.size();
    check_size(std::max<size_t>(rows, 1), columns);
    height_ = std::min(rows, std::max<size_t>(256, (1 << 19) / columns));
    cells_ = {job, height_ * columns};
  }

  // Returns the rows that are held out, or nothing if no row trains.
  [[nodiscard]] std::optional<std::vector<uint32_t>> write_targets(
      std::span<double> labels, std::span<uint8_t> weights) const {
    std::vector<uint32_t> held_out;
    uint32_t row = 0;
    for (size_t series = 0; series < blocks_.size(); ++series) {
      const Block& block = blocks_[series];
      for (uint32_t i = 0; i < block.rows; ++i, ++row) {
        const int64_t step = block.first_step + i;
        const double label = i + 1 < design_.input_size ? kMissing : target(series, step);
        weights[row] = is_missing(label) ? 0 : 1;
        labels[row] = is_missing(label) ? 0 : label;
        if (weights[row] == 1 && step >= block.fitted) held_out.push_back(row);
      }
    }
    if (std::ranges::count(weights, 1) == std::ssize(held_out)) return {};
    return held_out;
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
    const auto values = panel_.first_values(series, panel_.length(series));
    return blocks_[series].scale.apply(design_.differences.at(values, step), design_.scaling);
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
      column([&](int64_t step) { return value(past, series, step - design_.h); });
    }
    for (const Variable& future : panel_.future) {
      column([&](int64_t step) { return future.values[place(step)]; });
      const bool labelled = future.labels != nullptr;
      for (size_t index = 0; index < design_.companions(labelled); ++index) {
        column([&](int64_t step) {
          const auto back = [&](uint32_t lag) { return future.values[place(step - lag)]; };
          return design_.companion(labelled, index, back);
        });
      }
    }
    for (const Variable& fixed : panel_.statics) {
      column([&](int64_t /*step*/) { return fixed.values[series]; });
    }
    for (const Calendar field : design_.calendar) {
      column([&](int64_t step) {
        return calendar_value(field, panel_.wall_clock.shows(panel_.times[place(step)]));
      });
    }
    double* const means = out;
    for (const int64_t steps : design_.means) {
      RunningMean mean;
      for (int64_t lag = 1; lag <= steps; ++lag) mean.add(target(series, first_step - lag));
      column([&](int64_t step) {
        const double before = mean.value();
        mean.add(target(series, step - steps), -1);
        mean.add(target(series, step));
        return before;
      });
    }
    for (size_t i = 0; design_.follows_launches() && i < count; ++i) {
      start_at_launch(series, first_step + static_cast<int64_t>(i), means + i);
    }
  }

  void start_at_launch(size_t series, int64_t step, double* means) const {
    const uint32_t on_sale = design_.steps_on_sale(
        0, [&](uint32_t lag) { return value(panel_.target, series, step - lag); });
    if (on_sale >= design_.means.back()) return;
    RunningMean mean;
    for (int64_t lag = 1; lag <= on_sale; ++lag) mean.add(target(series, step - lag));
    for (size_t index = 0; index < design_.means.size(); ++index) {
      if (design_.means[index] > on_sale) means[index * height_] = mean.value();
    }
  }

  [[nodiscard]] Frame frame(size_t count) const {
    Frame result{count};
    const auto add = [&](const Variable& variable) {
      result.columns.push_back(variable.column(&cells_[result.columns.size() * height_], count));
    };
    add(panel_.target);
    std::ranges::for_each(panel_.past, add);
    for (const Variable& each : panel_.future) {
      for (size_t i = 0; i <= design_.companions(each.labels != nullptr); ++i) add(each);
    }
    std::ranges::for_each(panel_.statics, add);
    while (result.columns.size() < columns) add({});
    return result;
  }

  const Design& design_;
  const Panel& panel_;
  Array<Block> blocks_;
  size_t height_ = 0;
  Array<double> cells_;  // [column][row]
};

}  // namespace

std::optional<BinnedPositions> bin_positions(Job& job, const Design& design, const Panel& panel,
                                             const Params& params, int64_t origin) {
  const auto table = std::make_shared<const Positions>(job, design, panel, origin);
  const std::unique_ptr<Scanner> scanner = backend_of(job).scanner(job);
  BinnedPositions result;
  Survey surveyed;
  {
    const Array<double> labels(job, table->rows);
    const Array<uint8_t> weights(job, table->rows);
    auto held_out = table->write_targets(labels, weights);
    if (!held_out) return {};
    result.held_out = std::move(*held_out);
    const TargetInput targets{
        .labels = {Variable().column(labels.data(), labels.size())},
        .weights = Column{CellType::u8, weights.data(), weights.size(), 1},
        .label_name =
            concat(design.scaling == Scaling::none ? "" : "scaled ",
                   design.differences.reach() == 0 ? "" : "differenced ", panel.target.name)};
    surveyed = survey(job, *scanner, {table, targets}, params);
  }
  const Bytes room = job.budget->left() - BinStore::bytes(surveyed.layout, Placement::host);
  const DatasetPtr binned =
      encode(job, *scanner, std::move(surveyed), table, Placement::host, room, false);
  // Nothing else refers to it, and it was not made const.
  result.data = std::move(*std::const_pointer_cast<Dataset>(binned));
  const auto add = [&](const std::string& name, uint32_t first_lag) {
    Window window{static_cast<uint32_t>(result.windows.size())};
    for (uint32_t lag = 1; lag < design.input_size; ++lag) {
      window.names.push_back(lag_name(name, first_lag + lag));
    }
    result.windows.push_back(std::move(window));
  };
  add(panel.target.name, 1);
  for (const Variable& each : panel.past) add(each.name, design.h);
  return result;
}

TrainingSet::TrainingSet(Job& job, BinnedPositions positions)
    : inputs{.training = with_windows(job, std::move(positions.data), positions.windows)} {
  if (!positions.held_out.empty()) {
    inputs.split.fold = std::make_shared<const Fold>(Fold{std::move(positions.held_out)});
  }
  inputs.beside.push_back({"errors for the quantiles, or a trial's series",
                           job.budget->held() - outline_of(inputs.training).dataset->bytes()});
}

Plan TrainingSet::plan(const Params& params, const Interrupt& interrupt) const {
  Plan result = leanboost::plan(params, inputs, {}, interrupt);
  for (PlanItem& item : result.items) {
    if (item.name == kCallersDatasets) item.name = "binned panel and labels";
  }
  return result;
}

Run TrainingSet::run(const Params& params, const Interrupt& interrupt, RunOptions options) const {
  Run made(params, inputs, nullptr, interrupt, std::move(options));
  if (made.booster()->outputs() == 1) return made;
  throw InvalidArgument(
      "a forecaster needs an objective with one output; for intervals, give it quantiles");
}

}  // namespace leanboost::forecast
