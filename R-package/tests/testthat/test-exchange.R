skip_if_not_installed("jsonlite")

mixed_table <- function(rows = 300) {
  withr::local_seed(1)
  towns <- c("Ulm", "Bonn", "Aue", "Kiel", "Jena", "Hof")
  x <- data.frame(a = round(rnorm(rows), 1), town = factor(sample(towns, rows, TRUE), towns))
  y <- x$a + as.integer(x$town) %% 3 + rnorm(rows, sd = 0.2)
  x$a[1:30] <- NA
  x$town[21:50] <- NA
  list(x = x, y = y, classes = as.integer(cut(y, 3)) - 1L)
}

expect_agree <- function(a, b) testthat::expect_lt(max(abs(a - b) / pmax(abs(b), 1)), 1e-5)

test_that("a model survives XGBoost's format", {
  data <- mixed_table()
  file <- withr::local_tempfile(fileext = ".json")
  for (model in list(
    fit(data$x, data$y * 1e20), fit(data$x, factor(data$classes), num_parallel_tree = 2),
    fit(data$x, data$y > 1, target_statistics = 3), fit(data$x, data$y, gamma = 1e9, nrounds = 1)
  )) {
    moved <- lb_from_xgboost(lb_to_xgboost(model, file))
    expect_agree(predict(moved, data$x), predict(model, data$x))
    expect_same_model(lb_from_xgboost(lb_to_xgboost(model, NULL)), moved)
  }
  expect_identical(lb_xgboost_levels(model), list(town = levels(data$x$town)))
})

test_that("what cannot move is refused", {
  data <- mixed_table()
  expect_refused(lb_to_xgboost(fit(cars_x, cars_y, linear_tree = TRUE), NULL), "linear")
  expect_refused(lb_to_xgboost(fit(mpg ~ log(wt), mtcars), NULL), "transformations")
  model <- fit(data$x, data$y)
  json <- lb_to_xgboost(model, NULL)
  expect_refused(lb_from_xgboost(json, list(city = "Ulm")), "'city', which is not a column")
  expect_refused(lb_from_xgboost(json, list(NULL, "Ulm")), "'town' has only 1 levels")
  for (other in list(json[1:200], raw(), bytes(model), charToRaw("[1]"))) {
    expect_error(lb_from_xgboost(other), "not a", class = "leanboost_format_error")
  }
  absent <- file.path(tempfile(), "model.json")
  expect_error(lb_from_xgboost(absent), class = "leanboost_file_error")
  expect_error(lb_to_xgboost(model, absent), class = "leanboost_file_error")
  expect_identical(strict_json('{"NaN\\"":[NaN,-Infinity]}'), '{"NaN\\"":[null,-1e300]}')
})

test_that("models move to and from the xgboost package", {
  skip_if_not_installed("xgboost", "3.0.0")
  data <- mixed_table()
  labels <- lapply(data$x, levels)
  for (y in list(data$y, factor(data$y > 1), factor(data$classes))) {
    theirs <- xgboost::xgboost(data$x, y, nrounds = 4, nthreads = 1)
    for (source in list(theirs, xgboost::xgb.save.raw(theirs, "ubj"))) {
      expect_agree(predict(lb_from_xgboost(source, labels), data$x), predict(theirs, data$x))
    }
    ours <- fit(data$x, y)
    coded <- transform(data$x, town = factor(town, lb_xgboost_levels(ours)$town))
    exported <- xgboost::xgb.load.raw(lb_to_xgboost(ours, NULL, labels = FALSE))
    expect_agree(predict(exported, coded), predict(ours, data$x))
  }
  expect_warning(lb_from_xgboost(theirs), "no labels for column 'town'")
})

test_that("models come from the lightgbm package", {
  skip_if_not_installed("lightgbm", "4.0.0")
  data <- mixed_table()
  coded <- cbind(a = data$x$a, town = as.integer(data$x$town) - 1)
  params <- list(objective = "multiclass", num_class = 3, min_data_per_group = 5, num_threads = 1)
  training <- lightgbm::lgb.Dataset(coded, label = data$classes, categorical_feature = "town")
  theirs <- lightgbm::lgb.train(params, training, 4, verbose = -1)
  file <- withr::local_tempfile()
  lightgbm::lgb.save(theirs, file)
  for (source in list(theirs, file)) {
    ours <- lb_from_lightgbm(source, lapply(data$x, levels), first_code = 0)
    expect_agree(predict(ours, data$x), predict(theirs, coded))
  }
  writeLines(readLines(file, 20), file)
  expect_error(lb_from_lightgbm(file), "not a whole", class = "leanboost_format_error")
})

