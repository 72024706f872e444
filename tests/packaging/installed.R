# Trains with a fresh install in R_LIBS. The argument is its build: cpu, cuda or a CUDA version.
library(leanboost, lib.loc = .libPaths()[1])

model <- leanboost(Species ~ ., iris, nrounds = 10, device = "auto")
info <- lb_build_info()
stopifnot(
  commandArgs(trailingOnly = TRUE) %in% if (info$cuda) c("cuda", info$cuda_version) else "cpu",
  mean(predict(model, iris, type = "class") == iris$Species) > 0.95,
  lb_memory_usage()$host_bytes == 0
)
