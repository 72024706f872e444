// Cuts, layout and bins.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/float_rounding.hpp"
#include "data_bench.hpp"

namespace leanboost {
namespace {

using Values = std::vector<double>;

// Columns of every kind that is stored differently, all of values that floats hold.
struct Mixed {
  size_t rows;
  std::vector<Values> columns;

  Mixed(size_t rows, size_t count, uint32_t seed) : rows(rows), columns(count, Values(rows)) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal;
    for (size_t index = 0; index < count; ++index) {
      for (double& cell : columns[index]) {
        const double value = normal(random);
        const uint32_t die = random() % 1000;
        const std::array<double, 8> kinds{value,
                                          die < 100 ? kMissing : value,
                                          die % 2 * 1.0,
                                          die % 7 - 3.0,
                                          die % 200 * 1.0,
                                          5,
                                          die < 2   ? -kInfinity
                                          : die < 4 ? kInfinity
                                                    : -0.0,
                                          die < 900 ? -1 : value};
        const double usual = index % 9 == 0 ? kMissing : 0;
        cell = index < kinds.size() ? kinds[index]
               : die < 20           ? value
               : die == 20          ? kMissing
                                    : usual;
      }
    }
  }

  template <class T>
  Matrix matrix(CellType type, bool by_row) {
    const auto cells = keep(std::vector<T>(rows * columns.size()));
    const size_t row_step = by_row ? columns.size() : 1;
    const size_t column_step = by_row ? 1 : rows;
    for (size_t index = 0; index < columns.size(); ++index) {
      for (size_t row = 0; row < rows; ++row)
        (*cells)[row * row_step + index * column_step] = columns[index][row];
    }
    return {type,
            cells->data(),
            rows,
            columns.size(),
            ptrdiff_t(row_step * sizeof(T)),
            ptrdiff_t(column_step * sizeof(T))};
  }

  // `untidy`: each line runs backwards, and holds each value as two halves.
  SparseMatrix sparse(bool by_row, bool untidy) {
    const auto offsets = keep(std::vector<int64_t>{0});
    const auto indices = keep(std::vector<int32_t>{});
    const auto values = keep(Values{});
    const size_t extent = by_row ? columns.size() : rows;
    for (size_t line = 0; line < (by_row ? rows : columns.size()); ++line) {
      for (size_t step = 0; step < extent; ++step) {
        const size_t index = untidy ? extent - 1 - step : step;
        const double value = by_row ? columns[index][line] : columns[line][index];
        if (value == 0) continue;
        indices->insert(indices->end(), untidy ? 2 : 1, int32_t(index));
        values->insert(values->end(), untidy ? 2 : 1, untidy ? value / 2 : value);
      }
      offsets->push_back(int64_t(values->size()));
    }
    return {by_row,
            rows,
            columns.size(),
            column_of(CellType::i64, *offsets),
            column_of(CellType::i32, *indices),
            column_of(*values)};
  }

  std::shared_ptr<Table> frames(size_t height) const {
    std::vector<Batch> batches;
    for (size_t begin = 0; begin < rows; begin += height) {
      Frame frame{std::min(height, rows - begin)};
      for (const Values& cells : columns)
        frame.columns.push_back({.data = &cells[begin], .length = frame.rows, .stride = 8});
      batches.emplace_back(frame);
    }
    return make_table(batches);
  }

