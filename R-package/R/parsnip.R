#' The parsnip engine
#'
#' Loading leanboost gives `parsnip::boost_tree()` the engine `"leanboost"`, for regression and
#' classification. Factors stay categorical, case weights are used, and tuning `trees` costs one
#' fit. `lb_parsnip_fit()` is what that engine calls.
#'
#' @param x,y,weights,nrounds,... As for [leanboost()].
#' @param mtry The columns tried at each node: a count or, if `counts` is `FALSE`, a share.
#' @param counts How to read `mtry`.
#' @param validation The share of rows held out for `stop_iter`.
#' @returns A `leanboost` model.
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' spec <- parsnip::boost_tree("regression", "leanboost", trees = 10, tree_depth = 3)
#' fitted <- parsnip::fit(spec, mpg ~ ., mtcars)
#' predict(fitted, mtcars[1:2, ])
#' @export
lb_parsnip_fit <- function(x, y, weights = NULL, nrounds = NULL, mtry = NULL, counts = TRUE,
                           validation = 0, ...) {
  share <- if (!is.null(mtry) && counts) min(mtry / ncol(x), 1) else mtry
  leanboost(x, y,
    weights = if (!is.null(weights)) as.numeric(weights), nrounds = nrounds,
    eval_set = if (validation > 0) validation, verbosity = 0L, colsample_bynode = share, ...
  )
}

# Probabilities with a column for each of `levels`, as parsnip and caret want them.
by_level <- function(values, model, levels) {
  result <- matrix(0, NROW(values), length(levels), dimnames = list(NULL, levels))
  result[, model_info(model)$classes] <- if (is.matrix(values)) values else c(1 - values, values)
  as.data.frame(result, optional = TRUE)
}

# The first `rounds` rounds, or all there are.
first_rounds <- function(model, rounds) lb_slice(model, 1L, min(rounds, model_info(model)$rounds))

register_parsnip_engine <- function() {
  if ("leanboost" %in% parsnip::get_from_env("boost_tree")$engine) {
    return(invisible())
  }
  for (mode in c("regression", "classification")) {
    parsnip::set_model_engine("boost_tree", mode, "leanboost")
    parsnip::set_dependency("boost_tree", "leanboost", "leanboost", mode)
    parsnip::set_fit("boost_tree", mode, "leanboost", list(
      interface = "data.frame", protect = c("x", "y", "weights"),
      func = c(pkg = "leanboost", fun = "lb_parsnip_fit"), defaults = list()
    ))
    parsnip::set_encoding("boost_tree", mode, "leanboost", list(
      predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE,
      allow_sparse_x = TRUE
    ))
    register_parsnip_prediction(mode, "raw", NULL)
  }
  arguments <- c(
    trees = "nrounds", tree_depth = "max_depth", learn_rate = "learning_rate", mtry = "mtry",
    min_n = "min_child_weight", loss_reduction = "min_split_loss", sample_size = "subsample",
    stop_iter = "early_stopping_rounds"
  )
  for (name in names(arguments)) {
    dial <- list(pkg = "dials", fun = if (name == "sample_size") "sample_prop" else name)
    parsnip::set_model_arg(
      "boost_tree", "leanboost", name, arguments[[name]], dial, has_submodel = name == "trees"
    )
  }
  register_parsnip_prediction("regression", "numeric", function(result, object) unname(result))
  register_parsnip_prediction("classification", "class", function(result, object) {
    factor(result, object$lvl)
  }, list(type = "class"))
  register_parsnip_prediction("classification", "prob", function(result, object) {
    by_level(result, object$fit, object$lvl)
  }, list(type = "prob"))
}

register_parsnip_prediction <- function(mode, type, post, args = list()) {
  parsnip::set_pred("boost_tree", mode, "leanboost", type, list(
    pre = NULL, post = post, func = c(fun = "predict"),
    args = c(list(object = quote(object$fit), newdata = quote(new_data)), args)
  ))
}

#' @exportS3Method parsnip::multi_predict "_leanboost"
multi_predict._leanboost <- function(object, new_data, type = NULL, trees = NULL, ...) { # nolint
  model <- object$fit
  trees <- sort(trees %||% model_info(model)$rounds)
  predictions <- lapply(trees, function(count) {
    object$fit <- first_rounds(model, count)
    cbind(trees = count, predict(object, new_data, type = type))
  })
  stacked <- tibble::as_tibble(do.call(rbind, predictions))
  tibble::tibble(.pred = unname(split(stacked, rep(seq_len(nrow(new_data)), length(trees)))))
}
