# Usage: Rscript r_fits.R FOLDER
# Runs each fit of test_fits.py on the arrays in FOLDER.
library(leanboost)

setwd(commandArgs(trailingOnly = TRUE))
read <- function(name) readBin(name, "double", file.size(name) / 8)
y <- read("y")
x <- matrix(read("x"), nrow = length(y))
weight <- read("weight")
exposure <- read("exposure")
counts <- read("counts")
grade <- findInterval(y, c(-1, 1))
query <- (seq_along(y) - 1) %/% 20

first <- 1:300
sets <- function(label, ...) {
  train <- lb_dataset(x[first, ], label[first], ...)
  list(train = train, valid = lb_dataset(x[-first, ], label[-first], ref = train))
}
numbers <- sets(y, weight = weight[first])
classes <- sets(grade)

smooth <- function(preds, dtrain) {
  error <- preds - lb_getinfo(dtrain, "label")
  list(grad = error / (1 + abs(error)), hess = 1 / (1 + abs(error)))
}
worst <- function(preds, dtrain) {
  list(metric = "worst_error", value = max(abs(preds - lb_getinfo(dtrain, "label"))))
}
accuracy <- function(preds, dtrain) {
  list(metric = "accuracy", value = sum(preds == lb_getinfo(dtrain, "label")))
}
train <- function(params, data, ...) {
  lb_train(params, data$train, ..., evals = data["valid"], verbose = 0)
}

models <- list(
  custom_objective = train(list(), numbers, 5, objective = smooth, custom_metric = worst),
  custom_without_rounds = lb_train(list(max_depth = 2), numbers$train, objective = smooth),
  custom_in_one_call = leanboost(x, y, smooth, 5, weights = weight),
  early_stopping = train(list(eta = 0.8), numbers, 50, early_stopping_rounds = 3),
  custom_metric = train(list(objective = "multi:softmax", num_class = 3), classes, 50,
    custom_metric = accuracy, early_stopping_rounds = 3
  ),
  resumed = train(list(), numbers, 20,
    init_model = train(list(eta = 0.8), numbers, 12), early_stopping_rounds = 2
  ),
  queries_in_a_dataset = lb_train(list(), lb_dataset(x, grade, qid = query), 5),
  ranking = leanboost(x, grade, nrounds = 5, qid = query),
  offset = leanboost(x, counts, "count:poisson", 5, offset = exposure),
  automatic_offset = leanboost(x, counts, "count:poisson", offset = exposure, seed = 0),
  automatic_margin = leanboost(x, counts, "count:poisson", base_margin = exposure, seed = 0),
  groups = leanboost(x, y, holdout_groups = query, seed = 0)
)
for (name in names(models)) lb_save(models[[name]], paste0(name, ".model"))

save_scores <- function(name, ...) {
  cv <- lb_cv(list(eta = 0.8, seed = 4), numbers$train, ..., nfold = 3, verbose = FALSE)
  writeBin(unlist(cv$evaluation_log[-1], use.names = FALSE), paste0(name, ".scores"))
}
save_scores("cv", 30, early_stopping_rounds = 2)
save_scores("custom_cv", 4, objective = smooth, custom_metric = worst)
save_scores("automatic_cv")
