#include "prepare/prepared_data.hpp"

#include <algorithm>

#include "binning/scanner.hpp"
#include "plan/arrange.hpp"
#include "prepare/plan_run.hpp"
#include "runtime/runtime.hpp"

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

// Bins the sets that are not ready.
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

TrainingInputs binned_inputs(const PreparedData& data, const TrainingInputs& given) {
  TrainingInputs inputs{data.sets[0], {}, given.split, given.peers, given.beside, DeviceChoice{}};
  if (data.job.device) inputs.device = {DeviceKind::cuda, data.job.device->ordinal()};
  for (const Evaluation& each : data.evaluations) {
    if (!each.held_out) inputs.evals.push_back({each.name, data.sets[each.set]});
  }
  // The caller still holds any Dataset that was binned again.
  for (const Dataset* set : datasets_of(given)) {
    if (std::ranges::count(data.sets, set, [](const DatasetPtr& own) { return own.get(); }) > 0)
      continue;
    add_item(inputs.beside, {kCallersDatasets, set->bytes()});
  }
  return inputs;
}

}  // namespace

PreparedData::PreparedData(Params in_force, const TrainingInputs& given, const Model* start,
                           Interrupt interrupt)
    : params(std::move(in_force)), job(open_run(params, given, std::move(interrupt))) {
  const DeviceScope scope(job.device.get());
  SurveyedRun run = survey_or_advise(job, params, given, start);
  const Bytes limit = run_limit(job, params, total_of(run.shape.borrowed));
  const std::optional<Footprint> footprint = arrange(run.shape, limit);
  if (!footprint) throw shortage_of(run.shape, limit);
  arrangement = footprint->arrangement;

  sets = encode_run(job, run, binned_at(run.shape, arrangement));
  shape = std::move(run.shape);
  evaluations = std::move(run.evaluations);
  binned = binned_inputs(*this, given);
  roles.emplace(job, shape, *sets[0], given.split);
  if (shape.statistics.empty()) return;
  derived = derive_sets(job, shape, arrangement, sets,
                        {roles->training, roles->view.keys, given.split.is_trial}, start);
}

void PreparedData::read_tables(FunctionRef<void(Job&)> work) const {
  const Bytes room = shape.reading_bytes();
  const Reservation on_host(job.budget, Space::host, room.host);
  const Reservation on_device(job.budget, Space::device, room.device);
  Job reading = job;
  reading.budget = std::make_shared<Budget>(room, true);
  work(reading);
}

}  // namespace leanboost