  template <class T>
  std::shared_ptr<T> keep(T cells) {
    const auto kept = std::make_shared<T>(std::move(cells));
    owned.push_back(kept);
    return kept;
  }
  std::vector<std::shared_ptr<void>> owned;
};

void expect_codes_follow_cuts(const Dataset& dataset, const std::vector<Values>& columns) {
  for (size_t feature = 0; feature < columns.size(); ++feature) {
    const auto cuts = dataset.cuts->of(feature);
    ASSERT_TRUE(std::ranges::adjacent_find(cuts, std::greater_equal()) == cuts.end());
    const auto missing = [&](double value) {
      return std::isnan(value) || value == dataset.schema->missing;
    };
    const bool has_missing = std::ranges::any_of(columns[feature], missing);
    ASSERT_EQ(dataset.layout.features[feature].has_missing, has_missing);
    std::vector<uint32_t> expected;
    for (const double value : columns[feature]) {
      const double* above = std::upper_bound(cuts.data(), cuts.data() + cuts.size(), value);
      expected.push_back(missing(value) ? 0 : has_missing + uint32_t(above - cuts.data()));
    }
    ASSERT_EQ(codes_of(dataset, feature), expected) << "feature " << feature;
  }
}

std::string stored_bytes(const Dataset& dataset, const Job& job) {
  const DeviceScope scope(job.device.get());
  const BinLayout& layout = dataset.layout;
  const BinView view = dataset.bins.view();
  std::string all;
  const auto append = [&](const void* data, size_t bytes) {
    all.resize(all.size() + bytes);
    job.copy(all.data() + all.size() - bytes, data, bytes);
  };
  append(view.cells, layout.rows * layout.dense_row_bytes);
  append(view.entries, 4 * layout.sparse_entries);
  append(view.offsets, layout.sparse_codes == 0 ? 0 : 8 * (layout.rows + 1));
  return all;
}

void expect_same(const Dataset& expected, const Dataset& actual, const Job& job = {}) {
  EXPECT_TRUE(*expected.cuts == *actual.cuts);
  EXPECT_TRUE(expected.schema->features == actual.schema->features);
  EXPECT_EQ(expected.fingerprint, actual.fingerprint);
  EXPECT_TRUE(stored_bytes(expected, {}) == stored_bytes(actual, job));
}

Values cuts_of(const Values& cells, const Settings& settings = {}, const Values& weights = {}) {
  Binning bin{settings};
  if (!weights.empty()) bin.targets.weights = column_of(weights);
  Values cuts = bin(frame_of({column_of(cells)}))->cuts->values;
  std::ranges::transform(cuts, cuts.begin(), shown_threshold);
  return cuts;
}

Values counting(size_t size) {
  Values cells(size);
  std::iota(cells.begin(), cells.end(), 1);
  return cells;
}

TEST(Cuts, FewValuesGetMidpoints) {
  EXPECT_EQ(cuts_of({4, -0.0, 1, 0, kMissing, -2, 1}), (Values{-1, 0.5, 2.5}));
  EXPECT_EQ(cuts_of({-kInfinity, 1, kInfinity}), (Values{1, kInfinity}));
  EXPECT_EQ(cuts_of({-kInfinity, kInfinity}), (Values{kInfinity}));
  EXPECT_EQ(cuts_of({1, 1 + 0x1p-52}), Values{});
  EXPECT_EQ(cuts_of({1, 1 + 0x1p-40}), (Values{1 + 0x1p-41}));
  EXPECT_EQ(cuts_of({0x1p1023, 0x1.8p1023}), (Values{0x1.4p1023}));
  EXPECT_EQ(cuts_of({7, 7, kMissing}), Values{});
}

TEST(Cuts, RareValuesOfALargeTableAreExact) {
  Values cells(100000, 1);
  cells[5] = 3;
  cells[70000] = -1;
  cells[99999] = 0;
  EXPECT_EQ(cuts_of(cells), (Values{-0.5, 0.5, 2}));
}

TEST(Cuts, QuantilesShareTheWeightEvenly) {
  EXPECT_EQ(cuts_of(counting(100), {{"max_bin", "4"}}), (Values{25.5, 50.5, 75.5}));
  Values close = counting(5000);  // these differ only past the digits of a first sort
  for (double& cell : close) cell = cell == 1 ? -1 : 1 + (5000 - cell) * 0x1p-50;
  EXPECT_EQ(cuts_of(close, {{"max_bin", "2"}}), Values{1 + 2498.5 * 0x1p-50});
  const Values cuts = cuts_of(counting(200000), {{"max_bin", "10"}});
  ASSERT_EQ(cuts.size(), 9U);
  for (size_t i = 0; i < 9; ++i) EXPECT_NEAR(cuts[i], 20000.0 * double(i + 1), 3000);
}

TEST(Cuts, AHeavyValueWastesNoBins) {
  for (const size_t heavy : {0, 300, 999}) {
    Values weights(1000, 1);
    weights[heavy] = 1e6;
    Values edges = cuts_of(counting(1000), {{"max_bin", "11"}}, weights);
    ASSERT_EQ(edges.size(), 10U);
    edges.insert(edges.begin(), 0.5);
    edges.push_back(1000.5);
    for (size_t i = 0; i < 11; ++i) {
      EXPECT_NEAR(edges[i + 1] - edges[i], edges[i] == double(heavy) + 0.5 ? 1 : 100, 2);
    }
  }
}

TEST(Cuts, AnyWeightsFillEveryBin) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const size_t bins = 2 + random() % 12;
    Values weights(bins + 1 + random() % 12);
    for (double& weight : weights) weight = std::pow(10, random() % 4);
    const Values cuts =
        cuts_of(counting(weights.size()), {{"max_bin", std::to_string(bins)}}, weights);
    ASSERT_EQ(cuts.size(), bins - 1);
    ASSERT_TRUE(std::ranges::adjacent_find(cuts, std::greater_equal()) == cuts.end());
    ASSERT_LT(cuts.back(), weights.size());
  }
}

