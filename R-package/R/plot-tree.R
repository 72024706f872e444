# The root is on the left, since labels are wider than they are tall.
plot_tree <- function(model, tree, max_depth, ...) {
  nodes <- lb_trees(model, tree, use_int_id = TRUE)
  nodes <- nodes[nodes$Depth <= max_depth, ]
  yes <- match(nodes$Yes, nodes$Node)
  no <- match(nodes$No, nodes$Node)
  inner <- which(!is.na(yes))
  rows <- tree_rows(yes, no)
  labels <- node_labels(nodes)

  old <- graphics::par(mai = c(0.5, 0.1, 0.5, 0.1))
  on.exit(graphics::par(old))
  graphics::plot.new()
  graphics::plot.window(c(-0.5, max(nodes$Depth) + 0.5), c(max(rows) + 0.5, 0.5), xaxs = "i")
  size <- min(
    1, 0.75 / max(graphics::strwidth(labels)), 0.6 / max(abs(graphics::strheight(labels)))
  )
  for (child in list(yes, no)) {
    to <- child[inner]
    style <- ifelse(nodes$Missing[inner] == nodes$Node[to], 1, 2)
    from <- nodes$Depth[inner]
    graphics::segments(from, rows[inner], from, rows[to], col = "grey40", lty = style)
    graphics::segments(from, rows[to], from + 1, rows[to], col = "grey40", lty = style)
  }
  width <- graphics::strwidth(labels, cex = size) / 2 + 0.04 * size
  height <- abs(graphics::strheight(labels, cex = size)) / 2 +
    abs(graphics::strheight("x", cex = size)) * 0.45
  graphics::rect(nodes$Depth - width, rows - height, nodes$Depth + width, rows + height,
    col = ifelse(is.na(nodes$Yes), "#FBE3CF", "#DCEBF5"), border = "grey40"
  )
  graphics::text(nodes$Depth, rows, labels, cex = size)
  note <- "Yes goes up. Missing values follow the solid line."
  graphics::mtext(note, 1, 0.5, cex = 0.8 * graphics::par("cex"))
  draw_titles(list(main = paste("Tree", tree)), ...)
  nodes
}

# The last nodes drawn get a row each, and a parent lies between its children.
tree_rows <- function(yes, no) {
  inner <- which(!is.na(yes))
  span <- rep(1, length(yes))
  for (i in rev(inner)) span[i] <- span[yes[i]] + span[no[i]]
  rows <- rep(1, length(yes))
  for (i in inner) rows[c(yes[i], no[i])] <- rows[i] + c(0, span[yes[i]])
  for (i in rev(inner)) rows[i] <- (rows[yes[i]] + rows[no[i]]) / 2
  rows
}

node_labels <- function(nodes) {
  levels <- vapply(nodes$Levels, function(levels) shorten(toString(levels), 24L), "")
  test <- ifelse(
    is.na(nodes$Split), paste0("\nin ", levels), paste(" <", signif(nodes$Split, 6L))
  )
  test[nodes$Split %in% -Inf] <- " is missing"
  test[nodes$Split %in% Inf] <- " is not missing"
  leaf <- if (is.null(nodes$Values)) {
    signif(nodes$Value, 3L)
  } else {
    vapply(nodes$Values, function(each) shorten(toString(signif(as.numeric(each), 2L)), 24L), "")
  }
  statistic <- ifelse(is.na(nodes$Statistic), "", paste0("\n", nodes$Statistic))
  split <- paste0(shorten(nodes$Feature, 20L), statistic, test)
  ifelse(is.na(nodes$Yes), leaf, split)
}
