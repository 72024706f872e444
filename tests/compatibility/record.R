# Adds R's own objects to the folder that record.py made.
library(leanboost)
setwd(commandArgs(trailingOnly = TRUE))

rows <- read.csv("rows.csv", encoding = "UTF-8")
formula <- leanboost(
  price ~ scale(size) + log1p(age) + colour + shop, rows[1:120, ],
  nrounds = 3, max_depth = 3, target_statistics = 8
)
writeLines(sprintf("%a", predict(formula, rows, type = "raw")), "formula.margins")
saveRDS(list(classifier = lb_load("classifier.model"), formula = formula), "models.rds")
