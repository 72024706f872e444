"""Describes a pandas frame column by column, which needs no pyarrow."""

import sys
from collections.abc import Container
from typing import Any

import numpy as np

from . import _core
from ._columns import array_column, coded_column


def is_frame(data: object) -> bool:
    """Recognise a frame without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def column_names(frame: Any) -> list[str]:
    """Give the names as text; the levels of a MultiIndex are joined by spaces."""
    return [
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns
    ]


def is_sparse(frame: Any) -> bool:
    """Say whether every column is sparse numbers that leave out zeros."""
    import pandas as pd

    def leaves_out_zeros(dtype: Any) -> bool:
        return isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0

    # A matrix has one type, and a common one could merge large integers.
    types = set(frame.dtypes)
    return len(types) == 1 and all(map(leaves_out_zeros, types))


def frame_columns(
    frame: Any, names: list[str], needed: Container[str] | None
) -> list[_core.Column]:
    """Describe each column. One that is not `needed` is left untouched, and reads as missing."""
    unused = _core.Column(np.broadcast_to(np.nan, len(frame)))
    return [
        _series_column(series, f"column {name!r}") if needed is None or name in needed else unused
        for name, (_, series) in zip(names, frame.items(), strict=True)
    ]


def _series_column(series: Any, what: str) -> _core.Column:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return array_column(series.to_numpy(), what)
    if isinstance(dtype, pd.CategoricalDtype):
        return coded_column(series.array.codes, dtype.categories.tolist())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return array_column(series.dt.tz_convert(None).to_numpy(), what)
    if isinstance(dtype, pd.PeriodDtype):
        return array_column(series.dt.start_time.to_numpy(), what)
    if dtype.kind in "biuf":
        cells = series.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _core.Column(cells, series.isna().to_numpy())
    if isinstance(dtype, pd.StringDtype | pd.IntervalDtype):
        codes, levels = series.factorize()
        return coded_column(codes.astype(np.int32), levels.tolist())
    if isinstance(dtype, pd.ArrowDtype):
        return _arrow_column(series, what)
    return array_column(series.to_numpy(dtype=object), what)


def _arrow_column(series: Any, what: str) -> _core.Column:
    import pyarrow as pa

    cells = pa.array(series.array)
    if pa.types.is_dictionary(cells.type):
        codes, levels = series.factorize()
        return coded_column(codes.astype(np.int32), levels.tolist())
    return array_column(cells.to_numpy(zero_copy_only=False), what)
