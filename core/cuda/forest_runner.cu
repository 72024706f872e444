// Rows go through the device in chunks. While it works on one, the host decodes the next into
// pinned memory. Everything is freed with the runner.
#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "cuda/forest_kernels.cuh"
#include "cuda/forest_window.cuh"
#include "memory/arena.hpp"

namespace leanboost::cuda {
namespace {

constexpr size_t kMostRows = 1 << 18;
// Pinning memory is slow, so chunks that pass through the host are kept small.
constexpr Bytes kUsualBytes{64 << 20, 512 << 20};
constexpr double kStepsPerLaunch = 4e5;  // for one row; the host polls for interrupts in between

struct Arrays {
  size_t rows = 0;
  size_t tree_bytes = 0;
  size_t placed_room = 0;
  std::byte* trees = nullptr;
  uint32_t* features = nullptr;
  Pass* passes = nullptr;
  CellRule* rules = nullptr;
  NumberLevel* levels = nullptr;
  LookUp* look_ups = nullptr;
  float* tables = nullptr;
  double* absent = nullptr;
  double* values = nullptr;
  double* sums = nullptr;
  double* stack = nullptr;
  double* base = nullptr;
  double* results = nullptr;  // for the host
  PlacedValue* placed = nullptr;
  double* pinned_values = nullptr;
  double* pinned_base = nullptr;
  double* pinned_results = nullptr;
  PlacedValue* pinned_placed = nullptr;
};

enum class Source { device, dense, sparse };

Source source_of(const Batch& batch) {
  if (std::holds_alternative<SparseMatrix>(batch)) return Source::sparse;
  const auto* matrix = std::get_if<Matrix>(&batch);
  return matrix != nullptr && matrix->device ? Source::device : Source::dense;
}

// The memory for one query and one kind of batch, and the work on them.
class Pipeline {
 public:
  Pipeline(Job& job, const ForestQuery& query, Source source)
      : source(source),
        job_(job),
        gpu_(gpu_of(job)),
        query_(query),
        slots_(query.table.slots()),
        stack_cells_(query.stack_cells()) {
    if (source == Source::device) rules_ = query.table.cell_rules();
    arena_.emplace(job, fit());
    lay_out(*arena_);
    window_ = {arrays_.trees, arrays_.tree_bytes};
    upload(arrays_.rules, rules_.rules);
    upload(arrays_.levels, rules_.levels);
    upload(arrays_.look_ups, query.forest.look_ups);
    upload(arrays_.tables, query.forest.tables);
    if (query.base_margin.empty()) upload(arrays_.base, query.forest.model.intercept);
    if (query.layout.explains()) {
      upload(arrays_.features, query.forest.slot_features);
      upload(arrays_.passes, query.paths->passes);
    }
    if (source == Source::sparse) {
      std::vector<double> absent(slots_);
      for (size_t slot = 0; slot < slots_; ++slot) absent[slot] = query.table.absent(slot);
      upload(arrays_.absent, absent);
    }
  }

  // `reader` is null for a matrix on the device. On return the results are complete.
  void run(const Batch& batch, const BatchReader* reader, size_t first_row) {
    const size_t total = rows_of(batch);
    Range waiting;  // the rows whose results are on their way to the host
    for (size_t begin = 0; begin < total; begin += arrays_.rows) {
      const Range rows{begin, std::min(total, begin + arrays_.rows)};
      const Range placed{first_row + rows.begin, first_row + rows.end};
      const ForestChunk chunk{query_.layout,
                              rows.size(),
                              static_cast<uint32_t>(slots_),
                              arrays_.values,
                              arrays_.sums,
                              arrays_.stack,
                              stack_cells_,
                              static_cast<uint32_t>(query_.forest.look_ups.size())};
      uploaded_.wait();
      if (source == Source::dense) decode(*reader, rows);
      for (uint32_t output = 0; output < query_.base_margin.size(); ++output) {
        query_.read_base(placed, output, arrays_.pinned_base + output * rows.size());
      }
      collect(waiting);
      load(chunk, batch, reader, rows);
      add_trees(chunk);
      send(chunk, placed);
      waiting = placed;
    }
    collect(waiting);
  }

  const Source source;

 private:
  template <class T>
  void upload(T* to, const std::vector<T>& from) {
    gpu_.queue_copy(to, from.data(), from.size() * sizeof(T));
  }

