#' The parsnip engine
#'
#' Loading leanboost gives `parsnip::boost_tree()` the engine `"leanboost"`, for regression,
#' classification and censored regression. Factors stay categorical, case weights are used, and
#' tuning `trees` costs one fit. `lb_parsnip_fit()` is what that engine calls.
#'
#' @param x,y,weights,nrounds,... As for [leanboost()].
#' @param mtry,colsample_bytree The columns tried at each node, and in each tree: a count or, if
#'   `counts` is `FALSE`, a share. A `colsample_bytree` up to 1 is always a share.
#' @param counts How to read those two.
#' @param validation The share of rows held out for `stop_iter`.
#' @param early_stopping_rounds `stop_iter`. With no `validation`, it watches the training rows.
#' @param event_level Which of two levels is the event, `"first"` or `"second"`. It is the class
#'   that `scale_pos_weight` weighs, and whose probability a monotone constraint of 1 raises.
#' @returns A `leanboost` model.
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' spec <- parsnip::boost_tree("regression", "leanboost", trees = 10, tree_depth = 3)
#' fitted <- parsnip::fit(spec, mpg ~ ., mtcars)
#' predict(fitted, mtcars[1:2, ])
#' @export
lb_parsnip_fit <- function(x, y, weights = NULL, nrounds = NULL, mtry = NULL, counts = TRUE,
                           validation = 0, ..., colsample_bytree = NULL,
                           early_stopping_rounds = NULL, event_level = c("first", "second")) {
  if (any(startsWith(as.character(colnames(x)), "offset("))) {
    refuse("parsnip passes a formula's offset() as a feature. Call leanboost() itself.")
  }
  columns <- ncol(x) %||% length(formula_variables(x, names(y))$features)
  share <- function(count) if (!is.null(count) && counts) min(count / columns, 1) else count
  if (isTRUE(colsample_bytree > 1)) {
    colsample_bytree <- share(colsample_bytree)
  }
  if (match.arg(event_level) == "first" && is.factor(y) && nlevels(droplevels(y)) == 2L) {
    y <- factor(y, rev(levels(y)))
  }
  watched <- if (validation > 0) validation else if (length(early_stopping_rounds)) training_rows
  # By value, since a formula call would look for a column named `weights`.
  do.call(leanboost, quote = TRUE, list(x, y,
    weights = if (!is.null(weights)) as.numeric(weights), nrounds = nrounds, eval_set = watched,
    verbosity = 0L, colsample_bynode = share(mtry), colsample_bytree = colsample_bytree,
    early_stopping_rounds = early_stopping_rounds, ...
  ))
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
  for (mode in c("regression", "classification", "censored regression")) {
    parsnip::set_model_engine("boost_tree", mode, "leanboost")
    parsnip::set_dependency("boost_tree", "leanboost", "leanboost", mode)
    # parsnip gives a Surv object only in a formula.
    data <- if (mode == "censored regression") {
      list(interface = "formula", data = c(formula = "x", data = "y"))
    } else {
      list(interface = "data.frame")
    }
    parsnip::set_fit("boost_tree", mode, "leanboost", c(data, list(
      protect = c("x", "y", "weights"),
      func = c(pkg = "leanboost", fun = "lb_parsnip_fit"), defaults = list()
    )))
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
  ranges <- c(lambda = "penalty_L2", alpha = "penalty_L1", scale_pos_weight = "scale_pos_weight")
  for (name in names(ranges)) {
    dial <- list(pkg = "dials", fun = ranges[[name]])
    # set_engine() drops an argument that has the engine's own name here.
    parsnip::set_model_arg("boost_tree", "leanboost", name, paste0(name, "_range"), dial, FALSE)
  }
  register_parsnip_survival()
  register_parsnip_prediction("regression", "numeric", function(result, object) unname(result))
  register_parsnip_prediction("classification", "class", function(result, object) {
    factor(result, object$lvl)
  }, list(type = "class"))
  register_parsnip_prediction("classification", "prob", function(result, object) {
    by_level(result, object$fit, object$lvl)
  }, list(type = "prob"))
}

register_parsnip_survival <- function() {
  mode <- "censored regression"
  plain <- function(result, object) unname(result)
  register_parsnip_prediction(mode, "time", plain, list(type = "quantile"))
  # parsnip's linear predictor rises with the time, and a Cox model's margin with the hazard.
  register_parsnip_prediction(mode, "linear_pred", function(result, object) {
    unname(result) * if (label_rules(NULL, object$fit$handle)$signed_times) -1 else 1
  }, list(type = "raw"))
  register_parsnip_prediction(mode, "survival", function(result, object) {
    times <- as.numeric(colnames(result))
    tibble::tibble(.pred = lapply(seq_len(nrow(result)), function(row) {
      tibble::tibble(.eval_time = times, .pred_survival = unname(result[row, ]))
    }))
  }, list(type = "survival", times = quote(eval_time), strict_shape = TRUE))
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
