#' Feature importance
#'
#' @param model A model or booster.
#' @param feature_names Names in place of the model's own. Unnamed features are `V1`, `V2` and so
#'   on.
#' @param trees Which trees, counted from 1. By default, all.
#' @returns A data frame of the features that some split uses, the most important first: `Feature`,
#'   and its shares of the total `Gain`, `Cover` and count of splits (`Frequency`).
#' @examples
#' lb_importance(leanboost(mpg ~ ., mtcars, nrounds = 10))
#' @export
lb_importance <- function(model, feature_names = NULL, trees = NULL) {
  model <- lb_model(model)
  info <- model_info(model)
  names <- feature_names %||% feature_labels(info)
  if (!is.character(names) || length(names) != info$columns) {
    refuse("'feature_names' must hold one name for each of the ", info$columns, " features.")
  }
  totals <- if (is.null(trees)) {
    kinds <- c(Gain = "total_gain", Cover = "total_cover", Frequency = "weight")
    lapply(kinds, cpp_importance, handle = model$handle)
  } else {
    nodes <- tree_nodes(model, trees)
    feature <- factor(nodes$feature + 1L, seq_len(info$columns))
    values <- list(Gain = nodes$gain, Cover = nodes$cover, Frequency = rep(1, length(feature)))
    lapply(values, function(x) as.vector(tapply(x, feature, sum, default = 0)))
  }
  used <- which(totals$Frequency > 0)
  used <- used[order(-totals$Gain[used])]
  new_frame(c(list(Feature = names[used]), lapply(totals, function(x) x[used] / sum(x))))
}

#' A model's trees as a data frame
#'
#' The columns of `xgboost::xgb.model.dt.tree()`, and four more.
#'
#' @param model A model or booster.
#' @param trees Which trees, counted from 1. By default, all.
#' @param use_int_id Whether `Yes`, `No` and `Missing` are node numbers instead of `ID`s.
#' @returns A data frame with a row per node. `Tree` and `Node` count from 0, and `ID` joins them.
#'   `Feature` is `"Leaf"` at a leaf. A row goes to `Yes` if its value is below `Split` (in seconds
#'   for dates and times) or its level is among `Levels`, to `Missing` if it has none, and otherwise
#'   to `No`. `Gain` is the split's gain or the leaf's value; `Cover` is the sum of hessians;
#'   `Value` is the node's value; and `Depth` is 0 at the root. Where `Split` is on a target
#'   statistic of the feature's levels, `Statistic` names it. With vector leaves, a last column
#'   `Values` has each leaf's value for every output.
#' @examples
#' model <- leanboost(Sepal.Length ~ ., iris, nrounds = 2, max_depth = 2)
#' lb_trees(model, trees = 1)
#' @export
lb_trees <- function(model, trees = NULL, use_int_id = FALSE) {
  model <- lb_model(model)
  nodes <- tree_nodes(model, trees)
  leaf <- nodes$left < 0L
  id <- function(node) paste0(nodes$tree, "-", node, recycle0 = TRUE)
  child <- function(node) replace(if (isTRUE(use_int_id)) node else id(node), leaf, NA)
  new_frame(c(list(
    Tree = nodes$tree, Node = nodes$node, ID = id(nodes$node),
    Feature = c("Leaf", feature_labels(model_info(model)))[nodes$feature + 2L],
    Split = replace(nodes$threshold, is.nan(nodes$threshold), NA),
    Yes = child(nodes$left), No = child(nodes$right), Missing = child(nodes$missing),
    Gain = replace(nodes$gain, leaf, nodes$value[leaf]), Cover = nodes$cover,
    Value = nodes$value, Depth = nodes$depth, Levels = nodes$levels,
    Statistic = replace(nodes$statistic, !nzchar(nodes$statistic), NA)
  ), if (model_info(model)$vector_leaves) list(Values = nodes$values)))
}

tree_nodes <- function(model, trees) {
  nodes <- cpp_node_table(model$handle)
  if (is.null(trees)) {
    return(nodes)
  }
  count <- sum(nodes$node == 0L)
  if (!is_whole(trees) || any(trees < 1 | trees > count)) {
    refuse("'trees' must hold numbers from 1 to ", count, ".")
  }
  lapply(nodes, `[`, nodes$tree %in% (trees - 1L))
}
