debts <- function() {
  withr::local_seed(1)
  rows <- data.frame(debt = rnorm(500), z = rnorm(500))
  rows$y <- factor(ifelse(runif(500) < plogis(2 * rows$debt - 1), "default", "paid"))
  rows
}

test_that("parsnip takes the first level as the event unless told otherwise", {
  skip_if_not_installed("parsnip")
  trend <- function(...) {
    spec <- parsnip::boost_tree("classification", trees = 10)
    spec <- parsnip::set_engine(spec, "leanboost", monotone_constraints = c(1, 0), ...)
    ends <- data.frame(debt = c(-2, 2), z = 0)
    diff(predict(parsnip::fit(spec, y ~ ., debts()), ends, "prob")$.pred_default)
  }
  expect_gt(trend(), 0.5)
  expect_lte(trend(event_level = "second"), 0)
})

test_that("parsnip has ranges for engine arguments, and stop_iter needs no validation", {
  skip_if_not_installed("tune")
  spec <- parsnip::boost_tree("regression", trees = 50, stop_iter = 2, learn_rate = 0)
  tuned <- parsnip::set_engine(spec, "leanboost", lambda = tune::tune(), alpha = tune::tune())
  expect_named(dials::grid_regular(tune::extract_parameter_set_dials(tuned)), c("lambda", "alpha"))
  fitted <- parsnip::fit(parsnip::set_engine(spec, "leanboost", lambda = 7), mpg ~ ., mtcars)
  expect_identical(attr(fitted$fit, "params")$reg_lambda, 7)
  expect_identical(model_info(fitted$fit)$rounds, 1L)
})

test_that("parsnip fits censored regression", {
  skip_if_not_installed("parsnip")
  skip_if_not_installed("survival")
  lung <- survival::lung
  for (objective in c("survival:aft", "survival:cox")) {
    spec <- parsnip::boost_tree("censored regression", trees = 20, tree_depth = 2)
    spec <- parsnip::set_engine(spec, "leanboost", objective = !!objective)
    fitted <- parsnip::fit(spec, survival::Surv(time, status) ~ age + sex, lung)
    curves <- predict(fitted, lung[1:3, ], "survival", eval_time = c(100, 400))$.pred
    own <- predict(fitted$fit, lung[3, ], "survival", times = c(100, 400))
    expect_identical(curves[[3]]$.pred_survival, as.vector(own))
    times <- predict(fitted, lung, "time")$.pred_time
    linear <- predict(fitted, lung, "linear_pred")$.pred_linear_pred
    expect_gt(cor(times, linear, method = "spearman", use = "complete.obs"), 0.9)
  }
})

test_that("the mlr3 learners pass mlr3's own checks", {
  skip_if_not_installed("mlr3")
  withr::local_package("mlr3")
  withr::local_package("checkmate")
  withr::local_package("data.table")
  withr::local_seed(1)
  helpers <- new.env(parent = globalenv())
  folder <- system.file("testthat", package = "mlr3")
  for (file in list.files(folder, "^helper.*[.]R$", full.names = TRUE)) sys.source(file, helpers)
  for (key in c("regr.leanboost", "classif.leanboost")) {
    learner <- mlr3::lrn(key, nrounds = 10, min_child_weight = 0)
    helpers$expect_learner(learner)
    utils::capture.output(result <- helpers$run_autotest(learner))
    expect_true(result, info = result$error)
  }
})

test_that("vip, tidy() and DALEX explain a model", {
  model <- leanboost(y ~ ., cbind(debts(), unused = 1), nrounds = 5)
  skip_if_not_installed("vip")
  expect_identical(vip::vi(model)$Variable, c("debt", "z", "unused"))
  expect_identical(generics::tidy(model)$gain, c(lb_importance(model)$Gain, 0))
  skip_if_not_installed("DALEX")
  rows <- cbind(debts(), unused = 1)
  explainer <- DALEX::explain(model, rows[-3], as.numeric(rows$y == "paid"), verbose = FALSE)
  expect_identical(explainer$model_info$type, "classification")
  expect_gt(DALEX::model_performance(explainer)$measures$auc, 0.8)
})

test_that("shapviz takes the contributions", {
  skip_if_not_installed("shapviz")
  model <- leanboost(Species ~ ., iris, nrounds = 3)
  explained <- shapviz::shapviz(model, iris, interactions = TRUE)$virginica
  sums <- rowSums(shapviz::get_shap_values(explained)) + shapviz::get_baseline(explained)
  expect_equal(sums, predict(model, iris, "raw")[, "virginica"], ignore_attr = TRUE)
})

test_that("parsnip's offset() does not become a feature", {
  skip_if_not_installed("parsnip")
  spec <- parsnip::boost_tree("regression", engine = "leanboost", trees = 2)
  expect_error(parsnip::fit(spec, carb ~ hp + offset(log(wt)), mtcars), "as a feature")
})
