# Returns list(parts, types, widened) for arrow data. `types` are those of `fields`, and `widened`
# says that some file made one differ from the dataset's.
#
# A part is list(origin, rows, pieces, partitions, open). open(fields, types, exact) returns
# list(stored, read, conform, close): read(i, some) gives a Table of piece i with some of the
# `stored` fields, and conform(table) makes all `fields` of them, with `types`. Text may stay coded
# unless `exact`.
#
# Files are read here a row group at a time, since arrow's own scanner cannot be told from R how far
# to read ahead.
arrow_source <- function(data, fields) {
  declared <- types_of(schema_of(data$schema, fields))
  if (inherits(data, "FileSystemDataset")) {
    parts <- lapply(data$files, file_part, data, fields)
    types <- Reduce(widen_types, parts, with_files_times(declared, parts))
    return(list(parts = parts, types = types, widened = !identical(types, declared)))
  }
  if (inherits(data, "InMemoryDataset")) {
    data <- arrow::Scanner$create(data)$ToTable()
  }
  if (!inherits(data, "ArrowTabular")) {
    refuse(
      "Several passes are needed over the data, so give a Table or a Dataset of files, not a ",
      class(data)[1L], "."
    )
  }
  list(parts = list(table_part(arrow::as_arrow_table(data))), types = declared, widened = FALSE)
}

# A dataset says nanoseconds for INT96 times, which the files here give in microseconds.
with_files_times <- function(types, parts) {
  for (name in names(Filter(function(type) inherits(type, "Timestamp"), types))) {
    own <- lapply(parts, function(part) part$types[[name]])
    if (length(own) && all(vapply(own, inherits, NA, "Timestamp"))) types[[name]] <- own[[1L]]
  }
  types
}

widen_types <- function(types, part) {
  for (name in names(part$types)) {
    wider <- common_type(types[[name]], part$types[[name]])
    if (is.null(wider)) {
      refuse(
        "Column ", quoted(name), " is ", part$types[[name]]$ToString(), " in ", part$origin,
        ", but ", types[[name]]$ToString(), " in the dataset."
      )
    }
    types[[name]] <- wider
  }
  types
}

table_part <- function(table, step = 65536) {
  rows <- as.numeric(table$num_rows)
  open <- function(fields, types, exact) {
    some <- if (length(fields)) table[fields] else table
    read <- function(i, fields) some$Slice((i - 1) * step, min(step, rows - (i - 1) * step))
    list(stored = character(), read = read, conform = identity, close = function() NULL)
  }
  list(origin = "the table", rows = rows, pieces = ceiling(rows / step), open = open)
}

file_part <- function(path, dataset, fields) {
  origin <- paste("file", quoted(path))
  attempt <- function(code) {
    tryCatch(code, error = function(error) {
      if (inherits(error, "leanboost_error")) stop(error)
      raise("file_error", paste0("Cannot read ", origin, ": ", conditionMessage(error)))
    })
  }
  version <- function() {
    info <- attempt(dataset$filesystem$GetFileInfo(path)[[1L]])
    if (info$type != arrow::FileType$File) {
      raise("file_error", paste0("Cannot read ", origin, ": it does not exist."))
    }
    c(as.numeric(info$size), as.numeric(info$mtime))
  }
  first_version <- version()
  check <- function() {
    if (!identical(version(), first_version)) {
      refuse("The ", origin, " has changed since it was first read.")
    }
  }
  file <- attempt(open_file(path, dataset))
  file$close()
  partitions <- partition_values(path, setdiff(fields, names(file$schema)), origin)
  own <- schema_of(file$schema, intersect(fields, names(file$schema)))
  # Most files have just the dataset's types, and those need not be compared one by one.
  types <- if (!own$Equals(schema_of(dataset$schema, names(own)))) types_of(own)

  open <- function(fields, types, exact) {
    check()
    file <- attempt(open_file(path, dataset))
    list(
      stored = setdiff(fields, names(partitions)),
      read = function(i, some) {
        attempt(file$read(i, if (length(some)) some else names(file$schema)[1L]))
      },
      conform = function(table) attempt(conform(table, types[fields], partitions, exact)),
      close = function() {
        file$close()
        check()
      }
    )
  }
  list(
    origin = origin, rows = as.numeric(file$rows), pieces = as.numeric(file$pieces),
    partitions = partitions, types = types, open = open
  )
}

