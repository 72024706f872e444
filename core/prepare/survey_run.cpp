#include "prepare/survey_run.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "binning/scanner.hpp"
#include "cluster/cluster.hpp"
#include "grow/constraints.hpp"
#include "grow/tree_codes.hpp"
#include "params/nearest.hpp"
#include "params/roles.hpp"
#include "prepare/column_params.hpp"
#include "prepare/plan_run.hpp"
#include "runtime/runtime.hpp"
#include "table/stored_targets.hpp"

namespace leanboost {
namespace {

bool lacks(const Dataset& data, const ClassWeights& class_weight) {
  return !class_weight.empty() && data.targets.class_weight.empty();
}

// The rows to read, with class weights unless a Dataset's weights already have them.
RawData weighed(const Data& data, const ClassWeights& class_weight) {
  RawData raw = raw_of(data);
  const Dataset* given = outline_of(data).dataset;
  if (given == nullptr || lacks(*given, class_weight)) raw.targets.class_weight = class_weight;
  return raw;
}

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
                       SurveyOptions options, const ClassWeights& class_weight = {}) {
  const Outline outline = outline_of(data);
  if (outline.table != nullptr && options.schema) check_marks(*outline.table, *options.schema);
  if (const Dataset* given = outline.dataset) {
    if (job.cluster && !given->targets.shared_range) {
      throw InvalidArgument("a cluster trains on raw data, not on a Dataset that one process made");
    }
    const bool bins_serve = serves(job, *given, params, options);
    if (!any_worker(job, !bins_serve || lacks(*given, class_weight))) {
      return {std::get<DatasetPtr>(data), std::nullopt, given->table};
    }
    if (bins_serve && given->has_given_cuts) options = options_like(*given);
    check_table_unchanged(job, scanner, *given);
  }
  const RawData raw = weighed(data, class_weight);
  SurveyedSet set{nullptr, survey(job, scanner, raw, params, options), raw.table};
  set.fresh->targets.class_weight = class_weight;
  return set;
}

// That of the model to go on from, which then reads missing values as its newest data does.
std::shared_ptr<const Schema> schema_after(const Model& start, const Params& params) {
  const Schema& schema = *start.schema;
  for (size_t feature = 0; params.max_categories != 0 && feature < schema.features.size();
       ++feature) {
    const Feature& own = schema.features[feature];
    if (own.is_ordered() || own.levels.size() <= params.max_categories) continue;
    if (params.max_categories == start.params().max_categories) break;
    throw InvalidArgument(concat("max_categories is ", params.max_categories,
                                 ", but the model to go on from has a column of ",
                                 own.levels.size(), " levels"));
  }
  if (same_number(schema.missing, params.missing) &&
      schema.absent_is_missing == params.absent_is_missing) {
    return start.schema;
  }
  const auto changed = std::make_shared<Schema>(schema);
  changed->missing = params.missing;
  changed->absent_is_missing = params.absent_is_missing;
  return changed;
}

const Classes* classes_of(const Classes& classes) {
  return classes.labels.empty() ? nullptr : &classes;
}

bool is_training_set(const EvalSet& eval, const Data& training) {
  const Dataset* binned = outline_of(training).dataset;
  return !eval.data || (binned != nullptr && outline_of(*eval.data).dataset == binned);
}

void check_start(const Model& start, const Task& task, const Params& params,
                 const TargetShape& shape) {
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
  if (start.needs_both_margins && !shape.margin_is_sum) {
    throw InvalidArgument(
        "the model was trained with both a base_margin and an offset, so its data needs both");
  }
  if (start.needs_base_margin && shape.margin_columns == 0) {
    throw InvalidArgument(
        "the model was trained with a base_margin or offset, so its data needs one");
  }
  const auto is_near = [](double a, double b) {
    return std::abs(a - b) <= 1e-6 * (1 + std::abs(b));
  };
  if (!params.base_score.empty() && params.base_score != start.params().base_score &&
      !std::ranges::equal(base_margins(task, params), start.intercept, is_near)) {
    throw InvalidArgument("base_score cannot change: the model to go on from has its intercept");
  }
}

void check_eval_set(const Survey& set, const Survey& training, const Task& task,
                    const Params& params, const std::string& name) {
  if (task.kind == ObjectiveKind::ranking && set.targets.shape.groups == 0 &&
      training.targets.shape.groups > 1) {
    throw InvalidArgument(concat("evaluation set ", quote(name),
                                 " needs a qid or group, as the training data has one"));
  }
  if (!set.targets.shape.margin_is_sum && training.targets.shape.margin_is_sum) {
    throw InvalidArgument(
        concat("evaluation set ", quote(name),
               " needs both a base_margin and an offset, as the training data has"));
  }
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
  check_use(params, Use::cluster);
  if (inputs.split.fold) {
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

Params params_in_force(const Params& given, const Data& training, const Model* start) {
  if (start != nullptr && start->is_one_against_rest()) {
    throw InvalidArgument("an imported multiclassova model can be neither trained on nor scored");
  }
  Params base = start != nullptr ? start->params() : Params();
  const auto read_as = [&](const Schema& schema) {
    if (!is_missing(schema.missing)) base.set(&Params::missing, schema.missing);
    if (schema.absent_is_missing) base.set(&Params::absent_is_missing, true);
  };
  if (start != nullptr) read_as(*start->schema);
  const Outline data = outline_of(training);
  if (const Dataset* set = data.dataset) {
    if (set->max_bin != Params().max_bin) base.set(&Params::max_bin, set->max_bin);
    if (set->max_categories != 0) base.set(&Params::max_categories, set->max_categories);
    read_as(*set->schema);
  }
  // A model that has had margins keeps its way of reading them.
  const bool first_margins = data.margins && (start == nullptr || !start->needs_base_margin);
  const bool was_offset = base.margin_is_offset;
  if ((first_margins && data.margin_is_offset) ||
      (data.margins && overlay(base, given).match_total)) {
    base.set(&Params::margin_is_offset, true);
  }
  Params params = overlay(std::move(base), given);
  const auto is_zero = [](double value) { return value == 0; };
  if (data.margins && !first_margins && params.margin_is_offset != was_offset &&
      !(std::ranges::all_of(start->intercept, is_zero) && params.base_score.empty())) {
    throw InvalidArgument(
        "margin_is_offset differs from that of the model to go on from, whose trees rest on it");
  }
  if (first_margins && data.margin_is_offset && !params.margin_is_offset) {
    throw InvalidArgument(
        "margin_is_offset=false conflicts with an offset, which is added to the intercept; to "
        "replace the intercept, give base_margin");
  }
  const auto follow = [&]<class T>(T ParamFields::* field, std::optional<T> own, const char* name) {
    if (own && given.is_given(field) && !same_number(given.*field, *own)) {
      throw InvalidArgument(concat("the parameter ", name, " differs from the ", name,
                                   " that the training Dataset was made with; give only one"));
    }
    if (own) params.set(field, *own);
  };
  follow(&Params::missing, data.reading.missing, "missing");
  follow(&Params::absent_is_missing, data.reading.absent_is_missing, "absent_is_missing");
  if (start != nullptr) check_positions(params, data, *start);
  params.feature_weights = by_position(params.feature_weights, data, start);
  if (params.match_total && data.margins && !params.margin_is_offset) {
    throw InvalidArgument(
        "match_total moves the intercept, which a base_margin replaces without margin_is_offset");
  }
  return checked(std::move(params));
}

void with_targets(const Params& params, const TrainingInputs& inputs, const Interrupt& interrupt,
                  FunctionRef<void(Job&, const Targets&)> use) {
  Job job{.interrupt = interrupt};
  if (params.memory_limit != 0) job.budget = std::make_shared<Budget>(Bytes{params.memory_limit});
  if (inputs.peers) job.cluster = std::make_shared<Cluster>(job, inputs.peers);
  const Outline data = outline_of(inputs.training);
  check_size(data.rows, data.columns);
  try {
    if (data.dataset != nullptr && !lacks(*data.dataset, params.class_weight)) {
      return use(job, data.dataset->targets);
    }
    use(job, read_targets(job, weighed(inputs.training, params.class_weight), nullptr));
  } catch (const OutOfMemory& error) {
    throw shortage_in_reading(params, inputs, error, interrupt);
  }
}

std::vector<const Dataset*> datasets_of(const TrainingInputs& inputs) {
  std::vector<const Dataset*> sets;
  const auto add = [&](const Data& data) {
    const Dataset* set = outline_of(data).dataset;
    if (set != nullptr && std::ranges::count(sets, set) == 0) sets.push_back(set);
  };
  add(inputs.training);
  for (const EvalSet& eval : inputs.evals) {
    if (eval.data) add(*eval.data);
  }
  return sets;
}

std::vector<PlanItem> borrowed_by(const TrainingInputs& inputs) {
  std::vector<PlanItem> items = inputs.beside;
  for (const Dataset* set : datasets_of(inputs)) add_item(items, {kCallersDatasets, set->bytes()});
  return items;
}

Job open_job_for(const Params& params, const TrainingInputs& inputs, Interrupt interrupt) {
  if (inputs.device) {
    return open_job(Params(params).set(&Params::device, *inputs.device), std::move(interrupt));
  }
  const Outline data = outline_of(inputs.training);
  // A Dataset lies on the host, but its table may have to be read again, as may an evaluation
  // set's.
  const bool follows_data = params.device.kind == DeviceKind::automatic;
  const Table* table = data.dataset == nullptr || follows_data ? data.table : nullptr;
  for (const EvalSet& eval : inputs.evals) {
    const Table* other = follows_data && eval.data ? outline_of(*eval.data).table : nullptr;
    if (other != nullptr && other->device && (table == nullptr || !table->device)) table = other;
  }
  // A cluster's workers must all make one choice, and each knows only its own rows.
  const bool sized = !inputs.peers && data.columns > 0;
  return open_job(params, std::move(interrupt), table,
                  sized ? size_of_training(params, data.rows, data.columns) : JobSize::large);
}

Job open_run(const Params& params, const TrainingInputs& inputs, Interrupt interrupt) {
  Job job = open_job_for(params, inputs, std::move(interrupt));
  const Bytes borrowed = total_of(borrowed_by(inputs));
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
  if (start != nullptr)
    options = {schema_after(*start, params), nullptr, classes_of(start->classes)};
  const Survey& training = run.sets
                               .emplace_back(survey_set(job, *scanner, inputs.training, params,
                                                        options, params.class_weight))
                               .survey();
  const Task task = task_of(params, training.targets, start);
  if (start != nullptr) check_start(*start, task, params, training.targets.shape);
  check_labels(task, params, training.targets, start == nullptr);
  [[maybe_unused]] const Constraints checked(params, training);

  options = options_like(training);
  for (const EvalSet& eval : inputs.evals) {
    const bool own = eval.as_new_rows || !is_training_set(eval, inputs.training);
    run.evaluations.push_back({eval.name, own ? run.sets.size() : 0});
    if (!own) continue;
    run.sets.push_back(survey_set(job, *scanner, *eval.data, params, options));
    check_eval_set(run.sets.back().survey(), training, task, params, eval.name);
  }
  const bool holds_out = inputs.split.holds_out();
  if (holds_out) run.evaluations.push_back({inputs.split.name, 0, true});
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
  run.shape.borrowed = borrowed_by(inputs);
  run.shape.message_bytes = job.cluster ? job.cluster->bytes() : 0;
  run.shape.survey_least = job.budget->least_peak();
  for (const Evaluation& evaluation : run.evaluations) run.shape.evaluate(evaluation.set);
  if (start != nullptr) admit_trees(*start, run);
  return run;
}

}  // namespace leanboost
