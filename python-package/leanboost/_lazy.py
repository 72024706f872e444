"""Arrays that are made a few rows at a time, from containers that NumPy would have to copy."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._types import Array

# So few rows are converted at once, and need not be counted.
FEW_ROWS = 64
_SCAN_CELLS = 1 << 14


class LazyArray:
    """Stands for an array. A slice of its rows is converted when it is taken."""

    def __init__(
        self, fetch: Callable[[slice], Array], shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._fetch = fetch
        self.shape, self.ndim, self.dtype = shape, len(shape), dtype

    @classmethod
    def of(cls, fetch: Callable[[slice], Array], rows: int) -> "LazyArray":
        """Read every row once, to find the type that the whole array would have."""
        first = fetch(slice(0, 1))
        shape = (rows, *first.shape[1:])
        dtypes = set()
        for part in _scan_slices(shape):
            piece = fetch(part)
            if piece.shape[1:] != shape[1:]:
                raise ValueError(f"the rows differ in shape: {shape[1:]} and {piece.shape[1:]}")
            dtypes.add(piece.dtype)
        alike = len(dtypes) == 1 or all(dtype.kind in "biuf" for dtype in dtypes)
        return cls(fetch, shape, np.result_type(*dtypes) if alike else np.dtype(object))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Array:
        if not isinstance(rows, slice):
            return np.asarray(self)[rows]  # type: ignore[no-any-return]
        return self._fetch(rows).astype(self.dtype, copy=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


Cells: TypeAlias = Array | LazyArray


def columns_of(cells: Cells) -> list[Cells]:
    """Split a matrix, in place."""
    if not isinstance(cells, LazyArray):
        return list(cells.T)

    def column(index: int) -> LazyArray:
        return LazyArray(lambda rows: cells[rows][:, index], cells.shape[:1], cells.dtype)

    return [column(index) for index in range(cells.shape[1])]


def scan(cells: Cells) -> Iterator[Array]:
    """Give every row once, in small pieces."""
    if cells.ndim == 0:
        return iter([np.asarray(cells)])
    return (cells[rows] for rows in _scan_slices(cells.shape))


def in_pieces(
    convert: Callable[[slice, int], _core.Column], rows: int, row_bytes: int, lazily: bool = True
) -> _core.Column:
    """Describe a column that the core has converted as it reads, within the memory limit.

    ``convert(rows, bytes)`` describes some rows, all in one type, and may stop early where text
    passes `bytes`. It holds about `row_bytes` a row.
    """
    if rows <= FEW_ROWS or not lazily:
        return convert(slice(0, rows), 2**63)
    return _core.column_in_pieces(
        lambda begin, end, room: convert(slice(begin, end), room), rows, row_bytes
    )


def _scan_slices(shape: tuple[int, ...]) -> Iterator[slice]:
    step = max(1, _SCAN_CELLS // max(1, int(np.prod(shape[1:]))))
    return (slice(begin, begin + step) for begin in range(0, shape[0], step))
