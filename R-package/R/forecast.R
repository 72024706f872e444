#' Forecast many series with one model
#'
#' The model learns a series' next value, or its next difference, from the `input_size` before it,
#' and a forecast feeds it its own predictions. The windows are views of the binned series, never
#' copies. Columns that are not named are never read.
#'
#' `lb_forecast_cv()` fits afresh at earlier origins, and `lb_forecast_plan()` gives the working
#' memory of a fit.
#'
#' @param df A long data frame with a row per series and time, in any order and without gaps.
#'   One series needs no id. Or a `ts`, of one series or several.
#' @param h How many steps to forecast. `predict()` takes any number, though with `past_features` no
#'   more than the fit's.
#' @param input_size How many lags the model sees. By default two seasons.
#' @param static_df A data frame with a row per series. `predict()` needs it only for new series.
#' @param static_features Columns with one value per series, of `static_df` or else of `df`.
#' @param past_features Columns that are unknown after the origin. The model sees `input_size` lags
#'   of each, starting at lag `h`.
#' @param future_features Columns that are known ahead. The model sees their values at the step
#'   that it predicts.
#' @param calendar Any of `"minute"`, `"hour"`, `"day_of_week"`, `"day_of_month"`, `"day_of_year"`,
#'   `"week"`, `"month"`, `"quarter"` and `"year"`. By default, those that suit the step.
#' @param differences The lags at which each series is differenced, such as `c(1, 12)`, or
#'   `integer()` for none. By default, whichever of none, ordinary, seasonal and both forecasts the
#'   series' ends best.
#' @param season_length The steps in a season. By default it follows from the times, or else from
#'   the values.
#' @param scaling `"standard"` brings each series to mean 0 and deviation 1, `"mean"` divides it by
#'   its mean size, `"nonzero"` by that of the values that are not zero, and `"none"` leaves it. By
#'   default, what suits the values and the objective.
#' @param quantiles Adds a column for each, such as `q0.9`, from the errors of earlier forecasts.
#' @param calibration_windows How many earlier origins give those errors. Each costs one more fit.
#' @param nrounds By default as many as predict the series' ends best.
#' @param id_col,time_col,target_col Column names. Times are dates, times, their ISO 8601 text or
#'   whole numbers.
#' @param ... Parameters of the trees, the device and the memory limits, as for [lb_train()]. The
#'   other two functions take any argument of `lb_forecast()` here. `predict()` takes nothing.
#' @param n_windows How many origins. The last is `h` steps before the latest time in `df`.
#' @param step_size The steps between origins.
#' @param object,x The result of `lb_forecast()`.
#' @param future_df The id, the time and the `future_features`, for each step to forecast.
#' @param newdata Forecast the series of this frame or `ts` from their ends, without refitting. For
#'   a series of the fit, the rows since then are enough.
#' @param forecast The result of `predict()` or `lb_forecast_cv()`.
#' @param ids Which series to draw.
#' @returns `lb_forecast()` returns a list of class `lb_forecaster`, with the series' `ids`, the
#'   `differences` and `input_size` that it used, and the one-step `model`, whose target is
#'   differenced and scaled. `predict()` returns a data frame of any id, the time, `forecast` and
#'   any quantiles. `lb_forecast_cv()` adds the target, and `cutoff`, which is the
#'   last time of its series that the fit saw. `lb_forecast_plan()` returns an [lb_plan()].
#' @examples
#' fit <- lb_forecast(window(co2, end = c(1995, 12)), h = 12)
#' fit
#' predict(fit, h = 3, newdata = co2)
#'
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
lb_forecast <- function(df, h, input_size = NULL, static_df = NULL, static_features = NULL,
                        past_features = NULL, future_features = NULL, calendar = NULL,
                        scaling = NULL, quantiles = NULL, calibration_windows = 2L,
                        nrounds = NULL, id_col = "unique_id", time_col = "ds", target_col = "y",
                        differences = NULL, season_length = NULL, ...) {
  call <- forecast_call(
    df, h, input_size, static_df, static_features, past_features, future_features, calendar,
    scaling, quantiles, calibration_windows, nrounds, id_col, time_col, target_col,
    differences, season_length, ...
  )
  fitted <- cpp_forecast_fit(call)
  structure(
    list(
      model = new_model(fitted$handle),
      ids = if (fitted$has_ids) call$given[[call$id]][fitted$rows],
      differences = fitted$differences, input_size = fitted$input_size, state = fitted$state,
      options = without(call, c("given", "df", "static_df", "zone_offsets"))
    ),
    class = "lb_forecaster"
  )
}

#' @rdname lb_forecast
#' @export
lb_forecast_cv <- function(df, h, input_size = NULL, ..., n_windows = 3L, step_size = h) {
  call <- forecast_call(df, h, input_size, ...)
  result <- cpp_forecast_cv(
    call, check_count(n_windows, "n_windows", 1), check_count(step_size, "step_size", 1)
  )
  take <- function(name) stats::setNames(list(call$given[[name]][result$rows]), name)
  cutoff <- list(cutoff = call$given[[call$time]][result$cutoff_rows])
  ids <- if (result$has_ids) take(call$id)
  new_frame(c(ids, take(call$time), cutoff, take(call$target), result$values))
}

