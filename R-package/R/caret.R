#' A model for caret
#'
#' The tuning parameters are those of caret's `"xgbTree"`, and all values of `nrounds` share one
#' fit. Further arguments of `caret::train()` go to [leanboost()].
#'
#' @returns A list to pass as `method` to `caret::train()`.
#' @examplesIf requireNamespace("caret", quietly = TRUE)
#' \donttest{
#' caret::train(iris[1:4], iris$Species,
#'   method = lb_caret_model(), tuneLength = 2,
#'   trControl = caret::trainControl("cv", number = 2)
#' )
#' }
#' @export
lb_caret_model <- function() {
  parameters <- c(
    nrounds = "Rounds", max_depth = "Max Tree Depth", eta = "Learning Rate",
    gamma = "Minimum Gain", colsample_bytree = "Share of Columns",
    min_child_weight = "Minimum Sum of Hessians", subsample = "Share of Rows"
  )
  list(
    label = "leanboost", library = "leanboost", type = c("Regression", "Classification"),
    tags = c("Tree-Based Model", "Boosting", "Accepts Case Weights"),
    parameters = data.frame(
      parameter = names(parameters), class = "numeric", label = unname(parameters)
    ),
    grid = caret_grid, loop = caret_loop, fit = caret_fit, predict = caret_predict,
    prob = caret_probabilities, varImp = caret_importance,
    levels = function(x) x$obsLevels,
    predictors = function(x, ...) lb_importance(x)$Feature,
    sort = function(x) x[order(x$nrounds, x$max_depth, x$eta), ]
  )
}

caret_grid <- function(x, y, len = 3L, search = "grid") {
  if (search == "grid") {
    return(expand.grid(
      nrounds = 50L * seq_len(len), max_depth = 2L * seq_len(len), eta = c(0.1, 0.3), gamma = 0,
      colsample_bytree = 1, min_child_weight = 1, subsample = 1
    ))
  }
  data.frame(
    nrounds = sample(20:500, len, TRUE), max_depth = sample(10L, len, TRUE),
    eta = 10^stats::runif(len, -2, -0.3), gamma = stats::runif(len, 0, 2),
    colsample_bytree = stats::runif(len, 0.3, 1), min_child_weight = sample(20L, len, TRUE),
    subsample = stats::runif(len, 0.5, 1)
  )
}

# Fits the most rounds of each setting; the fewer are that model's first rounds.
caret_loop <- function(grid) {
  groups <- unname(split(grid, do.call(paste, without(grid, "nrounds"))))
  groups <- lapply(groups, function(group) group[order(-group$nrounds), ])
  list(
    loop = do.call(rbind, lapply(groups, utils::head, 1L)),
    submodels = lapply(groups, function(group) group[-1L, "nrounds", drop = FALSE])
  )
}

# The names of these functions' arguments are caret's.
# nolint start: object_name_linter.
caret_fit <- function(x, y, wts, param, lev, last, classProbs, ...) {
  params <- without(as.list(param), "nrounds")
  leanboost(x, y, weights = wts, nrounds = param$nrounds, params = params, ...)
}

caret_predict <- function(modelFit, newdata, submodels = NULL) {
  type <- if (is.null(model_info(modelFit)$classes)) "response" else "class"
  each_submodel(modelFit, submodels, function(model) as.vector(predict(model, newdata, type)))
}

caret_probabilities <- function(modelFit, newdata, submodels = NULL) {
  each_submodel(modelFit, submodels, function(model) {
    by_level(predict(model, newdata, "prob"), model, modelFit$obsLevels)
  })
}
# nolint end

each_submodel <- function(model, submodels, run) {
  if (is.null(submodels)) {
    return(run(model))
  }
  lapply(c(list(model), lapply(submodels$nrounds, first_rounds, model = model)), run)
}

caret_importance <- function(object, ...) {
  names <- feature_labels(model_info(object))
  data.frame(Overall = cpp_importance(object$handle, "total_gain"), row.names = names)
}
