# A stream stands for an arrow Dataset, Table or query wherever features do. The compiled code reads
# it piece by piece, pass after pass:
#   features, names   the columns to read, and what the model calls them
#   stored            the columns that hold targets
#   rows, read_ahead  its length, and the least and the most bytes that a pass has a use for
#   spelt             the columns of integers that were text
#   export_schema     function(address)
#   start_pass        function(columns, room, spill_dir), which returns a function(address) that
#                     exports the next piece and returns list(origin, held_bytes), or at last NULL

is_arrow <- function(x) inherits(x, c("ArrowObject", "arrow_dplyr_query"))

# The targets that are text name columns, and the others are left to the caller.
as_stream <- function(x, targets = list(), features = NULL) {
  query <- as_query(x)
  stored <- Filter(is.character, targets)
  for (name in intersect(names(stored), c("weight", "qid", "holdout_groups"))) {
    if (length(stored[[name]]) != 1L) refuse("'", name, "' must name one column.")
  }
  features <- setdiff(features %||% query_columns(query), unlist(stored))
  columns <- unique(c(features, unlist(stored, use.names = FALSE)))
  absent <- setdiff(columns, names(query$schema))
  if (length(absent)) {
    refuse("The data has no column ", quoted(absent[1L]), ".")
  }
  source <- arrow_source(query$data, query$fields(columns))
  readings <- partition_readings(source$parts, source$types)
  origins <- query$origins(columns)
  source$retyped <- origins[origins %in% names(readings$types)]
  source$partition_types <- readings$types
  schema <- stream_schema(source, query, columns)
  read_ahead <- read_ahead_bytes(source, query, columns)
  structure(list(
    features = features, names = features, stored = stored, schema = schema,
    rows = count_rows(source, query, utils::head(columns, 1L), read_ahead[[1L]]),
    read_ahead = read_ahead, spelt = names(origins)[origins %in% readings$spelt],
    export_schema = function(address) schema$export_to_c(address),
    start_pass = function(...) exporting(start_pass(source, query, ...))
  ), class = "lb_stream")
}

query_columns <- function(query) setdiff(names(query$schema), index_columns(query$data$schema))

# The query's own schema, unless the files have other types than their dataset says.
stream_schema <- function(source, query, columns) {
  schema <- schema_of(query$schema, columns)
  if (source$widened) {
    no_rows <- arrow::Table$create(schema = arrow::schema(source$types))
    schema <- schema_of(query$apply(no_rows, columns)$schema, columns)
  }
  for (name in names(source$retyped)) {
    schema[[name]] <- source$partition_types[[source$retyped[[name]]]]
  }
  schema
}

#' @export
dim.lb_stream <- function(x) c(x$rows, length(x$features))

#' @export
dimnames.lb_stream <- function(x) list(NULL, x$names)

#' @export
`dimnames<-.lb_stream` <- function(x, value) replace(x, "names", list(as.character(value[[2L]])))

# What read_fit_data() returns, and `taken`: the arguments that named columns.
read_arrow <- function(x, y, args, features = NULL) {
  either(args[["group"]], args[["qid"]], "group", "qid")
  named <- c(
    weight = "weights", base_margin = "base_margin", offset = "offset", qid = "qid",
    holdout_groups = "holdout_groups"
  )
  targets <- lapply(named, function(name) args[[name]])
  x <- as_stream(x, c(list(label = y), targets), features)
  list(x = x, y = stand_in_labels(x, y), taken = named[names(named) %in% names(x$stored)])
}

read_arrow_formula <- function(formula, data, args) {
  variables <- formula_variables(formula, query_columns(as_query(data)))
  plain <- all(vapply(c(variables$response, variables$features), is.name, NA))
  if (length(variables$offsets) || !plain) {
    refuse("With arrow data, a formula can only name columns; compute new ones with mutate().")
  }
  read_arrow(data, as.character(variables$response), args, names(variables$features))
}

# Labels of no rows with the stored ones' types, for the code that decides how labels are read.
stand_in_labels <- function(x, y) {
  if (!is.character(y)) {
    return(y)
  }
  columns <- lapply(stats::setNames(nm = y), function(name) {
    type <- x$schema[[name]]$type
    if (inherits(type, c("DateType", "TimeType", "DurationType"))) {
      refuse("The target ", quoted(name), " holds dates or times; make it a number with mutate().")
    }
    if (inherits(type, "Boolean")) logical() else if (is_text(type)) character() else numeric()
  })
  if (length(columns) == 1L) columns[[1L]] else new_frame(columns)
}

# list(x, targets), as the compiled code reads it.
raw_data <- function(x, targets) {
  if (inherits(x, "lb_stream") && length(x$stored[["label"]])) {
    x$stored$bounds <- targets$bounds
    targets$labels <- NULL
  }
  list(x = x, targets = targets)
}

# list(data, schema, computes, filters, fields, origins, apply): fields(columns) names what must be
# read from `data` for these columns, and apply(table, columns) computes them from that.
# origins(columns) gives the field that each of them is, or "" if it is computed.
as_query <- function(x) {
  if (!inherits(x, "arrow_dplyr_query")) {
    return(list(
      data = x, schema = x$schema, computes = FALSE, filters = FALSE, fields = identity,
      origins = function(columns) stats::setNames(nm = columns),
      apply = function(table, columns) table
    ))
  }
  steps <- c("aggregations", "join", "union_all", "head", "tail", "arrange_vars")
  if (any(lengths(unclass(x)[steps]) > 0L) || inherits(x$.data, "arrow_dplyr_query")) {
    refuse(
      "A query that is read in pieces can only select, mutate and filter. Write one that sorts, ",
      "joins, summarises or slices to files first, with arrow::write_dataset()."
    )
  }
  filter <- x$filtered_rows
  list(
    data = x$.data, schema = arrow::infer_schema(x), computes = TRUE, filters = !isTRUE(filter),
    origins = function(columns) vapply(x$selected_columns[columns], function(e) e$field_name, ""),
    fields = function(columns) {
      expressions <- c(x$selected_columns[columns], if (!isTRUE(filter)) list(filter))
      unique(as.character(unlist(lapply(expressions, function(e) e$field_names_in_expression()))))
    },
    apply = function(table, columns) {
      # A table without columns would not keep its length.
      computed <- x$selected_columns[columns]
      if (!length(computed)) computed <- list(none = arrow::Expression$scalar(TRUE))
      arrow::Scanner$create(table, computed, filter, use_threads = FALSE)$ToTable()
    }
  )
}
