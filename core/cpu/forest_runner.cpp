// Each thread takes a block of rows at a time: it decodes them, takes them through every tree
// while they are in its cache, and writes their results.
#include "backend/forest_runner.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "backend/shap.hpp"
#include "base/error.hpp"
#include "cpu/cpu.hpp"
#include "cpu/forest_values.hpp"
#include "cpu/forest_walk.hpp"
#include "memory/buffer.hpp"

namespace leanboost::cpu {
namespace {

constexpr double kStepsPerThread = 1e5;  // less work does not repay waking a thread
constexpr double kStepsPerPoll = 2e7;
constexpr size_t kLeastRowsForTops = 32;
constexpr size_t kLeastRowsInPlace = 8;
constexpr double kDecodeSteps = 1;  // for a cell of a row-major matrix

// The size of the blocks, and where each thread's arrays lie in its scratch.
struct Blocking {
  size_t rows;
  size_t threads;
  std::shared_ptr<const TreeTops> tops;
  bool in_place;
  size_t stride = 0;
  size_t sums_at = 0;
  size_t ranks_at = 0;
  size_t bytes = 0;  // for one thread

  void lay_out(const ForestQuery& query, const BatchReader& batch, size_t stack_cells) {
    // An odd number of cache lines apart, columns spread over all of the cache's sets.
    stride = rows < 16 ? rows : round_up<size_t>(rows, 8) | 8;
    sums_at =
        round_up<size_t>(ValueBlock::scratch_bytes(query.forest, batch, stride, in_place), 64);
    const size_t cells = query.layout.cells + stack_cells;
    ranks_at = sums_at + round_up<size_t>(cells * stride * sizeof(double), 64);
    bytes = ranks_at + (tops ? round_up<size_t>(TopRanks::scratch_bytes(*tops), 64) : 0);
  }
};

std::shared_ptr<const TreeTops> tops_for(const Job& job, const ForestQuery& query,
                                         const BatchReader& batch, double decode_steps) {
  if (query.layout.explains() || batch.rows() < kLeastRowsForTops) return nullptr;
  if (query.first_tree == query.end_tree) return nullptr;
  const auto tops = query.forest.tops_after(batch.rows());
  const double filled = std::min(1.0, static_cast<double>(batch.rows()) / kTopStep);
  const double part = filled * static_cast<double>(query.end_tree - query.first_tree) /
                      static_cast<double>(query.forest.tree_count());
  return tops != nullptr && tops_pay(*tops, job.simd, part, decode_steps) ? tops : nullptr;
}

Blocking choose_blocking(const Job& job, const ForestQuery& query, const BatchReader& batch) {
  const size_t cells = query.table.channels() + query.layout.cells;
  const double steps = static_cast<double>(batch.rows()) *
                       (query.steps(query.first_tree, query.end_tree) + static_cast<double>(cells));
  const auto threads =
      static_cast<size_t>(std::clamp<double>(steps / kStepsPerThread, 1, job.threads));
  // Reading in place makes each step a little dearer, so it pays for wide rows and few trees.
  const double decode_steps = kDecodeSteps * static_cast<double>(query.table.channels());
  const bool in_place = !query.layout.explains() && batch.rows() >= kLeastRowsInPlace &&
                        query.steps(query.first_tree, query.end_tree) < 6 * decode_steps &&
                        readable_in_place(query.table, batch);
  Blocking blocking{std::min(kTopRows, round_up(batch.rows(), kTopStep)), threads,
                    tops_for(job, query, batch, in_place ? decode_steps / 10 : 0), in_place};
  if (blocking.tops == nullptr) {
    const size_t usual = query.layout.explains() || in_place ? 64
                         : batch.sparse() != nullptr         ? 256
                                                             : 128;
    blocking.rows = std::min(usual, divide_up(batch.rows(), threads));
  }

  constexpr uint64_t kMostBytes = 32 << 20;  // for a thread, unless one row needs more
  const uint64_t left = job.budget->left(Space::host);
  const size_t stack_cells = query.stack_cells();
  for (;;) {
    blocking.threads = std::min(blocking.threads, divide_up(batch.rows(), blocking.rows));
    blocking.lay_out(query, batch, stack_cells);
    const bool fits = blocking.bytes * blocking.threads <= left;
    if (fits && (blocking.bytes <= kMostBytes || blocking.rows == 1)) return blocking;
    if (!fits && blocking.threads > 1 && blocking.rows <= 16) {
      blocking.threads /= 2;
    } else if (blocking.rows > 1) {
      blocking.rows /= 2;
      blocking.tops = nullptr;
    } else {
      throw OutOfMemory(false, job.budget->held().host + blocking.bytes, job.budget->limit().host);
    }
  }
}

// One thread's scratch, and the work that it does on a block.
class BlockWorker {
 public:
  BlockWorker(const ForestQuery& query, const BatchReader& batch, const Blocking& blocking,
              Simd simd, std::byte* scratch)
      : query_(query),
        layout_(query.layout),
        simd_(simd),
        block_(query.forest, query.table, batch, simd, blocking.stride, blocking.in_place, scratch),
        sums_{reinterpret_cast<double*>(scratch + blocking.sums_at), blocking.stride} {
    if (blocking.tops)
      ranks_.emplace(*blocking.tops, simd, blocking.rows, scratch + blocking.ranks_at);
  }

