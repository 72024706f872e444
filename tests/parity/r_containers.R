# Usage: Rscript r_containers.R FOLDER...
# For each table of test_containers.py: trains on it in each of R's containers, and predicts each
# container with those models and Python's.
library(leanboost)

as_factors <- function(frame) {
  frame[names(frame) != "real"] <- lapply(frame[names(frame) != "real"], factor)
  frame
}

for (folder in commandArgs(trailingOnly = TRUE)) {
  setwd(folder)
  frame <- as.data.frame(arrow::read_parquet("plain.parquet"))
  y <- readBin("y", "double", nrow(frame))
  containers <- list(
    frame = frame, tibble = tibble::as_tibble(frame), table = data.table::as.data.table(frame),
    arrow = arrow::as_arrow_table(frame), files = arrow::open_dataset("plain.parquet"),
    factors = as_factors(frame), arrow_factors = arrow::as_arrow_table(as_factors(frame)),
    reversed = rev(as_factors(frame))
  )
  for (name in setdiff(names(containers), "reversed")) {
    lb_save(leanboost(containers[[name]], y, nrounds = 6), paste0("r_", name, ".model"))
  }
  for (file in list.files(pattern = "[.]model$")) {
    model <- lb_load(file)
    margins <- vapply(containers, function(x) unname(predict(model, x)), y)
    writeBin(as.vector(margins), sub("model$", "predicted", file))
  }
}
