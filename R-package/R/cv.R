#' Cross-validate
#'
#' The counterpart of `xgboost::xgb.cv()`. The folds share one dataset and take turns, so the run
#' needs the memory of one fit.
#'
#' @inheritParams lb_train
#' @param nfold The number of folds.
#' @param prediction Whether to return each row's prediction from the model that did not see it.
#' @param showsd Whether printed scores show their standard deviation over the folds.
#' @param metrics Metric names.
#' @param stratified Whether folds keep the shares of the classes. `"auto"` does when classifying.
#' @param folds A list of each fold's test rows, in place of `nfold`.
#' @param train_folds A list of each fold's training rows. By default, all the others.
#' @param groups One value per row; rows with equal values share a fold. A ranking group's rows
#'   always do.
#' @param shuffle `FALSE` cuts the rows into folds in their order. Otherwise they are shuffled by
#'   the parameter `seed` or, without one, by R's generator.
#' @param ... Further parameters. The spelling `feval` is accepted.
#' @returns A list of class `lb_cv`: `evaluation_log` (each score's mean and standard deviation by
#'   round), `niter`, `nfeatures`, `params`, `folds`, `models` and, where they apply, `early_stop`
#'   and `cv_predict$pred`.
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
  fit <- dataset_fit(
    c(check_params(params), without(dots, "feval"), list(
      objective = objective, eval_metric = unlist(metrics),
      early_stopping_rounds = early_stopping_rounds, maximize = maximize
    )),
    data, NULL, either(custom_metric, dots[["feval"]], "custom_metric", "feval"), NULL
  )
  check_early_stopping(fit, validated = TRUE)
  prediction <- check_flag(prediction, "prediction")
  if (is.null(folds)) {
    if (!is.null(train_folds)) {
      refuse("'train_folds' needs 'folds'.")
    }
    folds <- draw_folds(fit, nfold, stratified, check_flag(shuffle, "shuffle"), groups)
  }
  folds <- check_folds(folds, "folds", nrow(data))
  if (!is.null(train_folds)) {
    train_folds <- check_folds(train_folds, "train_folds", nrow(data), length(folds))
  }
  callbacks <- c(
    as_callbacks(callbacks),
    if (check_flag(verbose, "verbose")) list(printing_callback(print_every_n, isTRUE(showsd)))
  )
  fit <- with_rounds(fit, nrounds)
  result <- run_folds(fit, folds, train_folds, fit$nrounds, callbacks)
  if (prediction) {
    result$cv_predict <- list(pred = held_out_predictions(result$models, folds, fit))
  }
  structure(result, class = "lb_cv")
}

draw_folds <- function(fit, count, stratified, shuffle, groups) {
  check_count(count, "nfold", 2, nrow(fit$data))
  if (identical(stratified, "auto")) {
    classifies <- predicts_classes(setting(fit$settings, "objective")) ||
      !is.null(cpp_dataset_info(fit$data$handle)$classes)
    stratified <- classifies && is.null(groups) && NCOL(lb_getinfo(fit$data, "label")) == 1L
  }
  seed <- setting_number(fit$settings, "seed", if (shuffle) draw_seed() else 0) %% 2^53
  cpp_make_folds(
    fit$data$handle, count, check_flag(stratified, "stratified"), shuffle, seed, groups
  )
}

check_folds <- function(folds, name, rows, count = length(folds)) {
  if (!is.list(folds) || !length(folds) || length(folds) != count) {
    refuse("'", name, "' must be a list with one vector of row numbers per fold.")
  }
  lapply(folds, function(fold) sort(check_rows(fold, name, rows)))
}

run_folds <- function(fit, folds, train_folds, nrounds, callbacks) {
  hooks <- callback_hooks(callbacks, NULL, fit$data, NULL)
  last <- list2env(list(iteration = 0L, scores = NULL))
  after_round <- function(iteration, mean, sd) {
    last$iteration <- iteration
    last$scores <- structure(mean$value, names = paste0(mean$set, "-", mean$metric), sd = sd)
    hooks$after_iter(iteration, last$scores) ||
      (iteration < nrounds && hooks$before_iter(iteration + 1L))
  }
  hooks$before_training(1L, nrounds)
  run <- cpp_cross_validate(
    fit$settings, fit$data$handle, folds, train_folds %||% vector("list", length(folds)),
    if (hooks$before_iter(1L)) 0L else nrounds,
    step = function(handle) step_round(handle, fit$custom),
    evaluate = function(handle) score_round(handle, fit$custom, c("train", "test")),
    after_round = after_round
  )
  suffixed <- function(history, suffix) {
    lapply(history, function(series) replace(series, "metric", paste0(series$metric, suffix)))
  }
  result <- list(
    params = as_params(stating_seed(fit$settings)), niter = last$iteration,
    nfeatures = ncol(fit$data), folds = folds,
    evaluation_log = evaluation_log(rbind(suffixed(run$mean, "_mean"), suffixed(run$sd, "_std"))),
    models = lapply(run$models, new_model, fit$spec)
  )
  if (!is.na(run$best_round)) {
    result$early_stop <- early_stop(run$best_round, run$mean)
    patience <- setting_number(fit$settings, "early_stopping_rounds", 0)
    result$early_stop$stopped_by_max_rounds <- last$iteration < run$best_round + patience
  }
  c(result, hooks$after_training(last$iteration, last$scores))
}

held_out_predictions <- function(models, folds, fit) {
  options <- as.list(fit$settings[names(fit$settings) %in% run_parameters])
  result <- NULL
  for (k in seq_along(folds)) {
    values <- as.matrix(do.call(predict, c(list(models[[k]], fit$data), options)))
    result <- result %||% array(NA_real_, dim(values), dimnames(values))
    result[folds[[k]], ] <- values[folds[[k]], ]
  }
  if (ncol(result) == 1L) result[, 1L] else result
}

#' @export
print.lb_cv <- function(x, ...) {
  cat("leanboost cross-validation: ", length(x$folds), " folds, ", x$niter, " rounds\n", sep = "")
  if (!is.null(x$early_stop)) {
    cat("Best round: ", x$early_stop$best_iteration, "\n", sep = "")
  }
  if (!is.null(x$evaluation_log)) {
    print(utils::tail(x$evaluation_log), row.names = FALSE)
  }
  invisible(x)
}
