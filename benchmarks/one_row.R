# Prints the median seconds that predict() takes for one row. Called by timings.py.
# Usage: one_row.R LIBRARY FILE ROWS COLUMNS ROUNDS DEPTH RATE THREADS REPEATS
arguments <- commandArgs(trailingOnly = TRUE)
library_name <- arguments[1]
given <- as.list(as.numeric(arguments[-(1:2)]))
names(given) <- c("rows", "columns", "rounds", "depth", "rate", "threads", "repeats")
if (!requireNamespace(library_name, quietly = TRUE)) {
  message("R's ", library_name, " is not installed")
  quit(status = 1)
}

cells <- readBin(arguments[2], "double", given$rows * (given$columns + 1))
cells <- matrix(cells, nrow = given$rows, byrow = TRUE)
x <- cells[, -1]
model <- getExportedValue(library_name, library_name)(
  x, cells[, 1],
  nrounds = given$rounds, max_depth = given$depth, learning_rate = given$rate,
  nthreads = given$threads
)

rows <- lapply(1:500, function(i) x[i, , drop = FALSE])
seconds_per_row <- function(...) {
  start <- Sys.time()
  for (row in rows) predict(model, row)
  as.numeric(Sys.time() - start, units = "secs") / length(rows)
}
invisible(seconds_per_row())
cat(median(vapply(seq_len(given$repeats), seconds_per_row, numeric(1))))
