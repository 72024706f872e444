# Draws tables and settings, checks each model's ways out of R, and writes its exports with their
# rows and margins for read_exports.R.
#   Rscript drawn_models.R FOLDER COUNT
library(leanboost)
arguments <- commandArgs(TRUE)
rows <- 200
words <- c("low", "mid", "high", "Zug", "apex", "10", "9")
some <- function(labels, ...) factor(sample(c(labels[-1], NA), rows, TRUE), sample(labels), ...)
columns <- list(
  double = function() rnorm(rows),
  gaps = function() ifelse(runif(rows) < 0.3, NA, rnorm(rows)),
  sine = function() sin(2 * pi * sample(24, rows, TRUE) / 24),
  count = function() rpois(rows, 1),
  flag = function() runif(rows) < 0.4,
  words = function() some(words),
  ordered = function() some(words, ordered = TRUE),
  digits = function() factor(sample(c(4, 6, 8), rows, TRUE))
)
targets <- list(
  "reg:squarederror" = function(s) if (runif(1) < 0.5) s + 123.456 else unname(cbind(s, 9 - s^2)),
  "binary:logistic" = function(s) as.numeric(s > min(0.8, mean(range(s)))),
  "multi:softprob" = function(s) findInterval(rank(s, ties.method = "first"), rows * c(0.5, 0.8)),
  "count:poisson" = function(s) round(exp(s)),
  "reg:gamma" = exp,
  "survival:cox" = exp
)
trees <- list(
  list(), list(grow_policy = "symmetric"), list(booster = "dart", rate_drop = 0.4),
  list(num_parallel_tree = 2), list(target_statistics = 4), list(max_categories = 3)
)

for (seed in seq_len(as.integer(arguments[2]))) {
  set.seed(seed)
  x <- as.data.frame(lapply(sample(columns, sample(3, 1)), function(make) make()))
  signal <- rowSums(sapply(x, function(cells) rnorm(rows)[match(cells, unique(cells))]))
  objective <- sample(names(targets), 1)
  y <- targets[[objective]](as.vector(scale(signal)))
  if (!any(vapply(x, is.factor, NA)) && runif(1) < 0.6) {
    x <- data.matrix(x) + 0
    if (runif(1) < 0.5) x <- Matrix::Matrix(replace(x, is.na(x), 0), sparse = TRUE)
  }
  params <- c(list(objective = objective, max_depth = 3), sample(trees, 1)[[1]])
  model <- leanboost(x, y, nrounds = 3, params = params, nthreads = 1)
  margins <- predict(model, x, type = "raw")
  stored <- unserialize(serialize(model, NULL))
  stopifnot(identical(predict(lb_load(lb_save(model, NULL)), x, type = "raw"), margins))
  path <- file.path(arguments[1], seed)
  ending <- sample(c(".json", ".ubj"), 1)
  lb_to_xgboost(stored, paste0(path, "-codes", ending), labels = FALSE)
  back <- lb_from_xgboost(lb_to_xgboost(stored, paste0(path, "-labels", ending)))
  stopifnot(max(abs(predict(back, x, type = "raw") - margins)) < 1e-5 * max(1, abs(margins)))
  about <- paste(c(colnames(x), params), collapse = " ")
  saveRDS(list(x = x, margins = margins, about = about), paste0(path, ".rds"))
}
