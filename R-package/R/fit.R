# A fit is all that training needs, ready for the core:
#   settings, inputs   as the compiled code reads them
#   start              a model to go on from, or NULL
#   custom             list(objective, metric, own_metrics, weighted); see custom.R
#   data, evals        the caller's datasets, if that is what they gave
#   spec               list(recipe, target_names): what the model keeps beside the core's part

# From the arguments of leanboost() or lb_plan(), with every one but `x` and `y` in `args`.
prepare_fit <- function(x, y, args) {
  args <- args[!vapply(args, is.null, NA)]
  start <- as_start(either(args[["init_model"]], args[["xgb_model"]], "init_model", "xgb_model"))
  given <- read_fit_data(x, y, args, start$spec$recipe)
  params <- without(args, c(
    "formula", "data", "label", "weights", "base_margin", "group", "qid", "params", "eval_set",
    "monitor_training", "init_model", "xgb_model"
  ))
  params$interaction_constraints <-
    interactions_from_one(params[["interaction_constraints"]], ncol(given$x))
  fit <- read_params(c(args[["params"]], params), given$x, weighted = FALSE)
  fit$start <- start

  if (inherits(given$x, "lb_dataset")) {
    beside <- intersect(names(args), c("weights", "base_margin", "group", "qid"))
    if (!is.null(given$y) || length(beside)) {
      refuse("Give ", quoted(c(beside, "y")[1L]), " to lb_dataset(), not beside the dataset.")
    }
    training <- given$x$handle
    fit$spec <- given$x$spec
  } else {
    ranked <- !is.null(args[["group"]]) || !is.null(args[["qid"]])
    if (is.null(start) && is.null(setting(fit$settings, "objective"))) {
      fit$settings <- c(fit$settings, objective = implied_objective(given$y, ranked))
    }
    training <- raw_data(given$x, fit_targets(given, without(args, given$taken), fit))
    fit$spec <- c(list(recipe = given$recipe), target_spec(given$y))
  }
  fit$inputs <- read_eval_set(args[["eval_set"]], training, nrow(given$x))
  check_early_stopping(fit, validated = !is.null(args[["eval_set"]]))
  if (check_flag(args[["monitor_training"]] %||% FALSE, "monitor_training")) {
    fit$inputs$evals <- c(list(train = NULL), fit$inputs$evals)
  }
  fit
}

read_fit_data <- function(x, y, args, earlier_recipe) {
  x <- either(x, args[["formula"]], "x", "formula")
  if (inherits(x, "formula")) {
    data <- either(y, args[["data"]], "y", "data")
    if (is_arrow(data)) {
      return(read_arrow_formula(x, data, args))
    }
    return(read_formula(x, data, earlier_recipe))
  }
  # In leanboost(data = x, y), the unnamed target lands in `x`.
  if (!is.null(args[["data"]]) && is.null(y) && is.null(args[["label"]])) {
    y <- x
    x <- NULL
  }
  x <- either(x, args[["data"]], "x", "data")
  y <- either(y, args[["label"]], "y", "label")
  if (inherits(x, "lb_dataset")) {
    return(list(x = x, y = y))
  }
  given <- if (is_arrow(x)) read_arrow(x, y, args) else list(x = as_features(x, "x"), y = y)
  if (is.null(y)) {
    refuse("'y' is missing: there is nothing to learn.")
  }
  given
}

fit_targets <- function(given, args, fit) {
  args$base_margin <- add_offset(args[["base_margin"]], given$offset)
  as_targets(given$y, args, label_rules(fit$settings, fit$start), c("y", "weights"))
}

predicts_classes <- function(objective) isTRUE(grepl("^(binary|multi):", objective))

# How labels are to be read: list(classes, numbers, signed_times).
label_rules <- function(settings, start = NULL) {
  earlier <- if (!is.null(start)) model_info(start)
  objective <- setting(settings, "objective", earlier$objective)
  named <- predicts_classes(objective) && is.null(setting(settings, "num_class"))
  list(
    classes = if (is.null(earlier)) named else !is.null(earlier$classes),
    numbers = !is.null(objective) && objective != "custom" && !predicts_classes(objective),
    signed_times = identical(objective, "survival:cox")
  )
}

implied_objective <- function(y, ranked) {
  logical <- if (is.data.frame(y)) all(vapply(y, is.logical, NA)) else is.logical(y)
  if (ranked) "rank:ndcg" else if (logical && NCOL(y) > 1L) "binary:logistic"
}

