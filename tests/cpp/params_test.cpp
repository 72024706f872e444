#include "params/params.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace leanboost {
namespace {

using Strings = std::vector<std::string>;
using Constraints = std::vector<MonotoneConstraint>;

Params with(const std::string& name, const std::string& value) {
  return parse_params({{name, value}});
}

void expect_refused(const Settings& settings, const std::string& words) {
  try {
    checked(parse_params(settings));
    ADD_FAILURE() << "accepted " << testing::PrintToString(settings);
  } catch (const InvalidArgument& error) {
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

TEST(Params, DefaultsAreXgboosts) {
  const Params params = parse_params({});
  EXPECT_EQ(params.learning_rate, 0.3);
  EXPECT_EQ(params.max_depth, 6U);
  EXPECT_EQ(params.max_bin, 256U);
  EXPECT_EQ(params.reg_lambda, 1);
  EXPECT_EQ(params.min_child_weight, 1);
  EXPECT_EQ(params.subsample, 1);
  EXPECT_EQ(params.max_cat_to_onehot, 4U);
  EXPECT_EQ(params.max_cat_threshold, 64U);
  EXPECT_EQ(params.device.kind, DeviceKind::cpu);
  EXPECT_TRUE(std::isnan(params.missing));
  EXPECT_FALSE(params.maximize.has_value());
  EXPECT_TRUE(params.given.none());
}

TEST(Params, EveryRowHasItsOwnNamesAndACanonicalDefault) {
  std::set<std::string> seen;
  for (const ParameterInfo& row : parameter_table()) {
    Strings names = row.aliases;
    names.push_back(row.name);
    for (const std::string& name : names) {
      EXPECT_TRUE(seen.insert(name).second) << name;
      const Params params = with(name, row.default_value);
      const Settings expected{{row.name, row.default_value}};
      EXPECT_EQ(to_settings(params), row.for_compatibility ? Settings{} : expected);
      EXPECT_EQ(model_settings(params), Settings{});
    }
    EXPECT_FALSE(row.range.empty() || row.help.empty()) << row.name;
  }
}

TEST(Params, SpellingsBecomeCanonical) {
  const Params params = parse_params({{"n_jobs", "-1"},
                                      {"max.depth", "4.0"},
                                      {"lambda", "1e+05"},
                                      {"eta", "0.10"},
                                      {"learning_rate", "1e-1"},
                                      {"random_state", "-7"},
                                      {"objective", "reg:linear"}});
  const Settings expected{{"objective", "reg:squarederror"},
                          {"learning_rate", "0.1"},
                          {"seed", "-7"},
                          {"max_depth", "4"},
                          {"reg_lambda", "1e+05"},
                          {"nthread", "0"}};
  EXPECT_EQ(to_settings(params), expected);
  EXPECT_TRUE(params.is_given(&Params::reg_lambda));
  EXPECT_FALSE(params.is_given(&Params::gamma));
  EXPECT_EQ(with("seed", "18446744073709551615").seed, UINT64_MAX);
  EXPECT_EQ(with("seed", "-9223372036854775808").seed, uint64_t{1} << 63);
  EXPECT_EQ(with("grow_policy", "symmetric").grow_policy, GrowPolicy::symmetric);
  EXPECT_EQ(with("silent", "1").verbosity, 0U);
}

TEST(Params, Devices) {
  const std::pair<Settings, std::string> cases[] = {
      {{{"device", "gpu"}}, "cuda"},
      {{{"device", "cuda:3"}}, "cuda:3"},
      {{{"device", "auto"}, {"tree_method", "approx"}}, "auto"},
      {{{"device", "cpu"}, {"gpu_id", "-1"}}, "cpu"},
      {{{"tree_method", "gpu_hist"}, {"predictor", "gpu_predictor"}}, "cuda"},
      {{{"tree_method", "gpu_hist"}, {"gpu_id", "2"}}, "cuda:2"},
      {{{"tree_method", "gpu_hist"}, {"device", "cuda:1"}}, "cuda:1"}};
  for (const auto& [settings, device] : cases) {
    EXPECT_EQ(to_settings(parse_params(settings).unset(&Params::exact)),
              (Settings{{"device", device}}));
  }
  EXPECT_EQ(with("gpu_id", "2").device.ordinal, 2);
  EXPECT_EQ(with("tree_method", "gpu_hist").device.kind, DeviceKind::cuda);
}

TEST(Params, ByteSizes) {
  const std::pair<std::string, uint64_t> cases[] = {{"2GB", 2000000000},
                                                    {"512MiB", 512 << 20},
                                                    {"2e9", 2000000000},
                                                    {"1.1 mb", 1100000},
                                                    {"7B", 7},
                                                    {"Inf", 0},
                                                    {"9007199254740993", 9007199254740993}};
  for (const auto& [text, bytes] : cases) EXPECT_EQ(with("memory_limit", text).memory_limit, bytes);
  for (const char* text : {"", "GB", "-1", "0.5", "2 bananas", "1e30", "nan"}) {
    expect_refused({{"device_memory_limit", text}}, "device_memory_limit");
  }
}

TEST(Params, Lists) {
  EXPECT_EQ(
      to_settings(parse_params({{"eval_metric", "auc"}, {"eval_metric", "[error@0.7, auc]"}})),
      (Settings{{"eval_metric", "auc,error@0.7"}}));
  EXPECT_EQ(with("quantile_alpha", "[0.1, 5E-1]").quantile_alpha, (std::vector{0.1, 0.5}));
  EXPECT_EQ(with("monotone_constraints", "(+1,0,-1.0,)").monotone_constraints,
            (Constraints{{{}, 1}, {{}, 0}, {{}, -1}}));
  EXPECT_EQ(with("monotone_constraints", R"("a:b, \"c\":-1")").monotone_constraints,
            (Constraints{{"a:b, \"c\"", -1}}));
  const std::vector<Strings> groups{{"0", "1"}, {"x],\\"}};
  for (const char* text : {R"([[0, 1], [], ["x],\\"]])", R"([0,1],["x],\\"])"}) {
    const Params params = with("interaction_constraints", text);
    EXPECT_EQ(params.interaction_constraints, groups);
    EXPECT_EQ(parse_params(to_settings(params)).interaction_constraints, groups);
  }
}

TEST(Params, ErrorsNameTheCause) {
  expect_refused({{"max_dpeth", "3"}}, "Did you mean 'max_depth'?");
  expect_refused({{"num_leaves", "31"}}, "Did you mean 'max_leaves'?");
  expect_refused({{"l2_leaf_reg", "3"}}, "Did you mean 'reg_lambda'?");
  expect_refused({{"nrounds", "3"}}, "number of rounds");
  expect_refused({{"\xff\n", "3"}}, R"('\xff\x0a')");
  expect_refused({{"objective", "binary:logisitc"}}, "Did you mean 'binary:logistic'?");
  expect_refused({{"max_bin", "1"}}, "an integer from 2 to 65535, not '1'");
  expect_refused({{"subsample", "0"}}, "above 0 and at most 1");
  const Settings bad_values{{"max_bin", "65536"},
                            {"max_depth", "2.5"},
                            {"nthread", "1025"},
                            {"gamma", "nan"},
                            {"reg_lambda", "inf"},
                            {"learning_rate", "0,3"},
                            {"seed", "18446744073709551616"},
                            {"device", "cuda:-1"},
                            {"device", "cuda:"},
                            {"booster", "gblinear"},
                            {"use_rmm", "true"},
                            {"sampling_method", "goss"},
                            {"multi_strategy", "vectors"},
                            {"quantile_alpha", "0.5,1.5"},
                            {"feature_weights", "0,0"},
                            {"monotone_constraints", "1,2"},
                            {"monotone_constraints", "a:1,1"},
                            {"interaction_constraints", "[[0,1]"}};
  for (const auto& setting : bad_values) expect_refused({setting}, setting.first);
}

TEST(Params, ConflictsAreErrors) {
  expect_refused({{"eta", "0.1"}, {"learning_rate", "0.2"}}, "set twice");
  expect_refused({{"rate_drop", "0.1"}, {"booster", "gbtree"}}, "booster='dart'");
  expect_refused({{"skip_drop", "0.1"}}, "booster='dart'");
  expect_refused({{"linear_lambda", "2"}}, "linear_tree");
  expect_refused({{"linear_tree", "true"}, {"monotone_constraints", "0,1"}}, "linear_tree");
  expect_refused({{"linear_tree", "true"}, {"max_delta_step", "1"}}, "linear_tree");
  expect_refused({{"grow_policy", "symmetric"}, {"max_leaves", "8"}}, "symmetric");
  expect_refused({{"tree_method", "gpu_hist"}, {"device", "cpu"}}, "conflicts");
  expect_refused({{"gpu_id", "2"}, {"device", "cuda:1"}}, "conflicts");
  EXPECT_EQ(with("max_leaves", "1").max_leaves, 1U);
  EXPECT_EQ(conflict_in(parse_params({{"linear_tree", "1"}, {"monotone_constraints", "0,0"}})), "");
}

TEST(Params, DroppingTreesImpliesDart) {
  const Params params = checked(parse_params({{"rate_drop", "0.1"}, {"skip_drop", "0.5"}}));
  EXPECT_EQ(params.booster, BoosterKind::dart);
  EXPECT_EQ(model_settings(params).front(), Settings::value_type("booster", "dart"));
  EXPECT_EQ(checked(with("one_drop", "true")).booster, BoosterKind::dart);
  EXPECT_EQ(checked(with("rate_drop", "0")).booster, BoosterKind::gbtree);
}

TEST(Params, ChangesReplaceOtherSpellings) {
  const Settings base{
      {"eta", "0.1"}, {"gamma", "2"}, {"eval_metric", "auc"}, {"tree_method", "gpu_hist"}};
  const Settings changes{{"learning.rate", "0.2"}, {"eval_metric", "mae"}, {"device", "cpu"}};
  const Settings expected{{"eval_metric", "mae"},
                          {"learning_rate", "0.2"},
                          {"gamma", "2"},
                          {"tree_method", "hist"},
                          {"device", "cpu"}};
  EXPECT_EQ(to_settings(overlay(parse_params(base), parse_params(changes))), expected);
}

TEST(Params, AModelStoresOnlyWhatShapesIt) {
  const Params params = parse_params({{"eta", "0.3"},
                                      {"max_depth", "3"},
                                      {"early_stopping_rounds", "5"},
                                      {"maximize", "true"},
                                      {"eval_metric", "auc"},
                                      {"disable_default_eval_metric", "true"},
                                      {"device", "cuda"},
                                      {"nthread", "3"},
                                      {"memory_limit", "1GB"},
                                      {"spill_dir", "somewhere"}});
  EXPECT_EQ(model_settings(params), (Settings{{"max_depth", "3"}}));
  const Settings uncapped{{"objective", "count:poisson"}, {"max_delta_step", "0"}};
  EXPECT_EQ(model_settings(parse_params(uncapped)), uncapped);
}

TEST(Params, RandomTextIsRefusedOrReadsBackTheSame) {
  const Strings pieces{"1", "0", "-", ".", "e",  "9",  "[",    "]",  "(",   ")",
                       ",", ":", " ", "a", "\"", "\\", "cuda", "GB", "inf", std::string(1, '\0')};
  int accepted = 0;
  for (const ParameterInfo& row : parameter_table()) {
    for (uint64_t trial = 0; trial < (row.type.starts_with("list") ? 5000U : 300U); ++trial) {
      std::string value;
      for (uint64_t i = 0; i <= trial % 7; ++i) value += pieces[hash_of(trial, i) % pieces.size()];
      Settings given;
      try {
        given = to_settings(with(row.name, value));
      } catch (const InvalidArgument&) {
        continue;
      }
      ++accepted;
      ASSERT_EQ(to_settings(parse_params(given)), given) << value;
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace leanboost
