#' Run a script that was written for XGBoost
#'
#' Call it in place of `library(xgboost)`. It attaches `xgboost()`, `xgb.train()`, `xgb.DMatrix()`
#' and XGBoost's other names, which call leanboost. Under them, a sparse matrix's absent cells are
#' missing, `xgboost()` runs 100 rounds unless told otherwise, and models are saved in
#' XGBoost's format. `detach("leanboost:xgboost")` removes them.
#'
#' @param version The XGBoost that the script was written for. Before 2, predictions of several
#'   classes are one vector, row after row, and `iterationrange` leaves out its end. The default is
#'   the version that `library(xgboost)` would load, or else 3.
#' @returns The attached environment, invisibly.
#' @examples
#' lb_use_xgboost_names()
#' data <- xgb.DMatrix(as.matrix(mtcars[-1]), label = mtcars$mpg)
#' model <- xgb.train(list(max_depth = 2), data, nrounds = 5)
#' head(predict(model, data))
#' lb_close(data)
#' detach("leanboost:xgboost")
#' @export
lb_use_xgboost_names <- function(version = NULL) {
  installed <- nzchar(system.file(package = "xgboost"))
  version <- version %||% if (installed) utils::packageVersion("xgboost") else 3
  xgb_state$old <- as.numeric(sub("[.].*", "", version)) < 2
  name <- "leanboost:xgboost"
  if (name %in% search()) {
    detach(name, character.only = TRUE)
  }
  # Attaching is this function's whole purpose.
  invisible(do.call(base::attach, list(xgboost_names(), name = name, warn.conflicts = FALSE)))
}

xgb_state <- list2env(list(old = FALSE, config = list(verbosity = 1L, nthread = 0L)))

xgboost_names <- function() {
  callbacks <- list(
    print.evaluation = function(period = 1, showsd = TRUE) printing_callback(period),
    evaluation.log = function() lb_callback("evaluation_log"),
    reset.parameters = xgb_cb_reset,
    early.stop = xgb_cb_early_stop,
    save.model = function(save_period = 0, save_name = "xgboost.ubj") {
      checkpoint_callback(save_period, save_name, xgb_save)
    },
    cv.predict = function(save_models = FALSE, outputmargin = FALSE) {
      if (outputmargin) {
        refuse("'outputmargin = TRUE' is not supported: predict from the models.")
      }
      lb_callback("cv_predict")
    }
  )
  prefixed <- list(
    DMatrix = xgb_data,
    QuantileDMatrix = xgb_data,
    DMatrix.save = xgb_data_save,
    slice.DMatrix = xgb_data_slice,
    train = xgb_train,
    cv = xgb_cv,
    Callback = lb_callback,
    params = function(...) list(...),
    save = xgb_save,
    save.raw = xgb_save_raw,
    load = xgb_load,
    load.raw = xgb_load,
    attr = function(object, name) xgb_attributes(object)[[name]],
    `attr<-` = function(object, name, value) `lb_attr<-`(object, name, value),
    attributes = xgb_attributes,
    `attributes<-` = xgb_set_attributes,
    copy.Booster = function(model) model,
    slice.Booster = function(model, ...) as_xgb_model(lb_slice(model, ...)),
    get.num.boosted.rounds = function(model) model_info(model)$rounds,
    importance = xgb_importance,
    model.dt.tree = xgb_tree_table,
    dump = xgb_dump,
    create.features = xgb_create_features,
    plot.importance = xgb_plot_importance,
    plot.tree = xgb_plot_tree,
    plot.deepness = xgb_plot_deepness,
    plot.shap = xgb_plot_shap,
    plot.shap.summary = xgb_plot_shap_summary,
    set.config = xgb_set_config,
    get.config = function() xgb_state$config
  )
  named <- function(prefix, functions) stats::setNames(functions, paste0(prefix, names(functions)))
  c(
    list(xgboost = if (xgb_state$old) xgb_fit_1 else xgb_fit),
    list(getinfo = xgb_getinfo, setinfo = xgb_setinfo),
    if (xgb_state$old) list(slice = xgb_data_slice),
    named("xgb.", prefixed),
    named("xgb.cb.", callbacks),
    named("cb.", callbacks)
  )
}

