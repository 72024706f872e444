// Rows go through the device in chunks. While it works on one, the next is read and copied to it,
// and the host takes the results of the last. Everything is freed with the runner.
#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "cuda/forest_input.cuh"
#include "cuda/forest_output.cuh"
#include "cuda/forest_window.cuh"
#include "memory/arena.hpp"

namespace leanboost::cuda {
namespace {

// A row is a thread. The largest cards hold the first number of them, and a chunk has at least
// that, or the second where it would otherwise take more than the usual bytes.
constexpr size_t kFillingRows = 1 << 18;
constexpr size_t kEnoughRows = 1 << 17;
// Pinning a megabyte takes ten times as long as copying it, so the slices on the host are small.
constexpr Bytes kUsualBytes{8 << 20, 512 << 20};
constexpr size_t kMostSlices = 2048;  // in a chunk; each has an event

// The host polls for interrupts between launches, so each is kept to about a tenth of a second on
// the slowest cards. These are in ForestQuery's steps; those of an explanation are in doubles.
constexpr double kMostRowSteps = 4e5;
constexpr double kMostWalkSteps = 1e10;
constexpr double kMostExplainSteps = 2e9;
// One large tree may take this many times as long, before it is given fewer rows.
constexpr double kOverrun = 5;
// Of one launch of an explanation, unless one tree has more.
constexpr size_t kMostTabulatedNodes = 1 << 16;

struct Sizes {
  size_t chunk_rows = 0;
  size_t slice_rows = 0;
  size_t tree_bytes = 0;
  size_t tabulated_nodes = 0;
};

struct Arrays {
  std::byte* trees = nullptr;
  uint32_t* features = nullptr;
  Pass* passes = nullptr;
  ShapTables shap{};
  LookUp* look_ups = nullptr;
  float* tables = nullptr;
  double* values = nullptr;
  double* sums = nullptr;
  double* stack = nullptr;
};

// The rows of each chunk, if there are as many equal ones as can have `least` each.
size_t even_chunks(size_t rows, size_t least) {
  return divide_up(rows, std::max<size_t>(1, rows / least));
}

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
        output_(job, query) {
    arena_.emplace(job, fit());
    lay_out(*arena_);
    window_ = {arrays_.trees, sizes_.tree_bytes};
    input_.upload_tables();
    upload(arrays_.look_ups, query.forest.look_ups);
    upload(arrays_.tables, query.forest.tables);
    if (query.layout.explains()) {
      upload(arrays_.features, query.forest.channel_features);
      upload(arrays_.passes, query.paths->passes);
    }
  }

  // `reader` is null for a matrix on the device. On return the results are complete.
  void run(const Batch& batch, const BatchReader* reader, size_t first_row) {
    const size_t total = rows_of(batch);
    for (size_t begin = 0; begin < total; begin += sizes_.chunk_rows) {
      const Range rows{begin, std::min(total, begin + sizes_.chunk_rows)};
      const ForestChunk chunk{.layout = query_.layout,
                              .rows = rows.size(),
                              .stride = rows.size(),
                              .channels = static_cast<uint32_t>(query_.table.channels()),
                              .values = arrays_.values,
                              .sums = arrays_.sums,
                              .stack = arrays_.stack,
                              .stack_cells = stack_cells_,
                              .look_ups = static_cast<uint32_t>(query_.forest.look_ups.size())};
      input_.load(chunk, batch, reader, rows, first_row);
      look_up_statistics(gpu_, chunk, arrays_.look_ups, arrays_.tables);
      add_trees(chunk);
      finish_sums(gpu_, chunk, arrays_.features);
      output_.collect(false);
      output_.write(chunk, {first_row + rows.begin, first_row + rows.end}, rows.end == total);
    }
    output_.collect(true);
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
    const size_t rows = sizes_.chunk_rows;
    const size_t trees = std::min(query_.end_tree - query_.first_tree, sizes_.tabulated_nodes);
    input_.lay_out(arena, rows, sizes_.slice_rows);
    take(a.trees, sizes_.tree_bytes);
    take(a.features, layout.explains() ? query_.forest.channels() : 0);
    take(a.passes, layout.explains() ? query_.paths->passes.size() : 0);
    take(a.shap.terms, sizes_.tabulated_nodes * a.shap.passes * kPassPoints);
    take(a.shap.expected, query_.forest.model.vector_leaves ? trees * layout.outputs : 0);
    take(a.look_ups, query_.forest.look_ups.size());
    take(a.tables, query_.forest.tables.size());
    take(a.values, query_.forest.channels() * rows);
    take(a.sums, layout.cells * rows);
    take(a.stack, stack_fits_shared(stack_cells_) ? 0 : stack_cells_ * rows);
    output_.lay_out(arena, rows, sizes_.slice_rows);
  }

