#' Draw a model, a cross-validation or a memory plan
#'
#' @param x A model, or the result of [lb_cv()] or [lb_plan()].
#' @param type What to draw of a model:
#'   * `"importance"`: each feature's share of the gain.
#'   * `"learning"`: the evaluation log, one metric at a time.
#'   * `"shap"`: each row's SHAP value for the leading features, coloured by the feature's value.
#'   * `"dependence"`: one feature's SHAP value against its own value.
#'   * `"tree"`: one tree, with the branch for "yes" above the other.
#' @param newdata The rows to explain, for `"shap"` and `"dependence"`.
#' @param feature The feature for `"dependence"`. By default, the one that matters most.
#' @param output Which class or target to explain, by name or number.
#' @param tree Which tree, from 1.
#' @param max_depth How many levels of it to draw.
#' @param metric Which metric's curves. By default, the last.
#' @param top_n How many features to show.
#' @param ... Passed to [graphics::title()], such as `main`.
#' @returns What was drawn, invisibly, as a data frame or matrix.
#' @examples
#' model <- leanboost(mpg ~ ., mtcars, nrounds = 20, eval_set = 1:8, print_every_n = 20)
#' plot(model)
#' plot(model, "learning")
#' plot(model, "shap", mtcars)
#' plot(model, "dependence", mtcars, feature = "wt")
#' plot(model, "tree")
#' plot(lb_plan(rows = 1e6, columns = 50))
#' @export
plot.leanboost <- function(x, type = c("importance", "learning", "shap", "dependence", "tree"),
                           newdata = NULL, feature = NULL, output = 1L, tree = 1L, max_depth = 4L,
                           metric = NULL, top_n = 15L, ...) {
  check_count(top_n, "top_n", 1)
  drawn <- switch(match.arg(type),
    importance = plot_importance(utils::head(lb_importance(x), top_n), ...),
    learning = plot_curves(model_info(x)$history, metric, attr(x, "early_stop"), ...),
    shap = plot_shap(explain(x, newdata, output), top_n, ...),
    dependence = plot_dependence(explain(x, newdata, output), feature, ...),
    tree = plot_tree(x, check_count(tree, "tree", 1), check_count(max_depth, "max_depth"), ...)
  )
  invisible(drawn)
}

#' @rdname plot.leanboost
#' @export
plot.lb_cv <- function(x, metric = NULL, ...) {
  log <- x$evaluation_log
  history <- lapply(grep("_mean$", names(log), value = TRUE), function(name) {
    list(
      set = sub("_.*", "", name), metric = sub("^[^_]*_(.*)_mean$", "\\1", name), first_round = 1L,
      values = log[[name]], sd = log[[sub("_mean$", "_std", name)]]
    )
  })
  invisible(plot_curves(history, metric, x$early_stop, ...))
}

#' @rdname plot.leanboost
#' @export
plot.lb_plan <- function(x, ...) {
  items <- x$items[order(-x$items$host_bytes - x$items$device_bytes), ]
  bytes <- rbind(items$host_bytes, items$device_bytes)
  power <- min(max(floor(log10(max(bytes, 1)) / 3), 0), 4)
  unit <- c("Bytes", "kB", "MB", "GB", "TB")[power + 1]
  draw_bars(bytes / 1000^power, items$item, unit, ...)
  peaks <- c(host = x$host_bytes, device = x$device_bytes)
  shown <- peaks > 0
  labels <- paste0(names(peaks), ", peak ", vapply(peaks, cpp_format_bytes, ""))
  graphics::legend("bottomright", labels[shown], fill = colours[1:2][shown], border = NA, bty = "n")
  invisible(items)
}

colours <- c("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")

shorten <- function(labels, width = 32L) {
  labels <- encodeString(labels)
  ifelse(nchar(labels) > width, paste0(substr(labels, 1L, width - 3L), "..."), labels)
}

# Widens the left margin for these labels, and returns the settings to restore.
make_room <- function(labels, right = 0.3) {
  left <- max(graphics::strwidth(labels, "inches")) + 0.4
  graphics::par(mai = c(0.9, min(left, graphics::par("fin")[1L] / 2), 0.6, right))
}

# The caller's titles replace the plot's own.
draw_titles <- function(own, ...) do.call(graphics::title, utils::modifyList(own, list(...)))

# One bar per column of `heights`, the first on top.
draw_bars <- function(heights, labels, axis_label, ...) {
  labels <- rev(shorten(labels))
  old <- make_room(labels)
  on.exit(graphics::par(old))
  graphics::barplot(heights[, rev(seq_along(labels)), drop = FALSE],
    cex.names = min(1, graphics::par("pin")[2L] / graphics::par("csi") / length(labels)),
    names.arg = labels, horiz = TRUE, las = 1, col = colours, border = NA,
    xlim = range(pretty(c(0, colSums(heights))))
  )
  draw_titles(list(xlab = axis_label), ...)
}

plot_importance <- function(table, ...) {
  if (!nrow(table)) {
    refuse("This model has no split.")
  }
  draw_bars(rbind(table$Gain), table$Feature, "Share of the gain", ...)
  table
}

plot_curves <- function(history, metric, early_stop, ...) {
  if (!length(history)) {
    refuse("There is no evaluation log: train with an evaluation set.")
  }
  metrics <- vapply(history, `[[`, "", "metric")
  metric <- metric %||% metrics[[length(metrics)]]
  if (length(metric) != 1L || !metric %in% metrics) {
    refuse("'metric' must be one of ", quoted(unique(metrics)), ".")
  }
  history <- history[metrics == metric]
  log <- evaluation_log(history)
  band <- function(series) {
    sd <- series[["sd"]] %||% 0
    c(series$values - sd, rev(series$values + sd))
  }
  graphics::plot(range(log$iter), range(unlist(lapply(history, band)), finite = TRUE),
    type = "n", ann = FALSE, las = 1, bty = "l"
  )
  palette <- rep_len(colours, length(history))
  for (i in seq_along(history)) {
    rounds <- series_rounds(history[[i]])
    shade <- grDevices::adjustcolor(palette[i], 0.2)
    graphics::polygon(c(rounds, rev(rounds)), band(history[[i]]), col = shade, border = NA)
    graphics::lines(rounds, history[[i]]$values, col = palette[i], lwd = 2)
  }
  graphics::abline(v = early_stop$best_iteration, lty = 2, col = "grey50")
  values <- history[[1L]]$values
  corner <- if (isTRUE(values[length(values)] > values[1L])) "bottomright" else "topright"
  sets <- shorten(vapply(history, `[[`, "", "set"))
  graphics::legend(corner, sets, col = palette, lwd = 2, bty = "n")
  draw_titles(list(xlab = "Round", ylab = metric), ...)
  log
}
