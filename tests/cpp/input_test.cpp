// Reading columns, labels and Arrow streams.
#include <cmath>

#include "data_bench.hpp"
#include "prepare/inputs.hpp"
#include "table/arrow.hpp"
#include "table/arrow_abi.hpp"

namespace leanboost {
namespace {

using Values = std::vector<double>;
using Codes = std::vector<uint32_t>;
using Strings = std::vector<std::string>;

// [feature][row], with -1 for a missing value.
Values read(const Schema& schema, const Table& table) {
  Job job;
  Values values(table.rows * schema.features.size());
  read_values(job, *scanner_for(job), table, schema, values.data());
  for (double& value : values) value = std::isnan(value) ? -1 : value;
  return values;
}

Values read(const Column& column, const Feature& feature = {}, double missing = kMissing) {
  return read({{feature}, false, missing}, *frame_of({column}));
}

Feature levels(Strings labels) {
  return {.kind = FeatureKind::categorical, .levels = std::move(labels)};
}

TEST(Reader, MatchesColumnsByNameOrPosition) {
  const Schema schema{{{"a"}, {"b"}}, true};
  const Values one{1}, two{2};
  const Column unread{.length = 1, .unsupported = "list"};
  EXPECT_EQ(read(schema, *frame_of({column_of(two), unread, column_of(one)}, {"b", "x", "a"})),
            (Values{1, 2}));
  EXPECT_EQ(read(schema, *frame_of({column_of(two), column_of(one)})), (Values{2, 1}));
  const std::vector<Column> three(3, column_of(one));
  expect_error([&] { read(schema, *frame_of(three, {"a", "c", "c"})); }, "'b' is missing");
  expect_error([&] { read(schema, *frame_of(three, {"a", "b", "b"})); }, "'b' is duplicated");
  expect_error([&] { read(schema, *frame_of(three)); }, "has 3 columns, but 2");
  expect_error([&] { read(schema, *frame_of({three[0], unread}, {"a", "b"})); }, "'b' has a type");
  expect_error([&] { Binning{}(frame_of(three, {"a", "b", "a"})); }, "'a' is duplicated");
}

TEST(Schema, OnlyAnUnlabelledDatasetMayHaveNoRows) {
  const auto empty = frame_of({column_of({})});
  const DatasetPtr training = make_dataset({frame_of({column_of({1, 2})})}, {}, {}, false);
  for (const DatasetPtr& reference : {DatasetPtr{}, training}) {
    EXPECT_EQ(table_of(*make_dataset({empty}, {}, reference, true))->rows, 0U);
  }
  expect_error([&] { make_dataset({empty, {{column_of({})}}}, {}, {}, true); }, "no rows");
}

TEST(Reader, DecodesNarrowAndNullableTypes) {
  EXPECT_EQ(read(column_of<uint16_t>(CellType::f16, {0x3E00, 0xC000, 0x7E00, 1, 0x7C00})),
            (Values{1.5, -2, -1, 0x1p-24, kInfinity}));
  EXPECT_EQ(read(column_of<int32_t>(CellType::r_integer, {7, INT32_MIN})), (Values{7, -1}));
  EXPECT_EQ(read(column_of<uint8_t>(CellType::boolean, {0, 255})), (Values{0, 1}));
  EXPECT_EQ(read(column_of<float>(CellType::f32, {-999.9F, 2}), {}, -999.9), (Values{-1, 2}));
  const Values cells{1, 2, 3};
  const std::array<uint8_t, 3> mask{1, 0, 0};
  EXPECT_EQ(read({.data = &cells[2], .length = 3, .stride = -8, .mask = mask.data()}),
            (Values{-1, 2, 1}));
}

TEST(Reader, TimesAreTheSameInEveryUnit) {
  std::vector<int64_t> millis, nanos;
  for (int64_t i = -500; i < 500; ++i) {
    millis.push_back(i * 3'456'789'123);
    nanos.push_back(millis.back() * 1'000'000);
  }
  Column coarse = column_of(CellType::i64, millis);
  Column fine = column_of(CellType::i64_or_na, nanos);
  coarse.ticks_per_second = 1000;
  fine.ticks_per_second = 1'000'000'000;
  EXPECT_EQ(read(coarse), read(fine));
  EXPECT_DOUBLE_EQ(read(fine)[501], 3456789.123);
}

TEST(Reader, MatchesLevelsByLabel) {
  const Feature feature = levels({"100000000", "2.5", "b", "9007199254740993"});
  EXPECT_EQ(read(text_column({"b", "z", std::nullopt}), feature), (Values{2, -1, -1}));
  EXPECT_EQ(read(column_of({2.5, 1e8, 3}), feature), (Values{1, 0, -1}));
  const std::vector<int64_t> ids{9007199254740993, 9007199254740992};
  EXPECT_EQ(read(column_of(CellType::i64, ids), feature), (Values{3, -1}));
  const Schema schema{{feature}};
  const auto table = frame_of({column_of(CellType::i64, ids)});
  const CellRules rules = TableReader(schema, *table).cell_rules();
  const MatrixCells cells{CellType::i64,      ids.data(),         8, 0, kMissing,
                          rules.rules.data(), rules.levels.data()};
  EXPECT_EQ(cells.read(0, 0), 3);
  EXPECT_TRUE(std::isnan(cells.read(1, 0)));

  expect_error([&] { read(text_column({"b"})); }, "column 1 (counting from 1) holds text");
  EXPECT_EQ(read(text_column({std::nullopt})), Values{-1});
}

TEST(Reader, RefusesBrokenSparseMatrices) {
  const Values values{1, 2};
  const auto read_sparse = [&](const std::vector<int32_t>& offsets,
                               const std::vector<int32_t>& indices) {
    return read({{{}, {}}},
                *make_table({SparseMatrix{true, 2, 2, column_of(CellType::i32, offsets),
                                          column_of(CellType::i32, indices), column_of(values)}}));
  };
  EXPECT_EQ(read_sparse({0, 2, 2}, {1, 1}), (Values{0, 0, 3, 0}));
  expect_error([&] { read_sparse({0, 1, 2}, {0, 2}); }, "index 2");
  expect_error([&] { read_sparse({0, 1, 2}, {0, -1}); }, "index -1");
  expect_error([&] { read_sparse({0, 2, 3}, {0, 1}); }, "offsets must ascend");
  expect_error([&] { read_sparse({0, 2}, {0, 1}); }, "needs 3 offsets");
}

TEST(Schema, LongIntegersStayApart) {
  constexpr int64_t kFar = int64_t{1} << 60;
  for (const int64_t sign : {1, -1}) {
    const std::vector<int64_t> cells{sign * kFar + 2, sign * kFar + 1, sign * kFar + 3};
    EXPECT_EQ(codes_of(*Binning{}(frame_of({column_of(CellType::i64, cells)})), 0),
              (Codes{1, 0, 2}));
  }
}

TEST(Schema, KeepsTheHeaviestLevelsAndAppendsNewOnes) {
  const Values weights{1, 1, 5, 1, 0, 1};
  Binning bin{{{"max_categories", "3"}}, {.weights = column_of(weights)}};
  const DatasetPtr first = bin(frame_of({text_column({"d", "c", "z", "b", "a", "d"})}));
  EXPECT_EQ(first->schema->features[0].levels, (Strings{"b", "d", "z"}));
  EXPECT_EQ(codes_of(*first, 0), (Codes{2, 0, 3, 1, 0, 2}));

  const std::vector<int32_t> cells{3, 1, 3, INT32_MIN};
  Column factor = column_of(CellType::r_integer, cells);
  factor.texts = make_texts({"z", "unused", "a"});
  factor.first_code = 1;
  const DatasetPtr later = Binning{.options = {first->schema}}(frame_of({factor}));
  EXPECT_EQ(later->schema->features[0].levels, (Strings{"b", "d", "z", "a"}));
  EXPECT_EQ(codes_of(*later, 0), (Codes{4, 3, 4, 0}));
}

TEST(Schema, CountsManyDistinctLabels) {
  std::vector<std::optional<std::string>> ids;
  for (int i = 0; i < 50000; ++i) ids.emplace_back(concat("id ", i % 49998));
  const auto table = frame_of({text_column(ids)});
  Binning bin{{{"max_categories", "2"}}};
  EXPECT_EQ(bin(table)->schema->features[0].levels, (Strings{"id 0", "id 1"}));
  bin.job.budget = std::make_shared<Budget>(Bytes{500'000, 0});
  EXPECT_EQ(bin(table)->schema->features[0].levels, (Strings{"id 0", "id 1"}));
}

Targets targets_of(const TargetInput& input, uint64_t rows, const Classes* classes = nullptr) {
  Job job;
  return read_targets(job, input, rows, classes);
}

Values labels_of(const Targets& targets) {
  Values labels;
  for (uint64_t row = 0; row < targets.shape.rows; ++row)
    labels.push_back(targets.view().label(row));
  return labels;
}

TEST(Targets, BadValuesNameTheArgumentAndRow) {
  const auto refuses = [](const TargetInput& input, const std::string& words) {
    expect_error([&] { targets_of(input, 3); }, words);
  };
  refuses({{column_of({1, kMissing, kMissing})}}, "y is missing (NaN) in row 1");
  refuses({.labels = {column_of({1, 2, kInfinity})}, .first_row = 1}, "y is infinite in row 3");
  refuses({{text_column({"a", "b", std::nullopt})}}, "y is missing (NaN) in row 2");
  refuses({{column_of({1, 2})}}, "y has 2 values, but the data has 3 rows");
  refuses({{column_of({1, 2, 2.5})}, LabelIntent::classes}, "look continuous");
  refuses({.weights = column_of({1, -1, 1})}, "sample_weight is negative in row 1");
  refuses({.weights = column_of({1, 1, 1e300})}, "sample_weight is too large in row 2");
  refuses({.weights = column_of({0, 0, 0})}, "sample_weight is zero in every row");
  refuses({.base_margin = {column_of({kInfinity, 0, 0})}}, "base_margin is infinite in row 0");
  refuses({.query_ids = column_of({1, 2, 1})}, "qid returns to '1' in row 2");
  refuses({.group_sizes = column_of({1, 1})}, "add up to 2");
}

TEST(Targets, LabelsAreFloatsOnlyWhenThatLosesNothing) {
  EXPECT_FALSE(targets_of({{column_of({1.5, 2})}}, 2).shape.wide_labels);
  EXPECT_EQ(labels_of(targets_of({{column_of({1e9 + 0.25, 2})}}, 2)), (Values{1e9 + 0.25, 2}));
}

TEST(Targets, ClassesOfAnyTypeAreCoded) {
  const Targets numbers = targets_of({.labels = {column_of({10, -3, 9, 77})},
                                      .intent = LabelIntent::classes,
                                      .weights = column_of({1, 1, 1, 0})},
                                     4);
  EXPECT_EQ(numbers.classes, (Classes{LabelKind::real, {"-3", "9", "10"}}));
  EXPECT_EQ(labels_of(numbers), (Values{2, 0, 1, 0}));
  EXPECT_EQ(labels_of(targets_of({{column_of<int8_t>(CellType::i8, {9})}}, 1, &numbers.classes)),
            Values{1});
  expect_error([&] { targets_of({{column_of({4})}}, 1, &numbers.classes); }, "label '4' in row 0");

  const Targets flags = targets_of({{column_of<uint8_t>(CellType::boolean, {1, 0})}}, 2);
  EXPECT_EQ(flags.classes, (Classes{LabelKind::boolean, {"false", "true"}}));
  EXPECT_EQ(labels_of(targets_of({{column_of({0, 1})}}, 2, &flags.classes)), (Values{0, 1}));
  EXPECT_EQ(targets_of({{text_column({"b", "a"})}}, 2).classes.labels, (Strings{"a", "b"}));
  const std::vector<int8_t> cells{2, 0};
  Column factor = column_of(CellType::i8, cells);
  factor.texts = make_texts({"z", "unused", "a"});
  EXPECT_EQ(targets_of({{factor}}, 2).classes.labels, (Strings{"z", "a"}));
}

TEST(Targets, ADatasetGivesItsRawDataBack) {
  const Values cells{7, 20, 7}, weights{2, 3}, margins{0.1, 0.2, 0.3};
  Binning bin{.targets = {.labels = {column_of(cells)},
                          .intent = LabelIntent::classes,
                          .weights = column_of(weights),
                          .base_margin = {column_of(margins)},
                          .query_ids = text_column({"q", "q", "a"})}};
  const RawData raw = raw_data_of(bin(frame_of({column_of(cells)})));
  const Targets again = targets_of(raw.targets, raw.table->rows);
  EXPECT_EQ(again.classes, (Classes{LabelKind::real, {"7", "20"}}));
  EXPECT_EQ(labels_of(again), (Values{0, 1, 0}));
  const TargetView view = again.view();
  EXPECT_EQ(Values(view.weights, view.weights + 3), (Values{2, 2, 3}));
  EXPECT_EQ(Codes(view.group_begin, view.group_begin + view.groups + 1), (Codes{0, 2, 3}));
  EXPECT_EQ(again.base_margin.data<double>()[2], 0.3);
}

// A stream that gives the same array twice, sliced to its rows 1 and 2.
struct Stream {
  const char* format;
  std::vector<const void*> buffers;
  Stream* dictionary = nullptr;
  ArrowSchema schema{};
  ArrowArray array{};
  int given = 0;
  int released = 0;

  void describe() {
    schema = {.format = format, .release = [](ArrowSchema*) {}};
    array = {2, -1, 1, int64_t(buffers.size()), 0, buffers.data()};
    array.private_data = this;
    array.release = [](ArrowArray* own) { ++static_cast<Stream*>(own->private_data)->released; };
    if (dictionary == nullptr) return;
    dictionary->describe();
    schema.dictionary = &dictionary->schema;
    array.dictionary = &dictionary->array;
  }

  Values read_as(const Feature& feature = {}) {
    describe();
    ArrowArrayStream stream{[](ArrowArrayStream* own, ArrowSchema* out) {
                              *out = static_cast<Stream*>(own->private_data)->schema;
                              return 0;
                            },
                            [](ArrowArrayStream* own, ArrowArray* out) {
                              auto& source = *static_cast<Stream*>(own->private_data);
                              *out = source.given++ < 2 ? source.array : ArrowArray{};
                              return 0;
                            },
                            nullptr, [](ArrowArrayStream*) {}, this};
    Values values = read({{feature}}, *import_arrow(&stream));
    EXPECT_EQ(released, 2);
    EXPECT_EQ(Values(values.begin(), values.begin() + 2), Values(values.begin() + 2, values.end()));
    values.resize(2);
    return values;
  }
};

TEST(Arrow, ReadsSlicedArraysInPlace) {
  const uint8_t bits = 0b101;
  const std::array<int32_t, 4> small{0, 1, 3, 4};
  const std::array<int64_t, 6> large{0, 1, 3, 4, -250, -1};
  EXPECT_EQ((Stream{"i", {&bits, &small}}.read_as()), (Values{-1, 3}));
  EXPECT_EQ((Stream{"b", {nullptr, &bits}}.read_as()), (Values{0, 1}));
  EXPECT_EQ((Stream{"n", {}}.read_as()), (Values{-1, -1}));
  EXPECT_EQ((Stream{"tdD", {nullptr, &small}}.read_as()), (Values{86400, 259200}));
  EXPECT_EQ((Stream{"tsm:UTC", {nullptr, &large}}.read_as()), (Values{0.001, 0.003}));
  EXPECT_EQ((Stream{"d:10,2", {&bits, &large}}.read_as()), (Values{-1, -2.5}));
  expect_error([] { Stream{"+l", {}}.read_as(); }, "Arrow format '+l'");

  const Feature feature = levels({"bc", "d", "longer than twelve"});
  Stream strings{"u", {nullptr, &small, "abcd"}};
  EXPECT_EQ(strings.read_as(feature), (Values{0, 1}));
  EXPECT_EQ((Stream{"U", {&bits, &large, "abcd"}}.read_as(feature)), (Values{-1, 1}));
  const std::array<uint32_t, 12> views{0, 0, 0, 0, 1, 'd', 0, 0, 18, 0, 0, 2};
  EXPECT_EQ((Stream{"vu", {nullptr, &views, "..longer than twelve", nullptr}}.read_as(feature)),
            (Values{1, 2}));
  const std::array<int8_t, 3> codes{0, 1, 0};
  EXPECT_EQ((Stream{"c", {nullptr, &codes}, &strings}.read_as(feature)), (Values{1, 0}));
}

}  // namespace
}  // namespace leanboost
