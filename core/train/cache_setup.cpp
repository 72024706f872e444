// Making and unmaking a TrainingCache. training_cache.cpp has its work on rounds.
#include <algorithm>

#include "binning/scanner.hpp"
#include "plan/arrange.hpp"
#include "plan/plan.hpp"
#include "runtime/runtime.hpp"
#include "train/training_cache.hpp"

namespace leanboost {
namespace {

SurveyedRun survey_or_advise(Job& job, const Params& params, const TrainingInputs& inputs,
                             const Model* start) {
  try {
    return survey_run(job, job.space(), params, inputs, start);
  } catch (const OutOfMemory& error) {
    throw shortage_in_reading(params, inputs, error, job.interrupt);
  }
}

}  // namespace

TrainingCache::TrainingCache(Params params, const TrainingInputs& inputs, const Model* start,
                             Interrupt interrupt)
    : params_(std::move(params)),
      job_(open_run(params_, inputs, std::move(interrupt))),
      holdout_{.holdout_fraction = inputs.holdout_fraction,
               .holdout_rows = inputs.holdout_rows,
               .holdout_part = inputs.holdout_part,
               .holdout_name = inputs.holdout_name,
               .training_rows = inputs.training_rows,
               .peers = inputs.peers,
               .was_raw = inputs.was_raw || std::holds_alternative<RawData>(inputs.training),
               .replaced = datasets_of(inputs)} {
  const DeviceScope scope(job_.device.get());
  SurveyedRun run = survey_or_advise(job_, params_, inputs, start);
  const Bytes limit = run_limit(job_, params_, run.shape.borrowed);
  const std::optional<Footprint> footprint = arrange(run.shape, limit);
  if (!footprint) throw shortage_of(run.shape, limit);

  sets_ = encode_run(job_, run, binned_at(run.shape, footprint->arrangement));
  shape_ = std::move(run.shape);
  evaluations_ = std::move(run.evaluations);
  const Dataset& training = *sets_[0];
  roles_.emplace(job_, shape_, training, inputs);
  if (!shape_.statistics.empty()) {
    derived_ = derive_sets(job_, shape_, footprint->arrangement, sets_, *roles_, start);
  }
  constraints_.emplace(params_, grown_on(0));
  for (const FeatureBins& feature : training.layout.features) {
    numeric_.push_back(!feature.categorical);
  }
  if (task().max_delta_step > 0) bounds_ = {-task().max_delta_step, task().max_delta_step};
  if (start == nullptr) intercept_ = estimate_intercept();
  allocate(agree_on(job_, footprint->arrangement));
}

TrainingCache::~TrainingCache() = default;

void TrainingCache::allocate(const Arrangement& arrangement) {
  const Backend& backend = backend_of(job_);
  states_.resize(sets_.size());
  for (size_t set = 0; set < sets_.size() && shape_.reading_bytes() != Bytes{}; ++set) {
    states_[set].values = Buffer(job_, job_.space(), shape_.value_bytes(set));
    read_tables([&](Job& reading) {
      const std::unique_ptr<Scanner> scanner = backend.scanner(reading);
      const Dataset& data = *sets_[set];
      if (shape_.sets[set].placed) check_table_unchanged(reading, *scanner, data);
      if (!params_.linear_tree) return;
      read_values(reading, *scanner, *data.table, *data.schema, states_[set].values.data<double>());
    });
  }

  Arena& arena = arena_.emplace(job_, measure_cache(shape_, arrangement));
  arrays_.emplace(arena, shape_);
  upload_targets();
  const LossShapes losses(shape_);
  loss_ = backend.loss_engine(job_, arena, losses.own);
  if (losses.whole) whole_.emplace(job_, arena, *losses.whole);
  EngineInput input{.weights = states_[0].targets.weights,
                    .keys = keys_,
                    .total_weight = roles_->total_weight,
                    .monotones = constraints_->monotones,
                    .rules = split_rules(params_)};
  for (size_t set = 0; set < sets_.size(); ++set) input.sets.push_back(&grown_on(set).bins);
  engine_ = backend.tree_engine(job_, arena, engine_shape(shape_, arrangement), input);
  workspaces_ = arrangement.workspaces;
  const bool speculate =
      job_.device || job_.cluster || arrangement.page_bytes > 0 || job_.threads > 2;
  grower_.emplace(job_, *engine_, params_, grown_on(0), *constraints_,
                  GrowerOptions{arrangement.slots, arrangement.batch, speculate,
                                task().refits_leaves ? Bounds{} : bounds_, shape_.max_set_size,
                                arrangement.node_bytes, workspaces_ * most_node_bytes(shape_),
                                task().vector_leaves});
}

void TrainingCache::upload_targets() {
  const auto place = [this]<class T>(const T*& items, void* copy, uint64_t count) {
    if (items == nullptr || copy == nullptr) return;
    job_.copy(copy, items, count * sizeof(T));
    items = static_cast<const T*>(copy);
  };
  for (size_t set = 0; set < sets_.size(); ++set) {
    TargetView& view = states_[set].targets = sets_[set]->targets.view();
    const TargetCopy& copy = arrays_->targets[set];
    place(view.narrow_labels, copy.labels, view.rows * view.label_columns);
    place(view.wide_labels, copy.labels, view.rows * view.label_columns);
    place(view.weights, copy.weights, view.rows);
    place(view.group_begin, copy.group_begin, view.groups + 1);
  }
  std::byte* roles = roles_->buffer.data();
  if (job_.device) {
    job_.copy(arrays_->roles, roles, shape_.role_bytes());
    roles = arrays_->roles;
  }
  const RoleView view(roles, shape_);
  keys_ = view.keys;
  held_out_weights_ = view.held_out_weights;
  if (shape_.holds_out) states_[0].targets.weights = view.training_weights;
}

void TrainingCache::read_tables(FunctionRef<void(Job&)> work) const {
  const Bytes room = shape_.reading_bytes();
  const Reservation on_host(job_.budget, Space::host, room.host);
  const Reservation on_device(job_.budget, Space::device, room.device);
  Job job = job_;
  job.budget = std::make_shared<Budget>(room, true);
  work(job);
}

TrainingInputs TrainingCache::inputs() const {
  TrainingInputs inputs = holdout_;
  inputs.training = sets_[0];
  for (const Evaluation& evaluation : evaluations_) {
    if (!evaluation.held_out) inputs.evals.push_back({evaluation.name, sets_[evaluation.set]});
  }
  return inputs;
}

}  // namespace leanboost
