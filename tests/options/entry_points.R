# Usage: Rscript entry_points.R FOLDER
# Makes each call of FOLDER/calls.json as entry_points.py does, and writes results.json.
library(leanboost)

setwd(commandArgs(trailingOnly = TRUE))
xgb <- as.list(lb_use_xgboost_names(3))
table <- utils::read.csv("table.csv")
numbers <- c("a", "b", "c", "d")
training <- 1:400
valid <- 401:600

features <- function(call, rows) {
  if (call$form == "frame") {
    return(table[rows, c(numbers, "kind")])
  }
  x <- unname(as.matrix(table[rows, numbers]))
  if (call$form == "sparse") Matrix::Matrix(x, sparse = TRUE) else x
}

targets <- function(call, rows) {
  given <- lapply(call$rows, function(column) table[rows, column])
  if (!is.null(given$group)) given$group <- rle(given$group)$lengths
  given
}

dataset <- function(call, rows, kind = lb_dataset) {
  do.call(kind, c(list(features(call, rows)), targets(call, rows), call$dataset))
}

last <- function(log, pattern = "^valid") {
  stats::na.omit(unlist(utils::tail(as.data.frame(log), 1L)[grep(pattern, names(log))]))
}

scored <- function(model) list(model, last(attr(model, "evaluation_log")))

train <- function(call, context, f = lb_train, kind = lb_dataset, ...) {
  evals <- list(valid = dataset(call, valid, kind))
  scored(f(call$params, dataset(call, training, kind), call$rounds, evals, verbose = 0, ...))
}

with_rounds <- function(call, rounds) replace(call, "rounds", list(rounds))

cv <- function(call, context, f = lb_cv, kind = lb_dataset) {
  data <- dataset(call, c(training, valid), kind)
  result <- f(call$params, data, call$rounds, nfold = 3, stratified = FALSE, verbose = FALSE)
  list(result$models[[3L]], last(result$evaluation_log, "^test.*mean$"))
}

fit <- function(call, context, f = leanboost) {
  given <- targets(call, training)
  y <- given[["label"]] %||% cbind(given$label_lower_bound, given$label_upper_bound)
  given <- given[!startsWith(names(given), "label")]
  names(given) <- sub("^weight$", "weights", names(given))
  scored(do.call(f, c(
    list(features(call, training), y, nrounds = call$rounds, monitor_training = FALSE),
    list(eval_set = list(valid = dataset(call, valid))), given, call$params, call$dataset
  )))
}

fit_formula <- function(call, context) {
  if (call$form != "frame" || is.null(call$rows[["label"]])) {
    return(fit(call, context))
  }
  formula <- stats::reformulate(c(numbers, "kind"), call$rows$label)
  columns <- lapply(call$rows[names(call$rows) != "label"], as.name)
  names(columns) <- sub("^weight$", "weights", names(columns))
  if (!is.null(columns$group)) columns$group <- targets(call, training)$group
  scored(do.call(leanboost, c(
    list(formula, table[training, ], nrounds = call$rounds, monitor_training = FALSE),
    list(eval_set = list(valid = dataset(call, valid))), columns, call$params, call$dataset
  )))
}

own_set <- function(call, context) {
  same <- vapply(names(call$params), function(name) {
    identical(call$params[[name]], context$params[[name]])
  }, NA)
  call$dataset <- c(call$dataset, call$params[!same])
  dataset(call, valid)
}

entry_points <- list(
  lb_train = train,
  `lb_train, automatic` = function(call, context) train(with_rounds(call, NULL)),
  `lb_train, continued` = function(call, context) {
    start <- train(with_rounds(context, 2))[[1L]]
    result <- train(call, init_model = start)
    # The log begins with the scores of the first call.
    if (max(attr(result[[1L]], "evaluation_log")$iter, 0) == 2) list(result[[1L]], NULL) else result
  },
  lb_booster = function(call, context) {
    booster <- lb_booster(call$params, dataset(call, training), list(valid = dataset(call, valid)))
    scored(lb_model(lb_reset(lb_update(booster, nrounds = call$rounds %||% 8))))
  },
  lb_cv = cv,
  leanboost = fit,
  `leanboost, formula` = fit_formula,
  lb_forecast = function(call, context) {
    frame <- cbind(table, y = table[[call$rows[["label"]] %||% "positive"]])
    others <- lapply(call$rows[names(call$rows) != "label"], function(column) 1)
    forecaster <- do.call(lb_forecast, c(
      list(frame[frame$ds < 95, ], 5, 1, future_features = c(numbers, "kind"), scaling = "none"),
      list(differences = integer(), nrounds = call$rounds), call$params, call$dataset, others
    ))
    list(predict(forecaster, frame[frame$ds >= 95, ])$forecast, NULL)
  },
  `lb_train, evaluation set` = function(call, context) {
    evals <- list(valid = own_set(call, context))
    model <- lb_train(context$params, dataset(context, training), context$rounds, evals)
    list(numeric(), scored(model)[[2L]])
  },
  `predict on a dataset` = function(call, context) {
    list(t(predict(train(context)[[1L]], own_set(call, context), type = "raw")), NULL)
  },
  xgb.train = function(call, context) train(call, context, xgb$xgb.train, xgb$xgb.DMatrix),
  xgb.cv = function(call, context) cv(call, context, xgb$xgb.cv, xgb$xgb.DMatrix),
  xgboost = function(call, context) fit(call, context, xgb$xgboost)
)

make <- function(job, number) {
  result <- entry_points[[job$entry]](job$call, job$context)
  exact <- function(values) as.list(sprintf("%a", values))
  if (!inherits(result[[1L]], "leanboost")) {
    return(list(values = exact(result[[1L]]), scores = exact(result[[2L]])))
  }
  suppressWarnings(lb_save(result[[1L]], file <- paste0(number, ".lbm"))) # of a formula's offset
  list(model = file, scores = exact(result[[2L]]))
}

jobs <- jsonlite::read_json("calls.json")
jobs <- lapply(jobs, function(job) {
  groups <- job$call$params$interaction_constraints
  job$call$params$interaction_constraints <- if (length(groups)) lapply(groups, unlist)
  job
})
results <- Map(function(job, number) {
  utils::capture.output(result <- tryCatch(
    make(job, number),
    leanboost_error = function(error) list(refusal = conditionMessage(error))
  ))
  result
}, jobs, seq_along(jobs))

takes_options <- function(name) any(c("params", "...") %in% names(formals(get(name))))
exports <- Filter(takes_options, getNamespaceExports("leanboost"))
jsonlite::write_json(list(results = results, exports = exports), "results.json", auto_unbox = TRUE)
