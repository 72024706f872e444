# `spec` is what only R knows of a model: list(transforms, target_names, target_time).
new_model <- function(handle, spec = NULL) {
  info <- cpp_model_info(handle)
  spec <- list(
    transforms = transforms_of(spec), target_names = spec$target_names,
    target_time = spec$target_time
  )
  model <- cpp_model_list(list(handle, spec))
  attributes(model) <- list(
    names = c("handle", "spec"),
    params = as_params(stating_seed(info$settings)),
    evaluation_log = evaluation_log(info$history),
    early_stop = if (!is.na(info$best_round)) early_stop(info$best_round, info$history),
    class = "leanboost"
  )
  model
}

model_info <- function(model) cpp_model_info(lb_model(model)$handle)

feature_labels <- function(info) info$names %||% paste0("V", seq_len(info$columns))

series_rounds <- function(series) series$first_round - 1L + seq_along(series$values)

# A column per set and metric, NA in the rounds that lack it.
evaluation_log <- function(history) {
  if (!length(history)) {
    return(NULL)
  }
  rounds <- sort(unique(unlist(lapply(history, series_rounds))))
  log <- list(iter = rounds)
  for (series in history) {
    name <- gsub("-", "_", paste0(series$set, "_", series$metric), fixed = TRUE)
    column <- log[[name]] %||% rep(NA_real_, length(rounds))
    log[[name]] <- replace(column, match(series_rounds(series), rounds), series$values)
  }
  new_frame(log)
}

early_stop <- function(best_round, history) {
  score <- NULL
  for (series in history) {
    value <- series$values[series_rounds(series) == best_round]
    if (length(value)) score <- stats::setNames(value, paste0(series$set, "-", series$metric))
  }
  list(best_iteration = best_round, best_score = score)
}

#' Describe and compare models
#'
#' @param x,object,target,current Models from [leanboost()] or [lb_train()].
#' @param ... Not used.
#' @returns `summary()` returns a list of the model's `rounds`, `trees`, `leaves`, greatest
#'   `depth`, saved size in `bytes` and `importance` table.
#'   `variable.names()` returns the features' names, or `NULL`. `all.equal()` returns `TRUE` only
#'   for models that are the same bit for bit, and otherwise says what differs.
#' @examples
#' model <- leanboost(mpg ~ ., mtcars, nrounds = 10)
#' summary(model)
#' variable.names(model)
#' all.equal(model, leanboost(mtcars[-1], mtcars$mpg, nrounds = 10, nthreads = 1))
#' @name leanboost-methods
#' @export
print.leanboost <- function(x, ...) {
  info <- model_info(x)
  settings <- without(stating_seed(info$settings), "objective")
  best <- attr(x, "early_stop")$best_score
  lines <- c(
    Objective = info$objective,
    Rounds = info$rounds,
    Features = info$columns,
    Classes = toString(info$classes, width = 70),
    Targets = toString(x$spec$target_names, width = 70),
    Parameters = toString(paste(names(settings), "=", settings, recycle0 = TRUE), width = 400),
    `Best score` = paste(names(best), format(unname(best), digits = 6), recycle0 = TRUE)
  )
  lines <- lines[nzchar(lines)]
  cat("leanboost model\n", paste0(names(lines), ": ", encodeString(lines), "\n"), sep = "")
  invisible(x)
}

#' @rdname leanboost-methods
#' @export
summary.leanboost <- function(object, ...) {
  nodes <- cpp_node_table(object$handle)
  structure(list(
    model = object,
    rounds = model_info(object)$rounds,
    trees = sum(nodes$node == 0L),
    leaves = sum(nodes$left < 0L),
    depth = max(nodes$depth, 0L),
    bytes = length(cpp_model_bytes(object$handle)),
    importance = lb_importance(object)
  ), class = "summary.leanboost")
}