  void lay_out(Arena& arena) {
    const SumLayout& layout = query_.layout;
    Arrays& a = arrays_;
    const auto take = [&]<class T>(T*& array, size_t count, Space space = Space::device) {
      array = arena.take<T>(space, "prediction", count);
    };
    take(a.trees, a.tree_bytes);
    take(a.features, layout.explains() ? query_.forest.slots() : 0);
    take(a.passes, layout.explains() ? query_.paths->passes.size() : 0);
    take(a.rules, rules_.rules.size());
    take(a.levels, rules_.levels.size());
    take(a.look_ups, query_.forest.look_ups.size());
    take(a.tables, query_.forest.tables.size());
    take(a.values, query_.forest.slots() * a.rows);
    take(a.sums, layout.cells * a.rows);
    take(a.stack, stack_fits_shared(stack_cells_) ? 0 : stack_cells_ * a.rows);
    take(a.base, layout.outputs * (query_.base_margin.empty() ? 1 : a.rows));
    take(a.pinned_base, query_.base_margin.size() * a.rows, Space::pinned);
    if (source == Source::dense) take(a.pinned_values, slots_ * a.rows, Space::pinned);
    if (source == Source::sparse) {
      a.placed_room = std::clamp<size_t>(slots_, 1, 16) * a.rows;
      take(a.absent, slots_);
      take(a.placed, a.placed_room);
      take(a.pinned_placed, a.placed_room, Space::pinned);
    }
    if (query_.out_space != Space::device) {
      take(a.results, layout.result_cells * a.rows);
      take(a.pinned_results, layout.result_cells * a.rows, Space::pinned);
    }
  }

  // Halves the rows or the room for trees, whichever takes more, until the limits hold.
  Arena fit() {
    size_t largest_tree = 0;
    for (size_t tree = query_.first_tree; tree < query_.end_tree; ++tree) {
      largest_tree = std::max(largest_tree, ForestWindow::bytes_for(query_, tree, tree + 1));
    }
    size_t& rows = arrays_.rows = std::min(query_.table.table().rows, kMostRows);
    size_t& tree_bytes = arrays_.tree_bytes =
        ForestWindow::bytes_for(query_, query_.first_tree, query_.end_tree);
    const Budget& budget = *job_.budget;
    for (;;) {
      Arena measured(Space::device);
      lay_out(measured);
      const Bytes bytes = measured.bytes();
      const bool device_short = bytes.device > budget.left(Space::device);
      const bool host_short = bytes.host > budget.left(Space::host);
      const bool ample =
          bytes.host > kUsualBytes.host || bytes.device - tree_bytes > kUsualBytes.device;
      if (device_short && tree_bytes > largest_tree &&
          (2 * tree_bytes > bytes.device || rows == 1)) {
        tree_bytes = std::max(largest_tree, tree_bytes / 2);
      } else if (rows > 1 && (device_short || host_short || ample)) {
        rows = divide_up<size_t>(rows, 2);
      } else if (device_short || host_short) {
        const Space space = device_short ? Space::device : Space::host;
        throw OutOfMemory(device_short, (budget.held() + bytes).in(space),
                          budget.limit().in(space));
      } else {
        return measured;
      }
    }
  }

  void decode(const BatchReader& reader, Range rows) {
    job_.for_blocks(rows.size(), 512, [&](size_t begin, size_t end, int) {
      reader.read({rows.begin + begin, rows.begin + end}, {0, slots_},
                  arrays_.pinned_values + begin, 1, rows.size());
    });
  }

  // Only the stored cells cross the bus.
  void load_sparse(const ForestChunk& chunk, const BatchReader& reader, Range rows) {
    fill_absent(gpu_, chunk, arrays_.absent);
    size_t count = 0;
    const auto flush = [&] {
      gpu_.copy(arrays_.placed, arrays_.pinned_placed, count * sizeof(PlacedValue));
      place_values(gpu_, chunk, arrays_.placed, count);
      count = 0;
      job_.interrupt.poll();
    };
    reader.visit_entries(rows, {0, slots_}, [&](std::span<const SparseEntry> entries) {
      for (const SparseEntry& entry : entries) {
        arrays_.pinned_placed[count++] = {entry.slot * rows.size() + (entry.row - rows.begin),
                                          entry.value};
        if (count == arrays_.placed_room) flush();
      }
    });
    flush();
  }

