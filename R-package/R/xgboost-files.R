# The files that an xgb.DMatrix reads and writes.

# R cannot safely unserialize damaged bytes, so a saved matrix starts with this and their checksum.
matrix_tag <- charToRaw("lbM1")

xgb_data_save <- function(dmatrix, fname) {
  bytes <- serialize(without(data_arguments(dmatrix), "ref"), NULL)
  cpp_save_bytes(c(matrix_tag, cpp_checksum(bytes), bytes), check_path(fname, "fname"))
  TRUE
}

read_saved_matrix <- function(path) {
  input <- file(path, "rb")
  on.exit(close(input))
  checksum <- readBin(input, "raw", 8L)[5:8]
  bytes <- readBin(input, "raw", file.size(path))
  if (!identical(cpp_checksum(bytes), checksum)) stop("it is damaged or cut short")
  unserialize(bytes)
}

# From "path?format=libsvm", "path?format=csv&label_column=0", or what xgb.DMatrix.save() wrote.
read_xgb_file <- function(uri, nthread) {
  uri <- check_path(uri, "data")
  file <- cpp_text_file(uri)
  if (!utils::file_test("-f", file$path)) {
    raise("file_error", paste0("There is no file ", quoted(file$path), "."))
  }
  start <- if (!nzchar(file$format)) readBin(file$path, "raw", 4L)
  tryCatch(
    if (file$format == "csv") {
      read_csv(uri, file, nthread)
    } else if (identical(start, matrix_tag)) {
      read_saved_matrix(file$path)
    } else if (paste(start[1:2], collapse = "") %in% c("580a", "1f8b")) {
      readRDS(file$path) # as earlier releases saved it
    } else {
      read_libsvm(uri, nthread)
    },
    error = function(error) {
      if (inherits(error, "leanboost_error")) stop(error)
      refuse("Cannot read ", quoted(file$path), ": ", conditionMessage(error))
    }
  )
}

read_csv <- function(uri, file, nthread) {
  need_package("arrow", "A CSV file")
  first <- tryCatch(
    scan(file$path, "",
      sep = file$delimiter, quote = "\"", nlines = 1L, na.strings = character(), quiet = TRUE,
      fileEncoding = "UTF-8-BOM"
    ),
    warning = function(warning) stop("it must be UTF-8 text (", conditionMessage(warning), ")")
  )
  layout <- cpp_csv_layout(uri, first)
  types <- stats::setNames(rep(list(arrow::float64()), length(first)), seq_along(first) - 1L)
  input <- arrow::ReadableFile$create(file$path)
  on.exit(input$close())
  columns <- arrow::CsvTableReader$create(
    input,
    arrow::csv_read_options(
      use_threads = !isTRUE(nthread == 1), block_size = layout$block_bytes,
      skip_rows = as.integer(layout$header), column_names = names(types)
    ),
    arrow::csv_parse_options(file$delimiter, ignore_empty_lines = layout$skips_blank_lines),
    arrow::csv_convert_options(col_types = arrow::schema(types), null_values = layout$missing)
  )$Read()$to_data_frame()
  column <- function(place) if (place >= 0L) columns[[place + 1L]]
  cells <- do.call(cbind, lapply(layout$features, column))
  if (layout$header) {
    colnames(cells) <- layout$names
  }
  list(data = cells, label = column(layout$label), weight = column(layout$weight))
}

read_libsvm <- function(uri, nthread) {
  need_package("Matrix", "A LIBSVM file")
  rows <- cpp_read_libsvm(uri, as_settings(list(nthread = nthread)))
  data <- methods::new(methods::getClass("dgRMatrix", where = asNamespace("Matrix")),
    p = rows$p, j = rows$j, x = rows$x, Dim = c(length(rows$label), rows$columns)
  )
  # The file does not say its width, so a model may have more columns.
  attr(data, "open_ended") <- TRUE
  c(list(data = data), Filter(length, rows[c("label", "weight", "qid")]))
}
