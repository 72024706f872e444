# Trains with a fresh install in R_LIBS. The argument, cuda or cpu, is the build that it should be.
library(leanboost, lib.loc = .libPaths()[1])

model <- leanboost(Species ~ ., iris, nrounds = 10, device = "auto")
stopifnot(
  lb_build_info()$cuda == (commandArgs(trailingOnly = TRUE) == "cuda"),
  mean(predict(model, iris, type = "class") == iris$Species) > 0.95,
  lb_memory_usage()$host_bytes == 0
)
