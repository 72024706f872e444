test_that("data past a limit is refused", {
  rows <- 2 * 16385
  expect_refused(fit(matrix(0, rows), gl(16385, 2)), "16384 classes")
  expect_refused(fit(matrix(0, 2), matrix(0, 2, 16385)), "limit is 16384")
  expect_refused(lb_plan(rows = 2^31, columns = 1), "2147483647|2,147,483,647")
  expect_refused(lb_plan(rows = 2, columns = 2^24 + 1), "16777216|16,777,216")
  expect_refused(fit(cars_x, cars_y, max_depth = 2^31), "max_depth.*2147483647")
})

test_that("datasets and boosters hold under gctorture, also once closed and reset", {
  # Collecting at every allocation takes minutes.
  step <- if (nzchar(Sys.getenv("LEANBOOST_FULL_SIZE"))) 1 else 50
  expect_identical(run_r(
    "library(leanboost)",
    "invisible(compiler::enableJIT(0))",
    "x <- data.frame(a = c(1, 2, 3, 4), b = c('u', 'v', 'u', 'v'))",
    "refusal <- function(code) tryCatch(code, leanboost_invalid_state = conditionMessage)",
    "life <- function() {",
    "  dataset <- lb_dataset(x, x$a)",
    "  booster <- lb_update(lb_booster(list(), dataset, list(own = dataset)))",
    "  lb_close(dataset)",
    "  lb_reset(lb_update(booster))",
    "  list(refusal(dim(dataset)), refusal(lb_update(booster)), predict(booster, x))",
    "}",
    "expected <- life()",
    sprintf("invisible(gctorture2(%d))", step),
    "found <- life()",
    "invisible(gctorture2(0))",
    "writeLines(paste(identical(found, expected), toString(vapply(found, typeof, ''))))"
  ), "TRUE character, character, double")
})
