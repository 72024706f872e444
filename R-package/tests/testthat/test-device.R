test_that("a GPU gives the CPU's bits, and its memory back", {
  skip_if_not("cuda" %in% devices)
  check <- lb_check_device()
  expect_true(check$ok)
  expect_identical(lb_build_info()$gpu_problem, NA_character_)
  expect_match(check$driver, lb_build_info()$driver_cuda_version, fixed = TRUE)
  expect_output(print(check), check$gpu, fixed = TRUE)
  expect_equal(held(), c(0, 0))
})

test_that("a GPU that is not there is an error", {
  expect_error(lb_check_device("cuda:99"), class = "leanboost_device_error")
  expect_refused(lb_check_device(0), "'device' must be one name")
})
