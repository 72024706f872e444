# Methods for other packages' generics. Each is registered when its package is loaded.

# lb_importance(), with the features that no split uses too.
every_importance <- function(model) {
  table <- lb_importance(model)
  unused <- setdiff(feature_labels(model_info(model)), table$Feature)
  new_frame(Map(c, table, c(list(unused), rep(list(numeric(length(unused))), 3L))))
}

#' @exportS3Method generics::tidy
tidy.leanboost <- function(x, ...) {
  # nolint: object_name_linter.
  table <- stats::setNames(every_importance(x), c("term", "gain", "cover", "frequency"))
  if (requireNamespace("tibble", quietly = TRUE)) tibble::as_tibble(table) else table
}

#' @exportS3Method vip::vi_model
vi_model.leanboost <- function(object, type = c("gain", "cover", "frequency"), ...) {
  # nolint
  type <- match.arg(type)
  table <- tidy.leanboost(object)[c("term", type)]
  names(table) <- c("Variable", "Importance")
  structure(table, type = type, class = c("vi", class(table)))
}

#' @exportS3Method DALEX::yhat
yhat.leanboost <- function(X.model, newdata, ...) { # nolint: object_name_linter.
  # nolint: object_name_linter.
  predict(X.model, newdata, if (is.null(model_info(X.model)$classes)) "response" else "prob")
}

#' @exportS3Method DALEX::model_info
model_info.leanboost <- function(model, ...) {
  # nolint: object_name_linter.
  classes <- length(cpp_model_info(model$handle)$classes)
  structure(
    class = "model_info",
    list(
      package = "leanboost",
      ver = as.character(utils::packageVersion("leanboost")),
      type = c("regression", "regression", "classification", "multiclass")[min(classes, 3L) + 1L]
    )
  )
}

#' @exportS3Method shapviz::shapviz
shapviz.leanboost <- function(object, X_pred, X = X_pred, # nolint: object_name_linter.
                              which_class = NULL, collapse = NULL, interactions = FALSE, ...) {
  values <- predict(object, X_pred, "contrib", strict_shape = TRUE, ...)
  pairs <- if (interactions) predict(object, X_pred, "interaction", strict_shape = TRUE, ...)
  names <- feature_labels(model_info(object))
  own <- seq_along(names)
  transforms <- transforms_of(object$spec)
  shown <- if (is.null(transforms)) as.data.frame(X) else apply_transforms(transforms, X)$x
  one <- function(output) {
    shapviz::shapviz(
      matrix(values[, output, own], nrow(values), dimnames = list(NULL, names)),
      X = shown,
      baseline = mean(values[, output, -own]),
      collapse = collapse,
      S_inter = if (interactions) {
        array(
          pairs[, output, own, own],
          c(nrow(values), rep(length(own), 2L)),
          list(NULL, names, names)
        )
      }
    )
  }
  outputs <- seq_len(ncol(values))
  if (!is.null(which_class) || length(outputs) == 1L) {
    return(one(which_class %||% 1L))
  }
  shapviz::mshapviz(stats::setNames(
    lapply(outputs, one),
    colnames(values) %||% paste0("Class_", outputs)
  ))
}
