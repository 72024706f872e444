# What only R knows of a model is in its file as two notes: "R.code", which makes the spec again,
# and "R.formula", which tells a reader in another language what to compute.

with_spec_notes <- function(model) {
  spec <- model$spec
  transforms <- transforms_of(spec)
  if (is.null(transforms) && is.null(spec$target_time)) {
    return(model$handle)
  }
  fields <- spec[c("target_names", "target_time")]
  notes <- lb_attr(model)
  if (!is.null(transforms)) {
    code <- lapply(transforms[c("features", "offsets")], function(calls) {
      as.call(c(quote(list), lapply(calls, function(each) call("quote", each))))
    })
    code$scope <- closure_code(function() NULL, transforms$scope)
    code <- c(code, without(transforms, names(code)))[names(transforms)]
    fields$transforms <- as.call(c(quote(list), code))
    notes[["R.formula"]] <- describe_transforms(transforms)
  }
  exact <- c("keepNA", "keepInteger", "niceNames", "showAttributes", "hexNumeric")
  code <- as.call(c(quote(list), Filter(Negate(is.null), fields)))
  notes[["R.code"]] <- paste(deparse(code, 500L, control = exact), collapse = "\n")
  tryCatch(str2lang(notes[["R.code"]]), error = function(error) refuse_to_write("a term"))
  cpp_model_notes(model$handle, notes)
}

describe_transforms <- function(transforms) {
  computed <- Filter(Negate(is.name), transforms$features)
  steps <- c(
    sprintf("the column '%s' is %s", names(computed), vapply(computed, deparse1, "")),
    if (length(transforms$offsets)) {
      paste("the offset is", paste(vapply(transforms$offsets, deparse1, ""), collapse = " + "))
    }
  )
  steps <- paste(steps, collapse = "; ")
  paste0("The model is of an R formula, so compute its terms first: ", steps)
}

refuse_to_write <- function(what) {
  refuse("A model file cannot hold ", what, " of this formula. Use saveRDS().")
}

# Code that makes a function again, inside a frame with the variables of its scope. A function of an
# `enclosing` scope calls itself, and is found there.
closure_code <- function(f, scope, enclosing = list()) {
  enclosing <- c(enclosing, scope)
  assignments <- lapply(sort(names(scope), method = "radix"), function(name) {
    value <- scope[[name]]
    is_own <- is_callers_function(value)
    if (is_own && any(vapply(enclosing, identical, NA, environment(value)))) {
      return(NULL)
    }
    code <- if (is_own) {
      closure_code(value, environment(value), enclosing)
    } else {
      value_code(value, name)
    }
    call("<-", as.name(name), code)
  })
  literal <- call("function", formals(f), body(f))
  steps <- as.call(c(as.name("{"), Filter(Negate(is.null), assignments), literal))
  as.call(list(call("(", call("function", NULL, steps))))
}

value_code <- function(value, name) {
  is_plain <- function(x) is.null(x) || is.atomic(x) || (is.list(x) && all(vapply(x, is_plain, NA)))
  if (is_plain(value)) {
    return(value)
  }
  home <- if (is.function(value)) topenv(environment(value) %||% .BaseNamespaceEnv)
  exports <- if (isNamespace(home)) getNamespaceExports(home)
  for (own in if (isNamespace(home)) union(name, exports)) {
    if (identical(get0(own, home, inherits = FALSE), value)) {
      operator <- if (own %in% exports) "::" else ":::"
      return(call(operator, as.name(getNamespaceName(home)), as.name(own)))
    }
  }
  refuse_to_write(paste("the variable", quoted(name)))
}

