# The parts of arrow data, each list(origin, rows, pieces, open). open(fields) returns
# list(read, close), where read(i) gives a Table of piece i with at least those fields.
# Files are read here a row group at a time, since arrow's own scanner cannot be told from R how far
# to read ahead.
arrow_parts <- function(data, fields) {
  if (inherits(data, "FileSystemDataset")) {
    return(lapply(data$files, file_part, data, fields))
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
  list(table_part(arrow::as_arrow_table(data)))
}

table_part <- function(table, step = 65536) {
  rows <- as.numeric(table$num_rows)
  open <- function(fields) {
    some <- if (length(fields)) table[fields] else table
    read <- function(i) some$Slice((i - 1) * step, min(step, rows - (i - 1) * step))
    list(read = read, close = function() NULL)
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
  partitions <- check_file_schema(file$schema, dataset$schema, fields, path, origin)

  open <- function(fields) {
    check()
    file <- attempt(open_file(path, dataset))
    stored <- setdiff(fields, names(partitions))
    read <- function(i) {
      table <- file$read(i, if (length(stored)) stored else names(file$schema)[1L])
      conform(table, dataset$schema, fields, partitions)
    }
    list(read = function(i) attempt(read(i)), close = function() {
      file$close()
      check()
    })
  }
  list(origin = origin, rows = as.numeric(file$rows), pieces = as.numeric(file$pieces), open = open)
}

# list(schema, rows, pieces, read, close). A file of any format but Parquet is one piece.
open_file <- function(path, dataset) {
  if (dataset$format$type != "parquet") {
    one <- arrow::FileSystemDatasetFactory$create(
      dataset$filesystem,
      paths = path, format = dataset$format
    )$Finish()
    return(list(
      schema = one$schema, rows = one$num_rows, pieces = 1L, close = function() NULL,
      read = function(i, fields) arrow::Scanner$create(one, fields)$ToTable()
    ))
  }
  handle <- dataset$filesystem$OpenInputFile(path)
  # Each of arrow's own threads would keep a heap that nothing counts or gives back.
  properties <- arrow::ParquetArrowReaderProperties$create(use_threads = FALSE)
  reader <- arrow::ParquetFileReader$create(handle, properties)
  schema <- reader$GetSchema()
  # Parquet numbers the leaves of nested columns.
  owners <- rep(names(schema), vapply(schema$fields, count_leaves, 0))
  list(
    schema = schema, rows = reader$num_rows, pieces = reader$num_row_groups,
    read = function(i, fields) reader$ReadRowGroup(i - 1L, which(owners %in% fields) - 1L),
    close = function() handle$close()
  )
}

count_leaves <- function(field) {
  type <- field$type
  if (type$num_fields == 0L) 1 else sum(vapply(type$fields(), count_leaves, 0))
}

# Returns the text of each field that the file's key=value folders supply.
check_file_schema <- function(own, expected, fields, path, origin) {
  folders <- grep("=", strsplit(dirname(path), "/", fixed = TRUE)[[1L]], value = TRUE)
  values <- utils::URLdecode(sub("^[^=]*=", "", folders))
  names(values) <- utils::URLdecode(sub("=.*", "", folders))
  for (name in fields) {
    type <- own$GetFieldByName(name)$type
    wanted <- expected$GetFieldByName(name)$type
    if (is.null(type)) {
      if (!name %in% names(values)) refuse("The ", origin, " has no column ", quoted(name), ".")
    } else if (!(type == wanted || inherits(type, "Null") || (is_text(type) && is_text(wanted)))) {
      refuse(
        "Column ", quoted(name), " is ", type$ToString(), " in ", origin, ", but ",
        wanted$ToString(), " in the dataset."
      )
    }
  }
  values[values == "__HIVE_DEFAULT_PARTITION__"] <- NA
  values[setdiff(fields, names(own))]
}

# Gives each of `fields` the dataset's type, and adds those that the folders supply.
conform <- function(table, schema, fields, partitions) {
  for (name in fields) {
    type <- schema$GetFieldByName(name)$type
    if (name %in% names(partitions)) {
      value <- arrow::Scalar$create(partitions[[name]], arrow::utf8())
      table[[name]] <- value$as_array(table$num_rows)$cast(type)
    } else if (table[[name]]$type != type) {
      table[[name]] <- table[[name]]$cast(type)
    }
  }
  table
}
