#' Move models from and to other libraries
#'
#' Imported and exported models predict what the original does. What the other side cannot express,
#' such as linear leaves, is an error. JSON needs the jsonlite package.
#'
#' The R packages of both libraries do not put a factor's labels in
#' the model. So give `levels` when importing a model that was trained on factors. An exported model
#' takes the codes of the factors that it was trained on, which `lb_xgboost_levels()` lists.
#'
#' @param model For `lb_from_xgboost()`, a model of the xgboost package, or the name or raw bytes of
#'   a JSON or UBJSON file. For `lb_from_lightgbm()`, a model of the
#'   lightgbm package, or the name of a text model file. Otherwise a
#'   leanboost model or booster.
#' @param levels A list of categorical columns' labels, each in the order of their codes, such as
#'   `lapply(data, levels)`. It is named after the columns, or has an element for each in turn.
#' @param first_code The code of the first of `levels`, 0 or 1, where the file does not show it.
#'   [data.matrix()] counts from 1. So does `lgb.convert_with_rules()`, which gives `NA` the code 0.
#' @param missing A value to read as missing, besides `NA`.
#' @param file A file name, ending in `.json` for XGBoost's sake, or `NULL` for the bytes.
#' @param labels Whether the file holds the labels of categorical columns. Treelite, XGBoost
#'   before 3.1 and the xgboost package's `predict()` of a data frame need `FALSE`.
#' @param sparse Whether the file sends missing values the way of zero, as it must for a sparse
#'   matrix, whose absent cells XGBoost reads as missing. By default, if the model was trained on
#'   one. A model from a file does not know that, and needs it if it may have learnt from zeros.
#' @returns The importers return a model; one that stopped early keeps the rounds up to its best.
#'   `lb_to_xgboost()` returns `file`, invisibly, or a raw vector. `lb_xgboost_levels()` returns a
#'   named list of each categorical column's labels, in the order of their exported codes.
#' @examplesIf requireNamespace("jsonlite", quietly = TRUE)
#' model <- leanboost(Sepal.Length ~ ., iris, nrounds = 5)
#' file <- lb_to_xgboost(model, tempfile(fileext = ".json"))
#' lb_xgboost_levels(model)
#' predict(lb_from_xgboost(file), iris[1:3, ])
#' unlink(file)
#' @export
lb_from_xgboost <- function(model, levels = NULL, missing = NA, first_code = NULL) {
  if (length(missing) != 1L || !(is.numeric(missing) || is.na(missing))) {
    refuse("'missing' must be one number, or NA.")
  }
  bytes <- if (inherits(model, "xgb.Booster")) {
    xgboost::xgb.save.raw(model, raw_format = "json")
  } else if (is.raw(model)) {
    model
  } else {
    read_bytes(model)
  }
  parsed <- if (cpp_is_ubjson(bytes)) bytes else parse_json(bytes, "XGBoost")
  classes <- attr(model, "metadata")$y_levels
  import_model(parsed, NULL, levels, as.numeric(missing), classes, first_code)
}

#' @rdname lb_from_xgboost
#' @export
lb_from_lightgbm <- function(model, levels = NULL, first_code = NULL) {
  classes <- NULL
  if (inherits(model, "lgb.Booster")) {
    classes <- model$data_processor$factor_levels
    model <- charToRaw(model$save_model_to_string())
  }
  text <- if (is.raw(model)) model else read_bytes(model)
  json <- cpp_lightgbm_frame_levels(text)
  labels <- if (!length(grepRaw("^null", json))) parse_json(json, "LightGBM")
  labels <- lapply(labels, function(own) as.character(unlist(own)))
  import_model(text, labels, levels, NA_real_, classes, first_code)
}

#' @rdname lb_from_xgboost
#' @export
lb_to_xgboost <- function(model, file, labels = TRUE, sparse = NULL) {
  binary <- !is.null(file) && endsWith(check_path(file, "file"), ".ubj")
  bytes <- xgboost_bytes(model, binary, list(
    labels = check_flag(labels, "labels"),
    sparse = if (!is.null(sparse)) check_flag(sparse, "sparse")
  ))
  if (is.null(file)) {
    return(bytes)
  }
  cpp_save_bytes(bytes, check_path(file, "file"))
  invisible(file)
}

