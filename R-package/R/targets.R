# The arguments that give a value for each row or group, beside the labels.
row_arguments <- c("weights", "base_margin", "offset", "group", "qid", "holdout_groups")

# Returns what the compiled code reads beside the features. `given` has any of `row_arguments`,
# `rules` comes from label_rules(), and `arguments` are the caller's names for labels and weights.
as_targets <- function(y, given, rules, arguments) {
  either(given[["group"]], given[["qid"]], "group", "qid")
  check_numbers(given[["weights"]], arguments[[2L]])
  for (name in c("group", "base_margin", "offset")) check_numbers(given[[name]], name)
  labels <- if (inherits(y, "Surv")) {
    survival_labels(y, rules$signed_times, arguments[[1L]])
  } else {
    plain_labels(y, rules)
  }
  names <- list(label_name = arguments[[1L]], weight_name = arguments[[2L]])
  c(labels, given[names(given) %in% row_arguments], names)
}

# The core's LabelIntent::infer, under which numbers stay numbers.
plain_intent <- 0L

check_numbers <- function(x, name) {
  columns <- if (is.data.frame(x)) x else list(x)
  if (!is.null(x) && !all(vapply(columns, function(v) is.numeric(v) || is.logical(v), NA))) {
    refuse("'", name, "' must be numeric.")
  }
  x
}

plain_labels <- function(y, rules) {
  if (inherits(y, "POSIXlt")) {
    y <- as.POSIXct(y)
  }
  if (is.list(y) && !is.data.frame(y)) {
    refuse("The target must be a vector, a matrix, a data frame or a Surv object, not a list.")
  }
  if (is.data.frame(y) && ncol(y) == 1L) {
    y <- y[[1L]]
  }
  list(labels = y, intent = rules$intent, bounds = FALSE)
}

survival_labels <- function(y, signed_times, name) {
  type <- attr(y, "type")
  y <- unclass(y)
  time <- y[, 1L]
  status <- y[, ncol(y)]
  if (anyNA(time) || anyNA(status)) {
    refuse("'", name, "' is missing at row ", which(is.na(time) | is.na(status))[1L], ".")
  }
  if (signed_times) {
    if (type != "right") {
      refuse("survival:cox takes right-censored times only; use survival:aft for '", type, "'.")
    }
    if (any(time < 0)) {
      refuse("'", name, "' has a negative time at row ", which(time < 0)[1L], ".")
    }
    # The sign marks censoring, so a time of 0 becomes the least that has one.
    time <- pmax(time, .Machine$double.xmin)
    labels <- ifelse(status == 1, time, -time)
    return(list(labels = labels, intent = plain_intent, bounds = FALSE, signed_times = TRUE))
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
  list(labels = lapply(bounds, as.double), intent = plain_intent, bounds = TRUE)
}

# What a model keeps of its target: the names of several, or an empty vector of a time's class.
target_spec <- function(y) {
  if (is.data.frame(y) && ncol(y) == 1L) {
    y <- y[[1L]]
  }
  if (inherits(y, "POSIXlt")) {
    y <- as.POSIXct(y)
  }
  list(
    target_names = if (NCOL(y) > 1L && !inherits(y, "Surv")) colnames(y),
    target_time = if (inherits(y, c("Date", "POSIXct", "difftime"))) unname(y[0L])
  )
}

# Targets go by position, so the same names in another order are a slip.
check_target_order <- function(first, other) {
  first <- first$target_names
  other <- other$target_names
  if (length(first) && setequal(first, other) && !identical(first, other)) {
    refuse("The targets must be in the order ", toString(first), ", not ", toString(other), ".")
  }
}

# The core learns every time in seconds. This gives predictions the target's own class and unit.
as_target_time <- function(seconds, spec) {
  like <- spec$target_time
  if (is.null(like)) {
    return(seconds)
  }
  unit <- if (inherits(like, "Date")) "days" else attr(like, "units") %||% "secs"
  values <- seconds / as.numeric(as.difftime(1, units = unit), units = "secs")
  attributes(values) <- c(attributes(seconds), attributes(like))
  values
}
