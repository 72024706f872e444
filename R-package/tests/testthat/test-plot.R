test_that("each plot draws what the model says, and restores the margins", {
  withr::local_pdf(NULL)
  margins <- par("mai")
  data <- transform(iris, day = as.Date("2024-01-01") + 1:150, Petal.Width = c(NA, Petal.Width[-1]))
  model <- fit(Sepal.Length ~ . + log(Sepal.Width), data, eval_set = 1:30)
  expect_identical(plot(model, top_n = 2, main = "Title"), head(lb_importance(model), 2))
  expect_identical(plot(model, "learning"), attr(model, "evaluation_log"))
  shap <- predict(model, data, "contrib")
  drawn <- plot(model, "shap", data)
  expect_equal(drawn, shap[, colnames(drawn)], ignore_attr = TRUE)
  for (feature in variable.names(model)) {
    drawn <- plot(model, "dependence", data, feature = feature)
    expect_identical(drawn$shap, unname(shap[, feature]))
  }
  expect_identical(max(plot(model, "tree", tree = 2, max_depth = 2)$Depth), 2L)
  expect_identical(nrow(plot(fit(cars_x, cars_y, gamma = 1e9), "tree")), 1L)
  plan <- lb_plan(rows = 1e6, columns = 10, device = "cuda")
  expect_setequal(plot(plan)$item, plan$items$item)
  cv <- lb_cv(list(seed = 1), local_dataset(cars_x, cars_y), 3, verbose = FALSE)
  expect_identical(plot(cv)$test_rmse, cv$evaluation_log$test_rmse_mean)
  expect_identical(par("mai"), margins)

  classes <- fit(Species ~ ., iris)
  expect_identical(
    plot(classes, "dependence", iris, "Petal.Length", output = "virginica")$shap,
    unname(predict(classes, iris, "contrib")[, 3, "Petal.Length"])
  )
  expect_refused(plot(classes, "learning"), "evaluation")
  expect_refused(plot(classes, "shap"), "newdata")
})
