// What a run needs, when its limit is too low even to survey the data and so to plan it. A small
// survey is done again just past the limit. A larger one is estimated: the run is planned for a
// sample of the columns, and again for two copies of the sample, which gives the cost of a column.
#include <algorithm>

#include "binning/scanner.hpp"
#include "cluster/cluster.hpp"
#include "plan/arrange.hpp"
#include "prepare/column_sample.hpp"
#include "prepare/plan_run.hpp"
#include "prepare/survey_run.hpp"
#include "runtime/runtime.hpp"
#include "table/stored_targets.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

// How far past the limit the work here may go: the resident set is allowed 20 MB more.
constexpr uint64_t kOverrun = 10'000'000;
// An estimate is raised by this, so that it serves as the next limit.
constexpr double kCaution = 1.2;

// What is known of a set without its columns.
struct SetFacts {
  const Table* table = nullptr;
  std::optional<Placement> placed;
  Targets targets;  // the shape and classes alone
};

// From the types of the targets, which there is no room to read.
Targets guess_targets(Job& job, const RawData& data, const Params& params) {
  const TargetInput& input = data.targets;
  const StreamedTable* streamed = as_streamed(data.table.get());
  const StoredTargets stored = streamed != nullptr ? streamed->targets : StoredTargets{};
  const bool classifies =
      input.intent >= LabelIntent::classes || params.objective.starts_with("multi:");
  Targets targets;
  if (input.labels.size() == 1 && (classifies || holds_text(input.labels[0]))) {
    targets.classes.labels.resize(count_classes(job, input.labels[0]));
  }
  const size_t labels = std::max(input.labels.size(), stored.labels.size());
  const bool doubles = input.labels.empty() || input.labels[0].type == CellType::f64;
  targets.shape = bound_targets(params,
                                {.targets = static_cast<uint32_t>(labels),
                                 .weighted = input.weights || stored.weights,
                                 .double_labels = doubles && !classifies},
                                data.table->rows);
  targets.shape.margin_columns =
      static_cast<uint32_t>(std::max({input.base_margin.size(), input.offset.size(),
                                      stored.base_margin.size(), stored.offset.size()}));
  return targets;
}

SetFacts facts_of(Job& job, const Data& data, const Params& params) {
  const auto summary = [](const Targets& all) { return Targets{all.shape, all.classes}; };
  if (const Dataset* set = outline_of(data).dataset) {
    return {set->table.get(), set->bins.placement(), summary(set->targets)};
  }
  const RawData raw = raw_of(data);
  try {
    const Reservation read_ahead(job.budget, Space::host, read_ahead_bytes(raw.table.get()));
    return {raw.table.get(), std::nullopt, summary(read_targets(job, raw, nullptr))};
  } catch (const OutOfMemory&) {
    return {raw.table.get(), std::nullopt, guess_targets(job, raw, params)};
  }
}

Bytes least_to_bin(const BinLayout& layout, const Table* table, int threads, Space space) {
  return BinStore::bytes(layout, Placement::spilled) +
         encode_scratch(layout, table, Placement::spilled, threads, space, {});
}

class Estimate {
 public:
  Estimate(Job& job, const Params& params, const TrainingInputs& inputs, Space space)
      : params_(params), inputs_(inputs), space_(space), threads_(job.threads) {
    sets_.push_back(facts_of(job, inputs.training, params));
    for (const EvalSet& eval : inputs.evals) {
      if (eval.data) sets_.push_back(facts_of(job, *eval.data, params));
    }
    const Outline data = outline_of(inputs.training);
    sample_ = data.dataset != nullptr ? sample_columns(*data.dataset, params)
                                      : sample_columns(job, *data.table, params);
    copies_ = static_cast<double>(data.columns) / static_cast<double>(sample_.features.size());
  }

  [[nodiscard]] Bytes for_training() const {
    return larger_of(for_all_columns(&Estimate::surveying), for_all_columns(&Estimate::training));
  }
  [[nodiscard]] Bytes for_dataset() const {
    return larger_of(for_all_columns(&Estimate::surveying), for_all_columns(&Estimate::binning));
  }

 private:
  [[nodiscard]] Bytes for_all_columns(Bytes (Estimate::*stage)(uint32_t) const) const {
    const Bytes once = (this->*stage)(1);
    const Bytes each = (this->*stage)(2) - once;
    const auto extended = [&](Space space) {
      const double more = static_cast<double>(each.in(space)) * (copies_ - 1);
      return static_cast<uint64_t>(kCaution * (static_cast<double>(once.in(space)) + more));
    };
    return {extended(Space::host), extended(Space::device)};
  }

  // What the surveys leave behind.
  [[nodiscard]] Bytes surveyed(uint32_t copies) const {
    Bytes bytes = total_of(borrowed_by(inputs_)) + Bytes{copies * sample_.description_bytes};
    for (const SetFacts& set : sets_) bytes.host += set.placed ? 0 : set.targets.shape.bytes();
    return bytes;
  }

