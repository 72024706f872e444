test_that("every container of the same numbers gives the same model", {
  x <- round(cars_x)
  x[3, 2] <- NA
  integers <- array(as.integer(x), dim(x), dimnames(x))
  model <- fit(x, cars_y)
  same <- function(features) {
    expect_same_model(fit(features, cars_y), model)
    expect_identical(unname(predict(model, features)), unname(predict(model, x)))
  }
  same(integers)
  same(as.data.frame(x))
  same(as.data.frame(integers))
  expect_identical(lb_trees(fit(x > 5, cars_y)), lb_trees(fit((x > 5) + 0, cars_y)))
  skip_if_not_installed("tibble")
  same(tibble::as_tibble(x))
  skip_if_not_installed("data.table")
  same(data.table::as.data.table(x))
})

test_that("every kind of Matrix gives the dense model", {
  skip_if_not_installed("Matrix")
  x <- with(random_table(40), x * (x > 0.6))
  y <- rowSums(x)
  sparse <- Matrix::Matrix(x, sparse = TRUE)
  kinds <- list(
    sparse, methods::as(sparse, "RsparseMatrix"), methods::as(sparse, "TsparseMatrix"),
    sparse > 0, methods::as(sparse, "nMatrix"), Matrix::Matrix(x, sparse = FALSE),
    Matrix::tcrossprod(sparse), Matrix::tril(Matrix::tcrossprod(sparse)), Matrix::Diagonal(40),
    methods::as(rep(1:4, 10), "indMatrix")
  )
  for (features in kinds) {
    dense <- as.matrix(features) + 0
    model <- fit(dense, y)
    expect_same_model(fit(features, y), model)
    expect_identical(predict(model, features), predict(model, dense))
  }
  model <- fit(x, y)
  expect_identical(predict(model, methods::as(x[1, ], "sparseVector")), predict(model, x[1, ]))
  expect_identical(lb_trees(fit(sparse, y, missing = 0)), lb_trees(fit(replace(x, x == 0, NA), y)))
})

test_that("columns are matched by name", {
  model <- fit(mtcars[-1], cars_y)
  expected <- predict(model, mtcars[-1])
  extra <- transform(rev(mtcars), name = rownames(mtcars))
  extra$nested <- as.list(1:32)
  expect_identical(predict(model, extra), expected)
  expect_identical(predict(model, cars_x[, 10:1]), expected)
  expect_identical(predict(model, unname(cars_x)), unname(expected))
  expect_identical(predict(model, cars_x[1, 10:1]), unname(expected[1]))
  renamed <- setNames(mtcars[-1], letters[1:10])
  expect_identical(predict(model, renamed, validate_features = FALSE), expected)
  expect_refused(predict(model, mtcars[-6]), "wt")
  expect_refused(predict(model, cbind(cars_x, wt = 1)), "wt")
  expect_refused(fit(cbind(cars_x, wt = 1), cars_y), "wt")
  expect_refused(fit(extra, cars_y), "nested")
})

test_that("levels are matched by label, and an unseen one is missing", {
  level <- rep(c("b", "a", "c", NA), 10)
  y <- rep(c(1, 5, 9, 20), 10)
  model <- fit(data.frame(level), y, nrounds = 30)
  reordered <- factor(level, c("z", "c", "a", "b"))
  expect_same_model(fit(data.frame(level = reordered), y, nrounds = 30), model)
  expect_same_model(fit(data.frame(level = addNA(factor(level))), y, nrounds = 30), model)
  expect_same_model(fit(cbind(level), y, nrounds = 30), model)
  new <- data.frame(level = factor(c("c", "a", "new", NA)))
  expect_equal(unname(predict(model, new)), c(9, 5, 20, 20), tolerance = 0.01)
  expect_identical(predict(model, data.frame(level = NA))[[1]], predict(model, new)[[4]])
})

test_that("text is matched whatever its encoding", {
  utf8 <- rep(c("caf\u00e9", "na\u00efve", "plain"), 10)
  latin1 <- iconv(utf8, "UTF-8", "latin1")
  frame <- function(values, name) setNames(data.frame(values), name)
  y <- rep(c(1, 5, 9), 10)
  model <- fit(frame(utf8, utf8[1]), y)
  expect_same_model(fit(frame(c(latin1[1:15], utf8[16:30]), latin1[1]), y), model)
  expect_identical(predict(model, frame(latin1, latin1[1])), predict(model, frame(utf8, utf8[1])))
  expect_identical(variable.names(model), utf8[1])
  expect_identical(levels(predict(fit(y, latin1), y, "class")), utf8[1:3])
  Encoding(utf8) <- "bytes"
  expect_refused(fit(frame(utf8, "a"), y), "bytes")
})

test_that("unmarked text is read in the locale's own encoding", {
  skip_if_not(l10n_info()[["UTF-8"]])
  marked <- rep(c("caf\u00e9", "plain"), 10)
  unmarked <- `Encoding<-`(marked, "unknown")
  y <- rep(c(1, 5), 10)
  expect_same_model(fit(data.frame(a = unmarked), y), fit(data.frame(a = marked), y))
})

