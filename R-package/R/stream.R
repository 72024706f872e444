# A stream stands for an arrow Dataset, Table or query wherever features do. The compiled code reads
# it piece by piece, pass after pass:
#   features, names   the columns to read, and what the model calls them
#   stored            the columns that hold targets
#   rows, read_ahead  its length, and the bytes that a pass is expected to hold
#   export_schema     function(address)
#   start_pass        function(columns), which returns a function(address) that exports the next
#                     piece and returns list(origin, held_bytes), or NULL at the end

is_arrow <- function(x) inherits(x, c("ArrowObject", "arrow_dplyr_query"))

# The targets that are text name columns, and the others are left to the caller.
as_stream <- function(x, targets = list(), features = NULL) {
  query <- as_query(x)
  stored <- Filter(is.character, targets)
  for (name in intersect(names(stored), c("weight", "qid", "holdout_groups"))) {
    if (length(stored[[name]]) != 1L) refuse("'", name, "' must name one column.")
  }
  features <- setdiff(features %||% names(query$schema), unlist(stored))
  columns <- unique(c(features, unlist(stored, use.names = FALSE)))
  absent <- setdiff(columns, names(query$schema))
  if (length(absent)) {
    refuse("The data has no column ", quoted(absent[1L]), ".")
  }
  parts <- arrow_parts(query$data, query$fields(columns))
  schema <- schema_of(query$schema, columns)
  structure(list(
    features = features, names = features, stored = stored, schema = schema,
    rows = count_rows(parts, query, utils::head(columns, 1L)),
    read_ahead = read_ahead_bytes(parts, query, columns),
    export_schema = function(address) schema$export_to_c(address),
    start_pass = function(columns) exporting(start_pass(parts, query, columns))
  ), class = "lb_stream")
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
  columns <- names(as_query(data)$schema)
  no_rows <- new_frame(stats::setNames(rep(list(numeric()), length(columns)), columns))
  terms <- stats::terms(formula, data = no_rows)
  variables <- as.list(attr(terms, "variables"))[-1L]
  plain <- all(vapply(variables, is.name, NA)) && length(attr(terms, "term.labels"))
  if (length(formula) != 3L || !plain) {
    refuse("With arrow data, a formula can only name columns; compute new ones with mutate().")
  }
  names <- vapply(variables, as.character, "")
  read_arrow(data, names[1L], args, names[rowSums(attr(terms, "factors")) > 0])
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
    x$stored$booleans_are_classes <- is.logical(targets$labels)
    targets$labels <- NULL
  }
  list(x = x, targets = targets)
}

# list(data, schema, filters, fields, apply): fields(columns) names what must be read from `data`
# for these columns, and apply(table, columns) computes them from that.
as_query <- function(x) {
  if (!inherits(x, "arrow_dplyr_query")) {
    return(list(
      data = x, schema = x$schema, filters = FALSE, fields = identity,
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
    data = x$.data, schema = arrow::infer_schema(x), filters = !isTRUE(filter),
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

count_rows <- function(parts, query, column) {
  if (!query$filters) {
    return(sum(vapply(parts, `[[`, 0, "rows")))
  }
  next_piece <- start_pass(parts, query, column)
  rows <- 0
  while (!is.null(piece <- next_piece())) {
    rows <- rows + piece$table$num_rows
    rm(piece)
  }
  rows
}

# R's collector cannot see Arrow's memory, so it is called whenever this much is waiting for it.
uncollected_bytes <- 32e6
# A piece as it is stored, while it is decoded, as it is then, and as it is computed.
copies_held <- 4

read_ahead_bytes <- function(parts, query, columns) {
  fields <- schema_of(query$data$schema, query$fields(columns))$fields
  # The length of text is a guess. A piece that turns out larger is counted when it arrives.
  widths <- vapply(fields, function(field) {
    if (is_text(field$type)) 16 else ((field$type$bit_width %||% 64) + 1) / 8
  }, 0)
  width <- sum(widths) + 9 * max(0, length(columns) - length(fields))
  rows <- vapply(parts, `[[`, 0, "rows")
  longest <- max(0, rows / pmax(1, vapply(parts, `[[`, 0, "pieces")))
  copies_held * longest * width + min(uncollected_bytes, copies_held * sum(rows) * width)
}

# Returns a function that gives list(table, origin, held_bytes) for each piece in turn, then NULL.
start_pass <- function(parts, query, columns) {
  fields <- query$fields(columns)
  at <- new.env()
  at$part <- at$piece <- at$garbage <- 0
  function() {
    if (at$garbage > uncollected_bytes) {
      gc()
      at$garbage <- 0
    }
    while (is.null(at$open) || at$piece == parts[[at$part]]$pieces) {
      if (!is.null(at$open)) at$open$close()
      if (at$part == length(parts)) {
        return(NULL)
      }
      at$part <- at$part + 1L
      at$piece <- 0L
      at$open <- parts[[at$part]]$open(fields)
    }
    at$piece <- at$piece + 1L
    stored <- at$open$read(at$piece)
    table <- query$apply(stored, columns)
    bytes <- copies_held * max(stored$nbytes(), table$nbytes())
    garbage <- at$garbage
    at$garbage <- garbage + bytes
    list(
      table = table$SelectColumns(match(columns, names(table)) - 1L),
      origin = parts[[at$part]]$origin, held_bytes = garbage + bytes
    )
  }
}

exporting <- function(next_piece) {
  function(address) {
    piece <- next_piece()
    if (!is.null(piece)) arrow::as_record_batch_reader(piece$table)$export_to_c(address)
    piece[c("origin", "held_bytes")]
  }
}

schema_of <- function(schema, names) {
  do.call(arrow::schema, lapply(names, schema$GetFieldByName))
}

is_text <- function(type) inherits(type, c("Utf8", "LargeUtf8", "DictionaryType"))