  [[nodiscard]] Bytes surveying(uint32_t copies) const {
    uint64_t codes = 0;
    for (const FeatureBins& bins : sample_.features) codes += bins.categorical ? 0 : bins.codes;
    Params typical = params_;
    typical.max_bin = std::max<uint32_t>(2, divide_up<uint64_t>(codes, sample_.features.size()));
    Bytes most{copies * sample_.level_scratch_bytes};
    for (const SetFacts& set : sets_) {
      const TargetShape& shape = set.targets.shape;
      if (set.placed || shape.rows == 0) continue;
      // Only a set with weights has its rows ranked; a sample of its values is never larger.
      constexpr uint64_t kSampledRows = 1U << 16;
      const uint64_t rows = shape.zero_weights ? shape.rows : std::min(shape.rows, kSampledRows);
      const Space space = set.table->device ? space_ : Space::host;
      const Bytes scratch =
          bound_survey(rows, copies * sample_.features.size(), typical, threads_, space)
              .least_scratch;
      most = larger_of(
          most, scratch + Bytes{set.table->sorting_bytes()} + Bytes{read_ahead_bytes(set.table)});
    }
    return surveyed(copies) + most;
  }

  [[nodiscard]] Bytes binning(uint32_t copies) const {
    const BinLayout layout = sample_.lay_out(sets_[0].table->rows, copies);
    return surveyed(copies) + least_to_bin(layout, sets_[0].table, threads_, space_);
  }

  [[nodiscard]] Bytes training(uint32_t copies) const {
    std::vector<BinLayout> layouts;
    layouts.reserve(sets_.size());
    std::vector<SetShape> shapes;
    for (const SetFacts& set : sets_) {
      layouts.push_back(sample_.lay_out(set.targets.shape.rows, copies));
      shapes.push_back({&layouts.back(), set.targets.shape, set.table, set.placed});
    }
    shapes[0].description_bytes = copies * sample_.description_bytes;
    const Targets& targets = sets_[0].targets;
    const Task task =
        resolve_task(params_, targets.shape, static_cast<uint32_t>(targets.classes.labels.size()));
    const Survey labelled{.schema = std::make_shared<Schema>(),
                          .targets = {targets.shape, targets.classes}};
    StatisticShape statistics = choose_statistics(params_, task, labelled, nullptr);
    statistics.columns = sample_.statistic_columns(copies);
    const bool holds_out = inputs_.split.holds_out();
    RunShape shape(params_, task, space_, threads_, std::move(shapes), holds_out, statistics);
    shape.borrowed = borrowed_by(inputs_);
    shape.message_bytes = inputs_.peers ? Cluster::bytes_for(*inputs_.peers) : 0;
    if (holds_out || inputs_.evals.size() >= sets_.size()) shape.evaluate(0);
    for (size_t set = 1; set < sets_.size(); ++set) shape.evaluate(set);
    return least_footprint(shape).peak;
  }

  const Params& params_;
  const TrainingInputs& inputs_;
  Space space_;
  int threads_;
  std::vector<SetFacts> sets_;  // the training set first
  ColumnSample sample_;
  double copies_ = 1;  // of the sample in the whole table
};

// `need` gives the bytes, using a job that has no cluster and a little more than the limit.
OutOfMemory advise(const Params& params, const TrainingInputs& inputs, const OutOfMemory& error,
                   const Interrupt& interrupt, FunctionRef<Bytes(Job&)> need) {
  if (error.needed <= error.available) return error;  // the system refused what the limit allowed
  const Space space = error.on_device ? Space::device : Space::host;
  const uint64_t borrowed = total_of(borrowed_by(inputs)).in(space);
  const uint64_t given = error.on_device ? params.device_memory_limit : params.memory_limit;
  uint64_t needed = borrowed + error.needed;
  try {
    Job job = open_job_for(params, inputs, interrupt);
    const DeviceScope scope(job.device.get());
    const Bytes room = job.budget->limit() - total_of(borrowed_by(inputs));
    job.budget = std::make_shared<Budget>(Bytes{room.host + kOverrun, room.device});
    needed = std::max(needed, need(job).in(space));
  } catch (const Error&) {
    return error;  // whatever else is wrong comes to light once there is room
  }
  const uint64_t available = given != 0 ? given : borrowed + error.available;
  return {error.on_device, needed, available,
          concat("That is an estimate, as there is not even room to read the data; plan gives the "
                 "exact figure. ",
                 given == 0        ? "Free some memory."
                 : error.on_device ? "Raise device_memory_limit."
                                   : "Raise memory_limit.")};
}

}  // namespace

OutOfMemory shortage_in_reading(const Params& params, const TrainingInputs& inputs,
                                const OutOfMemory& error, const Interrupt& interrupt) {
  return advise(params, inputs, error, interrupt, [&](Job& job) {
    try {
      if (!inputs.peers) {
        SurveyedRun run = survey_run(job, job.space(), params, inputs, nullptr);
        return least_footprint(run.shape).peak;
      }
    } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): the estimate follows
    }
    return Estimate(job, params, inputs, job.space()).for_training();
  });
}

OutOfMemory shortage_in_binning(const Params& params, const RawData& data, const OutOfMemory& error,
                                const Interrupt& interrupt) {
  const TrainingInputs inputs{data};
  return advise(params, inputs, error, interrupt, [&](Job& job) {
    try {
      const Survey surveyed = survey(job, *backend_of(job).scanner(job), data, params);
      const Bytes binning =
          least_to_bin(surveyed.layout, data.table.get(), job.threads, job.space());
      return larger_of(job.budget->least_peak(), Bytes{surveyed.host_bytes()} + binning);
    } catch (const OutOfMemory&) {
      return Estimate(job, params, inputs, job.space()).for_dataset();
    }
  });
}

}  // namespace leanboost
