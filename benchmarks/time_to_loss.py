"""Time each library, with and without sampling, to the test loss of XGBoost's matched fit.

A run with a test set finds the rounds that a setting needs, and a second run of them is timed from
the raw array. Sampled rounds are cheap but noisy, so each library gets the same few tries.
"""

import argparse
import time
from typing import Any

import lightgbm
import numpy as np
import workloads
import xgboost
from measure import print_table

import leanboost as lb


def model_of(library: str, share: float, rate: float, rounds: int) -> Any:
    settings = workloads.SETTINGS["cpu_tall"] | {"learning_rate": rate, "n_estimators": rounds}
    if library == "LightGBM":
        goss = {"data_sample_strategy": "goss", "top_rate": share / 2, "other_rate": share / 2}
        settings |= {"num_leaves": 256, "max_bin": 255, "verbose": -1} | (goss if share < 1 else {})
        return lightgbm.LGBMClassifier(**settings)
    if share < 1:
        settings |= {"sampling_method": "gradient_based", "subsample": share}
    return (lb.LeanBoostClassifier if library == "leanboost" else xgboost.XGBClassifier)(**settings)


def curve_of(model: Any, data: workloads.Split) -> np.ndarray:
    quiet = {} if isinstance(model, lightgbm.LGBMClassifier) else {"verbose": False}
    model.fit(*data[:2], eval_set=[data[2:]], **quiet)
    (scores,) = model.evals_result_.values()
    return np.array(*scores.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="millions of rows")
    options = parser.parse_args()
    data = workloads.make("cpu_tall", options.seed, options.scale)
    goal = curve_of(model_of("XGBoost", 1, 0.1, 100), data)[-1]
    lines = []
    for library in ("leanboost", "XGBoost", "LightGBM"):
        for share, rate, most in [(1, 0.1, 110), (0.2, 0.1, 130), (0.2, 0.25, 60)]:
            curve = curve_of(model_of(library, share, rate, most), data)
            line = [library, f"{share:g}", f"{rate:g}", f"{curve.min():.4f}"]
            if curve.min() <= goal:
                rounds = 1 + int(np.argmax(curve <= goal))
                start = time.perf_counter()
                model_of(library, share, rate, rounds).fit(*data[:2])
                line += [str(rounds), f"{time.perf_counter() - start:.2f}"]
            lines.append(line)
    print(f"The goal is a log loss of {goal:.4f}.\n")
    print_table(("library", "share of rows", "rate", "best loss", "rounds", "seconds"), lines)


if __name__ == "__main__":
    main()
