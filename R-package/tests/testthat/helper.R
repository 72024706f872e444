cars_x <- as.matrix(mtcars[-1])
cars_y <- mtcars$mpg

# On a GPU, or on the emulator that the tests' build of the core provides.
devices <- c("cpu", if (lb_build_info()$gpus > 0) "cuda")

random_table <- function(rows = 300, seed = 1) {
  withr::local_seed(seed)
  x <- matrix(runif(rows * 4), rows, dimnames = list(NULL, c("a", "b", "c", "d")))
  list(x = x, y = 3 * x[, "a"] - 2 * x[, "b"] + x[, "a"] * x[, "c"] + rnorm(rows, sd = 0.3))
}

fit <- function(..., nrounds = 4) leanboost(..., nrounds = nrounds, verbosity = 0)

local_dataset <- function(..., frame = parent.frame()) {
  dataset <- lb_dataset(...)
  withr::defer(lb_close(dataset), frame)
  dataset
}

bytes <- function(model) lb_save(model, NULL)

held <- function() unlist(lb_memory_usage()[c("host_bytes", "device_bytes")], use.names = FALSE)

expect_same_model <- function(a, b) {
  same <- identical(bytes(a), bytes(b))
  testthat::expect(same, if (same) "" else toString(all.equal(lb_model(a), lb_model(b))))
}

expect_other_model <- function(a, b) testthat::expect_false(identical(lb_trees(a), lb_trees(b)))

expect_refused <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "leanboost_invalid_argument")
}

# Runs lines of R in a new process, and returns what it printed.
run_r <- function(...) {
  script <- withr::local_tempfile(lines = c(...))
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "")
  system2(file.path(R.home("bin"), "Rscript"), c("--vanilla", shQuote(script)),
    stdout = TRUE, stderr = TRUE, timeout = 120
  )
}
