"""Time making a DMatrix from CSV and LIBSVM files, beside XGBoost in each language.

leanboost bins the rows in the DMatrix and XGBoost in its first round, so each is also timed with a
first round of one split.
"""

import subprocess
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import scipy.sparse
import xgboost
from measure import duration, print_table
from sklearn.datasets import dump_svmlight_file

import leanboost.xgboost

IN_R = """
uri <- commandArgs(TRUE)
for (rounds in 0:1) for (xgb in list(leanboost::lb_use_xgboost_names(3), asNamespace("xgboost"))) {
  work <- function() {
    data <- xgb$xgb.DMatrix(uri, silent = TRUE)
    if (rounds > 0) xgb$xgb.train(list(max_depth = 1), data, rounds)
  }
  cat(min(replicate(5, system.time(work())[[3]])), "")
}
"""


def write_files(folder: str) -> dict[str, str]:
    rng, uris = np.random.default_rng(0), {}
    for rows, columns in (5_000, 20), (300_000, 30), (10_000, 500):
        path = Path(folder, f"{rows}.csv")
        np.savetxt(path, rng.normal(size=(rows, columns + 1)), "%.6g", ",")
        uris[f"CSV, {rows:,} x {columns}"] = f"{path}?format=csv&label_column=0"
    for rows, columns, density in (200_000, 50, 0.8), (200_000, 5_000, 0.005):
        path = Path(folder, f"{columns}.svm")
        cells = scipy.sparse.random(rows, columns, density, "csr", random_state=rng)
        cells.data = cells.data.round(6)
        dump_svmlight_file(cells, rng.integers(0, 2, rows), str(path))
        uris[f"LIBSVM, {rows:,} x {columns:,}"] = f"{path}?format=libsvm"
    return uris


def in_python(uri: str) -> list[float]:
    def work(xgb: ModuleType, rounds: int) -> None:
        data = xgb.DMatrix(uri)
        if rounds > 0:
            xgb.train({"max_depth": 1}, data, rounds)

    return [
        min(timeit.repeat(partial(work, xgb, rounds), number=1))
        for rounds in (0, 1)
        for xgb in (leanboost.xgboost, xgboost)
    ]


def in_r(uri: str) -> list[float]:
    done = subprocess.run(["Rscript", "-e", IN_R, uri], capture_output=True, check=True)
    return list(map(float, done.stdout.split()[-4:]))


def main() -> None:
    warnings.simplefilter("ignore")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, uri in write_files(folder).items():
            rows.append([name])
            for ours, theirs, ours_trained, theirs_trained in in_python(uri), in_r(uri):
                ratios = theirs / ours, theirs_trained / ours_trained
                rows[-1] += [duration(ours), *(f"{ratio:.2f}" for ratio in ratios)]
    against = "XGBoost's time over it", "with a first round"
    print_table(("file", "Python", *against, "R", *against), rows)


if __name__ == "__main__":
    main()
