test_that("parsnip fits and predicts through the engine", {
  skip_if_not_installed("parsnip")
  spec <- parsnip::boost_tree("regression", "leanboost", trees = 4, tree_depth = 2)
  fitted <- parsnip::fit(spec, Sepal.Length ~ ., iris)
  model <- fit(Sepal.Length ~ ., iris, max_depth = 2)
  expect_same_model(fitted$fit, model)
  expect_identical(predict(fitted, iris)$.pred, unname(predict(model, iris)))
  several <- parsnip::multi_predict(fitted, iris[1:3, ], trees = c(4, 2))$.pred[[3]]
  expect_identical(several$trees, c(2, 4))
  expect_identical(several$.pred[1], predict(lb_slice(model, 1, 2), iris)[[3]])

  two <- iris[51:150, ]
  fitted <- parsnip::fit(parsnip::set_mode(spec, "classification"), Species ~ ., two)
  expect_identical(levels(predict(fitted, two)$.pred_class), levels(iris$Species))
  probabilities <- predict(fitted, two, type = "prob")
  expect_identical(probabilities$.pred_versicolor, unname(predict(fitted$fit, two)))
  expect_equal(rowSums(probabilities), rep(1, 100))
})

test_that("tune_grid tunes the engine", {
  skip_if_not_installed("tune")
  withr::local_seed(1)
  spec <- parsnip::boost_tree(
    "classification", "leanboost",
    trees = tune::tune(), tree_depth = tune::tune(), mtry = 3
  )
  grid <- expand.grid(trees = c(1, 8), tree_depth = 1:2)
  tuned <- tune::tune_grid(spec, Species ~ ., rsample::vfold_cv(iris, 2), grid = grid)
  scores <- subset(tune::collect_metrics(tuned), .metric == "brier_class")
  expect_identical(scores$n, rep(2L, 4))
  expect_lt(max(scores$mean[scores$trees == 8]), min(scores$mean[scores$trees == 1]))
  expect_identical(held(), c(0, 0))
})

test_that("caret tunes the model", {
  skip_if_not_installed("caret")
  withr::local_seed(1)
  method <- lb_caret_model()
  grid <- transform(method$grid(len = 2)[1:4, ], nrounds = c(1, 10))
  control <- caret::trainControl("cv", 2, classProbs = TRUE, summaryFunction = caret::mnLogLoss)
  tuned <- suppressPackageStartupMessages(caret::train(iris[1:4], iris$Species,
    method = method, tuneGrid = grid, trControl = control, metric = "logLoss"
  ))
  expect_identical(tuned$bestTune$nrounds, 10)
  expect_gt(mean(predict(tuned, iris) == iris$Species), 0.95)
  expect_named(predict(tuned, iris, type = "prob"), levels(iris$Species))
  expect_identical(rownames(caret::varImp(tuned)$importance), names(iris)[1:4])
})