  // `rows` are the batch's, and `placed` the same rows in the table.
  void start(Range rows, Range placed) {
    placed_ = placed;
    block_.load(rows, ranks_.has_value());
    for (size_t i = 0; ranks_ && i < ranks_->tops.ladders.size(); ++i) {
      ranks_->rank(i, block_.column(ranks_->tops.ladders[i].channel));
    }
    for (size_t i = 0; ranks_ && i < ranks_->tops.side_tables.size();) {
      i = ranks_->look_up_sides(i, block_.column(ranks_->tops.side_tables[i].channel));
    }
    if (layout_.work == Work::leaves) return;
    if (layout_.explains()) std::fill_n(sums_.data, layout_.cells * sums_.stride, 0);
    for (uint32_t output = 0; output < layout_.outputs; ++output) {
      query_.read_base(placed, output, sums_.of(layout_.base_cell(output)));
    }
  }

  void add_trees(size_t begin, size_t end) {
    const TreeRun run = query_.forest.run(begin, end);
    if (layout_.explains()) return explain(run, begin);
    const size_t first_cell = layout_.work == Work::leaves ? begin - query_.first_tree : 0;
    const WalkRows rows{block_.source(),
                        {sums_.of(first_cell), sums_.stride},
                        placed_.size(),
                        block_.has_missing()};
    walk_rows(run, layout_.work, rows, ranks_ ? &*ranks_ : nullptr,
              ranks_ ? &ranks_->tops.trees[begin] : nullptr);
  }

  void finish() {
    const size_t rows = placed_.size();
    if (layout_.work == Work::interactions) {
      const std::vector<uint32_t>& features = query_.forest.features;
      finish_interactions(layout_, features.data(), static_cast<uint32_t>(features.size()), sums_,
                          rows);
    } else if (layout_.work == Work::margins) {
      finish_rows();
    }
    double* out = query_.out + placed_.begin * query_.row_step;
    if (query_.row_step == 1) {
      for (size_t cell = 0; cell < layout_.result_cells; ++cell) {
        std::copy_n(sums_.of(cell), rows, out + cell * query_.cell_step);
      }
      return;
    }
    constexpr size_t kTile = 256;  // cells whose lines stay in the cache from row to row
    for (size_t first = 0; first < layout_.result_cells; first += kTile) {
      const size_t end = std::min(first + kTile, layout_.result_cells);
      for (size_t row = 0; row < rows; ++row) {
        double* to = out + row * query_.row_step;
        for (size_t cell = first; cell < end; ++cell) to[cell] = sums_.of(cell)[row];
      }
    }
  }

 private:
  void finish_rows() const {
    SumLayout rest = layout_;
    if (rest.link == Link::sigmoid) {
      rest.link = Link::identity;
      for (uint32_t output = 0; output < rest.outputs; ++output) {
        vectorised(simd_, [margins = sums_.of(output), rows = placed_.size()] {
          for (size_t row = 0; row < rows; ++row)
            margins[row] = link_value(Link::sigmoid, margins[row]);
        });
      }
    }
    if (rest.link == Link::identity && rest.verdict == Verdict::none) return;
    for (size_t row = 0; row < placed_.size(); ++row) {
      finish_margins(rest, {sums_.data + row, sums_.stride});
    }
  }

  void explain(const TreeRun& run, size_t first_tree) const {
    const Paths& all = *query_.paths;
    const PathRun paths{&all.trees[first_tree], &all.edges[run.heads[0].first_node],
                        all.passes.data(), query_.forest.channel_features.data()};
    const ShapRows rows{
        block_.values(), sums_, {sums_.of(layout_.cells), sums_.stride}, placed_.size()};
    const PlainGuide guide{layout_.work == Work::interactions};
    vectorised(simd_, [&] {
      for (uint32_t tree = 0; tree < run.count; ++tree) {
        ShapTour(run, paths, tree, layout_, rows, guide).explain();
      }
    });
  }

  const ForestQuery& query_;
  const SumLayout& layout_;
  Simd simd_;
  ValueBlock block_;
  Sums sums_;  // the stack follows them
  std::optional<TopRanks> ranks_;
  Range placed_;
};

class Runner final : public ForestRunner {
 public:
  explicit Runner(Job& job) : job_(job) {}

  void run(const ForestQuery& query, const Batch& batch, size_t first_row) override {
    const BatchReader reader(query.table, batch, job_.budget);
    if (reader.rows() == 0) return;
    const Blocking blocking = choose_blocking(job_, query, reader);
    const Buffer scratch(job_, Space::host, blocking.bytes * blocking.threads);

    struct alignas(64) Seat {
      std::optional<BlockWorker> worker;
    };
    std::vector<Seat> seats(blocking.threads);
    std::atomic<bool> interrupted{false};
    const double steps = kStepsPerPoll / static_cast<double>(blocking.rows + 16);
    const auto task = [&](size_t index, int thread) {
      std::optional<BlockWorker>& worker = seats[thread].worker;
      if (!worker) {
        worker.emplace(query, reader, blocking, job_.simd,
                       scratch.data() + thread * blocking.bytes);
      }
      const Range rows{index * blocking.rows, std::min(reader.rows(), (index + 1) * blocking.rows)};
      worker->start(rows, {first_row + rows.begin, first_row + rows.end});
      size_t tree = query.first_tree;
      do {
        if (thread == 0) poll(interrupted);
        if (interrupted) return;
        const size_t end = query.end_of_run(tree, steps);
        if (end > tree) worker->add_trees(tree, end);
        tree = end;
      } while (tree < query.end_tree);
      worker->finish();
    };
    run_tasks(static_cast<int>(blocking.threads), divide_up(reader.rows(), blocking.rows), task);
  }

 private:
  // Explaining one block can take long, so the other threads are told to drop theirs.
  void poll(std::atomic<bool>& interrupted) {
    try {
      job_.interrupt.poll();
    } catch (...) {
      interrupted = true;
      throw;
    }
  }

  Job& job_;
};

}  // namespace

std::unique_ptr<ForestRunner> make_forest_runner(Job& job) { return std::make_unique<Runner>(job); }

}  // namespace leanboost::cpu
