table <- random_table()
x <- table$x
y <- table$y

policies <- withr::with_seed(1, {
  data <- data.frame(a = rnorm(2000), years = runif(2000, 0.1, 1), wt = sample(3, 2000, TRUE))
  transform(data, claims = rpois(2000, 0.1 * years * exp(0.3 * a)))
})
poisson <- list(objective = "count:poisson", max_depth = 2, learning_rate = 0.1)

test_that("an offset adds to an estimated intercept, however it is given", {
  model <- fit(claims ~ a + offset(log(years)), policies, params = poisson)
  predicted <- predict(model, policies)
  expect_equal(sum(predicted), sum(policies$claims), tolerance = 0.02)
  expect_equal(predict(model, transform(policies, years = 2 * years)), 2 * predicted)

  in_data <- fit(claims ~ a, policies, offset = log(years), params = poisson)
  expect_identical(predict(in_data, policies), predicted)
  exposure <- log(policies$years)
  plain <- fit(policies["a"], policies$claims, offset = exposure, params = poisson)
  expect_identical(lb_trees(model), lb_trees(plain))
  expect_identical(lb_to_xgboost(model, NULL), lb_to_xgboost(plain, NULL))
  expect_identical(predict(plain, policies, offset = exposure), predicted)
  expect_refused(predict(plain, policies), "offset")
  dataset <- local_dataset(policies["a"], policies$claims, offset = exposure)
  expect_identical(predict(lb_train(poisson, dataset, 4), dataset), unname(predicted))
})

test_that("a base margin replaces the intercept, unless the fit is automatic", {
  margin <- log(policies$years)
  total <- function(...) {
    model <- leanboost(policies["a"], policies$claims, base_margin = margin, params = poisson, ...)
    sum(predict(model, policies, base_margin = margin))
  }
  expect_equal(total(nrounds = 0), sum(policies$years))
  expect_equal(total(seed = 1), sum(policies$claims))
})

test_that("a formula call looks its arguments up in the data", {
  model <- fit(policies["a"], policies$claims, weights = 2 * policies$wt)
  twice <- 2
  expect_same_model(fit(claims ~ a, policies, weights = twice * wt), model)
  expect_same_model(fit(claims ~ a, policies, weights = 2 * policies$wt), model)
  wrapper <- function(given) leanboost(claims ~ a, policies, weights = given, nrounds = 4)
  expect_same_model(wrapper(2 * policies$wt), model)
  expect_s3_class(lb_plan(claims ~ a, policies, weights = wt), "lb_plan")
})

test_that("a data frame is an evaluation set beside a formula", {
  test <- policies[1501:2000, ]
  model <- fit(claims ~ scale(a) + offset(years), policies[1:1500, ], weights = wt, eval_set = test)
  error <- sqrt(weighted.mean((predict(model, test) - test$claims)^2, test$wt))
  expect_equal(attr(model, "evaluation_log")$eval_rmse[4], error, tolerance = 1e-6)

  flowers <- fit(Species ~ ., iris, eval_set = list(some = cbind(other = 1, iris[101:110, 5:1])))
  chance <- predict(flowers, iris[101:110, ])[, "virginica"]
  log <- attr(flowers, "evaluation_log")
  expect_equal(log$some_mlogloss[4], -mean(log(chance)), tolerance = 1e-6)
  expect_refused(fit(claims ~ a, policies, weights = wt, eval_set = test[-3]), "'wt'")
  expect_refused(fit(policies["a"], policies$claims, eval_set = test), "formula")
})

test_that("terms that other packages give a meaning are refused", {
  terms <- c("strata(wt)", "survival::strata(wt)", "cluster(wt)", "s(a)", "(1 | wt)")
  for (term in c(terms, "stats::offset(years)")) {
    expect_refused(fit(reformulate(c("a", term), "claims"), policies), "cannot be honoured")
  }
  s <- function(value) value^2
  expect_identical(variable.names(fit(claims ~ s(a) + I(a > 0 | wt > 1), policies))[1], "s(a)")
})

test_that("set.seed() decides the default fit", {
  default <- function(seed) withr::with_seed(seed, leanboost(x, y, learning_rate = 0.3))
  expect_same_model(default(1), default(1))
  expect_other_model(default(1), default(2))
})

test_that("early stopping keeps the rounds that were given", {
  start <- fit(x, y, nrounds = 60, eval_set = 1:200)
  model <- fit(x, y, nrounds = 50, eval_set = 1:200, early_stopping_rounds = 3, init_model = start)
  expect_gte(summary(model)$rounds, 60)
  expect_identical(attr(model, "early_stop")$best_iteration, summary(model)$rounds)
})

