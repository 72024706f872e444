#' Train on a binned dataset
#'
#' The counterpart of `xgboost::xgb.train()`. It frees everything but the model before it returns;
#' the datasets stay the caller's.
#'
#' In an interactive session, a fit that prints no scores shows a progress bar once it has taken two
#' seconds. `options(leanboost.progress = FALSE)` turns that off.
#'
#' @param params A named list of parameters. As in `xgb.train()`, column numbers in
#'   `interaction_constraints` count from 0 here.
#' @param data An [lb_dataset()].
#' @param nrounds The number of rounds to add. Without it, they and the parameters left unset
#'   are chosen from the data; `attr(model, "params")` holds the choice.
#' @param evals A named list of datasets to score after each round.
#' @param objective A function `(preds, dtrain)` of the margins that returns `list(grad, hess)`,
#'   each shaped like `preds`. It applies any weights itself; see [lb_getinfo()].
#' @param custom_metric A function `(preds, dtrain)` that returns `list(metric, value)`. It is given
#'   margins under a custom objective, and otherwise what [predict()][predict.leanboost] gives.
#'   It is scored after the default metric, unless `disable_default_eval_metric` leaves that out.
#' @param verbose Whether to print the scores.
#' @param print_every_n How often they are printed.
#' @param early_stopping_rounds Stop after this many rounds without a better score on the last
#'   metric of the last set. The model then ends at its best round.
#' @param maximize Whether a higher score is better. By default the metric's name says: an accuracy,
#'   an AUC or a score is maximised, an error or a loss minimised, and any other needs this.
#' @param save_period Write a checkpoint every so many rounds, or with 0 at the end. Going on from
#'   one gives the same model as never stopping.
#' @param save_name The checkpoint's file. `%d` or `%04d` in it stands for the round.
#' @param init_model A model, booster or model file to go on from. It is not changed, and early
#'   stopping keeps all its rounds.
#' @param callbacks A list of [lb_callback()] objects or functions.
#' @param ... Further parameters. The spellings `xgb_model`, `watchlist` and `feval` are accepted.
#' @inherit leanboost return
#' @examples
#' train <- lb_dataset(mtcars[1:24, -1], mtcars$mpg[1:24])
#' test <- lb_dataset(mtcars[25:32, -1], mtcars$mpg[25:32], ref = train)
#' model <- lb_train(list(max_depth = 2), train, 3, evals = list(test = test))
#' attr(model, "evaluation_log")
#'
#' squared_error <- function(preds, dtrain) {
#'   list(grad = preds - lb_getinfo(dtrain, "label"), hess = rep(1, length(preds)))
#' }
#' lb_train(data = train, nrounds = 3, objective = squared_error)
#' lb_close(test)
#' lb_close(train)
#' @export
lb_train <- function(params = list(), data, nrounds = NULL, evals = list(), objective = NULL,
                     custom_metric = NULL, verbose = 1, print_every_n = 1L,
                     early_stopping_rounds = NULL, maximize = NULL, save_period = NULL,
                     save_name = "leanboost.model", init_model = NULL, callbacks = list(), ...) {
  dots <- list(...)
  request <- new_request(
    c(check_params(params), without(dots, c("xgb_model", "watchlist", "feval")), list(
      objective = objective, early_stopping_rounds = early_stopping_rounds, maximize = maximize
    )),
    check_dataset(data, "data"), nrounds,
    either(init_model, dots[["xgb_model"]], "init_model", "xgb_model"),
    weighs = TRUE, metric_argument(custom_metric, dots)
  )
  evals <- either(if (length(evals)) evals, dots[["watchlist"]], "evals", "watchlist")
  run_fit(
    with_datasets(request, data, evals),
    all_callbacks(callbacks, verbose, print_every_n, save_period, save_name)
  )
}

metric_argument <- function(metric, dots) {
  check_function(either(metric, dots[["feval"]], "custom_metric", "feval"), "custom_metric")
}

check_params <- function(params) {
  if (!is.null(params) && (!is.list(params) || inherits(params, c("lb_dataset", "data.frame")))) {
    refuse("'params' must be a named list, and comes before the data.")
  }
  params[!vapply(params, is.null, NA)]
}
