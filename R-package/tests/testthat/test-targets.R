objective_of <- function(model) attr(model, "params")$objective

test_that("the objective follows the target, and labels come back as given", {
  expect_identical(objective_of(fit(cars_x, cars_y)), "reg:squarederror")
  manual <- mtcars$am == 1
  targets <- list(manual, ifelse(manual, "yes", "no"), factor(manual, c(TRUE, FALSE)))
  for (y in targets) {
    model <- fit(cars_x, y, nrounds = 30, min_child_weight = 0)
    expect_identical(objective_of(model), "binary:logistic")
    expect_identical(predict(model, cars_x, "class"), factor(y))
    expect_identical(unname(predict(model, cars_x) > 0.5), as.integer(factor(y)) == 2L)
  }
  model <- fit(cars_x, mtcars$cyl, objective = "multi:softprob")
  expect_identical(predict(model, cars_x, "class"), factor(mtcars$cyl))
  expect_identical(objective_of(fit(cars_x, manual, objective = "reg:logistic")), "reg:logistic")
})

test_that("several targets give several outputs", {
  y <- mtcars[c("mpg", "qsec")]
  model <- fit(mtcars[2:6], y)
  expect_same_model(fit(mtcars[2:6], as.matrix(y)), model)
  expect_same_model(fit(cbind(mpg, qsec) ~ cyl + disp + hp + drat + wt, mtcars), model)
  expect_equal(predict(model, mtcars)[, "qsec"], predict(fit(mtcars[2:6], y$qsec), mtcars))

  labels <- as.matrix(mtcars[c("vs", "am")] == 1)
  model <- fit(cars_x, labels, nrounds = 10)
  expect_identical(objective_of(model), "binary:logistic")
  expect_identical(predict(model, cars_x, "class"), labels)
})

test_that("Surv objects of every censoring type become bounds", {
  skip_if_not_installed("survival")
  x <- cars_x
  time <- cars_y
  event <- mtcars$am == 1
  from_bounds <- function(lower, upper) {
    dataset <- local_dataset(x, label_lower_bound = lower, label_upper_bound = upper)
    expect_identical(lb_getinfo(dataset, "label_upper_bound"), upper)
    lb_train(list(objective = "survival:aft"), dataset, 4)
  }
  expect_same_model(
    fit(x, survival::Surv(time, event)), from_bounds(time, ifelse(event, time, Inf))
  )
  expect_same_model(
    fit(x, survival::Surv(time, event, type = "left")), from_bounds(ifelse(event, time, 0), time)
  )
  lower <- time * c(1, NA, 1, 1)
  upper <- time * c(1, 1, NA, 2)
  expect_same_model(
    fit(x, survival::Surv(lower, upper, type = "interval2")),
    from_bounds(replace(lower, is.na(lower), 0), replace(upper, is.na(upper), Inf))
  )
  expect_refused(fit(x, survival::Surv(time, time + 1, event)), "counting")
  expect_refused(fit(x, survival::Surv(replace(time, 4, NA), event)), "row 4")
})

test_that("Cox models take right-censored times, zero included", {
  skip_if_not_installed("survival")
  cox <- function(y) fit(cars_x, y, objective = "survival:cox")
  event <- mtcars$am == 0
  model <- cox(survival::Surv(cars_y, event))
  expect_same_model(model, cox(ifelse(event, cars_y, -cars_y)))
  from_zero <- cox(survival::Surv(cars_y - min(cars_y), event))
  expect_identical(lb_trees(from_zero), lb_trees(model))
  expect_refused(cox(survival::Surv(cars_y - 20, event)), "negative time")
  expect_lt(cor(predict(model, cars_x, "raw"), cars_y), -0.5)
  expect_refused(cox(survival::Surv(cars_y, event, type = "left")), "right-censored")
})

test_that("ranking takes group sizes or query ids", {
  table <- random_table()
  relevance <- as.integer(cut(table$y, 4)) - 1
  model <- fit(table$x, relevance, group = rep(10, 30), nrounds = 10)
  expect_identical(objective_of(model), "rank:ndcg")
  expect_same_model(fit(table$x, relevance, qid = rep(1:30, each = 10), nrounds = 10), model)
  expect_same_model(fit(table$x, relevance, qid = paste(rep(1:30, each = 10)), nrounds = 10), model)
  expect_gt(cor(predict(model, table$x), relevance), 0.7)
  expect_refused(fit(table$x, relevance, group = 300, qid = rep(1, 300)), "not both")
})

test_that("a dataset that was read for Cox serves no other objective", {
  skip_if_not_installed("survival")
  times <- survival::Surv(mtcars$mpg, mtcars$am)
  dataset <- lb_dataset(mtcars[2:5], times, objective = "survival:cox")
  on.exit(lb_close(dataset))
  expect_refused(lb_train(list(objective = "reg:squarederror"), dataset, 2), "for survival:cox")
})

test_that("a model of data.matrix() refuses dates, which it learnt as days", {
  frame <- data.frame(day = as.Date("2020-01-01") + 1:50)
  model <- leanboost(data.matrix(frame), 1:50, nrounds = 2)
  expect_refused(predict(model, frame), "holds dates")
  seconds <- data.matrix(frame) * 86400
  model <- leanboost(seconds, 1:50, nrounds = 2)
  expect_equal(unname(predict(model, frame)), unname(predict(model, seconds)))
})
