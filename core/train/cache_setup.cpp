// Making a TrainingCache. training_cache.cpp has its work on rounds.
#include "binning/scanner.hpp"
#include "plan/arrange.hpp"
#include "runtime/runtime.hpp"
#include "train/training_cache.hpp"

namespace leanboost {

TrainingCache::TrainingCache(Params params, const TrainingInputs& inputs, const Model* start,
                             Interrupt interrupt)
    : data_(std::move(params), inputs, start, std::move(interrupt)),
      constraints_(data_.params, data_.grown_on(0)),
      values_(data_.sets.size()),
      targets_(data_.sets.size()) {
  const DeviceScope scope(data_.job.device.get());
  for (const FeatureBins& feature : data_.sets[0]->layout.features) {
    numeric_.push_back(!feature.categorical);
  }
  if (task().max_delta_step > 0) bounds_ = {-task().max_delta_step, task().max_delta_step};
  if (start == nullptr) intercept_ = estimate_intercept();
  read_raw_values();
  allocate(agree_on(data_.job, data_.arrangement));
}

std::vector<double> TrainingCache::estimate_intercept() {
  const Targets& targets = data_.sets[0]->targets;
  const double* offsets = nullptr;
  if (targets.shape.margin_columns > 0) {
    if (!data_.params.margin_is_offset) return std::vector<double>(task().outputs);
    // A worker with no rows has no array, and null would mean that there are no offsets.
    static constexpr double kNeverRead = 0;
    offsets = targets.shape.rows > 0 ? targets.base_margin.data<double>() : &kNeverRead;
  }
  return fit_intercept(data_.job, task(), data_.params, data_.roles->training, offsets);
}

void TrainingCache::read_raw_values() {
  for (size_t set = 0; set < data_.sets.size() && data_.shape.reading_bytes() != Bytes{}; ++set) {
    values_[set] = Buffer(data_.job, data_.job.space(), data_.shape.value_bytes(set));
    data_.read_tables([&](Job& reading) {
      const std::unique_ptr<Scanner> scanner = backend_of(reading).scanner(reading);
      const Dataset& data = *data_.sets[set];
      if (data_.shape.sets[set].placed) check_table_unchanged(reading, *scanner, data);
      if (!data_.params.linear_tree) return;
      read_values(reading, *scanner, *data.table, *data.schema, values_[set].data<double>());
    });
  }
}

void TrainingCache::allocate(const Arrangement& arrangement) {
  const Backend& backend = backend_of(data_.job);
  Arena& arena = arena_.emplace(data_.job, measure_cache(data_.shape, arrangement));
  arrays_.emplace(arena, data_.shape);
  upload_targets();
  const LossShapes losses(data_.shape);
  loss_ = backend.loss_engine(data_.job, arena, losses.own);
  if (losses.whole) whole_.emplace(data_.job, arena, *losses.whole);
  EngineInput input{.weights = targets_[0].weights,
                    .keys = keys_,
                    .total_weight = data_.roles->total_weight,
                    .monotones = constraints_.monotones,
                    .rules = split_rules(data_.params)};
  for (size_t set = 0; set < data_.sets.size(); ++set)
    input.sets.push_back(&data_.grown_on(set).bins);
  engine_ = backend.tree_engine(data_.job, arena, engine_shape(data_.shape, arrangement), input);
  workspaces_ = arrangement.workspaces;
  const bool speculate =
      data_.job.device || data_.job.cluster || arrangement.page_bytes > 0 || data_.job.threads > 2;
  grower_.emplace(data_.job, *engine_, data_.params, data_.grown_on(0), constraints_,
                  GrowerOptions{arrangement.slots, arrangement.batch, speculate,
                                task().refits_leaves ? Bounds{} : bounds_, data_.shape.max_set_size,
                                arrangement.node_bytes, workspaces_ * most_node_bytes(data_.shape),
                                task().vector_leaves});
  margins_.emplace(data_, arrays_->margins, values_, *loss_, *engine_);
}

void TrainingCache::upload_targets() {
  const auto place = [this]<class T>(const T*& items, void* copy, uint64_t count) {
    if (items == nullptr || copy == nullptr) return;
    data_.job.copy(copy, items, count * sizeof(T));
    items = static_cast<const T*>(copy);
  };
  for (size_t set = 0; set < data_.sets.size(); ++set) {
    TargetView& view = targets_[set] = data_.sets[set]->targets.view();
    const TargetCopy& copy = arrays_->targets[set];
    place(view.narrow_labels, copy.labels, view.rows * view.label_columns);
    place(view.wide_labels, copy.labels, view.rows * view.label_columns);
    place(view.weights, copy.weights, view.rows);
    place(view.group_begin, copy.group_begin, view.groups + 1);
  }
  std::byte* roles = data_.roles->buffer.data();
  if (data_.job.device) {
    data_.job.copy(arrays_->roles, roles, data_.shape.role_bytes());
    roles = arrays_->roles;
  }
  const RoleView view(roles, data_.shape);
  keys_ = view.keys;
  held_out_weights_ = view.held_out_weights;
  if (data_.shape.holds_out) targets_[0].weights = view.training_weights;
}

}  // namespace leanboost
