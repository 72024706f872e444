// Training on from a model keeps its tables. New rows read them as prediction does, but a row that
// the model was trained on would find its own label there, so such data trains out of fold.
//
// The model keeps no rows, so overlap is told from the means. Between two separate samples a
// level's mean differs by chance, with a variance of v (1 / n + 1 / n'), where v is that of rows
// within a level. Shared rows bring the means closer than that. What escapes this test is too
// little overlap for trees to tell from chance either.
#pragma once
#include "target_statistics/fold_table.hpp"

namespace leanboost {

class OverlapTest {
 public:
  // One mean of one level: its gap between the model's rows and these.
  void add_gap(double gap, double kept_rows, double rows) {
    gaps_ += gap * gap / (1 / kept_rows + 1 / rows);
    gap_count_ += 1;
  }
  // The squares about that mean between these rows' folds, by rows, and their degrees of freedom.
  void add_variation(double squares, double degrees) {
    squares_ += squares;
    degrees_ += degrees;
  }
  [[nodiscard]] bool finds_overlap() const;

 private:
  double gaps_ = 0;
  double gap_count_ = 0;
  double squares_ = 0;
  double degrees_ = 0;
};

// Puts the kept tables in `table`, which was worked out from the new rows, and returns whether
// those rows are to train out of fold.
bool keep_tables(const ColumnStatistics& kept, const OverlapTest& test, double smoothing,
                 const FoldTable<float>& table);

}  // namespace leanboost
