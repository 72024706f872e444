# Usage: Rscript r_side.R FOLDER DEVICE
# Trains each case of test_parity.py on the arrays in FOLDER, and predicts from
# Python's models.
library(leanboost)

arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
read <- function(name) readBin(name, "double", file.size(name) / 8)

y <- read("y")
x <- matrix(read("x"), nrow = length(y))
code <- read("code")
day <- read("day")
words <- c("pear", "caf\u00e9", "Apple", "fig", "plum", "\u6885")
word <- words[code + 1]
grade <- c("low", "mid", "top")[findInterval(y, c(-1, 1)) + 1]
sparse <- Matrix::Matrix(replace(x, is.na(x) | x < 0.5, 0), sparse = TRUE)
categories <- data.frame(
  a = x[, 1], text = word, factor = factor(word, rev(words))
)
dates <- data.frame(
  day = .Date(day),
  time = .POSIXct(day * 86400 + code * 3600, tz = "UTC"),
  span = as.difftime(code, units = "hours")
)

cases <- list(
  regression = list(x, y),
  binary = list(x, y > 0),
  integer_classes = list(x, as.integer(2 * code), objective = "multi:softprob"),
  multiclass = list(x, factor(grade)),
  weights = list(x, y, weights = read("weight")),
  categories = list(categories, y),
  automatic = list(categories, y),
  dates = list(dates, y),
  sparse = list(sparse, y),
  targets = list(x, cbind(y, code, deparse.level = 0)),
  sampling = list(
    x, y,
    subsample = 0.7, colsample_bynode = 0.5, learning_rate = 1 / 3, seed = 11,
    monotone_constraints = c(1, 0, -1, 0),
    interaction_constraints = list(1:2, 3:4)
  )
)

for (name in names(cases)) {
  case <- cases[[name]]
  fixed <- if (name == "automatic") list(seed = 0) else list(nrounds = 5)
  model <- do.call(leanboost, c(case, fixed, device = arguments[2]))
  lb_save(model, paste0(name, ".r.model"))
  from_python <- lb_load(paste0(name, ".python.model"))
  margins <- predict(from_python, case[[1]], type = "raw")
  writeBin(as.vector(margins), paste0(name, ".r.margins"))
}

for (name in c("regression", "multiclass", "categories")) {
  file <- lb_to_xgboost(lb_load(paste0(name, ".r.model")), paste0(name, ".r.json"), labels = FALSE)
  lb_save(lb_from_xgboost(file), paste0(name, ".r.imported"))
}
lb_save(lb_from_lightgbm("lightgbm.txt"), "lightgbm.r.imported")

panel <- data.frame(
  unique_id = words[(seq_along(y) - 1) %% 5 + 1], ds = .Date(7 * ((seq_along(y) - 1) %/% 5)),
  y = y, seen = x[, 1], word = word
)
forecaster <- lb_forecast(
  panel[panel$ds < 7 * 76, ], 4, 10,
  static_df = data.frame(unique_id = words, size = 1:6), static_features = "size",
  past_features = "seen", future_features = "word", quantiles = c(0.1, 0.9), nrounds = 5,
  device = arguments[2]
)
lb_save(forecaster$model, "forecast.r.model")
writeBin(unlist(predict(forecaster, panel)[-(1:2)], use.names = FALSE), "forecast.r.values")
