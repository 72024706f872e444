# A model of xgb.train(): it has XGBoost 1's fields, and XGBoost's arguments of predict().
as_xgb_model <- function(model) {
  attr(model, "evaluation_log") <- as_data_table(attr(model, "evaluation_log"))
  with_rounds(`class<-`(model, c("lb_xgb_model", "leanboost")))
}

# From XGBoost 2, a model is a sequence of rounds.
with_rounds <- function(model) {
  if (xgb_state$old) model else `class<-`(model, union("lb_xgb_rounds", class(model)))
}

#' @export
length.lb_xgb_rounds <- function(x) model_info(x)$rounds

#' @export
`[.lb_xgb_rounds` <- function(x, i) {
  if (missing(i)) {
    return(x)
  }
  if (is.character(i)) {
    return(.subset(x, i))
  }
  step <- unique(diff(i))
  if (!is.numeric(i) || length(step) > 1L) {
    refuse("A model can be sliced only by evenly spaced rounds, as in model[seq(1, 9, 2)].")
  }
  as_xgb_model(lb_slice(x, i[1L], i[length(i)], c(step, 1L)[1L]))
}

as_data_table <- function(frame) {
  usable <- !is.null(frame) && requireNamespace("data.table", quietly = TRUE)
  if (usable) data.table::as.data.table(frame) else frame
}

#' @export
`$.lb_xgb_model` <- function(x, name) {
  .subset2(x, name) %||%
    switch(
      name,
      niter = model_info(x)$rounds,
      nfeatures = model_info(x)$columns,
      feature_names = model_info(x)$names,
      best_iteration = ,
      best_ntreelimit = attr(x, "early_stop")$best_iteration,
      best_score = attr(x, "early_stop")$best_score,
      attr(x, name, exact = TRUE)
    )
}

#' @export
predict.lb_xgb_model <- function(
  object,
  newdata,
  ...,
  ntreelimit = NULL,
  iterationrange = NULL,
  reshape = FALSE,
  missing = NULL
) {
  if (xgb_state$old && is.numeric(iterationrange)) {
    iterationrange <- if (iterationrange[2L] > 1) iterationrange - c(0, 1)
  }
  if (isTRUE(ntreelimit > 0)) {
    if (!is.null(iterationrange)) refuse("Give 'ntreelimit' or 'iterationrange', not both.")
    info <- model_info(object)
    iterationrange <- c(1, min(max(ntreelimit %/% info$trees_per_output, 1), info$rounds))
  }
  best <- if (!"iteration_range" %in% ...names()) xgb_attributes(object)$best_iteration
  if (is.null(iterationrange) && !is.null(best)) {
    iterationrange <- c(1, min(as.numeric(best) + 1, model_info(object)$rounds))
  }
  # XGBoost's models remember no `missing`.
  missing <- missing %||% if (!inherits(newdata, "lb_dataset")) NaN
  result <- predict.leanboost(object, with_codes(newdata), ...,
    iterationrange = iterationrange, missing = missing
  )
  asks <- function(name) isTRUE(list(...)[[name]])
  if (asks("strict_shape")) {
    result
  } else if (asks("predleaf")) {
    # XGBoost's trees go by round, then class, then place in the forest.
    matrix(aperm(as.array(result), c(1L, rev(seq_along(dim(as.array(result)))[-1L]))), NROW(result))
  } else if (xgb_state$old && !reshape && is.matrix(result) && !asks("predcontrib")) {
    as.vector(t(result))
  } else {
    result
  }
}

xgb_save <- function(model, fname) {
  model <- lb_model(model)
  path <- check_path(fname, "fname")
  format <- cpp_xgboost_file_format(model$handle, path)
  only_in_r <- !is.null(transforms_of(model$spec)) || !is.null(model$spec$target_time)
  if (only_in_r && !endsWith(path, paste0(".", format))) {
    format <- "lbm"
  }
  cpp_save_bytes(xgb_save_raw(model, format), path)
  invisible(TRUE)
}

xgb_save_raw <- function(model, raw_format = "ubj") {
  if (!raw_format %in% c("json", "ubj")) {
    return(lb_save(model, NULL))
  }
  xgboost_bytes(model, raw_format == "ubj")
}

# XGBoost 1 gives a handle without `as_booster`, which predicts as the booster does.
xgb_load <- function(modelfile, as_booster = TRUE) as_xgb_model(lb_load(modelfile))

# XGBoost counts this best_iteration from 0.
xgb_attributes <- function(object) {
  best <- attr(object, "early_stop")
  own <- list(best_iteration = best$best_iteration - 1L, best_score = unname(best$best_score))
  utils::modifyList(own[lengths(own) > 0L], as.list(lb_attr(object)))
}

