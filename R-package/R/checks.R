# The compiled code signals its errors through this too.
raise <- function(kind, message, fields = NULL) {
  classes <- c(paste0("leanboost_", kind), "leanboost_error", "error", "condition")
  stop(structure(c(list(message = message, call = NULL), fields), class = classes))
}

refuse <- function(...) raise("invalid_argument", paste0(...))

`%||%` <- function(x, y) if (is.null(x)) y else x

quoted <- function(names) paste0("'", names, "'", collapse = ", ")

is_whole <- function(x) is.numeric(x) && all(is.finite(x)) && all(x == trunc(x))

check_count <- function(x, name, least = 0, most = .Machine$integer.max) {
  if (length(x) != 1L || !is_whole(x) || x < least || x > most) {
    refuse("'", name, "' must be one whole number from ", least, " to ", sprintf("%.0f", most), ".")
  }
  x
}

check_flag <- function(x, name) {
  if (length(x) != 1L || !(is.logical(x) || is.numeric(x)) || is.na(x)) {
    refuse("'", name, "' must be TRUE or FALSE.")
  }
  x != 0
}

check_rows <- function(rows, name, count) {
  if (!length(rows) || !is_whole(rows) || any(rows < 1 | rows > count)) {
    refuse("'", name, "' must hold row numbers from 1 to ", count, ".")
  }
  if (anyDuplicated(rows)) {
    refuse("'", name, "' names row ", rows[anyDuplicated(rows)], " twice.")
  }
  as.integer(rows)
}

check_function <- function(x, name) {
  if (!is.null(x) && !is.function(x)) {
    refuse("'", name, "' must be a function.")
  }
  x
}

check_path <- function(path, name) {
  if (!is.character(path) || length(path) != 1L || is.na(path) || !nzchar(path)) {
    refuse("'", name, "' must be one file name.")
  }
  # The core takes UTF-8 on Windows, and elsewhere the file system's own bytes.
  encode <- if (.Platform$OS.type == "windows") enc2utf8 else enc2native
  encode(path.expand(path))
}

# An argument that has two spellings, at most one of which may be used.
either <- function(value, other, name, other_name) {
  if (!is.null(value) && !is.null(other)) {
    refuse("Give '", name, "' or '", other_name, "', not both.")
  }
  value %||% other
}

without <- function(x, names) if (is.null(names(x))) x else x[!names(x) %in% names]

new_frame <- function(columns) {
  rows <- if (length(columns)) length(columns[[1L]]) else 0L
  structure(columns, class = "data.frame", row.names = .set_row_names(rows))
}
