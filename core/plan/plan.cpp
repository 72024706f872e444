#include "plan/plan.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "cuda/cuda.hpp"
#include "plan/arrange.hpp"
#include "plan/survey_run.hpp"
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

std::string_view in_words(Placement placement, Space space, bool paged) {
  if (placement == Placement::spilled) return "spilled to disk, and read in pages";
  if (placement == Placement::device) return "on the GPU";
  if (space == Space::host) return "in host memory";
  return paged ? "in host memory, and streamed to the GPU in pages" : "copied to the GPU";
}

Plan plan_of(const RunShape& shape, Bytes limit, bool as_bound) {
  const Footprint least = least_footprint(shape);
  const std::optional<Footprint> fitting = arrange(shape, limit, as_bound);
  const Footprint& chosen = fitting ? *fitting : least;
  const Arrangement& arrangement = chosen.arrangement;
  const Placement placement = shape.sets[0].grown_at(arrangement.placement);
  Plan plan{chosen.peak, least.peak, fitting.has_value(), chosen.items,
            std::string(in_words(placement, shape.space, arrangement.page_bytes > 0))};
  const auto add_spilled = [&plan](const BinLayout& layout, Placement where) {
    if (where != Placement::spilled) return;
    plan.spill_bytes += layout.bytes() - BinStore::bytes(layout, where).host;
  };
  for (const SetShape& set : shape.sets) {
    add_spilled(*set.layout, set.placed.value_or(binned_at(shape, arrangement)));
    if (set.derived) add_spilled(*set.derived, arrangement.placement);
  }
  if (plan.spill_bytes > 0 && placement != Placement::spilled) {
    plan.bins += ", apart from some on disk";
  }
  const uint64_t tree_bytes =
      sizeof(Tree) + shape.max_nodes * sizeof(Node) +
      (shape.task.vector_leaves ? 2 * (shape.max_nodes + 1) * shape.task.outputs : 0) +
      (shape.max_set_codes == 0 ? 0 : 4 * (shape.max_set_codes + shape.max_nodes)) +
      (shape.max_terms == 0 ? 0 : shape.max_nodes * (4 + shape.max_terms * sizeof(LinearTerm)));
  plan.model_bytes_per_round = shape.trees_per_round() * tree_bytes;
  return plan;
}

}  // namespace

Plan plan(const Settings& settings, const TrainingInputs& inputs, const ModelPtr& start,
          Interrupt interrupt) {
  const Params params = parse_params(run_settings(settings, &inputs.training, start.get()));
  const Model* trained = start && start->tree_count() > 0 ? start.get() : nullptr;
  auto [job, space] = open_venue(params, inputs, std::move(interrupt));
  const DeviceScope scope(job.device.get());
  const Bytes borrowed = borrowed_bytes(inputs);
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
  return {.rows = rows,
          .label_columns = bounds ? 2 : shape.targets,
          .wide_labels = shape.double_labels,
          .bounds = bounds,
          .weighted = shape.weighted,
          .zero_weights = shape.weighted,
          .groups = groups,
          .largest_group = groups};
}

Plan plan(const Settings& settings, const DataShape& data) {
  if (data.rows == 0 || data.rows > kMaxRows || data.eval_rows > kMaxRows) {
    throw InvalidArgument(concat("rows must be from 1 to ", kMaxRows));
  }
  if (data.columns == 0 || data.columns > kMaxColumns) {
    throw InvalidArgument(concat("columns must be from 1 to ", kMaxColumns));
  }
  Params params = parse_params(settings);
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

std::string Plan::describe() const {
  const bool on_gpu = peak.device > 0;
  std::string text;
  const auto line = [&](std::string_view name, const std::string& host, const std::string& device) {
    const auto padding = [](size_t width, size_t used) {
      return std::string(width - std::min(width, used), ' ');
    };
    text += concat(name, padding(44, name.size() + host.size()), host);
    text += on_gpu ? concat(padding(12, device.size()), device, "\n") : "\n";
  };
  const auto row = [&](std::string_view name, Bytes bytes) {
    line(name, format_bytes(bytes.host), format_bytes(bytes.device));
  };
  line("Working memory", "host", "device");
  for (const PlanItem& item : items) row(concat("  ", item.name), item.bytes);
  row("Peak", peak);
  row("Least that will do", least);
  if (!fits) text += "The run does not fit within its limits.\n";
  text += concat("The bins are ", bins,
                 spill_bytes > 0 ? concat(" (", format_bytes(spill_bytes), ")") : "", ".\n");
  return text + concat("The model itself grows by at most ", format_bytes(model_bytes_per_round),
                       " a round.\n");
}

}  // namespace leanboost
