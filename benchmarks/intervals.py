"""Compare 90% intervals with MAPIE's conformalised quantile regression over LightGBM.

The tables are those of defaults.py, for regression. Each split holds out a seeded
quarter of the rows, and MAPIE calibrates on a quarter of the rest.
"""

import argparse
import functools
import importlib
import logging
import time
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from defaults import is_regression
from measure import print_table

import leanboost as lb

LEVEL = 0.9


def by_leanboost(X: pd.DataFrame, y: Any, new: pd.DataFrame, **params: Any) -> Any:
    return lb.LeanBoostRegressor(intervals=True, **params).fit(X, y).predict_interval(new, LEVEL)


def by_mapie(X: pd.DataFrame, y: Any, new: pd.DataFrame) -> Any:
    maker = importlib.import_module("mapie.regression").ConformalizedQuantileRegressor
    model = maker(lightgbm.LGBMRegressor(objective="quantile", alpha=0.5, verbose=-1), LEVEL)
    held = np.random.default_rng(0).permutation(len(y)) < len(y) // 4
    model.fit(X[~held], y[~held]).conformalize(X[held], y[held])
    return model.predict_interval(new)[1][:, :, 0]


METHODS = {
    "leanboost, untuned": by_leanboost,
    "leanboost, 60 rounds": functools.partial(
        by_leanboost, n_estimators=60, max_depth=4, learning_rate=0.15
    ),
    "MAPIE": by_mapie,
}


def scores(method: Any, X: pd.DataFrame, y: Any, split: int) -> list[float]:
    """Give the coverage, the mean interval score and the seconds."""
    test = np.random.default_rng(split).permutation(len(y)) < len(y) // 4
    start = time.perf_counter()
    low, high = method(X[~test], y[~test], X[test]).T
    seconds = time.perf_counter() - start
    outside = np.maximum(low - y[test], 0) + np.maximum(y[test] - high, 0)
    return [np.mean(outside == 0), np.mean(high - low + 2 / (1 - LEVEL) * outside), seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--splits", type=int, default=5)
    options = parser.parse_args()
    logging.disable(logging.INFO)
    lines = []
    for path in options.tables:
        X = pd.read_parquet(path).drop(columns="is_test", errors="ignore")
        y = X.pop("target").to_numpy()
        if not is_regression(path) or len(y) < 2000:
            continue
        for name, method in METHODS.items():
            means = np.mean([scores(method, X, y, split) for split in range(options.splits)], 0)
            lines.append([path.stem, name, *(f"{each:.4g}" for each in means)])
    print_table(["table", "library", "coverage", "interval score", "seconds"], lines)


if __name__ == "__main__":
    main()
