# What the compiled code asks of R about a column. See src/columns.cpp.

# Whether this process shows times in a zone other than UTC, in winter or in summer.
is_local_time_zoned <- function() {
  any(format(.POSIXct(c(1704067200, 1719792000)), "%z") != "+0000")
}

# Whether a vector of a class that we do not know means the numbers that it stores.
is_stored_as_shown <- function(x) {
  if (isS4(x)) {
    return(FALSE)
  }
  understood <- c(
    "factor", "Date", "POSIXct", "POSIXt", "difftime", "integer64", "vctrs_vctr", "haven_labelled",
    "yearmon", "yearqtr"
  )
  methods <- outer(c("as.double", "as.numeric", "is.na", "length"), setdiff(class(x), understood),
    paste,
    sep = "."
  )
  registered <- get(".__S3MethodsTable__.", baseenv())
  overridden <- vapply(methods, function(name) {
    exists(name, registered, inherits = FALSE) || exists(name, globalenv(), mode = "function")
  }, NA)
  !any(overridden) && (is.numeric(x) || is.logical(x) || inherits(x, understood))
}

# Rows `first` to `last` of a vector that cannot be read in place, which take about `bytes`.
column_piece <- function(x, first, last, bytes) {
  # R would let many pieces pile up before it collected them.
  pieces$uncollected <- pieces$uncollected + bytes
  if (pieces$uncollected > 8e6) {
    gc(full = FALSE)
    pieces$uncollected <- bytes
  }
  if (inherits(x, "POSIXlt")) {
    return(as.POSIXct(x[first:last]))
  }
  piece <- .subset(x, first:last)
  kept <- attributes(x)[setdiff(names(attributes(x)), c("names", "dim", "dimnames", "tsp"))]
  if (length(kept)) attributes(piece) <- kept
  piece
}

pieces <- list2env(list(uncollected = 0))
