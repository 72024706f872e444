// Rows go through the device in chunks. While it works on one, the next is read and copied to it,
// and the host takes the results of the last. Everything is freed with the runner.
#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "cuda/forest_input.cuh"
#include "cuda/forest_window.cuh"
#include "memory/arena.hpp"

namespace leanboost::cuda {
namespace {

constexpr size_t kMostRows = 1 << 18;
// Pinning memory is slow, so chunks that pass through the host are kept small.
constexpr Bytes kUsualBytes{32 << 20, 512 << 20};

// The host polls for interrupts between launches, so each is kept to about a tenth of a second on
// the slowest cards. These are in ForestQuery's steps; those of an explanation are in doubles.
constexpr double kMostRowSteps = 4e5;
constexpr double kMostWalkSteps = 1e10;
constexpr double kMostExplainSteps = 5e8;

struct Arrays {
  size_t rows = 0;
  size_t tree_bytes = 0;
  std::byte* trees = nullptr;
  uint32_t* features = nullptr;
  Pass* passes = nullptr;
  LookUp* look_ups = nullptr;
  float* tables = nullptr;
  double* values = nullptr;
  double* sums = nullptr;
  double* stack = nullptr;
  double* results = nullptr;  // for the host
  std::array<double*, 2> pinned_results{};
};

// The memory for one query and one shape of batch, and the work on them.
class Pipeline {
 public:
  Pipeline(Job& job, const ForestQuery& query, ForestInput::Shape shape)
      : shape(shape),
        job_(job),
        gpu_(gpu_of(job)),
        query_(query),
        stack_cells_(query.stack_cells()),
        most_steps_(query.layout.explains() ? kMostExplainSteps : kMostWalkSteps),
        input_(job, query, shape),
        returned_(gpu_) {
    arena_.emplace(job, fit());
    lay_out(*arena_);
    window_ = {arrays_.trees, arrays_.tree_bytes};
    input_.upload_tables();
    upload(arrays_.look_ups, query.forest.look_ups);
    upload(arrays_.tables, query.forest.tables);
    if (query.layout.explains()) {
      upload(arrays_.features, query.forest.slot_features);
      upload(arrays_.passes, query.paths->passes);
    }
  }

  // `reader` is null for a matrix on the device. On return the results are complete.
  void run(const Batch& batch, const BatchReader* reader, size_t first_row) {
    const size_t total = rows_of(batch);
    Range waiting;  // the rows whose results are on their way to the host
    size_t half = 0;
    for (size_t begin = 0; begin < total; begin += arrays_.rows, half ^= 1) {
      const Range rows{begin, std::min(total, begin + arrays_.rows)};
      const Range placed{first_row + rows.begin, first_row + rows.end};
      const ForestChunk chunk{query_.layout,
                              rows.size(),
                              static_cast<uint32_t>(query_.table.slots()),
                              arrays_.values,
                              arrays_.sums,
                              arrays_.stack,
                              stack_cells_,
                              static_cast<uint32_t>(query_.forest.look_ups.size())};
      if (begin > 0) returned_.record(gpu_.stream());
      const double* base = input_.load(chunk, batch, reader, rows, first_row);
      look_up_statistics(gpu_, chunk, arrays_.look_ups, arrays_.tables);
      if (chunk.layout.work != Work::leaves) {
        start_sums(gpu_, chunk, base, !query_.base_margin.empty());
      }
      add_trees(chunk);
      send(chunk, placed, arrays_.pinned_results[half]);
      if (begin > 0) returned_.wait();
      collect(waiting, arrays_.pinned_results[half ^ 1]);
      waiting = placed;
    }
    gpu_.wait();
    collect(waiting, arrays_.pinned_results[half ^ 1]);
  }

  const ForestInput::Shape shape;

 private:
  template <class T>
  void upload(T* to, const std::vector<T>& from) {
    gpu_.upload(to, from.data(), from.size() * sizeof(T));
  }

