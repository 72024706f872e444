# A request is the core's FitRequest, as a list. R alone reads `functions`, the caller's own;
# `datasets`, list(data, evals) if those were given; and `spec`, what R adds to a model.
# `x` is the features or a dataset, and `weighs` says that an objective applies the weights itself.
new_request <- function(params, x, nrounds, start, weighs, metric = NULL) {
  own <- vapply(params, is.function, NA) & names(params) %in% c("objective", "eval_metric")
  if (anyDuplicated(names(params)[own])) {
    refuse("Give at most one objective function and one metric function.")
  }
  functions <- list(
    objective = params[own][["objective"]], objective_weighs = weighs,
    metric = either(metric, params[own][["eval_metric"]], "custom_metric", "eval_metric")
  )
  params <- Filter(Negate(is.null), params[!own])
  if (inherits(x, "lb_dataset") && is.null(functions$objective)) {
    params$objective <- params[["objective"]] %||% x$objective
  }
  if (inherits(x, "lb_dataset")) {
    params$feature_weights <- params[["feature_weights"]] %||% dataset_weights(x)
  }
  start <- if (is.character(start) || is.raw(start)) lb_load(start) else start
  start <- if (!is.null(start)) lb_model(start)
  list(
    settings = as_settings(params), start = start$handle, spec = start$spec,
    nrounds = if (!is.null(nrounds)) check_count(nrounds, "nrounds"),
    functions = functions, custom = new_custom(functions), draw_seed = draw_seed
  )
}

# A dataset's feature weights belong to its columns, in whatever order a model has them.
dataset_weights <- function(dataset) {
  weights <- drop(dataset$feature_weights)
  if (is.null(names(weights)) && length(weights) == ncol(dataset)) {
    names(weights) <- colnames(dataset)
  }
  weights
}

# Gives a request the caller's datasets, which their own functions then see.
with_datasets <- function(request, data, evals) {
  evals <- check_evals(evals, "evals")
  request$training <- check_dataset(data, "data")$handle
  request$evals <- lapply(evals, `[[`, "handle")
  request$datasets <- list(data = data, evals = evals)
  request$custom <- new_custom(request$functions, c(list(data), unname(evals)))
  request$spec <- request$spec %||% data$spec
  for (set in c(list(data), evals)) check_target_order(request$spec, set$spec)
  request
}

check_evals <- function(evals, name, class = "lb_dataset") {
  named <- !is.null(names(evals)) && all(nzchar(names(evals))) && !anyDuplicated(names(evals))
  if (length(evals) && !(is.list(evals) && named && all(vapply(evals, inherits, NA, class)))) {
    refuse("'", name, "' must be a list of lb_dataset() objects, each with its own name.")
  }
  as.list(evals)
}

# Callbacks may bring a rule for early stopping, and may print scores.
with_callbacks <- function(request, callbacks) {
  for (callback in callbacks) request$stopping <- callback$stopping %||% request$stopping
  if (isTRUE(getOption("leanboost.progress", interactive()))) {
    request$draw_progress <- draw_progress
    request$prints_scores <- "print" %in% callback_names(callbacks)
  }
  request
}

draw_progress <- function(text) message(text, appendLF = FALSE)

# The training loop. The training cache is freed on every way out of it.
run_fit <- function(request, callbacks) {
  # A callback that was given bad arguments must fail before anything is allocated.
  request <- with_callbacks(request, force(callbacks))
  booster <- NULL
  on.exit(if (!is.null(booster)) lb_reset(booster))
  booster <- new_booster(cpp_fit(request), request)
  info <- cpp_booster_info(booster$handle)
  if (nzchar(info$warning)) warning(info$warning, call. = FALSE)
  iteration <- info$rounds
  last <- iteration + info$nrounds
  scores <- NULL
  hooks <- callback_hooks(callbacks, booster, request$datasets$data, request$datasets$evals)
  hooks$before_training(iteration + 1L, last)
  while (iteration < last && !info$stopped && !hooks$before_iter(iteration + 1L)) {
    iteration <- iteration + 1L
    scores <- cpp_fit_step(booster$handle, booster$custom)
    info <- cpp_booster_info(booster$handle)
    if (hooks$after_iter(iteration, scores)) break
  }
  results <- hooks$after_training(iteration, scores)
  model <- new_model(cpp_fit_finish(booster$handle), request$spec)
  weighed <- request$settings[names(request$settings) == "class_weight"]
  attr(model, "params") <- c(attr(model, "params"), as.list(weighed))
  if (!is.null(attr(model, "early_stop"))) {
    attr(model, "early_stop")$stopped_by_max_rounds <- !info$stopped
  }
  for (name in names(results)) attr(model, name) <- results[[name]]
  model
}
