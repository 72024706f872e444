// Takes a table's rows through a forest, on one device.
#pragma once
#include <span>

#include "backend/forest_sums.hpp"
#include "model/forest.hpp"
#include "table/reader.hpp"

namespace leanboost {

// About how many steps of a walk a row costs in these trees.
double forest_steps(const Forest& forest, const SumLayout& layout, size_t begin_tree,
                    size_t stop_tree);

// One call's work, checked.
struct ForestQuery {
  const Forest& forest;
  const Paths* paths;  // null unless it explains
  size_t first_tree;
  size_t end_tree;
  SumLayout layout;
  const TableReader& table;             // its channels are the forest's
  std::span<const Column> base_margin;  // on the host; empty: the intercept
  std::span<const Column> offset;       // empty, or added to that base margin
  bool adds_intercept;                  // to them

  // Row r's cell c goes to out[r * row_step + c * cell_step].
  double* out;
  Space out_space;
  size_t row_step;
  size_t cell_step;

  // The scratch cells that a row needs besides its values and sums.
  [[nodiscard]] size_t stack_cells() const;
  [[nodiscard]] double steps(size_t begin_tree, size_t stop_tree) const {
    return forest_steps(forest, layout, begin_tree, stop_tree);
  }
  // The end of a run of trees from `begin_tree` that costs a row no more than that, or is one tree.
  [[nodiscard]] size_t end_of_run(size_t begin_tree, double most_steps) const;
  // Writes output k's starting margin for these rows of the table.
  void read_base(Range rows, uint32_t output, double* to) const;
};

// Made for one query, and holds counted memory until it is destroyed.
class ForestRunner {
 public:
  virtual ~ForestRunner() = default;
  // Takes each batch in turn. Throws OutOfMemory if the job's limits leave too little for one row.
  virtual void run(const ForestQuery& query, const Batch& batch, size_t first_row) = 0;
};

}  // namespace leanboost
