#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "model/bytes.hpp"
#include "model/format.hpp"
#include "model/inspect.hpp"
#include "predict/predict.hpp"
#include "random_model.hpp"
#include "resealed.hpp"

namespace leanboost::test {
namespace {

ModelParts full_parts() {
  ModelParts parts = RandomModel({.columns = 3,
                                  .categorical = 1,
                                  .levels = 5,
                                  .outputs = 2,
                                  .rounds = 2,
                                  .depth = 2,
                                  .stop = 0,
                                  .linear = true,
                                  .objective = "multi:softprob"})
                         .parts();
  parts.classes = {LabelKind::text, {"n\xC3\xB6", std::string("a\0b", 3)}};
  parts.history = {{"valid", "mlogloss", 0, {0.5, kNaN}}};
  parts.best_round = 1;
  parts.best_score = 0.25;
  parts.notes = {{"owner", "me"}, {"", ""}};
  return parts;
}

std::string refusal(std::string_view bytes) {
  try {
    deserialize(bytes);
  } catch (const FormatError& error) {
    return error.what();
  }
  return "accepted";
}

#define EXPECT_REFUSED(bytes, words) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, refusal(bytes))

TEST(Format, KeepsEverything) {
  const Model model(full_parts());
  const ModelPtr back = deserialize(serialize(model));
  EXPECT_EQ(serialize(*back), serialize(model));
  EXPECT_EQ(back->schema->features, model.schema->features);
  EXPECT_EQ(back->classes, model.classes);
  EXPECT_EQ(back->settings, model.settings);
  EXPECT_EQ(back->notes, full_parts().notes);
  EXPECT_EQ(back->best_round, 1U);
  EXPECT_EQ(back->best_score, 0.25);
  EXPECT_EQ(back->history[0].values[0], 0.5);
  EXPECT_EQ(node_table(*back).cover, node_table(model).cover);
  EXPECT_EQ(node_table(*back).gain, node_table(model).gain);
  const auto rows = RandomModel({.columns = 3, .categorical = 1, .levels = 5}).rows(200);
  EXPECT_EQ(naive_margins(*back, rows), naive_margins(model, rows));
  EXPECT_EQ(crc32_of("123456789"), 0xCBF43926U);
}

TEST(Format, IgnoresWhatMeansNothing) {
  ModelParts parts = full_parts();
  parts.history[0].values[1] = -std::nan("7");
  Tree tree = *parts.trees[0];
  tree.nodes.back().threshold = 3;
  tree.nodes.back().missing_left = true;
  parts.trees[0] = std::make_shared<Tree>(tree);
  EXPECT_EQ(serialize(Model(parts)), serialize(Model(full_parts())));
}

TEST(Format, SaysWhatIsWrong) {
  const std::string bytes = serialize(Model(full_parts()));
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_REFUSED(bytes.substr(0, at), "truncated");
    for (const int bit : {0x01, 0x10, 0x80}) {
      std::string flipped = bytes;
      flipped[at] = static_cast<char>(flipped[at] ^ bit);
      EXPECT_REFUSED(flipped, at < 8 ? "not a leanboost model" : "altered");
    }
  }
  EXPECT_REFUSED(bytes + "x", "altered");
  EXPECT_REFUSED("{\"learner\": {}}", "not a leanboost model");
  std::string newer = bytes;
  newer[8] = kFormatVersion + 1;
  EXPECT_REFUSED(resealed(newer), "too new");
  EXPECT_REFUSED(resealed(bytes + "MORE" + std::string(8, '\0')), "too new");
  EXPECT_EQ(serialize(*deserialize(resealed(bytes + "more" + std::string(8, '\0')))), bytes);
  EXPECT_REFUSED(resealed(bytes.substr(0, bytes.find("HIST"))), "HIST is missing");
  EXPECT_REFUSED(resealed(bytes + bytes.substr(bytes.find("HIST"))), "repeated");
}

TEST(Format, WhateverPassesTheChecksumIsRefusedOrSafe) {
  const std::string bytes = serialize(Model(full_parts()));
  const auto rows = RandomModel({.columns = 3, .categorical = 1, .levels = 5}).rows(9);
  const auto table = make_table({Matrix{CellType::f64, rows.data(), 9, 3, 24, 8}});
  size_t refused = 0;
  for (size_t at = kModelHeaderBytes; at < bytes.size(); ++at) {
    for (const int value : {0, 0xFF, bytes[at] + 1, bytes[at] - 1}) {
      std::string changed = bytes;
      changed[at] = static_cast<char>(value);
      ModelPtr model;
      try {
        model = deserialize(resealed(changed));
      } catch (const FormatError&) {
        ++refused;
        continue;
      }
      if (model->schema->features.size() != 3) continue;  // it has gained plain columns
      Job job;
      std::vector<double> out(size_t{9} * 2 * 4);
      const std::vector<double> base(9);
      const Column column{CellType::f64, base.data(), 9, 8};
      predict(job, *model, *table,
              {.output = Output::contributions, .base_margin = {column, column}}, out.data(),
              Space::host);
      EXPECT_EQ(node_table(*model).node.size(), 28U);
    }
  }
  EXPECT_GT(refused, bytes.size());
}

TEST(Format, RefusesPartsThatDoNotFit) {
  const auto expect_invalid = [](const char* words, void (*spoil)(ModelParts&, Tree&)) {
    ModelParts parts = RandomModel({.depth = 2, .stop = 0, .linear = true}).parts();
    const auto tree = std::make_shared<Tree>(*parts.trees[0]);
    parts.trees[0] = tree;
    spoil(parts, *tree);
    std::string message;
    try {
      validate_structure(parts);
      message = refusal(serialize(Model(parts)));
    } catch (const FormatError& error) {
      message = error.what();
    }
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, message);
  };
  expect_invalid("do not follow", [](ModelParts&, Tree& tree) { tree.nodes[2].left = 1; });
  expect_invalid("do not follow", [](ModelParts&, Tree& tree) { tree.nodes[2].left = 6; });
  expect_invalid("two parents", [](ModelParts&, Tree& tree) { tree.nodes[2].left = 3; });
  expect_invalid("no parent", [](ModelParts&, Tree& tree) { tree.nodes[2].left = 0; });
  expect_invalid("lacks", [](ModelParts&, Tree& tree) { tree.nodes[0].feature = 6; });
  expect_invalid("kind", [](ModelParts&, Tree& tree) { tree.nodes[0].set = 0; });
  expect_invalid("threshold", [](ModelParts&, Tree& tree) { tree.nodes[0].threshold = kNaN; });
  expect_invalid("finite", [](ModelParts&, Tree& tree) { tree.nodes[6].value = INFINITY; });
  expect_invalid("terms", [](ModelParts&, Tree& tree) { ++tree.term_begin.back(); });
  expect_invalid("rounds", [](ModelParts& parts, Tree&) { parts.trees_per_output = 2; });
  expect_invalid("outputs", [](ModelParts& parts, Tree&) { parts.intercept.clear(); });
  expect_invalid("objective", [](ModelParts& parts, Tree&) { parts.objective = "reg:other"; });
  expect_invalid("spill_dir",
                 [](ModelParts& parts, Tree&) { parts.settings.emplace_back("spill_dir", "x"); });
}

