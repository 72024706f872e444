table <- random_table()
x <- table$x
y <- table$y

test_that("leanboost()'s arguments are the core's parameters, and each reaches it", {
  known <- leanboost:::cpp_parameter_table()
  spellings <- c(names(known), unlist(lapply(known, `[[`, "aliases")))
  handled_in_r <- c(
    "x", "y", "nrounds", "weights", "monitor_training", "eval_set", "print_every_n", "base_margin",
    "...", "data", "group", "qid", "init_model", "callbacks", "save_period", "save_name",
    "offset", "holdout_groups"
  )
  parameters <- setdiff(names(formals(leanboost)), handled_in_r)
  expect_identical(setdiff(parameters, spellings), character())
  for (name in setdiff(parameters, "verbosity")) {
    arguments <- c(list(x, y, nrounds = 1, eval_set = 1:9, verbosity = 0), setNames("[?", name))
    expect_error(do.call(leanboost, arguments), class = "leanboost_invalid_argument", info = name)
  }
  # The rest of xgboost()'s, apart from those of its linear booster and its histogram cache.
  expect_identical(setdiff(c(
    "reg_alpha", "max_bin", "max_leaves", "booster", "subsample", "sampling_method",
    "colsample_bytree", "colsample_bylevel", "colsample_bynode", "tree_method", "max_delta_step",
    "scale_pos_weight", "updater", "grow_policy", "num_parallel_tree", "multi_strategy",
    "base_score", "seed_per_iteration", "disable_default_eval_metric", "use_rmm",
    "max_cat_to_onehot", "max_cat_threshold", "sample_type", "normalize_type", "rate_drop",
    "one_drop", "skip_drop", "tweedie_variance_power", "huber_slope", "quantile_alpha",
    "aft_loss_distribution"
  ), spellings), character())
})

test_that("older spellings give the same model", {
  weights <- rep(1:3, 100)
  model <- leanboost(x, y, NULL, 3, 2, 0.1, 1, 0.5, 2, weights, reg_alpha = 1)
  expect_same_model(model, leanboost(
    data = x, label = y, weight = weights, nround = 3, max.depth = 2, eta = 0.1, gamma = 0.5,
    lambda = 2, alpha = 1, nthread = 1, verbose = 0
  ))
  params <- list(max_depth = 2, eta = 0.1, gamma = 0.5, lambda = 2, alpha = 1)
  dataset <- local_dataset(x, y, weights)
  expect_same_model(model, leanboost(data = dataset, params = params, nrounds = 3))
  expect_same_model(model, lb_train(attr(model, "params"), dataset, 3))
})

test_that("a misspelt or conflicting parameter is an error", {
  expect_refused(fit(x, y, learnig_rate = 0.1), "learning_rate")
  expect_refused(fit(x, y, eta = 0.1, learning_rate = 0.2), "eta")
  expect_refused(fit(x, y, max_depth = 2, params = list(max_depth = 3)), "max_depth")
  expect_refused(fit(x, y, max_depth = 1.5), "max_depth")
  expect_refused(fit(x, y, max_depth = NA), "max_depth")
  expect_refused(fit(x, y, booster = "gblinear"), "gblinear")
  expect_refused(fit(x, y, nrounds = -1), "nrounds")
  expect_refused(fit(x, y, params = list(1)), "name")
  expect_refused(predict(fit(x, y), x, max_depth = 2), "max_depth")
})

test_that("numbers reach the core exactly, whatever R's print options", {
  withr::local_options(OutDec = ",", scipen = -5, digits = 3)
  params <- attr(fit(x, y, learning_rate = 1 / 3, max_leaves = 1e5), "params")
  expect_identical(params$learning_rate, 1 / 3)
  expect_identical(params$max_leaves, 1e5)
})

test_that("without nrounds, the chosen settings are reported and reproduce the model", {
  withr::local_seed(1)
  model <- leanboost(x, y, reg_lambda = 2)
  expect_identical(attr(model, "params")$reg_lambda, 2)
  expect_output(print(model), "learning_rate")
  rounds <- summary(model)$rounds
  expect_same_model(leanboost(x, y, params = attr(model, "params"), nrounds = rounds), model)
})

test_that("R's generator seeds a fit only if it asks for randomness", {
  withr::local_seed(1)
  before <- .Random.seed
  expect_null(attr(fit(x, y), "params")$seed)
  fit(x, y, subsample = 0.5, seed = 3)
  fit(x, y, eval_set = 1:50)
  expect_identical(.Random.seed, before)

  random <- list(
    list(subsample = 0.5), list(colsample_bynode = 0.5), list(eval_set = 0.3),
    list(booster = "dart", rate_drop = 0.5)
  )
  for (arguments in random) {
    seeded <- function(seed) withr::with_seed(seed, do.call(fit, c(list(x, y), arguments)))
    expect_same_model(seeded(1), seeded(1))
    expect_other_model(seeded(1), seeded(2))
  }
})

test_that("monotone constraints are given by name or position", {
  model <- fit(x, y, monotone_constraints = list(b = 1))
  expect_identical(lb_trees(fit(x, y, monotone_constraints = c(0, 1, 0, 0))), lb_trees(model))
  expect_same_model(fit(x, y, monotone_constraints = c(b = 1)), model)
  grid <- cbind(a = 0.5, b = 0:20 / 20, c = 0.5, d = 0.5)
  expect_false(is.unsorted(predict(model, grid)))
  expect_true(is.unsorted(predict(fit(x, y), grid)))
  expect_refused(fit(x, y, monotone_constraints = c(e = 1)), "'e'")

  colnames(x)[2] <- "b: \"x\", [\\"
  odd <- fit(x, y, monotone_constraints = setNames(1, colnames(x)[2]))
  expect_identical(predict(odd, x), predict(model, unname(x)))
})

test_that("interaction constraints count from 1, and from 0 in params", {
  model <- fit(x, y, interaction_constraints = list(c(1, 3), 2, 4))
  by_name <- fit(x, y, interaction_constraints = list(c("a", "c"), "b", "d"))
  expect_identical(lb_trees(by_name), lb_trees(model))
  params <- list(interaction_constraints = list(c(0, 2), 1, 3))
  expect_same_model(lb_train(params, local_dataset(x, y), 4), model)
  interactions <- predict(model, x[1:20, ], "interaction")
  expect_equal(max(abs(interactions[, "a", "b"])), 0)
  expect_gt(max(abs(interactions[, "a", "c"])), 0)
  expect_refused(fit(x, y, interaction_constraints = list(0:1)), "from 1 to 4")
})

test_that("feature weights are given in order or by name", {
  sampled <- function(weights) {
    fit(x, y, feature_weights = weights, colsample_bytree = 0.25, seed = 1)
  }
  expect_identical(lb_importance(sampled(c(0, 0, 1, 0)))$Feature, "c")
  expect_same_model(sampled(list(c = 1, a = 0, b = 0, d = 0)), sampled(c(0, 0, 1, 0)))
  expect_refused(sampled(c(c = 1)), "'a'")
})
