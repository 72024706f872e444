# One pass over arrow data, within a given room. `source` is what arrow_source() returns.

# R's collector cannot see Arrow's memory, so it is called whenever this much is waiting for it, or
# a quarter of the room.
uncollected_bytes <- 32e6
# A piece as it is stored, while it is decoded, as it is then, and as it is computed.
copies_held <- 4
least_room <- 16e6

count_rows <- function(source, query, column, room) {
  if (!query$filters) {
    return(sum(vapply(source$parts, `[[`, 0, "rows")))
  }
  next_piece <- start_pass(source, query, column, room, "")
  rows <- 0
  while (!is.null(piece <- next_piece())) {
    rows <- rows + piece$table$num_rows
    rm(piece)
  }
  rows
}

# The bytes of a row of each field. That of text is a guess: a piece that turns out larger is
# counted when it arrives.
field_widths <- function(types) {
  vapply(types, function(type) if (is_text(type)) 16 else ((type$bit_width %||% 64) + 1) / 8, 0)
}

longest_piece <- function(parts) {
  max(0, vapply(parts, function(part) ceiling(part$rows / max(1, part$pieces)), 0))
}

# The least room that a pass needs, and the most that it has a use for.
read_ahead_bytes <- function(source, query, columns) {
  widths <- field_widths(source$types)
  width <- sum(widths) + 9 * max(0, length(columns) - length(widths))
  longest <- longest_piece(source$parts)
  rows <- sum(vapply(source$parts, `[[`, 0, "rows"))
  most <- copies_held * longest * width + min(uncollected_bytes, copies_held * rows * width)
  c(min(most, max(least_room, copies_held * longest * max(0, widths) * 4 / 3)), most)
}

# Fields in groups of at most `bytes`, given what each takes.
field_groups <- function(sizes, bytes) {
  group <- integer(length(sizes))
  left <- count <- 0
  for (i in seq_along(sizes)) {
    if (i == 1L || sizes[[i]] > left) {
      count <- count + 1L
      left <- bytes
    }
    left <- left - sizes[[i]]
    group[i] <- count
  }
  unname(split(names(sizes), group))
}

# Returns a function that gives list(table, origin, held_bytes) for each piece in turn, then NULL.
start_pass <- function(source, query, columns, room, spill_dir) {
  parts <- source$parts
  fields <- query$fields(columns)
  widths <- field_widths(source$types[fields])
  waiting <- min(uncollected_bytes, room / 4)
  piece_bytes <- (room - waiting) / copies_held
  at <- new.env()
  list2env(list(part = 0L, piece = 0L, garbage = 0, slices = function() NULL), at)
  collect <- function(bytes) {
    at$garbage <- at$garbage + bytes
    if (at$garbage > waiting) {
      gc()
      at$garbage <- 0
    }
  }
  next_stored <- function() {
    while (is.null(at$open) || at$piece == parts[[at$part]]$pieces) {
      if (!is.null(at$open)) at$open$close()
      at$open <- NULL
      if (at$part == length(parts)) {
        return(FALSE)
      }
      at$part <- at$part + 1L
      at$piece <- 0L
      at$open <- parts[[at$part]]$open(fields, source$types, query$computes)
    }
    at$piece <- at$piece + 1L
    stored <- widths[at$open$stored]
    groups <- field_groups(stored * longest_piece(parts[at$part]), max(piece_bytes, least_room / 8))
    read <- function(group) at$open$read(at$piece, group)
    at$slices <- if (length(groups) > 1L) {
      side_by_side(groups, read, max(1, piece_bytes %/% sum(widths)), spill_dir, collect)
    } else {
      in_slices(read(names(stored)), if (query$computes) piece_bytes else Inf)
    }
    TRUE
  }
  function() {
    collect(0)
    while (is.null(stored <- at$slices())) {
      if (!next_stored()) {
        return(NULL)
      }
    }
    part <- parts[[at$part]]
    table <- query$apply(at$open$conform(stored), columns)
    for (name in intersect(columns, names(source$retyped))) {
      key <- source$retyped[[name]]
      table[[name]] <-
        constant_column(part$partitions[[key]], source$partition_types[[key]], table$num_rows)
    }
    at$garbage <- at$garbage + copies_held * max(stored$nbytes(), table$nbytes())
    list(
      table = table$SelectColumns(match(columns, names(table)) - 1L),
      origin = part$origin, held_bytes = at$garbage
    )
  }
}

# Returns a function that gives the table in slices whose text, once written out, takes about
# `bytes`, and then NULL.
in_slices <- function(table, bytes) {
  text_width <- function(column) {
    if (!inherits(column$type, "DictionaryType") || !column$num_chunks) {
      return(0)
    }
    values <- column$chunk(0L)$dictionary()
    values$nbytes() / max(1, values$length())
  }
  width <- if (is.finite(bytes)) sum(vapply(table$columns, text_width, 0)) else 0
  step <- max(1, min(table$num_rows, floor(bytes / max(1, width))))
  at <- new.env()
  list2env(list(row = 0, table = table), at)
  rm(table)
  function() {
    left <- if (!is.null(at$table)) at$table$num_rows - at$row else 0
    slice <- if (left > 0) at$table$Slice(at$row, min(step, left))
    at$row <- at$row + step
    if (left <= step) at$table <- NULL
    slice
  }
}

exporting <- function(next_piece) {
  function(address) {
    piece <- next_piece()
    if (!is.null(piece)) arrow::as_record_batch_reader(piece$table)$export_to_c(address)
    piece[c("origin", "held_bytes")]
  }
}
