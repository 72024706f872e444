// A model's size follows its trees, however many models there are and whatever they have done.
#include <gtest/gtest.h>

#include <thread>

#include "model/forest.hpp"
#include "model/format.hpp"
#include "model/paths.hpp"
#include "random_model.hpp"

namespace leanboost::test {
namespace {

bool same_split(const Node& a, const Node& b) {
  return a.feature == b.feature && a.missing_left == b.missing_left && a.gain == b.gain &&
         a.set == b.set && (a.set != kNoSet || a.threshold == b.threshold);
}

bool same_node(const Node& a, const Node& b) {
  return a.left == b.left && a.value == b.value && a.cover == b.cover &&
         (a.is_leaf() || same_split(a, b));
}

TEST(ModelSize, TreesComeBackAsTheyWerePacked) {
  for (const ModelRecipe& recipe :
       {ModelRecipe{.categorical = 2, .depth = 6}, ModelRecipe{.categorical = 3, .levels = 5000},
        ModelRecipe{.rounds = 20, .stop = 0.5, .linear = true}}) {
    const ModelParts parts = RandomModel(recipe).parts();
    const ModelParts back = Model(parts).parts();
    ASSERT_EQ(back.tree_weights, parts.tree_weights);
    for (size_t index = 0; index < parts.trees.size(); ++index) {
      const Tree& tree = *parts.trees[index];
      EXPECT_TRUE(std::ranges::equal(back.trees[index]->nodes, tree.nodes, same_node));
      EXPECT_EQ(back.trees[index]->sets, tree.sets);
      EXPECT_EQ(back.trees[index]->term_begin, tree.term_begin);
      EXPECT_TRUE(std::ranges::equal(back.trees[index]->terms, tree.terms, {}, &LinearTerm::feature,
                                     &LinearTerm::feature));
    }
  }
}

TEST(ModelSize, PlainColumnsTakeNoRoom) {
  ModelParts parts = RandomModel({}).parts();
  Schema schema;
  schema.features.resize(1 << 20);
  schema.features[900'000] = {.kind = FeatureKind::categorical, .levels = {"a", "b"}};
  parts.schema = std::make_shared<const Schema>(schema);
  const std::string bytes = serialize(Model(parts));
  EXPECT_LT(bytes.size(), 5000U);
  const ModelPtr model = deserialize(bytes);
  EXPECT_EQ(model->schema->features.held_count(), 1U);
  EXPECT_EQ(*model->schema, schema);

  Features copy = model->schema->features;
  copy[7].name = "seventh";
  EXPECT_EQ(copy.described_columns(), (std::vector<uint32_t>{7, 900'000}));
  EXPECT_EQ(copy[900'000], schema.features[900'000]);
}

TEST(ModelSize, EqualSchemasAreShared) {
  const ModelPtr first = RandomModel({.seed = 1, .categorical = 1}).model();
  const ModelPtr second =
      deserialize(serialize(*RandomModel({.seed = 2, .categorical = 1}).model()));
  EXPECT_EQ(first->schema, second->schema);
  EXPECT_NE(first->schema, RandomModel({.categorical = 1, .levels = 41}).model()->schema);
}

TEST(ModelSize, AListOfModelsHoldsUnderTwiceItsFiles) {
  for (const uint32_t depth : {2, 6}) {
    std::vector<ModelPtr> models;
    uint64_t files = 0;
    for (uint64_t seed = 0; seed < 60; ++seed) {
      models.push_back(RandomModel({.seed = seed, .rounds = 30, .depth = depth}).model());
      files += serialize(*models.back()).size();
    }
    std::vector<std::weak_ptr<const Paths>> tables;
    for (const ModelPtr& model : models) tables.push_back(model->forest().paths());
    uint64_t held = all_model_bytes();
    for (const auto& table : tables) held += table.expired() ? 0 : table.lock()->bytes();
    EXPECT_LT(held, 2 * files);
    EXPECT_TRUE(tables.front().expired());
    EXPECT_EQ(models.back()->forest().paths(), tables.back().lock());
    models.clear();
    EXPECT_TRUE(tables.back().expired());
    EXPECT_EQ(all_model_bytes(), 0U);
  }
}

TEST(ModelSize, TablesInUseOutliveTheirPlaceInTheCache) {
  std::vector<std::thread> threads;
  const ModelPtr shared = RandomModel({}).model();
  const double expected = shared->forest().paths()->trees[0].expected;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    threads.emplace_back([&, seed] {
      for (int turn = 0; turn < 200; ++turn) {
        const auto paths = shared->forest().paths();
        static_cast<void>(RandomModel({.seed = seed}).model()->forest().paths());
        EXPECT_EQ(paths->trees[0].expected, expected);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace leanboost::test
