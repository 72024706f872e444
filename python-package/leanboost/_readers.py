"""What the readers behind a Source share. Only they import pyarrow."""

import abc
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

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

    @abc.abstractmethod
    def pieces(self, names: list[str]) -> Iterator[Piece]:
        """Make one pass over the named columns."""

    @abc.abstractmethod
    def read_ahead(self, names: list[str]) -> int:
        """Give the bytes that such a pass is expected to hold."""

    def take(self, names: list[str], rows: Array) -> Any:
        """Read the listed rows into a table."""
        order = np.argsort(rows, kind="stable")
        wanted = rows[order]
        fields = map(self.schema.field, names)
        schema = pa.schema([(f.name, "string" if is_text(f.type) else f.type) for f in fields])
        parts, first = [schema.empty_table()], 0
        for piece in self.pieces(names):
            begin, end = np.searchsorted(wanted, [first, first + piece.rows.num_rows])
            if begin < end:
                parts.append(pa.table(piece.rows).cast(schema).take(wanted[begin:end] - first))
            first += piece.rows.num_rows
        return pa.concat_tables(parts).take(np.argsort(order))


class CommonSchema:
    """The columns that every file or batch must have, with the types that they first had."""

    def __init__(self, features: list[str] | None, targets: list[str]) -> None:
        self._every_column = features is None
        self._required = [*(features or ()), *targets]
        self._first: str | None = None
        self._types: dict[str, tuple[Any, str]] = {}  # each with where it was seen

    def add(self, schema: Any, origin: str, unused: Iterable[str] = ()) -> None:
        """Check one more schema. Its `unused` columns count only if they were named."""
        names = self._required
        if self._every_column:
            names = [name for name in schema.names if name not in unused]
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
            self._add_type(name, schema.field(places[0]).type, origin)
        self._first = self._first or origin

    def schema(self) -> Any:
        """Give the columns seen so far."""
        return pa.schema([(name, kind) for name, (kind, _) in self._types.items()])

    def _add_type(self, name: str, kind: Any, origin: str) -> None:
        known, seen_in = self._types.get(name, (pa.null(), origin))
        if pa.types.is_null(known):
            self._types[name] = kind, origin
        elif not (pa.types.is_null(kind) or _meaning(kind) == _meaning(known)):
            raise InvalidArgumentError(
                f"column {name!r} is {kind} in {origin}, but {known} in {seen_in}"
            )


def is_text(kind: Any) -> bool:
    """Say whether a type holds strings, in any of Arrow's layouts."""
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _meaning(kind: Any) -> Any:
    """Leave out of a type what is only a choice of layout."""
    if is_text(kind):
        return "text"
    return ("levels", kind.value_type) if pa.types.is_dictionary(kind) else kind