TEST(Format, TakesAnyDepth) {
  const ModelRecipe recipe{.columns = 2, .rounds = 1, .depth = 100'000, .stop = 0, .chain = true};
  const ModelPtr model = deserialize(serialize(*RandomModel(recipe).model()));
  EXPECT_EQ(node_table(*model).depth.back(), 100'000);
  const std::vector<double> row{0, 0};
  const auto table = make_table({Matrix{CellType::f64, row.data(), 1, 2, 16, 8}});
  Job job;
  std::vector<double> out(3);
  predict(job, *model, *table, {.output = Output::contributions}, out.data(), Space::host);
  EXPECT_NEAR(out[0] + out[1] + out[2], naive_margins(*model, row)[0], 1e-9);
}

#ifndef _WIN32  // it is of symbolic links and POSIX's permissions
TEST(Files, SavingReplacesTheTargetAndKeepsItsMode) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(testing::TempDir()) / concat("leanboost-model-", getpid());
  fs::create_directory(folder);
  const Model model(full_parts());
  const auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  std::ofstream(folder / "real") << "old";
  fs::permissions(folder / "real", mode);
  fs::create_hard_link(folder / "real", folder / "before");
  fs::create_symlink("real", folder / "link");
  fs::create_symlink("loop", folder / "loop");

  save_model(model, folder / "link");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(folder / "real").permissions(), mode);
  EXPECT_EQ(fs::file_size(folder / "before"), 3U);  // the old file was never written to
  EXPECT_EQ(serialize(*load_model(folder / "real")), serialize(model));

  EXPECT_THROW(save_model(model, folder / "absent" / "model"), FileError);
  EXPECT_THROW(save_model(model, folder / "loop"), FileError);
  EXPECT_THROW(save_model(model, folder), FileError);
  EXPECT_THROW(load_model(folder / "absent"), FileError);
  EXPECT_THROW(load_model(folder), FileError);
  EXPECT_THROW(load_model(folder / "before"), FormatError);
  std::ofstream(folder / "real", std::ios::app) << "x";
  EXPECT_THROW(load_model(folder / "real"), FormatError);
  EXPECT_EQ(fs::remove_all(folder), 5U);  // no temporary file was left
}
#endif

