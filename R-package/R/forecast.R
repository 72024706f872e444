#' Forecast many series with one model
#'
#' The model learns a series' next value from the `input_size` before it, and a forecast feeds it
#' its own predictions. The windows are views of the binned series, never copies. Columns that are
#' not named are never read.
#'
#' `lb_forecast_cv()` fits afresh at earlier origins, and `lb_forecast_plan()` gives the working
#' memory of a fit.
#'
#' @param df A long data frame with a row per series and time, in any order and without gaps.
#' @param h How many steps to forecast.
#' @param input_size How many lags the model sees.
#' @param static_df A data frame with a row per series.
#' @param static_features Columns with one value per series, of `static_df` or else of `df`.
#' @param past_features Columns that are unknown after the origin. The model sees `input_size` lags
#'   of each, starting at lag `h`.
#' @param future_features Columns that are known ahead. The model sees their values at the step
#'   that it predicts.
#' @param calendar Any of `"minute"`, `"hour"`, `"day_of_week"`, `"day_of_month"`, `"day_of_year"`,
#'   `"week"`, `"month"`, `"quarter"` and `"year"`. By default, those that suit the step.
#' @param scaling `"standard"` brings each series to mean 0 and deviation 1, `"mean"` divides it by
#'   its mean size, and `"none"` leaves it.
#' @param quantiles Adds a column for each, such as `q0.9`, from the errors of earlier forecasts.
#' @param calibration_windows How many earlier origins give those errors. Each costs one more fit.
#' @param nrounds By default 200, with a learning rate of 0.1 unless one is given.
#' @param id_col,time_col,target_col Column names. Times are dates, times or whole numbers.
#' @param ... Parameters of the trees, the device and the memory limits, as for [lb_train()]. The
#'   other two functions take any argument of `lb_forecast()` here, and the methods ignore it.
#' @param n_windows How many origins. The last is `h` steps before the latest time in `df`.
#' @param step_size The steps between origins.
#' @param object,x The result of `lb_forecast()`.
#' @param future_df The id, the time and the `future_features`, for each step to forecast.
#' @param forecast The result of `predict()` or `lb_forecast_cv()`.
#' @param ids Which series to draw.
#' @returns `lb_forecast()` returns a list of class `lb_forecaster`, with the series' `ids` and the
#'   one-step `model`, whose target is scaled. `predict()` returns a data frame of the id, the time,
#'   `forecast` and any quantiles. `lb_forecast_cv()` adds the target, and `cutoff`, which is the
#'   last time of its series that the fit saw. `lb_forecast_plan()` returns an [lb_plan()].
#' @examples
#' deaths <- data.frame(
#'   unique_id = rep(c("men", "women"), each = 72),
#'   ds = seq(as.Date("1974-01-01"), by = "month", length.out = 72),
#'   y = c(mdeaths, fdeaths)
#' )
#' fit <- lb_forecast(deaths, h = 12, input_size = 12, quantiles = c(0.1, 0.9), nrounds = 20)
#' head(predict(fit))
#' plot(fit, deaths)
#' head(lb_forecast_cv(deaths, h = 12, input_size = 12, n_windows = 2, nrounds = 20))
#' @export
lb_forecast <- function(df, h, input_size, static_df = NULL, static_features = NULL,
                        past_features = NULL, future_features = NULL, calendar = NULL,
                        scaling = "standard", quantiles = NULL, calibration_windows = 2L,
                        nrounds = NULL, id_col = "unique_id", time_col = "ds", target_col = "y",
                        ...) {
  call <- forecast_call(
    df, h, input_size, static_df, static_features, past_features, future_features, calendar,
    scaling, quantiles, calibration_windows, nrounds, id_col, time_col, target_col, ...
  )
  fitted <- cpp_forecast_fit(call)
  structure(
    list(
      model = new_model(fitted$handle), ids = df[[id_col]][fitted$rows], state = fitted$state,
      options = without(call, c("df", "static_df"))
    ),
    class = "lb_forecaster"
  )
}

#' @rdname lb_forecast
#' @export
lb_forecast_cv <- function(df, h, input_size, ..., n_windows = 3L, step_size = h) {
  call <- forecast_call(df, h, input_size, ...)
  result <- cpp_forecast_cv(
    call, check_count(n_windows, "n_windows", 1), check_count(step_size, "step_size", 1)
  )
  take <- function(name) stats::setNames(list(df[[name]][result$rows]), name)
  cutoff <- list(cutoff = df[[call$time]][result$cutoff_rows])
  new_frame(c(take(call$id), take(call$time), cutoff, take(call$target), result$values))
}

#' @rdname lb_forecast
#' @export
lb_forecast_plan <- function(df, h, input_size, ...) {
  plan <- cpp_forecast_plan(forecast_call(df, h, input_size, ...))
  plan$items <- new_frame(plan$items)
  structure(plan, class = "lb_plan")
}

