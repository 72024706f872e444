"""Describes a one-dimensional NumPy array of any type as a column."""

import datetime
import decimal
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import _core
from ._lazy import Cells, in_pieces, scan
from ._types import Array
from .errors import InvalidArgumentError

# The types that the core reads as they are.
PLAIN_TYPES = frozenset(map(np.dtype, "?bhilqBHILQefd"))
# What converting a row of objects is taken to hold. Longer text makes for shorter pieces.
OBJECT_BYTES = 64

_SECONDS_PER_UNIT = {"W": 604_800, "D": 86_400, "h": 3_600, "m": 60}
_UNITS_PER_SECOND = {
    unit: 1000**i for i, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}
_FLAGS = (bool, np.bool_)
_WHOLE = (numbers.Integral, np.bool_)
_MOMENTS = (datetime.date, np.datetime64)
_DURATIONS = (datetime.time, datetime.timedelta, np.timedelta64)
_VALUES = (numbers.Real, decimal.Decimal, np.bool_, *_MOMENTS, *_DURATIONS)
_MISSING_TYPES = ("NoneType", "NAType", "NaTType")
_EPOCH = datetime.datetime(1970, 1, 1)


def array_column(cells: Cells, what: str, lazily: bool = False) -> _core.Column:
    """Describe the cells, in place if their type allows. `what` names them in messages.

    Others are converted now, or with `lazily`, piece by piece as the core reads them.
    """
    kind = cells.dtype.kind
    if kind == "O":
        return object_column(cells, cell_types(cells), what, lazily)
    if kind in "UST":
        return text_column(cells, lazily)
    dtype = _time_type(cells.dtype) if kind in "Mm" else plain_type(cells.dtype, what)

    def convert(rows: slice, _: int) -> _core.Column:
        piece = cells[rows]
        values = np.ma.getdata(piece).astype(dtype, copy=False)
        return (
            time_column(values, mask_of(piece))
            if kind in "Mm"
            else _core.Column(values, mask_of(piece))
        )

    if type(cells) is np.ndarray and cells.dtype == dtype:
        return time_column(cells) if kind in "Mm" else _core.Column(cells)
    return in_pieces(convert, len(cells), 3 * dtype.itemsize, lazily)


def plain_type(dtype: np.dtype[Any], what: str) -> np.dtype[Any]:
    """Give the nearest type of numbers that the core reads."""
    if dtype.kind == "c":
        raise InvalidArgumentError(f"Complex data not supported, but {what} has type {dtype}")
    if dtype.kind not in "biuf":
        raise TypeError(f"{what} has type {dtype}, which cannot be read as numbers")
    native = dtype.newbyteorder("=")
    return native if native in PLAIN_TYPES else np.dtype(np.float64)


def mask_of(cells: Array) -> Array | None:
    """Give the flags of the masked cells, if there are any."""
    mask = np.ma.getmask(cells)
    return None if mask is np.ma.nomask else np.asarray(mask)


def time_column(cells: Array, mask: Array | None = None, zoned: bool = False) -> _core.Column:
    """Describe moments or durations of a fixed unit, in place."""
    unit, count = np.datetime_data(cells.dtype)
    tick = (count * _SECONDS_PER_UNIT.get(unit, 1), _UNITS_PER_SECOND.get(unit, 1))
    kind = _core.ValueKind.moment if cells.dtype.kind == "M" else _core.ValueKind.duration
    return _core.Column(cells, mask, tick, kind, zoned)


def text_column(cells: Cells, lazily: bool = False) -> _core.Column:
    """Describe strings. Any other value among them goes by its label."""

    def convert(rows: slice, room: int) -> _core.Column:
        return _core.text_column(cells[rows].tolist(), room, _label_of)

    return in_pieces(convert, len(cells), OBJECT_BYTES + 2 * cells.dtype.itemsize, lazily)


def labels_column(labels: Sequence[Any]) -> _core.Column:
    """Describe a list of values by their labels."""
    return _core.text_column(list(labels), 2**63, _label_of)


def coded_column(codes: Array, levels: Sequence[Any], mask: Array | None = None) -> _core.Column:
    """Describe codes into `levels`; a code outside them is missing."""
    return _core.coded_column(_core.Column(codes, mask), labels_column(levels), False)


