#' Cross-validate
#'
#' The counterpart of `xgboost::xgb.cv()`. The folds share one dataset and take turns, so the run
#' needs the memory of one fit.
#'
#' @inheritParams lb_train
#' @param nrounds The number of rounds. Without it, each fold chooses its rounds and the parameters
#'   left unset from its own training rows, and keeps its last scores once it has finished.
#' @param nfold The number of folds. Under `has_time` the rows are cut into one more run than this,
#'   and each fold trains on all the rows before its own.
#' @param prediction Whether to return each row's prediction from the model that did not see it.
#' @param showsd Whether printed scores show their standard deviation over the folds.
#' @param metrics Metric names.
#' @param stratified Whether folds keep the shares of the classes. `"auto"` does when classifying,
#'   unless there are groups or `has_time`.
#' @param folds A list of each fold's test rows, in place of `nfold` and `stratified`. They must
#'   keep to any groups.
#' @param train_folds A list of each fold's training rows. By default, all the others or, under
#'   `has_time`, all the earlier ones.
#' @param groups One value per row; rows with equal values share a fold. They must not split
#'   the dataset's `holdout_groups`. Without it, those share a fold, as do the rows of a ranking
#'   group and copies of a row.
#' @param shuffle `FALSE` cuts the rows into folds in their order. Otherwise they are shuffled by
#'   the parameter `seed` or, without one, by R's generator.
#' @param ... Further parameters. The spelling `feval` is accepted.
#' @returns A list of class `lb_cv`: `evaluation_log` (each score's mean and standard deviation by
#'   round), `best_iteration` (the rounds at which the last metric's mean is best, to train for with
#'   `params`), `niter`, `nfeatures`, `params`, `folds`, `models` and, where they apply,
#'   `early_stop` and `cv_predict$pred`.
#' @examples
#' dataset <- lb_dataset(iris[1:4], iris$Species)
#' lb_cv(list(seed = 1), dataset, nrounds = 5, nfold = 3, verbose = FALSE)
#' lb_close(dataset)
#' @export
lb_cv <- function(params = list(), data, nrounds = NULL, nfold = 5L, prediction = FALSE,
                  showsd = TRUE, metrics = list(), objective = NULL, custom_metric = NULL,
                  stratified = "auto", folds = NULL, train_folds = NULL, verbose = TRUE,
                  print_every_n = 1L, early_stopping_rounds = NULL, maximize = NULL,
                  callbacks = list(), ..., groups = NULL, shuffle = TRUE) {
  dots <- list(...)
  request <- new_request(
    c(check_params(params), without(dots, "feval"), list(
      objective = objective, eval_metric = unlist(metrics),
      early_stopping_rounds = early_stopping_rounds, maximize = maximize
    )),
    check_dataset(data, "data"), nrounds, NULL,
    weighs = TRUE, metric_argument(custom_metric, dots)
  )
  request$training <- data$handle
  if (is.null(folds) && !is.null(train_folds)) {
    refuse("'train_folds' needs 'folds'.")
  }
  states_count <- is.null(folds) || !missing(nfold)
  options <- list(
    count = if (states_count) check_count(nfold, "nfold", 1L + is.null(folds), nrow(data)) else 0L,
    stratified = if (!identical(stratified, "auto")) check_flag(stratified, "stratified"),
    shuffle = check_flag(shuffle, "shuffle"), groups = groups,
    folds = check_folds(folds, "folds", nrow(data)),
    train_folds = check_folds(train_folds, "train_folds", nrow(data), length(folds))
  )
  check_flag(prediction, "prediction")
  callbacks <- all_callbacks(callbacks, verbose, print_every_n, show_sd = isTRUE(showsd))
  result <- run_folds(with_callbacks(request, callbacks), options, data, callbacks)
  if (prediction) {
    result$cv_predict <- list(pred = held_out_predictions(result, data, request$settings))
  }
  structure(result, class = "lb_cv")
}

check_folds <- function(folds, name, rows, count = length(folds)) {
  if (!is.null(folds) && (!is.list(folds) || !length(folds) || length(folds) != count)) {
    refuse("'", name, "' must be a list with one vector of row numbers per fold.")
  }
  if (!is.null(folds)) lapply(folds, function(fold) sort(check_rows(fold, name, rows)))
}

run_folds <- function(request, options, data, callbacks) {
  hooks <- callback_hooks(callbacks, NULL, data, NULL)
  state <- new.env()
  before_rounds <- function(nrounds) {
    hooks$before_training(1L, state$nrounds <- nrounds)
    hooks$before_iter(1L)
  }
  after_round <- function(iteration, scores) {
    hooks$after_iter(iteration, state$scores <- scores) ||
      (iteration < state$nrounds && hooks$before_iter(iteration + 1L))
  }
  run <- cpp_cross_validate(request, options, before_rounds, if (length(callbacks)) after_round)
  suffixed <- function(history, suffix) {
    lapply(history, function(series) replace(series, "metric", paste0(series$metric, suffix)))
  }
  result <- list(
    params = as_params(stating_seed(run$settings)), niter = run$rounds,
    best_iteration = run$best_rounds, nfeatures = ncol(data), folds = options$folds %||% run$folds,
    evaluation_log = evaluation_log(rbind(suffixed(run$mean, "_mean"), suffixed(run$sd, "_std"))),
    models = lapply(run$models, new_model, data$spec)
  )
  if (run$could_stop) {
    result$early_stop <-
      c(early_stop(run$best_rounds, run$mean), list(stopped_by_max_rounds = !run$stopped))
  }
  c(result, hooks$after_training(run$rounds, state$scores))
}

held_out_predictions <- function(cv, data, settings) {
  if (anyDuplicated(unlist(cv$folds))) {
    refuse("The folds share rows, so 'prediction' has no one value for those.")
  }
  options <- as.list(cpp_resource_settings(settings))
  result <- NULL
  for (k in seq_along(cv$folds)) {
    values <- as.matrix(unclass(do.call(predict, c(list(cv$models[[k]], data), options))))
    result <- result %||% array(NA_real_, dim(values), dimnames(values))
    result[cv$folds[[k]], ] <- values[cv$folds[[k]], ]
  }
  if (ncol(result) == 1L) result[, 1L] else result
}

#' @export
print.lb_cv <- function(x, ...) {
  cat("leanboost cross-validation: ", length(x$folds), " folds, ", x$niter, " rounds\n", sep = "")
  cat("Best round: ", x$best_iteration %||% x$early_stop$best_iteration, "\n", sep = "")
  if (!is.null(x$evaluation_log)) {
    print(utils::tail(x$evaluation_log), row.names = FALSE)
  }
  invisible(x)
}
