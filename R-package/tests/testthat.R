library(testthat)
library(leanboost)

test_check("leanboost")
