#include "plan/inputs.hpp"

#include "binning/scanner.hpp"
#include "plan/arrange.hpp"
#include "plan/plan.hpp"
#include "runtime/runtime.hpp"

namespace leanboost {
namespace {

// On the host, if the least that a fit needs beside the Dataset still keeps to the limit.
Placement place_dataset(const Job& job, const Survey& surveyed, const Table& table) {
  const Params usual = parse_params({{"objective", "custom"}});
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

DatasetPtr make_dataset(const RawData& data, const Settings& settings, const DatasetPtr& reference,
                        bool keep_table, Interrupt interrupt) {
  const Params params = parse_params(settings);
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
  Job job = open_job(parse_params({}), std::move(interrupt), dataset.table.get());
  const DeviceScope scope(job.device.get());
  check_table_unchanged(job, *backend_of(job).scanner(job), dataset);
  return dataset.table;
}

}  // namespace leanboost
