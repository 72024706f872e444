test_that("100 kept models hold no working memory, with no gc()", {
  x <- data.matrix(mtcars)[, -2]
  y <- factor(mtcars$cyl <= 6)
  models <- list()
  for (i in 1:100) {
    models[[i]] <- leanboost(
      x = x, y = y, nrounds = 3, objective = "binary:logistic", device = rev(devices)[1],
      tree_method = "hist"
    )
  }
  expect_identical(held(), c(0, 0))
  expect_identical(predict(models[[100]], x, type = "class"), y)
  expect_identical(held(), c(0, 0))
})

test_that("a GPU gives the CPU's model, which predicts on the CPU unless told otherwise", {
  skip_if_not("cuda" %in% devices)
  lb_reset_peak_memory()
  model <- fit(Species ~ ., iris, device = "cuda")
  expect_gt(lb_memory_usage()$peak_device_bytes, 0)
  expect_same_model(model, fit(Species ~ ., iris))
  lb_reset_peak_memory()
  on_cpu <- predict(model, iris)
  expect_identical(lb_memory_usage()$peak_device_bytes, 0)
  expect_identical(predict(model, iris, device = "cuda"), on_cpu)
  expect_gt(lb_memory_usage()$peak_device_bytes, 0)
})

test_that("a GPU that is not there is an error, and auto does without", {
  expect_error(fit(cars_x, cars_y, device = "cuda:999"), class = "leanboost_device_error")
  expect_same_model(fit(cars_x, cars_y, device = "auto"), fit(cars_x, cars_y))
})

test_that("every way out of a fit frees its memory", {
  for (device in devices) {
    during <- NULL
    failing <- function(booster, iteration, scores) {
      during <<- held()
      stop("mine")
    }
    expect_error(fit(cars_x, cars_y, device = device, callbacks = failing), "mine")
    expect_gt(sum(during), 0)
    expect_identical(held(), c(0, 0))

    warns <- function(preds, dtrain) warning("mine")
    tryCatch(fit(cars_x, cars_y, device = device, objective = warns), warning = identity)
    expect_identical(held(), c(0, 0))
  }
})

test_that("an interrupt stops a fit and frees its memory", {
  printed <- run_r(
    "library(leanboost)",
    "x <- matrix(runif(2e5), ncol = 4)",
    "signal <- function(...) system(paste('(sleep 0.3; kill -INT', Sys.getpid(), ') &'))",
    "start <- lb_callback(f_before_training = signal)",
    "result <- tryCatch(",
    "  leanboost(x, x[, 1], nrounds = 2, num_parallel_tree = 60000, callbacks = start),",
    "  interrupt = function(condition) 'interrupted'",
    ")",
    "after <- leanboost(x, x[, 1], nrounds = 1)",
    "writeLines(paste(result, lb_memory_usage()$host_bytes, class(after)))"
  )
  expect_identical(printed[nzchar(printed)], "interrupted 0 leanboost")
})

test_that("a dataset is counted until it is closed or collected", {
  dataset <- lb_dataset(cars_x, cars_y)
  before <- held()
  expect_gt(before[1], 0)
  lb_train(list(), dataset, 2)
  expect_identical(held(), before)
  lb_close(dataset)
  lb_close(dataset)
  expect_identical(held(), c(0, 0))
  expect_error(lb_train(list(), dataset, 2), "closed", class = "leanboost_invalid_state")
  expect_output(print(dataset), "closed")

  dataset <- lb_dataset(cars_x, cars_y)
  copy <- unserialize(serialize(dataset, NULL))
  expect_error(dim(copy), class = "leanboost_invalid_state")
  rm(dataset)
  gc()
  expect_identical(held(), c(0, 0))
})

test_that("the plan bounds the peak, and a limit holds without changing the model", {
  table <- random_table(20000)
  plan <- lb_plan(table$x, table$y, nthreads = 2, nrounds = 4)
  lb_reset_peak_memory()
  model <- fit(table$x, table$y, nthreads = 2)
  expect_lte(lb_memory_usage()$peak_host_bytes, plan$host_bytes)
  expect_gte(lb_memory_usage()$peak_host_bytes, 0.95 * plan$host_bytes)
  bound <- lb_plan(list(nthread = 2), nrounds = 4, rows = 20000, columns = 4)
  expect_gte(bound$host_bytes, plan$host_bytes)
  expect_output(print(plan), plan$items$item[1])

  lb_reset_peak_memory()
  expect_same_model(fit(table$x, table$y, nthreads = 2, memory_limit = plan$min_host_bytes), model)
  expect_lte(lb_memory_usage()$peak_host_bytes, plan$min_host_bytes)
  expect_gt(lb_plan(rows = 34e6, columns = 100, device = "cuda")$device_bytes, 34e8)
})

test_that("running out of memory is a condition with the bytes needed", {
  table <- random_table(20000)
  for (device in devices) {
    limit <- if (device == "cpu") list(memory_limit = "50kB") else list(device_memory_limit = 5e4)
    error <- expect_error(
      fit(table$x, table$y, device = device, params = limit),
      class = "leanboost_out_of_memory"
    )
    expect_gt(error$needed, error$available)
    expect_lte(error$available, 50000)
    expect_identical(error$on_device, device == "cuda")
    expect_identical(held(), c(0, 0))
  }
  expect_false(lb_plan(table$x, table$y, memory_limit = "300kB")$fits)
})

test_that("matrices and data frames are read in place", {
  x <- matrix(seq_len(2e6) %% 97 / 7, ncol = 20)
  y <- x[, 1]
  for (features in list(x, as.data.frame(x), x > 5, array(as.integer(x), dim(x)))) {
    before <- gc(reset = TRUE)["Vcells", "used"]
    fit(features, y, nrounds = 1, max_depth = 1)
    expect_lt(gc()["Vcells", "max used"] - before, 0.25 * length(x))
  }
})

test_that("10,000 cycles of fit, predict and drop leave resident memory flat", {
  skip_if_not(file.exists("/proc/self/status"))
  growth_kb <- run_r(
    "library(leanboost)",
    "x <- data.frame(a = 1:20, b = letters[1:20])",
    "cycle <- function(i) is.null(predict(leanboost(x, x$a, nrounds = 1, nthreads = 1), x))",
    "resident_after <- function(cycles) {",
    "  for (i in seq_len(cycles)) cycle(i)",
    "  gc()",
    "  as.numeric(gsub('[^0-9]', '', grep('VmRSS', readLines('/proc/self/status'), value = TRUE)))",
    "}",
    "resident <- replicate(10, resident_after(1000))",
    "writeLines(format(resident[10] - resident[2]))"
  )
  # That is 250 bytes a cycle. The stretches are equal, since R's own heap grows with their length.
  expect_lt(as.numeric(growth_kb), 2000)
})