TEST(Inspect, ReportsAKnownTree) {
  ModelParts parts = RandomModel({.columns = 3, .categorical = 1, .rounds = 0}).parts();
  auto schema = std::make_shared<Schema>(*parts.schema);
  schema->features[0].origin = 1000;
  parts.schema = schema;
  const Tree tree{{{0.5, 0, 1, kNoSet, 0, 6, 10, true},
                   {0, 2, 3, 0, 0, 1, 4},
                   {0.75, 0, 5, kNoSet, 0, 2, 6},
                   {.value = 8},
                   {},
                   {},
                   {}},
                  {40, 2, 3, 7}};
  parts.trees = {std::make_shared<Tree>(tree)};
  parts.tree_weights = {0.5};
  const Model model(parts);
  using Doubles = std::vector<double>;
  EXPECT_EQ(importance(model, "weight"), (Doubles{2, 0, 1}));
  EXPECT_EQ(importance(model, "gain"), (Doubles{4, 0, 1}));
  EXPECT_EQ(importance(model, "total_gain"), (Doubles{8, 0, 1}));
  EXPECT_EQ(importance(model, "cover"), (Doubles{8, 0, 4}));
  EXPECT_EQ(importance(model, "total_cover"), (Doubles{16, 0, 4}));
  EXPECT_THROW(importance(model, "total_weight"), InvalidArgument);

  const NodeTable table = node_table(model);
  EXPECT_EQ(table.depth, (std::vector{0, 1, 1, 2, 2, 2, 2}));
  EXPECT_EQ(table.missing, (std::vector{1, 4, 6, -1, -1, -1, -1}));
  EXPECT_EQ(table.threshold[0], 1000.5);
  EXPECT_TRUE(std::isnan(table.threshold[1]));
  EXPECT_EQ(table.levels[1], (std::vector<std::string>{"3", "7"}));
  EXPECT_EQ(table.value[3], 4);
}

TEST(Model, SlicesTakeWholeRounds) {
  ModelParts parts = RandomModel({.outputs = 2, .rounds = 6, .trees_per_output = 2}).parts();
  parts.best_round = 5;
  const Model model(parts);
  const ModelPtr slice = slice_model(model, 1, 6, 3);
  ASSERT_EQ(slice->rounds(), 2U);
  EXPECT_EQ(slice->tree(0).nodes.back().value, parts.trees[4]->nodes.back().value);
  EXPECT_EQ(slice->tree(7).nodes.back().value, parts.trees[19]->nodes.back().value);
  EXPECT_EQ(slice->tree_weight(7), parts.tree_weights[19]);
  EXPECT_EQ(slice->intercept, model.intercept);
  EXPECT_FALSE(slice->best_round);
  EXPECT_EQ(slice_model(model, 1, 6, UINT32_MAX)->rounds(), 1U);
  EXPECT_THROW(slice_model(model, 0, 7), InvalidArgument);
  EXPECT_THROW(slice_model(model, 0, 6, 0), InvalidArgument);
}

}  // namespace
}  // namespace leanboost::test
