// What finished models must satisfy, and training beside threads and forks.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <map>
#include <set>
#include <thread>

#include "end_to_end.hpp"

namespace leanboost::end_to_end {
namespace {

struct Change {
  std::string value;
  Settings context{};  // in which the parameter applies
};

std::map<std::string, Change> changes() {
  const Settings logistic{{"objective", "binary:logistic"}};
  const Settings aft{{"objective", "survival:aft"}};
  const Settings rank{{"objective", "rank:ndcg"}};
  const Settings dart{{"booster", "dart"}, {"rate_drop", "0.3"}};
  return {
      {"objective", {"reg:absoluteerror"}},
      {"num_class", {"4", {{"objective", "multi:softprob"}}}},
      {"base_score", {"3"}},
      {"scale_pos_weight", {"3", logistic}},
      {"deviation_factor", {"2", {{"objective", "reg:normal"}}}},
      {"huber_slope", {"2", {{"objective", "reg:pseudohubererror"}}}},
      {"quantile_alpha", {"0.2", {{"objective", "reg:quantileerror"}, {"quantile_alpha", "0.5"}}}},
      {"expectile_alpha",
       {"0.2", {{"objective", "reg:expectileerror"}, {"expectile_alpha", "0.5"}}}},
      {"multi_strategy",
       {"multi_output_tree", {{"objective", "multi:softprob"}, {"num_class", "4"}}}},
      {"tweedie_variance_power", {"1.2", {{"objective", "reg:tweedie"}}}},
      {"aft_loss_distribution", {"extreme", aft}},
      {"aft_loss_distribution_scale", {"2", aft}},
      {"lambdarank_pair_method", {"mean", rank}},
      {"lambdarank_num_pair_per_sample", {"2", rank}},
      {"lambdarank_normalization", {"false", rank}},
      {"lambdarank_score_normalization", {"false", rank}},
      {"ndcg_exp_gain", {"false", rank}},
      {"learning_rate", {"0.1"}},
      {"num_parallel_tree", {"2", {{"subsample", "0.5"}}}},
      {"seed", {"1", {{"subsample", "0.5"}}}},
      {"rate_drop", {"0.8", dart}},
      {"skip_drop", {"0.7", dart}},
      {"one_drop", {"true", {{"booster", "dart"}}}},
      {"sample_type", {"weighted", dart}},
      {"normalize_type", {"forest", dart}},
      {"grow_policy", {"lossguide", {{"max_leaves", "6"}}}},
      {"max_depth", {"2"}},
      {"max_leaves", {"5"}},
      {"min_child_weight", {"20"}},
      {"min_data_in_leaf", {"20"}},
      {"gamma", {"2"}},
      {"reg_lambda", {"5"}},
      {"reg_alpha", {"1"}},
      {"max_delta_step", {"0.2"}},
      {"subsample", {"0.5"}},
      {"sampling_method", {"gradient_based", {{"subsample", "0.5"}}}},
      {"has_time", {"true", {{"target_statistics", "4"}}}},
      {"match_total", {"true", {{"objective", "reg:tweedie"}}}},
      {"colsample_bytree", {"0.5"}},
      {"colsample_bylevel", {"0.5"}},
      {"colsample_bynode", {"0.5"}},
      {"feature_weights", {"9,1,1,1,9,1,1,1", {{"colsample_bytree", "0.5"}}}},
      {"max_cat_to_onehot", {"20"}},
      {"max_cat_threshold", {"1"}},
      {"target_statistics", {"4"}},
      {"random_thresholds", {"2"}},
      {"target_smoothing", {"500", {{"target_statistics", "4"}}}},
      {"linear_tree", {"true"}},
      {"linear_lambda", {"50", {{"linear_tree", "true"}}}},
      {"monotone_constraints", {"-1,0,0,0,0,0,0,0"}},
      {"interaction_constraints", {"[0,1],[2,3]"}},
      {"max_bin", {"8"}},
      {"tree_method", {"exact"}},
      {"max_categories", {"4"}},
      {"missing", {"0"}},
  };
}

TEST(Training, EveryParameterChangesThePredictions) {
  const auto all = changes();
  for (const ParameterInfo& parameter : parameter_table()) {
    // DART that drops nothing is plain boosting: its own parameters show that it is on.
    if (!parameter.shapes_model || parameter.name == "booster") continue;
    if (parameter.name == "absent_is_missing") continue;  // these samples are dense
    if (parameter.name == "margin_is_offset") continue;   // these samples have no base margin
    SCOPED_TRACE(parameter.name);
    ASSERT_TRUE(all.contains(parameter.name)) << "add it to changes()";
    const auto& [value, context] = all.at(parameter.name);
    const Sample sample = make_sample(1, 400, 8, parse_params(context).objective, true);
    const Settings changed = context + Settings{{parameter.name, value}};
    EXPECT_FALSE(predicted(*fit(context, sample, 15), sample) ==
                 predicted(*fit(changed, sample, 15), sample));
    EXPECT_TRUE(same_model(fit(changed, sample, 2), fit(changed + kOnCuda, sample, 2)));
  }
}

// The features split on above each leaf, by the leaf's node number.
std::map<uint32_t, std::vector<uint32_t>> paths_of(const Tree& tree) {
  std::map<uint32_t, std::vector<uint32_t>> paths{{0, {}}};
  for (uint32_t at = 0; at < tree.nodes.size(); ++at) {
    const Node& node = tree.nodes[at];
    if (node.is_leaf()) continue;
    paths[at].push_back(node.feature);
    paths[node.left] = paths[node.left + 1] = paths[at];
    paths.erase(at);
  }
  return paths;
}

// Absolute and quantile error refit their leaves after the tree is grown.
template <class Check>
void for_each_kind_of_tree(const Settings& limits, const Check& check) {
  for (const std::string objective :
       {"reg:squarederror", "binary:logistic", "reg:absoluteerror", "reg:quantileerror"}) {
    for (const std::string policy : {"depthwise", "lossguide", "symmetric"}) {
      if (policy == "symmetric" && parse_params(limits).max_leaves > 0) continue;
      SCOPED_TRACE(concat(objective, " ", policy));
      Settings settings = limits + Settings{{"objective", objective}, {"grow_policy", policy}};
      if (objective == "reg:quantileerror") settings.emplace_back("quantile_alpha", "0.8");
      const Sample sample = make_sample(7, 5000, 8, objective, true);
      check(*fit(settings, sample, 8), sample);
    }
  }
}

TEST(Training, DepthAndLeafLimitsAreReachedAndKept) {
  for (const size_t max_leaves : {0, 11}) {
    const Settings limits{{"max_depth", "4"}, {"max_leaves", concat(max_leaves)}};
    for_each_kind_of_tree(limits, [max_leaves](const Model& model, const Sample&) {
      size_t deepest = 0;
      size_t most_leaves = 0;
      for (const auto& tree : model.parts().trees) {
        const auto paths = paths_of(*tree);
        most_leaves = std::max(most_leaves, paths.size());
        for (const auto& [leaf, path] : paths) deepest = std::max(deepest, path.size());
      }
      EXPECT_EQ(deepest, 4U);
      if (max_leaves > 0) {
        EXPECT_EQ(most_leaves, max_leaves);
      }
    });
  }
}

TEST(Training, EveryLeafHasMinDataInLeaf) {
  for_each_kind_of_tree({{"min_data_in_leaf", "90"}}, [](const Model& model, const Sample& sample) {
    const std::vector<double> leaves = predicted(model, sample, {}, Output::leaf);
    for (size_t tree = 0; tree < model.tree_count(); ++tree) {
      std::vector<int> rows(model.tree(tree).nodes.size());
      for (size_t at = tree; at < leaves.size(); at += model.tree_count())
        ++rows[size_t(leaves[at])];
      EXPECT_GT(rows.size(), 7U);
      for (const auto& [leaf, path] : paths_of(model.tree(tree))) EXPECT_GE(rows[leaf], 90);
    }
  });
}

TEST(Training, MonotoneConstraintsHold) {
  const Settings monotone{{"monotone_constraints", "1,-1,0,0,0,0,0,0"}};
  for_each_kind_of_tree(monotone, [](const Model& model, const Sample&) {
    for (const size_t column : {0, 1}) {
      Sample probe = make_sample(8, 200, 8, "", true);
      std::vector<double> before;
      int moves = 0;
      for (int step = -30; step <= 30; ++step) {
        const double value = (column == 0 ? 0.1 : -0.1) * step;
        for (size_t row = 0; row < probe.rows; ++row) probe.cells[row * 8 + column] = value;
        const std::vector<double> after = predicted(model, probe);
        for (size_t row = 0; row < before.size(); ++row) ASSERT_GE(after[row], before[row]);
        moves += !before.empty() && after != before ? 1 : 0;
        before = after;
      }
      EXPECT_GT(moves, 0);
    }
  });
}

TEST(Training, InteractionConstraintsHold) {
  const Settings groups{{"interaction_constraints", "[0,1],[1,2,4]"}};
  for_each_kind_of_tree(groups, [](const Model& model, const Sample&) {
    int mixed = 0;
    for (const auto& tree : model.parts().trees) {
      for (const auto& [leaf, path] : paths_of(*tree)) {
        const std::set<uint32_t> used(path.begin(), path.end());
        if (used.size() < 2) continue;
        ++mixed;
        EXPECT_TRUE(std::ranges::includes(std::set{0U, 1U}, used) ||
                    std::ranges::includes(std::set{1U, 2U, 4U}, used));
      }
    }
    EXPECT_GT(mixed, 0);
  });
}

TEST(Training, MaxDeltaStepCapsEveryLeaf) {
  const Settings cap{{"max_delta_step", "0.125"}, {"learning_rate", "0.5"}};
  for_each_kind_of_tree(cap, [](const Model& model, const Sample&) {
    float largest = 0;
    for (const auto& tree : model.parts().trees) {
      for (const Node& node : tree->nodes) {
        if (node.is_leaf()) largest = std::max(largest, std::abs(node.value));
      }
    }
    EXPECT_EQ(largest, 0.0625F);
  });
}

#ifndef _WIN32
TEST(Training, WorksInAForkedChild) {
  const Sample sample = make_sample(1, 50000, 8);
  const Settings settings{{"nthread", "4"}};
  const ModelPtr model = fit(settings, sample, 2);
  const std::vector<double> margins = predicted(*model, sample, settings);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(120);  // a hang becomes a failure
    const bool same = same_model(model, fit(settings, sample, 2)) &&
                      predicted(*model, sample, settings) == margins;
    _exit(same ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

TEST(Training, ConcurrentFitsGiveTheSerialModels) {
  std::vector<std::thread> threads;
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const Case job(seed, seed < 4 ? 20000 : 300);
    const ModelPtr serial = fit(job.settings, job.inputs(), 2);
    const Settings where{{"nthread", "3"}, {"device", seed < 4 ? "cpu" : "cuda"}};
    threads.emplace_back([job, serial, where] {
      for (int repeat = 0; repeat < 3; ++repeat) {
        EXPECT_TRUE(same_model(serial, fit(job.settings + where, job.inputs(), 2)));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(memory_usage().held, Bytes{});
}

TEST(Training, ResetFromAnotherThreadLeavesWholeRounds) {
  const Sample sample = make_sample(1, 1000, 8);
  for (int trial = 0; trial < 20; ++trial) {
    Booster booster(parse_params({{"nthread", "2"}, {"max_depth", "3"}}), {raw_data(sample)});
    std::atomic<int> steps = 0;
    std::thread trainer([&] {
      try {
        for (; steps < 2000; ++steps) booster.step();
      } catch (const InvalidState&) {
        EXPECT_FALSE(booster.is_training());
      }
    });
    while (steps < trial % 4) std::this_thread::yield();
    booster.reset();
    trainer.join();
    EXPECT_EQ(memory_usage().held, Bytes{});
    EXPECT_TRUE(same_model(booster.model(), fit({{"max_depth", "3"}}, sample, steps)));
  }
}

}  // namespace
}  // namespace leanboost::end_to_end
