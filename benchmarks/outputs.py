"""Time vector leaves against a tree for each output, on 40 targets and on 100 classes.

The goal is 1.02 times the best test loss of any tree for each output. Each library is timed for
the rounds that it needs to reach the goal, or else its own best loss.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import xgboost
from measure import print_table

import leanboost as lb

SHARED = {"learning_rate": 0.15, "max_depth": 6, "reg_lambda": 1.0}


def table(classes: int, rows: int, seed: int) -> tuple[Any, Any]:
    """Outputs that mix eight nonlinear factors of 40 columns, with noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 40)).astype(np.float32)
    factors = np.tanh(X[:, :8] + 0.5 * X[:, 8:16] * X[:, 16:24])
    scores = factors @ rng.normal(size=(8, classes or 40))
    if classes:
        return X, (1.5 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return X, scores + 1.5 * rng.normal(size=scores.shape)


def boosted(library: Any, strategy: str, classes: int) -> Callable[..., tuple[list[float], int]]:
    """Give a function that trains, and returns the test loss of each round and the model's size."""
    task = {"objective": "multi:softprob", "num_class": classes} if classes else {}
    params = {**SHARED, **task, "multi_strategy": strategy, "min_child_weight": 1}
    dataset = lb.Dataset if library is lb else xgboost.QuantileDMatrix

    def run(X: Any, y: Any, rounds: int, test: Any = None) -> tuple[list[float], int]:
        data, log = dataset(X, y), dict[str, Any]()
        watch = {"evals": [(dataset(*test, ref=data), "test")]} if test else {}
        stop = 10 if test else None
        model = library.train(
            params, data, rounds, early_stopping_rounds=stop, evals_result=log, verbose_eval=False,
            **watch,
        )  # fmt: skip
        return (list(*log["test"].values()) if test else []), len(model.save_raw())

    return run


def by_lightgbm(classes: int) -> Callable[..., tuple[list[float], int]]:
    params = {**SHARED, "num_leaves": 64, "verbose": -1, "min_child_weight": 1}
    params |= {"objective": "multiclass", "num_class": classes} if classes else {}

    def run(X: Any, y: Any, rounds: int, test: Any = None) -> tuple[list[float], int]:
        curves, size, data = [], 0, lightgbm.Dataset(X, free_raw_data=False)
        for column in [...] if classes else range(y.shape[1]):
            log: dict[str, Any] = {}
            data.set_label(np.ascontiguousarray(y.T[column]))
            sets = [data.create_valid(test[0], test[1].T[column].copy())] if test else []
            hooks = [lightgbm.record_evaluation(log), lightgbm.early_stopping(10, verbose=False)]
            model = lightgbm.train(params, data, rounds, sets, callbacks=hooks if test else None)
            size += len(model.model_to_string())
            curves += list(log["valid_0"].values()) if test else [[0.0]]
        longest = max(map(len, curves))
        mean = np.mean([np.pad(each, (0, longest - len(each)), "edge") for each in curves], axis=0)
        return list(mean if classes else np.sqrt(mean)), size

    return run


def compare(classes: int, rows: int, seed: int) -> None:
    X, y = table(classes, rows + rows // 2, seed)
    training, test = (X[:rows], y[:rows]), (X[rows:], y[rows:])
    runs = {
        "leanboost, vector leaves": boosted(lb, "multi_output_tree", classes),
        "leanboost, a tree an output": boosted(lb, "one_output_per_tree", classes),
        "XGBoost, vector leaves": boosted(xgboost, "multi_output_tree", classes),
        "XGBoost, a tree an output": boosted(xgboost, "one_output_per_tree", classes),
        "LightGBM": by_lightgbm(classes),
    }
    curves = {name: np.array(run(*training, 1000, test)[0]) for name, run in runs.items()}
    goal = 1.02 * min(curve.min() for name, curve in curves.items() if "vector" not in name)
    lines = []
    for name, curve in curves.items():
        rounds = 1 + int(np.argmax(curve <= max(goal, curve.min())))
        start = time.perf_counter()
        size = runs[name](*training, rounds)[1]
        seconds = time.perf_counter() - start
        losses = [f"{curve.min():.4f}", f"{curve[rounds - 1]:.4f}"]
        lines.append([name, *losses, str(rounds), f"{seconds:.2f}", f"{size / 1e6:.2f}"])
    title = f"{classes} classes" if classes else "40 targets"
    print_table([title, "best loss", "loss", "rounds", "seconds", "MB"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for classes in (0, 100):
        compare(classes, options.rows, options.seed)


if __name__ == "__main__":
    main()
