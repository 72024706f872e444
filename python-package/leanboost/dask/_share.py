"""One worker's partitions of a set, as the core takes them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core, _pandas
from .._columns import factorize
from .._tables import as_table, header_of
from .._targets import Targets, label_array
from .._types import Array, Settings
from ..errors import InvalidArgumentError
from ._collectives import Collectives


@dataclasses.dataclass(frozen=True)
class Partition:
    """A partition that has rows. A piece is one of the partitions that a worker's task is given."""

    place: int  # among all those of its set
    first: int  # its first row's number, over all workers
    rows: int
    piece: int
    # For each field of Targets, the pieces that hold these rows, and where in each they are.
    targets: dict[str, list[tuple[int, slice]]]


@dataclasses.dataclass(frozen=True)
class SharedTargets(Targets):
    """A worker's targets."""

    partitions: tuple[Partition, ...] = ()
    # In the type of all workers' labels: each distinct one, or none if they are numbers.
    all_labels: Array | None = None

    def with_table(
        self,
        table: _core.Table,
        names: tuple[str, str],
        are_classes: bool = False,
        find_classes: bool = False,
        other_labels: Array | None = None,
    ) -> _core.RawData:
        """Join the targets to their rows, and say where those lie among all."""
        raw = super().with_table(table, names, are_classes, find_classes, self.all_labels)
        _core.set_partitions(raw, [(each.place, each.rows) for each in self.partitions])
        return raw


@dataclasses.dataclass(frozen=True)
class Share:
    """The partitions of one set that lie on one worker, in order. There may be none."""

    own: tuple[Partition, ...]
    all_rows: int
    fields: tuple[str, ...]
    columns: int
    frame_names: list[str] | None
    names: Sequence[str] | None
    types: Sequence[str | None] | None
    reading: Settings

    @property
    def rows(self) -> int:
        """The rows on this worker."""
        return sum(each.rows for each in self.own)

    def rows_from(
        self, pieces: Sequence[Any], collectives: Collectives
    ) -> tuple[_core.Table, SharedTargets]:
        """Describe the features where they lie, and join the targets."""
        tables = [self._table(pieces[each.piece]) for each in self.own]
        header = header_of(self.frame_names if self.names is None else self.names, self.types)
        targets = {field: self._joined(field, pieces, collectives) for field in self.fields}
        labels = targets.get("label")
        if labels is not None and labels.dtype.kind not in "biuf":
            distinct = np.fromiter(factorize(np.ma.getdata(labels).ravel())[1], dtype=object)
            labels = np.concatenate(collectives.share(distinct.astype(labels.dtype)))
        elif labels is not None:
            labels = labels[:0].copy()
        shared = SharedTargets(**targets, partitions=self.own, all_labels=labels)
        table = _core.joined_table(tables, self.columns, header)
        table.read_as(self.reading)
        return table, shared

    def _table(self, piece: Any) -> _core.Table:
        names = _pandas.column_names(piece) if _pandas.is_frame(piece) else None
        if names != self.frame_names:
            raise InvalidArgumentError(
                f"a partition has the columns {names}, but its collection has {self.frame_names}"
            )
        return as_table(piece)

    def _joined(self, field: str, pieces: Sequence[Any], collectives: Collectives) -> Array:
        """Give one field of the targets, in the type and the shape that all workers give it."""
        parts = [
            label_array(getattr(pieces[piece], "iloc", pieces[piece])[rows])
            for each in self.own
            for piece, rows in each.targets[field]
        ]
        own = {(part.dtype, part.shape[1:]) for part in parts}
        dtypes, shapes = zip(*set().union(*collectives.share(own)), strict=True)
        if len(set(shapes)) > 1:
            raise InvalidArgumentError(f"the partitions of {field} differ in their columns")
        dtype = np.result_type(*dtypes)
        masked = any(isinstance(part, np.ma.MaskedArray) for part in parts)
        join: Any = np.ma.concatenate if masked else np.concatenate
        joined: Array = join([np.empty((0, *shapes[0]), dtype), *parts])
        return joined
