"""Compare test loss with XGBoost's at matched settings, and print one table.

The folder holds tables.json, peer_scores.json and a Parquet file per table, whose `target` and
`is_test` columns are not features. Outliers are tried on a seeded table, with XGBoost installed.
"""

import argparse
import importlib
import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import libraries
import numpy as np
import pandas as pd
import workloads
from measure import NOT_MEASURED, print_table

import leanboost as lb


def row(what: str, ours: float, theirs: float) -> list[str]:
    return [what, f"{ours:.5g}", f"{theirs:.5g}", f"{ours / theirs:.4f}"]


def public_tables(folder: Path, options: argparse.Namespace) -> Iterator[list[str]]:
    peers = json.loads((folder / "peer_scores.json").read_text())
    settings = {**peers["matched_settings"], "device": options.device, "verbosity": 0}
    settings["n_estimators"] = workloads.scaled(settings["n_estimators"], options.scale, 2)
    ratios = []
    for table in json.loads((folder / "tables.json").read_text()):
        X = pd.read_parquet(folder / f"{table['name']}.parquet")
        y, test = X.pop("target").to_numpy(), X.pop("is_test").to_numpy()
        classes = 0 if table["task"] == "regression" else len(np.unique(y))
        model = (lb.LeanBoostClassifier if classes else lb.LeanBoostRegressor)(**settings)
        model.fit(X[~test], y[~test])
        predictions = (model.predict_proba if classes else model.predict)(X[test])
        ours = libraries.loss(y[test], predictions, classes)
        scores = peers["tables"][table["name"]]
        theirs = scores["xgboost_matched"]["score"]
        ratios.append(ours / theirs)
        yield row(f"{table['name']}, {scores['metric']}", ours, theirs)
    yield ["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.4f}"]


def outlier_error(kind: Any, case: str, seed: int, options: argparse.Namespace) -> float:
    X, y, X_test, y_test = workloads.make("cpu_small", seed, 4 * options.scale)
    weights = np.ones(len(y))
    if case == "one weight of 1e6":
        weights[0] = 1e6
    elif case == "one target of 1e5":
        y[0] = 1e5
    model = kind(**workloads.settings("cpu_small", options.scale), device=options.device)
    predictions = model.fit(X, y, sample_weight=weights).predict(X_test)
    return float(np.median(np.abs(predictions - y_test)))


def outliers(options: argparse.Namespace) -> Iterator[list[str]]:
    if not libraries.is_installed("xgboost"):
        yield ["outliers", "", NOT_MEASURED]
        return
    kinds = lb.LeanBoostRegressor, importlib.import_module("xgboost").XGBRegressor
    for case in ("no outlier", "one weight of 1e6", "one target of 1e5"):
        errors = [
            statistics.mean(outlier_error(kind, case, seed, options) for seed in range(3))
            for kind in kinds
        ]
        yield row(f"{case}, median absolute error over 3 seeds", *errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--scale", type=float, default=1, help="for a trial run: fewer rounds")
    options = parser.parse_args()
    rows = [*public_tables(options.folder, options), *outliers(options)]
    if options.scale != 1:
        print("A trial run: XGBoost's scores on the tables are for the full number of rounds.\n")
    print_table(("table", "leanboost", "XGBoost", "ratio"), rows)


if __name__ == "__main__":
    main()
