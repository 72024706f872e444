#' @section Conditions:
#' Every error inherits from `leanboost_error` and from one of `leanboost_invalid_argument`,
#' `leanboost_invalid_state`, `leanboost_format_error`, `leanboost_file_error`,
#' `leanboost_device_error` and `leanboost_out_of_memory`. The last has the fields `needed` and
#' `available`, in bytes (`NA` if the system refused a request that was within the limit), and
#' `on_device`.
#' @keywords internal
#' @useDynLib leanboost, .registration = TRUE
#' @importFrom Rcpp evalCpp
#' @importFrom stats predict variable.names
"_PACKAGE"

.onLoad <- function(libname, pkgname) {
  # CRAN allows its checks two threads.
  if (nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_")) && !nzchar(Sys.getenv("OMP_NUM_THREADS"))) {
    Sys.setenv(OMP_NUM_THREADS = 2L)
  }
  when_loaded("parsnip", register_parsnip_engine)
  when_loaded("mlr3", register_mlr3_learners)
}

when_loaded <- function(package, register) {
  if (isNamespaceLoaded(package)) {
    register()
  } else {
    setHook(packageEvent(package, "onLoad"), function(...) register())
  }
}
