model <- fit(cars_x, cars_y)
expected <- predict(model, cars_x)

expect_intact <- function(copy, x = as.matrix(mtcars[-1])) {
  testthat::expect_identical(predict(copy, x), expected)
  for (version in 2:3) {
    back <- unserialize(serialize(copy, NULL, version = version))
    testthat::expect_identical(predict(back, x), expected)
  }
}

test_that("a model is an ALTLIST over an external pointer, also once read back", {
  for (copy in list(model, unserialize(serialize(model, NULL)))) {
    expect_type(copy, "list")
    expect_type(copy[[1]], "externalptr")
    expect_gt(length(grepRaw("leanboost_model", serialize(copy, NULL))), 0)
  }
})

test_that("a model survives saveRDS, more than once and without being used between", {
  file <- withr::local_tempfile()
  saveRDS(model, file)
  saveRDS(readRDS(file), file, version = 2)
  saveRDS(readRDS(file), file)
  expect_intact(readRDS(file))
  expect_true(all.equal(readRDS(file), model))
})

test_that("changing a copy keeps the model and leaves the original alone", {
  noted <- model
  noted$note <- 1
  expect_intact(noted)
  expect_identical(unserialize(serialize(noted, NULL))$note, 1)
  expect_null(model$note)

  marked <- model
  attr(marked, "mark") <- "x"
  expect_intact(marked)
  expect_null(attr(model, "mark"))

  replaced <- model
  replaced[["spec"]] <- list(target_names = "y")
  expect_intact(replaced)
  expect_identical(unserialize(serialize(replaced, NULL))$spec$target_names, "y")
  expect_null(model$spec$target_names)
})

test_that("a list rebuilt by lapply still holds the model", {
  expect_intact(structure(lapply(model, identity), class = "leanboost"))
  expect_intact(rapply(list(model), identity, how = "replace")[[1]])
})

test_that("models live in list columns", {
  frame <- data.frame(id = 1:2)
  frame$model <- list(model, model)
  expect_intact(unserialize(serialize(frame, NULL))[2, ]$model[[1]])
  skip_if_not_installed("tibble")
  expect_intact(tibble::tibble(model = list(model))$model[[1]])
  skip_if_not_installed("data.table")
  expect_intact(data.table::copy(data.table::data.table(model = list(model)))$model[[1]])
})

test_that("training a copy leaves the original unchanged", {
  before <- bytes(model)
  copy <- model
  copy <- lb_update(copy, local_dataset(cars_x, cars_y), nrounds = 2)
  expect_same_model(copy, fit(cars_x, cars_y, nrounds = 6))
  expect_identical(bytes(model), before)
})

test_that("all.equal tells models apart", {
  expect_true(all.equal(model, fit(cars_x, cars_y)))
  expect_match(all.equal(model, fit(cars_x, cars_y + 1)), "trees")
  expect_match(all.equal(model, fit(cars_x, cars_y, nrounds = 5)), "rounds")
  expect_type(all.equal(model, 1), "character")
})

test_that("a fresh process predicts without library(), and finalizes after unloading", {
  file <- withr::local_tempfile()
  saveRDS(list(model = model, x = cars_x, expected = expected), file)
  expect_identical(run_r(
    sprintf("saved <- readRDS(%s)", deparse(file)),
    "same <- identical(predict(saved$model, saved$x), saved$expected)",
    "unloadNamespace('leanboost')",
    "dyn.unload(getLoadedDLLs()$leanboost[['path']])",
    "rm(saved); invisible(gc()); cat(same, '\\n', sep = '')"
  ), "TRUE")
})

test_that("models travel to and from socket workers", {
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
  cluster <- parallel::makePSOCKcluster(1)
  withr::defer(parallel::stopCluster(cluster))
  work <- function(model, x, y) list(predict(model, x), leanboost::leanboost(x, y, nrounds = 4))
  environment(work) <- globalenv()
  result <- parallel::clusterCall(cluster, work, model, cars_x, cars_y)[[1]]
  expect_identical(result[[1]], expected)
  expect_same_model(result[[2]], model)
})

test_that("forked children fit and predict after the parent has used threads", {
  skip_on_os("windows")
  table <- random_table(20000)
  parent <- fit(table$x, table$y, nthreads = 2)
  results <- parallel::mclapply(1:2, mc.cores = 2, function(i) {
    list(predict(model, cars_x), fit(table$x, table$y, nthreads = 2))
  })
  for (result in results) {
    expect_identical(result[[1]], expected)
    expect_same_model(result[[2]], parent)
  }
})

test_that("the handle holds under gctorture", {
  frame <- data.frame(a = c(1, 2, 3, 4), b = c("u", "v", "u", "v"))
  small <- fit(frame, 1:4, nrounds = 1)
  row <- cars_x[1, , drop = FALSE]
  saved <- withr::local_tempfile()
  saveRDS(list(model = model, row = row, small = small, frame = frame), saved)
  # In a bare process, where a collection is quick.
  expect_identical(run_r(
    sprintf("invisible(list2env(readRDS(%s), globalenv()))", deparse(saved)),
    "invisible(compiler::enableJIT(0))",
    "expected <- list(predict(model, row), predict(small, frame))",
    "gctorture(TRUE)",
    "copy <- model; copy[[2]] <- list(); copy <- unserialize(serialize(copy, NULL))",
    "first <- predict(copy, row)",
    "small$note <- 1; small <- unserialize(serialize(small, NULL, version = 2))",
    "second <- predict(small, frame)",
    "gctorture(FALSE)",
    "cat(identical(list(first, second), expected), '\\n', sep = '')"
  ), "TRUE")
})

test_that("a saved model carries none of its data", {
  size <- function(rows) {
    frame <- with(random_table(rows), data.frame(x, y))
    squash <- function(a) a / (1 + a)
    models <- list(
      fit(y ~ squash(a) + scale(b) + c, frame, max_depth = 1),
      do.call(leanboost, list(frame[1:4], frame$y, nrounds = 4, max_depth = 1))
    )
    length(serialize(models, NULL))
  }
  expect_lt(abs(size(20000) - size(200)), 1000)
})

test_that("a model does not keep its caller's variables alive", {
  state <- new.env()
  make <- function() {
    reg.finalizer(environment(), function(frame) state$collected <- TRUE)
    double <- function(x) 2 * x
    fit(mpg ~ double(wt), mtcars)
  }
  kept <- make()
  gc()
  expect_true(state$collected)
  expect_length(predict(kept, mtcars), 32)
})

test_that("damaged files and objects are errors that say so", {
  file <- withr::local_tempfile()
  lb_save(model, file)
  expect_true(all.equal(lb_load(file), model))
  whole <- readBin(file, "raw", file.size(file))
  expect_error(lb_load(whole[1:100]), "truncated", class = "leanboost_format_error")
  expect_error(lb_load(replace(whole, 200, !whole[200])), "altered",
    class = "leanboost_format_error"
  )
  expect_error(lb_load(file.path(file, "none")), class = "leanboost_file_error")
  expect_error(lb_save(model, file.path(file, "none")), class = "leanboost_file_error")
  model$handle <- NULL
  expect_refused(predict(model, cars_x), "not a leanboost model")
})
