sales <- function(times = seq(as.Date("2020-01-01"), by = "month", length.out = 40)) {
  steps <- seq_along(times)
  data.frame(
    unique_id = factor(rep(c("b", "a"), each = length(times)), c("b", "a")),
    ds = rep(times, 2), y = c(10 + sin(steps), 100 + 5 * cos(steps)), price = steps %% 3
  )
}

test_that("a forecaster gives a long frame, and survives saveRDS", {
  df <- sales()
  df$junk <- as.list(df$y)
  fit <- lb_forecast(df, 3, 8, quantiles = c(0.1, 0.9), nrounds = 30)
  forecast <- predict(fit)
  expect_named(forecast, c("unique_id", "ds", "forecast", "q0.1", "q0.9"))
  expect_identical(forecast$unique_id, factor(rep(c("a", "b"), each = 3), c("b", "a")))
  expect_identical(forecast$ds, rep(as.Date(c("2023-05-01", "2023-06-01", "2023-07-01")), 2))
  expect_equal(forecast$forecast, c(100 + 5 * cos(41:43), 10 + sin(41:43)), tolerance = 0.01)
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  expect_identical(predict(readRDS(path)), forecast)
  expect_identical(held(), c(0, 0))
})

test_that("times keep their type and their zone's clock", {
  start <- as.POSIXct("2023-10-01", tz = "Europe/Paris")
  cases <- list(
    1:32, seq(start, by = "DSTday", length.out = 32),
    start + 27 * 86400 + 3600 * 0:31
  )
  for (times in cases) {
    for (known in c(25, 30)) {
      fit <- lb_forecast(sales(times[1:known]), 32 - known, 3, nrounds = 1)
      expect_identical(predict(fit)$ds, rep(times[-(1:known)], 2))
    }
  }
})

test_that("validation equals a fit on the earlier rows, and the plan holds", {
  df <- sales()
  tested <- lb_forecast_cv(df, 3, 8, future_features = "price", nrounds = 5, n_windows = 1)
  early <- df[df$ds <= tested$cutoff[1], ]
  plan <- lb_forecast_plan(early, 3, 8, future_features = "price", nrounds = 5)
  lb_reset_peak_memory()
  fit <- lb_forecast(early, 3, 8, future_features = "price", nrounds = 5)
  expect_lte(lb_memory_usage()$peak_host_bytes, plan$host_bytes)
  expect_identical(predict(fit, df), tested[c("unique_id", "ds", "forecast")])
  withr::local_pdf(NULL)
  expect_identical(plot(fit, df, tested), tested)
  expect_error(plot(fit, df, tested, ids = "c"), "unlike 'c'")
})

test_that("bad input names its series", {
  refused <- function(df, message) {
    expect_error(lb_forecast(df, 3, 8), message, class = "leanboost_invalid_argument")
  }
  refused(sales()[-45, ], "series 'a' has a gap: after 2020-04-01 comes 2020-06-01")
  refused(sales()[c(1:80, 2), ], "series 'b' has two rows for 2020-02-01")
  refused(sales()[-3], "column 'y' is missing from df")
  refused(1:3, "must be a data frame")
})
