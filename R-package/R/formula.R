# Transforms are what a model keeps of its formula: the expression of each feature and offset, the
# columns they read, and copies of the functions and constants they use. The formula's own
# environment is not kept, since the training data usually lives there.

# Returns list(x, y, offset, transforms). They are NULL if every feature is a plain column.
# A model that goes on training keeps its `earlier` transforms, so that scale() keeps its centre.
read_formula <- function(formula, data, earlier = NULL) {
  data <- if (!is.null(data)) as_formula_data(data, "data")
  variables <- formula_variables(formula, names(data))
  features <- variables$features
  offsets <- variables$offsets

  home <- environment(formula) %||% globalenv()
  check_terms(features, home)
  y <- eval(variables$response, data, home)
  if (!is.null(earlier)) {
    # The earlier trees were grown on what its constants and functions gave.
    home <- list2env(as.list(earlier$scope, all.names = TRUE), parent = home)
  }
  features[] <- lapply(features, without_other_rows, data, home)
  offsets[] <- lapply(offsets, without_other_rows, data, home)
  if (!is.null(earlier)) {
    # An earlier term is the same call with constants, though a file could make it any code.
    is_same <- function(name) {
      known <- c(all.names(features[[name]]), keeping_calls)
      all(all.names(earlier$features[[name]]) %in% known)
    }
    kept <- Filter(is_same, intersect(names(features), names(earlier$features)))
    features[kept] <- earlier$features[kept]
  }
  seed <- globalenv()$.Random.seed
  values <- evaluate_features(list(features = features, offsets = offsets, scope = home), data)
  transforms <- NULL
  if (length(offsets) || !all(vapply(features, is.name, NA))) {
    # scale(), poly() and their kind must reuse what they computed from the training rows.
    features[] <- Map(stats::makepredictcall, values$x, features)
    transforms <- new_transforms(features, offsets, names(data), home, NROW(y))
    if (identical(seed, globalenv()$.Random.seed)) {
      others <- mget(setdiff(transforms$columns, names(data)), home, inherits = TRUE)
      check_scope(transforms, c(data, others), values)
      check_rows_alone(transforms, c(data, others), values)
    }
  }
  c(values, list(y = y, transforms = transforms))
}

# Models saved with format 1 have them under another name.
transforms_of <- function(spec) spec[["transforms"]] %||% spec[["recipe"]]

as_formula_data <- function(data, name) {
  if (is.matrix(data)) {
    return(as.data.frame(data))
  }
  if (!is.list(data) || is_arrow(data) || inherits(data, "lb_dataset")) {
    refuse("With a formula, '", name, "' must be a data frame.")
  }
  data
}

new_transforms <- function(features, offsets, columns, home, rows) {
  expressions <- c(features, offsets)
  variables <- free_names(expressions)$variables
  is_column <- vapply(variables, function(name) {
    name %in% columns || (!is.function(get0(name, home)) && NROW(get0(name, home)) == rows)
  }, NA)
  scope <- copy_scope(expressions, home, skip = variables[is_column])
  list(features = features, offsets = offsets, columns = variables[is_column], scope = scope)
}

evaluate_features <- function(transforms, data) {
  # Each eval() would make an environment of all the columns.
  columns <- transforms$features
  at <- match(vapply(columns, function(x) if (is.name(x)) as.character(x) else "", ""), names(data))
  computed <- is.na(at) | !vapply(columns, is.name, NA)
  columns[!computed] <- .subset(data, at[!computed])
  columns[computed] <- lapply(columns[computed], eval, data, transforms$scope)
  x <- structure(columns, class = "data.frame", row.names = .set_row_names(NROW(columns[[1L]])))
  list(x = x, offset = Reduce(`+`, lapply(transforms$offsets, eval, data, transforms$scope)))
}

apply_transforms <- function(transforms, newdata) {
  data <- as_formula_data(newdata, "newdata")
  absent <- setdiff(transforms$columns, names(data))
  if (length(absent)) {
    refuse("'newdata' has no column ", quoted(absent), ", which the formula needs.")
  }
  repeated <- intersect(transforms$columns, names(data)[duplicated(names(data))])
  if (length(repeated)) {
    refuse("'newdata' has more than one column ", quoted(repeated), ".")
  }
  # Another column may have the name of a constant.
  evaluate_features(transforms, .subset(data, transforms$columns))
}

check_marker <- function(transforms, settings) {
  marker <- as.numeric(settings["missing"])
  if (isTRUE(!is.na(marker)) && !all(vapply(transforms$features, is.name, NA))) {
    refuse("A formula's transformations would compute with ", marker, ". Make those cells NA.")
  }
}

# The argument `offset`, and a formula's own.
add_offset <- function(given, own) {
  if (!is.null(given) && !is.null(own) && NROW(given) != NROW(own)) {
    refuse("'offset' has ", NROW(given), " rows, but the data has ", NROW(own), ".")
  }
  if (is.null(given) || is.null(own)) given %||% own else own + given
}

# The offset of new rows. Models that were saved without `has_whole_offset` add the two.
formula_offset <- function(transforms, given, own) {
  if (isTRUE(transforms$has_whole_offset)) {
    return(given %||% own)
  }
  if (anyNA(transforms$has_whole_offset) && !is.null(given)) {
    refuse("The model reads both its offsets from 'newdata', so change those columns instead.")
  }
  if (isFALSE(transforms$has_whole_offset) && is.null(given)) {
    refuse("The model was trained with an 'offset' beside its formula's, so it needs one.")
  }
  add_offset(given, own)
}
