# The caller's own objective and metric, as the compiled code calls them. `datasets` are the
# caller's, the training set first. Where the core gives labels, a function gets those rows instead.
new_custom <- function(functions, datasets = NULL) {
  call <- function(f, set, preds, label, weight) {
    rows <- structure(list(label = label, weight = weight), class = "lb_rows")
    f(preds, if (is.null(label)) datasets[[set]] %||% rows else rows)
  }
  objective <- function(set, preds, ...) {
    result <- call(functions$objective, set, preds, ...)
    lapply(c("grad", "hess"), function(name) {
      values <- if (is.list(result)) result[[name]]
      same_shape <- NCOL(values) == 1L || identical(dim(values), dim(preds))
      if (!is.numeric(values) || length(values) != length(preds) || !same_shape) {
        refuse("The objective must return list(grad, hess), each shaped like its first argument.")
      }
      values
    })
  }
  metric <- function(...) {
    result <- call(functions$metric, ...)
    result <- if (is.list(result)) list(result[["metric"]], result[["value"]])
    if (!is.character(result[[1L]]) || !is.numeric(result[[2L]]) || any(lengths(result) != 1L)) {
      refuse("The metric must return list(metric = a name, value = a number).")
    }
    result
  }
  list(
    objective = if (!is.null(functions$objective)) objective,
    metric = if (!is.null(functions$metric)) metric,
    objective_weighs = functions$objective_weighs, has_datasets = length(datasets) > 0L,
    metrics_take_margins = isTRUE(attr(functions$metric, "takes_margins"))
  )
}
