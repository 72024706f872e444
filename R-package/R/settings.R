# Settings are parameters as the core reads them: a named character vector.

# Checks names, and returns canonical ones. NULL values are left out.
as_settings <- function(params) {
  if (!is.null(params) && !is.list(params)) {
    refuse("'params' must be a named list.")
  }
  params <- params[!vapply(params, is.null, NA)]
  if (!length(params)) {
    return(character())
  }
  if (is.null(names(params)) || !all(nzchar(names(params)))) {
    refuse("Every parameter must have a name.")
  }
  # XGBoost reads max.depth as max_depth.
  names(params) <- gsub(".", "_", names(params), fixed = TRUE)
  merge_settings(character(), unlist(Map(format_setting, params, names(params))))
}

merge_settings <- function(base, changes) cpp_merge_settings(base, changes)

format_setting <- function(value, name) {
  if (name == "interaction_constraints" && is.list(value)) {
    groups <- vapply(value, function(group) toString(format_items(group, name, quote = TRUE)), "")
    return(paste0("[", groups, "]", collapse = ",", recycle0 = TRUE))
  }
  value <- unlist(if (is.list(value)) value else list(value))
  if (name == "monotone_constraints" && !is.null(names(value))) {
    value <- paste0(names(value), ":", value)
    return(paste(format_items(value, name, quote = TRUE), collapse = ","))
  }
  paste(format_items(value, name), collapse = ",")
}

format_items <- function(value, name, quote = FALSE) {
  if (is.factor(value)) {
    value <- as.character(value)
  }
  if (is.character(value)) {
    value <- enc2utf8(value)
    return(if (quote) paste0('"', gsub('(["\\\\])', "\\\\\\1", value), '"') else value)
  }
  if (!is.null(value) && !is.numeric(value) && !is.logical(value)) {
    refuse("'", name, "' must be a number, text, TRUE or FALSE.")
  }
  text <- if (is.logical(value)) tolower(value) else cpp_format_numbers(as.double(value))
  whole <- is.numeric(value) & is.finite(value) & abs(value) < 2^64 & value == trunc(value)
  text[whole] <- sprintf("%.0f", value[whole])
  text[is.na(value)] <- "nan"
  text
}

setting <- function(settings, name, default = NULL) {
  if (name %in% names(settings)) settings[[name]] else default
}

setting_number <- function(settings, name, default) {
  suppressWarnings(as.numeric(setting(settings, name, default)))
}

# Back to a list of R values, which as_settings() accepts.
as_params <- function(settings) {
  Map(function(text, name) {
    if (text %in% c("true", "false")) {
      return(text == "true")
    }
    if (!grepl("^[-0-9][-+0-9.e,]*$", text)) {
      return(text)
    }
    numbers <- as.numeric(strsplit(text, ",", fixed = TRUE)[[1L]])
    if (name == "seed" && abs(numbers) >= 2^53) text else numbers
  }, settings, names(settings))
}

uses_randomness <- function(settings) {
  shares <- c("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode")
  any(vapply(shares, setting_number, 1, settings = settings, default = 1) < 1, na.rm = TRUE) ||
    identical(setting(settings, "booster"), "dart") ||
    identical(setting(settings, "lambdarank_pair_method"), "mean") ||
    isTRUE(setting_number(settings, "random_thresholds", 0) > 0)
}

# The core stores no seed of 0, but passing these settings again must not draw another.
stating_seed <- function(settings) {
  c(settings, if (uses_randomness(settings) && !"seed" %in% names(settings)) c(seed = "0"))
}

draw_seed <- function() sample.int(.Machine$integer.max, 1L)

# R's generator gives the seed only to a fit that asks for randomness, so set.seed() works as it
# does with xgboost, while other fits equal Python's. A model that goes on training keeps its own.
with_seed <- function(settings, start = NULL, random = FALSE) {
  earlier <- if (is.null(start)) character() else model_info(start)$settings
  seeded <- "seed" %in% c(names(settings), names(earlier)) || uses_randomness(earlier)
  if (seeded || !(random || uses_randomness(settings))) {
    return(settings)
  }
  c(settings, seed = as.character(draw_seed()))
}

# Gives the fit its `nrounds`. With none given, the core chooses them and the unset settings.
with_rounds <- function(fit, nrounds) {
  if (is.null(nrounds)) {
    choice <- cpp_choose_settings(fit$settings, fit$inputs, fit$start$handle)
    fit$settings <- choice$settings
    nrounds <- choice$nrounds
  }
  fit$nrounds <- as.integer(check_count(nrounds, "nrounds"))
  fit
}

# leanboost() counts columns from 1, and the core from 0.
interactions_from_one <- function(groups, columns) {
  if (!is.list(groups)) {
    return(groups)
  }
  lapply(groups, function(group) {
    if (!is.numeric(group)) {
      return(group)
    }
    if (!is_whole(group) || any(group < 1 | group > columns)) {
      refuse("'interaction_constraints' must hold names, or numbers from 1 to ", columns, ".")
    }
    group - 1
  })
}

# Named weights are put in the columns' order.
order_feature_weights <- function(weights, columns) {
  weights <- unlist(weights)
  if (is.null(names(weights)) || is.null(columns)) {
    return(unname(weights))
  }
  unmatched <- c(setdiff(names(weights), columns), setdiff(columns, names(weights)))
  if (length(unmatched)) {
    refuse("'feature_weights' must name every column and no other; see ", quoted(unmatched[1]), ".")
  }
  unname(weights[columns])
}
