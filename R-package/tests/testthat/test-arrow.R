skip_if_not_installed("arrow")
skip_if_not_installed("dplyr")
withr::local_envvar(AWS_EC2_METADATA_DISABLED = "true")

clicks <- withr::with_seed(1, {
  rows <- 600
  data <- data.frame(
    a = replace(rnorm(rows), sample(rows, 50), NA), n = rpois(rows, 3),
    site = sample(c(letters, NA), rows, TRUE), kind = factor(sample(c("z", "y"), rows, TRUE)),
    day = as.Date("2024-01-01") + sample(30, rows, TRUE), w = runif(rows)
  )
  data$y <- data$n + (data$site %in% c("a", "k")) + (data$kind == "z") + rnorm(rows)
  data
})
features <- clicks[c("a", "n", "site", "kind", "day")]

local_files <- function(data = clicks, frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  parts <- split(data, cut(seq_len(nrow(data)), c(0, 1, 250, Inf)))
  for (i in seq_along(parts)) {
    arrow::write_parquet(parts[[i]], file.path(folder, paste0(i, ".parquet")), chunk_size = 200)
  }
  arrow::open_dataset(folder)
}

test_that("files give the model and the predictions of the data frame", {
  files <- local_files()
  expected <- fit(features, clicks$y, weights = clicks$w)
  for (device in devices) {
    expect_same_model(fit(files, "y", weights = "w", device = device), expected)
    expect_identical(predict(expected, files, device = device), unname(predict(expected, clicks)))
  }
  expect_same_model(fit(y ~ ., files, weights = "w"), expected)
  expect_same_model(fit(y ~ n + site, files), fit(y ~ n + site, clicks))
  expect_same_model(fit(arrow::arrow_table(features), clicks$y, weights = clicks$w), expected)
  expect_identical(held(), c(0, 0))

  dataset <- local_dataset(files, "y", weight = "w")
  in_memory <- local_dataset(features, clicks$y, weight = clicks$w)
  expect_identical(colnames(dataset), names(features))
  expect_identical(predict(expected, dataset), predict(expected, in_memory))
  scores <- function(data) lb_cv(list(seed = 1), data, 2, 2, verbose = FALSE)$evaluation_log
  expect_identical(scores(dataset), scores(in_memory))
})

test_that("stored targets are read as they are in memory", {
  high <- clicks$y > 4
  labels <- list(
    high, as.numeric(high), ifelse(high, "b", "B"), factor(ifelse(high, "a", "z"), c("z", "a")),
    stats::plogis(clicks$y - 4)
  )
  for (y in labels) {
    table <- arrow::arrow_table(n = clicks$n, y = y)
    expect_same_model(
      fit(table, "y", objective = "binary:logistic"),
      fit(clicks["n"], y, objective = "binary:logistic")
    )
  }
  ranked <- data.frame(n = clicks$n, y = as.integer(high), q = rep(1:60, each = 10))
  expect_same_model(
    fit(arrow::arrow_table(ranked), "y", qid = "q"), fit(ranked["n"], ranked$y, qid = ranked$q)
  )
  times <- data.frame(n = clicks$n, low = clicks$w, high = clicks$w + clicks$n)
  bounded <- function(x, low, high) {
    dataset <- local_dataset(
      x,
      label_lower_bound = low, label_upper_bound = high, feature_names = "m"
    )
    fit(dataset, objective = "survival:aft")
  }
  expect_same_model(
    bounded(arrow::arrow_table(times), "low", "high"), bounded(times["n"], times$low, times$high)
  )
})

test_that("a query is applied to each piece, and folders add columns", {
  step <- function(data) {
    dplyr::select(dplyr::mutate(dplyr::filter(data, w > 0.3), twice = 2 * a), twice, site, y)
  }
  expect_same_model(fit(y ~ ., step(local_files())), fit(y ~ ., step(clicks)))

  data <- clicks[order(clicks$site, na.last = NA), c("a", "y", "site")]
  data <- data[data$site < "d", ]
  folder <- withr::local_tempdir()
  arrow::write_dataset(data, folder, format = "feather", partitioning = "site")
  expect_same_model(fit(y ~ ., arrow::open_dataset(folder, format = "feather")), fit(y ~ ., data))

  expect_refused(fit(dplyr::arrange(local_files(), a), "y"), "only select, mutate and filter")
  expect_refused(fit(y ~ log(n), local_files()), "can only name columns")
})

test_that("the plan covers reading", {
  files <- local_files()
  plan <- lb_plan(files, "y", nrounds = 4)
  lb_reset_peak_memory()
  fit(files, "y", memory_limit = plan$min_host_bytes)
  expect_lte(lb_memory_usage()$peak_host_bytes, plan$min_host_bytes)
  in_memory <- lb_plan(y ~ ., clicks, nrounds = 4, max_depth = 1, max_bin = 4)
  streamed <- lb_plan(y ~ ., files, nrounds = 4, max_depth = 1, max_bin = 4)
  expect_gt(streamed$min_host_bytes, in_memory$min_host_bytes)
})

test_that("a file that differs, changes, breaks or goes is named", {
  files <- local_files()
  path <- files$files[3]
  dataset <- local_dataset(files, "y")
  model <- fit(dataset)
  expect_refused(fit(files, "click"), "no column 'click'")

  arrow::write_parquet(transform(clicks, n = as.character(n)), path)
  expect_refused(predict(model, dataset), "3.parquet' has changed")
  expect_refused(fit(files, "y"), "'n' is string in file '.*3.parquet', but int32")
  arrow::write_parquet(clicks[-1], path)
  expect_refused(fit(files, "y"), "3.parquet' has no column 'a'")
  writeLines("not Parquet", path)
  expect_error(fit(files, "y"), "3.parquet", class = "leanboost_file_error")
  unlink(path)
  expect_error(predict(model, dataset), "3.parquet.*not exist", class = "leanboost_file_error")
  lb_close(dataset)
  expect_identical(held(), c(0, 0))
})

test_that("partition folders have their type, and a CSV dataset the schema that it was given", {
  times <- as.POSIXct("2024-01-01 10:30", tz = "Europe/Oslo") + 0:1
  for (key in list(c(0.5, 2), c(1, 2^33), c(FALSE, TRUE), as.Date("2024-01-01") + 0:1, times)) {
    data <- data.frame(y = 1:40 + 0, key = rep(key, each = 20))
    folder <- withr::local_tempdir()
    arrow::write_dataset(data, folder, partitioning = "key")
    expect_same_model(fit(arrow::open_dataset(folder), "y"), fit(data["key"], data$y))
  }
  data <- data.frame(shop = rep(c("01", "2"), 20), y = 1:40 + 0)
  folder <- withr::local_tempdir()
  write.csv(data, file.path(folder, "a.csv"), row.names = FALSE)
  schema <- arrow::schema(shop = arrow::utf8(), y = arrow::float64())
  files <- arrow::open_dataset(folder, schema, format = "csv", skip = 1)
  expect_same_model(fit(files, "y"), fit(data["shop"], data$y))
})

test_that("an INT96 date may lie far ahead", {
  days <- as.POSIXct(c("2020-01-01", "2021-01-01", "9999-12-31"), tz = "UTC")
  data <- data.frame(until = rep(days, 20), y = rep(1:3 + 0, 20))
  file <- withr::local_tempfile()
  arrow::write_parquet(data, file, use_deprecated_int96_timestamps = TRUE)
  expect_same_model(fit(arrow::open_dataset(file), "y"), fit(data["until"], data$y))
})
