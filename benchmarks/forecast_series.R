# The default forecast of the last two years of public series, beside the seasonal naive forecast
# and Holt-Winters. Needs ggplot2. Exits with 1 if a target is missed.
#
#     Rscript benchmarks/forecast_series.R
library(leanboost)

# Holt-Winters cannot take a missing value, so the cities that have one are left out.
housing <- ggplot2::txhousing
cities <- do.call(cbind, split(housing$sales, housing$city))
cities <- ts(cities[, colSums(is.na(cities)) == 0], start = 2000, frequency = 12)

mean_absolute_errors <- function(series) {
  season <- frequency(series)
  h <- 2 * season
  known <- window(series, end = time(series)[NROW(series) - h])
  each <- lapply(seq_len(NCOL(known)), function(i) ts(as.matrix(known)[, i], frequency = season))
  smoothed <- function(one) predict(suppressWarnings(HoltWinters(one)), h)
  forecasts <- cbind(
    leanboost = predict(lb_forecast(known, h, nthread = 1))$forecast,
    seasonal_naive = unlist(lapply(each, function(one) rep(tail(c(one), season), 2))),
    holt_winters = unlist(lapply(each, smoothed))
  )
  colMeans(abs(forecasts - as.vector(tail(unclass(as.matrix(series)), h))))
}

report <- function(all) {
  errors <- t(sapply(all, mean_absolute_errors))
  print(signif(errors, 3))
  ratio <- exp(mean(log(errors[, "leanboost"] / errors[, "holt_winters"])))
  cat("Geometric mean of the error over Holt-Winters':", round(ratio, 2), "\n\n")
  all(errors[, "leanboost"] < errors[, "seasonal_naive"]) && ratio < 1.1
}

cities <- cities[, order(colnames(cities), method = "radix")]
own <- mget(c("co2", "AirPassengers", "UKgas"), inherits = TRUE)
met <- report(c(own, txhousing = list(cities)))
others <- c("nottem", "USAccDeaths", "UKDriverDeaths", "JohnsonJohnson", "ldeaths", "austres")
invisible(report(mget(others, inherits = TRUE)))
quit(status = as.integer(!met))
