# The functions and constants that a formula's terms use, copied out of its environment.

is_callers_function <- function(value) {
  typeof(value) == "closure" && !isS4(value) && !isNamespace(environment(value))
}

# A caller's function may find a name in a way that no reading of its code shows, as get() does.
check_scope <- function(transforms, data, values) {
  if (!any(vapply(as.list(transforms$scope), is_callers_function, NA))) {
    return()
  }
  again <- tryCatch(evaluate_features(transforms, data), error = conditionMessage)
  if (!isTRUE(all.equal(again, values, check.attributes = FALSE))) {
    refuse(
      "A function in the formula uses a name that the model cannot keep for predict()",
      if (is.character(again)) paste0(" (", again, ")"), ". Compute that column beforehand."
    )
  }
}

# The variables that a function reads before it is sure to have set them itself.
read_before_set <- function(f) {
  set <- names(formals(f))
  read <- character()
  for (step in if (is_call_of(body(f), "{")) as.list(body(f))[-1L] else list(body(f))) {
    sets <- is_call_of(step, c("<-", "=")) && is.name(step[[2L]])
    read <- c(read, setdiff(all.vars(if (sets) step[[3L]] else step), set))
    set <- c(set, if (sets) as.character(step[[2L]]))
  }
  read
}

is_call_of <- function(x, names) is.call(x) && is.name(x[[1L]]) && as.character(x[[1L]]) %in% names

free_names <- function(code) {
  if (!is.function(code)) {
    code <- as.function(list(as.call(c(as.name("{"), unname(code)))), baseenv())
  }
  codetools::findGlobals(code, merge = FALSE)
}

# A new environment with just what `code` needs from `home`, and the same for each function copied.
copy_scope <- function(code, home, skip = NULL, enclosing = list()) {
  scope <- new.env(parent = baseenv())
  if (is.function(code)) {
    enclosing <- c(enclosing, list(list(code = code, scope = scope)))
  }
  needs <- free_names(code)
  if (is.function(code)) {
    needs$variables <- union(needs$variables, read_before_set(code))
  }
  for (name in union(needs$functions, setdiff(needs$variables, skip))) {
    value <- get0(name, home, mode = if (name %in% needs$functions) "function" else "any")
    # Matrix makes S4 generics of functions such as mean(), and its methods are not for columns.
    if (methods::is(value, "genericFunction") && isNamespaceLoaded(value@package)) {
      value <- get0(name, asNamespace(value@package))
    }
    if (is.null(value) || identical(value, get0(name, baseenv()))) next
    if (is_callers_function(value)) {
      again <- Find(function(seen) identical(seen$code, value), enclosing)
      inner <- again$scope %||% copy_scope(value, environment(value), enclosing = enclosing)
      value <- utils::removeSource(value)
      environment(value) <- inner
    }
    assign(name, value, scope)
  }
  scope
}