xgb_set_config <- function(...) {
  settings <- list(...)
  unknown <- setdiff(names(as_settings(settings)), names(xgb_state$config))
  if (length(unknown)) {
    refuse(quoted(unknown), " is not a global setting.")
  }
  xgb_state$config[names(settings)] <- settings
  TRUE
}

# The global thread count, unless the call has its own.
xgb_threads <- function(names) {
  given <- any(c("nthread", "nthreads", "n_jobs") %in% names)
  if (!given && xgb_state$config$nthread > 0) xgb_state$config["nthread"]
}

# XGBoost 1 took `data` and `label` and the arguments of xgb.train().
xgb_fit_1 <- function(data = NULL, label = NULL, missing = NULL, weight = NULL, params = list(),
                      nrounds = 100L, ..., x = NULL, y = NULL) {
  data <- either(data, x, "data", "x")
  data <- as_xgb_data(data, either(label, y, "label", "y"), weight, missing)
  xgb_train(params, data, nrounds, evals = list(train = data), ...)
}

# Later ones take `x` and `y`, and the arguments of leanboost().
xgb_fit <- function(x = NULL, y = NULL, objective = NULL, nrounds = 100L, ..., data = NULL,
                    label = NULL, missing = NULL, weight = NULL) {
  if (!is.null(data) || !is.null(label) || inherits(x, "lb_dataset")) {
    if (!is.null(data) && is.null(y)) {
      y <- x
      x <- NULL
    }
    return(xgb_fit_1(data, label, missing, weight,
      nrounds = nrounds, objective = objective, x = x, y = y, ...
    ))
  }
  dots <- list(...)
  if (!is.null(weight)) {
    dots$weights <- weight
  }
  dropout <- dots[intersect(c("rate_drop", "one_drop", "skip_drop"), names(dots))]
  dots <- with_xgb_defaults(dots, dropout, NULL)
  own <- list(
    x = with_codes(x), y = y, objective = objective, nrounds = nrounds, missing = missing,
    absent_is_missing = TRUE
  )
  with_rounds(do.call(leanboost, c(own, dots, xgb_threads(names(dots))), quote = TRUE))
}

# Lays XGBoost's own defaults over `arguments`, for a call with these `params` on a dataset.
with_xgb_defaults <- function(arguments, params, data, goes_on = FALSE, scores = FALSE) {
  own <- vapply(params, is.function, NA)
  changes <- cpp_xgboost_defaults(
    as_settings(params[!own]), if (inherits(data, "lb_dataset")) data$handle, goes_on,
    "objective" %in% names(params)[own], scores
  )
  arguments$params <- without(arguments[["params"]], names(changes))
  c(without(arguments, names(changes)), as.list(changes))
}

xgb_train <- function(
  params = list(),
  data,
  nrounds,
  evals = list(),
  objective = NULL,
  custom_metric = NULL,
  verbose = 1,
  ...,
  callbacks = list()
) {
  arguments <- xgb_arguments(params, objective, custom_metric, verbose, callbacks, list(...))
  goes_on <- !is.null(arguments[["xgb_model"]] %||% arguments[["init_model"]])
  arguments <- with_xgb_defaults(arguments, decisive_params(arguments), data, goes_on)
  as_xgb_model(do.call(lb_train, c(list(data = data, nrounds = nrounds, evals = evals), arguments)))
}

xgb_cv <- function(
  params = list(),
  data,
  nrounds,
  nfold,
  label = NULL,
  missing = NULL,
  prediction = FALSE,
  ...,
  objective = NULL,
  custom_metric = NULL,
  verbose = TRUE,
  callbacks = list()
) {
  arguments <- xgb_arguments(params, objective, custom_metric, verbose, callbacks, list(...))
  data <- as_xgb_data(data, label, NULL, missing)
  arguments <- with_xgb_defaults(arguments, decisive_params(arguments), data)
  # Rows that are in no fold are not trained on.
  folds <- arguments[["folds"]]
  if (is.list(folds) && length(folds) > 1L && is.null(arguments[["train_folds"]]) &&
        sum(lengths(folds)) < nrow(data)) {
    arguments$train_folds <- lapply(seq_along(folds), function(k) unique(unlist(folds[-k])))
  }
  predicts <- prediction || "cv_predict" %in% callback_names(arguments$callbacks)
  result <- do.call(
    lb_cv,
    c(
      arguments,
      if (!base::missing(nfold) && is.null(folds)) list(nfold = nfold),
      list(data = data, nrounds = nrounds, prediction = predicts)
    )
  )
  result$pred <- result$cv_predict$pred
  if (predicts && !xgb_state$old) {
    result$cv_predict <- list(pred = as.matrix(result$pred), models = result$models)
  }
  result$best_ntreelimit <- result$best_iteration <-
    result$best_iteration %||% result$early_stop$best_iteration
  result$evaluation_log <- as_data_table(result$evaluation_log)
  invisible(result)
}

