# Checks that the installed xgboost, of any version, agrees with each export or refuses it.
#   Rscript read_exports.R FOLDER
version <- packageVersion("xgboost")
invisible(loadNamespace("Matrix"))
outcomes <- character()
for (path in Sys.glob(file.path(commandArgs(TRUE), "*.rds"))) {
  case <- readRDS(path)
  x <- case$x
  # Before version 3 a data frame is given as its codes.
  if (is.data.frame(x) && version < "3") {
    x <- sapply(x, function(cells) as.numeric(cells) - is.factor(cells))
  }
  for (file in Sys.glob(sub("[.]rds$", "-*", path))) {
    margins <- tryCatch(
      suppressWarnings(predict(xgboost::xgb.load(file), xgboost::xgb.DMatrix(x, nthread = 1),
        outputmargin = TRUE
      )),
      error = function(error) NULL
    )
    expected <- if (is.matrix(margins)) case$margins else t(case$margins)
    agrees <- length(margins) == length(expected) &&
      max(abs(c(margins) - c(expected))) < 1e-5 * max(1, abs(expected))
    outcomes <- c(outcomes, if (is.null(margins)) "refused" else if (agrees) "agree" else "wrong")
    if (!is.null(margins) && !agrees) cat(basename(file), ": ", case$about, "\n", sep = "")
  }
}
counts <- table(factor(outcomes, c("agree", "refused", "wrong")))
cat("XGBoost", format(version), "in R:", paste(names(counts), counts, collapse = ", "), "\n")
stopifnot(counts[["wrong"]] == 0, counts[["agree"]] > counts[["refused"]] / 2)