TEST(Cuts, WeightsActAsRepeatedOrRemovedRows) {
  for (const auto& [rows, most] : {std::pair{2000, 4}, {50000, 2}}) {
    const Mixed data(rows, 10, 2);
    std::mt19937 random(3);
    Values weights(rows);
    for (double& weight : weights) weight = double(random() % most);
    for (const Values& cells : data.columns) {
      Values repeated;
      for (int row = 0; row < rows; ++row)
        repeated.insert(repeated.end(), size_t(weights[row]), cells[row]);
      EXPECT_EQ(cuts_of(cells, {}, weights), cuts_of(repeated));
    }
  }
}

TEST(Cuts, ValuesThatFollowTheDrawsStillGetQuantiles) {
  Values cells(120000);
  for (size_t row = 0; row < cells.size(); ++row)
    cells[row] = RowWeights{}.draw(row) < 1U << 30 ? double(row) : 0;
  EXPECT_EQ(cuts_of(cells, {{"max_bin", "64"}}).size(), 63U);
}

TEST(Cuts, BinCountsKeepCellsAndHistogramsSmall) {
  Values cells = counting(256);
  EXPECT_EQ(cuts_of(cells).size(), 255U);
  cells.push_back(kMissing);
  EXPECT_EQ(Binning{}(frame_of({column_of(cells)}))->layout.features[0].codes, 256U);
  cells = counting(500);
  cells.resize(20000);
  EXPECT_EQ(cuts_of(cells).size(), 254U);  // rarely filled, but the table has room
  Values rarer(cells.begin(), cells.begin() + 100);
  rarer.resize(cells.size());
  std::vector<Column> wide(512, column_of(rarer));
  wide.insert(wide.end(), 512, column_of(cells));
  const DatasetPtr data = Binning{}(frame_of(wide));
  EXPECT_EQ(data->cuts->of(0).size(), 63U);      // its part of 256 full features' bins
  EXPECT_EQ(data->cuts->of(1023).size(), 101U);  // by its share of the rows
}

TEST(Bins, EveryFormOfAMatrixGivesTheSameDataset) {
  Mixed data(20000, 44, 4);
  Values weights(data.rows);
  for (size_t row = 0; row < data.rows; ++row) weights[row] = double(row % 13) / 3;
  const std::vector<std::shared_ptr<Table>> forms{
      make_table({data.matrix<double>(CellType::f64, false)}),
      make_table({data.sparse(true, false)}),
      make_table({data.sparse(false, false)}),
      make_table({data.sparse(true, true)}),
      make_table({data.sparse(false, true)}),
      data.frames(777)};
  const auto floats = make_table({data.matrix<float>(CellType::f32, true)});
  for (Binning plain : {Binning{}, Binning{{{"missing", "0"}}},
                        Binning{{{"max_bin", "1000"}}, {.weights = column_of(weights)}}}) {
    const DatasetPtr expected = plain(floats);
    EXPECT_GT(expected->layout.sparse_entries, 0U);
    expect_codes_follow_cuts(*expected, data.columns);
    for (size_t index = 0; index < forms.size(); ++index) {
      SCOPED_TRACE(index);
      Binning other = plain;
      other.job.threads = 1 + int(index);
      other.job.simd = std::min(Simd(index % 3), available_simd());
      if (index % 2 == 1) {
        other.job.budget =
            std::make_shared<Budget>(Bytes{2'000'000 + forms[index]->sorting_bytes(), 0});
        other.placement = Placement::spilled;
        other.room = {};
      }
      expect_same(*expected, *other(forms[index]));
    }
  }
}

