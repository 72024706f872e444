"""Seeded benchmark tables, shaped after the public sets that boosters are compared on.

`make(name)` returns float32 (X, y, X_test, y_test); `SETTINGS[name]` holds the matched
parameters under XGBoost's names. A benchmark times `fit` from the raw array, binning
included, and reports the test loss beside the time.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

TEST_ROWS = 100_000

#            rows        columns  classes (0: regression)  rounds  depth
SHAPES = {
    "cpu_tall": (1_000_000, 28, 2, 100, 8),
    "cpu_wide": (50_000, 500, 2, 50, 6),
    "cpu_multi": (200_000, 54, 7, 30, 8),
    "cpu_small": (5_000, 20, 0, 200, 6),
    "gpu_tall": (10_000_000, 28, 2, 500, 8),
    "gpu_wide": (400_000, 2_000, 2, 100, 8),
    "gpu_multi": (580_000, 54, 7, 100, 8),
    "gpu_medium": (500_000, 90, 2, 500, 8),
    "lossguide": (34_000_000, 100, 0, 100, 9),
    "symmetric": (500_000, 90, 2, 500, 8),
    "deep_18": (30_000, 9, 7, 1_000, 18),
    "deep_20": (30_000, 9, 7, 1_000, 20),
    "tiny": (32, 10, 2, 3, 6),
}

SETTINGS: dict[str, dict[str, Any]] = {
    name: {
        "n_estimators": rounds,
        "max_depth": depth,
        "learning_rate": 0.1,
        "max_bin": 256,
        "reg_lambda": 1.0,
        "min_child_weight": 1.0,
    }
    for name, (_, _, _, rounds, depth) in SHAPES.items()
}
SETTINGS["symmetric"].update(grow_policy="symmetric")
SETTINGS["lossguide"].update(
    grow_policy="lossguide",
    max_leaves=511,
    max_bin=63,
    min_data_in_leaf=30_000,
    reg_lambda=3.0,
    learning_rate=0.09,
)


def scaled(count: int, scale: float, least: int) -> int:
    return min(count, least) if count * scale < least else round(count * scale)


def settings(name: str, scale: float = 1) -> dict[str, Any]:
    """The workload's settings, with its rounds and leaf size shrunk as its rows are."""
    counts = {"n_estimators", "min_data_in_leaf"}
    return {k: scaled(v, scale, 3) if k in counts else v for k, v in SETTINGS[name].items()}


def _normals(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Each block after the first has a generator of its own, so that threads can share them."""
    cells = np.empty(rows * columns, np.float32)
    blocks = np.split(cells, range(2**27, len(cells), 2**27))

    def fill(block: np.ndarray, source: np.random.Generator) -> None:
        source.standard_normal(dtype=np.float32, out=block)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, blocks, [rng, *rng.spawn(len(blocks) - 1)]))
    return cells.reshape(rows, columns)


def _signal(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Smooth main effects and pairwise interactions, scaled to unit variance."""
    draws = [(rng.integers(X.shape[1], size=3), np.float32(rng.normal())) for _ in range(12)]

    def term(draw: tuple[np.ndarray, np.float32]) -> np.ndarray:
        (a, b, c), weight = draw
        return np.asarray(weight * (np.sin(2 * X[:, a]) + X[:, b] * np.tanh(X[:, c])))

    with ThreadPoolExecutor() as pool:
        total = sum(pool.map(term, draws), np.zeros(len(X), np.float32))
    return total / total.std()


def make(name: str, seed: int = 0, scale: float = 1) -> Split:
    rows, columns, classes, _, _ = SHAPES[name]
    rows = scaled(rows, scale, 500)
    rng = np.random.default_rng(seed)
    total = rows + scaled(TEST_ROWS, scale, 500)
    X = _normals(total, columns, rng)
    if name.startswith("deep"):  # nothing to learn, so trees split until they run out of rows
        X = rng.random(X.shape, dtype=np.float32)
        y = rng.integers(classes, size=total)
    elif classes > 2:  # as in Covertype: ten measurements, the rest indicator columns
        X[:, 10:] = X[:, 10:] > 1.2
        scores = np.stack([3 * _signal(X, rng) for _ in range(classes)], axis=1)
        y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    elif classes == 2:
        y = 3 * _signal(X, rng) + rng.logistic(size=total) > 0
    else:
        y = _signal(X, rng) + 0.3 * rng.normal(size=total)
    y = y.astype(np.float32)
    return X[:rows], y[:rows], X[rows:], y[rows:]
