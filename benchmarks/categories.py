"""Measure target statistics, and training with millions of levels. Prints a table for each."""

import argparse
import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from measure import duration, isolated, megabytes, print_table, watch_memory

import leanboost as lb

SECTIONS = ("useless", "millions")
TASKS = {"regression": 0, "binary": 2, "5 classes": 5}
SETTINGS: dict[str, Any] = {
    "n_estimators": 150,
    "learning_rate": 0.1,
    "max_depth": 5,
    "min_data_in_leaf": 10,
    "verbosity": 0,
}


def make_table(rows: int, classes: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Eight numeric columns, and one of 1,000 levels that matter."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((rows, 8)), columns=list("abcdefgh"))
    levels = (1000 * rng.random(rows) ** 2).astype(int)
    X["shop"] = pd.Categorical(levels)
    score = X.a + np.sin(2 * X.b) + X.c * X.d / 2 + rng.standard_normal(1000)[levels]
    y = score.to_numpy() + rng.standard_normal(rows)
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


def loss_on_last(X: pd.DataFrame, y: np.ndarray, rows: int, classes: int, **settings: Any) -> float:
    kind = lb.LeanBoostClassifier if classes else lb.LeanBoostRegressor
    model: Any = kind(**SETTINGS, **settings).fit(X[:-rows], y[:-rows])
    if not classes:
        return float(np.sqrt(np.mean((model.predict(X[-rows:]) - y[-rows:]) ** 2)))
    return float(-np.log(model.predict_proba(X[-rows:])[np.arange(rows), y[-rows:]]).mean())


def useless_columns(classes: int, seed: int, rows: int, by_label: bool) -> list[float]:
    """The test loss by levels, then by statistics: alone, with ids, and with unrelated levels."""
    X, y = make_table(2 * rows, classes, seed)
    if by_label:
        order = np.r_[np.argsort(y[:rows], kind="stable"), rows : 2 * rows]
        X, y = X.iloc[order], y[order]
    ids = [f"id{row:08}" for row in range(len(y))]
    noise = pd.Categorical(np.random.default_rng(seed + 100).integers(10_000, size=len(y)))
    tables = X, X.assign(extra=ids), X.assign(extra=noise)
    return [
        loss_on_last(X, y, rows, classes),
        *(loss_on_last(each, y, rows, classes, target_statistics=16) for each in tables),
    ]


def useless(options: argparse.Namespace) -> Iterator[list[str]]:
    rows = int(40_000 * options.scale)
    for task, classes in TASKS.items():
        for by_label in (False, True):
            runs = [useless_columns(classes, seed, rows, by_label) for seed in range(options.seeds)]
            levels, alone, ids, noise = map(statistics.mean, zip(*runs, strict=True))
            costs = (f"{loss / alone - 1:+.2%}" for loss in (ids, noise))
            order = "by label" if by_label else "random"
            yield [task, order, f"{levels:.4f}", f"{alone:.4f}", *costs]


def millions(scale: float) -> list[list[str]]:
    rows, levels = int(20_000_000 * scale), int(10_000_000 * scale)
    rng = np.random.default_rng(0)
    # Every level has a row, and the rest of the rows go mostly to a few.
    codes = np.r_[np.arange(levels), (levels ** rng.random(rows - levels)).astype(np.int64)]
    rng.shuffle(codes)
    labels = pc.utf8_lpad(pa.array(codes * 2654435761 % 2**32).cast(pa.string()), 12, "0")
    numbers = {name: rng.standard_normal(rows, dtype=np.float32) for name in "abcd"}
    y = numbers["a"] + np.sin(codes).astype(np.float32) + rng.standard_normal(rows, np.float32)
    X = pa.table({**numbers, "user": labels})
    model = lb.LeanBoostRegressor(
        n_estimators=10, target_statistics=16, memory_limit="1GB", verbosity=0
    )
    start = time.perf_counter()
    planned = model.plan(X, y).host_bytes
    surveyed = time.perf_counter()
    lb.reset_peak_memory()
    with watch_memory("cpu") as growth:
        model.fit(X, y)
    return [
        ["rows, and distinct levels", f"{rows:,}, {levels:,}"],
        ["plan, which counts the levels", duration(surveyed - start)],
        ["fit, 10 rounds", duration(time.perf_counter() - surveyed)],
        ["planned peak", megabytes(planned)],
        ["counted peak", megabytes(lb.memory_usage().peak_host_bytes)],
        ["growth of the resident set", megabytes(growth.host)],
        ["the column's share of the gain", f"{model.feature_importances_[-1]:.2f}"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--section", choices=SECTIONS, help="by default both")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies rows")
    options = parser.parse_args()
    if options.section != "millions":
        header = ("task", "rows", "by levels", "by statistics", "unique ids", "10,000 unrelated")
        print_table(header, list(useless(options)))
    if options.section != "useless":
        print_table(('memory_limit="1GB"', ""), isolated(millions, options.scale))


if __name__ == "__main__":
    main()