def cell_types(cells: Cells) -> set[type]:
    """Give the types of the objects that are not missing."""
    kinds: set[type] = set()
    for piece in scan(cells):
        kinds.update(map(type, np.ma.compressed(piece)))
    kinds = {kind for kind in kinds if kind.__name__ not in _MISSING_TYPES}
    floats = {kind for kind in kinds if issubclass(kind, float | np.floating)}
    if floats and floats != kinds:
        numbers = (cell for cell in _objects(cells) if type(cell) in floats)
        if all(number != number for number in numbers):
            return kinds - floats
    return kinds


def is_typed(kinds: set[type]) -> bool:
    """Say whether all are numbers, logicals, dates or times."""
    return all(issubclass(kind, _VALUES) for kind in kinds)


def object_column(cells: Cells, kinds: set[type], what: str, lazily: bool) -> _core.Column:
    """Read numbers as numbers and times as times; one string makes every value a level."""
    for kind in kinds:
        if not issubclass(kind, (str, bytes, *_VALUES)):
            raise TypeError(
                f"{what} holds a {kind.__name__}, but each cell of this argument must be "
                "a string, a date, a time or a number"
            )
    if not is_typed(kinds):
        return text_column(cells, lazily)

    def all_are(*bases: type) -> bool:
        return bool(kinds) and all(issubclass(kind, bases) for kind in kinds)

    meaning, zoned = _core.ValueKind.unknown, False
    if all_are(*_FLAGS):
        meaning = _core.ValueKind.logical
    elif all_are(*_DURATIONS):
        meaning = _core.ValueKind.duration
    elif all_are(*_MOMENTS):
        meaning = _core.ValueKind.moment
        first = next((cell for cell in _objects(cells) if not is_missing(cell)), None)
        zoned = isinstance(first, datetime.datetime) and bool(first.utcoffset())
    whole = (
        all_are(*_WHOLE)
        and np.timedelta64 not in kinds
        and all(-(2**63) <= int(cell) < 2**63 for cell in _objects(cells) if type(cell) in kinds)
    )

    def convert(rows: slice, _: int) -> _core.Column:
        codes, distinct = factorize(cells[rows].tolist())
        absent = np.array([is_missing(value) for value in distinct], dtype=bool)
        values = [
            0 if gone else as_number(each) for each, gone in zip(distinct, absent, strict=True)
        ]
        numbers = np.array(values, dtype=np.int64 if whole else np.float64)
        return _core.Column(numbers[codes], absent[codes], kind=meaning, zoned=zoned)

    return in_pieces(convert, len(cells), 3 * OBJECT_BYTES, lazily)


def factorize(cells: Array | list[Any]) -> tuple[Array, list[Any]]:
    """Give a code per cell, and the distinct values in order of appearance."""
    codes: dict[Any, int] = {}
    coded = (codes.setdefault(cell, len(codes)) for cell in cells)
    return np.fromiter(coded, np.int32, len(cells)), list(codes)


def name_text(name: Any) -> str:
    """Give a column's name as text. Lone surrogates are written as escapes, as in a level."""
    text = str(name)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def level_text(level: Any) -> str:
    """Give the label that the core has for a value."""
    return labels_column([level]).first_label() or ""


def is_missing(cell: Any) -> bool:
    """Recognise None, NaN, NaT and pandas' NA, the last without importing pandas."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def as_number(value: Any) -> float:
    """Keep integers exact, and give times as seconds, from 1970 in UTC or from midnight."""
    if isinstance(value, np.datetime64):
        value = value - np.datetime64(0, "s")
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_EPOCH, value)
    if isinstance(value, datetime.datetime):
        value = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or datetime.timedelta())
    if isinstance(value, datetime.date):
        value = value - _EPOCH.date()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return int(value) if isinstance(value, _WHOLE) else float(value)


def _objects(cells: Cells) -> Iterator[Any]:
    return (cell for piece in scan(cells) for cell in np.ma.compressed(piece))


def _time_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if np.datetime_data(dtype)[0] in ("Y", "M"):  # of no fixed length
        return np.dtype(f"{dtype.kind}8[s]")
    return dtype.newbyteorder("=")


def _label_of(cell: Any) -> str | None:
    """Label a cell that is neither a string nor a float. Any other object goes by its own text."""
    if is_missing(cell):
        return None
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if type(cell) is int or not isinstance(cell, _VALUES):
        return str(cell)
    return object_column(np.array([cell], object), {type(cell)}, "a level", False).first_label()