# None of these reaches a file, a process, an environment or a function by its name.
harmless <- list(
  base = c(
    "{", "(", "<-", "=", "if", "for", "function", "return", "switch", "quote", "list", "c",
    "structure", "[", "[[", "$", "[<-", ":", "+", "-", "*", "/", "^", "%%", "%/%", "%in%", "%*%",
    "==", "!=", "<", "<=", ">", ">=", "!", "&", "&&", "|", "||", "xor", "pi", "T", "F", "I",
    "abs", "sign", "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan",
    "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "floor", "ceiling", "round",
    "signif", "trunc", "min", "max", "sum", "mean", "range", "pmin", "pmax", "ifelse", "is.na",
    "is.finite", "is.null", "replace", "length", "rep", "seq", "cbind", "rowSums", "rowMeans",
    "scale", "cut", "findInterval", "match", "factor", "as.factor", "ordered", "as.ordered",
    "addNA", "interaction", "levels", "as.numeric", "as.double", "as.integer", "as.logical",
    "as.character", "as.Date", "difftime", "format", "months", "weekdays", "quarters", "paste",
    "paste0", "nchar", "substr", "substring", "tolower", "toupper", "trimws", "grepl", "sub",
    "gsub", "diff", "unclass", "letters", "LETTERS", "month.name", "month.abb",
    "startsWith", "endsWith", "numeric", "character", "integer", "logical", "units<-", ".POSIXct",
    "as.POSIXct"
  ),
  stats = c("poly", "relevel", "plogis", "qlogis", "pnorm", "qnorm", "median", "sd", "quantile"),
  splines = c("ns", "bs")
)

# The functions that code calls and does not define, with "package::name" for those so named.
outside_calls <- function(code) {
  called <- defined <- character()
  visit <- function(x) {
    if (!is.call(x)) {
      return()
    }
    head <- if (is.name(x[[1L]])) as.character(x[[1L]]) else ""
    called <<- c(called, if (head == "::") deparse1(x) else head)
    if (head %in% c("<-", "=") && is.name(x[[2L]])) defined <<- c(defined, as.character(x[[2L]]))
    if (head == "function") defined <<- c(defined, names(x[[2L]]))
    lapply(Filter(is.call, as.list(x)), visit)
  }
  visit(code)
  setdiff(called, c("", defined))
}

# An environment with the harmless names that `code` mentions, and no others.
sandbox_for <- function(code) {
  in_full <- unlist(Map(paste0, names(harmless), "::", harmless))
  others <- setdiff(outside_calls(code), c(harmless$base, in_full))
  if (length(others)) {
    refuse(
      "The file's formula calls ", quoted(others), ". If you trust the file, open it with ",
      "lb_load(trust = TRUE)."
    )
  }
  mentioned <- intersect(harmless$base, c(all.names(code), "[<-"))
  sandbox <- list2env(mget(mentioned, baseenv()), parent = emptyenv())
  sandbox[["::"]] <- harmless_export
  sandbox
}

harmless_export <- function(package, name) {
  names <- c(as.character(substitute(package)), as.character(substitute(name)))
  stopifnot(names[[2L]] %in% harmless[[names[[1L]]]])
  getExportedValue(names[[1L]], names[[2L]])
}

# `known` is more of the spec, which the notes do not hold.
from_spec_notes <- function(handle, trust) {
  notes <- cpp_model_notes(handle, NULL)
  if (!"R.code" %in% names(notes)) {
    return(new_model(handle))
  }
  damaged <- function(...) raise("format_error", "The model is invalid: its formula is damaged.")
  code <- tryCatch(str2lang(notes[["R.code"]]), error = damaged)
  home <- if (trust) baseenv() else sandbox_for(code)
  spec <- tryCatch(eval(code, new.env(parent = home)), error = function(error) {
    raise("format_error", paste("The model's formula cannot be read:", conditionMessage(error)))
  })
  if (!is.list(spec)) damaged()
  if (!is.null(spec$transforms)) {
    scope <- tryCatch(environment(spec$transforms$scope), error = damaged)
    if (!is.function(spec$transforms$scope) || !is_within(scope, home)) damaged()
    spec$transforms$scope <- scope
  }
  new_model(cpp_model_notes(handle, without(notes, c("R.code", "R.formula"))), spec)
}

is_within <- function(scope, home) {
  is.environment(scope) && !identical(scope, emptyenv()) &&
    (identical(scope, home) || is_within(parent.env(scope), home))
}
