#' Train round by round
#'
#' A booster is a model together with, while it trains, a training cache: margins, gradients,
#' histograms and device copies. `lb_reset()` frees the cache at once and keeps the trees; training
#' goes on, to the same bits, when `lb_update()` is given the data again.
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
  if (!is.null(data) || is.null(init_model)) {
    fit <- dataset_fit(params, data, evals, custom_metric, init_model)
    check_early_stopping(fit, validated = length(fit$evals) > 0L)
    return(new_booster(fit))
  }
  if (length(evals)) {
    refuse("'evals' needs 'data'.")
  }
  fit <- read_params(params, NULL, weighted = TRUE, check_function(custom_metric, "custom_metric"))
  fit$start <- as_start(init_model)
  fit$settings <- with_seed(fit$settings, fit$start)
  fit$spec <- fit$start$spec
  new_booster(fit)
}

new_booster <- function(fit) {
  booster <- list2env(
    list(
      custom = fit$custom, data = fit[["data"]], evals = fit[["evals"]], spec = fit$spec,
      stopped = FALSE
    ),
    parent = emptyenv()
  )
  class(booster) <- "lb_booster"
  booster$handle <- cpp_booster(fit$settings, fit$inputs, fit$start$handle)
  booster$sets <- cpp_booster_info(booster$handle)$sets
  booster
}

check_booster <- function(booster) {
  if (!inherits(booster, "lb_booster")) {
    refuse("'booster' must come from lb_booster().")
  }
  booster
}

# Returns the round's scores by name.
add_round <- function(booster) {
  step_round(booster$handle, booster$custom, booster$data)
  if (!length(booster$sets)) {
    return(NULL)
  }
  scores <- score_round(booster$handle, booster$custom, booster$sets, booster$evals)
  booster$stopped <- cpp_booster_record(booster$handle, scores)
  stats::setNames(scores$value, paste0(scores$set, "-", scores$metric, recycle0 = TRUE))
}

#' @rdname lb_booster
#' @param booster An `lb_booster`. `lb_update()`, `lb_reset()` and `lb_model()` also take a finished
#'   model, which they never change.
#' @param nrounds The number of rounds to add. Fewer are added if early stopping ends training.
#' @export
lb_update <- function(booster, data = NULL, nrounds = 1L, evals = list()) {
  check_count(nrounds, "nrounds")
  if (inherits(booster, "leanboost")) {
    return(lb_train(list(), data, nrounds, evals, verbose = FALSE, init_model = booster))
  }
  training <- cpp_booster_info(check_booster(booster)$handle)$training
  same_evals <- !length(evals) || identical(evals, booster$evals)
  if (!training || !same_evals || !(is.null(data) || identical(data, booster$data))) {
    attach_data(booster, data %||% booster$data, evals)
  }
  for (round in seq_len(nrounds)) {
    add_round(booster)
    if (booster$stopped) break
  }
  invisible(booster)
}

attach_data <- function(booster, data, evals) {
  if (is.null(data)) {
    raise("invalid_state", "This booster is not training. Give lb_update() its data again.")
  }
  evals <- check_evals(evals, "evals")
  cpp_booster_attach(booster$handle, new_inputs(check_dataset(data, "data")$handle, evals))
  booster$data <- data
  booster$evals <- evals
  booster$sets <- names(evals)
  booster$stopped <- FALSE
}

#' @rdname lb_booster
#' @export
lb_set_params <- function(booster, params = list(), ...) {
  cpp_booster_set_params(check_booster(booster)$handle, as_settings(c(params, list(...))))
  invisible(booster)
}

#' @rdname lb_booster
#' @export
lb_reset <- function(booster) {
  if (!inherits(booster, "leanboost")) {
    cpp_booster_reset(check_booster(booster)$handle)
    booster$data <- NULL
    booster$evals <- NULL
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
  new_model(cpp_booster_model(booster$handle, finish = FALSE), booster$spec)
}

#' @export
print.lb_booster <- function(x, ...) {
  info <- cpp_booster_info(x$handle)
  state <- if (info$training) "training" else "holding no training cache"
  cat("leanboost booster: ", info$rounds, " rounds, ", state, "\n", sep = "")
  invisible(x)
}
