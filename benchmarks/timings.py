"""What run.py times. Each function runs in a process of its own, on a table saved by `save`."""

import dataclasses
import subprocess
from collections.abc import Callable
from pathlib import Path

import libraries
import numpy as np
from libraries import Run
from measure import Growth, median_seconds, watch_memory
from workloads import Split

PARTS = ("X", "y", "X_test", "y_test")
SHAP_ROWS = 1_000


@dataclasses.dataclass(frozen=True)
class Result:
    seconds: float
    loss: float | None = None
    memory: Growth | None = None


Timing = Callable[[Run, Path, int], Result]


def save(split: Split, folder: Path) -> None:
    for name, array in zip(PARTS, split, strict=True):
        np.save(folder / f"{name}.npy", array)


def _load_and_warm_up(run: Run, folder: Path) -> Split:
    """Load the table, and fit one round so that imports and the GPU's start-up are not timed."""
    X, y, X_test, y_test = (np.load(folder / f"{name}.npy") for name in PARTS)
    brief = dataclasses.replace(run, settings={**run.settings, "n_estimators": 1, "max_depth": 2})
    libraries.fit(brief, X[:500], y[:500])
    return X, y, X_test, y_test


def training(run: Run, folder: Path, repeats: int) -> Result:
    X, y, X_test, y_test = _load_and_warm_up(run, folder)
    latest: list[libraries.Fitted] = []

    def fit() -> None:
        latest.clear()
        latest.append(libraries.fit(run, X, y))

    with watch_memory(run.device) as memory:
        seconds = median_seconds(fit, repeats)
    return Result(seconds, libraries.loss(y_test, latest[0].predict(X_test), run.classes), memory)


def hundred_fits(run: Run, folder: Path, repeats: int) -> Result:
    X, y, _, _ = _load_and_warm_up(run, folder)
    with watch_memory(run.device) as memory:
        seconds = median_seconds(lambda: [libraries.fit(run, X, y) for _ in range(100)], repeats)
    return Result(seconds, memory=memory)


def _fitted(run: Run, folder: Path) -> tuple[libraries.Fitted, np.ndarray]:
    X, y, X_test, _ = _load_and_warm_up(run, folder)
    model = libraries.fit(run, X, y)
    model.predict(X_test[:10])
    return model, X_test


def batch_prediction(run: Run, folder: Path, repeats: int) -> Result:
    model, X_test = _fitted(run, folder)
    return Result(median_seconds(lambda: model.predict(X_test), repeats))


def shap(run: Run, folder: Path, repeats: int) -> Result:
    model, X_test = _fitted(run, folder)
    rows = X_test[: SHAP_ROWS * (20 if run.device == "cuda" else 1)]
    return Result(median_seconds(lambda: model.explain(rows), repeats))


def one_row(run: Run, folder: Path, repeats: int) -> Result:
    model, X_test = _fitted(run, folder)
    rows = [X_test[i : i + 1] for i in range(500)]
    return Result(median_seconds(lambda: [model.predict(row) for row in rows], repeats) / len(rows))


def one_row_in_r(run: Run, folder: Path, repeats: int) -> Result:
    X, y, _, _ = (np.load(folder / f"{name}.npy") for name in PARTS)
    np.column_stack([y, X]).astype(np.float64).tofile(folder / "rows.bin")
    settings = [run.settings[name] for name in ("n_estimators", "max_depth", "learning_rate")]
    arguments = [run.library, folder / "rows.bin", *X.shape, *settings, run.threads, repeats]
    command = ["Rscript", Path(__file__).with_name("one_row.R"), *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Result(float(done.stdout))
