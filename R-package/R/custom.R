# Rounds with the caller's own objective or metric. `custom` holds:
#   objective, metric   R functions, or NULL
#   own_metrics         whether the core's metrics are computed too
#   weighted            whether the objective applies the weights itself, as under xgb.train()

# One set's predictions, and the `dtrain` that a custom function is given. Without a dataset of the
# caller's, that is a stand-in for the rows of positive weight, which leaves out held-out rows.
custom_rows <- function(handle, set, apply_link, dataset, with_weights = TRUE) {
  rows <- cpp_booster_rows(handle, set, apply_link)
  kept <- if (is.null(dataset) && length(rows$weight)) rows$weight > 0 else rep(TRUE, rows$count)
  take <- function(values) {
    values <- matrix(values, nrow = rows$count)[kept, , drop = FALSE]
    if (ncol(values) == 1L) values[, 1L] else values
  }
  if (is.null(dataset)) {
    weight <- if (with_weights && any(rows$weight[kept] != 1)) rows$weight[kept]
    dataset <- structure(list(label = take(rows$label), weight = weight), class = "lb_rows")
  }
  list(preds = take(rows$margin), dataset = dataset, kept = kept)
}

step_round <- function(handle, custom, data = NULL) {
  if (is.null(custom$objective)) {
    return(cpp_booster_step(handle))
  }
  rows <- custom_rows(handle, 0L, FALSE, data, custom$weighted)
  result <- custom$objective(rows$preds, rows$dataset)
  spread <- function(name) {
    values <- if (is.list(result)) result[[name]]
    same_shape <- NCOL(values) == 1L || identical(dim(values), dim(rows$preds))
    if (!is.numeric(values) || length(values) != length(rows$preds) || !same_shape) {
      refuse("The objective must return list(grad, hess), each shaped like its first argument.")
    }
    all_rows <- matrix(0, length(rows$kept), NCOL(rows$preds))
    all_rows[rows$kept, ] <- values
    all_rows
  }
  cpp_booster_step_with(handle, spread("grad"), spread("hess"), custom$weighted)
}

# Returns list(set, metric, value, maximize), with the custom metric of the last set last.
score_round <- function(handle, custom, sets, evals = NULL) {
  scores <- if (custom$own_metrics) cpp_booster_evaluate(handle)
  if (is.null(custom$metric)) {
    return(scores)
  }
  for (set in seq_along(sets)) {
    rows <- custom_rows(handle, set, is.null(custom$objective), evals[[sets[[set]]]])
    result <- custom$metric(rows$preds, rows$dataset)
    name <- if (is.list(result)) result[["metric"]]
    value <- if (is.list(result)) result[["value"]]
    if (!is.character(name) || length(name) != 1L || !is.numeric(value) || length(value) != 1L) {
      refuse("The metric must return list(metric = a name, value = a number).")
    }
    score <- list(set = sets[[set]], metric = name, value = as.double(value), maximize = FALSE)
    scores <- if (is.null(scores)) score else Map(c, scores, score)
  }
  lapply(scores, `[`, order(match(scores$set, sets)))
}
