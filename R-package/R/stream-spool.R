# Joins groups of columns that are decoded one after another, by way of a file with no name.
# read(group) gives a Table. Returns a function that gives `rows` rows of all the columns at a time,
# and then NULL.
side_by_side <- function(groups, read, rows, folder, collect) {
  path <- tempfile("leanboost-", cpp_spill_folder(folder))
  on_disk <- function(code) {
    tryCatch(code, error = function(error) {
      raise("file_error", paste0(
        "Cannot spill columns to ", quoted(dirname(path)), ": ", conditionMessage(error),
        ". Choose another spill_dir or raise memory_limit."
      ))
    })
  }
  sink <- on_disk(arrow::FileOutputStream$create(path))
  on.exit({
    sink$close()
    unlink(path)
  })
  Sys.chmod(path, "600")
  source <- on_disk(arrow::ReadableFile$create(path))
  unlink(path)
  # Windows keeps the name of a file that is open.
  discard <- function(...) {
    source$close()
    unlink(path)
  }
  if (file.exists(path)) reg.finalizer(environment(), discard, onexit = TRUE)
  write_group <- function(group) {
    table <- read(group)
    starts <- seq(0, by = rows, length.out = ceiling(table$num_rows / rows))
    begin <- sink$tell()
    ends <- vapply(starts, function(start) {
      on_disk(arrow::write_ipc_stream(table$Slice(start, min(rows, table$num_rows - start)), sink))
      as.numeric(sink$tell())
    }, 0)
    list(offsets = c(as.numeric(begin), ends), bytes = table$nbytes())
  }
  offsets <- lapply(groups, function(group) {
    written <- write_group(group)
    collect(written$bytes)
    written$offsets
  })
  at <- new.env()
  list2env(list(slice = 0L), at)
  function() {
    at$slice <- at$slice + 1L
    if (at$slice >= length(offsets[[1L]])) {
      discard()
      return(NULL)
    }
    tables <- lapply(offsets, function(own) {
      bytes <- source$ReadAt(own[at$slice], own[at$slice + 1L] - own[at$slice])
      arrow::read_ipc_stream(bytes, as_data_frame = FALSE)
    })
    arrow::Table$create(!!!stats::setNames(unlist(lapply(tables, `[[`, "columns")), unlist(groups)))
  }
}
