#' Bin data once, to train on it many times
#'
#' `lb_dataset()` is the counterpart of `xgboost::xgb.DMatrix()`. Its bins stay on the host, and are
#' counted by [lb_memory_usage()], until `lb_close()` is called or R collects it. R's collector
#' cannot see their size, so close a large one yourself. A dataset does not survive [saveRDS()].
#'
#' @param data The features, as for `x` in [leanboost()]. With 'arrow' data, the labels, their
#'   bounds, `weight`, `base_margin`, `offset`, `qid` and `holdout_groups` may be names of its
#'   columns.
#' @param label The target, as for `y` in [leanboost()]. A `Surv` object is coded for
#'   `"survival:aft"` unless `objective = "survival:cox"` is given here.
#' @param weight One weight per row or, when ranking, per group.
#' @param missing A value that means missing, as `NA` does, wherever this dataset is used.
#' @param feature_names Names in place of the columns' own.
#' @param label_lower_bound,label_upper_bound Bounds on survival times, in place of `label`.
#' @param ref A training dataset whose cuts and classes this evaluation set shares.
#' @param keep_data Whether to refer to `data`, without copying it. That is needed to predict on
#'   the dataset, to go on from a model, and to evaluate on it without `ref`.
#' @param ... Parameters for binning, such as `max_bin`, `nthread` and `memory_limit`, and
#'   `objective`, which says how to read `label` and is the default in training. Others are errors.
#'   `x`, `y` and `weights` are accepted for `data`, `label` and `weight`.
#' @inheritParams leanboost
#' @returns `lb_dataset()` returns a handle of class `lb_dataset`, which has [dim()] and
#'   [colnames()]. `lb_getinfo()` returns a vector, a matrix if there are several columns, or `NULL`
#'   if the field is not set; classes are coded from 0. `lb_close()` returns `NULL`, invisibly.
#' @examples
#' dataset <- lb_dataset(mtcars[-1], mtcars$mpg)
#' head(lb_getinfo(dataset, "label"))
#' models <- lapply(1:3, function(depth) lb_train(list(max_depth = depth), dataset, nrounds = 5))
#' lb_close(dataset)
#' @export
lb_dataset <- function(data = NULL, label = NULL, weight = NULL, base_margin = NULL, missing = NULL,
                       ..., feature_names = NULL, group = NULL, qid = NULL,
                       label_lower_bound = NULL, label_upper_bound = NULL, feature_weights = NULL,
                       ref = NULL, keep_data = TRUE, offset = NULL, holdout_groups = NULL) {
  dots <- list(...)
  x <- either(data, dots[["x"]], "data", "x")
  label <- either(label, dots[["y"]], "label", "y")
  bounds <- bound_labels(label, label_lower_bound, label_upper_bound)
  given <- list(
    weights = either(weight, dots[["weights"]], "weight", "weights"), base_margin = base_margin,
    offset = offset, group = group, qid = qid, holdout_groups = holdout_groups
  )
  if (is_arrow(x)) {
    named_bounds <- if (is.character(bounds[[1L]])) unlist(bounds)
    stream <- read_arrow(x, named_bounds %||% label, given)
    x <- stream$x
    label <- if (is.null(bounds)) stream$y
    given <- without(given, stream$taken)
  } else {
    x <- as_features(x, "data")
  }
  if (!is.null(feature_names)) {
    if (length(feature_names) != ncol(x)) {
      refuse("'feature_names' must hold one name for each of the ", ncol(x), " columns.")
    }
    colnames(x) <- feature_names
  }
  settings <- as_settings(c(without(dots, c("x", "y", "weights")), list(missing = missing)))
  rules <- label_rules(settings)
  if (rules$classes) {
    rules$intent <- plain_intent
  }
  targets <- as_targets(label, given, rules, c("label", "weight"))
  if (!is.null(bounds)) {
    targets$labels <- bounds
    targets$bounds <- TRUE
  }
  reference <- if (!is.null(ref)) check_dataset(ref, "ref")$handle
  keep_data <- check_flag(keep_data, "keep_data")
  structure(list(
    handle = cpp_dataset(raw_data(x, targets), settings, reference, keep_data),
    spec = target_spec(label),
    feature_weights = feature_weights, objective = dots[["objective"]]
  ), class = "lb_dataset")
}

bound_labels <- function(label, lower, upper) {
  if (is.null(lower) && is.null(upper)) {
    return(NULL)
  }
  if (is.null(lower) || is.null(upper) || !is.null(label)) {
    refuse("Give both 'label_lower_bound' and 'label_upper_bound', or else 'label'.")
  }
  list(lower, upper)
}

check_dataset <- function(x, name) {
  if (!inherits(x, "lb_dataset")) {
    refuse("'", name, "' must come from lb_dataset(). For a matrix or data frame, use leanboost().")
  }
  x
}

#' @rdname lb_dataset
#' @param dataset An `lb_dataset`, or the `dtrain` given to a custom objective or metric.
#' @export
lb_close <- function(dataset) {
  invisible(cpp_dataset_close(check_dataset(dataset, "dataset")$handle))
}

#' @rdname lb_dataset
#' @param name `"label"`, `"weight"`, `"base_margin"`, `"offset"`, `"group"`
#'   (the groups' boundaries), `"label_lower_bound"`, `"label_upper_bound"` or `"feature_name"`.
#' @export
lb_getinfo <- function(dataset, name) {
  bounds <- c("label_lower_bound", "label_upper_bound")
  fields <- c("label", "weight", bounds)
  if (!inherits(dataset, "lb_rows")) {
    check_dataset(dataset, "dataset")
    fields <- c(fields, "base_margin", "offset", "group", "feature_name")
  }
  if (!is.character(name) || length(name) != 1L || !name %in% fields) {
    refuse("'name' must be one of ", quoted(fields), ".")
  }
  if (name %in% bounds) {
    labels <- lb_getinfo(dataset, "label")
    return(if (NCOL(labels) == 2L) labels[, match(name, bounds)])
  }
  if (inherits(dataset, "lb_rows")) {
    return(dataset[[name]])
  }
  if (name == "feature_name") {
    return(colnames(dataset))
  }
  values <- cpp_dataset_field(dataset$handle, name)
  if (name != "group" && length(values) > nrow(dataset)) {
    return(matrix(values, nrow = nrow(dataset)))
  }
  if (length(values)) values
}

#' @export
dim.lb_dataset <- function(x) {
  info <- cpp_dataset_info(x$handle)
  c(info$rows, info$columns)
}

#' @export
dimnames.lb_dataset <- function(x) list(NULL, cpp_dataset_info(x$handle)$names)

#' @export
print.lb_dataset <- function(x, ...) {
  info <- tryCatch(cpp_dataset_info(x$handle), leanboost_invalid_state = function(e) NULL)
  text <- if (is.null(info)) {
    "closed"
  } else {
    paste0(info$rows, " rows, ", info$columns, " columns, ", cpp_format_bytes(info$bytes))
  }
  cat("leanboost dataset: ", text, "\n", sep = "")
  invisible(x)
}
