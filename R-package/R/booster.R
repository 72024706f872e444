#' Train round by round
#'
#' A booster is a model together with, while it trains, a training cache: margins, gradients,
#' histograms and device copies. `lb_reset()` frees the cache at once and ends the model as a fit
#' does, at its best round under early stopping. Training goes on when `lb_update()` is given the
#' data again: to the same bits, unless `match_total` has moved the intercept.
#'
#' A booster is a handle, like an environment: its copies are the same booster, and it does not
#' survive [saveRDS()]. `lb_model()` gives its trees so far as an ordinary value, which later rounds
#' do not change. [predict()][predict.leanboost] works on both.
#'
#' @inheritParams lb_train
#' @param data An [lb_dataset()]. `lb_booster()` needs none if it has `init_model`, and
#'   `lb_update()` needs none while the booster is training.
#' @param ... Further parameters.
#' @returns `lb_booster()` returns a handle of class `lb_booster`. `lb_update()`, `lb_set_params()`
#'   and `lb_reset()` return it invisibly. `lb_model()` returns a `leanboost` model, as does
#'   `lb_update()` when it is given one.
#' @examples
#' dataset <- lb_dataset(mtcars[-1], mtcars$mpg)
#' booster <- lb_booster(list(max_depth = 3), dataset)
#' for (round in 1:5) lb_update(booster)
#' lb_reset(booster)
#' predict(booster, mtcars[1:2, ])
#'
#' lb_set_params(booster, learning_rate = 0.1)
#' lb_update(booster, dataset, nrounds = 5)
#' lb_model(lb_reset(booster))
#' lb_close(dataset)
#' @export
lb_booster <- function(params = list(), data = NULL, evals = list(), objective = NULL,
                       custom_metric = NULL, init_model = NULL, ...) {
  params <- c(check_params(params), list(objective = objective, ...))
  metric <- check_function(custom_metric, "custom_metric")
  request <- new_request(params, data, 0L, init_model, weighs = TRUE, metric)
  # A dataset's weights last only while it is the training set.
  own <- names(request$settings) != "feature_weights" | "feature_weights" %in% names(params)
  booster <- new_booster(cpp_booster(request$start, request$settings[own]), request)
  if (!is.null(data) || length(evals) || is.null(init_model)) {
    use_datasets(booster, data, evals)
  }
  booster
}

new_booster <- function(handle, request) {
  fields <- intersect(c("functions", "custom", "datasets", "spec"), names(request))
  `class<-`(list2env(c(list(handle = handle), request[fields]), parent = emptyenv()), "lb_booster")
}

use_datasets <- function(booster, data, evals) {
  request <- new_request(list(), check_dataset(data, "data"), 0L, NULL, weighs = TRUE)
  request[c("functions", "spec")] <- list(booster$functions, booster$spec)
  request <- with_datasets(request, data, evals)
  cpp_booster_use(booster$handle, request)
  list2env(request[c("custom", "datasets", "spec")], booster)
}

check_booster <- function(booster) {
  if (is.null(booster)) {
    refuse("'booster' is NULL, as it is for a callback of lb_cv(), which cannot change its folds.")
  }
  if (!inherits(booster, "lb_booster")) {
    refuse("'booster' must come from lb_booster().")
  }
  booster
}

#' @rdname lb_booster
#' @param booster An `lb_booster`. `lb_update()`, `lb_reset()` and `lb_model()` also take a finished
#'   model, which they never change.
#' @param nrounds The number of rounds to add. Fewer are added if early stopping ends training.
#' @export
lb_update <- function(booster, data = NULL, nrounds = 1L, evals = list()) {
  check_count(nrounds, "nrounds")
  if (inherits(booster, "leanboost")) {
    weighing <- list(class_weight = attr(booster, "params")[["class_weight"]])
    return(lb_train(weighing, data, nrounds, evals, verbose = FALSE, init_model = booster))
  }
  info <- cpp_booster_info(check_booster(booster)$handle)
  held <- booster$datasets
  data <- data %||% held$data %||%
    raise("invalid_state", "This booster is not training. Give lb_update() its data again.")
  same <- identical(data, held$data) && (!length(evals) || identical(evals, held$evals))
  if (!info$training || !same) {
    use_datasets(booster, data, evals)
  }
  for (round in seq_len(nrounds)) {
    if (cpp_booster_step(booster$handle, booster$custom)) break
  }
  invisible(booster)
}

#' @rdname lb_booster
#' @export
lb_set_params <- function(booster, params = list(), ...) {
  handle <- check_booster(booster)$handle
  cpp_booster_set_params(handle, as_settings(c(params, list(...))))
  invisible(booster)
}

#' @rdname lb_booster
#' @export
lb_reset <- function(booster) {
  if (!inherits(booster, "leanboost")) {
    cpp_booster_reset(check_booster(booster)$handle)
    booster$datasets <- booster$custom <- NULL
  }
  invisible(booster)
}

#' @rdname lb_booster
#' @export
lb_model <- function(booster) {
  if (inherits(booster, "leanboost")) {
    return(booster)
  }
  if (!inherits(booster, "lb_booster")) {
    refuse("Expected a leanboost model or booster, not ", class(booster)[1L], ".")
  }
  new_model(cpp_booster_model(booster$handle), booster$spec)
}

#' @export
print.lb_booster <- function(x, ...) {
  info <- cpp_booster_info(x$handle)
  state <- if (info$training) "training" else "holding no training cache"
  cat("leanboost booster: ", info$rounds, " rounds, ", state, "\n", sep = "")
  invisible(x)
}
