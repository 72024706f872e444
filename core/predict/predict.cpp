#include "predict/predict.hpp"

#include <algorithm>
#include <utility>

#include "backend/forest_runner.hpp"
#include "base/error.hpp"
#include "predict/ambiguous_input.hpp"
#include "predict/new_levels.hpp"
#include "predict/request.hpp"
#include "runtime/runtime.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

void run_request(Job& job, const Model& model, const Table& table, const PredictOptions& options,
                 const Request& request, double* out, Space out_space) {
  check_base_margin(model, table.rows, options, job.interrupt);
  const Forest& forest = model.forest();
  const TableReader reader(*model.schema, table, {options.match_names, forest.features});
  if (table.rows == 0 || request.layout.cells == 0) return;
  const auto paths = request.layout.explains() ? forest.paths() : nullptr;
  const bool only_offset = options.base_margin.empty();
  const ForestQuery query{.forest = forest,
                          .paths = paths.get(),
                          .first_tree = request.first_tree,
                          .end_tree = request.end_tree,
                          .layout = request.layout,
                          .table = reader,
                          .base_margin = only_offset ? options.offset : options.base_margin,
                          .offset = only_offset ? std::span<const Column>() : options.offset,
                          .adds_intercept = !(only_offset && options.offset.empty()) &&
                                            model.adds_intercept(only_offset),
                          .out = out,
                          .out_space = out_space,
                          .row_step = options.column_major ? 1 : request.layout.result_cells,
                          .cell_step = options.column_major ? table.rows : 1};
  const DeviceScope scope(job.device.get());
  const auto runner = backend_of(job).forest_runner(job);
  const uint64_t ahead = read_ahead_bytes(&table);
  if (ahead > job.budget->left(Space::host)) {
    // The runner gives its exact need only for a batch, so this has twice a row's cells to spare.
    const uint64_t row =
        2 * sizeof(double) * (forest.channels() + 2 * request.layout.cells + query.stack_cells());
    throw OutOfMemory(false, job.budget->held().host + ahead + row + 4096,
                      job.budget->limit().host);
  }
  const Reservation read_ahead(job.budget, Space::host, ahead);
  std::optional<NewLevels> new_levels;
  if (options.warning != nullptr) new_levels.emplace(reader);
  for_each_batch(job, reader, [&](const Batch& batch, size_t first_row) {
    check_unambiguous(job, model, reader, batch);
    runner->run(query, batch, first_row);
    if (new_levels) new_levels->add(batch);
  });
  if (new_levels) *options.warning = new_levels->warning();
}

JobSize size_of(const Model& model, const Table& table, const Request& request,
                const Params& params) {
  const size_t trees = request.end_tree - request.first_tree;
  const size_t per_row = model.forest().features.size() + request.layout.cells + trees;
  if (!request.layout.explains() && table.rows <= (size_t{1} << 15) / (per_row + 1) + 1) {
    return JobSize::tiny;
  }
  const double steps =
      forest_steps(model.forest(), request.layout, request.first_tree, request.end_tree);
  return size_of_prediction(params, steps * static_cast<double>(table.rows));
}

}  // namespace

std::vector<size_t> output_shape(const Model& model, size_t rows, const PredictOptions& options) {
  const SumLayout layout = resolve_request(model, rows, options).layout;
  const size_t columns = size_t{layout.columns} + 1;
  if (layout.work == Work::contributions) return {rows, layout.outputs, columns};
  if (layout.work == Work::interactions) return {rows, layout.outputs, columns, columns};
  return {rows, layout.result_cells};
}

void predict(const Model& model, const Table& table, const PredictOptions& options,
             const Params& params, Interrupt interrupt, double* out) {
  const Request request = resolve_request(model, table.rows, options);
  Job job = open_job(params, std::move(interrupt), &table, size_of(model, table, request, params));
  run_request(job, model, table, options, request, out, Space::host);
}

void predict(Job& job, const Model& model, const Table& table, const PredictOptions& options,
             double* out, Space out_space) {
  run_request(job, model, table, options, resolve_request(model, table.rows, options), out,
              out_space);
}

DeviceResult predict_on_device(const Model& model, const Table& table,
                               const PredictOptions& options, const Params& params,
                               Interrupt interrupt) {
  const Request request = resolve_request(model, table.rows, options);
  Job job = open_job(params, std::move(interrupt), &table);
  const std::shared_ptr<Device> device = job.device;
  if (!device) throw InvalidArgument("a result can stay on a GPU only if prediction runs on one");

  const size_t cells = std::max<size_t>(table.rows * request.layout.result_cells, 1);
  auto* data = static_cast<double*>(device->allocate(Space::device, cells * sizeof(double)));
  if (data == nullptr) {
    throw OutOfMemory(true, cells * sizeof(double), device->free_bytes(),
                      "The result does not fit on the GPU. Predict fewer rows at a time.");
  }
  DeviceResult result{{data, [device](double* held) { device->release_shared(held); }},
                      device->ordinal()};
  Bytes limit = job.budget->limit();
  limit.device = std::min(limit.device, device->free_bytes());  // the result has taken some
  job.budget = std::make_shared<Budget>(limit);
  run_request(job, model, table, options, request, data, Space::device);
  return result;
}

}  // namespace leanboost
