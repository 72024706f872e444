"""One table in each container, and what fitting and predicting on it add to the resident set."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse
import workloads
from measure import watch_memory

import leanboost as lb

LIMIT = 100e6
NAMES = (
    "NumPy", "CSR", "pandas", "pandas of objects", "pandas, nullable", "pandas, sparse",
    "pandas, categorical", "polars", "Arrow", "batches", "Parquet",
)  # fmt: skip


def contained(name: str, numbers: np.ndarray, folder: str) -> Any:
    """Give the numbers and, where the container can hold one, a column of many text ids."""
    if name in ("NumPy", "CSR"):
        return numbers if name == "NumPy" else scipy.sparse.csr_array(numbers)
    frame = pd.DataFrame(numbers).add_prefix("x")
    kinds = {"pandas, nullable": "Float64", "pandas, sparse": pd.SparseDtype(float, 0)}
    frame = frame.astype(kinds.get(name, float))
    ids = pd.Series(np.random.default_rng(1).integers(len(frame), size=len(frame))).astype(str)
    kinds = {"pandas of objects": object, "pandas, categorical": "category"}
    frame["id"] = ("user " + ids).astype(kinds.get(name, str))
    if name.startswith("pandas"):
        return frame
    table = pa.table(frame)
    if name == "Parquet":
        frame.to_parquet(Path(folder, "table.parquet"))
        return lb.scan_parquet(folder)
    if name == "batches":
        return lb.scan_batches(table.to_batches(20_000))
    return pl.from_arrow(table) if name == "polars" else table


def growth(name: str, scale: float) -> dict[str, int]:
    """Give the bytes of each call, without those of the predictions."""
    rng = np.random.default_rng(0)
    numbers = np.maximum(rng.normal(size=(workloads.scaled(1_000_000, scale, 500), 20)), 0)
    y = numbers[:, 0] - numbers[:, 1]
    lb.LeanBoostRegressor(n_estimators=1).fit(numbers[:9], y[:9])  # a warm-up
    model = lb.LeanBoostRegressor(n_estimators=3, memory_limit=int(LIMIT))
    with tempfile.TemporaryDirectory() as folder:
        X = contained(name, numbers, folder)
        with watch_memory("cpu") as fitting:
            model.fit(X, y)
        with watch_memory("cpu") as predicting:
            result = model.predict(X)
    return {"fit": fitting.host, "predict": max(predicting.host - result.nbytes, 0)}
