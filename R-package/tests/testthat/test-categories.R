test_that("target statistics learn from many levels, and report under the column", {
  set.seed(1)
  shop <- sample(300L, 6000L, replace = TRUE)
  x <- data.frame(size = rnorm(6000L), shop = as.character(shop), id = paste0("id", 1:6000))
  y <- x$size + rnorm(300L)[shop] + rnorm(6000L, sd = 0.5)
  train <- 1:4000
  model <- leanboost(
    x[train, ], y[train],
    nrounds = 20, max_depth = 3, target_statistics = 16, target_smoothing = 5
  )
  predictions <- predict(model, x[-train, ])
  expect_lt(sd(predictions - y[-train]), 0.65)
  expect_identical(predict(unserialize(serialize(model, NULL)), x[-train, ]), predictions)
  expect_equal(unname(rowSums(predict(model, x[-train, ], type = "contrib"))), unname(predictions))

  nodes <- lb_trees(model)
  expect_setequal(nodes$Feature, c("size", "shop", "Leaf"))
  expect_identical(!is.na(nodes$Statistic), nodes$Feature == "shop")
})