TEST(Bins, EveryDepthOfSearchFindsTheBin) {
  const Mixed data(1500, 2, 5);
  for (const int bins : {2, 3, 8, 16, 17, 33, 64, 100, 129, 256, 257, 1024}) {
    for (const Simd simd : {Simd::baseline, available_simd()}) {
      Binning bin{{{"max_bin", std::to_string(bins)}}};
      bin.job.simd = simd;
      expect_codes_follow_cuts(*bin(data.frames(1500)), data.columns);
    }
  }
}

TEST(Bins, SmallFeaturesArePackedAndGroupsAreFull) {
  std::vector<Values> cells(35 + 2 + 9, counting(600));
  for (size_t index = 2; index < cells.size(); ++index) {
    for (double& cell : cells[index]) cell = std::fmod(cell, index < 37 ? 20 : 2);
  }
  std::vector<Column> columns;
  for (const Values& own : cells) columns.push_back(column_of(own));
  const DatasetPtr dataset = Binning{{{"max_bin", "512"}}}(frame_of(columns));
  std::vector<uint32_t> row_bytes;
  for (const Group& group : dataset->layout.groups) row_bytes.push_back(group.row_bytes());
  EXPECT_EQ(row_bytes, (std::vector<uint32_t>{4, 32, 5}));
  expect_codes_follow_cuts(*dataset, cells);
}

TEST(Bins, AnEvaluationSetKeepsTheCutsAndHasItsOwnLayout) {
  const DatasetPtr training = Binning{}(Mixed(3000, 44, 6).frames(3000));
  Mixed other(2000, 44, 7);
  other.columns[0].assign(2000, 1.5);
  other.columns[1].assign(2000, kMissing);
  other.columns[5][7] = kMissing;
  Binning bin{.options = {training->schema, training->cuts}};
  const DatasetPtr evaluation = bin(make_table({other.sparse(true, false)}));
  EXPECT_EQ(evaluation->cuts, training->cuts);
  expect_codes_follow_cuts(*evaluation, other.columns);
}

TEST(Bins, TheGpuGivesTheSameBytes) {
  Mixed data(18000, 36, 8);
  Values weights(data.rows, 2);
  weights[9] = 0;
  Binning cpu{{{"max_bin", "257"}}, {.weights = column_of(weights)}};
  Binning gpu = cpu;
  gpu.job.device = cuda::open_device(0);
  std::vector<Buffer> copies;
  const auto on_device = [&](Matrix matrix) {
    const DeviceScope scope(gpu.job.device.get());
    copies.emplace_back(gpu.job, Space::device,
                        matrix.rows * matrix.columns * cell_bytes(matrix.type));
    gpu.job.copy(copies.back().data(), matrix.data, copies.back().bytes());
    matrix.data = copies.back().data();
    matrix.device = DevicePlace{0};
    return make_table({matrix});
  };
  const Matrix by_row = data.matrix<float>(CellType::f32, true);
  const Matrix by_column = data.matrix<double>(CellType::f64, false);
  std::vector<bool> categorical(data.columns.size());
  categorical[3] = true;
  const auto plain = make_table({by_row});
  plain->categorical = categorical;
  const DatasetPtr expected = cpu(plain);
  ASSERT_GT(expected->layout.sparse_entries, 0U);
  using enum Placement;
  const std::vector<std::pair<std::shared_ptr<Table>, Placement>> cases{
      {plain, device},
      {data.frames(5000), pinned},
      {make_table({data.sparse(false, false)}), spilled},
      {on_device(by_row), device},
      {on_device(by_column), spilled}};
  for (const auto& [table, placement] : cases) {
    table->categorical = categorical;
    gpu.placement = placement;
    gpu.room = {400'000, 400'000};
    expect_same(*expected, *gpu(table), placement == device ? gpu.job : Job{});
  }

  const DeviceScope scope(gpu.job.device.get());
  Values wanted(data.rows * data.columns.size());
  read_values(cpu.job, *scanner_for(cpu.job), *plain, *expected->schema, wanted.data());
  EXPECT_EQ(wanted[data.rows * 4 + 11], data.columns[4][11]);
  for (const auto& table : {cases[1].first, cases[3].first}) {
    const Buffer out(gpu.job, Space::device, wanted.size() * 8);
    read_values(gpu.job, *scanner_for(gpu.job), *table, *expected->schema, out.data<double>());
    Values got(wanted.size());
    gpu.job.copy(got.data(), out.data(), out.bytes());
    EXPECT_TRUE(std::ranges::equal(got, wanted, {}, value_key, value_key));
  }
}