#' @export
print.summary.leanboost <- function(x, ...) {
  print(x$model)
  cat(sprintf(
    "Size: %d trees, %d leaves, depth up to %d, %s saved\n",
    x$trees, x$leaves, x$depth, cpp_format_bytes(x$bytes)
  ))
  if (nrow(x$importance)) {
    cat("\nMost important features:\n")
    print(utils::head(x$importance, 10L), digits = 3, row.names = FALSE)
  }
  invisible(x)
}

#' @rdname leanboost-methods
#' @export
variable.names.leanboost <- function(object, ...) model_info(object)$names

#' @rdname leanboost-methods
#' @exportS3Method base::all.equal
all.equal.leanboost <- function(target, current, ...) {
  if (!inherits(current, "leanboost")) {
    return("'current' is not a leanboost model")
  }
  differences <- character()
  if (!identical(cpp_model_bytes(target$handle), cpp_model_bytes(current$handle))) {
    first <- model_info(target)
    unequal <- names(first)[!mapply(identical, first, model_info(current))]
    differences <- paste("The models differ in", if (length(unequal)) unequal else "their trees")
  }
  others <- lapply(list(target, current), function(model) without(unclass(model), "handle"))
  rest <- all.equal(others[[1L]], others[[2L]], ...)
  differences <- c(differences, if (!isTRUE(rest)) rest)
  if (length(differences)) differences else TRUE
}

#' Keep some of a model's rounds
#'
#' @param model A model or booster.
#' @param start,end The first and last round to keep, from 1. By default, up to the model's last.
#' @param step Keep every so many rounds.
#' @returns A model without the evaluation log.
#' @examples
#' model <- leanboost(mtcars[-1], mtcars$mpg, nrounds = 10)
#' lb_slice(model, 1, 3)
#' @export
lb_slice <- function(model, start = 1L, end = NULL, step = 1L) {
  model <- lb_model(model)
  rounds <- model_info(model)$rounds
  check_count(start, "start", 1, rounds)
  end <- check_count(end %||% rounds, "end", start, rounds)
  handle <- cpp_model_slice(model$handle, start - 1L, end, check_count(step, "step", 1))
  new_model(handle, model$spec)
}

#' Save and load models
#'
#' The file is the same in R and Python, and either reads the other's. Saving is atomic: a failed
#' save leaves an older file whole. The file keeps a formula's transformations and offsets, and the
#' class of a target of times. Python cannot apply those, and says which columns to give it.
#'
#' @param model A model or booster.
#' @param file A file name. `lb_save()` returns the bytes if it is `NULL`, and `lb_load()` accepts
#'   those in its place.
#' @param trust A file's formula is R code. Unless this is `TRUE`, it can call only arithmetic and
#'   the usual transformations, such as `log()`, `cut()`, `poly()` and `ns()`, and functions of its
#'   own that are made of those. Any other is an error that names it.
#' @returns `lb_save()` returns `file`, invisibly, or a raw vector. `lb_load()` returns a model.
#' @examples
#' model <- leanboost(mtcars[-1], mtcars$mpg, nrounds = 5)
#' file <- lb_save(model, tempfile())
#' all.equal(lb_load(file), model)
#' unlink(file)
#' @export
lb_save <- function(model, file) {
  handle <- with_spec_notes(lb_model(model))
  if (is.null(file)) {
    return(cpp_model_bytes(handle))
  }
  cpp_model_save(handle, check_path(file, "file"))
  invisible(file)
}

#' @rdname lb_save
#' @export
lb_load <- function(file, trust = FALSE) {
  check_flag(trust, "trust")
  path <- if (!is.raw(file)) check_path(file, "file")
  handle <- tryCatch(
    if (is.raw(file)) cpp_model_from_bytes(file) else cpp_model_load(path),
    leanboost_format_error = identity
  )
  if (inherits(handle, "error")) {
    if (!identical(readBin(path %||% file, "raw", 1L), charToRaw("{"))) stop(handle)
    return(from_spec_notes(lb_from_xgboost(file)$handle, trust))
  }
  from_spec_notes(handle, trust)
}
