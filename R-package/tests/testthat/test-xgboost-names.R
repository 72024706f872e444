use_names <- function(version = 3, frame = parent.frame()) {
  withr::defer(detach("leanboost:xgboost"), frame)
  as.list(lb_use_xgboost_names(version))
}

test_that("the names are attached only on request, with XGBoost's round count", {
  expect_false("leanboost:xgboost" %in% search())
  xgb <- use_names()
  expect_identical(get("xgb.train", globalenv()), xgb$xgb.train)
  model <- xgb$xgboost(cars_x, cars_y, max_depth = 2)
  same <- leanboost(cars_x, cars_y, nrounds = 100, max_depth = 2)
  expect_identical(predict(model, cars_x), predict(same, cars_x))
  old <- xgb$xgboost(data = cars_x, label = cars_y, nrounds = 100, max.depth = 2, verbose = 0)
  expect_identical(predict(old, cars_x), predict(same, cars_x))
  expect_identical(old$niter, 100L)
  expect_identical(predict(old, cars_x, ntreelimit = 3), predict(lb_slice(same, 1, 3), cars_x))
})

test_that("a matrix is changed in place, sliced, saved and read from text", {
  xgb <- use_names()
  data <- xgb$xgb.DMatrix(cars_x, label = cars_y)
  xgb$setinfo(data, "weight", 1:32)
  expect_equal(xgb$getinfo(data[c(5, 2), ], "weight"), c(5, 2))
  expect_equal(xgb$getinfo(xgb$xgb.slice.DMatrix(data, 3:4), "label"), cars_y[3:4])
  path <- withr::local_tempfile()
  xgb$xgb.DMatrix.save(data, path)
  fits <- lapply(list(data, xgb$xgb.DMatrix(path)), xgb$xgb.train, params = list(), nrounds = 3)
  expect_same_model(fits[[1]], fits[[2]])

  writeLines(c("3 0:0", "-3 1:1", "0 0:1"), path)
  sparse <- xgb$xgb.DMatrix(paste0(path, "?format=libsvm"))
  model <- xgb$xgb.train(list(eta = 1, lambda = 0), sparse, 1)
  expect_equal(predict(model, sparse), c(3, -3, 0))
  expect_equal(predict(model, rbind(c(0, NA), c(NA, 1))), c(3, -3))
  writeLines(c("1,,3", "0,5,6"), path)
  read <- xgb$xgb.DMatrix(paste0(path, "?format=csv&label_column=0"))
  expect_identical(list(dim(read), xgb$getinfo(read, "label")), list(c(2L, 2L), c(1, 0)))
  expect_refused(xgb$xgb.DMatrix(paste0(path, "?format=libsvm")), "in line 1")
})

test_that("files are XGBoost's own, and come back exactly", {
  skip_if_not_installed("xgboost")
  xgb <- use_names()
  model <- xgb$xgb.train(list(), xgb$xgb.DMatrix(cars_x, cars_y), 4)
  model <- xgb$`xgb.attr<-`(model, "note", "kept")
  for (ending in c(".json", ".ubj")) {
    path <- withr::local_tempfile(fileext = ending)
    xgb$xgb.save(model, path)
    expect_identical(predict(lb_load(path), cars_x), predict(model, cars_x))
    expect_identical(xgb$xgb.attr(xgb$xgb.load(path), "note"), "kept")
    theirs <- xgboost::xgb.load(path)
    expect_equal(predict(theirs, cars_x), predict(model, cars_x), tolerance = 1e-5)
    xgboost::xgb.save(theirs, path)
    expect_equal(predict(lb_load(path), cars_x), predict(model, cars_x), tolerance = 1e-5)
  }
})

test_that("callbacks stop early, reset parameters and keep held-out predictions", {
  xgb <- use_names()
  data <- xgb$xgb.DMatrix(cars_x, cars_y)
  evals <- list(wrong = xgb$xgb.DMatrix(cars_x, -cars_y), train = data)
  train <- function(...) xgb$xgb.train(list(), data, 9, evals, verbose = 0, callbacks = list(...))
  expect_identical(train(xgb$xgb.cb.early.stop(2, metric_name = "wrong_rmse"))$best_iteration, 1L)
  frozen <- train(xgb$xgb.cb.reset.parameters(list(eta = c(0.3, rep(0, 8)))))
  expect_identical(predict(frozen, cars_x), predict(train(), cars_x, ntreelimit = 1))
  cv <- xgb$xgb.cv(list(), data, 3, 4, verbose = FALSE, callbacks = list(xgb$xgb.cb.cv.predict()))
  expect_gt(cor(cv$pred, cars_y), 0.5)
})

