# Draws small programs, runs each under xgboost and under its names here, and compares the two.
#   Rscript drawn_programs.R COUNT
rows <- 400
rounds <- 6L
theirs <- asNamespace("xgboost")
ours <- leanboost::lb_use_xgboost_names(3)
detach("leanboost:xgboost")

tasks <- list(
  real = list(NULL, "reg:squarederror", "reg:absoluteerror"),
  positive = list("count:poisson", "reg:gamma"),
  binary = list(NULL, "binary:logistic"),
  class = list(NULL, "multi:softprob", "multi:softmax"),
  rank = list(NULL, "rank:ndcg")
)
options <- list(
  list(max_depth = 3), list(eta = 0.2), list(num_parallel_tree = 2),
  list(booster = "gbtree", rate_drop = 0.01), list(grow_policy = "lossguide", max_leaves = 8)
)

draw <- function() {
  cells <- matrix(sample(6, 3 * rows, TRUE) + 0, rows, dimnames = list(NULL, c("a", "b", "c")))
  signal <- cells[, 1] + cells[, 2] %% 2 * 2 + rnorm(rows) / 10
  task <- sample(names(tasks), 1)
  container <- sample(c("matrix", "frame", "factors", "sparse", "marked"), 1)
  cells[runif(rows) < 0.1, 3] <- switch(container, sparse = 0, marked = -999, NA)
  x <- switch(container,
    frame = as.data.frame(cells),
    factors = data.frame(
      a = cells[, 1], b = factor(cells[, 2], sample(6), ordered = runif(1) < 0.5), c = cells[, 3]
    ),
    sparse = Matrix::Matrix(cells, sparse = TRUE),
    cells
  )
  y <- switch(task,
    real = signal, positive = signal + 1, binary = signal > 4.5, findInterval(signal, c(3.5, 5.5))
  )
  params <- c(list(nthread = 1), sample(options, 1)[[1]], if (task == "class") list(num_class = 3))
  params$objective <- sample(tasks[[task]], 1)[[1]]
  list(
    task = task, container = container, cells = cells, x = x, y = y, params = params,
    missing = if (container == "marked") -999 else NA,
    qid = if (task == "rank") rep(1:20, each = 20),
    weight = if (task != "rank" && runif(1) < 0.3) sample(3, rows, TRUE) / 2,
    file = tempfile(fileext = sample(c(".json", ".ubj", ".model"), 1))
  )
}

near <- function(x) structure(list(x), class = "near")
shape <- function(x) dim(x) %||% length(x)

# Each is evaluated among one library's names, with the drawn fields, `data()` and `train()`.
steps <- alist(
  matrix = list(dim(data()), colnames(data()), getinfo(data(), "label"), getinfo(data(), "weight")),
  setters = {
    own <- xgb.DMatrix(x, missing = missing, qid = qid)
    setinfo(own, "label", as.numeric(y))
    near(predict(train(own), own))
  },
  rows = getinfo(xgb.slice.DMatrix(data(), 41:120, allow_groups = TRUE), "label"),
  saved_matrix = {
    xgb.DMatrix.save(data(), file)
    near(predict(train(xgb.DMatrix(file)), data()))
  },
  text = {
    write.table(cbind(y, replace(cells, is.na(cells), 0)), file,
      sep = ",", row.names = FALSE, col.names = FALSE
    )
    own <- xgb.DMatrix(paste0(file, "?format=csv&label_column=0&weight_column=1"), silent = TRUE)
    list(dim(own), getinfo(own, "label"), getinfo(own, "weight"))
  },
  predictions = {
    model <- train()
    list(
      near(predict(model, data())), near(predict(model, x, missing = missing)),
      shape(predict(model, data(), outputmargin = TRUE)),
      shape(predict(model, data(), predcontrib = TRUE)),
      shape(predict(model, data(), iterationrange = c(1, 2)))
    )
  },
  description = {
    model <- train()
    list(
      length(model), length(model[2:4]), length(xgb.slice.Booster(model, 1, 5, 2)),
      variable.names(model), names(xgb.importance(model)), xgb.importance(model)$Feature[1]
    )
  },
  attributes = {
    model <- train()
    xgb.attr(model, "owner") <- "me"
    list(xgb.attr(xgb.load.raw(xgb.save.raw(model)), "owner"), xgb.attr(model, "absent"))
  },
  log = {
    model <- train(evals = list(my_set = data()), early_stopping_rounds = 9)
    list(names(attributes(model)$evaluation_log), nrow(attributes(model)$evaluation_log))
  },
  files = {
    xgb.save(train(), file)
    real <- xgboost::xgb.DMatrix(x, missing = missing)
    more <- train(xgb_model = file)
    list(
      near(predict(xgboost::xgb.load(file), real)), near(predict(xgb.load(file), data())),
      near(predict(more, data())), length(more)
    )
  },
  cv = if (task != "rank") {
    result <- xgb.cv(params, data(), rounds, nfold = 3, prediction = TRUE, verbose = FALSE)
    list(names(result$evaluation_log), result$niter, length(result$folds))
  },
  xgboost = if (container != "marked" && task != "rank") {
    target <- if (task == "class") factor(y) else y
    model <- xgboost(x, target, NULL, rounds, 3, nthreads = 1, weights = weight)
    list(length(model), near(predict(model, x)), shape(predict(model, x, type = "raw")))
  },
  mistakes = switch(sample(3, 1),
    predict(train(), xgb.DMatrix(matrix(1, 2, 9))),
    xgb.load(tempfile()),
    xgb.DMatrix(x, label = 1:7)
  )
)

shorthands <- expression(
  data <- function() xgb.DMatrix(x, label = y, missing = missing, qid = qid, weight = weight),
  train <- function(on = data(), ...) xgb.train(params, on, rounds, verbose = 0, ...)
)

run <- function(step, program, library, seed) {
  names <- list2env(program, parent = list2env(as.list(library), parent = globalenv()))
  eval(shorthands, names)
  set.seed(seed)
  tryCatch(suppressWarnings(eval(step, names)), error = identity)
}

same <- function(seen, expected) {
  if (inherits(seen, "error") || inherits(expected, "error")) {
    return(inherits(seen, "error") && inherits(expected, "error"))
  }
  if (inherits(expected, "near")) {
    a <- seen[[1]]
    b <- expected[[1]]
    noise <- 0.45 * sd(b) + 0.05 * mean(abs(b))
    return(identical(shape(a), shape(b)) && sqrt(mean((a - b)^2)) <= noise)
  }
  if (is.list(expected)) {
    return(length(seen) == length(expected) && all(mapply(same, seen, expected)))
  }
  isTRUE(all.equal(seen, expected, tolerance = 1e-6, check.attributes = FALSE))
}

count <- as.integer(commandArgs(TRUE))
differences <- 0
for (seed in seq_len(count)) {
  set.seed(seed)
  program <- draw()
  for (name in sample(names(steps), 4)) {
    seen <- run(steps[[name]], program, ours, seed)
    expected <- run(steps[[name]], program, theirs, seed)
    if (same(seen, expected)) next
    differences <- differences + 1
    cat("program", seed, name, program$container, program$task, deparse1(program$params), "\n")
    utils::str(list(ours = seen, theirs = expected), nchar.max = 300)
  }
}
cat(count, "programs in R,", differences, "differences\n")
stopifnot(differences == 0)
