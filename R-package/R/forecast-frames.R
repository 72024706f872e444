# Describes the named columns of a long frame to the core, and gives times back in its terms.

# The columns of a history that a call names.
history_frame <- function(df, options, name, more = NULL) {
  if (stats::is.ts(df)) {
    return(frame_of_ts(df, options))
  }
  wanted <- c(options$id, options$time, options$target, more)
  with_read_times(named_columns(df, wanted, name), options$time)
}

# A ts of months, quarters or the like gets dates. Any other counts its steps from its start.
grid_of <- function(series) {
  frequency <- stats::frequency(series)
  start <- stats::tsp(series)[1L]
  dated <- frequency %in% c(2, 3, 4, 6, 12) && start >= 1000 && start < 9000
  list(start = start, frequency = frequency, dated = dated)
}

frame_of_ts <- function(series, options) {
  grid <- grid_of(series)
  times <- as.double(stats::time(series))
  if (grid$dated) {
    months <- round(12 * times)
    times <- as.Date(ISOdate(months %/% 12, months %% 12 + 1, 1))
  }
  count <- NCOL(series)
  columns <- list(rep(times, count), as.vector(series))
  names(columns) <- c(options$time, options$target)
  if (count > 1L) {
    ids <- colnames(series) %||% seq_len(count)
    columns[[options$id]] <- rep(ids, each = length(times))
  }
  new_frame(columns)
}

# Text becomes dates or times. Without an offset, it shows the wall clock of the fit's zone, if any.
with_read_times <- function(frame, name) {
  times <- frame[[name]]
  if (is.character(times) || is.factor(times)) {
    times <- as.character(times)
    texts <- unique(times[!is.na(times)])
    read <- cpp_read_text_times(texts, name)
    days <- !read$zoned && all(read$seconds %% 86400 == 0)
    moments <- if (days) .Date(read$seconds / 86400) else .POSIXct(read$seconds, "UTC")
    frame[[name]] <- moments[match(times, texts)]
    attr(frame, "wall_text") <- !read$zoned
  }
  frame
}

# The core reports any that are missing.
named_columns <- function(frame, wanted, name) {
  if (is.null(frame)) {
    return(NULL)
  }
  if (!is.data.frame(frame)) {
    refuse("'", name, "' must be a data frame, not ", class(frame)[1L], ".")
  }
  new_frame(.subset(frame, names(frame) %in% wanted))
}

is_dated <- function(times) inherits(times, c("Date", "POSIXt"))

wall_seconds <- function(times, zone) {
  local <- as.POSIXlt(times, tz = zone)
  as.double(as.Date(local)) * 86400 + local$hour * 3600 + local$min * 60 + local$sec
}

from_wall_seconds <- function(seconds, zone) {
  distinct <- unique(seconds)
  text <- format(.POSIXct(distinct, "UTC"), "%Y-%m-%d %H:%M:%OS6")
  local <- as.POSIXct(text, tz = zone, format = "%Y-%m-%d %H:%M:%OS")
  .POSIXct(as.double(local)[match(seconds, distinct)], zone)
}

# Times count by the wall clock if they are all at one time of day, so that a day stays one step
# when the clocks change. Otherwise they count in UTC.
time_kind <- function(times) {
  zone <- if (inherits(times, "POSIXt")) attr(times, "tzone")[1L] %||% ""
  list(
    dated = is_dated(times), zone = zone, integer = is.integer(times),
    wall_clock = !is.null(zone) && length(unique(wall_seconds(unique(times), zone) %% 86400)) == 1L
  )
}

with_core_times <- function(frame, name, kind) {
  if (!is.null(kind$grid) && is.numeric(frame[[name]])) {
    steps <- (frame[[name]] - kind$grid$start) * kind$grid$frequency
    frame[[name]] <- ifelse(abs(steps - round(steps)) < 1e-3, round(steps), steps)
  }
  if (!is.null(kind$zone) && isTRUE(attr(frame, "wall_text"))) {
    frame[[name]] <- from_wall_seconds(as.double(as.POSIXct(frame[[name]])), kind$zone)
  }
  if (kind$wall_clock && inherits(frame[[name]], "POSIXt")) {
    times <- as.POSIXct(frame[[name]])
    distinct <- unique(times)
    frame[[name]] <- wall_seconds(distinct, kind$zone)[match(unclass(times), unclass(distinct))]
  }
  frame
}

from_core_times <- function(numbers, kind) {
  if (!is.null(kind$grid)) {
    return(kind$grid$start + numbers / kind$grid$frequency)
  }
  if (!kind$dated) {
    fits <- kind$integer && all(numbers <= .Machine$integer.max)
    return(if (fits) as.integer(numbers) else numbers)
  }
  if (is.null(kind$zone)) {
    return(.Date(numbers / 86400))
  }
  if (kind$wall_clock) from_wall_seconds(numbers, kind$zone) else .POSIXct(numbers, kind$zone)
}

# The same in every call of the core, for frames whose times are of this kind.
core_frames <- function(df, static_df, options, kind, dated) {
  zone <- if (!kind$wall_clock) kind$zone
  list(
    df = with_core_times(df, options$time, kind), dated = dated,
    static_df = named_columns(static_df, c(options$id, options$statics), "static_df"),
    zone_offsets = if (!is.null(zone)) {
      function(seconds) wall_seconds(.POSIXct(seconds), zone) - seconds
    }
  )
}
