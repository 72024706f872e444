test_that("a formula of plain columns gives the same model as x and y", {
  model <- fit(iris[-1], iris[[1]])
  expect_same_model(fit(Sepal.Length ~ ., iris), model)
  expect_same_model(fit(data = iris, formula = Sepal.Length ~ .), model)
  expect_identical(variable.names(fit(mpg ~ wt * hp + qsec - qsec, mtcars)), c("wt", "hp"))
  odd <- setNames(mtcars[1:2], c("y", "a b"))
  expect_identical(variable.names(fit(y ~ ., odd)), "a b")
  expect_refused(fit(~wt, mtcars), "response")
  expect_refused(fit(mpg ~ 1, mtcars), "no feature")
})

test_that("transformations are applied to new rows as they were in training", {
  breaks <- c(0, 3, 4, 10)
  helper <- function(x, depth) if (depth == 0) x else helper(x / breaks[2], depth - 1)
  model <- fit(
    mpg ~ scale(hp) + poly(disp, 2) + factor(cyl) + cut(wt, breaks) + helper(qsec, 2), mtcars,
    nrounds = 20
  )
  rm(breaks, helper)
  expect_identical(variable.names(model)[2:3], c("poly(disp, 2).1", "poly(disp, 2).2"))
  expect_true("factor(cyl)" %in% with(lb_trees(model), Feature[lengths(Levels) > 0]))
  model <- unserialize(serialize(model, NULL))
  expect_identical(predict(model, mtcars[c(3, 20), ]), predict(model, mtcars)[c(3, 20)])
  expect_identical(predict(model, mtcars[5, ]), predict(model, mtcars)[5])
  expect_named(predict(model, mtcars), rownames(mtcars))
  expect_refused(predict(model, mtcars[-4]), "'hp'")
})

test_that("rows with missing features are kept", {
  data <- airquality[!is.na(airquality$Ozone), ]
  expect_same_model(fit(Ozone ~ ., data), fit(data[-1], data$Ozone))
})

test_that("variables outside any data frame are features too", {
  size <- mtcars$wt
  model <- fit(cars_y ~ log(size))
  expect_refused(predict(model, mtcars), "'size'")
  expect_gt(cor(predict(model, data.frame(size)), cars_y), 0.9)
})

test_that("a model that goes on training keeps its transformations", {
  formula <- mpg ~ scale(hp) + poly(wt, 2)
  first <- fit(formula, mtcars)
  second <- fit(formula, mtcars[1:12, ], init_model = first)
  expect_identical(predict(second, mtcars, iteration_range = c(1, 4)), predict(first, mtcars))
  expect_true(all.equal(first, fit(formula, mtcars)))
})

test_that("a file and a checkpoint keep the formula", {
  half <- function(x, n = 2) if (n == 0) x else half(x / sqrt(2), n - 1)
  breaks <- c(0, 100, 200.5, Inf)
  formula <- mpg ~ poly(wt, 2) + half(disp) + cut(hp, breaks) + splines::ns(qsec, 2) +
    offset(log(cyl))
  file <- withr::local_tempfile()
  model <- fit(formula, mtcars, save_period = 2, save_name = file)
  for (again in list(lb_load(file), lb_load(bytes(model)), lb_load(bytes(lb_load(file))))) {
    expect_identical(predict(again, mtcars[3:9, ]), predict(model, mtcars[3:9, ]))
    expect_length(lb_attr(again), 0)
  }
  more <- lapply(list(model, file), function(start) {
    fit(formula, mtcars[1:20, ], init_model = start)
  })
  expect_same_model(more[[1]], more[[2]])
  dates <- fit(cars_x, as.Date("2024-01-01") + cars_y)
  expect_identical(predict(lb_load(bytes(dates)), cars_x), predict(dates, cars_x))
})

test_that("a file's formula runs other code only if it is trusted", {
  model <- fit(mpg ~ I(wt + nchar(Sys.getenv("HOME"))), mtcars)
  expect_refused(lb_load(bytes(model)), "calls 'Sys.getenv'")
  expect_identical(predict(lb_load(bytes(model), trust = TRUE), mtcars), predict(model, mtcars))
  plain <- fit(cars_x, cars_y)
  for (code in c("list(transforms = list(scope = stats::sd))", "(Sys.getenv)('HOME')", "1 +")) {
    lb_attr(plain, "R.code") <- code
    expect_error(lb_load(bytes(plain)), class = "leanboost_format_error")
  }
})

test_that("text that is not UTF-8 is refused in training", {
  skip_if_not(l10n_info()[["UTF-8"]])
  expect_refused(fit(cars_x, c("caf\xe9", "tea")[mtcars$vs + 1]), "not valid UTF-8 after 'caf'")
  expect_refused(fit(setNames(mtcars[2:3], c("dur\xe9e", "b")), cars_y), "name of column 1")
})

