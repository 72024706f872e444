table <- random_table()
x <- table$x
y <- table$y

rmse <- function(a, b) sqrt(mean((a - b)^2))

squared_error <- function(preds, dtrain) {
  list(grad = preds - lb_getinfo(dtrain, "label"), hess = rep(1, length(preds)))
}

worst_error <- function(preds, dtrain) {
  list(metric = "worst", value = max(abs(preds - lb_getinfo(dtrain, "label"))))
}

test_that("held-out rows are scored, logged and printed", {
  printed <- capture.output(
    model <- leanboost(x, y, nrounds = 5, eval_set = 1:60, print_every_n = 3)
  )
  expect_identical(substr(printed, 1, 3), c("[1]", "[4]", "[5]"))
  log <- attr(model, "evaluation_log")
  expect_named(log, c("iter", "train_rmse", "eval_rmse"))
  expect_match(printed[3], sprintf("eval-rmse:%.6f", log$eval_rmse[5]))
  expect_equal(log$eval_rmse[5], rmse(predict(model, x[1:60, ]), y[1:60]), tolerance = 1e-6)
  expect_equal(log$train_rmse[5], rmse(predict(model, x[-1:-60, ]), y[-1:-60]), tolerance = 1e-6)
  expect_silent(leanboost(x, y, nrounds = 2))
  expect_refused(fit(x, y, eval_set = c(1, 301)), "eval_set")
  expect_refused(fit(x, y, eval_set = 1.5), "eval_set")
})

test_that("early stopping keeps the best round", {
  model <- fit(x, y, nrounds = 200, eval_set = 1:100, early_stopping_rounds = 3)
  stop <- attr(model, "early_stop")
  scores <- attr(model, "evaluation_log")$eval_rmse
  expect_identical(stop$best_iteration, which.min(scores))
  expect_identical(stop$best_score, c(`eval-rmse` = min(scores)))
  expect_false(stop$stopped_by_max_rounds)
  expect_length(scores, stop$best_iteration + 3)
  short <- fit(x, y, nrounds = stop$best_iteration, eval_set = 1:100)
  expect_identical(predict(lb_load(bytes(model)), x), predict(short, x))
  expect_refused(fit(x, y, early_stopping_rounds = 3, monitor_training = TRUE), "evaluation set")
})

test_that("lb_train scores its evaluation sets, with or without a reference", {
  train <- local_dataset(x[1:200, ], y[1:200])
  evals <- list(
    train = train, own = local_dataset(x[201:300, ], y[201:300]),
    shared = local_dataset(x[201:300, ], y[201:300], ref = train, keep_data = FALSE)
  )
  params <- list(eval_metric = "mae", eval_metric = "rmse")
  model <- lb_train(params, train, 3, evals, verbose = 0)
  log <- attr(model, "evaluation_log")
  expect_named(log, c("iter", paste0(rep(names(evals), each = 2), c("_mae", "_rmse"))))
  expect_identical(log$own_rmse, log$shared_rmse)
  expect_equal(log$own_rmse[3], rmse(predict(model, x[201:300, ]), y[201:300]), tolerance = 1e-6)
  expect_refused(lb_train(list(), train, 1, list(train)), "evals")
  expect_refused(lb_train(list(), x, 1), "lb_dataset")
})

test_that("a custom objective and metric stand in for the built-in ones", {
  dataset <- local_dataset(x, y)
  params <- list(base_score = 0.5, max_depth = 3)
  evals <- list(all = dataset)
  model <- lb_train(params, dataset, 4, evals, squared_error, worst_error, verbose = 0)
  expect_equal(predict(model, x), predict(lb_train(params, dataset, 4), x), tolerance = 1e-6)
  log <- attr(model, "evaluation_log")
  expect_named(log, c("iter", "all_worst"))
  expect_equal(log$all_worst[4], max(abs(predict(model, x) - y)))

  weights <- rep(1:3, 100)
  with_holdout <- function(...) fit(x, y, weights = weights, eval_set = 1:60, params = params, ...)
  model <- with_holdout(objective = squared_error, eval_metric = worst_error)
  expect_equal(predict(model, x), predict(with_holdout(), x), tolerance = 1e-6)
  expect_equal(attr(model, "evaluation_log")$eval_worst[4], max(abs(predict(model, x) - y)[1:60]))

  expect_refused(fit(x, y, objective = function(...) list(grad = 1, hess = 1)), "shaped")
  expect_refused(with_holdout(eval_metric = function(...) 1), "list\\(metric")
  expect_refused(with_holdout(eval_metric = worst_error, early_stopping_rounds = 1), "maximize")
  best <- with_holdout(eval_metric = worst_error, early_stopping_rounds = 1, maximize = TRUE)
  expect_identical(attr(best, "early_stop")$best_iteration, 1L)
})

test_that("a custom objective of several classes is given a matrix", {
  dataset <- local_dataset(iris[1:4], as.integer(iris$Species) - 1)
  softmax <- function(preds, dtrain) {
    p <- exp(preds) / rowSums(exp(preds))
    list(grad = p - (col(p) == lb_getinfo(dtrain, "label") + 1), hess = 2 * p * (1 - p))
  }
  model <- lb_train(list(num_class = 3), dataset, 5, objective = softmax)
  expect_gt(mean(max.col(predict(model, iris), "first") == as.integer(iris$Species)), 0.95)
})

