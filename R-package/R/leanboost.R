#' Fit a boosted tree model
#'
#' Bins the data, trains, and frees everything but the model before it returns, also after an error
#' or an interrupt. The arguments are those of `xgboost::xgboost()`.
#'
#' @param x The features: a matrix, a data frame, any matrix of the 'Matrix' package, or an
#'   [lb_dataset()]. Columns may be numbers, logicals, factors, text, dates, times or durations.
#'   Or a formula, whose factors stay categorical and whose transformations and `offset()` are
#'   applied again by [predict()][predict.leanboost]. As in [glm()], `weights`, `offset` and the
#'   other arguments that have a value for each row are then looked up in the data first.
#'   Or an 'arrow' Dataset, Table or query, which is read in pieces and never held whole; `y`,
#'   `weights`, `base_margin`, `offset`, `qid` and `holdout_groups` may then name its columns.
#' @param y The target. Numbers give regression; a factor, text or logicals give classification; a
#'   matrix or data frame gives one output per column; a `survival::Surv` object gives
#'   `"survival:aft"`, or `"survival:cox"` on request. After a formula, the data frame.
#' @param objective The loss, by XGBoost's name; by default it follows `y`. Or a function
#'   `(preds, dtrain)` that returns `list(grad, hess)`, which are then multiplied by `weights`. A
#'   model of classes then still predicts probabilities.
#' @param nrounds The number of boosting rounds. Without it, they and the parameters left unset
#'   are chosen from the data; `attr(model, "params")` holds the choice.
#' @param max_depth,learning_rate,min_child_weight,min_split_loss,reg_lambda The most used
#'   parameters. With `nrounds` given, `NULL` keeps the default: 6, 0.3, 1, 0 and 1.
#' @param weights One weight per row or, when ranking, per group.
#' @param verbosity Above 0, scores are printed as training goes.
#' @param monitor_training Whether to score the training rows too.
#' @param eval_set Rows to hold out and score: a fraction, or row numbers. Or an [lb_dataset()],
#'   beside a formula a data frame, or a named list of these.
#' @param early_stopping_rounds Stop after this many rounds without a better score on the last
#'   metric of `eval_set`. The model then ends at its best round.
#' @param print_every_n How often scores are printed.
#' @param eval_metric Metric names, or a function as for `custom_metric` in [lb_train()].
#' @param nthreads CPU threads. The default follows the affinity mask, the cgroup's quota and
#'   `OMP_NUM_THREADS`. It never changes the model.
#' @param seed Decides all sampling. If it is `NULL` and the fit samples, as it does without
#'   `nrounds` or with a fraction held out, it is drawn from R's generator, so [set.seed()] applies.
#' @param base_margin Each row's starting margin, in place of the intercept: a vector, or a matrix
#'   with a column per output. The model then needs one to predict. Without `nrounds`, an intercept
#'   is estimated on top of it.
#' @param offset Added to an estimated intercept, such as the log of exposure under a log link. The
#'   model then needs one to predict, unless a formula's data gave it.
#' @param holdout_groups One value per row. Rows with equal values, such as one user's, stay on one
#'   side of every hold-out and fold.
#' @param intervals Whether to calibrate prediction intervals, for `predict(type = "interval")`.
#' @param monotone_constraints 1, 0 or -1 for each column, or a named vector or list for some.
#' @param interaction_constraints A list of groups of columns that may interact, by name or by
#'   number from 1.
#' @param ... Any other parameter, such as `subsample`, `max_bin`, `grow_policy` or `class_weight`,
#'   which is `"balanced"` or a vector named by class; a misspelt one is an error. The older
#'   spellings `label`, `params`, `verbose`, `eta`, `gamma`, `lambda` and `alpha` are accepted.
#' @param data The data frame of a formula, or the older spelling of `x`.
#' @param feature_weights One weight per column for column sampling, in order or by name.
#' @param group,qid For ranking: the sizes of consecutive groups, or each row's query.
#' @param device `"cpu"` (the default), `"cuda"`, `"cuda:N"` or `"auto"`, which takes a usable
#'   GPU unless the CPU is faster for a table of that size. It never changes the model.
#' @param memory_limit Caps working memory on the host: bytes, or text such as `"2GB"`.
#' @inheritParams lb_train
#' @returns A model of class `leanboost`. It holds no data, behaves like any R value, and survives
#'   [saveRDS()] and being sent to other processes. Its attributes are `params` and, where they
#'   apply, `evaluation_log` and `early_stop`.
#' @seealso [predict.leanboost()], [lb_plan()], [lb_train()]
#' @examples
#' model <- leanboost(iris[1:4], iris$Species, nrounds = 10)
#' predict(model, iris[c(1, 51, 101), ], type = "class")
#'
#' set.seed(1)
#' leanboost(mpg ~ log(disp) + wt + factor(cyl), mtcars,
#'   eval_set = 0.25, early_stopping_rounds = 3, verbosity = 0
#' )
#' @export
leanboost <- function(x = NULL, y = NULL, objective = NULL, nrounds = NULL, max_depth = NULL,
                      learning_rate = NULL, min_child_weight = NULL, min_split_loss = NULL,
                      reg_lambda = NULL, weights = NULL,
                      verbosity = if (is.null(eval_set)) 0L else 1L,
                      monitor_training = verbosity > 0, eval_set = NULL,
                      early_stopping_rounds = NULL, print_every_n = 1L, eval_metric = NULL,
                      nthreads = NULL, seed = NULL, base_margin = NULL,
                      monotone_constraints = NULL, interaction_constraints = NULL, ...,
                      data = NULL, feature_weights = NULL, group = NULL, qid = NULL, device = NULL,
                      memory_limit = NULL, init_model = NULL, callbacks = list(),
                      save_period = NULL, save_name = "leanboost.model", offset = NULL,
                      holdout_groups = NULL, intervals = NULL) {
  dots <- list(...)
  verbosity <- check_count(as.numeric(dots[["verbose"]] %||% verbosity), "verbosity")
  request <- prepare_fit(x, y, c(without(dots, "verbose"), list(
    objective = objective, nrounds = nrounds, max_depth = max_depth, learning_rate = learning_rate,
    min_child_weight = min_child_weight, min_split_loss = min_split_loss, reg_lambda = reg_lambda,
    monitor_training = monitor_training, eval_set = eval_set,
    early_stopping_rounds = early_stopping_rounds, eval_metric = eval_metric, nthreads = nthreads,
    seed = seed, monotone_constraints = monotone_constraints,
    interaction_constraints = interaction_constraints, data = data,
    feature_weights = feature_weights, device = device, memory_limit = memory_limit,
    init_model = init_model, intervals = intervals
  )), environment(), parent.frame())
  run_fit(request, all_callbacks(callbacks, verbosity, print_every_n, save_period, save_name))
}