# Sorts a list of parameters into settings and R functions. `x` is the features or a dataset.
read_params <- function(params, x, weighted, metric = NULL) {
  if (!is.null(params) && !is.list(params)) {
    refuse("'params' must be a named list.")
  }
  functions <- vapply(params, is.function, NA) & names(params) %in% c("objective", "eval_metric")
  if (anyDuplicated(names(params)[functions])) {
    refuse("Give at most one objective function and one metric function.")
  }
  custom <- list(
    objective = params[functions][["objective"]],
    metric = either(metric, params[functions][["eval_metric"]], "custom_metric", "eval_metric"),
    weighted = weighted
  )
  params <- params[!functions]
  weights <- params[["feature_weights"]] %||% if (inherits(x, "lb_dataset")) x$feature_weights
  if (!is.null(weights)) {
    params$feature_weights <- order_feature_weights(weights, colnames(x))
  }
  settings <- as_settings(params)
  if (!is.null(custom$objective) && is.null(setting(settings, "objective"))) {
    settings <- c(settings, objective = "custom")
  }
  custom$own_metrics <- is.null(custom$metric) || !is.null(setting(settings, "eval_metric"))
  list(settings = settings, custom = custom)
}

new_inputs <- function(training, evals = list()) {
  list(training = training, evals = lapply(evals, `[[`, "handle"), holdout_fraction = 0)
}

read_eval_set <- function(eval_set, training, rows) {
  if (inherits(eval_set, "lb_dataset")) {
    eval_set <- list(eval = eval_set)
  }
  if (is.null(eval_set) || is.list(eval_set)) {
    return(new_inputs(training, check_evals(eval_set, "eval_set")))
  }
  inputs <- new_inputs(training)
  if (is.numeric(eval_set) && length(eval_set) == 1L && isTRUE(eval_set > 0 && eval_set < 1)) {
    inputs$holdout_fraction <- eval_set
  } else {
    inputs$holdout_rows <- sort(check_rows(eval_set, "eval_set", rows))
  }
  inputs
}

check_evals <- function(evals, name) {
  if (!length(evals)) {
    return(list())
  }
  named <- !is.null(names(evals)) && all(nzchar(names(evals))) && !anyDuplicated(names(evals))
  if (!is.list(evals) || !named || !all(vapply(evals, inherits, NA, "lb_dataset"))) {
    refuse("'", name, "' must be a list of lb_dataset() objects, each with its own name.")
  }
  evals
}

check_early_stopping <- function(fit, validated) {
  if (!isTRUE(setting_number(fit$settings, "early_stopping_rounds", 0) > 0)) {
    return(invisible())
  }
  if (!validated) {
    refuse("'early_stopping_rounds' needs an evaluation set to validate on.")
  }
  if (!is.null(fit$custom$metric) && is.null(setting(fit$settings, "maximize"))) {
    refuse("Early stopping on a custom metric needs 'maximize' to be TRUE or FALSE.")
  }
}

as_start <- function(model) {
  if (is.null(model)) {
    return(NULL)
  }
  if (is.character(model) || is.raw(model)) lb_load(model) else lb_model(model)
}

# The training loop. The training cache is freed on every way out of it.
run_fit <- function(fit, nrounds, callbacks) {
  # A callback that was given bad arguments must fail before anything is allocated.
  force(callbacks)
  fit <- with_rounds(fit, nrounds)
  nrounds <- fit$nrounds
  booster <- NULL
  on.exit(if (!is.null(booster)) lb_reset(booster))
  booster <- new_booster(fit)

  printing <- length(booster$sets) && "print" %in% vapply(callbacks, `[[`, "", "cb_name")
  progress <- progress_bar(nrounds, !printing && getOption("leanboost.progress", interactive()))
  on.exit(progress$clear(), add = TRUE)

  done <- cpp_booster_info(booster$handle)$rounds
  scores <- NULL
  hooks <- callback_hooks(callbacks, booster, fit$data, fit$evals)
  hooks$before_training(done + 1L, done + nrounds)
  iteration <- done
  while (iteration < done + nrounds && !hooks$before_iter(iteration + 1L)) {
    iteration <- iteration + 1L
    scores <- add_round(booster)
    if (hooks$after_iter(iteration, scores) || booster$stopped) break
    progress$show(iteration - done)
  }
  results <- hooks$after_training(iteration, scores)

  model <- new_model(cpp_booster_model(booster$handle, finish = TRUE), fit$spec)
  if (!is.null(attr(model, "early_stop"))) {
    attr(model, "early_stop")$stopped_by_max_rounds <- !booster$stopped
  }
  for (name in names(results)) {
    attr(model, name) <- results[[name]]
  }
  model
}
