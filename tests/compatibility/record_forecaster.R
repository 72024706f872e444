# Adds R's forecaster, which forecasts the same, to the folder that record_forecaster.py made.
library(leanboost)
setwd(commandArgs(trailingOnly = TRUE))

panel <- read.csv("panel.csv")
panel$ds <- .POSIXct(panel$seconds, "Europe/Paris")
forecaster <- lb_forecast(
  panel[as.logical(panel$known), ], 4, 2,
  static_features = "floor", past_features = "visits", future_features = "sale",
  quantiles = c(0.1, 0.9), nrounds = 5, max_depth = 4
)
values <- as.vector(t(predict(forecaster, panel)[-(1:2)]))
stopifnot(identical(values, scan("forecaster.values", sep = ",", quiet = TRUE)))
saveRDS(forecaster, "forecaster.rds")