test_that("a formula's functions give predict() what they gave the fit, or are refused", {
  withr::local_package("Matrix")
  cuts <- c(2, 3)
  band <- function(x) {
    cuts <- c(-Inf, cuts, Inf)
    findInterval(x, cuts)
  }
  curve <- stats::approxfun(c(0, 400), c(0, 1))
  model <- fit(mpg ~ band(wt) + curve(hp) + rowMeans(cbind(disp, drat)), mtcars)
  plain <- with(mtcars, cbind(band(wt), curve(hp), (disp + drat) / 2))
  expect_equal(predict(model, mtcars), predict(fit(plain, cars_y), plain), ignore_attr = TRUE)
  expect_identical(predict(lb_load(bytes(model), trust = TRUE), mtcars), predict(model, mtcars))
  hidden <- function(x) x * get0("cuts", ifnotfound = 1)[1]
  expect_refused(fit(mpg ~ hidden(wt), mtcars), "cannot keep")
})

test_that("a row is predicted alike in any company, or the term is refused", {
  kept <- list(
    mpg ~ I(wt - mean(wt)), mpg ~ cut(wt, quantile(wt), include.lowest = TRUE),
    mpg ~ factor(cyl) + offset(hp / max(hp)), mpg ~ scale(wt) + relevel(factor(gear), "5")
  )
  for (formula in kept) {
    model <- fit(formula, mtcars)
    wanted <- predict(model, mtcars)[c(15L, 16L, 31L)]
    expect_identical(predict(model, mtcars[c(15L, 16L, 31L), ]), wanted)
    expect_identical(predict(lb_load(bytes(model)), mtcars[c(15L, 16L, 31L), ]), wanted)
  }
  cars <- transform(mtcars, cyl = factor(cyl))
  model <- fit(mpg ~ as.numeric(cyl) + I(cyl == "6"), cars)
  wanted <- predict(model, cars)[15:16]
  expect_identical(predict(lb_load(bytes(model)), droplevels(cars[15:16, ])), wanted)
  filled <- function(x) replace(x, x > 5.3, mean(x))
  expect_refused(fit(mpg ~ filled(wt), mtcars), "depends on the other rows")
  for (term in c("poly(wt, 2)[, 1]", "cut(wt, 4)", "base::scale(wt)", "hp + offset(cumsum(wt))")) {
    expect_refused(fit(stats::reformulate(term, "mpg"), mtcars), "depends on the other rows")
  }
})

test_that("a formula hides neither a marker of missing values nor a forgotten margin", {
  expect_refused(predict(fit(mpg ~ log(hp), mtcars), mtcars, missing = 110), "compute with 110")
  model <- leanboost(mpg ~ hp + offset(wt), mtcars, base_margin = qsec, nrounds = 2)
  expect_refused(predict(model, mtcars), "needs both")
  expect_length(predict(model, mtcars, base_margin = mtcars$qsec), 32L)
})

test_that("an extra column does not replace a formula's constant", {
  k <- 7
  model <- fit(mpg ~ I(wt / k), mtcars)
  expect_identical(predict(model, cbind(mtcars, k = 3)), predict(model, mtcars))
})

test_that("training on keeps a formula's constants", {
  k <- 7
  model <- fit(mpg ~ I(wt / k), mtcars)
  k <- 2
  for (start in list(model, lb_load(bytes(model)))) {
    longer <- fit(mpg ~ I(wt / k), mtcars, init_model = start)
    expect_identical(predict(longer, mtcars, iteration_range = c(1, 4)), predict(model, mtcars))
  }
})

test_that("a term may be NA in most rows", {
  expect_length(predict(fit(mpg ~ ifelse(carb > 4, log(wt), NA) + hp, mtcars), mtcars), 32L)
})

test_that("an offset does not replace two that are read from the data", {
  model <- leanboost(mpg ~ hp + offset(wt), mtcars, offset = drat, nrounds = 2)
  summed <- fit(mpg ~ hp + offset(wt + drat), mtcars, nrounds = 2)
  for (each in list(model, lb_load(bytes(model)))) {
    expect_identical(predict(each, mtcars), predict(summed, mtcars))
    expect_refused(predict(each, mtcars, offset = mtcars$drat), "both its offsets")
  }
})

