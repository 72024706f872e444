#' Check a GPU against the CPU
#'
#' Trains, predicts and explains a few small jobs on a GPU and on the CPU, and compares them. It
#' takes a second or two. If the GPU cannot be used, the error gives the cause.
#'
#' @param device `"cuda"`, a numbered GPU such as `"cuda:1"`, or `"auto"` for the first that works.
#' @returns A list of class `lb_device_check`, which prints as a report: `gpu` and `driver` say what
#'   was tried; `same_bits`, whether models, predictions and SHAP values equal the CPU's;
#'   `memory_returned`, whether the driver counts as much free memory afterwards as before; and
#'   `ok`, whether both hold.
#' @examples
#' if (lb_build_info()$gpus > 0) lb_check_device()
#' @export
lb_check_device <- function(device = "cuda") {
  if (!is.character(device) || length(device) != 1L || is.na(device)) {
    refuse("'device' must be one name, such as \"cuda\" or \"cuda:1\".")
  }
  structure(cpp_check_device(device), class = "lb_device_check")
}

#' @export
print.lb_device_check <- function(x, ...) {
  writeLines(trimws(x$report, "right"))
  invisible(x)
}