test_that("version 1 has the classes of one row after another", {
  xgb <- use_names(1.7)
  x <- as.matrix(iris[1:4])
  params <- list(objective = "multi:softprob", num_class = 3)
  model <- xgb$xgb.train(params, xgb$xgb.DMatrix(x, as.integer(iris$Species) - 1), 2)
  expect_identical(predict(model, x), as.vector(t(predict(model, x, reshape = TRUE))))
  expect_identical(predict(model, x, iterationrange = c(1, 2)), predict(model, x, ntreelimit = 1))
  leaves <- predict(model, x, predleaf = TRUE)
  expect_identical(leaves[, 5], predict(`class<-`(model, "leanboost"), x, "leaf")[, 2, 2])
})

test_that("dumps, tables and plots describe the model", {
  xgb <- use_names()
  model <- xgb$xgb.train(list(max_depth = 1), xgb$xgb.DMatrix(cars_x, cars_y), 2)
  lines <- xgb$xgb.dump(model, with_stats = TRUE)
  expect_identical(lines[c(1, 5)], c("booster[0]", "booster[1]"))
  expect_match(lines[2], "^0:\\[\\w+<[0-9.]+\\] yes=1,no=2,missing=[12],gain=.*,cover=32$")
  table <- xgb$xgb.importance(model = model)
  expect_identical(table$Gain, lb_importance(model)$Gain)
  withr::local_pdf(NULL)
  expect_identical(xgb$xgb.plot.importance(table, top_n = 1)$Feature, table$Feature[1])
  expect_identical(nrow(xgb$xgb.plot.tree(model, 2)), 3L)
  expect_identical(nrow(xgb$xgb.plot.deepness(model)), 4L)
  expect_identical(dim(xgb$xgb.plot.shap(cars_x, model = model)$shap_contrib), c(32L, 1L))
  expect_identical(ncol(xgb$xgb.create.features(model, cars_x)), ncol(cars_x) + 4L)
  whole <- xgb$xgb.create.features(model, cars_x)
  expect_identical(xgb$xgb.create.features(model, cars_x[2L, , drop = FALSE])[1L, ], whole[2L, ])
})

test_that("text files are read as in Python", {
  skip_if_not_installed("arrow")
  xgb <- use_names()
  file <- withr::local_tempfile()
  read <- function(lines, options) {
    writeLines(lines, file)
    xgb$xgb.DMatrix(paste0(file, options))
  }
  csv <- read(
    c('"y";"w";"x"', '"1";2;NA', "0;3;4"), "?format=csv&delimiter=;&label_column=y&weight_column=1"
  )
  expect_identical(list(colnames(csv), xgb$getinfo(csv, "weight")), list("x", c(2, 3)))
  expect_refused(read("1,2", "?format=csv&label=0"), "not an option")
  expect_refused(read(c("1,2", "1,two"), "?format=csv"), "two")
  train <- read(rep(c("0:2 1:1", "9:1 3:3 1:2"), 5), "?format=libsvm&indexing_mode=1")
  expect_identical(list(ncol(train), xgb$getinfo(train, "weight")[1:2]), list(3L, c(2, 1)))
  model <- xgb$xgb.train(list(), train, 3)
  narrow <- read("0 1:1", "?format=libsvm&indexing_mode=1")
  expect_identical(predict(model, narrow), predict(model, train)[1])
})

test_that("arguments go by XGBoost's positions, and a set's name may hold an underscore", {
  xgb <- use_names()
  expect_length(xgb$xgboost(cars_x, cars_y, "reg:squarederror", 3), 3)
  data <- xgb$xgb.DMatrix(cars_x, cars_y)
  stopping <- xgb$xgb.cb.early.stop(2, metric_name = "my_val_rmse")
  model <- xgb$xgb.train(list(), data, 4, list(my_val = data), verbose = 0, callbacks = stopping)
  expect_identical(predict(model[1:2], data), predict(model, data, iterationrange = 1:2))
})

