# A formula call: its terms, and the arguments that are looked up in its data, as glm() does.

# What read_fit_data() returns, with the model's `transforms`, and `read_frame`, a function that
# reads another data frame in the same way.
read_formula_call <- function(formula, data, frame, caller, earlier) {
  columns <- if (is_arrow(data)) names(as_query(data)$schema) else colnames(data) %||% names(data)
  code <- lapply(stats::setNames(nm = row_arguments), function(name) {
    eval(call("substitute", as.name(name)), frame)
  })
  reads <- lapply(code, function(each) free_names(list(each))$variables)
  in_data <- vapply(reads, function(names) any(names %in% columns), NA)
  rows <- Filter(Negate(is.null), mget(row_arguments[!in_data], frame))
  code <- code[in_data]
  if (is_arrow(data)) {
    if (!all(vapply(code, is.name, NA))) {
      refuse("With arrow data, an argument can only name a column; compute one with mutate().")
    }
    given <- read_arrow_formula(formula, data, c(rows, lapply(code, as.character)))
    return(c(given, list(rows = without(rows, given$taken))))
  }

  # Through a wrapper's dots, the caller's other variables are found where the formula was made.
  others <- setdiff(unlist(reads[in_data]), columns)
  home <- if (all(vapply(others, exists, NA, caller))) caller else environment(formula)
  data <- if (!is.null(data)) as_formula_data(data, "data")
  if (in_data[["offset"]]) {
    for (name in setdiff(reads$offset, columns)) {
      code$offset <- do.call(substitute, list(code$offset, mget(name, home, inherits = TRUE)))
    }
    term <- call("offset", code$offset)
    # R would merge two equal terms.
    if (grepl(deparse1(term), deparse1(formula), fixed = TRUE)) term[[2L]] <- call("(", term[[2L]])
    formula[[length(formula)]] <- call("+", formula[[length(formula)]], term)
  }
  read <- function(data, rows, transforms, fixed = NULL) {
    formula[[2L]] <- fixed$response %||% formula[[2L]]
    code$base_margin <- fixed$base_margin %||% code$base_margin
    values <- read_formula(formula, data, transforms)
    rows <- c(rows, lapply(without(code, "offset"), eval, data, home))
    if (!is.null(fixed) && length(transforms$offsets)) {
      values$offset <- apply_transforms(transforms, data)$offset
    }
    rows$offset <- add_offset(rows[["offset"]], values$offset)
    list(x = values$x, y = values$y, rows = rows, transforms = values$transforms)
  }
  given <- read(data, rows, earlier)
  if (length(given$transforms$offsets)) {
    given$transforms$has_whole_offset <- is.null(rows[["offset"]])
    # It is then unknown which of its parts a later `offset` would stand for.
    if (in_data[["offset"]] && length(given$transforms$offsets) > 1L) {
      given$transforms$has_whole_offset <- NA
    }
  }
  given$read_frame <- function(other) {
    if (isFALSE(given$transforms$has_whole_offset)) {
      refuse("'eval_set' lacks the 'offset' given beside the formula's. Make it a column of both.")
    }
    wanted <- c(all.vars(formula), unlist(reads[in_data]), if ("." %in% all.vars(formula)) columns)
    absent <- setdiff(intersect(c(wanted, given$transforms$columns), columns), names(other))
    absent <- c(absent, setdiff(given$transforms$columns, names(other)))
    if (length(absent)) {
      refuse("'eval_set' has no column ", quoted(absent[1L]), ", which the call needs.")
    }
    kept <- intersect(c(columns, given$transforms$columns), names(other))
    for (name in setdiff(unlist(reads[in_data]), names(other))) {
      if (NROW(get0(name, home)) != nrow(given$x)) next
      refuse("'eval_set' has no column ", quoted(name), ", which the call needs.")
    }
    read(other[kept], NULL, given$transforms, list(
      response = as_in_training(formula[[2L]], data, environment(formula) %||% globalenv()),
      base_margin = as_in_training(code$base_margin, data, home)
    ))
  }
  given
}

# Other packages give these a meaning in a formula. Read as features they would be a silent mistake.
special_terms <- c(
  strata = "Fit a model for each stratum, or make it a plain feature.",
  cluster = "To keep its rows together, give it as 'holdout_groups'.",
  offset = "Write offset() as a term of its own, without a package's name.",
  `|` = "Random effects are not fitted; for a logical or, write I(a | b).",
  stats::setNames(
    rep("Name the column itself: trees find its shape.", 9L),
    c("s", "te", "ti", "t2", "lo", "pspline", "ridge", "tt", "Error")
  ),
  stats::setNames(
    rep("Random effects are not fitted; name the column itself.", 5L),
    c("||", "frailty", "frailty.gamma", "frailty.gaussian", "frailty.t")
  )
)

check_terms <- function(features, home) {
  for (term in Filter(is.call, features)) {
    while (is.call(term) && identical(term[[1L]], as.name("("))) term <- term[[2L]]
    name <- if (is.call(term)) sub("^.*::", "", deparse1(term[[1L]])) else ""
    if (!name %in% names(special_terms)) next
    own <- get0(name, home, mode = "function")
    if (typeof(own) != "closure" || isNamespace(environment(own)) || !is.name(term[[1L]])) {
      refuse("The term ", deparse1(term), " cannot be honoured. ", special_terms[[name]])
    }
  }
}