TEST(Bins, TheGpuTakesDenseMatricesAsTheyAre) {
  Mixed data(3000, 8, 9);
  const DatasetPtr expected = Binning{}(data.frames(3000));
  for (const bool by_row : {true, false}) {
    Binning gpu{.room = {}};
    gpu.job.device = cuda::open_device(0);
    expect_same(*expected, *gpu(make_table({data.matrix<float>(CellType::f32, by_row)})));
  }
}

TEST(Memory, TheScratchIsWhatWasPlanned) {
  Mixed data(20000, 40, 10);
  const Params params = parse_params({});
  const auto dense = make_table({data.matrix<float>(CellType::f32, true)});
  const auto untidy = make_table({data.sparse(true, true)});
  for (const bool on_gpu : {false, true}) {
    for (const auto& [table, room] : {std::pair{dense, kAnyRoom}, {untidy, Bytes{}}}) {
      Job job{.threads = 3, .device = on_gpu ? cuda::open_device(0) : nullptr};
      const DeviceScope scope(job.device.get());
      Survey found = survey(job, *scanner_for(job), {table}, params);
      EXPECT_EQ(job.budget->held().host, found.host_bytes());
      if (table == dense) {
        const SurveyBound bound = bound_survey(data.rows, 40, params, 3, job.space());
        EXPECT_LE(found.host_bytes(), bound.description_bytes);
        EXPECT_LE(found.layout.bytes(), bound.layout.bytes());
        EXPECT_LE(job.budget->peak().host, bound.description_bytes + bound.scratch.host);
        const Bytes least = job.budget->least_peak();
        EXPECT_LE(least.host, bound.description_bytes + bound.least_scratch.host);
        job.budget = std::make_shared<Budget>(least);
        EXPECT_TRUE(*survey(job, *scanner_for(job), {table}, params).cuts == *found.cuts);
      }
      job.budget = std::make_shared<Budget>();
      const Placement placement = on_gpu ? Placement::device : Placement::spilled;
      const Bytes planned =
          BinStore::bytes(found.layout, placement) +
          encode_scratch(found.layout, table.get(), placement, 3, job.space(), room);
      encode(job, *scanner_for(job), std::move(found), table, placement, room);
      EXPECT_TRUE(job.budget->peak() == planned);
    }
  }
  EXPECT_TRUE(memory_usage().held == Bytes{});
}

TEST(Memory, SpilledPagesCoverTheRowsWithinTheirSize) {
  const Mixed data(5000, 44, 11);
  Binning bin{.placement = Placement::spilled};
  const DatasetPtr dataset = bin(data.frames(5000));
  const uint64_t* offsets = dataset->bins.view().offsets;
  uint64_t next = 0;
  for (const auto [begin, end] : dataset->bins.pages(4000)) {
    EXPECT_EQ(begin, std::exchange(next, end));
    const uint64_t bytes = (end - begin) * (dataset->layout.dense_row_bytes + 8) + 8 +
                           4 * (offsets[end] - offsets[begin]);
    EXPECT_TRUE(bytes <= 4000 && (bytes > 3800 || end == 5000)) << bytes;
  }
  EXPECT_EQ(next, 5000U);
  dataset->bins.evict();
  expect_codes_follow_cuts(*dataset, data.columns);
  bin.job.spill_dir = testing::TempDir() + "no such folder";
  expect_error<FileError>([&] { bin(data.frames(5000)); }, "no such folder");
}

TEST(Bins, AChangedTableIsNoticed) {
  Mixed data(500, 4, 12);
  Binning bin;
  const DatasetPtr dataset = bin(data.frames(100));
  const auto check = [&] { check_table_unchanged(bin.job, *scanner_for(bin.job), *dataset); };
  check();
  std::swap(data.columns[0][3], data.columns[0][4]);
  expect_error(check, "has changed");
}

}  // namespace
}  // namespace leanboost
