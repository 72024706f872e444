#' Working memory held now, and its peak
#'
#' Counts datasets, training caches and scratch, for the whole process. Finished models are not
#' working memory. Both counts are zero whenever no fit is running and no dataset or training
#' booster is open, without [gc()].
#'
#' @returns `lb_memory_usage()` returns a list of `host_bytes`, `device_bytes`, `peak_host_bytes`
#'   and `peak_device_bytes`. `lb_reset_peak_memory()` lowers the peaks to what is held now, and
#'   returns `NULL`, invisibly.
#' @examples
#' lb_reset_peak_memory()
#' model <- leanboost(iris[1:4], iris$Species, nrounds = 5)
#' str(lb_memory_usage())
#' @export
lb_memory_usage <- function() cpp_memory_usage()

#' @rdname lb_memory_usage
#' @export
lb_reset_peak_memory <- function() invisible(cpp_reset_peak_memory())

#' The memory a fit will need
#'
#' From the data, which is read but not trained on, or as an upper bound from its shape alone.
#' Planning for `device = "cuda"` needs no GPU.
#'
#' @param weights,base_margin,offset,group,qid,holdout_groups As for [leanboost()].
#' @param x,y As for [leanboost()]. With `rows` and `columns`, `x` may be a list of parameters.
#' @param ... Further arguments of [leanboost()], by their full names. Without `nrounds`, the plan
#'   covers the trials that choose the settings too.
#' @param rows,columns The shape of a dense numeric table, in place of the data.
#' @param classes,targets,eval_rows With a shape: how many classes and target columns it has, and
#'   how many rows are evaluated.
#' @param weighted,double_labels With a shape, for a GPU: whether the rows have weights, or labels
#'   that single precision would round. A plan for the CPU allows for both in any case.
#' @returns A list of class `lb_plan`: the peak (`host_bytes`, `device_bytes`); the smallest limits
#'   that the fit accepts (`min_host_bytes`, `min_device_bytes`); whether it `fits` the limits
#'   given; `spill_bytes` on disk; `model_bytes_per_round`, the most that a round adds to the model;
#'   and `items`, a data frame of what is held while training.
#' @examples
#' lb_plan(iris[1:4], iris$Species, max_depth = 4)
#' lb_plan(rows = 34e6, columns = 100, nrounds = 100, max_bin = 63, device = "cuda")$device_bytes
#' @export
lb_plan <- function(x = NULL, y = NULL, ..., rows = NULL, columns = NULL, classes = 0L,
                    targets = 1L, eval_rows = 0, weighted = FALSE, double_labels = FALSE,
                    weights = NULL, base_margin = NULL, offset = NULL, group = NULL, qid = NULL,
                    holdout_groups = NULL) {
  args <- list(...)
  if (is.list(x) && !is.object(x)) {
    args <- c(args, list(params = x))
    x <- y
    y <- NULL
  }
  verbose <- (args[["verbosity"]] %||% !is.null(args[["eval_set"]])) > 0
  args <- without(args, c("verbosity", "print_every_n", "callbacks", "save_period", "save_name"))
  if (is.null(rows) && is.null(columns)) {
    args$monitor_training <- args[["monitor_training"]] %||% verbose
    plan <- cpp_plan_fit(prepare_fit(x, y, args, environment(), parent.frame()))
  } else {
    if (!is.null(x) || !is.null(y)) {
      refuse("Give the data or its shape, not both.")
    }
    params <- c(args[["params"]], without(args, c("params", "nrounds")))
    request <- new_request(params, NULL, args[["nrounds"]], NULL, weighs = FALSE)
    plan <- cpp_plan_shape(
      is.null(request$nrounds) && is.null(request$custom$objective), request$settings,
      check_count(rows, "rows", 1, 2^53), check_count(columns, "columns", 1, 2^53),
      check_count(classes, "classes"), check_count(targets, "targets", 1),
      check_count(eval_rows, "eval_rows", 0, 2^53), check_flag(weighted, "weighted"),
      check_flag(double_labels, "double_labels")
    )
  }
  plan$items <- new_frame(plan$items)
  structure(plan, class = "lb_plan")
}

#' @export
print.lb_plan <- function(x, ...) {
  writeLines(trimws(x$description, "right"))
  invisible(x)
}

#' What this build can use
#'
#' @returns A list: `version`; `cuda`, whether the CUDA back end was built; `gpus`, how many are
#'   usable; `simd`, the vector instructions in use; `threads`, the default thread count;
#'   `cuda_version`, the CUDA version that it was built with; `driver_cuda_version`, the latest that
#'   the driver supports; and `gpu_problem`, why no GPU is usable, or why some are not. Each of the
#'   last three is `NA` where there is none.
#' @examples
#' str(lb_build_info())
#' @export
lb_build_info <- function() {
  c(list(version = unname(getNamespaceVersion("leanboost"))), cpp_build_info())
}