#' @rdname lb_forecast
#' @export
lb_forecast_plan <- function(df, h, input_size = NULL, ...) {
  plan <- cpp_forecast_plan(forecast_call(df, h, input_size, ...))
  plan$items <- new_frame(plan$items)
  structure(plan, class = "lb_plan")
}

#' @rdname lb_forecast
#' @export
predict.lb_forecaster <- function(object, future_df = NULL, ..., h = NULL, newdata = NULL,
                                  static_df = NULL) {
  if (...length()) {
    refuse(
      "predict() on a forecaster takes 'future_df', 'h', 'newdata' and 'static_df', but not ",
      if (any(nzchar(...names()))) quoted(setdiff(...names(), "")) else "a second unnamed argument",
      "."
    )
  }
  options <- object$options
  kind <- options$kind
  h <- check_count(h %||% options$h, "h", 1)
  future <- named_columns(future_df, c(options$id, options$time, options$future), "future_df")
  future <- with_read_times(future, options$time)
  history <- history_frame(newdata, options, "newdata", covariates_of(options, static_df))
  result <- cpp_forecast_predict(object$model$handle, object$state, c(
    core_frames(history, static_df, options, kind, is_dated(history[[options$time]])),
    list(
      h = h, future_df = with_core_times(future, options$time, kind),
      future_dated = is_dated(future[[options$time]]),
      settings = options$settings[names(options$settings) %in% c("nthread", "memory_limit")]
    )
  ))
  keys <- list()
  if (!is.null(object$ids)) {
    ids <- if (is.null(history)) object$ids else history[[options$id]][result$rows]
    keys[[options$id]] <- rep(ids, each = h)
  }
  keys[[options$time]] <- from_core_times(result$times, kind)
  new_frame(c(keys, result$values))
}

#' @export
print.lb_forecaster <- function(x, ...) {
  cat(
    "A leanboost forecaster of ", max(length(x$ids), 1L), " series: ", x$options$h,
    " steps ahead from ", lags_of(x), " lags",
    if (length(x$differences)) paste0(", differenced at lag ", toString(x$differences)), "\n",
    sep = ""
  )
  invisible(x)
}

# The first forecasters kept it only among their options.
lags_of <- function(forecaster) forecaster$input_size %||% forecaster$options$input_size

# Takes the arguments of lb_forecast().
forecast_call <- function(df, h, input_size = NULL, static_df = NULL, static_features = NULL,
                          past_features = NULL, future_features = NULL, calendar = NULL,
                          scaling = NULL, quantiles = NULL, calibration_windows = 2L,
                          nrounds = NULL, id_col = "unique_id", time_col = "ds", target_col = "y",
                          differences = NULL, season_length = NULL, ...) {
  if (!is.null(quantiles) && !is.numeric(quantiles)) {
    refuse("'quantiles' must be numbers.")
  }
  params <- list(...)
  grid <- if (stats::is.ts(df)) grid_of(df)
  season_length <- season_length %||% if (!is.null(grid)) max(round(grid$frequency), 1)
  call <- list(
    h = check_count(h, "h", 1),
    input_size = if (!is.null(input_size)) check_count(input_size, "input_size", 1),
    id = check_names(id_col %||% "", "id_col", one = TRUE),
    time = check_names(time_col, "time_col", one = TRUE),
    target = check_names(target_col, "target_col", one = TRUE),
    statics = check_names(static_features, "static_features"),
    past = check_names(past_features, "past_features"),
    future = check_names(future_features, "future_features"),
    calendar = if (!is.null(calendar)) check_names(calendar, "calendar"),
    differences = check_lags(differences),
    season_length = if (!is.null(season_length)) check_count(season_length, "season_length", 1),
    scaling = if (!is.null(scaling)) check_names(scaling, "scaling", one = TRUE),
    quantiles = as.double(quantiles),
    calibration_windows = check_count(calibration_windows, "calibration_windows", 1),
    rounds = if (!is.null(nrounds)) check_count(nrounds, "nrounds"),
    settings = with_seed(as_settings(c(params[["params"]], without(params, "params"))))
  )
  given <- history_frame(df %||% NA, call, "df", covariates_of(call, static_df))
  kind <- time_kind(given[[time_col]])
  kind$grid <- if (isFALSE(grid$dated)) grid
  c(call, list(kind = kind, given = given), core_frames(given, static_df, call, kind, kind$dated))
}

covariates_of <- function(options, static_df) {
  c(options$past, options$future, if (is.null(static_df)) options$statics)
}

check_lags <- function(lags) {
  if (length(lags) && !(is_whole(lags) && all(lags >= 1 & lags <= .Machine$integer.max))) {
    refuse("'differences' must be lags, such as 1 or c(1, 12), or integer() for none.")
  }
  if (!is.null(lags)) as.double(lags)
}

check_names <- function(x, name, one = FALSE) {
  x <- x %||% character()
  if (!is.character(x) || anyNA(x) || (one && length(x) != 1L)) {
    refuse("'", name, "' must be ", if (one) "one name." else "names.")
  }
  x
}
