#' Notes that are saved with a model
#'
#' The counterpart of `xgboost::xgb.attr()`, and of `set_attr` in Python. Unlike R's own attributes,
#' notes are kept by [lb_save()].
#'
#' @param model A model.
#' @param name The note's name.
#' @param value One value, which is kept as text, or `NULL` to drop the note.
#' @returns `lb_attr()` returns the note's text or `NULL`, or without `name` a named vector of all.
#' @examples
#' model <- leanboost(mtcars[-1], mtcars$mpg, nrounds = 5)
#' lb_attr(model, "owner") <- "pricing"
#' lb_attr(lb_load(lb_save(model, NULL)), "owner")
#' @export
lb_attr <- function(model, name = NULL) {
  notes <- cpp_model_notes(lb_model(model)$handle, NULL)
  if (is.null(name)) notes else as.list(notes)[[check_text(name, "name")]]
}

#' @rdname lb_attr
#' @export
`lb_attr<-` <- function(model, name, value) {
  if (!inherits(model, "leanboost")) {
    refuse("Notes are set on a model, such as lb_model(booster).")
  }
  notes <- without(lb_attr(model), check_text(name, "name"))
  if (!is.null(value)) {
    notes[[name]] <- check_text(as.character(value), "value")
  }
  noted <- new_model(cpp_model_notes(model$handle, notes), model$spec)
  kept <- without(attributes(model), "names")
  for (each in names(kept)) attr(noted, each) <- kept[[each]]
  noted
}

check_text <- function(x, name) {
  if (!is.character(x) || length(x) != 1L || is.na(x)) {
    refuse("'", name, "' must be one piece of text.")
  }
  x
}
