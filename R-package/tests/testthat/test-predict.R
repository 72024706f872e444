test_that("one output has XGBoost's shapes", {
  model <- fit(cars_x, factor(mtcars$am), nrounds = 3)
  for (rows in list(1:5, 1, integer())) {
    x <- cars_x[rows, , drop = FALSE]
    n <- length(rows)
    features <- c(colnames(x), "(Intercept)")
    expect_identical(names(predict(model, x)), rownames(x))
    expect_null(dim(predict(model, x)))
    expect_equal(predict(model, x), plogis(predict(model, x, "raw")))
    expect_identical(levels(predict(model, x, "class")), c("0", "1"))
    expect_length(predict(model, x, "class"), n)
    expect_identical(dim(predict(model, x, "leaf")), c(n, 3L))
    expect_identical(dimnames(predict(model, x, "contrib")), list(rownames(x), features))
    expect_identical(dim(predict(model, x, "interaction")), c(n, 11L, 11L))
  }
})

test_that("several classes have XGBoost's shapes", {
  model <- fit(iris[1:4], iris$Species, nrounds = 2)
  x <- iris[c(1, 51, 101, 150), ]
  names <- list(rownames(x), levels(iris$Species))
  features <- list(c(names(iris)[1:4], "(Intercept)"))
  expect_identical(dimnames(predict(model, x)), names)
  expect_identical(dim(predict(model, x[1, ])), c(1L, 3L))
  expect_identical(dim(predict(model, x[0, ], "contrib")), c(0L, 3L, 5L))
  expect_identical(predict(model, x, "class"), x$Species)
  expect_identical(dimnames(predict(model, x, "leaf")), list(names[[1]], NULL, names[[2]]))
  contributions <- predict(model, x, "contrib")
  interactions <- predict(model, x, "interaction")
  expect_identical(dimnames(contributions), c(names, features))
  expect_identical(dimnames(interactions), c(names, features, features))
  expect_equal(rowSums(contributions, dims = 2), predict(model, x, "raw"))
  expect_equal(rowSums(interactions, dims = 3), contributions)
})

test_that("leaves index the table of trees, by round, class and parallel tree", {
  model <- fit(iris[1:4], iris$Species, num_parallel_tree = 2, subsample = 0.5, seed = 1)
  leaves <- predict(model, iris, "leaf")
  expect_identical(dim(leaves), c(150L, 4L, 3L, 2L))
  at <- function(extent) slice.index(leaves, extent) - 1
  nodes <- lb_trees(model)
  values <- nodes$Value[match(paste0(at(2) * 6 + at(3) * 2 + at(4), "-", leaves), nodes$ID)]
  rest <- predict(model, iris, "raw") - apply(array(values, dim(leaves)), c(1, 3), sum)
  expect_lt(max(apply(rest, 2, sd)), 1e-12)
})

test_that("quantiles are named and never cross", {
  model <- fit(cars_x, cars_y, objective = "reg:quantileerror", quantile_alpha = c(0.1, 0.9))
  quantiles <- predict(model, cars_x)
  expect_identical(colnames(quantiles), c("q0.1", "q0.9"))
  expect_true(all(quantiles[, 1] <= quantiles[, 2]))
})

test_that("iteration_range counts from 1 and includes both ends", {
  model <- fit(cars_x, cars_y)
  short <- fit(cars_x, cars_y, nrounds = 2)
  expect_identical(predict(model, cars_x, iteration_range = c(1, 2)), predict(short, cars_x))
  expect_identical(predict(model, cars_x, iteration_range = "all"), predict(model, cars_x))
  expect_same_model(lb_slice(model, 1, 2), short)
  expect_identical(
    predict(model, cars_x, "leaf", iteration_range = c(2, 3)), predict(model, cars_x, "leaf")[, 2:3]
  )
  for (range in list(c(0, 2), c(3, 2), c(1, 5), 2, c(1, NA))) {
    expect_refused(predict(model, cars_x, iteration_range = range), "iteration_range")
  }
})

test_that("the spellings of xgb.train()'s models work", {
  dataset <- local_dataset(iris[1:4], as.integer(iris$Species) - 1)
  model <- lb_train(list(objective = "multi:softmax", num_class = 3), dataset, 4)
  expect_identical(unname(predict(model, iris[c(1, 51, 101), ])), c(0, 1, 2))
  expect_identical(predict(model, iris[c(1, 51, 101), ], "class"), factor(0:2))
  expect_equal(unname(rowSums(predict(model, iris, "prob"))), rep(1, 150))
  expect_identical(predict(model, iris, outputmargin = TRUE), predict(model, iris, "raw"))
  expect_identical(predict(model, iris, predcontrib = TRUE), predict(model, iris, "contrib"))
  expect_identical(
    predict(model, iris, predleaf = TRUE, iterationrange = 1:2, missing = NA),
    predict(model, iris, "leaf")[, 1:2, ]
  )
  expect_identical(dim(predict(fit(cars_x, cars_y), cars_x, strict_shape = TRUE)), c(32L, 1L))
  expect_refused(predict(model, iris, predleaf = TRUE, predcontrib = TRUE), "one type")
  expect_refused(predict(model, iris, approxcontrib = TRUE), "approxcontrib")
  expect_refused(predict(model, iris, "link"), "link")
  expect_refused(predict(fit(cars_x, cars_y), cars_x, "class"), "class")
})

test_that("importance sums the table of trees", {
  model <- fit(cars_x, cars_y)
  splits <- subset(lb_trees(model), Feature != "Leaf")
  importance <- lb_importance(model)
  gain <- sort(c(tapply(splits$Gain, splits$Feature, sum)), decreasing = TRUE)
  expect_equal(setNames(importance$Gain, importance$Feature), gain / sum(gain))
  expect_equal(importance$Frequency, as.vector(proportions(table(splits$Feature))[names(gain)]))
  expect_equal(lb_importance(model, trees = 2:3), lb_importance(lb_slice(model, 2, 3)))
  expect_identical(unique(lb_trees(model, trees = 2)$Tree), 1L)
  expect_output(print(summary(model)), paste0("4 trees.*", names(gain)[1]))
  empty <- fit(cars_x, cars_y, nrounds = 0)
  expect_identical(nrow(lb_trees(empty)), 0L)
  expect_output(print(summary(empty)), "0 trees")
  expect_equal(unname(predict(empty, cars_x)), rep(mean(cars_y), 32))
})

test_that("a flag cannot overrule the type that is asked for", {
  fit <- leanboost(cars_x, cars_y, nrounds = 2)
  expect_error(predict(fit, cars_x, type = "response", outputmargin = TRUE), "one type")
  expect_identical(predict(fit, cars_x, outputmargin = TRUE), predict(fit, cars_x, "raw"))
})