  // None are tabulated but for an explanation.
  [[nodiscard]] size_t tabulated_nodes(size_t begin, size_t end) const {
    const std::vector<TreeHead>& heads = query_.forest.heads;
    return query_.layout.explains() ? heads[end].first_node - heads[begin].first_node : 0;
  }

  // Starts from sizes that fill the device. Then it halves the slices, and the rows or the room for
  // trees, whichever takes more, until the limits hold.
  Arena fit() {
    Sizes least;  // of the room for trees
    double longest_tree = 1;
    for (size_t tree = query_.first_tree; tree < query_.end_tree; ++tree) {
      least.tree_bytes =
          std::max(least.tree_bytes, ForestWindow::bytes_for(query_, tree, tree + 1));
      least.tabulated_nodes = std::max(least.tabulated_nodes, tabulated_nodes(tree, tree + 1));
      longest_tree = std::max(longest_tree, query_.steps(tree, tree + 1));
      if (query_.paths == nullptr) continue;
      arrays_.shap.passes = std::max(arrays_.shap.passes, query_.paths->trees[tree].passes);
    }
    const size_t all_rows = query_.table.table().rows;
    // A launch takes at least one tree.
    const auto most_rows =
        static_cast<size_t>(std::max(kOverrun * most_steps_ / longest_tree, 32.0));
    const size_t enough_rows = even_chunks(all_rows, kEnoughRows);
    Sizes& s = sizes_;
    s.slice_rows = s.chunk_rows = even_chunks(all_rows, kFillingRows);
    if (s.chunk_rows > most_rows) s.slice_rows = s.chunk_rows = std::min(enough_rows, most_rows);
    s.tree_bytes = ForestWindow::bytes_for(query_, query_.first_tree, query_.end_tree);
    s.tabulated_nodes = std::max(
        least.tabulated_nodes,
        std::min(tabulated_nodes(query_.first_tree, query_.end_tree), kMostTabulatedNodes));
    const Budget& budget = *job_.budget;
    for (;;) {
      s.slice_rows = std::min(s.slice_rows, s.chunk_rows);
      s.chunk_rows = std::min(s.chunk_rows, kMostSlices * s.slice_rows);
      Arena measured(Space::device);
      lay_out(measured);
      const Bytes bytes = measured.bytes();
      const size_t for_trees =
          s.tree_bytes + s.tabulated_nodes * arrays_.shap.passes * kPassPoints * sizeof(EdgeTerms);
      const bool device_short = bytes.device > budget.left(Space::device);
      const bool host_short = bytes.host > budget.left(Space::host);
      const bool trees_shrink = s.tree_bytes > least.tree_bytes || s.tabulated_nodes > 0;
      if (s.slice_rows > 1 && (host_short || bytes.host > kUsualBytes.host)) {
        s.slice_rows = divide_up<size_t>(s.slice_rows, 2);
      } else if (s.chunk_rows > enough_rows && bytes.device - for_trees > kUsualBytes.device) {
        s.chunk_rows = enough_rows;
      } else if (device_short && trees_shrink &&
                 (2 * for_trees > bytes.device || s.chunk_rows == 1)) {
        // The tables are the last to go.
        if (s.tree_bytes == least.tree_bytes && s.tabulated_nodes == least.tabulated_nodes) {
          least.tabulated_nodes = s.tabulated_nodes = 0;
        }
        s.tree_bytes = std::max(least.tree_bytes, s.tree_bytes / 2);
        s.tabulated_nodes = std::max(least.tabulated_nodes, s.tabulated_nodes / 2);
      } else if (device_short && s.chunk_rows > 1) {
        s.chunk_rows = divide_up<size_t>(s.chunk_rows, 2);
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
    const bool floats = input_.all_floats() && can_stage_floats(gpu_, chunk);
    for (size_t tree = query_.first_tree, end = 0; tree < query_.end_tree; tree = end) {
      if (tree > query_.first_tree) gpu_.wait();
      job_.interrupt.poll();
      end = std::min(window_.show(gpu_, query_, tree, floats), query_.end_of_run(tree, steps));
      while (sizes_.tabulated_nodes > 0 && tabulated_nodes(tree, end) > sizes_.tabulated_nodes) {
        end -= (end - tree) / 2;
      }
      const TreeRun run = window_.run(query_.forest, tree, end);
      if (chunk.layout.explains()) {
        explain_trees(gpu_, chunk, run,
                      window_.paths(query_.forest, tree, arrays_.passes, arrays_.features),
                      arrays_.shap);
      } else {
        walk_trees(gpu_, chunk, run,
                   chunk.layout.work == Work::leaves ? tree - query_.first_tree : 0, floats);
      }
    }
  }

  Job& job_;
  Gpu& gpu_;
  const ForestQuery& query_;
  size_t stack_cells_;
  double most_steps_;  // of a launch, over all its rows
  ForestInput input_;
  ForestOutput output_;
  Sizes sizes_;
  Arrays arrays_;
  ForestWindow window_;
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
