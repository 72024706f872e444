#' Predict from a model
#'
#' Columns are matched by name where both sides have names, so they may be reordered, and extra ones
#' are ignored. Levels are matched by label, and an unseen level counts as missing.
#'
#' @param object A model or booster.
#' @param newdata Features as for `x` in [leanboost()]. A plain vector is one row, unless the model
#'   has only one feature.
#' @param type For n rows, K outputs and p features, where K is left out of the shape if it is 1:
#'   * `"response"`: n x K predictions. With two classes, the second one's probability.
#'   * `"prob"`: the same, but probabilities also under `multi:softmax` and `binary:logitraw`.
#'   * `"raw"`: n x K margins.
#'   * `"class"`: a factor, or for a multi-label model a logical matrix.
#'   * `"leaf"`: n x rounds x K node numbers, and one more extent with `num_parallel_tree`.
#'   * `"contrib"`: n x K x (p + 1) SHAP values, ending in `(Intercept)`. They sum to the margin.
#'   * `"interaction"`: n x K x (p + 1) x (p + 1) SHAP interaction values.
#'   * `"interval"`: n x 2, the `lower` and `upper` ends between which a share `level` of new
#'     targets lie. The model must have been fitted with `intervals = TRUE`.
#'   * `"survival"`: a Cox or AFT model's chance of no event by each of `times`.
#'   * `"quantile"`: the time by which its event has each chance `p`, or `NA` where a Cox model's
#'     curve never falls that far.
#' @param level,times,p For the last three types.
#' @param base_margin Each row's starting margin. A model trained with one needs one.
#' @param offset Added to the intercept. A model trained with one needs one, unless its formula
#'   computes it, in which case this replaces the formula's. If it was trained with both, this is
#'   added to the formula's, or is an error if both were columns of the data.
#' @param iteration_range The first and last round to use, from 1. By default, or with `"all"`,
#'   every round of the model.
#' @param validate_features `FALSE` matches columns by position.
#' @param device Where to predict. The default is the CPU, wherever the model was trained.
#' @param ... `nthread`, `memory_limit` and `device_memory_limit`; `missing`, in place of the value
#'   that the model was trained to read as missing; and the spellings of
#'   `xgb.train()`'s models: `outputmargin`, `predleaf`, `predcontrib`, `predinteraction`,
#'   `iterationrange` and `strict_shape`.
#' @returns A vector, factor, matrix or array, named after the rows, classes and features.
#' @examples
#' model <- leanboost(Species ~ ., iris, nrounds = 10)
#' predict(model, iris[c(1, 51), ])
#' predict(model, iris[c(1, 51), ], type = "class")
#' predict(model, iris[51, ], type = "contrib")[1, , ]
#' @export
predict.leanboost <- function(object, newdata, type = "response", base_margin = NULL,
                              iteration_range = NULL, validate_features = TRUE, device = NULL,
                              ..., offset = NULL, level = 0.9, times = NULL, p = 0.5) {
  # One row must be quick, so the usual call takes few steps.
  handle <- .subset2(object, "handle")
  spec <- .subset2(object, "spec")
  settings <- NULL
  strict <- FALSE
  if (missing(newdata)) {
    refuse("'newdata' is missing: a model keeps none of its training data.")
  }
  if (!is.character(type) || length(type) != 1L) {
    refuse("'type' must be one name, such as \"response\".")
  }
  if (...length() || !is.null(device)) {
    options <- predict_options(list(device = device, ...), type, iteration_range, handle)
    if (!missing(type) && type != options$type) {
      refuse("Ask for one type of prediction at a time, not ", quoted(c(type, options$type)), ".")
    }
    type <- options$type
    iteration_range <- options$iteration_range
    settings <- options$settings
    strict <- options$strict
  }
  rounds <- if (is.null(iteration_range)) c(1L, 0L) else check_range(iteration_range, handle)
  if (!is.null(base_margin) || !is.null(offset)) {
    check_numbers(base_margin, "base_margin")
    check_numbers(offset, "offset")
  }

  if (!is.null(transforms_of(spec))) {
    check_marker(transforms_of(spec), settings)
    rows <- row_names(newdata)
    values <- apply_transforms(transforms_of(spec), newdata)
    newdata <- values$x
    if (is.null(offset) && !is.null(base_margin) && !is.null(values$offset)) {
      if (!cpp_model_info(handle)$needs_both_margins) {
        refuse(
          "'base_margin' could replace the formula's offset or add to it. Give 'offset', which ",
          "replaces it, or both."
        )
      }
    }
    offset <- formula_offset(transforms_of(spec), offset, values$offset)
  } else if (is.matrix(newdata)) {
    rows <- dimnames(newdata)[[1L]]
  } else if (inherits(newdata, "lb_dataset")) {
    rows <- NULL
    newdata <- newdata$handle
  } else if (is_arrow(newdata)) {
    rows <- NULL
    wanted <- if (check_flag(validate_features, "validate_features")) cpp_model_info(handle)$names
    newdata <- as_stream(newdata, features = wanted)
  } else {
    newdata <- as_features(newdata, "newdata", cpp_model_info(handle)$columns > 1L)
    rows <- row_names(newdata)
  }

  if (!missing(level) && type != "interval") refuse("'level' needs type = \"interval\".")
  if (!is.null(times) && type != "survival") refuse("'times' needs type = \"survival\".")
  if (!missing(p) && type != "quantile") refuse("'p' needs type = \"quantile\".")
  at <- switch(type,
    interval = check_numbers(level, "level"),
    survival = check_numbers(times, "times") %||% refuse("type = \"survival\" needs 'times'."),
    quantile = check_numbers(p, "p")
  )
  result <- cpp_predict(
    handle, newdata, type, rounds[1L] - 1L, rounds[2L], base_margin, offset,
    check_flag(validate_features, "validate_features"), settings, as.double(at)
  )
  if (!is.null(attr(result, "warning"))) {
    warning(attr(result, "warning"), call. = FALSE)
    attr(result, "warning") <- NULL
  }
  switch(type,
    class = shape_classes(result, rows, handle, spec),
    leaf = shape_leaves(result, rows, handle, spec, strict),
    interval = as_target_time(`dimnames<-`(result, list(rows, c("lower", "upper"))), spec),
    survival = ,
    quantile = {
      result[is.nan(result)] <- NA
      names <- list(rows, cpp_format_numbers(as.double(at)))
      keep_extents(result, names, c(TRUE, strict || length(at) > 1L))
    },
    contrib = ,
    interaction = shape_contributions(result, rows, handle, spec, strict),
    {
      if (dim(result)[2L] == 1L && !strict) {
        attributes(result) <- list(names = rows)
      } else {
        dimnames(result) <- list(rows, output_names(handle, spec, dim(result)[2L]))
      }
      if (is.null(spec$target_time) || type == "raw") result else as_target_time(result, spec)
    }
  )
}

