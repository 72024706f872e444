# Returns one output's SHAP values, the features from most to least important, and a function that
# gives a feature's own values.
explain <- function(model, newdata, output) {
  if (is.null(newdata) || inherits(newdata, "lb_dataset") || !NROW(newdata)) {
    refuse("This plot needs 'newdata': a matrix or data frame of the rows to explain.")
  }
  info <- model_info(model)
  shap <- predict(model, newdata, type = "contrib", strict_shape = TRUE)
  if (is.character(output)) {
    output <- match(output, dimnames(shap)[[2L]])
  }
  check_count(output, "output", 1, info$outputs)
  shap <- matrix(shap[, output, seq_len(info$columns)], nrow = nrow(shap))
  colnames(shap) <- feature_labels(info)

  transforms <- transforms_of(model$spec)
  x <- if (is.null(transforms)) newdata else apply_transforms(transforms, newdata)$x
  if (is.data.frame(x)) {
    x <- do.call(data.frame, c(as.list(x), check.names = FALSE))
  }
  values <- function(feature) {
    at <- match(feature, if (is.null(info$names) || is.null(colnames(x))) {
      colnames(shap)
    } else {
      colnames(x)
    })
    column <- if (is.data.frame(x)) x[[at]] else x[, at]
    if (is.character(column) || is.logical(column)) factor(column) else column
  }
  list(shap = shap, ranking = colnames(shap)[order(-colMeans(abs(shap)))], values = values)
}

# Spreads points evenly over [-1, 1] without touching R's generator.
scatter <- function(count) 2 * (seq_len(count) * 0.6180339887) %% 1 - 1

plot_shap <- function(explained, top_n, ...) {
  features <- rev(utils::head(explained$ranking, top_n))
  shap <- explained$shap[, features, drop = FALSE]
  ramp <- grDevices::colorRampPalette(c(colours[1L], "#9970AB", colours[2L]))(20L)
  old <- make_room(shorten(features))
  on.exit(graphics::par(old))
  graphics::plot(range(shap), c(0.5, length(features) + 0.5),
    type = "n", ann = FALSE, yaxt = "n", bty = "n"
  )
  graphics::axis(2, seq_along(features), shorten(features), las = 1, tick = FALSE, line = -0.5)
  graphics::abline(v = 0, h = seq_along(features), col = "grey88")
  for (i in seq_along(features)) {
    values <- explained$values(features[i])
    colour <- rep("grey55", nrow(shap))
    if (!is.factor(values)) {
      known <- !is.na(values)
      share <- (rank(as.numeric(values[known])) - 0.5) / sum(known)
      colour[known] <- ramp[ceiling(20 * share)]
    }
    bins <- cut(shap[, i], 40L, labels = FALSE)
    crowding <- sqrt(tabulate(bins)[bins] / max(tabulate(bins)))
    graphics::points(shap[, i], i + 0.35 * crowding * scatter(nrow(shap)),
      pch = 16, cex = 0.7, col = grDevices::adjustcolor(colour, 0.7)
    )
  }
  graphics::legend("bottom", c("low value", "high value", "level or missing"),
    col = c(ramp[c(1L, 20L)], "grey55"), pch = 16, horiz = TRUE, bty = "n", cex = 0.85,
    inset = c(0, 1), xpd = NA
  )
  draw_titles(list(xlab = "SHAP value"), ...)
  shap[, rev(features), drop = FALSE]
}

plot_dependence <- function(explained, feature, ...) {
  feature <- feature %||% explained$ranking[[1L]]
  if (length(feature) != 1L || !feature %in% explained$ranking) {
    refuse("'feature' must be the name of one of the model's features.")
  }
  values <- explained$values(feature)
  shap <- explained$shap[, feature]
  if (all(is.na(values))) {
    refuse(quoted(feature), " is missing in every row.")
  }
  at <- if (is.factor(values)) as.integer(values) + 0.2 * scatter(length(values)) else values
  # Levels stand upright under the axis, where none is left out for lack of room.
  labels <- shorten(as.character(levels(values)), 16L)
  below <- max(0, graphics::strwidth(labels, "inches"))
  old <- graphics::par(mai = graphics::par("mai") + c(below, 0, 0, 0))
  on.exit(graphics::par(old))
  graphics::plot(at, shap,
    pch = 16, col = grDevices::adjustcolor(colours[1L], 0.6), ann = FALSE, las = 1, bty = "l",
    xaxt = if (is.factor(values)) "n" else "s"
  )
  if (is.factor(values)) {
    graphics::axis(1, seq_along(labels), labels,
      las = 2, gap.axis = -1,
      cex.axis = min(1, graphics::par("pin")[1L] / graphics::par("csi") / length(labels))
    )
  }
  graphics::abline(h = 0, col = "grey70", lty = 2)
  # Rows that lack the feature are ticks on the axis.
  graphics::rug(shap[is.na(values)], side = 2, col = colours[2L])
  labelled <- if (is.factor(values)) "main" else "xlab"
  draw_titles(stats::setNames(list(shorten(feature), "SHAP value"), c(labelled, "ylab")), ...)
  new_frame(list(value = values, shap = shap))
}
