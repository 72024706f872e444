normals <- function(rows, columns) matrix(rnorm(rows * columns), rows)
rmse <- function(predicted, y) sqrt(mean((predicted - y)^2))
r_squared <- function(predicted, y) 1 - rmse(predicted, y)^2 / mean((y - mean(y))^2)
log_loss <- function(probability, y) -mean(log(ifelse(y, probability, 1 - probability)))

test_that("gamma holds over a wide range of means", {
  withr::local_seed(1)
  x <- normals(8000, 3)
  y <- rexp(8000) * exp(2 * (x[, 1] + x[, 2]))
  train <- 1:6000
  model <- fit(x[train, ], y[train], objective = "reg:gamma", nrounds = 100)
  ratio <- y[-train] / predict(model, x[-train, ])
  expect_lt(2 * mean(ratio - log(ratio) - 1), 2) # a constant has 9
})

test_that("targets in money units are learnt, with or without a round count", {
  withr::local_seed(1)
  x <- normals(1000, 3)
  price <- 3e5 + 5e4 * x[, 1]
  rent <- 1000 * exp(0.6 * x[, 1])
  for (rounds in list(list(nrounds = 100), list())) {
    predicted <- function(y, objective) {
      predict(do.call(leanboost, c(list(x, y, objective = objective, verbosity = 0), rounds)), x)
    }
    expect_gt(r_squared(predicted(price, "reg:pseudohubererror"), price), 0.98)
    expect_gt(r_squared(log1p(predicted(rent, "reg:squaredlogerror")), log1p(rent)), 0.98)
  }
})

test_that("rare classes need no penalty", {
  withr::local_seed(1)
  y <- c(1:40, sample(40, 2000, replace = TRUE, prob = (1:40)^-1.7))
  x <- normals(40, 6)[y, ] + normals(length(y), 6)
  train <- 1:1500
  model <- fit(
    x[train, ], factor(y)[train],
    nrounds = 30, learning_rate = 0.08, reg_lambda = 0, min_child_weight = 5e-6, subsample = 0.65
  )
  probabilities <- predict(model, x[-train, ])
  expect_lt(-mean(log(probabilities[cbind(seq_along(y[-train]), y[-train])])), 1.5) # from 1.9
})

test_that("a few huge labels leave other rows alone", {
  withr::local_seed(1)
  x <- cbind(normals(20000, 3), seq_len(20000) <= 5)
  y <- ifelse(x[, 4] == 1, 1e12, 2 * x[, 1] + rnorm(20000, sd = 0.3))
  new <- cbind(normals(20000, 3), 0)
  errors <- abs(predict(fit(x, y, nrounds = 130), new) - 2 * new[, 1])
  expect_lt(max(errors), 10)
  expect_lt(mean(errors), 0.15)
})

test_that("linear leaves hold on heavy-tailed columns", {
  withr::local_seed(1)
  x <- exp(3 * normals(10000, 4))
  y <- (rank(x[, 1]) + rank(x[, 2])) / 10000 + rnorm(10000, sd = 0.3) > 1
  model <- fit(x[1:2000, ], y[1:2000], nrounds = 30, max_depth = 3, linear_tree = TRUE)
  expect_lt(max(abs(predict(model, x, type = "raw"))), 15)
})

test_that("a few heavy rows get the cuts", {
  withr::local_seed(1)
  heavy <- seq_len(2e5) %in% sample(2e5, 1000)
  x <- matrix(runif(2e5) + 2 * heavy)
  model <- fit(x, heavy * sin(30 * x[, 1]), weights = ifelse(heavy, 10, 1e-4), nrounds = 30)
  new <- matrix(2 + runif(5000))
  expect_lt(rmse(predict(model, new), sin(30 * new[, 1])), 0.05)
})

test_that("a mostly missing column gets all its bins", {
  withr::local_seed(1)
  x <- matrix(ifelse(runif(2e5) < 0.006, runif(2e5), NA))
  y <- ifelse(is.na(x[, 1]), 0, sin(40 * x[, 1]))
  train <- 1:1e5
  model <- fit(x[train, , drop = FALSE], y[train], nrounds = 30)
  expect_gt(r_squared(predict(model, x[-train, , drop = FALSE]), y[-train]), 0.98)
})

test_that("thousands of levels are all learnt", {
  withr::local_seed(1)
  brand <- sample(8000, 110000, replace = TRUE)
  x <- data.frame(brand = factor(brand))
  y <- rnorm(8000)[brand] + rnorm(110000, sd = 0.5)
  train <- 1:1e5
  model <- leanboost(x[train, , drop = FALSE], y[train], verbosity = 0)
  expect_gt(r_squared(predict(model, x[-train, , drop = FALSE]), y[-train]), 0.75)
})

test_that("unique ids take no splits", {
  withr::local_seed(1)
  x <- data.frame(size = rnorm(2000), id = paste("row", 1:2000))
  expect_setequal(lb_trees(fit(x, x$size + rnorm(2000), nrounds = 20))$Feature, c("size", "Leaf"))
})

test_that("new users are predicted from the other columns", {
  withr::local_seed(1)
  users <- function(count, each, prefix) {
    user <- rep(seq_len(count), each = each)
    trait <- rnorm(count)
    x <- data.frame(normals(length(user), 3), user = paste(prefix, user))
    x$X1 <- x$X1 + trait[user]
    list(x = x, y = (trait + rnorm(count, sd = 0.5) > 0)[user])
  }
  known <- users(500, 8, "old")
  new <- users(3000, 1, "new")
  model <- leanboost(known$x, known$y, verbosity = 0)
  expect_warning(chances <- predict(model, new$x), "No row of column 'user'")
  expect_lt(log_loss(chances, new$y), 0.64) # a coin has 0.69
})

test_that("training on with some of the same rows leaks no label", {
  withr::local_seed(1)
  x <- data.frame(shop = as.character(sample(400, 20000, replace = TRUE)))
  y <- rnorm(20000)
  settings <- list(max_depth = 2, learning_rate = 0.2, target_statistics = 16, verbosity = 0)
  on_rows <- function(rows, ...) {
    lb_train(settings, local_dataset(x[rows, , drop = FALSE], y[rows]), nrounds = 30, ...)
  }
  start <- on_rows(1:1500)
  for (rows in list(1:1499, 1:700, 501:2000)) {
    more <- on_rows(rows, xgb_model = start)
    expect_lt(rmse(predict(more, x[-(1:3000), , drop = FALSE]), y[-(1:3000)]), 1.05)
  }
})

test_that("a wild label is named", {
  wild <- transform(faithful, waiting = replace(waiting, 1, 7900))
  expect_warning(leanboost(waiting ~ eruptions, wild), "A label is 7900")
})
