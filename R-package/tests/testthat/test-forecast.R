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

test_that("the default forecast of R's own series follows their trends", {
  errors <- sapply(list(co2, AirPassengers, UKgas), function(series) {
    season <- frequency(series)
    known <- ts(head(series, -2 * season), start = start(series), frequency = season)
    forecasts <- cbind(
      own = predict(lb_forecast(known, 2 * season))$forecast,
      naive = as.vector(tail(known, season)),
      smoothed = as.vector(predict(HoltWinters(known), 2 * season))
    )
    colMeans(abs(forecasts - as.vector(tail(series, 2 * season))))
  })
  expect_true(all(errors["own", ] < errors["naive", ]))
  expect_lt(exp(mean(log(errors["own", ] / errors["smoothed", ]))), 1.1)
})

test_that("a ts, a frame with no id and dates as text are one and the same series", {
  forecast <- function(df) predict(lb_forecast(df, 3, nrounds = 3))
  df <- data.frame(ds = seq(as.Date("1974-01-01"), by = "month", length.out = 72), y = c(mdeaths))
  expected <- forecast(cbind(df, unique_id = 1))[-1]
  expect_identical(expected$ds, as.Date(c("1980-01-01", "1980-02-01", "1980-03-01")))
  expect_identical(forecast(df), expected)
  expect_identical(forecast(mdeaths), expected)
  expect_identical(forecast(transform(df, ds = format(ds))), expected)
  expect_identical(forecast(transform(df, ds = factor(format(ds, "%Y-%m")))), expected)
  expect_error(forecast(transform(df, ds = format(ds, "%d/%m/%Y"))), "the text '01/01/1974'")
  both <- forecast(cbind(mdeaths, fdeaths))
  expect_identical(both$unique_id, rep(c("fdeaths", "mdeaths"), each = 3))
})

test_that("a ts that has no dates keeps its own times", {
  weekly <- ts(sin(1:60), start = 2020.5, frequency = 365.25 / 7)
  fit <- lb_forecast(window(weekly, end = time(weekly)[50]), 3, nrounds = 2)
  expect_equal(predict(fit)$ds, c(time(weekly))[51:53])
  expect_equal(predict(fit, newdata = weekly, h = 1)$ds, 2020.5 + 60 * 7 / 365.25)
  expect_equal(predict(lb_forecast(Nile, 2, nrounds = 2))$ds, c(1971, 1972))
  expect_named(lb_forecast_cv(Nile, 2, nrounds = 2), c("ds", "cutoff", "y", "forecast"))
  withr::local_pdf(NULL)
  expect_identical(plot(fit, weekly), predict(fit))
})

test_that("predict() takes another horizon and newer history, and nothing else", {
  df <- sales()
  early <- df$ds < as.Date("2023-01-01")
  fit <- lb_forecast(df[early, ], 3, 8, nrounds = 30, differences = 1)
  expect_identical(fit$differences, 1L)
  expect_identical(predict(fit, h = 5)$forecast[c(1:3, 6:8)], predict(fit)$forecast)
  later <- predict(fit, newdata = df)
  expect_identical(later$ds[1], as.Date("2023-05-01"))
  expect_equal(later$forecast, c(100 + 5 * cos(41:43), 10 + sin(41:43)), tolerance = 0.02)
  expect_identical(predict(fit, newdata = df[!early, ]), later)
  expect_error(predict(fit, n.ahead = 5), "but not 'n.ahead'")
  expect_error(predict(fit, df), "newer history goes in newdata")
})

test_that("calendar features follow the wall clock when the clocks change", {
  times <- as.POSIXct("2023-10-20", tz = "Europe/Paris") + 3600 * 0:264
  df <- data.frame(ds = times, y = as.double(as.POSIXlt(times)$hour == 9))
  fit <- lb_forecast(head(df, -72), 72, 1, differences = integer(), nrounds = 20)
  expect_lt(max(abs(predict(fit)$forecast - tail(df$y, 72))), 0.05)
})
