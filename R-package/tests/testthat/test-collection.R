resident <- function() {
  status <- readLines("/proc/self/status")
  1024 * as.numeric(gsub("\\D", "", grep("VmRSS", status, value = TRUE)))
}

test_that("datasets that a loop overwrites are collected as it runs", {
  withr::defer(gc())
  x <- matrix(rep_len(c(0, 1), 2e6))
  y <- x[, 1] / 3
  most <- 0
  for (i in 1:12) {
    data <- lb_dataset(x, y)
    most <- max(most, held()[1])
  }
  gc()
  expect_lt(most, 5 * held()[1])
  lb_close(data)
})

test_that("models that a loop overwrites are collected as it runs", {
  skip_if_not(file.exists("/proc/self/status"))
  table <- random_table(rows = 10000)
  saved <- bytes(fit(table$x, table$y, max_depth = 0, nrounds = 10, nthreads = 1))
  gc()
  before <- resident()
  for (i in 1:100) model <- lb_load(saved)
  expect_lt(resident() - before, 40 * length(saved))
})

test_that("what is unreachable is collected before memory is said to have run out", {
  data <- lb_dataset(cars_x, cars_y)
  expect_gt(held()[1], 0)
  rm(data)
  expect_error(fit(cars_x, cars_y, memory_limit = 100), class = "leanboost_out_of_memory")
  expect_identical(held(), c(0, 0))
})

test_that("a call that lacked only what was unreachable succeeds", {
  skip_if(!nzchar(Sys.which("prlimit")), "prlimit is needed to limit the address space")
  printed <- run_r(
    "library(leanboost)",
    "x <- matrix(rep_len(c(0, 1), 5e6))",
    "y <- x[, 1] / 3",
    "make <- function() lb_dataset(x, y, nthreads = 1)",
    "data <- make()",
    "invisible(gc())",
    "size <- grep('VmSize', readLines('/proc/self/status'), value = TRUE)",
    "most <- 1024 * as.numeric(gsub('[^0-9]', '', size)) + 3e7",
    "system(sprintf('prlimit --pid %d --as=%.0f', Sys.getpid(), most))",
    "rm(data)",
    "cat(nrow(make()))"
  )
  expect_identical(printed, "5000000")
})
