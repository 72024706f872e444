"""Time making a DMatrix from CSV and LIBSVM files, beside XGBoost in each language.

leanboost's time includes binning the rows, which XGBoost leaves to its first round.
"""

import subprocess
import tempfile
import timeit
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse
import xgboost
from measure import duration, print_table
from sklearn.datasets import dump_svmlight_file

import leanboost.xgboost

IN_R = """
ours <- leanboost::lb_use_xgboost_names(3)$xgb.DMatrix
for (read in list(ours, xgboost::xgb.DMatrix)) {
  cat(min(replicate(5, system.time(read(commandArgs(TRUE), silent = TRUE))[[3]])), "")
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
    readers = leanboost.xgboost.DMatrix, xgboost.DMatrix
    return [min(timeit.repeat(lambda read=read: read(uri), number=1)) for read in readers]


def in_r(uri: str) -> list[float]:
    done = subprocess.run(["Rscript", "-e", IN_R, uri], capture_output=True, check=True)
    return list(map(float, done.stdout.split()[-2:]))


def main() -> None:
    warnings.simplefilter("ignore")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, uri in write_files(folder).items():
            rows.append([name])
            for ours, theirs in in_python(uri), in_r(uri):
                rows[-1] += [duration(ours), f"{theirs / ours:.2f}"]
    print_table(("file", "Python", "XGBoost's time over it", "R", "XGBoost's time over it"), rows)


if __name__ == "__main__":
    main()
