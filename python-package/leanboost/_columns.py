"""Describes a one-dimensional NumPy array of any type as a column."""

import datetime
import decimal
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._types import Array
from .errors import InvalidArgumentError

# The types that the core reads as they are.
PLAIN_TYPES = frozenset(map(np.dtype, "?bhilqBHILQefd"))

_SECONDS_PER_UNIT = {"W": 604_800, "D": 86_400, "h": 3_600, "m": 60}
_UNITS_PER_SECOND = {
    unit: 1000**i for i, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}
_WHOLE = (numbers.Integral, np.bool_)
_NUMBERS = (numbers.Real, decimal.Decimal, np.bool_)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_EPOCH = datetime.datetime(1970, 1, 1)


def array_column(cells: Array, what: str) -> _core.Column:
    """Describe the cells, in place if their type allows. `what` names them in messages."""
    mask = None
    if isinstance(cells, np.ma.MaskedArray):
        cells, mask = cells.data, np.ma.getmaskarray(cells)
    if cells.dtype.kind in "OUST":
        return _object_column(cells, mask, what)
    if cells.dtype.kind in "Mm":
        return _time_column(cells, mask)
    return _core.Column(cells.astype(plain_type(cells.dtype, what), copy=False), mask)


def plain_type(dtype: np.dtype[Any], what: str) -> np.dtype[Any]:
    """Give the nearest type of numbers that the core reads."""
    if dtype.kind == "c":
        raise InvalidArgumentError(f"Complex data not supported, but {what} has type {dtype}")
    if dtype.kind not in "biuf":
        raise TypeError(f"{what} has type {dtype}, which cannot be read as numbers")
    native = dtype.newbyteorder("=")
    return native if native in PLAIN_TYPES else np.dtype(np.float64)


def coded_column(codes: Array, levels: Sequence[Any], mask: Array | None = None) -> _core.Column:
    """Describe codes into `levels`; a code outside them is missing."""
    texts = [None if is_missing(level) else level_text(level) for level in levels]
    return _core.Column(codes, mask, texts)


def factorize(cells: Array) -> tuple[Array, list[Any]]:
    """Give a code per cell, and the distinct values in order of appearance."""
    codes: dict[Any, int] = {}
    coded = (codes.setdefault(cell, len(codes)) for cell in cells)
    return np.fromiter(coded, np.int32, len(cells)), list(codes)


def level_text(level: Any) -> str:
    """Write a level as the core does, so that 1, 1.0 and "1" are one level in any container."""
    if isinstance(level, str):
        return level.encode(errors="backslashreplace").decode()  # lone surrogates are not UTF-8
    if isinstance(level, bytes):
        return level.decode(errors="backslashreplace")
    if isinstance(level, bool | np.bool_):
        return "true" if level else "false"
    if isinstance(level, float | np.floating):
        return str(int(level)) if level.is_integer() else repr(float(level))
    return str(level)


def is_missing(cell: Any) -> bool:
    """Recognise None, NaN, NaT and pandas' NA, the last without importing pandas."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def _time_column(cells: Array, mask: Array | None) -> _core.Column:
    unit, count = np.datetime_data(cells.dtype)
    if unit in ("Y", "M"):  # of no fixed length
        cells, unit, count = cells.astype(f"{cells.dtype.kind}8[s]"), "s", 1
    tick = (count * _SECONDS_PER_UNIT.get(unit, 1), _UNITS_PER_SECOND.get(unit, 1))
    return _core.Column(cells.astype(cells.dtype.newbyteorder("="), copy=False), mask, tick=tick)


def _object_column(cells: Array, mask: Array | None, what: str) -> _core.Column:
    """Read numbers as numbers and times as times; one string makes every value a level."""
    if cells.dtype.kind == "O":
        for kind in set(map(type, cells)):
            known = issubclass(kind, (str, bytes, type(None), *_NUMBERS, *_TIMES))
            if not known and kind.__name__ != "NAType":
                raise TypeError(
                    f"{what} holds a {kind.__name__}, but each cell of this argument must be "
                    "a string, a date, a time or a number"
                )
    codes, distinct = factorize(cells)
    if any(isinstance(value, str | bytes) for value in distinct):
        return coded_column(codes, distinct, mask)
    absent = np.array([is_missing(value) for value in distinct], dtype=bool)
    mask = absent[codes] if mask is None else absent[codes] | mask
    values = [0 if gone else as_number(value) for value, gone in zip(distinct, absent, strict=True)]
    fit = all(isinstance(value, int) and -(2**63) <= value < 2**63 for value in values)
    return _core.Column(np.array(values, dtype=np.int64 if fit else np.float64)[codes], mask)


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
