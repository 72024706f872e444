# The variables of a formula, as list(response, features, offsets), all of them expressions.
# `columns` are the data's names, for which a dot stands. stats::terms() would write the dot out, in
# a stack and a matrix that grow with the columns, so it is shown one name in their place.
formula_variables <- function(formula, columns) {
  if (length(formula) != 3L) {
    refuse("The formula needs a response, as in y ~ x.")
  }
  others <- setdiff(columns, all.vars(formula[[2L]]))
  named <- intersect(others, all.vars(formula[[3L]]))
  unnamed <- setdiff(others, named)
  rest <- utils::head(unnamed, 1L)
  shown <- others[others %in% c(named, rest)]
  no_rows <- structure(
    rep(list(numeric()), length(shown)),
    names = shown, class = "data.frame", row.names = integer()
  )
  terms <- stats::terms(formula, data = if (length(shown)) no_rows, allowDotAsName = !length(shown))
  variables <- as.list(attr(terms, "variables"))[-1L]
  used <- if (length(attr(terms, "term.labels"))) rowSums(attr(terms, "factors")) > 0 else FALSE
  features <- variables[-1L][used[-1L]]
  names(features) <- vapply(features, deparse1, "")
  features <- features[names(features) != "."]
  if (length(rest) && rest %in% names(features)) {
    features <- with_dot_written_out(features, others, shown, unnamed)
  }
  if (!length(features)) {
    refuse("The formula names no feature.")
  }
  list(
    response = variables[[1L]], features = features,
    offsets = lapply(variables[attr(terms, "offset")], `[[`, 2L)
  )
}

# Puts the `unnamed` columns among the `features` that the dot gave, in the order of the data.
with_dot_written_out <- function(features, columns, shown, unnamed) {
  at <- match(names(features), shown)
  first <- last <- match(unnamed[1L], names(features))
  follows <- function(i) isTRUE(at[i] < at[i + 1L])
  while (first > 1L && follows(first - 1L)) first <- first - 1L
  while (follows(last)) last <- last + 1L
  dot <- columns[columns %in% c(names(features)[first:last], unnamed)]
  c(
    features[seq_len(first - 1L)], lapply(stats::setNames(nm = dot), as.name),
    features[-seq_len(last)]
  )
}