  void load(const ForestChunk& chunk, const Batch& batch, const BatchReader* reader, Range rows) {
    const size_t column_bytes = rows.size() * sizeof(double);
    if (source == Source::dense) {
      gpu_.queue_copy(arrays_.values, arrays_.pinned_values, slots_ * column_bytes);
    } else if (source == Source::sparse) {
      load_sparse(chunk, *reader, rows);
    } else {
      const Matrix& matrix = std::get<Matrix>(batch);
      decode_matrix(gpu_, chunk,
                    {matrix.type, matrix.data, matrix.row_stride, matrix.column_stride,
                     query_.table.schema().missing, arrays_.rules, arrays_.levels},
                    rows.begin);
    }
    gpu_.queue_copy(arrays_.base, arrays_.pinned_base, query_.base_margin.size() * column_bytes);
    uploaded_.record(gpu_.stream());
    look_up_statistics(gpu_, chunk, arrays_.look_ups, arrays_.tables);
    if (chunk.layout.work != Work::leaves) {
      start_sums(gpu_, chunk, arrays_.base, !query_.base_margin.empty());
    }
  }

  void add_trees(const ForestChunk& chunk) {
    for (size_t tree = query_.first_tree, end = 0; tree < query_.end_tree; tree = end) {
      if (tree > query_.first_tree) wait();
      end = std::min(window_.show(gpu_, query_, tree), query_.end_of_run(tree, kStepsPerLaunch));
      const TreeRun run = window_.run(query_.forest, tree, end);
      if (chunk.layout.explains()) {
        explain_trees(gpu_, chunk, run,
                      window_.paths(query_.forest, tree, arrays_.passes, arrays_.features));
      } else {
        walk_trees(gpu_, chunk, run,
                   chunk.layout.work == Work::leaves ? tree - query_.first_tree : 0);
      }
    }
  }

  void send(const ForestChunk& chunk, Range placed) {
    if (query_.out_space == Space::device) {
      return write_results(gpu_, chunk, arrays_.features,
                           query_.out + placed.begin * query_.row_step, query_.row_step,
                           query_.cell_step);
    }
    write_results(gpu_, chunk, arrays_.features, arrays_.results, query_.row_step,
                  query_.row_step == 1 ? chunk.rows : 1);
    gpu_.queue_copy(arrays_.pinned_results, arrays_.results,
                    chunk.rows * chunk.layout.result_cells * sizeof(double));
  }

  void collect(Range placed) {
    if (placed.size() == 0) return;
    wait();
    if (query_.out_space == Space::device) return;
    double* out = query_.out + placed.begin * query_.row_step;
    const size_t runs = query_.row_step == 1 ? query_.layout.result_cells : 1;
    const size_t length = placed.size() * query_.row_step;
    for (size_t run = 0; run < runs; ++run) {
      std::copy_n(arrays_.pinned_results + run * length, length, out + run * query_.cell_step);
    }
  }

  void wait() {
    gpu_.wait();
    job_.interrupt.poll();
  }

  Job& job_;
  Gpu& gpu_;
  const ForestQuery& query_;
  size_t slots_;
  size_t stack_cells_;
  CellRules rules_;
  Arrays arrays_;
  ForestWindow window_;
  Event uploaded_;  // the pinned inputs may be written again
  std::optional<Arena> arena_;
};

class Runner final : public ForestRunner {
 public:
  explicit Runner(Job& job) : job_(job) {}

  void run(const ForestQuery& query, const Batch& batch, size_t first_row) override {
    const Source source = source_of(batch);
    if (pipeline_ && pipeline_->source != source) pipeline_.reset();
    std::optional<BatchReader> reader;
    if (source == Source::device) {
      check_batch(batch, query.table.table().columns);
      wait_for_producer(*job_.device, *std::get<Matrix>(batch).device);
    } else {
      reader.emplace(query.table, batch, job_.budget);
    }
    if (!pipeline_) pipeline_.emplace(job_, query, source);
    pipeline_->run(batch, reader ? &*reader : nullptr, first_row);
  }

 private:
  Job& job_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace

std::unique_ptr<ForestRunner> make_forest_runner(Job& job) { return std::make_unique<Runner>(job); }

}  // namespace leanboost::cuda
