# Every release reads what earlier ones saved. The recorded files are never changed.
v1 <- function(name) file.path("tests", "compatibility", "v1", name)
rows <- read.csv(v1("rows.csv"), encoding = "UTF-8")
recorded <- function(name) scan(v1(name), sep = ",", quiet = TRUE)

check_margins <- function(model, name) {
  margins <- as.vector(t(predict(model, rows, type = "raw")))
  stopifnot(identical(margins, recorded(paste0(name, ".margins"))))
}

# Reading the object must load the package by itself.
objects <- readRDS(v1("models.rds"))
check_margins(objects$formula, "formula")
check_margins(leanboost::lb_load(v1("linear.model")), "linear")

labels <- c("low", "mid", "top")
best <- max.col(matrix(recorded("classifier.margins"), ncol = 3, byrow = TRUE), "first")
history <- recorded("classifier.history")
for (model in list(objects$classifier, leanboost::lb_load(v1("classifier.model")))) {
  check_margins(model, "classifier")
  stopifnot(
    identical(unname(predict(model, rows, type = "class")), factor(labels[best], labels)),
    identical(attr(model, "evaluation_log")$validation_0_mlogloss, history),
    attr(model, "early_stop")$best_iteration == which.min(history),
    identical(variable.names(model), c("size", "age", "colour", "shop"))
  )
}

newer <- readRDS(v1("../v2/models.rds"))
check_margins(newer$formula, "../v2/formula")
check_margins(newer$classifier, "../v2/classifier")
ends <- predict(leanboost::lb_load(v1("../v2/intervals.model")), rows, "interval")
stopifnot(identical(as.vector(t(ends)), recorded("../v2/intervals.values")))

panel <- read.csv(v1("panel.csv"))
panel$ds <- .POSIXct(panel$seconds, "Europe/Paris")
forecaster <- readRDS(v1("forecaster.rds"))
for (history in list(NULL, panel[as.logical(panel$known), ])) {
  values <- as.vector(t(predict(forecaster, panel, newdata = history)[-(1:2)]))
  stopifnot(identical(values, recorded("forecaster.values")))
}

for (name in c("slow_sellers.rds", "slow_sellers_state_3.rds", "slow_sellers_state_4.rds")) {
  slow <- readRDS(v1(file.path("../v2", name)))
  stopifnot(
    identical(predict(slow$forecaster), slow$own),
    identical(predict(slow$forecaster, newdata = slow$sales), slow$newer)
  )
}
