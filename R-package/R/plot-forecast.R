#' @rdname lb_forecast
#' @export
plot.lb_forecaster <- function(x, df, forecast = predict(x), ids = utils::head(x$ids, 6L), ...) {
  options <- x$options
  drawn <- forecast
  df <- history_frame(df, options, "df")
  if (is.null(x$ids)) {
    options$id <- ".series"
    df$.series <- drawn$.series <- ids <- options$target
  }
  absent <- ids[!ids %in% drawn[[options$id]]]
  if (!length(ids) || length(absent)) {
    refuse("'ids' must name series that have a forecast", if (length(absent)) {
      paste0(", unlike ", quoted(absent[1L]))
    }, ".")
  }
  across <- min(2L, length(ids))
  old <- graphics::par(
    mfrow = c(ceiling(length(ids) / across), across), mar = c(2.5, 4, 2, 1), las = 1, bty = "l"
  )
  on.exit(graphics::par(old))
  for (id in as.list(ids)) {
    own <- which(df[[options$id]] %in% id)
    ahead <- drawn[drawn[[options$id]] %in% id, , drop = FALSE]
    steps <- max(2 * lags_of(x), 4 * options$h)
    tested <- if (is.null(ahead[["cutoff"]])) 0L else length(unique(ahead[[options$time]]))
    own <- utils::tail(own[order(df[[options$time]][own])], steps + tested)
    plot_series(df[[options$time]][own], df[[options$target]][own], ahead, options$time)
    graphics::title(as.character(id), adj = 0)
  }
  invisible(forecast)
}

plot_series <- function(times, values, ahead, time) {
  blue <- "#1f77b4"
  quantiles <- grep("^q[0-9][-0-9.e]*$", names(ahead), value = TRUE)
  plot(
    times, values,
    type = "l", col = "grey25", xlab = "", ylab = "",
    xlim = range(as.double(times), as.double(ahead[[time]])),
    ylim = range(values, unlist(ahead[c("forecast", quantiles)]), finite = TRUE), xaxt = "n"
  )
  graphics::Axis(c(times, ahead[[time]]), side = 1)
  for (run in split(ahead, as.double(ahead[["cutoff"]] %||% 0))) {
    at <- as.double(run[[time]])
    for (i in seq_len(length(quantiles) %/% 2L)) {
      band <- c(run[[quantiles[i]]], rev(run[[rev(quantiles)[i]]]))
      graphics::polygon(c(at, rev(at)), band, col = grDevices::adjustcolor(blue, 0.2), border = NA)
    }
    if (length(quantiles) %% 2L) {
      graphics::lines(at, run[[quantiles[(length(quantiles) + 1L) / 2L]]], col = blue, lty = 3)
    }
    graphics::lines(at, run$forecast, type = if (nrow(run) > 1L) "l" else "p", col = blue, lwd = 2)
  }
}