test_that("callbacks see each round, stop training and leave results", {
  counter <- lb_callback("seen",
    f_after_iter = function(env, model, data, evals, iteration, scores) {
      env$rounds <- c(env$rounds, iteration)
      iteration == 3
    },
    f_after_training = function(env, ...) env$rounds
  )
  model <- fit(x, y, nrounds = 10, callbacks = list(counter))
  expect_identical(attr(model, "seen"), 1:3)
  expect_same_model(model, fit(x, y, nrounds = 3))

  freeze <- function(booster, iteration, scores) lb_set_params(booster, eta = 0)
  expect_identical(predict(fit(x, y, callbacks = freeze), x), predict(fit(x, y, nrounds = 1), x))
})

test_that("a checkpoint resumes to the same bits", {
  name <- file.path(withr::local_tempdir(), "round%02d.model")
  for (params in list(list(subsample = 0.6), list(booster = "dart", rate_drop = 0.3))) {
    whole <- fit(x, y, nrounds = 6, params = params, save_period = 2, save_name = name)
    expect_same_model(fit(x, y, nrounds = 2, init_model = sprintf(name, 4)), whole)
    dataset <- local_dataset(x, y)
    expect_same_model(lb_train(params, dataset, 4, xgb_model = sprintf(name, 2)), whole)
  }
  classes <- fit(cars_x, mtcars$cyl, objective = "multi:softprob", nrounds = 2)
  expect_same_model(
    fit(cars_x, mtcars$cyl, init_model = classes, nrounds = 2),
    fit(cars_x, mtcars$cyl, objective = "multi:softprob")
  )
})

test_that("a booster trains on after a reset", {
  for (device in devices) {
    dataset <- lb_dataset(x, y)
    dataset_only <- held()
    booster <- lb_booster(list(device = device), dataset)
    lb_update(booster, nrounds = 2)
    early <- lb_model(booster)
    expect_gt(sum(held()), sum(dataset_only))
    expect_identical(predict(booster, x), predict(early, x))

    lb_reset(booster)
    expect_identical(held(), dataset_only)
    expect_output(print(booster), "2 rounds, holding no")
    expect_error(lb_update(booster), class = "leanboost_invalid_state")
    for (round in 1:2) lb_update(booster, dataset)
    expect_same_model(booster, fit(x, y))
    expect_same_model(early, fit(x, y, nrounds = 2))

    resumed <- lb_update(lb_booster(init_model = early), dataset, nrounds = 2)
    expect_same_model(lb_reset(resumed), booster)
    lb_close(dataset)
    lb_reset(booster)
    expect_identical(held(), c(0, 0))
  }
  copy <- unserialize(serialize(booster, NULL))
  expect_error(predict(copy, x), "lb_model", class = "leanboost_invalid_state")
})

test_that("cross-validation averages the folds' own models", {
  dataset <- local_dataset(x, y)
  folds <- split(1:300, 1:3)
  cv <- lb_cv(list(), dataset, 3, folds = folds, prediction = TRUE, verbose = FALSE)
  log <- cv$evaluation_log
  expect_named(
    log, c("iter", "train_rmse_mean", "train_rmse_std", "test_rmse_mean", "test_rmse_std")
  )
  errors <- vapply(folds, function(rows) rmse(cv$cv_predict$pred[rows], y[rows]), 1)
  expect_equal(log$test_rmse_mean[3], mean(errors), tolerance = 1e-6)
  expect_output(print(cv), "3 folds, 3 rounds")

  before <- held()
  custom <- lb_cv(list(), dataset, 2,
    folds = folds, objective = squared_error, custom_metric = worst_error, prediction = TRUE,
    verbose = FALSE
  )
  worst <- vapply(folds, function(rows) max(abs(custom$cv_predict$pred - y)[rows]), 1)
  expect_equal(custom$evaluation_log$test_worst_mean[2], mean(worst))
  expect_error(lb_cv(list(), dataset, 2, objective = function(...) stop("mine")), "mine")
  expect_identical(held(), before)

  stopped <- lb_cv(list(seed = 1), dataset, 200, 3, early_stopping_rounds = 2, verbose = FALSE)
  expect_identical(stopped$early_stop$best_iteration, nrow(stopped$evaluation_log))
  expect_false(stopped$early_stop$stopped_by_max_rounds)
})

test_that("folds are seeded by R, stratified or grouped", {
  dataset <- local_dataset(iris[1:4], iris$Species)
  folds <- function(seed, ...) {
    withr::with_seed(seed, lb_cv(list(), dataset, 1, 5, verbose = FALSE, ...)$folds)
  }
  expect_identical(folds(1), folds(1))
  expect_false(identical(folds(1), folds(2)))
  for (fold in folds(1)) expect_identical(tabulate(iris$Species[fold]), rep(10L, 3))
  groups <- rep(letters[1:15], 10)
  expect_length(unlist(lapply(folds(1, groups = groups), function(f) unique(groups[f]))), 15)
})

test_that("a checkpoint's name needs its period, and a row's argument its dataset", {
  expect_error(leanboost(cars_x, cars_y, nrounds = 1, save_name = "a.lbm"), "needs 'save_period'")
  data <- lb_dataset(cars_x, cars_y)
  on.exit(lb_close(data))
  expect_error(lb_train(list(), data, 1, weights = cars_y), "goes with the data")
})
