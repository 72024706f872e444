test_that("intervals cover new rows, and survive saving", {
  withr::local_seed(1)
  rows <- data.frame(x = runif(6000), group = sample(letters[1:3], 6000, TRUE))
  rows$y <- 5 * rows$x + rnorm(6000, sd = ifelse(rows$group == "a", 3, 1))
  model <- leanboost(y ~ ., rows[1:2000, ], nrounds = 20, max_depth = 2, intervals = TRUE)
  new <- rows[-(1:2000), ]
  ends <- predict(unserialize(serialize(model, NULL)), new, "interval", level = 0.8)
  inside <- ends[, "lower"] <= new$y & new$y <= ends[, "upper"]
  expect_equal(c(tapply(inside, new$group, mean)), c(a = 0.8, b = 0.8, c = 0.8), tolerance = 0.06)
  expect_refused(predict(fit(cars_x, cars_y), cars_x, "interval"), "intervals")
})

test_that("a Cox model of discrete times and no signal gives Kaplan and Meier's curve", {
  skip_if_not_installed("survival")
  y <- survival::Surv(ceiling(survival::lung$time / 100), survival::lung$status)
  x <- data.frame(constant = rep(1, nrow(y)))
  one_round <- leanboost(x, y, "survival:cox", 1)
  curve <- predict(one_round, x[1:2, , drop = FALSE], "survival", times = 1:9)
  expect_equal(curve[1, ], summary(survival::survfit(y ~ 1), 1:9)$surv, ignore_attr = TRUE)
})

test_that("Cox curves and concordance are those of the survival package", {
  skip_if_not_installed("survival")
  lung <- survival::lung
  x <- lung[c("age", "sex", "ph.ecog")]
  y <- survival::Surv(lung$time, lung$status)
  weights <- rep_len(1:3, nrow(x))
  model <- leanboost(x, y, "survival:cox", 5,
    weights = weights, eval_metric = "concordance", monitor_training = TRUE
  )
  risk <- predict(model, x, "raw")
  cox <- survival::coxph(y ~ risk, weights = weights, ties = "breslow", init = 1, iter.max = 0)
  curves <- survival::survfit(cox, data.frame(risk = risk[1:4]))
  times <- c(5, 100, 365.5, 800)
  expect_equal(
    predict(model, x[1:4, ], "survival", times = times), t(summary(curves, times)$surv),
    ignore_attr = TRUE
  )
  expect_equal(
    predict(model, x[1:4, ], "quantile", p = c(0.25, 0.5)), quantile(curves, c(0.25, 0.5), FALSE),
    ignore_attr = TRUE
  )
  expected <- survival::concordance(y ~ risk, weights = weights, reverse = TRUE)$concordance
  expect_equal(attr(model, "evaluation_log")$train_concordance[5], expected)
})

test_that("distributions name their columns, and vector leaves have one tree a round", {
  expect_identical(colnames(predict(fit(cars_x, cars_y, "reg:normal"), cars_x)), c("mean", "sd"))
  model <- fit(cars_x, cars_y, "reg:expectileerror", expectile_alpha = c(0.1, 0.9))
  expect_identical(colnames(predict(model, cars_x)), c("e0.1", "e0.9"))
  model <- leanboost(Species ~ ., iris, nrounds = 4, multi_strategy = "multi_output_tree")
  expect_identical(dim(predict(model, iris, "leaf")), c(150L, 4L))
  nodes <- lb_trees(model)
  expect_identical(lengths(nodes$Values), 3L * is.na(nodes$Yes))
  expect_equal(apply(predict(model, iris, "contrib"), 1:2, sum), predict(model, iris, "raw"))
})