test_that("times with no zone of their own match text only where local time is UTC", {
  text <- rep(c("2024-01-01 06:00:00", "2024-01-01 18:00:00"), 10)
  model <- fit(data.frame(t = text), rep(c(1, 5), 10))
  withr::local_timezone("UTC")
  expected <- predict(model, data.frame(t = text))
  expect_identical(predict(model, data.frame(t = as.POSIXct(text))), expected)
  withr::local_timezone("Europe/London")
  expect_refused(predict(model, data.frame(t = as.POSIXct(text))), "zone")
})

test_that("dates, times and durations are seconds", {
  days <- 19000 + 1:40
  y <- sin(days)
  time <- as.POSIXct(days * 86400, tz = "Asia/Tokyo")
  model <- fit(data.frame(t = time), y)
  seconds <- data.frame(t = days * 86400)
  expect_identical(lb_trees(model), lb_trees(fit(seconds, y)))
  expect_identical(predict(model, seconds), predict(fit(seconds, y), data.frame(t = time)))
  fit_to <- function(column) fit(`[[<-`(seconds, "t", value = column), y)
  for (column in list(.Date(days), .Date(as.integer(days)), time, as.POSIXlt(time))) {
    expect_same_model(fit_to(column), model)
  }
  lasting <- fit_to(as.difftime(days, units = "days"))
  expect_identical(lb_trees(lasting), lb_trees(model))
  expect_same_model(fit_to(as.difftime(days * 24, units = "hours")), lasting)
  expect_refused(predict(model, data.matrix(data.frame(t = .Date(days)))), "not seconds")
})

test_that("close values stay apart", {
  y <- rep(c(0, 10), 20)
  learnt <- function(v) unname(predict(fit(data.frame(v), y, nrounds = 30), data.frame(v)))
  expect_equal(learnt(1 + y * 1e-13), y, tolerance = 0.01)
  expect_equal(learnt(rep(c(-Inf, Inf), 20)), y, tolerance = 0.01)
  expect_equal(predict(fit(y, 1e9 + y / 100, nrounds = 30), y) - 1e9, y / 100, tolerance = 0.01)
  skip_if_not_installed("bit64")
  big <- bit64::as.integer64("4611686018427387904") + as.integer(y / 10)
  expect_equal(learnt(big), y, tolerance = 0.01)
  expect_equal(learnt(bit64::as.integer64(ifelse(y > 0, NA, 1))), y, tolerance = 0.01)
})

test_that("a missing value in a column that had none follows the heavier child", {
  for (light in c(-1, 1)) {
    x <- rep(c(light, 0), c(10, 30))
    model <- fit(x, x)
    expect_identical(predict(model, NA_real_), predict(model, 0))
  }
})

test_that("rows of weight zero have no influence", {
  table <- random_table()
  kept <- seq_len(300) %% 3 != 0
  expect_same_model(
    fit(table$x, table$y, weights = as.numeric(kept)),
    fit(table$x[kept, ], table$y[kept], weights = rep(1, 200))
  )
})

test_that("bad rows are errors that name the argument and the row", {
  expect_refused(fit(cars_x, replace(cars_y, 7, NA)), "y.*7")
  expect_refused(fit(cars_x, replace(cars_y, 7, Inf)), "y.*7")
  expect_refused(fit(cars_x, replace(factor(mtcars$am), 7, NA)), "y.*7")
  expect_refused(fit(cars_x, cars_y, weights = replace(cars_y, 5, -1)), "weights.*5")
  expect_refused(fit(cars_x, cars_y, weights = 0 * cars_y), "weights")
  expect_refused(fit(cars_x, cars_y, weights = factor(cars_y)), "weights")
  expect_refused(fit(cars_x, cars_y, base_margin = replace(cars_y, 9, NA)), "base_margin.*9")
  expect_refused(fit(cars_x, cars_y[-1]), "31")
  expect_refused(fit(cars_x, rep("a", 32)), "class")
  expect_refused(fit(cars_x[0, ], numeric()), "rows")
  expect_refused(fit(cars_x), "'y'")
  expect_refused(fit(list(1, 2), 1:2), "'x'")
  expect_refused(fit(cars_x + 1i, cars_y), "complex")
  expect_identical(held(), c(0, 0))
})

test_that("a dataset is unaffected by later changes to its data", {
  x <- cars_x + 0
  dataset <- local_dataset(x, cars_y, weight = mtcars$gear)
  model <- lb_train(list(), dataset, 4)
  x[] <- 0
  gc()
  expect_identical(predict(model, dataset), unname(predict(model, cars_x)))
  expect_identical(dim(dataset), dim(cars_x))
  expect_identical(colnames(dataset), colnames(cars_x))
  expect_identical(lb_getinfo(dataset, "label"), cars_y)
  expect_identical(lb_getinfo(dataset, "weight"), mtcars$gear)
  expect_null(lb_getinfo(dataset, "base_margin"))
})
