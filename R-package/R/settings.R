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
  cpp_canonical_settings(unlist(Map(format_setting, params, names(params))))
}

format_setting <- function(value, name) {
  if (name == "interaction_constraints" && is.list(value)) {
    groups <- vapply(value, function(group) toString(format_items(group, name, quote = TRUE)), "")
    return(paste0("[", groups, "]", collapse = ",", recycle0 = TRUE))
  }
  if (name == "class_weight" && !is.character(value)) {
    by_column <- is.list(value) && !any(vapply(lapply(value, names), is.null, NA))
    columns <- vapply(if (by_column) value else list(value), named_items, "", name)
    return(paste0("[", columns, "]", collapse = ","))
  }
  value <- unlist(if (is.list(value)) value else list(drop(value)))
  if (name %in% c("monotone_constraints", "feature_weights") && !is.null(names(value))) {
    return(named_items(value, name))
  }
  paste(format_items(value, name), collapse = ",")
}

named_items <- function(values, name) {
  values <- unlist(as.list(values))
  if (is.null(names(values))) {
    refuse("'", name, "' must have a name for each value.")
  }
  items <- paste0(names(values), ":", format_items(values, name))
  paste(format_items(items, name, quote = TRUE), collapse = ",")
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

draw_seed <- function() sample.int(.Machine$integer.max, 1L)

# The core asks for a seed only if the fit samples, so other fits equal Python's.
with_seed <- function(settings, draw = draw_seed) cpp_with_seed(settings, draw)

# A model stores no seed of 0, but passing its settings again must not draw another.
stating_seed <- function(settings) with_seed(settings, function() 0)

# How labels are to be read: list(intent, classes, signed_times), where `classes` says
# that the intent makes classes of whole numbers.
label_rules <- function(settings, start = NULL) cpp_label_rules(settings, start)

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
