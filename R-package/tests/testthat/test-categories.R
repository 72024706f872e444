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

test_that("a column with no known level is warned of, and numbers as text are refused", {
  fit <- leanboost(Sepal.Length ~ Species, iris, nrounds = 3)
  upper <- transform(iris, Species = toupper(Species))
  expect_warning(values <- predict(fit, upper), "No row of column 'Species'")
  expect_named(attributes(values), "names")
  expect_no_warning(predict(fit, upper[1:3, ]))
  text <- transform(iris, Petal.Length = as.character(Petal.Length))
  expect_error(leanboost(Sepal.Length ~ ., text), "'Petal.Length' is numbers written as text")
})
