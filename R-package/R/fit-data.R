# The data arguments of leanboost() and lb_plan(), in the forms that they may take.

# A request (see fit.R). `args` has every argument but `x` and `y`, apart from `row_arguments`,
# which are still unevaluated in `frame`. That function was called from `caller`.
prepare_fit <- function(x, y, args, frame, caller) {
  args <- args[!vapply(args, is.null, NA)]
  start <- either(args[["init_model"]], args[["xgb_model"]], "init_model", "xgb_model")
  start <- if (is.character(start) || is.raw(start)) lb_load(start) else start
  given <- read_fit_data(x, y, args, frame, caller, transforms_of(start$spec))
  params <- without(args, c(
    "formula", "data", "label", "params", "nrounds", "eval_set", "monitor_training", "init_model",
    "xgb_model"
  ))
  params$interaction_constraints <-
    interactions_from_one(params[["interaction_constraints"]], ncol(given$x))
  params <- c(check_params(args[["params"]]), params)
  request <- new_request(params, given$x, args[["nrounds"]], start, weighs = FALSE)
  check_marker(given$transforms, request$settings)
  rules <- label_rules(request$settings, request$start)
  as_raw <- function(set) raw_data(set$x, as_targets(set$y, set$rows, rules, c("y", "weights")))
  if (inherits(given$x, "lb_dataset")) {
    if (!is.null(given$y) || length(given$rows)) {
      beside <- c(names(given$rows), "y")[1L]
      refuse("Give ", quoted(beside), " to lb_dataset(), not beside the dataset.")
    }
    request[c("training", "spec")] <- list(given$x$handle, given$x$spec)
  } else {
    request$training <- as_raw(given)
    request$spec <- c(list(transforms = given$transforms), target_spec(given$y))
  }
  check_target_order(start$spec, request$spec)
  sets <- args[["eval_set"]]
  for (set in if (inherits(sets, "lb_dataset")) list(sets) else if (is.list(sets)) sets) {
    if (inherits(set, "lb_dataset")) check_target_order(request$spec, set$spec)
  }
  scores_training <- check_flag(args[["monitor_training"]] %||% FALSE, "monitor_training")
  c(
    request, read_eval_set(args[["eval_set"]], given, as_raw),
    list(by_labels = TRUE, scores_training = scores_training)
  )
}

# Returns list(x, y, rows), with the given `row_arguments` in `rows`, and for a formula more.
read_fit_data <- function(x, y, args, frame, caller, earlier_transforms) {
  x <- either(x, args[["formula"]], "x", "formula")
  if (inherits(x, "formula")) {
    data <- either(y, args[["data"]], "y", "data")
    return(read_formula_call(x, data, frame, caller, earlier_transforms))
  }
  # In leanboost(data = x, y), the unnamed target lands in `x`.
  if (!is.null(args[["data"]]) && is.null(y) && is.null(args[["label"]])) {
    y <- x
    x <- NULL
  }
  x <- either(x, args[["data"]], "x", "data")
  y <- either(y, args[["label"]], "y", "label")
  rows <- Filter(Negate(is.null), mget(row_arguments, frame))
  if (inherits(x, "lb_dataset")) {
    return(list(x = x, y = y, rows = rows))
  }
  given <- if (is_arrow(x)) read_arrow(x, y, rows) else list(x = as_features(x, "x"), y = y)
  if (is.null(y)) {
    refuse("'y' is missing: there is nothing to learn.")
  }
  c(given, list(rows = without(rows, given$taken)))
}

# As an `eval_set`, the training rows themselves.
training_rows <- structure(list(), class = "lb_training_rows")

# The request's `evals`, `holdout_fraction` or `holdout_rows`.
read_eval_set <- function(eval_set, given, as_raw) {
  if (identical(eval_set, training_rows)) {
    return(list(evals = list(training = NULL)))
  }
  if (inherits(eval_set, c("lb_dataset", "data.frame"))) {
    eval_set <- list(eval = eval_set)
  }
  if (is.null(eval_set) || is.list(eval_set)) {
    sets <- check_evals(eval_set, "eval_set", c("lb_dataset", "data.frame"))
    return(list(evals = lapply(sets, function(set) {
      if (inherits(set, "lb_dataset")) {
        return(set$handle)
      }
      if (is.null(given$read_frame)) {
        refuse("'eval_set' can be a data frame only beside a formula and a data frame.")
      }
      as_raw(given$read_frame(set))
    })))
  }
  if (is.numeric(eval_set) && length(eval_set) == 1L && isTRUE(eval_set > 0 && eval_set < 1)) {
    return(list(holdout_fraction = eval_set))
  }
  list(holdout_rows = sort(check_rows(eval_set, "eval_set", nrow(given$x))))
}
