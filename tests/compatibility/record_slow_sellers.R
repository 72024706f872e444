# Records a forecaster of slow sellers: `Rscript record_slow_sellers.R FILE`.
library(leanboost)

set.seed(1)
rates <- c(rep(0.4, 200), rep(0:1, c(170, 30)), rep(1:0, c(60, 140)), rep(0.4, 200))
sales <- data.frame(unique_id = rep(1:4, each = 200), ds = 1:200, y = rpois(800, rates))
forecaster <- lb_forecast(sales[sales$unique_id < 4, ], 5, 3, quantiles = 0.1, nrounds = 20)
saveRDS(
  list(
    forecaster = forecaster, sales = sales,
    own = predict(forecaster), newer = predict(forecaster, newdata = sales)
  ),
  commandArgs(trailingOnly = TRUE)
)
