# Records a forecaster of slow sellers: `Rscript record_slow_sellers.R FOLDER`.
library(leanboost)
setwd(commandArgs(trailingOnly = TRUE))

set.seed(1)
sales <- data.frame(unique_id = rep(1:4, each = 40), ds = 1:40, y = rpois(160, 0.4))
forecaster <- lb_forecast(sales[sales$unique_id < 4, ], 5, 3, quantiles = 0.1, nrounds = 20)
saveRDS(
  list(
    forecaster = forecaster, sales = sales,
    own = predict(forecaster), newer = predict(forecaster, newdata = sales)
  ),
  "slow_sellers.rds"
)
