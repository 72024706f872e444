# XGBoost's plots, drawn by leanboost's own.
xgb_plot_importance <- function(importance_matrix, top_n = NULL, measure = NULL,
                                rel_to_first = FALSE, left_margin = NULL, cex = NULL, plot = TRUE,
                                ...) {
  table <- as.data.frame(importance_matrix)
  measure <- measure %||% "Gain"
  table$Importance <- table[[measure]] %||% refuse("There is no measure ", quoted(measure), ".")
  table <- utils::head(table[order(-table$Importance), ], top_n %||% nrow(table))
  if (rel_to_first) table$Importance <- table$Importance / table$Importance[1L]
  if (plot) draw_bars(rbind(table$Importance), table$Feature, measure, ...)
  invisible(as_data_table(table))
}

xgb_plot_tree <- function(model = NULL, tree_idx = 1L, ..., feature_names = NULL, trees = NULL) {
  tree <- if (is.null(trees)) tree_idx else trees[1L] + xgb_state$old
  plot(lb_model(model), "tree", tree = tree)
}

xgb_plot_deepness <- function(model, ..., plot = TRUE) {
  nodes <- lb_trees(model)
  leaves <- nodes[is.na(nodes$Yes), c("ID", "Tree", "Depth", "Cover", "Value")]
  counts <- table(leaves$Depth)
  if (plot) draw_bars(rbind(c(counts)), paste("Depth", names(counts)), "Leaves")
  invisible(as_data_table(leaves))
}

xgb_plot_shap <- function(data, ..., features = NULL, top_n = 1L, model = NULL, n_col = 1L,
                          target_class = NULL) {
  explained <- explain(model, data, (target_class %||% 0L) + 1L)
  features <- features %||% utils::head(explained$ranking, top_n)
  if (is.numeric(features)) features <- colnames(explained$shap)[features]
  old <- graphics::par(mfrow = c(ceiling(length(features) / n_col), n_col), mar = c(4, 4, 2, 1))
  on.exit(graphics::par(old))
  for (feature in features) plot_dependence(explained, feature)
  invisible(list(data = data, shap_contrib = explained$shap[, features, drop = FALSE]))
}

xgb_plot_shap_summary <- function(data, ..., top_n = 10L, model = NULL, target_class = NULL) {
  plot(lb_model(model), "shap", data, top_n = top_n, output = (target_class %||% 0L) + 1L)
}
