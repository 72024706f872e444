# A row's features must not depend on the rows that it is predicted with.

summaries <- c("mean", "median", "sd", "var", "mad", "IQR", "min", "max", "range", "quantile", "sum")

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

# Computes each term again on a few pairs of rows. One that fails there will not be silent later.
check_rows_alone <- function(transforms, data, values) {
  terms <- c(transforms$features, transforms$offsets)
  whole <- c(as.list(values$x), lapply(transforms$offsets, eval, data, transforms$scope))
  labels <- c(names(transforms$features), vapply(transforms$offsets, deparse1, ""))
  count <- nrow(values$x)
  take <- function(x, rows) if (length(dim(x)) == 2L) x[rows, , drop = FALSE] else x[rows]
  plain <- function(x) if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  for (first in if (count > 2L) unique(round(seq(1, count - 1, length.out = 5L)))) {
    some <- lapply(data, take, first + 0:1)
    for (i in which(vapply(terms, is.call, NA))) {
      wanted <- take(whole[[i]], first + 0:1)
      alone <- tryCatch(
        suppressWarnings(eval(terms[[i]], some, transforms$scope)),
        error = function(error) wanted
      )
      if (isTRUE(all.equal(plain(alone), plain(wanted), check.attributes = FALSE))) next
      refuse(
        "The term ", labels[[i]], " depends on the other rows, so it would mean something else in ",
        "new data. Give it fixed breaks or levels, or compute that column beforehand."
      )
    }
  }
}
