# Run on the package as shipped, with no GPU in sight: it must load, train and say why "cuda" fails.
library(leanboost)

fit <- function(device) leanboost(mtcars[-1], mtcars$mpg, nrounds = 3, device = device)

testthat::expect_error(fit("cuda"), "GPU|CUDA")
testthat::expect_error(lb_check_device(), lb_build_info()$gpu_problem, fixed = TRUE)
testthat::expect_identical(predict(fit("auto"), mtcars), predict(fit("cpu"), mtcars))
