"""Describes a pandas frame column by column, which needs no pyarrow."""

import sys
from collections.abc import Container
from typing import Any

import numpy as np

from . import _core
from ._columns import PLAIN_TYPES, array_column, coded_column

_SMALL_CELLS = 4096


def is_frame(data: object) -> bool:
    """Recognise a frame without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def column_names(frame: Any) -> list[str]:
    """Give the names as text; the levels of a MultiIndex are joined by spaces."""
    return [
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        for name in frame.columns.tolist()
    ]


def as_matrix(frame: Any) -> Any:
    """Give a frame of one type as a matrix, if it is sparse or small; else None.

    Taking a small frame column by column would cost far more than copying it.
    """
    import pandas as pd

    dtype, *others = set(frame.dtypes.tolist())
    if others:  # a common type could merge large integers
        return None
    if isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0:
        return frame.sparse.to_coo()
    return frame.to_numpy() if dtype in PLAIN_TYPES and frame.size <= _SMALL_CELLS else None


def frame_columns(
    frame: Any, names: list[str], needed: Container[str] | None
) -> list[_core.Column]:
    """Describe each column. One that is not `needed` is left untouched, and reads as missing."""
    unused = _core.Column(np.broadcast_to(np.nan, len(frame)))
    return [
        series_column(series, f"column {name!r}") if needed is None or name in needed else unused
        for name, (_, series) in zip(names, frame.items(), strict=True)
    ]


def series_column(series: Any, what: str) -> _core.Column:
    """Describe one column, in place if its type allows. `what` names it in messages."""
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
