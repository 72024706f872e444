# An xgb.DMatrix is a dataset that setinfo() changes in place. So it is an environment, which keeps
# the arguments that made it in order to bin the rows again.
xgb_data <- function(data, label = NULL, ..., silent = FALSE) {
  arguments <- if (is.character(data) && length(data) == 1L) {
    read_xgb_file(data, list(...)[["nthread"]])
  } else {
    list(data = data)
  }
  given <- Filter(Negate(is.null), list(label = label, ...))
  arguments[names(given)] <- given
  rebin(
    structure(new.env(), class = c("lb_xgb_data", "lb_dataset")),
    c(arguments[names(arguments) != "info"], given[["info"]])
  )
}

rebin <- function(object, arguments) {
  arguments$data <- with_codes(arguments$data)
  if (is.logical(arguments[["label"]])) {
    storage.mode(arguments$label) <- "double"
  }
  arguments$missing <- arguments[["missing"]] %||% NaN
  dataset <- do.call(lb_dataset, c(arguments, list(absent_is_missing = TRUE)), quote = TRUE)
  list2env(c(unclass(dataset), list(arguments = arguments)), object)
}

# Marks a frame for the core, which then reads its factors as XGBoost does.
with_codes <- function(x) if (is.data.frame(x)) structure(x, categories_are_codes = TRUE) else x

as_xgb_data <- function(data, label, weight, missing) {
  if (!inherits(data, "lb_dataset")) {
    return(xgb_data(data, label, weight = weight, missing = missing))
  }
  if (!is.null(label) || !is.null(weight)) {
    refuse("Give labels and weights to xgb.DMatrix(), not beside it.")
  }
  if (!is.null(missing) && !all(is.na(missing))) {
    refuse("Give 'missing' to xgb.DMatrix(), not beside it.")
  }
  data
}

data_arguments <- function(object) {
  if (!inherits(object, "lb_xgb_data")) {
    refuse("Expected an xgb.DMatrix, not ", class(object)[1L], ".")
  }
  object$arguments
}

xgb_getinfo <- function(object, name) {
  if (identical(name, "nrow")) {
    return(NROW(lb_getinfo(object, "label") %||% object))
  }
  if (inherits(object, "leanboost") && identical(name, "feature_name")) {
    return(variable.names(object))
  }
  lb_getinfo(object, name)
}

xgb_setinfo <- function(object, name, info) {
  arguments <- data_arguments(object)
  if (name %in% c("group", "qid")) {
    arguments <- without(arguments, c("group", "qid"))
  }
  arguments[[if (name == "feature_name") "feature_names" else name]] <- info
  # One bound of a survival time waits for the other.
  if (sum(startsWith(names(arguments), "label_")) == 1L) {
    object$arguments <- arguments
  } else {
    rebin(object, arguments)
  }
  invisible(TRUE)
}

xgb_data_slice <- function(object, idxset, allow_groups = FALSE) {
  arguments <- data_arguments(object)
  sizes <- diff(lb_getinfo(object, "group"))
  if (length(sizes)) {
    if (!allow_groups) {
      refuse("Slicing would cut groups; pass allow_groups = TRUE.")
    }
    arguments <- without(arguments, c("group", "qid", "weight"))
    arguments$qid <- rep(seq_along(sizes), sizes)
    arguments$weight <- lb_getinfo(object, "weight")
  }
  rows <- seq_len(nrow(object))[idxset]
  by_row <- c("data", "label", "weight", "label_lower_bound", "label_upper_bound", row_arguments)
  for (name in intersect(by_row, names(arguments))) {
    values <- arguments[[name]]
    arguments[[name]] <- if (is.null(dim(values))) values[rows] else values[rows, , drop = FALSE]
  }
  if (!is.null(attr(object$arguments$data, "open_ended"))) {
    arguments$data <- structure(methods::as(arguments$data, "RsparseMatrix"), open_ended = TRUE)
  }
  do.call(xgb_data, arguments, quote = TRUE)
}

#' @export
`[.lb_xgb_data` <- function(x, i, j) {
  if (!missing(j)) {
    refuse("An xgb.DMatrix can be sliced only by rows.")
  }
  xgb_data_slice(x, i)
}

#' @export
`dimnames<-.lb_xgb_data` <- function(x, value) {
  xgb_setinfo(x, "feature_name", value[[2L]])
  x
}
