# Prints the least seconds that a fit takes, and its test RMSE. Called by __main__.py.
# Usage: fit.R LIBRARY FOLDER COLUMNS ROUNDS DEPTH RATE THREADS
arguments <- commandArgs(trailingOnly = TRUE)
given <- as.list(as.numeric(arguments[-(1:2)]))
names(given) <- c("columns", "rounds", "depth", "rate", "threads")
read <- function(name) {
  path <- file.path(arguments[2], name)
  readBin(path, "double", file.size(path) / 8)
}
as_matrix <- function(name) matrix(read(name), ncol = given$columns, byrow = TRUE)
x <- as_matrix("X")
y <- read("y")

fit <- switch(arguments[1],
  lightgbm = function() {
    lightgbm::lgb.train(data = lightgbm::lgb.Dataset(x, label = y), params = list(
      objective = "regression", num_iterations = given$rounds, verbose = -1,
      max_depth = given$depth, num_leaves = 2^given$depth, learning_rate = given$rate,
      min_data_in_leaf = 1, lambda_l2 = 1, min_child_weight = 1, num_threads = given$threads
    ))
  },
  function() {
    getExportedValue(arguments[1], arguments[1])(x, y,
      nrounds = given$rounds, max_depth = given$depth, learning_rate = given$rate,
      nthreads = given$threads
    )
  }
)
seconds <- Inf
for (attempt in 1:3) {
  start <- Sys.time()
  model <- fit()
  seconds <- min(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
cat(seconds, sqrt(mean((predict(model, as_matrix("X_test")) - read("y_test"))^2)))
