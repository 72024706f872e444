"""Seeded tables of everyday columns: skewed, correlated, partly discrete, with gaps."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

QUERY_ROWS = 120


@dataclasses.dataclass(frozen=True)
class Table:
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    weights: np.ndarray | None = None

    @property
    def categories(self) -> list[str]:
        return list(self.X.select_dtypes("category")) if isinstance(self.X, pd.DataFrame) else []


@dataclasses.dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    container: str = "matrix"  # or frame, levels, one-hot, sparse
    target: str = "number"  # see _labels
    outputs: int = 1
    weighted: bool = False

    def make(self, seed: int, scale: float) -> Table:
        rng = np.random.default_rng([seed, self.rows, self.columns])
        rows = max(2, round(self.rows * scale / QUERY_ROWS)) * QUERY_ROWS
        rows = self.rows if scale == 1 else rows
        total = rows + 200 * QUERY_ROWS // (10 if self.columns > 5000 else 1)
        if self.container in ("one-hot", "sparse"):
            X, signals = _sparse(rng, total, self.columns, self.container == "one-hot")
        else:
            X, signals = _dense(rng, total, self.columns, self.outputs)
        if self.container in ("frame", "levels"):
            X = pd.DataFrame(X).add_prefix("x")
        for index in range(10 if self.container == "levels" else 0):
            levels = round(20 * 150 ** (index / 9))
            codes = (levels * rng.random(total) ** 2).astype(int)
            X[f"c{index}"] = pd.Categorical.from_codes(codes, [f"l{i}" for i in range(levels)])
            signals += rng.normal(size=levels)[codes, None] / 4
        y = _labels(rng, signals / signals.std(), self.target)
        weights = rng.lognormal(sigma=2, size=rows) if self.weighted else None
        return Table(X[:rows], y[:rows], X[rows:], y[rows:], weights)


def read(path: Path) -> Table:
    """Read a table as defaults.py describes them."""
    X = pd.read_parquet(path)
    y, test = X.pop("target").to_numpy(), X.pop("is_test").to_numpy()
    return Table(X[~test], y[~test], X[test], y[test])


def _dense(rng: np.random.Generator, rows: int, columns: int, outputs: int) -> tuple[Any, Any]:
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    X[:, 1:] += 0.6 * X[:, :-1]
    signals = np.zeros((rows, outputs))
    shared = np.zeros((rows, 12))
    for term in shared.T:
        a, b, c = rng.integers(min(columns, 40), size=3)
        term += np.sin(1.5 * X[:, a]) + X[:, b] * np.tanh(X[:, c]) / 2 + X[:, c] / 2
    signals += shared @ rng.normal(size=(12, outputs))
    X[:, 1::4] = np.exp(X[:, 1::4])
    X[:, 2::4] = np.round(3 * X[:, 2::4])
    X[:, 7::8] = X[:, 7::8] > 0.5
    X[:, ::5][rng.random(X[:, ::5].shape) < 0.1] = np.nan
    return X, signals


def _sparse(rng: np.random.Generator, rows: int, columns: int, ones: bool) -> tuple[Any, Any]:
    """One cell in each of 20 bands of columns, the first of a band being the likeliest."""
    band = columns // 20
    indices = (band * rng.random((rows, 20)) ** 2).astype(np.int32)
    indices += band * np.arange(20, dtype=np.int32)
    values = np.ones((rows, 20)) if ones else rng.lognormal(size=(rows, 20))
    signal = (rng.normal(size=columns)[indices] * np.log1p(values)).sum(axis=1, keepdims=True)
    offsets = np.arange(0, 20 * rows + 1, 20, dtype=np.int32)
    cells = values.astype(np.float32).ravel(), indices.ravel(), offsets
    return scipy.sparse.csr_matrix(cells, (rows, columns)), signal


def _labels(rng: np.random.Generator, signals: np.ndarray, target: str) -> np.ndarray:
    signal, rows = signals[:, 0], len(signals)
    labels = {
        "number": lambda: signal + 0.5 * rng.normal(size=rows),
        "numbers": lambda: signals + 0.5 * rng.normal(size=signals.shape),
        "binary": lambda: 2 * signal + rng.logistic(size=rows) > 0,
        "rare": lambda: 2 * signal + rng.logistic(size=rows) > 6,
        "classes": lambda: (3 * signals + rng.gumbel(size=signals.shape)).argmax(axis=1),
        "count": lambda: rng.poisson(np.exp(signal / 2)),
        "claims": lambda: rng.gamma(rng.poisson(np.exp(signal / 2 - 1)), 2),
        "time": lambda: np.exp(signal / 2) * rng.weibull(2, size=rows) + 1e-3,
        "grade": lambda: np.digitize(signal + rng.normal(size=rows), [0, 1, 1.8, 2.6]),
    }
    return np.asarray(labels[target](), dtype=np.float32)
