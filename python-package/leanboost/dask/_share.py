"""One worker's partitions of a set, as the core and the caller's own functions take them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core, _pandas
from .._columns import factorize
from .._custom import TRAINING_SET
from .._tables import as_table, header_of
from .._targets import Targets, label_array
from .._types import Array, Floats
from ..errors import InvalidArgumentError
from ..training import Run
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
        return _core.joined_table(tables, self.columns, header), shared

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


class WholeTrainer:
    """Shows the caller's objective and metrics all workers' rows, as one process would."""

    def __init__(
        self, trainer: _core.Trainer, run: Run, shares: list[Share], collectives: Collectives
    ) -> None:
        self._trainer = trainer
        self._collectives = collectives
        others = iter(shares[1:])
        evaluated = [shares[0] if data is None else next(others) for _, data in run.evals]
        # A hold-out comes after the other evaluation sets.
        self._shares = dict(enumerate([*evaluated, shares[0]])) | {TRAINING_SET: shares[0]}
        self._targets: dict[tuple[str, int], Floats] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._trainer, name)

    def rows(self, index: int) -> int:
        """Count a set's rows."""
        return self._shares[index].all_rows

    def labels(self, index: int) -> Floats:
        """Give a set's labels."""
        return self._kept("labels", index)

    def weights(self, index: int) -> Floats:
        """Give a set's weights."""
        return self._kept("weights", index)

    def margins(self, index: int, apply_link: bool) -> Floats:
        """Give a set's margins."""
        return self._gathered(index, self._trainer.margins(index, apply_link))

    def step_from(self, gradients: Floats, hessians: Floats, weighted: bool) -> None:
        """Add a round from this worker's part of every row's gradients."""
        own = _row_numbers(self._spans(TRAINING_SET))
        self._trainer.step_from(gradients[:, own], hessians[:, own], weighted)

    def _kept(self, field: str, index: int) -> Floats:
        if (field, index) not in self._targets:
            self._targets[field, index] = self._gathered(
                index, getattr(self._trainer, field)(index)
            )
        return self._targets[field, index].copy()

    def _spans(self, index: int) -> list[tuple[int, int]]:
        return [(each.first, each.first + each.rows) for each in self._shares[index].own]

    def _gathered(self, index: int, own: Floats) -> Floats:
        """Join every worker's [column][row]."""
        parts = self._collectives.share((self._spans(index), own))
        rows = self.rows(index)
        whole = np.empty((sum(values.size for _, values in parts) // rows, rows))
        for spans, values in parts:
            numbers = _row_numbers(spans)
            whole[:, numbers] = values.reshape(len(whole), len(numbers))
        return whole.ravel()


def _row_numbers(spans: list[tuple[int, int]]) -> Array:
    return np.concatenate([np.arange(0), *(np.arange(*span) for span in spans)])
