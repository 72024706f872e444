"""Time fits with intervals against the same fits without. The target is at most twice as long."""

import time

import numpy as np
from measure import print_table

import leanboost as lb

# Rows, columns and parameters.
FITS = [
    (50_000, 3, {"n_estimators": 10}),
    (50_000, 3, {"n_estimators": 100}),
    (50_000, 30, {"n_estimators": 100}),
    (50_000, 200, {"n_estimators": 100}),
    (60_000, 10, {"n_estimators": 100, "has_time": True}),
    (60_000, 10, {}),
    (200_000, 3, {"n_estimators": 50}),
    (1_000_000, 10, {"n_estimators": 50}),
]
NEW_ROWS = 20_000


def main() -> None:
    rng, lines = np.random.default_rng(0), []
    for rows, columns, params in FITS:
        X = rng.normal(size=(rows + NEW_ROWS, columns))
        y = 3 * np.sin(2 * X[:, 0]) + X[:, 2] + rng.normal(scale=np.exp(X[:, 1] / 2))
        seconds = {False: [], True: []}
        for intervals in (False, True) * 3:
            start = time.perf_counter()
            model = lb.LeanBoostRegressor(**params, intervals=intervals).fit(X[:rows], y[:rows])
            seconds[intervals].append(time.perf_counter() - start)
        low, high = model.predict_interval(X[rows:]).T
        covered = np.mean((low <= y[rows:]) & (y[rows:] <= high))
        plain, calibrated = min(seconds[False]), min(seconds[True])
        figures = f"{plain:.3f} s", f"{calibrated / plain:.1f}", f"{covered:.1%}"
        lines.append((f"{rows:,} x {columns}", str(params), *figures))
    print_table(("table", "parameters", "fit", "with intervals / without", "coverage"), lines)


if __name__ == "__main__":
    main()
