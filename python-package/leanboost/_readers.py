"""What the readers behind a Source share. Only they import pyarrow."""

import abc
from collections.abc import Container, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from ._pandas import index_columns
from ._types import Array
from .errors import InvalidArgumentError


class Piece(NamedTuple):
    """Some rows, where they came from, and all that the reader holds while they are in use."""

    rows: Any
    origin: str
    held_bytes: int


class Reader(abc.ABC):
    """Gives the same rows in the same order, pass after pass."""

    notices_changes: ClassVar[bool]  # if not, the core compares the passes
    schema: Any
    rows: int
    named: bool = True
    spelt: Sequence[str] = ()  # columns of integers that were text

    @abc.abstractmethod
    def pieces(self, names: list[str], room: int, spill_dir: str | None) -> Iterator[Piece]:
        """Make one pass over the named columns, holding about `room` bytes."""

    @abc.abstractmethod
    def read_ahead(self, names: list[str]) -> tuple[int, int]:
        """Give the least room that such a pass needs, and the most that it has a use for."""

    def take(self, names: list[str], rows: Array) -> Any:
        """Read the listed rows into a table."""
        order = np.argsort(rows, kind="stable")
        wanted = rows[order]
        fields = map(self.schema.field, names)
        schema = pa.schema([(f.name, "string" if is_text(f.type) else f.type) for f in fields])
        parts, first = [schema.empty_table()], 0
        for piece in self.pieces(names, self.read_ahead(names)[1], None):
            begin, end = np.searchsorted(wanted, [first, first + piece.rows.num_rows])
            if begin < end:
                parts.append(pa.table(piece.rows).cast(schema).take(wanted[begin:end] - first))
            first += piece.rows.num_rows
        return pa.concat_tables(parts).take(np.argsort(order))


class CommonSchema:
    """The columns that every file or batch must have, in types that hold all their values."""

    def __init__(self, features: list[str] | None, targets: list[str]) -> None:
        self._every_column = features is None
        self._required = [*(features or ()), *targets]
        self._first: str | None = None
        self._types: dict[str, tuple[Any, str]] = {}  # each with where it was seen
        self._only_missing: set[str] = set()  # whose types so far may be an accident

    def add(self, schema: Any, origin: str, empty: Container[str]) -> None:
        """Check one more schema, whose `empty` columns have no values."""
        names = self._required
        if self._every_column:
            index = index_columns(schema)
            names = [name for name in schema.names if name not in index]
            names = list(dict.fromkeys([*self._types, *names, *self._required]))
        for name in names:
            places = schema.get_all_field_indices(name)
            if len(places) != 1:
                fault = "more than one" if places else "no"
                raise InvalidArgumentError(f"{origin} has {fault} column {name!r}")
            if self._first is not None and name not in self._types:
                raise InvalidArgumentError(
                    f"{origin} has a column {name!r}, which {self._first} lacks; "
                    "name the ones to read in columns"
                )
            self._add_type(name, schema.field(places[0]).type, origin, name in empty)
        self._first = self._first or origin

    def schema(self) -> Any:
        """Give the columns seen so far."""
        return pa.schema([(name, kind) for name, (kind, _) in self._types.items()])

    def conform(self, rows: Any) -> Any:
        """Give a table's or a batch's columns the common types."""
        for index, field in enumerate(rows.schema):
            kind = self._types[field.name][0]
            if _meaning(field.type) != _meaning(kind):
                cells = rows.column(index)
                empty = cells.null_count == len(cells)
                cells = pa.nulls(len(cells)) if empty else cells.cast(kind, safe=False)
                rows = rows.set_column(index, field.name, cells)
        return rows

    def _add_type(self, name: str, kind: Any, origin: str, empty: bool) -> None:
        empty = empty or pa.types.is_null(kind)
        known, seen_in = self._types.get(name, (pa.null(), origin))
        if pa.types.is_null(known):
            self._types[name] = kind, origin
            if empty:
                self._only_missing.add(name)
                return
        elif (wider := _common_type(known, kind)) is not None:
            self._types[name] = wider, seen_in
        elif not empty and name in self._only_missing:
            self._types[name] = kind, origin
        elif not empty:
            raise InvalidArgumentError(
                f"column {name!r} is {kind} in {origin}, but {known} in {seen_in}"
            )
        if not empty:
            self._only_missing.discard(name)


def is_text(kind: Any) -> bool:
    """Say whether a type holds strings, in any of Arrow's layouts."""
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _meaning(kind: Any) -> Any:
    """Leave out of a type what is only a choice of layout."""
    if is_text(kind):
        return "text"
    if not pa.types.is_dictionary(kind):
        return kind
    return "levels", "numbers" if _is_number(kind.value_type) else kind.value_type


def _is_number(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _common_type(one: Any, other: Any) -> Any:
    """Give the type that joining two columns would, or None if they hold different things."""
    if _meaning(one) == _meaning(other):
        return one
    if _is_number(one) and _is_number(other):
        if pa.types.is_decimal(one) or pa.types.is_decimal(other):
            return pa.float64()
        return pa.from_numpy_dtype(np.result_type(one.to_pandas_dtype(), other.to_pandas_dtype()))
    if not (pa.types.is_temporal(one) and pa.types.is_temporal(other)):
        return None
    try:
        both = [pa.schema([("", kind)]) for kind in (one, other)]
        return pa.unify_schemas(both, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None