# list(schema, rows, pieces, read, close). A file of any format but Parquet is one piece.
open_file <- function(path, dataset) {
  if (dataset$format$type != "parquet") {
    factory <- arrow::FileSystemDatasetFactory$create(
      dataset$filesystem,
      paths = path, format = dataset$format
    )
    types <- types_of(factory$Inspect())
    # The types of a text file are a guess, which the dataset's own may overrule.
    for (name in if (dataset$format$type == "csv") intersect(names(types), names(dataset$schema))) {
      declared <- dataset$schema[[name]]$type
      if (is.null(common_type(declared, types[[name]]))) types[[name]] <- declared
    }
    one <- factory$Finish(arrow::schema(types))
    return(list(
      schema = one$schema, rows = one$num_rows, pieces = 1L, close = function() NULL,
      read = function(i, fields) arrow::Scanner$create(one, fields)$ToTable()
    ))
  }
  handle <- dataset$filesystem$OpenInputFile(path)
  # Each of arrow's own threads would keep a heap that nothing counts or gives back.
  properties <- arrow::ParquetArrowReaderProperties$create(use_threads = FALSE)
  # Nanoseconds wrap around after the year 2262.
  properties$set_coerce_int96_timestamp_unit(arrow::TimeUnit$MICRO)
  schema <- arrow::ParquetFileReader$create(handle, properties)$GetSchema()
  # Parquet numbers the leaves of nested columns.
  fields <- schema$fields
  leaves <- vapply(fields, count_leaves, 0)
  owners <- rep(names(schema), leaves)
  # As codes, repeated text stays small however long it is.
  plain_text <- vapply(fields, function(field) inherits(field$type, c("Utf8", "LargeUtf8")), NA)
  for (leaf in which(rep(plain_text, leaves))) properties$set_read_dictionary(leaf - 1L, TRUE)
  reader <- arrow::ParquetFileReader$create(handle, properties)
  list(
    schema = schema, rows = reader$num_rows, pieces = reader$num_row_groups,
    read = function(i, fields) reader$ReadRowGroup(i - 1L, which(owners %in% fields) - 1L)[fields],
    close = function() handle$close()
  )
}

count_leaves <- function(field) {
  type <- field$type
  if (type$num_fields == 0L) 1 else sum(vapply(type$fields(), count_leaves, 0))
}

# The text that the file's key=value folders give for each of these fields.
partition_values <- function(path, fields, origin) {
  folders <- grep("=", strsplit(dirname(path), "/", fixed = TRUE)[[1L]], value = TRUE)
  values <- utils::URLdecode(sub("^[^=]*=", "", folders))
  names(values) <- utils::URLdecode(sub("=.*", "", folders))
  absent <- setdiff(fields, names(values))
  if (length(absent)) {
    refuse("The ", origin, " has no column ", quoted(absent[1L]), ".")
  }
  values[values == "__HIVE_DEFAULT_PARTITION__"] <- NA
  values[fields]
}

# Gives each field its type, and adds those that the folders supply.
conform <- function(table, types, partitions, exact) {
  own <- types_of(table$schema)
  for (name in names(types)) {
    type <- types[[name]]
    if (name %in% names(partitions)) {
      value <- arrow::Scalar$create(partitions[[name]], arrow::utf8())
      table[[name]] <- value$as_array(table$num_rows)$cast(type)
    } else if (own[[name]] != type && (exact || !is_text(own[[name]]))) {
      table[[name]] <- table[[name]]$cast(type, safe = FALSE)
    }
  }
  table
}
