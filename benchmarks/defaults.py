"""Compare untuned leanboost with untuned CatBoost, in test loss and fit time, in one run.

Each Parquet file of the folders is a table. Its column `target` holds numbers, where the
folder's tables.json says that its task is regression, and else classes from 0.
Split 0 is its column `is_test`, if it has one; every other split holds
out a seeded quarter of the rows. Figures are geometric means over the splits. In the order of
their names, tables go to two halves in turn, so that rules can be chosen on one.
"""

import argparse
import importlib
import json
import statistics
import time
from pathlib import Path
from typing import Any

import libraries
import numpy as np
import pandas as pd
from measure import print_table

import leanboost as lb


def make_leanboost(X: pd.DataFrame, classes: int, threads: int) -> tuple[Any, pd.DataFrame]:
    kind = lb.LeanBoostClassifier if classes else lb.LeanBoostRegressor
    return kind(n_jobs=threads), X


def make_catboost(X: pd.DataFrame, classes: int, threads: int) -> tuple[Any, pd.DataFrame]:
    catboost = importlib.import_module("catboost")
    kind = catboost.CatBoostClassifier if classes else catboost.CatBoostRegressor
    names = list(X.select_dtypes("category"))
    model = kind(cat_features=names, thread_count=threads, verbose=False, allow_writing_files=False)
    # CatBoost refuses a missing category, so it gets the codes.
    return model, X.assign(**{name: X[name].cat.codes for name in names})


def is_regression(path: Path) -> bool:
    listed = json.loads(path.with_name("tables.json").read_text())
    return next(table["task"] == "regression" for table in listed if table["name"] == path.stem)


def compare(path: Path, split: int, options: argparse.Namespace) -> list[float]:
    """Give the constant's loss, then the loss and seconds of leanboost and of CatBoost."""
    X = pd.read_parquet(path)
    y = X.pop("target").to_numpy()
    given = X.pop("is_test").to_numpy() if "is_test" in X else None
    test = np.random.default_rng(split).permutation(len(y)) < len(y) // 4
    if split == 0 and given is not None:
        test = given
    classes = 0 if is_regression(path) else int(y.max()) + 1
    prior = np.bincount(y[~test]) / (~test).sum() if classes else y[~test].mean()
    constant = np.tile(prior, (test.sum(), 1)) if classes else np.full(test.sum(), prior)
    results = [libraries.loss(y[test], constant, classes)]
    clock = time.process_time if options.threads == 1 else time.perf_counter
    for make in (make_leanboost, make_catboost):
        model, table = make(X, classes, options.threads)
        start = clock()
        model.fit(table[~test], y[~test])
        seconds = clock() - start
        predictions = (model.predict_proba if classes else model.predict)(table[test])
        results += [libraries.loss(y[test], predictions, classes), seconds]
    return results


def summary(ratios: list[tuple[float, float]]) -> list[str]:
    columns = zip(*ratios, strict=True)
    return [f"{of(each):.3f}" for each in columns for of in (statistics.geometric_mean, max)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--splits", type=int, nargs="+", default=[0])
    parser.add_argument("--tables", nargs="+", help="the default is all")
    parser.add_argument("--threads", type=int, default=1, help="with 1, times are CPU time")
    options = parser.parse_args()
    found = (each for folder in options.folders for each in folder.glob("*.parquet"))
    halves: dict[str, list[tuple[float, float]]] = {"first": [], "second": []}
    rows = []
    for index, path in enumerate(sorted(found, key=lambda each: each.stem.lower())):
        if options.tables and path.stem not in options.tables:
            continue
        results = np.array([compare(path, split, options) for split in options.splits])
        constant, ours, our_time, theirs, their_time = np.exp(np.log(results).mean(axis=0))
        half = list(halves)[index % 2]
        halves[half].append((ours / theirs, our_time / their_time))
        losses = [f"{loss:.5g}" for loss in (constant, ours, theirs)]
        times = [f"{our_time:.2f}", f"{their_time:.2f}"]
        rows.append([path.stem, half, *losses, f"{ours / theirs:.3f}", *times])
    header = ("table", "half", "constant", "leanboost", "CatBoost", "ratio")
    print_table((*header, "leanboost s", "CatBoost s"), rows)
    print()
    parts = halves | {"both": halves["first"] + halves["second"]}
    print_table(
        ("half", "loss / CatBoost's", "worst", "time / CatBoost's", "worst"),
        [[name, *summary(ratios)] for name, ratios in parts.items() if ratios],
    )


if __name__ == "__main__":
    main()
