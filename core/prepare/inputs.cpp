#include "prepare/inputs.hpp"

#include "binning/scanner.hpp"
#include "plan/arrange.hpp"
#include "prepare/plan_run.hpp"
#include "runtime/runtime.hpp"
#include "table/reader.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

// On the host, if the least that a fit needs beside the Dataset still keeps to the limit.
Placement place_dataset(const Job& job, const Survey& surveyed, const Table& table) {
  const Params usual = Params().set(&Params::objective, "custom");
  Task task{.declared = &find_objective(usual.objective)};
  task.kind = ObjectiveKind::custom;
  const size_t classes = surveyed.targets.classes.labels.size();
  task.outputs = classes > 2 ? classes : std::max(1U, surveyed.targets.shape.label_columns);
  const SetShape set{&surveyed.layout, surveyed.targets.shape, &table, std::nullopt,
                     surveyed.description.bytes()};
  const RunShape shape(usual, task, Space::host, job.threads, {set}, true,
                       choose_statistics(usual, task, surveyed, nullptr));
  if (const auto footprint = arrange(shape, job.budget->limit())) {
    return binned_at(shape, footprint->arrangement);
  }
  return Placement::spilled;
}

}  // namespace

Outline outline_of(const Data& data) {
  if (const DatasetPtr* binned = std::get_if<DatasetPtr>(&data)) {
    const Dataset& set = **binned;
    const TargetShape& shape = set.targets.shape;
    return {&set,
            set.table.get(),
            set.layout.rows,
            set.layout.features.size(),
            set.reading,
            shape.bounds ? 1 : shape.label_columns,
            shape.groups > 0,
            shape.margin_columns > 0,
            shape.margin_is_offset};
  }
  const auto& [table, given] = std::get<RawData>(data);
  if (!table) return {};
  const StreamedTable* streamed = as_streamed(table.get());
  const StoredTargets stored = streamed != nullptr ? streamed->targets : StoredTargets{};
  const bool offset = !given.offset.empty() || !stored.offset.empty();
  const bool base = !given.base_margin.empty() || !stored.base_margin.empty();
  return {nullptr,
          table.get(),
          table->rows,
          table->columns,
          table->reading,
          given.bounds || stored.bounds ? 1 : std::max(given.labels.size(), stored.labels.size()),
          given.query_ids || given.group_sizes || stored.query_ids,
          offset || base,
          offset && !base};
}

RawData raw_of(const Data& data) {
  const DatasetPtr* binned = std::get_if<DatasetPtr>(&data);
  return binned != nullptr ? raw_data_of(*binned) : std::get<RawData>(data);
}

void check_marks(const Table& table, const Schema& schema) {
  if (table.categorical.size() != table.columns) return;
  const std::vector<uint32_t> columns = match_columns(schema, table, true);
  for (size_t feature = 0; feature < schema.features.size(); ++feature) {
    const size_t column = columns.empty() ? feature : columns[feature];
    if (!table.categorical[column] || schema.features[feature].has_levels()) continue;
    throw InvalidArgument(concat(column_name(table, column),
                                 " is marked as categorical, by feature_types or "
                                 "categorical_feature, but ref or the model reads it as numbers"));
  }
}

DatasetPtr make_dataset(const RawData& data, const Params& given, const DatasetPtr& reference,
                        bool keep_table, Interrupt interrupt) {
  Params params = checked(given);
  Reading& reading = std::const_pointer_cast<Table>(data.table)->reading;
  if (reference) reading = reference->reading;
  reading.state(params);
  const auto follows = [&](uint32_t ParamFields::* field, uint32_t theirs, std::string_view name) {
    if (!params.is_given(field)) params.*field = theirs;
    if (params.*field == theirs) return;
    throw InvalidArgument(
        concat(name, " is ", params.*field, ", but the bins are those of ref, with ", theirs));
  };
  if (reference) follows(&Params::max_bin, reference->max_bin, "max_bin");
  if (reference) follows(&Params::max_categories, reference->max_categories, "max_categories");
  if (reference) check_marks(*data.table, *reference->schema);
  Job job = open_job(params, std::move(interrupt), data.table.get(),
                     size_of_training(params, data.table->rows, data.table->columns));
  const DeviceScope scope(job.device.get());
  const std::unique_ptr<Scanner> scanner = backend_of(job).scanner(job);
  SurveyOptions options;
  if (reference) options = options_like(*reference);
  try {
    Survey surveyed = survey(job, *scanner, data, params, options);
    const Placement placement = place_dataset(job, surveyed, *data.table);
    const Bytes room = job.budget->left() - BinStore::bytes(surveyed.layout, placement);
    return encode(job, *scanner, std::move(surveyed), data.table, placement, room, keep_table);
  } catch (const OutOfMemory& error) {
    throw shortage_in_binning(params, data, error, job.interrupt);
  }
}

SurveyOptions options_like(const Survey& training) {
  const Classes& classes = training.targets.classes;
  return {training.schema, training.cuts, classes.labels.empty() ? nullptr : &classes};
}

std::shared_ptr<const Table> table_of(const Dataset& dataset, Interrupt interrupt) {
  Job job = open_job({}, std::move(interrupt), dataset.table.get());
  const DeviceScope scope(job.device.get());
  check_table_unchanged(job, *backend_of(job).scanner(job), dataset);
  return dataset.table;
}

}  // namespace leanboost
