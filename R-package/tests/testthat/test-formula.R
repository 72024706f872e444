test_that("a formula of plain columns gives the same model as x and y", {
  model <- fit(iris[-1], iris[[1]])
  expect_same_model(fit(Sepal.Length ~ ., iris), model)
  expect_same_model(fit(data = iris, formula = Sepal.Length ~ .), model)
  expect_identical(variable.names(fit(mpg ~ wt * hp + qsec - qsec, mtcars)), c("wt", "hp"))
  odd <- setNames(mtcars[1:2], c("y", "a b"))
  expect_identical(variable.names(fit(y ~ ., odd)), "a b")
  expect_refused(fit(~wt, mtcars), "response")
  expect_refused(fit(mpg ~ 1, mtcars), "no feature")
})

test_that("transformations are applied to new rows as they were in training", {
  breaks <- c(0, 3, 4, 10)
  helper <- function(x, depth) if (depth == 0) x else helper(x / breaks[2], depth - 1)
  model <- fit(
    mpg ~ scale(hp) + poly(disp, 2) + factor(cyl) + cut(wt, breaks) + helper(qsec, 2), mtcars,
    nrounds = 20
  )
  rm(breaks, helper)
  expect_identical(variable.names(model)[2:3], c("poly(disp, 2).1", "poly(disp, 2).2"))
  expect_true("factor(cyl)" %in% with(lb_trees(model), Feature[lengths(Levels) > 0]))
  model <- unserialize(serialize(model, NULL))
  expect_identical(predict(model, mtcars[c(3, 20), ]), predict(model, mtcars)[c(3, 20)])
  expect_identical(predict(model, mtcars[5, ]), predict(model, mtcars)[5])
  expect_named(predict(model, mtcars), rownames(mtcars))
  expect_refused(predict(model, mtcars[-4]), "'hp'")
  expect_warning(lb_save(model, NULL), "saveRDS")
})

test_that("rows with missing features are kept", {
  data <- airquality[!is.na(airquality$Ozone), ]
  expect_same_model(fit(Ozone ~ ., data), fit(data[-1], data$Ozone))
})

test_that("variables outside any data frame are features too", {
  size <- mtcars$wt
  model <- fit(cars_y ~ log(size))
  expect_refused(predict(model, mtcars), "'size'")
  expect_gt(cor(predict(model, data.frame(size)), cars_y), 0.9)
})

test_that("a model that goes on training keeps its transformations", {
  formula <- mpg ~ scale(hp) + poly(wt, 2)
  first <- fit(formula, mtcars)
  second <- fit(formula, mtcars[1:12, ], init_model = first)
  expect_identical(predict(second, mtcars, iteration_range = c(1, 4)), predict(first, mtcars))
  expect_true(all.equal(first, fit(formula, mtcars)))
})
