# An xgb.DMatrix is a dataset that setinfo() changes in place. So it is an environment, which keeps
# the arguments that made it in order to bin the rows again.
xgb_data <- function(data, label = NULL, ..., silent = FALSE) {
  arguments <- if (is.character(data) && length(data) == 1L) {
    read_xgb_file(data)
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
  dataset <- do.call(lb_dataset, c(arguments, list(absent_is_missing = TRUE)), quote = TRUE)
  list2env(c(unclass(dataset), list(arguments = arguments)), object)
}

as_xgb_data <- function(data, label, weight, missing) {
  if (!inherits(data, "lb_dataset")) {
    return(xgb_data(data, label, weight = weight, missing = missing))
  }
  if (!is.null(label) || !is.null(weight)) {
    refuse("Give labels and weights to xgb.DMatrix(), not beside it.")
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

xgb_data_save <- function(dmatrix, fname) {
  saveRDS(without(data_arguments(dmatrix), "ref"), check_path(fname, "fname"))
  TRUE
}

# From "path?format=libsvm", "path?format=csv&label_column=0", or what xgb.DMatrix.save() wrote.
read_xgb_file <- function(uri) {
  path <- check_path(sub("[?].*", "", uri), "data")
  option <- function(name) {
    regmatches(uri, regexec(paste0("[?&]", name, "=([^&#]*)"), uri))[[1L]][2L]
  }
  if (!file.exists(path)) {
    raise("file_error", paste0("There is no file ", quoted(path), "."))
  }
  saved <- identical(readBin(path, "raw", 2L), as.raw(c(0x1f, 0x8b))) && is.na(option("format"))
  fail <- function(error) refuse("Cannot read ", quoted(path), ": ", conditionMessage(error))
  tryCatch(
    error = fail,
    warning = fail,
    if (saved) {
      readRDS(path)
    } else if (identical(option("format"), "csv")) {
      cells <- as.matrix(utils::read.csv(
        text = read_lines(path),
        header = FALSE,
        colClasses = "numeric",
        fill = FALSE
      ))
      label <- as.integer(option("label_column")) + 1L
      list(
        data = unname(cells[, !seq_len(ncol(cells)) %in% label, drop = FALSE]),
        label = if (!is.na(label)) cells[, label]
      )
    } else {
      read_libsvm(path)
    }
  )
}

read_lines <- function(path) {
  connection <- file(path, encoding = "UTF-8-BOM")
  on.exit(close(connection))
  readLines(connection, warn = FALSE)
}

read_libsvm <- function(path) {
  need_package("Matrix", "A LIBSVM file")
  lines <- trimws(sub("#.*", "", read_lines(path)))
  fields <- strsplit(lines[nzchar(lines)], "[ \t]+")
  pairs <- scan(
    text = as.character(unlist(lapply(fields, `[`, -1L))),
    what = list("", 0),
    sep = ":",
    multi.line = FALSE,
    quiet = TRUE
  )
  rows <- rep(seq_along(fields), lengths(fields) - 1L)
  query <- pairs[[1L]] == "qid"
  columns <- as.integer(pairs[[1L]][!query]) + 1L
  list(
    data = Matrix::sparseMatrix(
      rows[!query],
      columns,
      x = pairs[[2L]][!query],
      dims = c(length(fields), max(columns))
    ),
    label = as.numeric(vapply(fields, `[`, "", 1L)),
    qid = if (any(query)) pairs[[2L]][query]
  )
}
