# Returns what the compiled code reads in place: a matrix, a data frame, a dgCMatrix or a dgRMatrix.
# A plain vector is one column, or else one row.
as_features <- function(x, name, vector_is_row = FALSE) {
  if (is.matrix(x) || is.data.frame(x)) {
    return(x)
  }
  if (isS4(x) && requireNamespace("Matrix", quietly = TRUE)) {
    return(from_matrix_package(x, name))
  }
  if (is.atomic(x) && !is.null(x) && length(dim(x)) < 2L) {
    if (names_files(x)) {
      refuse(
        "'", name, "' is the name of a file, ", quoted(x[[1L]]), ", not a table. Read the file, ",
        "or open it with arrow::open_dataset()."
      )
    }
    if (vector_is_row) {
      return(matrix(x, nrow = 1L, dimnames = list(NULL, names(x))))
    }
    if (!is.object(x)) {
      return(matrix(x, ncol = 1L, dimnames = list(names(x), NULL)))
    }
  }
  refuse_features(x, name)
}

names_files <- function(x) {
  if (!is.character(x) || !length(x) || !is.null(names(x))) {
    return(FALSE)
  }
  x <- utils::head(x, 100L)
  formats <-
    "csv|tsv|txt|parquet|pq|feather|arrow|json|rds|svm|libsvm|buffer|dmatrix|data|train|test"
  pattern <- paste0("^(s3|gs)://|[.](", formats, ")([.](gz|bz2|xz|zst))?([?#].*)?$")
  all(
    grepl(pattern, x, ignore.case = TRUE, useBytes = TRUE) |
      (nchar(x, "bytes") < 1000L & file.exists(x))
  )
}

refuse_features <- function(x, name) {
  refuse("'", name, "' must be a matrix, a data frame or a Matrix, not ", class(x)[1L], ".")
}

from_matrix_package <- function(x, name) {
  if (methods::is(x, "sparseVector")) {
    x <- Matrix::t(methods::as(x, "CsparseMatrix"))
  }
  if (!methods::is(x, "Matrix")) {
    refuse_features(x, name)
  }
  if (!methods::is(x, "sparseMatrix")) {
    return(methods::as(x, "matrix"))
  }
  x <- methods::as(methods::as(x, "dMatrix"), "generalMatrix")
  if (methods::is(x, "RsparseMatrix")) x else methods::as(x, "CsparseMatrix")
}

row_names <- function(x) {
  if (is.data.frame(x)) as.character(attr(x, "row.names")) else dimnames(x)[[1L]]
}
