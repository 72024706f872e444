# Returns what the compiled code reads beside the features. `objective` and `classify` decide how
# labels are coded; `arguments` are the caller's names for the labels and weights.
as_targets <- function(y, weights, base_margin, group, qid, objective, classify, arguments) {
  either(group, qid, "group", "qid")
  check_numbers(weights, arguments[[2L]])
  check_numbers(group, "group")
  labels <- if (inherits(y, "Surv")) {
    survival_labels(y, objective, arguments[[1L]])
  } else {
    plain_labels(y, objective, classify)
  }
  c(labels, list(
    weights = weights, base_margin = check_numbers(base_margin, "base_margin"),
    group = group, qid = qid, label_name = arguments[[1L]], weight_name = arguments[[2L]]
  ))
}

check_numbers <- function(x, name) {
  columns <- if (is.data.frame(x)) x else list(x)
  if (!is.null(x) && !all(vapply(columns, function(v) is.numeric(v) || is.logical(v), NA))) {
    refuse("'", name, "' must be numeric.")
  }
  x
}

predicts_classes <- function(objective) {
  !is.null(objective) && grepl("^(binary|multi):", objective)
}

plain_labels <- function(y, objective, classify) {
  if (inherits(y, "POSIXlt")) {
    y <- as.POSIXct(y)
  }
  if (is.list(y) && !is.data.frame(y)) {
    refuse("The target must be a vector, a matrix, a data frame or a Surv object, not a list.")
  }
  if (is.data.frame(y) && ncol(y) == 1L) {
    y <- y[[1L]]
  }
  # In byte order, so that the classes depend on neither the locale nor the language.
  if (is.character(y) && NCOL(y) == 1L) {
    y <- enc2utf8(as.vector(y))
    y <- factor(y, sort(unique(y), method = "radix"))
  }
  # Predictions are in the target's own units, and so not in the core's seconds.
  if (inherits(y, c("Date", "difftime"))) {
    y <- as.numeric(y)
  }
  numeric_objective <- !is.null(objective) && objective != "custom" && !predicts_classes(objective)
  if (is.logical(y) && numeric_objective) {
    y <- y + 0L
  }
  whole <- classify && NCOL(y) == 1L && is.numeric(y) && all(y == trunc(y), na.rm = TRUE)
  list(labels = y, classify = whole, bounds = FALSE)
}

survival_labels <- function(y, objective, name) {
  type <- attr(y, "type")
  y <- unclass(y)
  time <- y[, 1L]
  status <- y[, ncol(y)]
  if (anyNA(time) || anyNA(status)) {
    refuse("'", name, "' is missing at row ", which(is.na(time) | is.na(status))[1L], ".")
  }
  if (identical(objective, "survival:cox")) {
    if (type != "right") {
      refuse("survival:cox takes right-censored times only; use survival:aft for '", type, "'.")
    }
    # The sign marks censoring, and only the order of the times matters.
    if (length(time) && min(time) <= 0) {
      time <- time - min(time) + 1
    }
    return(list(labels = ifelse(status == 1, time, -time), classify = FALSE, bounds = FALSE))
  }
  bounds <- switch(type,
    right = list(time, ifelse(status == 1, time, Inf)),
    left = list(ifelse(status == 1, time, 0), time),
    interval = list(
      ifelse(status == 2, 0, time),
      ifelse(status == 0, Inf, ifelse(status == 3, y[, 2L], time))
    ),
    refuse("'", name, "' must be right-, left- or interval-censored, not '", type, "'.")
  )
  list(labels = lapply(bounds, as.double), classify = FALSE, bounds = TRUE)
}

# The objective where R knows more than the core does about what the target is.
implied_objective <- function(y, ranked) {
  if (ranked) {
    return("rank:ndcg")
  }
  logical <- if (is.data.frame(y)) all(vapply(y, is.logical, NA)) else is.logical(y)
  if (logical && NCOL(y) > 1L) "binary:logistic"
}

target_names <- function(y) if (NCOL(y) > 1L && !inherits(y, "Surv")) colnames(y)