xgb_set_attributes <- function(object, value) {
  for (name in names(value)) {
    lb_attr(object, name) <- value[[name]]
  }
  object
}

# XGBoost 1 has the names first and counts trees from 0. Later ones have the model first.
model_arguments <- function(model, feature_names, trees) {
  swapped <- !inherits(model, c("leanboost", "lb_booster"))
  list(
    model = if (swapped) feature_names else model,
    names = if (swapped) model else feature_names,
    trees = if (!is.null(trees)) trees + xgb_state$old
  )
}

xgb_importance <- function(model = NULL, feature_names = NULL, trees = NULL) {
  given <- model_arguments(model, feature_names, trees)
  as_data_table(lb_importance(given$model, given$names, given$trees))
}

xgb_tree_table <- function(model = NULL, feature_names = NULL, trees = NULL, use_int_id = FALSE) {
  given <- model_arguments(model, feature_names, trees)
  table <- lb_trees(given$model, given$trees, use_int_id)
  if (!is.null(given$names)) {
    at <- match(table$Feature, feature_labels(model_info(given$model)))
    table$Feature <- ifelse(is.na(table$Yes), "Leaf", given$names[at])
  }
  if (xgb_state$old) {
    names(table)[names(table) == "Gain"] <- "Quality"
  }
  if (!any(lengths(table$Levels) > 0L)) {
    table$Levels <- NULL
  }
  as_data_table(table)
}

xgb_dump <- function(model, fname = NULL, fmap = "", with_stats = FALSE, dump_format = "text") {
  if (dump_format != "text") {
    refuse("'dump_format' must be \"text\". For JSON, use xgb.save() with a .json file.")
  }
  info <- model_info(model)
  names <- info$names %||% paste0("f", seq_len(info$columns) - 1L)
  if (nzchar(fmap)) {
    map <- scan(fmap, list(0L, "", ""), quote = "", quiet = TRUE, fileEncoding = "UTF-8-BOM")
    names[map[[1L]] + 1L] <- map[[2L]]
  }
  nodes <- tree_nodes(lb_model(model), NULL)
  number <- function(x) sprintf("%.9g", x)
  leaf <- nodes$left < 0L
  value <- if (info$vector_leaves) paste0("[", lapply(lapply(nodes$values, number), toString), "]")
  name <- c("", names)[nodes$feature + 2L]
  test <- ifelse(
    is.nan(nodes$threshold),
    paste0(name, ":{", vapply(nodes$levels, paste, "", collapse = ","), "}"),
    paste0(
      ifelse(nzchar(nodes$statistic), paste0(nodes$statistic, "(", name, ")"), name),
      "<",
      number(nodes$threshold)
    )
  )
  text <- paste0(
    nodes$node,
    ":",
    ifelse(
      leaf,
      paste0("leaf=", value %||% number(nodes$value)),
      paste0("[", test, "] yes=", nodes$left, ",no=", nodes$right, ",missing=", nodes$missing)
    )
  )
  if (with_stats) {
    text <- paste0(
      text,
      ifelse(leaf, "", paste0(",gain=", number(nodes$gain))),
      ",cover=",
      number(nodes$cover)
    )
  }
  lines <- unlist(
    lapply(split(seq_along(text), nodes$tree), function(own) {
      walk <- function(at) {
        c(at, if (!leaf[at]) c(walk(own[nodes$left[at] + 1L]), walk(own[nodes$right[at] + 1L])))
      }
      c(paste0("booster[", nodes$tree[own[1L]], "]"), text[walk(own[1L])])
    }),
    use.names = FALSE
  )
  if (is.null(fname)) {
    return(lines)
  }
  bytes <- charToRaw(paste0(enc2utf8(lines), "\n", collapse = ""))
  cpp_save_bytes(bytes, check_path(fname, "fname"))
  TRUE
}

xgb_create_features <- function(model, data) {
  need_package("Matrix", "xgb.create.features()")
  reached <- predict.leanboost(model, data, "leaf", strict_shape = TRUE)
  rows <- nrow(reached)
  reached <- aperm(reached, c(1L, 4L, 3L, 2L))
  nodes <- lb_trees(model)
  leaves <- nodes$ID[is.na(nodes$Yes)]
  cbind(data, Matrix::sparseMatrix(
    i = rep_len(seq_len(rows), length(reached)),
    j = match(paste0((seq_along(reached) - 1L) %/% rows, "-", reached), leaves),
    x = 1, dims = c(rows, length(leaves)), dimnames = list(NULL, leaves)
  ))
}
