"""Describes whatever the caller passes as X to the core, in place wherever that can be done."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from . import _core, _pandas
from ._columns import PLAIN_TYPES, array_column, name_text, plain_type
from ._lazy import Cells, LazyArray, columns_of
from ._types import Array, TableLike
from .device import DeviceInput, is_on_device
from .errors import InvalidArgumentError
from .sources import Source

_PIECE_CELLS = 1 << 17
# What converting a sparse matrix to CSR holds for each stored cell, by its format.
_CONVERSION_BYTES = {"coo": 16, "dok": 64}
_IS_CATEGORICAL = {"c": True, "q": False, "float": False, "int": False, "i": False}


class OpenEndedRows(scipy.sparse.csr_array):
    """Rows of a file that does not say its width, so that a model may have more columns."""


def as_table(
    data: TableLike,
    names: Sequence[str] | None = None,
    types: Sequence[str | None] | None = None,
    wanted: _core.Schema | None = None,
) -> _core.Table:
    """Describe `data`. With `wanted`, columns that it does not name are never converted."""
    if isinstance(data, _core.Table):
        return data
    header = None if names is None and types is None else header_of(names, types)
    if type(data) is np.ndarray:
        return _array_table(data, header)
    if _pandas.is_frame(data):
        return _frame_table(data, names, types, wanted)
    if isinstance(data, Source):
        return data._table(header, None if wanted is None else wanted.names)
    if scipy.sparse.issparse(data):
        table = _sparse_table(data, header)
        if isinstance(data, OpenEndedRows):
            table.leave_open_ended()
        return table
    if is_on_device(data):
        array = DeviceInput(data)
        _check_shape(array.shape)
        return array.table(header)
    if hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", (0, 0))) == 2:
        by_name = wanted is not None and wanted.names is not None
        left_out = [] if by_name else _pandas.index_columns(data)
        return _core.arrow_table(data.__arrow_c_stream__(), left_out, header)
    if isinstance(data, str | bytes | os.PathLike):
        raise TypeError(
            "X is a path; open it with Dataset.from_parquet or scan_parquet, or read it"
        )
    if _is_long_list(data):
        return _list_table(data, header)
    cells = host_array(data)
    if cells.ndim == 0 and cells.dtype == object:
        raise TypeError(f"X must be an array, a matrix or a frame, not a {type(data).__name__}")
    return _array_table(cells, header)


def marked_types(
    data: Any, types: Sequence[str | None] | None, marked: Sequence[int | str]
) -> list[str | None]:
    """Give `types`, with "c" for the columns that are `marked` by name, position or a mask."""
    names = list(getattr(data, "column_names", getattr(data, "columns", ())))
    count = len(names) or np.shape(data)[1]
    result: list[str | None] = [None] * count if types is None else list(types)
    is_mask = len(marked) == count and np.asarray(marked).dtype == bool
    for column in np.flatnonzero(marked) if is_mask else marked:
        if column not in (names if isinstance(column, str) else range(len(result))):
            raise InvalidArgumentError(f"categorical_feature has {column!r}, which is no column")
        result[names.index(column) if isinstance(column, str) else column] = "c"
    return result


def host_array(data: Any) -> Array:
    """Give a NumPy array, masked if `data` is."""
    if isinstance(data, np.ma.MaskedArray):
        return data
    if is_on_device(data):
        return DeviceInput(data).to_host()
    array: Array = np.asarray(data.toarray() if scipy.sparse.issparse(data) else data)
    if array.dtype.kind in "US" and isinstance(data, list | tuple):
        return np.asarray(data, dtype=object)  # NumPy would write the numbers among them as text
    return array


def take_rows(data: Any, rows: Array) -> Any:
    """Copy some rows, into the same kind of container where there is one."""
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if scipy.sparse.issparse(data):
        return data.tocsr()[rows]
    if hasattr(data, "num_rows"):  # Arrow, or a Source
        return data.take(rows)
    indexable = hasattr(data, "shape") and hasattr(data, "__getitem__")
    return (data if indexable else host_array(data))[rows]


def header_of(names: Sequence[str] | None, types: Sequence[str | None] | None) -> _core.Header:
    """Check the columns' names and types."""
    kinds = [] if types is None else list(types)
    for kind in kinds:
        if kind is not None and kind not in _IS_CATEGORICAL:
            raise InvalidArgumentError(
                f"feature_types has {kind!r}, which is none of {', '.join(_IS_CATEGORICAL)}"
            )
    texts = [] if names is None else list(map(name_text, names))
    return _core.Header(texts, [_IS_CATEGORICAL.get(kind or "") for kind in kinds])