#' @rdname lb_forecast
#' @export
predict.lb_forecaster <- function(object, future_df = NULL, ...) {
  options <- object$options
  future <- named_columns(future_df, c(options$id, options$time, options$future), "future_df")
  dated <- time_kind(future[[options$time]])$dated
  settings <- options$settings[names(options$settings) %in% c("nthread", "memory_limit")]
  result <- cpp_forecast_predict(
    object$model$handle, object$state, with_core_times(future, options$time, options$kind), dated,
    settings
  )
  keys <- list(rep(object$ids, each = options$h), from_core_times(result$times, options$kind))
  new_frame(c(stats::setNames(keys, c(options$id, options$time)), result$values))
}

#' @export
print.lb_forecaster <- function(x, ...) {
  cat(
    "A leanboost forecaster of ", length(x$ids), " series: ", x$options$h, " steps ahead from ",
    x$options$input_size, " lags\n",
    sep = ""
  )
  invisible(x)
}

# Takes the arguments of lb_forecast().
forecast_call <- function(df, h, input_size, static_df = NULL, static_features = NULL,
                          past_features = NULL, future_features = NULL, calendar = NULL,
                          scaling = "standard", quantiles = NULL, calibration_windows = 2L,
                          nrounds = NULL, id_col = "unique_id", time_col = "ds", target_col = "y",
                          ...) {
  if (!is.null(quantiles) && !is.numeric(quantiles)) {
    refuse("'quantiles' must be numbers.")
  }
  params <- list(...)
  call <- list(
    h = check_count(h, "h", 1), input_size = check_count(input_size, "input_size", 1),
    id = check_names(id_col, "id_col", one = TRUE),
    time = check_names(time_col, "time_col", one = TRUE),
    target = check_names(target_col, "target_col", one = TRUE),
    statics = check_names(static_features, "static_features"),
    past = check_names(past_features, "past_features"),
    future = check_names(future_features, "future_features"),
    calendar = if (!is.null(calendar)) check_names(calendar, "calendar"),
    scaling = check_names(scaling, "scaling", one = TRUE), quantiles = as.double(quantiles),
    calibration_windows = check_count(calibration_windows, "calibration_windows", 1),
    rounds = if (!is.null(nrounds)) check_count(nrounds, "nrounds"),
    settings = with_seed(as_settings(c(params[["params"]], without(params, "params"))))
  )
  wanted <- c(id_col, time_col, target_col, call$past, call$future)
  df <- named_columns(df %||% NA, c(wanted, if (is.null(static_df)) call$statics), "df")
  kind <- time_kind(df[[time_col]])
  c(call, list(
    kind = kind, dated = kind$dated, df = with_core_times(df, time_col, kind),
    static_df = named_columns(static_df, c(id_col, call$statics), "static_df")
  ))
}

check_names <- function(x, name, one = FALSE) {
  x <- x %||% character()
  if (!is.character(x) || anyNA(x) || (one && length(x) != 1L)) {
    refuse("'", name, "' must be ", if (one) "one name." else "names.")
  }
  x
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

wall_seconds <- function(times, zone) {
  local <- as.POSIXlt(times, tz = zone)
  as.double(as.Date(local)) * 86400 + local$hour * 3600 + local$min * 60 + local$sec
}

# Times count by the wall clock if they are all at one time of day, so that a day stays one step
# when the clocks change. Otherwise they count in UTC.
time_kind <- function(times) {
  zone <- if (inherits(times, "POSIXt")) attr(times, "tzone")[1L] %||% ""
  list(
    dated = inherits(times, c("Date", "POSIXt")), zone = zone, integer = is.integer(times),
    wall_clock = !is.null(zone) && length(unique(wall_seconds(unique(times), zone) %% 86400)) == 1L
  )
}

with_core_times <- function(frame, name, kind) {
  if (kind$wall_clock && inherits(frame[[name]], "POSIXt")) {
    times <- as.POSIXct(frame[[name]])
    distinct <- unique(times)
    frame[[name]] <- wall_seconds(distinct, kind$zone)[match(unclass(times), unclass(distinct))]
  }
  frame
}

from_core_times <- function(numbers, kind) {
  if (!kind$dated) {
    fits <- kind$integer && all(numbers <= .Machine$integer.max)
    return(if (fits) as.integer(numbers) else numbers)
  }
  if (is.null(kind$zone)) {
    return(.Date(numbers / 86400))
  }
  if (kind$wall_clock) {
    distinct <- unique(numbers)
    text <- format(.POSIXct(distinct, "UTC"), "%Y-%m-%d %H:%M:%OS6")
    local <- as.POSIXct(text, tz = kind$zone, format = "%Y-%m-%d %H:%M:%OS")
    numbers <- as.double(local)[match(numbers, distinct)]
  }
  .POSIXct(numbers, kind$zone)
}