#' @rdname predict.leanboost
#' @export
predict.lb_booster <- function(object, newdata, type = "response", ...) {
  # A training cache has the margins of its own datasets, which costs the same after any rounds.
  plain <- !missing(newdata) && inherits(newdata, "lb_dataset") && !...length() &&
    isTRUE(type %in% c("response", "raw")) && is.null(object$spec$target_time)
  known <- if (plain) cpp_booster_predictions(object$handle, newdata$handle, type == "raw")
  if (is.matrix(known)) {
    object$outputs <- object$outputs %||%
      list(NULL, output_names(cpp_booster_model(object$handle), object$spec, ncol(known)))
    dimnames(known) <- object$outputs
  }
  known %||% predict(lb_model(object), newdata, type, ...)
}

predict_options <- function(args, type, iteration_range, handle) {
  flags <- c(
    outputmargin = "raw", predleaf = "leaf", predcontrib = "contrib",
    predinteraction = "interaction"
  )
  unsupported <- c("approxcontrib", "training", "avoid_transpose")
  switches <- c(names(flags), unsupported, "strict_shape", "reshape")
  on <- character()
  for (name in switches[switches %in% names(args)]) {
    if (check_flag(args[[name]], name)) on <- c(on, name)
  }
  types <- unique(c(type[type != "response"], flags[names(flags) %in% on]))
  if (length(types) > 1L) {
    refuse("Ask for one type of prediction at a time, not ", quoted(types), ".")
  }
  if (any(on %in% unsupported)) {
    refuse("'", on[on %in% unsupported][1L], " = TRUE' is not supported.")
  }
  settings <- as_settings(without(args, c(switches, "iterationrange")))
  fixed <- setdiff(names(settings), c("missing", names(cpp_resource_settings(settings))))
  if (length(fixed)) {
    refuse(quoted(fixed[1L]), " is set when training, and cannot change in predict().")
  }
  list(
    type = c(types, "response")[1L], settings = settings, strict = "strict_shape" %in% on,
    iteration_range =
      either(iteration_range, args[["iterationrange"]], "iteration_range", "iterationrange")
  )
}

check_range <- function(range, handle) {
  if (identical(range, "all")) {
    return(c(1L, 0L))
  }
  rounds <- cpp_model_info(handle)$rounds
  if (length(range) != 2L || !is_whole(range) || is.unsorted(c(1, range, rounds))) {
    refuse("'iteration_range' must be \"all\", or a first and last round from 1 to ", rounds, ".")
  }
  as.integer(range)
}

output_names <- function(handle, spec, count) {
  if (count == 1L) {
    return(NULL)
  }
  names <- spec$target_names %||% cpp_model_classes(handle)
  if (is.null(names)) {
    names <- cpp_output_names(handle)
  }
  if (length(names) == count) names
}

shape_classes <- function(result, rows, handle, spec) {
  if (ncol(result) > 1L) {
    return(array(result == 1, dim(result), list(rows, spec$target_names)))
  }
  levels <- cpp_model_classes(handle) %||%
    as.character(seq_len(max(2L, cpp_model_info(handle)$outputs)) - 1L)
  codes <- as.integer(result) + 1L
  attributes(codes) <- list(levels = levels, class = "factor")
  codes
}

shape_leaves <- function(result, rows, handle, spec, strict) {
  info <- cpp_model_info(handle)
  per_round <- c(info$trees_per_output, if (info$vector_leaves) 1L else info$outputs)
  dim(result) <- c(nrow(result), per_round, ncol(result) / prod(per_round))
  result <- aperm(result, c(1L, 4L, 3L, 2L))
  names <- list(rows, NULL, output_names(handle, spec, per_round[2L]), NULL)
  keep_extents(result, names, strict | c(TRUE, TRUE, rev(per_round) > 1L))
}

shape_contributions <- function(result, rows, handle, spec, strict) {
  info <- cpp_model_info(handle)
  features <- if (!is.null(info$names)) c(info$names, "(Intercept)")
  extents <- seq_along(dim(result))
  names <- list(rows, output_names(handle, spec, info$outputs), features, features)[extents]
  keep_extents(result, names, strict | extents != 2L | info$outputs > 1L)
}

# Drops the other extents, which are all of length 1.
keep_extents <- function(result, names, kept) {
  if (sum(kept) == 1L) {
    return(`attributes<-`(result, list(names = names[[1L]])))
  }
  named <- !all(vapply(names[kept], is.null, NA))
  attributes(result) <- list(dim = dim(result)[kept], dimnames = if (named) names[kept])
  result
}