def _check_shape(shape: tuple[int, ...]) -> None:
    # Worded as scikit-learn words them, since its users search for these sentences.
    if len(shape) != 2:
        raise InvalidArgumentError(
            f"X must be a table of rows and columns, but has shape {shape}. Reshape your data: "
            "X.reshape(1, -1) is one row, and X.reshape(-1, 1) one column."
        )
    if shape[1] == 0:
        raise InvalidArgumentError(
            f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )


def _is_long_list(data: Any) -> bool:
    is_list = isinstance(data, list | tuple) and len(data) > 0
    return (
        is_list
        and isinstance(data[0], list | tuple | np.ndarray)
        and len(data) * len(data[0]) > _PIECE_CELLS
    )


def _list_table(rows: Sequence[Any], header: _core.Header | None) -> _core.Table:
    cells = LazyArray.of(lambda part: host_array(rows[part]), len(rows))
    if cells.ndim != 2 or cells.dtype != object:
        return _array_table(cells, header)

    def column(index: int) -> _core.Column:
        def fetch(part: slice) -> Array:
            return np.fromiter((row[index] for row in rows[part]), object)

        return array_column(LazyArray(fetch, (len(rows),), cells.dtype), f"column {index}", True)

    return _core.frame_table(list(map(column, range(cells.shape[1]))), len(rows), header)


def _array_table(cells: Cells, header: _core.Header | None) -> _core.Table:
    _check_shape(cells.shape)
    masked = isinstance(cells, np.ma.MaskedArray)
    if isinstance(cells, np.ndarray) and cells.dtype in PLAIN_TYPES and not masked:
        return _core.matrix_table(cells, header)
    if cells.dtype.kind in "OUSTMm":
        return _table_by_columns(cells, header, True)
    dtype = plain_type(cells.dtype, "X")
    rows, columns = cells.shape
    step = max(1, _PIECE_CELLS // columns)

    def pieces() -> Iterator[_core.Table]:
        for begin in range(0, rows, step):
            piece = cells[begin : begin + step].astype(dtype, copy=False)
            yield (
                _table_by_columns(piece, None, False) if masked else _core.matrix_table(piece, None)
            )

    piece_bytes = 2 * min(step, rows) * columns * dtype.itemsize  # the last, and the next
    return _core.piecewise_table(pieces, (rows, columns), piece_bytes, header)


def _table_by_columns(cells: Cells, header: _core.Header | None, lazily: bool) -> _core.Table:
    columns = [
        array_column(column, f"column {i}", lazily) for i, column in enumerate(columns_of(cells))
    ]
    return _core.frame_table(columns, len(cells), header)


def _sparse_table(matrix: Any, header: _core.Header | None) -> _core.Table:
    _check_shape(matrix.shape)
    in_place = matrix.format in ("csr", "csc") and matrix.dtype in PLAIN_TYPES
    if in_place or matrix.nnz <= _PIECE_CELLS:
        return _compressed_table(matrix, header)
    cell_bytes = _CONVERSION_BYTES.get(matrix.format, 32) + matrix.dtype.itemsize
    copy_bytes = matrix.nnz * cell_bytes + 8 * matrix.shape[0]
    return _core.piecewise_table(
        lambda: [_compressed_table(matrix, None)], matrix.shape, copy_bytes, header
    )


def _compressed_table(matrix: Any, header: _core.Header | None) -> _core.Table:
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    return _core.sparse_table(
        matrix.format == "csr",
        matrix.shape,
        np.ascontiguousarray(matrix.indptr),
        np.ascontiguousarray(matrix.indices),
        np.ascontiguousarray(matrix.data, dtype=plain_type(matrix.dtype, "X")),
        header,
    )


def _frame_table(
    frame: Any,
    names: Sequence[str] | None,
    types: Sequence[str | None] | None,
    wanted: _core.Schema | None,
) -> _core.Table:
    _check_shape(frame.shape)
    own_names = _pandas.column_names(frame)
    if (matrix := _pandas.as_matrix(frame)) is not None:
        return as_table(matrix, own_names if names is None else names, types)
    header = header_of(own_names if names is None else names, types)
    needed = None if wanted is None or names is not None else wanted.names
    columns = _pandas.frame_columns(frame, own_names, None if needed is None else set(needed))
    return _core.frame_table(columns, len(frame), header)
