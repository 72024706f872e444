#' An mlr3 learner
#'
#' Once both packages are loaded, `mlr3::lrn("regr.leanboost")` and `mlr3::lrn("classif.leanboost")`
#' give the same. The learner takes factors, missing values, weights and groups. With no
#' `nrounds`, its settings are chosen from the data.
#'
#' @param type The type of task.
#' @returns An `mlr3::Learner`.
#' @examplesIf requireNamespace("mlr3", quietly = TRUE)
#' learner <- lb_mlr3_learner("classif")
#' learner$param_set$set_values(nrounds = 10)
#' learner$train(mlr3::tsk("iris"))$predict(mlr3::tsk("iris"))$score()
#' @export
lb_mlr3_learner <- function(type = c("regr", "classif")) {
  need_package("mlr3", "An mlr3 learner")
  mlr3_class(match.arg(type))$new()
}

utils::globalVariables(c("self", "super", "private"))

mlr3_class <- function(type) {
  classifies <- force(type) == "classif"
  R6::R6Class(
    paste0("Learner", tools::toTitleCase(type), "Leanboost"),
    inherit = if (classifies) mlr3::LearnerClassif else mlr3::LearnerRegr,
    parent_env = environment(),
    public = list(
      initialize = function() {
        super$initialize(
          id = paste0(type, ".leanboost"),
          param_set = mlr3_parameters(classifies),
          predict_types = c("response", if (classifies) "prob"),
          feature_types = c(
            "logical",
            "integer",
            "numeric",
            "character",
            "factor",
            "ordered",
            "POSIXct",
            "Date"
          ),
          properties = c(
            "weights",
            "missings",
            "importance",
            if (classifies) c("twoclass", "multiclass")
          ),
          packages = "leanboost",
          label = "leanboost",
          man = "leanboost::lb_mlr3_learner"
        )
      },
      importance = function() {
        table <- every_importance(self$model %||% refuse("No model stored"))
        stats::setNames(table$Gain, table$Feature)
      }
    ),
    private = list(
      .train = function(task) {
        if (length(task$col_roles$offset)) {
          refuse("The learner takes no offset. Call leanboost(), which does.")
        }
        y <- task$truth()
        # The task's positive class is its first level, and a model's is its second.
        if (classifies && nlevels(y) == 2L) {
          y <- factor(y, rev(levels(y)))
        }
        x <- task$data(cols = task$feature_names)
        given <- self$param_set$get_values(tags = "train")
        leanboost(
          x,
          y,
          weights = private$.get_weights(task),
          holdout_groups = task$groups$group,
          verbosity = 0L,
          params = without(given, c("nrounds", "eval_set")),
          nrounds = given[["nrounds"]],
          eval_set = given[["eval_set"]]
        )
      },
      .predict = function(task) {
        x <- task$data(cols = task$feature_names)
        threads <- self$param_set$values$nthread
        if (self$predict_type == "prob") {
          values <- predict(self$model, x, "prob", nthread = threads)
          return(list(prob = as.matrix(by_level(values, self$model, task$class_names))))
        }
        values <- predict(self$model, x, if (classifies) "class" else "response", nthread = threads)
        list(response = if (classifies) as.character(values) else unname(values))
      }
    )
  )
}

mlr3_parameters <- function(classifies) {
  counts <- c(
    "nrounds",
    "max_depth",
    "max_leaves",
    "max_bin",
    "min_data_in_leaf",
    "early_stopping_rounds",
    "seed"
  )
  shares <- c("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode", "eval_set")
  sizes <- c(
    "learning_rate",
    "min_child_weight",
    "min_split_loss",
    "reg_lambda",
    "reg_alpha",
    if (classifies) "scale_pos_weight"
  )
  others <- c(
    "objective",
    "eval_metric",
    "grow_policy",
    if (classifies) "class_weight",
    "monotone_constraints",
    "interaction_constraints",
    "device",
    "memory_limit",
    "device_memory_limit"
  )
  each <- function(names, domain) stats::setNames(rep(list(domain), length(names)), names)
  do.call(
    paradox::ps,
    c(
      each(counts, paradox::p_int(0L, tags = "train")),
      each(shares, paradox::p_dbl(0, 1, tags = "train")),
      each(sizes, paradox::p_dbl(0, tags = "train")),
      each(others, paradox::p_uty(tags = "train")),
      list(nthread = paradox::p_int(1L, init = 1L, tags = c("train", "predict", "threads")))
    )
  )
}

register_mlr3_learners <- function() {
  learners <- mlr3::mlr_learners
  for (type in c("regr", "classif")) {
    learners$add(paste0(type, ".leanboost"), mlr3_class(type))
  }
}