test_that("an evaluation frame is scored as predict() would score it", {
  heavy <- mtcars[mtcars$wt > 3.4, ]
  model <- fit(mpg ~ hp + offset(wt - mean(wt)), mtcars, eval_set = heavy)
  logged <- utils::tail(attr(model, "evaluation_log")$eval_rmse, 1L)
  expect_equal(logged, sqrt(mean((predict(model, heavy) - heavy$mpg)^2)), tolerance = 1e-6)
  outside <- seq_len(32L)
  expect_refused(
    leanboost(mpg ~ hp, mtcars, weights = wt * outside, eval_set = mtcars, nrounds = 1),
    "no column 'outside'"
  )
})

test_that("an evaluation frame's response and margin are on the scale of training", {
  heavy <- mtcars[mtcars$wt > 3.4, ]
  logged <- function(model) utils::tail(attr(model, "evaluation_log")$eval_rmse, 1L)
  rmse <- function(errors) sqrt(mean(errors^2))
  model <- fit(scale(mpg) ~ hp, mtcars, eval_set = heavy)
  truth <- (heavy$mpg - mean(mtcars$mpg)) / sd(mtcars$mpg)
  expect_equal(logged(model), rmse(predict(model, heavy) - truth), tolerance = 1e-6)
  model <- leanboost(mpg ~ hp, mtcars, base_margin = wt - mean(wt), eval_set = heavy, nrounds = 3)
  predicted <- predict(model, heavy, base_margin = heavy$wt - mean(mtcars$wt))
  expect_equal(logged(model), rmse(predicted - heavy$mpg), tolerance = 1e-6)
  expect_refused(fit(rank(mpg) ~ hp, mtcars, eval_set = heavy), "depends on the other rows")
})

test_that("a term keeps the unit of a duration and the zone of a time", {
  noon <- as.POSIXct("2024-01-01 12:00", tz = "Asia/Tokyo")
  frame <- data.frame(start = noon, end = noon + 3600 * rep(2:9, 10), y = rep(1:8, 10))
  frame$taken <- frame$end - frame$start
  other <- rbind(frame[1:8, ], transform(frame[1, ], end = start + 60))
  units(other$taken) <- "mins"
  attr(other$end, "tzone") <- "UTC"
  formulas <- c(y ~ as.numeric(end - start), y ~ I(taken > 5), y ~ as.integer(format(end, "%H")))
  for (formula in formulas) {
    model <- leanboost(formula, frame, nrounds = 5)
    lb_save(model, path <- tempfile(fileext = ".lbm"))
    for (each in list(model, lb_load(path))) {
      expect_equal(unname(predict(each, other))[1:8], unname(predict(model, frame))[1:8])
    }
  }
})

test_that("a base_margin neither replaces a formula's offset nor adds to it unasked", {
  model <- fit(mpg ~ hp + offset(wt), mtcars)
  expect_refused(predict(model, mtcars, base_margin = mtcars$wt), "could replace the formula's")
  both <- predict(model, mtcars, base_margin = mtcars$wt, offset = mtcars$wt)
  expect_equal(both, predict(model, mtcars) + mtcars$wt)
})

test_that("an evaluation frame is not scored without an offset from outside the data", {
  outside <- mtcars$qsec
  expect_refused(
    leanboost(mpg ~ hp + offset(wt), mtcars, offset = outside, eval_set = mtcars, nrounds = 2),
    "lacks the 'offset'"
  )
})

test_that("margins that name the classes in another order are refused", {
  offset <- matrix(1:3, 150, 3, byrow = TRUE, dimnames = list(NULL, levels(iris$Species)))
  model <- fit(iris[1:4], iris$Species, offset = offset)
  expect_refused(predict(model, iris, offset = offset[, 3:1]), "in place of 'setosa'")
  expect_refused(fit(iris[1:4], iris$Species, offset = offset[, 3:1]), "must be in the order")
})

test_that("a finished model is updated with its class weights", {
  rows <- lb_dataset(mtcars["wt"], mtcars$am > 0)
  withr::defer(lb_close(rows))
  params <- list(class_weight = c(`TRUE` = 4))
  updated <- lb_update(lb_train(params, rows, 2), rows, 3)
  expect_equal(predict(updated, rows), predict(lb_train(params, rows, 5), rows))
})

test_that("a model's parameters, with its class weights, train it again", {
  model <- leanboost(iris[1:2], iris$Species, class_weight = c(virginica = 20), nrounds = 3)
  again <- leanboost(iris[1:2], iris$Species, params = attr(model, "params"), nrounds = 3)
  expect_equal(predict(again, iris), predict(model, iris))
})

test_that("an offset that is given twice counts twice, as in glm()", {
  fit <- leanboost(mpg ~ hp + offset(wt), mtcars, offset = wt, nrounds = 0)
  expected <- predict(glm(mpg ~ offset(wt), data = mtcars, offset = wt))
  expect_equal(predict(fit, mtcars), expected, tolerance = 1e-6)
})
