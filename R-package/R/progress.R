# A bar with the time left. It appears once a fit has taken two seconds, and is then erased.
progress_bar <- function(total, enabled, clock = function() proc.time()[[3L]]) {
  if (!isTRUE(enabled)) {
    return(list(show = function(done) NULL, clear = function() NULL))
  }
  started <- clock()
  state <- list2env(list(due = 2, width = 0L))
  draw <- function(text, end = "") {
    message("\r", formatC(text, width = -state$width), end, appendLF = FALSE)
    state$width <- nchar(text)
  }
  show <- function(done) {
    elapsed <- clock() - started
    if (elapsed < state$due) {
      return(NULL)
    }
    state$due <- elapsed + 0.2
    filled <- floor(30 * done / total)
    draw(sprintf(
      "[%s%s] %d/%d, %s left", strrep("=", filled), strrep(" ", 30 - filled), done, total,
      format_duration(elapsed * (total - done) / done)
    ))
  }
  list(show = show, clear = function() if (state$width > 0L) draw("", "\r"))
}

format_duration <- function(seconds) {
  seconds <- round(seconds)
  if (seconds < 60) {
    sprintf("%.0fs", seconds)
  } else if (seconds < 3600) {
    sprintf("%.0fm %02.0fs", seconds %/% 60, seconds %% 60)
  } else {
    sprintf("%.0fh %02.0fm", seconds %/% 3600, seconds %% 3600 %/% 60)
  }
}