test_that("a custom metric's name tells its direction", {
  best <- function(name) {
    state <- list2env(list(calls = 0))
    rising <- function(...) list(metric = name, value = state$calls <- state$calls + 1)
    model <- fit(x, y, eval_set = 1:50, eval_metric = rising, early_stopping_rounds = 9)
    attr(model, "early_stop")$best_iteration
  }
  expect_identical(c(best("accuracy"), best("my_error")), c(4L, 1L))
  expect_refused(best("gap"), "maximize")
})

test_that("a custom objective of classes predicts probabilities", {
  logistic <- function(preds, dtrain) {
    p <- plogis(preds)
    list(grad = p - lb_getinfo(dtrain, "label"), hess = p * (1 - p))
  }
  own <- fit(x, y > 0.5, objective = logistic, max_depth = 2)
  expect_equal(predict(own, x), predict(fit(x, y > 0.5, max_depth = 2), x), tolerance = 1e-4)
})

test_that("queries and several labels mean the same inside a dataset", {
  relevance <- findInterval(y, c(0, 1))
  qid <- rep(1:30, each = 10)
  dataset <- local_dataset(x, relevance, qid = qid)
  expect_same_model(fit(dataset), fit(x, relevance, qid = qid))
  expect_same_model(lb_train(list(), dataset, 4), fit(dataset))
  expect_same_model(fit(local_dataset(x, x > 0.5)), fit(x, x > 0.5))
})

test_that("a time is learnt in seconds, and predicted in its own class", {
  day <- as.Date("2020-01-01") + round(100 * y)
  model <- fit(x, day, nrounds = 20)
  expect_s3_class(predict(model, x), "Date")
  expect_lt(mean(abs(as.numeric(predict(model, x) - day))), 30)
  in_seconds <- fit(x, 86400 * as.numeric(day), nrounds = 20)
  expect_identical(predict(model, x, "raw"), predict(in_seconds, x))
  wait <- predict(fit(x, as.difftime(y, units = "hours")), x)
  expect_equal(wait, as.difftime(predict(fit(x, y), x), units = "hours"), tolerance = 1e-5)
})

test_that("cross-validation names the rounds to train for", {
  dataset <- local_dataset(x, y)
  cv <- lb_cv(list(seed = 1), dataset, 40, 3, verbose = FALSE)
  expect_identical(cv$best_iteration, which.min(cv$evaluation_log$test_rmse_mean))

  first_fold <- function(labels) {
    params <- list(seed = 1, learning_rate = 0.3, max_depth = 2)
    lb_cv(params, local_dataset(x, labels), folds = list(1:100), verbose = FALSE)$models[[1]]
  }
  expect_same_model(first_fold(replace(y, 1:100, 0)), first_fold(y))
})

test_that("notes are saved with the model", {
  model <- plain <- fit(x, y, eval_set = 1:50)
  lb_attr(model, "owner") <- "pricing"
  expect_identical(lb_attr(lb_load(bytes(model))), c(owner = "pricing"))
  expect_null(lb_attr(plain, "owner"))
  lb_attr(model, "owner") <- NULL
  expect_true(all.equal(model, plain))
})

test_that("a training booster predicts its datasets as its model does", {
  dataset <- local_dataset(iris[1:4], iris$Species)
  booster <- lb_update(lb_booster(list(), dataset), nrounds = 2)
  for (type in c("response", "raw", "class")) {
    expect_identical(predict(booster, dataset, type), predict(lb_model(booster), dataset, type))
  }
  lb_reset(booster)
})

test_that("copies of a row, and hold-out groups, share a fold and a side", {
  twice <- local_dataset(rbind(x, x), c(y, y))
  for (fold in lb_cv(list(), twice, 1, verbose = FALSE)$folds) {
    expect_setequal(fold[fold > 300] - 300, fold[fold <= 300])
  }
  rounds <- function(...) summary(leanboost(..., learning_rate = 0.2, seed = 1))$rounds
  noise <- withr::with_seed(2, rnorm(300))
  expect_lt(rounds(rbind(x, x), c(noise, noise)), 20)

  users <- data.frame(x, user = rep(1:20, 15))
  state <- new.env()
  spy <- function(preds, dtrain) {
    state$held <- lb_getinfo(dtrain, "label")
    list(metric = "none", value = 0)
  }
  fit(user ~ ., users, holdout_groups = paste(user), eval_set = 0.25, eval_metric = spy)
  expect_identical(as.vector(table(state$held)), rep(15L, 5))
})

test_that("an automatic Tweedie fit predicts its training total", {
  cost <- withr::with_seed(1, rgamma(2000, 0.5 * policies$claims, scale = 50000))
  model <- leanboost(policies["a"], cost, "reg:tweedie", learning_rate = 0.2, seed = 1)
  expect_equal(sum(predict(model, policies)), sum(cost))
})