test_that("the factors of a model from R are read by their codes, or refused", {
  skip_if_not_installed("lightgbm")
  skip_if_not_installed("xgboost")
  teeth <- transform(ToothGrowth[-1], dose = factor(dose * 2))
  codes <- data.matrix(teeth)
  params <- list(
    objective = "regression", verbose = -1, min_data_in_leaf = 2, min_data_per_group = 2
  )
  data <- lightgbm::lgb.Dataset(codes, label = ToothGrowth$len, categorical_feature = 1:2)
  theirs <- lightgbm::lgb.train(params, data, 5)
  ours <- lb_from_lightgbm(theirs, lapply(teeth, levels))
  expect_equal(unname(predict(ours, teeth)), predict(theirs, codes), tolerance = 1e-6)
  expect_refused(predict(suppressWarnings(lb_from_lightgbm(theirs)), teeth), "in 'levels'")
  levels(teeth$supp)[[1L]] <- ""
  blank <- lb_from_lightgbm(theirs, lapply(teeth, levels))
  expect_equal(unname(predict(blank, teeth)), predict(theirs, codes), tolerance = 1e-6)
  one_more <- list(dose = c(levels(teeth$dose), "9"))
  expect_refused(lb_from_lightgbm(theirs, one_more), "from 0 or from 1")
  doses <- xgboost::xgb.DMatrix(teeth["dose"], ToothGrowth$len)
  theirs <- xgboost::xgb.train(list(nthread = 1), doses, 2)
  expect_refused(predict(suppressWarnings(lb_from_xgboost(theirs)), teeth), "in 'levels'")
})

test_that("an XGBoost model of data.matrix() is read with codes from 1", {
  skip_if_not_installed("xgboost")
  data <- data.frame(f = factor(rep(c("a", "b", "c", "d"), 50)))
  codes <- data.matrix(data)
  labels <- lapply(data, levels)
  trained <- function(y) {
    xgboost::xgb.train(list(nthread = 1), xgboost::xgb.DMatrix(codes, label = rep(y, 50)), 5)
  }
  theirs <- trained(c(0, 10, 20, 30))
  expect_agree(predict(lb_from_xgboost(theirs, labels), data), predict(theirs, codes))
  theirs <- trained(c(0, 10, 10, 10))
  expect_refused(lb_from_xgboost(theirs, labels), "Give 'first_code'")
  ours <- lb_from_xgboost(theirs, labels, first_code = 1)
  expect_agree(predict(ours, data), predict(theirs, codes))
})

test_that("a LightGBM model of a factor with NA keeps its codes", {
  skip_if_not_installed("lightgbm")
  params <- list(objective = "regression", verbose = -1, num_threads = 1)
  for (rare in list(NULL, "d")) {
    data <- data.frame(g = factor(c(rep(c("a", "b", "c", NA), 100), rare)))
    codes <- as.matrix(lightgbm::lgb.convert_with_rules(data)$data)
    y <- rep_len(c(10, 20, 30, 40), nrow(data))
    rows <- lightgbm::lgb.Dataset(codes, label = y, categorical_feature = 1L)
    theirs <- lightgbm::lgb.train(params, rows, 30)
    labels <- lapply(data, levels)
    if (length(rare)) expect_refused(lb_from_lightgbm(theirs, labels), "Give 'first_code'")
    ours <- lb_from_lightgbm(theirs, labels, first_code = if (length(rare)) 1)
    expect_agree(predict(ours, data), predict(theirs, codes))
  }
  expect_refused(lb_from_lightgbm(theirs, first_code = 1), "is for the 'levels'")
})

test_that("a classifier keeps its labels on import, and through xgb.save.raw()", {
  skip_if_not_installed("lightgbm")
  skip_if_not_installed("xgboost", "3.0")
  x <- data.matrix(iris[1:4])
  y <- factor(as.integer(iris$Species), 3:1)
  classes <- function(model) as.character(predict(model, x, type = "class"))
  theirs <- lightgbm::lightgbm(x, y, nrounds = 5, verbose = -1, num_threads = 1)
  expect_identical(classes(lb_from_lightgbm(theirs)), classes(theirs))
  theirs <- xgboost::xgboost(x, y, nrounds = 5, nthreads = 1)
  expect_identical(classes(lb_from_xgboost(theirs)), classes(theirs))
  xgb <- lb_use_xgboost_names(3)
  withr::defer(detach("leanboost:xgboost"))
  ours <- xgb$xgboost(x, y, nrounds = 5)
  expect_identical(classes(xgb$xgb.load.raw(xgb$xgb.save.raw(ours))), classes(ours))
})