test_that("a metric function gets margins, and is logged alone", {
  xgb <- use_names()
  data <- xgb$xgb.DMatrix(cars_x, label = mtcars$am)
  least <- function(preds, dtrain) list(metric = "least", value = min(preds))
  params <- list(objective = "binary:logistic")
  model <- xgb$xgb.train(params, data, 2, list(all = data), custom_metric = least, verbose = 0)
  log <- attr(model, "evaluation_log")
  expect_named(log, c("iter", "all_least"))
  expect_equal(log$all_least[2L], min(predict(model, data, outputmargin = TRUE)))
  cv <- xgb$xgb.cv(params, data, 2, 2, prediction = TRUE, custom_metric = least, verbose = FALSE)
  expect_lt(cv$evaluation_log$test_least_mean[2L], 0)
  expect_identical(dim(cv$cv_predict$pred), c(32L, 1L))
})

test_that("a CSV file that is not UTF-8 is refused", {
  skip_if_not_installed("arrow")
  file <- withr::local_tempfile()
  writeBin(charToRaw("y,a,gr\xf6\xdfe\n1,2,3\n"), file)
  expect_refused(use_names()$xgb.DMatrix(paste0(file, "?format=csv")), "UTF-8")
})

test_that("a dataset cannot change under training", {
  xgb <- use_names()
  data <- xgb$xgb.DMatrix(cars_x, label = cars_y)
  relabel <- lb_callback(f_after_iter = function(...) !xgb$setinfo(data, "label", cars_y + 1))
  expect_refused(xgb$xgb.train(list(), data, 3, callbacks = list(relabel)), "middle of training")
})

test_that("a saved matrix with any bit changed is refused", {
  xgb <- use_names()
  file <- withr::local_tempfile()
  xgb$xgb.DMatrix.save(xgb$xgb.DMatrix(cars_x, label = cars_y), file)
  expect_equal(xgb$getinfo(xgb$xgb.DMatrix(file), "label"), cars_y)
  saved <- readBin(file, "raw", file.size(file))
  for (at in seq(5L, length(saved), by = 97L)) {
    writeBin(replace(saved, at, xor(saved[at], as.raw(8L))), file)
    expect_refused(xgb$xgb.DMatrix(file), "damaged")
  }
})

test_that("rows that are in no fold are not trained on", {
  xgb <- use_names()
  scores <- function(y) {
    data <- xgb$xgb.DMatrix(cars_x, label = y)
    xgb$xgb.cv(list(), data, 2, folds = list(1:10, 11:20), verbose = FALSE)$evaluation_log
  }
  expect_equal(scores(replace(cars_y, 21:32, 1000)), scores(cars_y))
})

test_that("a model of plain numbers refuses a factor whose labels are not its codes", {
  xgb <- use_names()
  data <- xgb$xgb.DMatrix(mtcars[c("cyl", "wt")], label = mtcars$mpg)
  on.exit(lb_close(data), add = TRUE)
  fit <- xgb$xgb.train(list(), data, 3)
  expect_error(predict(fit, transform(mtcars, cyl = factor(cyl))), "labels or their codes")
})

test_that("missing is refused beside a matrix that has been made", {
  xgb <- use_names()
  data <- xgb$xgb.DMatrix(cars_x, label = cars_y)
  on.exit(lb_close(data), add = TRUE)
  expect_error(xgb$xgb.cv(list(), data, 2, nfold = 2, missing = 0), "not beside it")
  expect_error(xgb$xgboost(data = data, nrounds = 2, missing = 0), "not beside it")
})

test_that("the rounds to predict from are given in one way", {
  xgb <- use_names()
  data <- xgb$xgb.DMatrix(cars_x, label = cars_y)
  on.exit(lb_close(data), add = TRUE)
  fit <- xgb$xgb.train(list(), data, 3)
  expect_error(predict(fit, cars_x, ntreelimit = 2, iterationrange = c(1, 3)), "not both")
})

test_that("xgb.load() refuses arguments that it has no use for", {
  expect_error(xgb_load(tempfile(), levels = list()), "unused argument")
})
