table <- random_table()
x <- table$x
y <- table$y

test_that("folds follow time, and rows that break it are refused", {
  data <- local_dataset(x, y)
  cv <- lb_cv(list(has_time = TRUE), data, 2, nfold = 2, prediction = TRUE, verbose = FALSE)
  expect_equal(cv$folds, list(101:200, 201:300))
  expect_identical(is.na(cv$cv_predict$pred), seq_along(y) <= 100, ignore_attr = TRUE)
  expect_refused(fit(x, y, has_time = TRUE, eval_set = 1:50), "earlier rows only")
  expect_refused(fit(x, y, holdout_groups = seq_along(y) %% 5, eval_set = 1:50), "both sides")
})

test_that("class_weight weighs the rows of each class", {
  expected <- fit(iris[1:4], iris$Species, weights = c(1, 5, 1)[iris$Species])
  expect_same_model(fit(Species ~ ., iris, class_weight = c(versicolor = 5)), expected)
  high <- y > 1.5
  balanced <- ifelse(high, 0.5 / mean(high), 0.5 / mean(!high))
  expect_same_model(fit(x, high, class_weight = "balanced"), fit(x, high, weights = balanced))
  expect_refused(fit(x, y, class_weight = "balanced"), "for a classifier")
  expect_refused(fit(x, high, class_weight = c(1, 5)), "a name for each")
})

test_that("missing goes with a dataset, or with a call to predict()", {
  gaps <- replace(x, x > 0.8, NA)
  coded <- replace(x, x > 0.8, -999)
  model <- fit(gaps, y)
  expect_identical(predict(model, coded, missing = -999), predict(model, gaps))
  expect_identical(predict(model, local_dataset(coded, missing = -999)), predict(model, gaps))
})

test_that("a dataset passes on its objective, and refuses other parameters of training", {
  counts <- local_dataset(x, exp(y), objective = "count:poisson")
  expect_same_model(lb_train(list(), counts, 4), fit(x, exp(y), objective = "count:poisson"))
  expect_refused(lb_dataset(x, y, max_depth = 2), "not part of a dataset")
  expect_refused(lb_dataset(x, y, device = "cuda"), "not part of a dataset")
})

test_that("a custom objective sees the class weights", {
  logistic <- function(preds, rows) {
    p <- plogis(preds)
    weight <- lb_getinfo(rows, "weight")
    list(grad = (p - lb_getinfo(rows, "label")) * weight, hess = p * (1 - p) * weight)
  }
  high <- as.numeric(y > 1.5)
  weighed <- lb_train(list(), local_dataset(x, high, weight = 1 + 4 * high), 3, list(), logistic)
  model <- lb_train(list(class_weight = c(`1` = 5)), local_dataset(x, high), 3, list(), logistic)
  expect_identical(predict(model, x), predict(weighed, x))
})

test_that("an offset for predict() is counted once", {
  data <- data.frame(a = x[, 1], y = y, e = x[, 2])
  model <- fit(y ~ a, data, offset = e)
  expect_identical(predict(model, data, offset = data$e), predict(model, data))
  expect_equal(predict(model, data, offset = 0 * y), predict(model, data) - data$e)
  both <- fit(y ~ a + offset(e), data, offset = x[, 3])
  expect_refused(predict(both, data), "needs one")
  whole <- fit(data["a"], y, offset = data$e + x[, 3])
  expect_equal(predict(both, data, offset = x[, 3]), predict(whole, data, offset = data$e + x[, 3]))
})

test_that("a marker of missing values is not transformed", {
  expect_refused(fit(mpg ~ I(hp / 2), mtcars, missing = -999), "Make those cells NA")
})

test_that("feature weights follow their columns", {
  x <- mtcars[c("wt", "hp", "disp")]
  named <- list(feature_weights = c(disp = 1, hp = 0, wt = 0))
  used <- function(model) lb_importance(lb_model(model))[[1]]
  booster <- lb_booster(list(), local_dataset(x, mtcars$mpg))
  lb_update(lb_set_params(booster, named), nrounds = 2)
  expect_identical(used(booster), "disp")
  model <- lb_model(lb_reset(booster))
  turned <- lb_dataset(x[3:1], mtcars$mpg, feature_weights = c(1, 0, 0))
  expect_identical(used(lb_train(list(), turned, 2, init_model = model)), "disp")
  booster <- lb_update(lb_booster(list(), turned, init_model = model), nrounds = 2)
  expect_identical(used(booster), "disp")
  lb_update(booster, local_dataset(x, mtcars$mpg, feature_weights = c(0, 1, 0)), 1)
  expect_setequal(used(lb_reset(booster)), c("disp", "hp"))
  lb_close(turned)
  in_matrix <- cbind(c(disp = 1, hp = 0, wt = 0))
  expect_identical(used(fit(x, mtcars$mpg, feature_weights = in_matrix)), "disp")
})

test_that("a margin beside a dataset replaces only its own kind", {
  base <- mtcars$wt
  offset <- mtcars$cyl
  both <- local_dataset(cars_x, cars_y, base_margin = base, offset = offset)
  model <- lb_train(list(), both, 2)
  wanted <- unname(predict(model, cars_x, base_margin = base, offset = offset))
  with_base <- local_dataset(cars_x, base_margin = base)
  expect_identical(predict(model, with_base, offset = offset), wanted)
  expect_refused(predict(model, both, offset = offset), "both or neither")
})
