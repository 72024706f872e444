# Lints all R code: the package under its own settings, and the scripts outside it.
folders <- c("benchmarks", "scripts", "tests")
results <- c(list(lintr::lint_package("R-package")), lapply(folders, lintr::lint_dir))
for (lints in results) print(lints)
quit(status = as.integer(sum(lengths(results)) > 0))
