"""Describes a pandas frame column by column, which needs no pyarrow."""

import re
import sys
import weakref
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from . import _core
from ._columns import (
    OBJECT_BYTES,
    PLAIN_TYPES,
    array_column,
    cell_types,
    is_typed,
    name_text,
    object_column,
    text_column,
    time_column,
)
from ._lazy import FEW_ROWS, LazyArray, in_pieces

_SMALL_CELLS = 4096
# Categories never change, and rows that are predicted one by one share them. By their id().
_dictionaries: dict[int, _core.Column] = {}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def is_frame(data: object) -> bool:
    """Recognise a frame without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def column_names(frame: Any) -> list[str]:
    """Give the names as text; the levels of a MultiIndex are joined by spaces."""
    return [
        name_text(" ".join(map(str, name)) if isinstance(name, tuple) else name)
        for name in frame.columns.tolist()
    ]


def index_columns(table: Any) -> list[str]:
    """Name the columns of an Arrow or polars table, or an Arrow schema, that hold pandas' index."""
    schema = getattr(table, "schema", table)
    names = getattr(schema, "names", ())
    listed: Iterable[Any] = (getattr(schema, "pandas_metadata", None) or {}).get(
        "index_columns", ()
    )
    unnamed = filter(_UNNAMED_INDEX.fullmatch, names() if callable(names) else names)
    return [name for name in (*listed, *unnamed) if isinstance(name, str)]


def as_matrix(frame: Any) -> Any:
    """Give a frame of one type as a matrix, if it is small; else None.

    Taking a small frame column by column would cost far more than copying it.
    """
    if frame.size > _SMALL_CELLS:
        return None
    dtypes = (values.dtype for values in frame._iter_column_arrays())
    first = next(dtypes)
    # A common type could merge large integers.
    alike = isinstance(first, np.dtype) and all(dtype is first for dtype in dtypes)
    return frame.to_numpy() if alike and first in PLAIN_TYPES else None


def frame_columns(
    frame: Any, names: list[str], needed: Container[str] | None
) -> list[_core.Column]:
    """Describe each column. One that is not `needed` is left untouched, and reads as missing."""
    any_unused = needed is not None and not all(name in needed for name in names)
    unused: Any = _core.Column(np.broadcast_to(np.nan, len(frame))) if any_unused else None
    # A Series for each column would cost more than predicting a row does.
    return [
        _values_column(values, f"column {name!r}") if needed is None or name in needed else unused
        for name, values in zip(names, frame._iter_column_arrays(), strict=True)
    ]


def series_column(series: Any, what: str, lazily: bool = True) -> _core.Column:
    """Describe a Series or an Index, in place or else in pieces. `what` names it in messages."""
    plain = isinstance(series.dtype, np.dtype)
    return _values_column(series.to_numpy() if plain else series.array, what, lazily)


def _values_column(array: Any, what: str, lazily: bool = True) -> _core.Column:
    dtype = array.dtype
    if isinstance(dtype, np.dtype):
        describe = _object_column if dtype.kind == "O" else array_column
        return describe(np.asarray(array), what, lazily)
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype):
        return _category_column(array, what)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return time_column(
            array.asi8.view(f"M8[{dtype.unit}]"), zoned=not _core.is_utc(str(dtype.tz))
        )
    if isinstance(dtype, pd.PeriodDtype):
        return _core.period_column(array.asi8, array.freqstr)
    if isinstance(dtype, pd.IntervalDtype):
        left, right = (series_column(end, what, False) for end in (array.left, array.right))
        return _core.interval_column(left, right, array.closed_left, array.closed_right)
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        return _core.Column(array._data, array._mask)  # whatever is public makes copies
    if isinstance(dtype, pd.SparseDtype) and _has_plain_fill(dtype):
        fill = float(dtype.fill_value)
        return _core.sparse_column(array.sp_index.indices, array.sp_values, fill, len(array))
    if (chunks := _arrow_chunks(array)) is not None:
        whole = (
            chunks if lazily or chunks.num_chunks < 2 else type(chunks)([chunks.combine_chunks()])
        )
        return _core.arrow_column(whole.__arrow_c_stream__())
    objects = LazyArray(lambda rows: np.asarray(array[rows], object), array.shape, np.dtype(object))
    if isinstance(dtype, pd.StringDtype):
        return text_column(objects, lazily)
    return array_column(objects, what, lazily)


def _object_column(cells: Any, what: str, lazily: bool) -> _core.Column:
    import pandas as pd

    kinds = cell_types(cells)
    if kinds not in ({pd.Period}, {pd.Interval}):
        return object_column(cells, kinds, what, lazily)
    dtype = pd.array([next(cell for cell in cells if type(cell) in kinds)]).dtype
    if kinds == {pd.Interval} and dtype.subtype.kind in "iu":
        dtype = pd.IntervalDtype(float, dtype.closed)  # which can be missing

    def convert(rows: slice, _: int) -> _core.Column:
        return series_column(pd.Index(cells[rows], dtype=dtype), what, False)

    return in_pieces(convert, len(cells), OBJECT_BYTES, lazily)


def _has_plain_fill(dtype: Any) -> bool:
    fill = dtype.fill_value
    is_number = isinstance(fill, int | float | np.number | np.bool_)
    return dtype.subtype in PLAIN_TYPES and is_number and not abs(float(fill)) > 2**53


def _arrow_chunks(array: Any) -> Any:
    """Give the Arrow data behind an array, if there is some and the core reads its type."""
    import pandas as pd

    if not isinstance(array, pd.arrays.ArrowExtensionArray):
        return None
    chunks = array.__arrow_array__()
    as_objects = "binary" in str(chunks.type) or re.match("decimal(?!128)", str(chunks.type))
    return None if as_objects or not hasattr(chunks, "__arrow_c_stream__") else chunks


def _category_column(array: Any, what: str) -> _core.Column:
    """Describe codes in place, with the categories in place too or with those that a piece uses."""
    codes, categories = array.codes, array.categories
    if (known := _dictionaries.get(id(categories))) is not None:
        return _core.coded_column(_core.Column(codes), known, bool(array.ordered))
    of_objects = categories.dtype == object or (
        categories.dtype.kind == "O" and getattr(categories.dtype, "storage", None) == "python"
    )

    def coded(cells: Any, values: Any) -> _core.Column:
        if not of_objects:
            dictionary = series_column(values, what, False)
        elif kinds and is_typed(kinds):
            dictionary = object_column(values.to_numpy(), kinds, what, False)
        else:
            dictionary = text_column(values.to_numpy())
        if values is categories and len(codes) <= FEW_ROWS:
            _dictionaries[id(categories)] = dictionary
            weakref.finalize(categories, _dictionaries.pop, id(categories), None)
        return _core.coded_column(_core.Column(cells), dictionary, bool(array.ordered))

    def convert(rows: slice, _: int) -> _core.Column:
        cells = codes[rows]
        if len(categories) <= len(cells):
            return coded(cells, categories)
        used, places = np.unique(cells, return_inverse=True)
        present = used[used >= 0]
        return coded(places - (len(used) - len(present)), categories.take(present))

    # One string makes them all text, which spares looking at the others.
    of_text = not of_objects or (len(categories) > 0 and isinstance(categories[0], str))
    kinds: set[type] = {str} if of_text else cell_types(categories.to_numpy())
    if not of_objects or array.ordered or len(categories) <= 4 * FEW_ROWS:
        return coded(codes, categories)
    return in_pieces(convert, len(codes), 2 * OBJECT_BYTES)
