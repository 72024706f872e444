#include "prepare/plan_run.hpp"

#include "base/limits.hpp"
#include "cuda/cuda.hpp"
#include "prepare/survey_run.hpp"
#include "runtime/runtime.hpp"

namespace leanboost {
namespace {

struct Venue {
  Job job;
  Space space;
};

// Where the run would work. A GPU that is not there has no limit but the one given.
Venue open_venue(const Params& params, const TrainingInputs& inputs, Interrupt interrupt) {
  Params here = params;
  const bool absent = params.device.kind == DeviceKind::cuda && cuda::inventory().usable.empty();
  if (absent) here.device = {};
  Job job = open_run(here, inputs, std::move(interrupt));
  const Space space = absent ? Space::device : job.space();
  return {std::move(job), space};
}

}  // namespace

Plan plan(const Params& given, const TrainingInputs& inputs, const ModelPtr& start,
          Interrupt interrupt) {
  const Params params = params_in_force(given, inputs.training, start.get());
  const Model* trained = start && start->tree_count() > 0 ? start.get() : nullptr;
  auto [job, space] = open_venue(params, inputs, std::move(interrupt));
  const DeviceScope scope(job.device.get());
  const Bytes borrowed = total_of(borrowed_by(inputs));
  const Bytes limit = run_limit(job, params, borrowed);
  std::optional<SurveyedRun> run;
  try {
    run = survey_run(job, space, params, inputs, trained);
  } catch (const OutOfMemory&) {
    // The limits are too low even to read the data. The plan is to say what would do.
    job.budget = std::make_shared<Budget>(Bytes{free_host_bytes(), kUnlimited});
    run = survey_run(job, space, params, inputs, trained);
  }
  Plan result = plan_of(run->shape, limit, false);
  if (result.fits) result.peak = larger_of(result.peak, borrowed + job.budget->peak());
  return result;
}

TargetShape bound_targets(const Params& params, const DataShape& shape, uint64_t rows) {
  const bool bounds = params.objective == "survival:aft";
  const auto groups = static_cast<uint32_t>(params.objective.starts_with("rank:") ? rows : 0);
  const bool weighted = shape.weighted || !params.class_weight.empty();
  return {.rows = rows,
          .label_columns = bounds ? 2 : shape.targets,
          .wide_labels = shape.double_labels,
          .bounds = bounds,
          .weighted = weighted,
          .zero_weights = weighted,
          .groups = groups,
          .largest_group = groups};
}

Plan plan(const Params& given, const DataShape& data) {
  if (data.rows == 0 || data.rows > kMaxRows || data.eval_rows > kMaxRows) {
    throw InvalidArgument(concat("rows must be from 1 to ", kMaxRows));
  }
  if (data.columns == 0 || data.columns > kMaxColumns) {
    throw InvalidArgument(concat("columns must be from 1 to ", kMaxColumns));
  }
  Params params = checked(given);
  if (size_of_training(params, data.rows, data.columns) == JobSize::small) params.device = {};
  const auto [job, space] = open_venue(params, {}, {});
  DataShape stated = data;
  if (space == Space::host) stated.weighted = stated.double_labels = true;
  std::vector<SurveyBound> bounds;
  std::vector<SetShape> sets;
  bounds.reserve(2);
  Bytes surveyed;
  for (const uint64_t rows : {data.rows, data.eval_rows}) {
    if (rows == 0) continue;
    const SurveyBound& bound =
        bounds.emplace_back(bound_survey(rows, data.columns, params, job.threads, space));
    const TargetShape targets = bound_targets(params, stated, rows);
    sets.push_back({&bound.layout, targets, nullptr, std::nullopt, bound.description_bytes});
    surveyed.host += bound.description_bytes + targets.bytes();
  }
  const Task task = resolve_task(params, sets[0].targets, data.classes);
  RunShape shape(params, task, space, job.threads, sets, data.holds_out);
  if (data.holds_out) shape.evaluate(0);
  if (data.eval_rows > 0) shape.evaluate(1);
  for (const SurveyBound& bound : bounds) {
    shape.survey_least = larger_of(shape.survey_least, surveyed + bound.least_scratch);
  }

  // A smaller table may fill the limits where this one would step down, so they bound it too.
  const Bytes limit = job.budget->limit();
  Plan result = plan_of(shape, limit, true);
  if (!result.fits) return result;
  Bytes roomy = plan_of(shape, {kUnlimited, kUnlimited}, true).peak;
  for (const SurveyBound& bound : bounds) roomy = larger_of(roomy, surveyed + bound.scratch);
  result.peak = larger_of(result.peak, roomy - (roomy - limit));
  return result;
}

}  // namespace leanboost
