test_that("the examples of the manual, the vignettes and the help pages run", {
  root <- normalizePath(test_path("..", "..", ".."))
  skip_if_not(file.exists(file.path(root, "docs", "r.md")), "outside the repository")
  skip_if_not_installed("parsnip")
  skip_if_not_installed("caret")
  withr::local_pdf(NULL)
  withr::local_preserve_seed()
  run <- function(code) {
    scope <- new.env(parent = globalenv())
    expect_no_error(capture.output(source(exprs = parse(text = code), local = scope, echo = TRUE)))
  }

  skip_if_not_installed("arrow")
  found <- 0
  for (file in Sys.glob(file.path(root, c("README.md", "docs/*.md", "vignettes/*.Rmd")))) {
    text <- paste(readLines(file), collapse = "\n")
    chunks <- regmatches(text, gregexpr("(?s)```\\{?r\\}?\n\\K.*?(?=```)", text, perl = TRUE))[[1]]
    found <- found + length(chunks)
    if (length(chunks) > 0) run(chunks)
  }
  expect_gt(found, 20)
  for (page in tools::Rd_db(dir = file.path(root, "R-package"))) {
    example <- withr::local_tempfile(lines = "")
    tools::Rd2ex(page, example)
    run(readLines(example))
  }
  expect_identical(held(), c(0, 0))
})