  void lay_out(Arena& arena) {
    const SumLayout& layout = query_.layout;
    Arrays& a = arrays_;
    const auto take = [&]<class T>(T*& array, size_t count, Space space = Space::device) {
      array = arena.take<T>(space, "prediction", count);
    };
    input_.lay_out(arena, a.rows);
    take(a.trees, a.tree_bytes);
    take(a.features, layout.explains() ? query_.forest.slots() : 0);
    take(a.passes, layout.explains() ? query_.paths->passes.size() : 0);
    take(a.look_ups, query_.forest.look_ups.size());
    take(a.tables, query_.forest.tables.size());
    take(a.values, query_.forest.slots() * a.rows);
    take(a.sums, layout.cells * a.rows);
    take(a.stack, stack_fits_shared(stack_cells_) ? 0 : stack_cells_ * a.rows);
    if (query_.out_space == Space::device) return;
    take(a.results, layout.result_cells * a.rows);
    for (double*& half : a.pinned_results) take(half, layout.result_cells * a.rows, Space::pinned);
  }

  // Halves the rows or the room for trees, whichever takes more, until the limits hold.
  Arena fit() {
    size_t largest_tree = 0;
    double longest_tree = 1;
    for (size_t tree = query_.first_tree; tree < query_.end_tree; ++tree) {
      largest_tree = std::max(largest_tree, ForestWindow::bytes_for(query_, tree, tree + 1));
      longest_tree = std::max(longest_tree, query_.steps(tree, tree + 1));
    }
    // A launch takes at least one tree.
    const auto most_rows =
        std::clamp<size_t>(static_cast<size_t>(most_steps_ / longest_tree), 32, kMostRows);
    size_t& rows = arrays_.rows = std::min(query_.table.table().rows, most_rows);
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

  void add_trees(const ForestChunk& chunk) {
    const double steps = std::min(kMostRowSteps, most_steps_ / static_cast<double>(chunk.rows));
    for (size_t tree = query_.first_tree, end = 0; tree < query_.end_tree; tree = end) {
      if (tree > query_.first_tree) gpu_.wait();
      job_.interrupt.poll();
      end = std::min(window_.show(gpu_, query_, tree), query_.end_of_run(tree, steps));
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

  void send(const ForestChunk& chunk, Range placed, double* pinned) {
    if (query_.out_space == Space::device) {
      return write_results(gpu_, chunk, arrays_.features,
                           query_.out + placed.begin * query_.row_step, query_.row_step,
                           query_.cell_step);
    }
    write_results(gpu_, chunk, arrays_.features, arrays_.results, query_.row_step,
                  query_.row_step == 1 ? chunk.rows : 1);
    gpu_.queue_copy(pinned, arrays_.results,
                    chunk.rows * chunk.layout.result_cells * sizeof(double));
  }

  void collect(Range placed, const double* pinned) {
    if (placed.size() == 0 || query_.out_space == Space::device) return;
    double* out = query_.out + placed.begin * query_.row_step;
    const size_t runs = query_.row_step == 1 ? query_.layout.result_cells : 1;
    const size_t length = placed.size() * query_.row_step;
    for (size_t run = 0; run < runs; ++run) {
      std::copy_n(pinned + run * length, length, out + run * query_.cell_step);
    }
  }

  Job& job_;
  Gpu& gpu_;
  const ForestQuery& query_;
  size_t stack_cells_;
  double most_steps_;  // of a launch, over all its rows
  ForestInput input_;
  Arrays arrays_;
  ForestWindow window_;
  Event returned_;  // the last chunk's results have reached the host
  std::optional<Arena> arena_;
};

class Runner final : public ForestRunner {
 public:
  explicit Runner(Job& job) : job_(job) {}

  void run(const ForestQuery& query, const Batch& batch, size_t first_row) override {
    const ForestInput::Shape shape = ForestInput::shape_of(query, batch);
    if (pipeline_ && pipeline_->shape != shape) pipeline_.reset();
    std::optional<BatchReader> reader;
    if (shape.source == ForestInput::Source::device) {
      check_batch(batch, query.table.table().columns);
      wait_for_producer(*job_.device, *std::get<Matrix>(batch).device);
    } else {
      reader.emplace(query.table, batch, job_.budget);
    }
    if (!pipeline_) pipeline_.emplace(job_, query, shape);
    pipeline_->run(batch, reader ? &*reader : nullptr, first_row);
  }

 private:
  Job& job_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace

std::unique_ptr<ForestRunner> make_forest_runner(Job& job) { return std::make_unique<Runner>(job); }

}  // namespace leanboost::cuda
