# A row's features must not depend on the rows that it is predicted with.

summaries <- c(
  "mean", "median", "sd", "var", "mad", "IQR", "min", "max", "range", "quantile", "sum"
)

# Puts the training rows' values in place of calls such as mean(x).
with_summaries_kept <- function(term, data, home) {
  if (!is.call(term) || is_call_of(term, c("function", "~"))) {
    return(term)
  }
  if (is_call_of(term, summaries) && any(all.vars(term) %in% names(data))) {
    return(eval(term, data, home))
  }
  for (i in seq_along(term)[-1L]) {
    if (is.call(term[[i]])) term[[i]] <- with_summaries_kept(term[[i]], data, home)
  }
  term
}

plain_values <- function(x) if (is.factor(x)) as.character(x) else as.vector(unclass(x))

# The type that ifelse() gives follows its rows, so both are brought to one.
same_values <- function(a, b) isTRUE(all.equal(c(a, b[0L]), c(b, a[0L])))

# Gives a term that reads a factor's codes, as as.numeric() does, the training rows' levels.
with_codes_kept <- function(term, data, home) {
  factors <- if (is.call(term)) Filter(is.factor, .subset(data, names(data) %in% all.vars(term)))
  for (name in names(factors)) {
    own <- levels(factors[[name]])
    turned <- replace(as.list(data), name, list(factor(factors[[name]], rev(own))))
    values <- lapply(list(data, turned), function(each) plain_values(eval(term, each, home)))
    if (identical(values[[1L]], values[[2L]])) next
    fixed <- call("factor", as.name(name), levels = own, ordered = is.ordered(factors[[name]]))
    term <- do.call(substitute, list(term, stats::setNames(list(fixed), name)))
  }
  term
}

# Gives the durations within a term the unit that they had in training, and its times their zone.
with_units_kept <- function(term, data, home) {
  read <- .subset(data, names(data) %in% all.vars(term))
  is_timed <- any(vapply(read, inherits, NA, c("POSIXt", "difftime")))
  if (!is_timed || !is.call(term) || is_call_of(term, c("function", "~", "$"))) {
    return(term)
  }
  for (i in seq_along(term)[-1L]) {
    if (!any(all.vars(term[[i]]) %in% names(read))) next
    part <- term[[i]] <- with_units_kept(term[[i]], data, home)
    if (!is.name(part) && !is_call_of(part, c("-", "difftime"))) next
    value <- eval(part, data, home)
    if (inherits(value, "difftime")) {
      term[[i]] <- call("units<-", part, units(value))
    } else if (is.name(part) && inherits(value, "POSIXct")) {
      zone <- attr(value, "tzone")[1L] %||% ""
      if (!nzchar(zone)) zone <- Sys.getenv("TZ")
      if (!nzchar(zone)) zone <- suppressWarnings(Sys.timezone())
      if (!is.na(zone)) term[[i]] <- call(".POSIXct", call("as.POSIXct", part, zone), zone)
    }
  }
  term
}

# The calls that the functions above put into a term.
keeping_calls <- c(
  "c", "list", "structure", "factor", "-", ":", "units<-", ".POSIXct", "as.POSIXct"
)

without_other_rows <- function(term, data, home) {
  term <- with_codes_kept(with_summaries_kept(term, data, home), data, home)
  with_units_kept(term, data, home)
}

# A few runs of rows. Short ones show what a long one would average out, and halves reach every row.
row_samples <- function(count) {
  runs <- function(size, times) {
    firsts <- if (count > size) unique(round(seq(0, count - size, length.out = times)))
    lapply(firsts, `+`, seq_len(size))
  }
  c(runs(2L, 5L), runs(8L, 5L), if (count > 3L) runs(ceiling(count / 2), 2L))
}

# Computes each term again on some rows. One that fails there will not be silent later.
check_rows_alone <- function(transforms, data, values) {
  terms <- c(transforms$features, transforms$offsets)
  whole <- c(as.list(values$x), lapply(transforms$offsets, eval, data, transforms$scope))
  labels <- c(names(transforms$features), vapply(transforms$offsets, deparse1, ""))
  computed <- which(vapply(terms, is.call, NA))
  data <- data[intersect(transforms$columns, unlist(lapply(terms[computed], all.vars)))]
  take <- function(x, rows) if (length(dim(x)) == 2L) x[rows, , drop = FALSE] else x[rows]
  for (rows in row_samples(nrow(values$x))) {
    some <- lapply(data, take, rows)
    for (i in computed) {
      wanted <- take(whole[[i]], rows)
      alone <- tryCatch(
        suppressWarnings(eval(terms[[i]], some, transforms$scope)),
        error = function(error) wanted
      )
      if (same_values(plain_values(alone), plain_values(wanted))) next
      refuse(
        "The term ", labels[[i]], " depends on the other rows, so it would mean something else in ",
        "new data. Give it fixed breaks or levels, or compute that column beforehand."
      )
    }
  }
}

# A response or a margin, as an expression that gives other rows their values on the same scale.
as_in_training <- function(term, data, home) {
  if (!is.call(term)) {
    return(term)
  }
  term <- without_other_rows(term, data, home)
  value <- eval(term, data, home)
  label <- deparse1(term)
  term <- stats::makepredictcall(value, term)
  features <- stats::setNames(list(term), label)
  columns <- intersect(all.vars(term), names(data))
  values <- structure(list(value), class = "data.frame", row.names = .set_row_names(NROW(value)))
  transforms <- list(features = features, columns = columns, scope = home)
  check_rows_alone(transforms, data, list(x = values))
  term
}