# Without `options`, as XGBoost's names save a model.
xgboost_bytes <- function(model, binary, options = NULL) {
  model <- lb_model(model)
  if (!all(vapply(transforms_of(model$spec)$features, is.name, NA))) {
    refuse(
      "XGBoost's format cannot express a formula's transformations. ",
      "Train on the transformed columns instead."
    )
  }
  if (is.null(options) && length(transforms_of(model$spec)$offsets)) {
    refuse("XGBoost's format would lose the formula's offset. Save the model as a .lbm file.")
  }
  if (cpp_model_info(model$handle)$lacks_codes && !isFALSE(options$labels)) {
    refuse(
      "XGBoost in R reads a factor by its codes. The export of a model that was loaded from a ",
      "file, read in batches, trained on text or imported with codes from 1 has other codes. Call ",
      "lb_to_xgboost(labels = FALSE), and code the columns by lb_xgboost_levels()."
    )
  }
  document <- cpp_to_xgboost(model$handle, binary, options)
  if (binary) {
    return(document)
  }
  need_package("jsonlite", "Exporting a model")
  # Nine digits are enough for any float.
  text <- jsonlite::toJSON(document,
    auto_unbox = TRUE, digits = I(9), always_decimal = TRUE, json_verbatim = TRUE
  )
  charToRaw(enc2utf8(text))
}

#' @rdname lb_from_xgboost
#' @export
lb_xgboost_levels <- function(model) {
  levels <- cpp_xgboost_levels(lb_model(model)$handle)
  stats::setNames(levels, feature_labels(model_info(model)))[lengths(levels) > 0L]
}

need_package <- function(package, purpose) {
  if (!requireNamespace(package, quietly = TRUE)) {
    refuse(purpose, " needs the ", package, " package.")
  }
}

read_bytes <- function(file) {
  path <- check_path(file, "model")
  size <- max(file.size(path), 0, na.rm = TRUE)
  bytes <- tryCatch(readBin(path, "raw", size), warning = identity, error = identity)
  if (inherits(bytes, "condition")) raise("file_error", conditionMessage(bytes)) else bytes
}

reading <- function(code, library) {
  tryCatch(code, error = function(error) {
    reason <- substr(sub("\n.*", "", conditionMessage(error), useBytes = TRUE), 1L, 200L)
    raise("format_error", paste0("This is not a model of ", library, "'s: ", reason))
  })
}

parse_json <- function(bytes, library) {
  need_package("jsonlite", "Importing a model")
  reading(jsonlite::parse_json(strict_json(rawToChar(bytes))), library)
}

import_model <- function(parsed, frame_levels, levels, missing, classes, first_code) {
  if (!is.null(first_code)) first_code <- check_count(first_code, "first_code", 0)
  if (!is.null(levels) && (!is.list(levels) || anyNA(levels, recursive = TRUE))) {
    refuse("'levels' must be a list of each column's labels, without NA: rename any such level.")
  }
  levels <- lapply(levels, as.character)
  names(levels) <- names(levels) %||% (seq_along(levels) - 1L)
  levels <- levels[lengths(levels) > 0L]
  result <- cpp_import(parsed, frame_levels, levels, missing, as.character(classes), first_code)
  if (nzchar(result$warning)) {
    warning(result$warning, call. = FALSE)
  }
  new_model(result$handle)
}

# XGBoost writes NaN and Infinity, which JSON lacks. Text in quotes is left alone.
strict_json <- function(text) {
  outside_quotes <- "\"(?:[^\"\\\\]|\\\\.)*+\"(*SKIP)(*FAIL)|"
  text <- gsub(paste0(outside_quotes, "NaN"), "null", text, perl = TRUE, useBytes = TRUE)
  text <- gsub(paste0(outside_quotes, "Infinity"), "1e300", text, perl = TRUE, useBytes = TRUE)
  `Encoding<-`(text, "UTF-8")
}
