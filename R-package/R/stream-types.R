# The types of the columns of arrow data, which its files may give in different widths.

is_text <- function(type) inherits(type, c("Utf8", "LargeUtf8", "DictionaryType"))

is_integer_type <- function(type) grepl("^U?Int", class(type)[1L])

is_number_type <- function(type) is_integer_type(type) || grepl("^(Float|Decimal)", class(type)[1L])

schema_of <- function(schema, names) {
  at <- match(names, names(schema))
  if (identical(names, names(schema))) schema else arrow::schema(schema$fields[at])
}

types_of <- function(schema) stats::setNames(lapply(schema$fields, `[[`, "type"), names(schema))

# The type that holds the values of both, or NULL if they are different things.
common_type <- function(one, other) {
  if (one == other || inherits(other, "Null") || (is_text(one) && is_text(other))) {
    return(one)
  }
  if (inherits(one, "Null")) {
    return(other)
  }
  if (is_number_type(one) && is_number_type(other)) {
    return(if (is_integer_type(one) && is_integer_type(other)) arrow::int64() else arrow::float64())
  }
  if (inherits(one, "Timestamp") && inherits(other, "Timestamp")) {
    return(if (one$unit() > other$unit()) one else other)
  }
  NULL
}

# The columns that hold a pandas index, which is no feature.
index_columns <- function(schema) {
  json <- schema$metadata[["pandas"]] %||% ""
  string <- '"([^"\\\\]|\\\\.)*"'
  listing <- paste0('"index_columns": *\\[( *', string, " *,?)*")
  listed <- regmatches(json, regexpr(listing, json))
  names <- unlist(regmatches(listed, gregexpr(string, listed)))[-1L]
  # JSON's escapes are R's too.
  unnamed <- grep("^__(index_level_\\d+|null_dask_index)__$", names(schema), value = TRUE)
  c(vapply(names, str2lang, "", USE.NAMES = FALSE), unnamed)
}

# Arrow reads the folder shop=001 as the number 1, and dates and long integers as text. This gives
# the types of the partitions that it so misreads, and names those whose integers are their text.
partition_readings <- function(parts, types) {
  values <- unlist(lapply(parts, `[[`, "partitions"))
  is_guessed <- function(key) is_integer_type(types[[key]]) || types[[key]] == arrow::utf8()
  keys <- Filter(is_guessed, unique(names(values)))
  found <- vapply(keys, function(key) {
    cpp_partition_type(unique(values[names(values) == key & !is.na(values)]))
  }, "")
  is_integer <- vapply(types[keys], is_integer_type, NA)
  known <- list(
    string = arrow::utf8(), int64 = arrow::int64(), double = arrow::float64(), bool = arrow::bool(),
    date32 = arrow::date32(), `timestamp[us]` = arrow::timestamp("us"),
    `timestamp[ns]` = arrow::timestamp("ns"), `timestamp[us] UTC` = arrow::timestamp("us", "UTC"),
    `timestamp[ns] UTC` = arrow::timestamp("ns", "UTC")
  )
  misread <- found[found != ifelse(is_integer, "int64", "string")]
  list(
    types = lapply(misread, function(name) known[[name]]),
    spelt = keys[found == "int64" & is_integer]
  )
}

constant_column <- function(text, type, rows) {
  if (!is_text(type)) {
    return(arrow::Scalar$create(text, arrow::utf8())$cast(type)$as_array(rows))
  }
  codes <- arrow::Scalar$create(0L, arrow::int32())$as_array(rows)
  arrow::DictionaryArray$create(codes, arrow::Array$create(text, arrow::utf8()))
}
