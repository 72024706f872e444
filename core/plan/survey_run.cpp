#include "plan/survey_run.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "binning/scanner.hpp"
#include "cluster/cluster.hpp"
#include "grow/constraints.hpp"
#include "grow/tree_codes.hpp"
#include "params/nearest.hpp"
#include "plan/outline.hpp"
#include "runtime/runtime.hpp"

namespace leanboost {
namespace {

bool same_number(double a, double b) { return a == b || (a != a && b != b); }

// Whether a Dataset can be used as it is, where a survey would have had these options.
bool serves(const Job& job, const Dataset& data, const Params& params,
            const SurveyOptions& options) {
  const Placement placement = data.bins.placement();
  // Statistics are worked out from codes on the host.
  const bool on_host =
      !job.device || std::ranges::any_of(data.schema->features, [&](auto& feature) {
        return wants_statistics(params, feature);
      });
  if (placement == Placement::device && on_host) return false;
  if (options.classes != nullptr && data.targets.classes.labels != options.classes->labels) {
    return false;
  }
  if (options.schema && options.schema != data.schema && *options.schema != *data.schema)
    return false;
  if (options.cuts) return options.cuts == data.cuts || *options.cuts == *data.cuts;
  const auto too_many_for_sets = [](const Feature& feature) {
    return feature.kind == FeatureKind::categorical && feature.levels.size() > kMaxBins;
  };
  if (params.target_statistics == 0 &&
      std::ranges::any_of(data.schema->features, too_many_for_sets)) {
    return false;
  }
  return data.max_bin == params.max_bin && data.max_categories == params.max_categories &&
         same_number(data.schema->missing, params.missing) &&
         data.schema->absent_is_missing == params.absent_is_missing;
}

SurveyedSet survey_set(Job& job, Scanner& scanner, const Data& data, const Params& params,
                       const SurveyOptions& options) {
  const DatasetPtr* given = std::get_if<DatasetPtr>(&data);
  if (given != nullptr && job.cluster && !(*given)->targets.shared_range) {
    throw InvalidArgument("a cluster trains on raw data, not on a Dataset that one process made");
  }
  if (given != nullptr && !any_worker(job, !serves(job, **given, params, options))) {
    return {*given, std::nullopt, (*given)->table};
  }
  if (given != nullptr) check_table_unchanged(job, scanner, **given);
  const RawData raw = given != nullptr ? raw_data_of(*given) : std::get<RawData>(data);
  return {nullptr, survey(job, scanner, raw, params, options), raw.table};
}

const Classes* classes_of(const Classes& classes) {
  return classes.labels.empty() ? nullptr : &classes;
}

bool is_training_set(const EvalSet& eval, const Data& training) {
  if (!eval.data) return true;
  const DatasetPtr* own = std::get_if<DatasetPtr>(&*eval.data);
  const DatasetPtr* other = std::get_if<DatasetPtr>(&training);
  return own != nullptr && other != nullptr && *own == *other;
}

void check_start(const Model& start, const Task& task, const Params& params, bool has_margin) {
  if (start.objective != task.objective || start.outputs() != task.outputs) {
    throw InvalidArgument(concat("the model to go on from has objective ", start.objective, " and ",
                                 start.outputs(), " outputs, not ", task.objective, " and ",
                                 task.outputs));
  }
  if (start.trees_per_output != params.num_parallel_tree) {
    throw InvalidArgument(concat("num_parallel_tree must stay ", start.trees_per_output,
                                 ", as in the model to go on from"));
  }
  if (start.vector_leaves != task.vector_leaves) {
    throw InvalidArgument("multi_strategy must stay as in the model to go on from");
  }
  if (start.needs_base_margin && !has_margin) {
    throw InvalidArgument(
        "the model was trained with a base_margin or offset, so its data needs one");
  }
}

void check_eval_set(const Survey& set, const Survey& training, const Task& task,
                    const Params& params, const std::string& name) {
  if (set.targets.shape.margin_columns == 0 && training.targets.shape.margin_columns != 0) {
    throw InvalidArgument(concat("evaluation set ", quote(name),
                                 " needs a base_margin or offset, as the training data has one"));
  }
  try {
    check_labels(task, params, set.targets, false);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(concat("in evaluation set ", quote(name), ", ", error.what()));
  }
}

// A later batch of data need not hold every class of the model to go on from.
Task task_of(const Params& params, const Targets& targets, const Model* start) {
  const bool numbered_classes =
      start != nullptr && start->objective.starts_with("multi:") && targets.classes.labels.empty();
  return numbered_classes ? resolve_task(params, targets.shape, start->outputs())
                          : resolve_task(params, targets);
}

void join_cluster(Job& job, const Params& params, const TrainingInputs& inputs) {
  if (params.objective.starts_with("rank:")) {
    throw InvalidArgument(
        concat("the objective ", params.objective, " is not supported on a cluster"));
  }
  if (!inputs.holdout_rows.empty()) {
    throw InvalidArgument("a cluster holds out a share of the rows, not a list of them");
  }
  const DeviceScope scope(job.device.get());
  job.cluster = std::make_shared<Cluster>(job, inputs.peers);
  require_same(job, job.device ? 1 : 0, "their devices: all must use the CPU, or each a GPU");
  uint64_t settings = hash_of(inputs.peers->message_bytes, inputs.evals.size());
  for (const auto& [name, value] : model_settings(params)) {
    settings = hash_of(settings, hash_label(name), hash_label(value));
  }
  require_same(job, settings, "their parameters or evaluation sets");
}

// Makes room for the trees of the model to go on from.
void admit_trees(const Model& start, SurveyedRun& run) {
  RunShape& shape = run.shape;
  const Survey& source = run.sets[0].survey();
  std::optional<Survey> derived;
  if (start.statistics) derived = derive_survey(source, shape.statistics, *start.statistics);
  for (size_t index = 0; index < start.tree_count(); ++index) {
    const Tree tree = start.tree(index);
    const std::optional<BinTree> coded = in_codes(tree, derived ? *derived : source);
    if (!coded || (!tree.term_begin.empty() && !shape.params->linear_tree)) {
      shape.foreign_trees = true;
      return;
    }
    shape.max_nodes = std::max<uint64_t>(shape.max_nodes, tree.nodes.size());
    shape.max_set_codes = std::max<uint64_t>(shape.max_set_codes, coded->sets.size());
    for (size_t node = 0; node + 1 < tree.term_begin.size(); ++node) {
      shape.max_terms =
          std::max(shape.max_terms, tree.term_begin[node + 1] - tree.term_begin[node]);
    }
  }
}

}  // namespace

Settings run_settings(const Settings& given, const Data* training, const Model* start) {
  Settings base = start != nullptr ? start->settings : Settings{};
  if (const DatasetPtr* data = std::get_if<DatasetPtr>(training)) {
    const Dataset& set = **data;
    const Params binned =
        parse_params({{"max_bin", concat(set.max_bin)},
                      {"max_categories", concat(set.max_categories)},
                      {"missing", concat(set.schema->missing)},
                      {"absent_is_missing", set.schema->absent_is_missing ? "true" : "false"}});
    base = merge_settings(base, model_settings(binned));
  }
  // A model that has had margins keeps its way of reading them.
  if (training != nullptr && outline_of(*training).margin_is_offset &&
      (start == nullptr || !start->needs_base_margin)) {
    base = merge_settings(base, {{"margin_is_offset", "true"}});
  }
  return base.empty() ? given : merge_settings(base, given);
}

std::vector<DatasetPtr> datasets_of(const TrainingInputs& inputs) {
  std::vector<DatasetPtr> sets = inputs.replaced;
  const auto add = [&](const Data& data) {
    const DatasetPtr* set = std::get_if<DatasetPtr>(&data);
    if (set != nullptr && std::ranges::count(sets, *set) == 0) sets.push_back(*set);
  };
  add(inputs.training);
  for (const EvalSet& eval : inputs.evals) {
    if (eval.data) add(*eval.data);
  }
  return sets;
}

Bytes borrowed_bytes(const TrainingInputs& inputs) {
  Bytes bytes;
  for (const DatasetPtr& set : datasets_of(inputs)) bytes = bytes + set->bytes();
  return bytes;
}

Job open_job_for(const Params& params, const TrainingInputs& inputs, Interrupt interrupt) {
  const auto table_in = [](const Data& data) {
    const RawData* raw = std::get_if<RawData>(&data);
    return raw != nullptr ? raw->table.get() : std::get<DatasetPtr>(data)->table.get();
  };
  const DatasetPtr* set = std::get_if<DatasetPtr>(&inputs.training);
  const Table* own = table_in(inputs.training);
  // A Dataset lies on the host, but its table may have to be read again, as may an evaluation
  // set's.
  const bool follows_data = params.device.kind == DeviceKind::automatic;
  const Table* table = set == nullptr || inputs.was_raw || follows_data ? own : nullptr;
  for (const EvalSet& eval : inputs.evals) {
    const Table* other = follows_data && eval.data ? table_in(*eval.data) : nullptr;
    if (other != nullptr && other->device && (table == nullptr || !table->device)) table = other;
  }
  // A cluster's workers must all make one choice, and each knows only its own rows.
  JobSize size = JobSize::large;
  if (!inputs.peers && set != nullptr) {
    size = size_of_training(params, (*set)->layout.rows, (*set)->layout.features.size());
  } else if (!inputs.peers && own != nullptr) {
    size = size_of_training(params, own->rows, own->columns);
  }
  return open_job(params, std::move(interrupt), table, size);
}

Job open_run(const Params& params, const TrainingInputs& inputs, Interrupt interrupt) {
  Job job = open_job_for(params, inputs, std::move(interrupt));
  const Bytes borrowed = borrowed_bytes(inputs);
  // A limit that stands for what is free already leaves out what is held.
  Bytes limit = job.budget->limit();
  if (params.memory_limit != 0) limit.host -= std::min(limit.host, borrowed.host);
  if (params.device_memory_limit != 0) limit.device -= std::min(limit.device, borrowed.device);
  job.budget = std::make_shared<Budget>(limit);
  if (inputs.peers) join_cluster(job, params, inputs);
  return job;
}

Bytes run_limit(const Job& job, const Params& params, Bytes borrowed) {
  const auto whole = [](uint64_t own, uint64_t held, uint64_t given) {
    return std::min(own + std::min(held, kUnlimited - own), given == 0 ? kUnlimited : given);
  };
  const Bytes own = job.budget->limit();
  return {whole(own.host, borrowed.host, params.memory_limit),
          whole(own.device, borrowed.device, params.device_memory_limit)};
}

SurveyedRun survey_run(Job& job, Space space, const Params& params, const TrainingInputs& inputs,
                       const Model* start) {
  const std::unique_ptr<Scanner> scanner = backend_of(job).scanner(job);
  SurveyedRun run;
  run.sets.reserve(inputs.evals.size() + 1);
  SurveyOptions options;
  if (start != nullptr) options = {start->schema, nullptr, classes_of(start->classes)};
  const Survey& training =
      run.sets.emplace_back(survey_set(job, *scanner, inputs.training, params, options)).survey();
  const Task task = task_of(params, training.targets, start);
  if (start != nullptr) {
    check_start(*start, task, params, training.targets.shape.margin_columns > 0);
  }
  check_labels(task, params, training.targets, start == nullptr);
  [[maybe_unused]] const Constraints checked(params, training);

  options = options_like(training);
  for (const EvalSet& eval : inputs.evals) {
    const bool own = !is_training_set(eval, inputs.training);
    run.evaluations.push_back({eval.name, own ? run.sets.size() : 0});
    if (!own) continue;
    run.sets.push_back(survey_set(job, *scanner, *eval.data, params, options));
    check_eval_set(run.sets.back().survey(), training, task, params, eval.name);
  }
  const bool holds_out = inputs.holdout_fraction != 0 || !inputs.holdout_rows.empty();
  if (holds_out) run.evaluations.push_back({inputs.holdout_name, 0, true});
  std::set<std::string_view> names;
  for (const Evaluation& evaluation : run.evaluations) {
    if (names.insert(evaluation.name).second) continue;
    throw InvalidArgument(concat("two evaluation sets are named ", quote(evaluation.name)));
  }

  std::vector<SetShape> shapes;
  for (const SurveyedSet& set : run.sets) {
    const Survey& surveyed = set.survey();
    shapes.push_back({&surveyed.layout, surveyed.targets.shape, set.table.get()});
    if (set.ready) shapes.back().placed = set.ready->bins.placement();
    if (set.fresh) shapes.back().description_bytes = surveyed.description.bytes();
  }
  run.shape = RunShape(params, task, space, job.threads, std::move(shapes), holds_out,
                       choose_statistics(params, task, training, start));
  run.shape.borrowed = borrowed_bytes(inputs);
  run.shape.message_bytes = job.cluster ? job.cluster->bytes() : 0;
  run.shape.survey_least = job.budget->least_peak();
  for (const Evaluation& evaluation : run.evaluations) run.shape.evaluate(evaluation.set);
  if (start != nullptr) admit_trees(*start, run);
  return run;
}

std::vector<DatasetPtr> encode_run(Job& job, SurveyedRun& run, Placement placement) {
  const std::unique_ptr<Scanner> scanner = backend_of(job).scanner(job);
  std::vector<DatasetPtr> sets;
  for (size_t index = 0; index < run.sets.size(); ++index) {
    SurveyedSet& set = run.sets[index];
    if (set.fresh) {
      const Bytes room = job.budget->left() - BinStore::bytes(set.fresh->layout, placement);
      set.ready = encode(job, *scanner, std::move(*set.fresh), set.table, placement, room);
    }
    sets.push_back(set.ready);
    run.shape.sets[index].layout = &set.ready->layout;
  }
  return sets;
}

}  // namespace leanboost