xgb_arguments <- function(params, objective, custom_metric, verbose, callbacks, dots) {
  callbacks <- as_callbacks(callbacks)
  params <- as.list(params)
  names <- gsub(".", "_", as.character(names(params)), fixed = TRUE)
  unused <- names(params)[vapply(names, cpp_is_unlike_any_parameter, NA)]
  if (length(unused)) {
    warning("Parameters ", quoted(unused), " are not used.", call. = FALSE)
  }
  params <- without(params, unused)
  metrics <- list(custom_metric, dots[["feval"]], params[["eval_metric"]])
  has_metric <- any(vapply(metrics, is.function, NA))
  if (has_metric && !"disable_default_eval_metric" %in% c(names, names(dots))) {
    params$disable_default_eval_metric <- TRUE
  }
  given <- c(
    params,
    without(dots, c("obj", "feval")),
    list(
      objective = either(objective, dots[["obj"]], "objective", "obj"),
      custom_metric = either(custom_metric, dots[["feval"]], "custom_metric", "feval")
    )
  )
  given <- lapply(given, function(each) if (is.function(each)) as_xgb_function(each) else each)
  is_parameter <- seq_along(given) <= length(params)
  c(
    given[!is_parameter],
    xgb_threads(names(given)),
    list(
      params = given[is_parameter],
      callbacks = callbacks,
      verbose = verbose > 0 && !"print" %in% callback_names(callbacks)
    )
  )
}

# Those on which XGBoost's defaults depend, whether they are in `params` or beside it.
decisive_params <- function(arguments) {
  given <- Filter(Negate(is.null), c(arguments[["params"]], arguments))
  names(given) <- gsub(".", "_", names(given), fixed = TRUE)
  wanted <- c("objective", "num_class", "booster", "rate_drop", "one_drop", "skip_drop")
  given[names(given) %in% wanted]
}

# XGBoost's R package gives a metric the margins, under any objective.
as_xgb_function <- function(f) structure(with_flat_classes(f), takes_margins = TRUE)

# XGBoost 1 shows a caller's functions the classes of one row after another.
with_flat_classes <- function(f) {
  if (!xgb_state$old) {
    return(f)
  }
  function(preds, dtrain) {
    result <- f(if (is.matrix(preds)) as.vector(t(preds)) else preds, dtrain)
    for (name in intersect(if (is.matrix(preds)) c("grad", "hess"), names(result))) {
      result[[name]] <- matrix(result[[name]], nrow(preds), byrow = TRUE)
    }
    result
  }
}

xgb_cb_early_stop <- function(stopping_rounds, maximize = NULL, metric_name = NULL, ...) {
  callback <- lb_callback("early_stop")
  callback$stopping <- list(
    rounds = check_count(stopping_rounds, "stopping_rounds", 1),
    maximize = maximize,
    names = c("", metric_name %||% "")
  )
  callback
}

xgb_cb_reset <- function(new_params) {
  lb_callback(
    "reset_parameters",
    f_before_training = function(env, model, data, evals, first, last) {
      if (is.null(model)) {
        refuse("Parameters cannot be reset in cross-validation.")
      }
      env$last <- last
    },
    f_before_iter = function(env, model, data, evals, iteration) {
      lb_set_params(
        model,
        lapply(new_params, function(values) {
          if (is.function(values)) values(iteration, env$last) else values[[iteration]]
        })
      )
      FALSE
    }
  )
}