test_that("what a model would misread or lose is refused", {
  targets <- as.matrix(mtcars[c("mpg", "hp")])
  x <- mtcars[c("wt", "cyl")]
  model <- leanboost(x, targets, nrounds = 2)
  swapped <- local_dataset(x, targets[, 2:1])
  expect_refused(leanboost(x, targets[, 2:1], nrounds = 1, init_model = model), "in the order")
  expect_refused(leanboost(x, targets, nrounds = 1, eval_set = swapped), "in the order")
  expect_refused(lb_train(list(), swapped, 1, init_model = model), "in the order")
  expect_refused(predict(model, x, level = 0.5), "needs type")
  model <- leanboost(mpg ~ wt + offset(cyl), mtcars, nrounds = 2)
  xgb <- lb_use_xgboost_names(3)
  withr::defer(detach("leanboost:xgboost"))
  expect_refused(xgb$xgb.save.raw(model), "offset")
})

test_that("a model of dates is exported only for a reader that is given seconds", {
  days <- data.frame(day = as.Date("1971-01-01") + 1:50)
  model <- lb_load(bytes(fit(days, 1:50)))
  expect_refused(lb_to_xgboost(model, NULL), "in seconds")
  back <- lb_from_xgboost(lb_to_xgboost(model, NULL, labels = FALSE))
  seconds <- transform(days, day = 86400 * as.numeric(day))
  expect_equal(predict(back, seconds), predict(model, days), tolerance = 1e-5)
  expect_refused(predict(back, days), "what unit")
})

test_that("a loaded model is not exported for factors whose codes it has lost", {
  skip_if_not_installed("jsonlite")
  x <- data.frame(gears = factor(mtcars$gear, c(5, 3, 4), c("z", "m", "a")))
  loaded <- lb_slice(lb_load(bytes(fit(x, cars_y))), 1, 2)
  expect_refused(lb_to_xgboost(loaded, NULL), "loaded from a file")
  codes <- cbind(gears = match(x$gears, lb_xgboost_levels(loaded)$gears) - 1)
  back <- suppressWarnings(lb_from_xgboost(lb_to_xgboost(loaded, NULL, labels = FALSE)))
  expect_equal(predict(back, codes), unname(predict(loaded, x)), tolerance = 1e-5)
})

test_that("a factor of 0 and 1 is not taken for the numbers that data.matrix() made of it", {
  skip_if_not_installed("xgboost")
  frame <- data.frame(wt = mtcars$wt, vs = factor(mtcars$vs))
  coded <- data.matrix(frame)
  rows <- xgboost::xgb.DMatrix(coded, label = mtcars$qsec)
  theirs <- xgboost::xgb.train(list(nthread = 1), rows, 5)
  ours <- lb_from_xgboost(theirs)
  expect_equal(unname(predict(ours, coded)), unname(predict(theirs, coded)), tolerance = 1e-5)
  expect_error(predict(ours, frame), "could be its labels or their codes")
})

test_that("no model is exported for factors whose codes it does not have", {
  skip_if_not_installed("jsonlite")
  skip_if_not_installed("arrow")
  streamed <- leanboost(arrow::arrow_table(warpbreaks), "breaks", nrounds = 2)
  expect_refused(lb_to_xgboost(streamed, NULL), "read in batches")
  text <- fit(data.frame(tension = as.character(warpbreaks$tension)), warpbreaks$breaks)
  expect_refused(lb_to_xgboost(text, NULL), "trained on text")
  went_on <- leanboost(warpbreaks[-1], warpbreaks$breaks, nrounds = 1, xgb_model = streamed)
  expect_refused(lb_to_xgboost(went_on, NULL), "read in batches")
  file <- lb_to_xgboost(fit(data.matrix(warpbreaks[-1]), warpbreaks$breaks), NULL)
  from_one <- lb_from_xgboost(file, lapply(warpbreaks[-1], levels), first_code = 1)
  expect_refused(lb_to_xgboost(from_one, NULL), "codes from 1")
  expect_identical(lb_xgboost_levels(from_one)$wool, c("(code 0)", "A", "B"))
})
