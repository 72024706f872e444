"""Tables that are never in memory whole: they are read in pieces, pass after pass."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _core
from ._types import Array, FilePath
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    from ._readers import Reader

Paths: TypeAlias = FilePath | Sequence[FilePath]
Batches: TypeAlias = Iterable[Any] | Callable[[], Iterable[Any]]
Names: TypeAlias = str | Sequence[str] | None


@dataclasses.dataclass(frozen=True)
class TargetNames:
    """The columns that hold each of a Dataset's targets."""

    label: Names = None
    weight: str | None = None
    base_margin: Names = None
    qid: str | None = None
    label_lower_bound: str | None = None
    label_upper_bound: str | None = None
    offset: Names = None
    holdout_groups: str | None = None

    def __post_init__(self) -> None:
        bounds = [self.label_lower_bound, self.label_upper_bound]
        if bounds != [None, None] and (None in bounds or self.label is not None):
            raise InvalidArgumentError(
                "give both label_lower_bound and label_upper_bound, or else label"
            )
        for field, names in vars(self).items():
            if not (field in ("label", "base_margin", "offset") or isinstance(names, str | None)):
                raise InvalidArgumentError(f"{field} must be the name of a column")

    def columns(self) -> list[str]:
        """Give every name once."""
        lists = (_name_list(names, field) for field, names in vars(self).items())
        return list(dict.fromkeys(name for names in lists for name in names))

    def stored(self) -> _core.StoredTargets:
        """Describe them to the core."""
        bounds = [name for name in (self.label_lower_bound, self.label_upper_bound) if name]
        labels = bounds or _name_list(self.label, "label")
        margins = _name_list(self.base_margin, "base_margin")
        offset = _name_list(self.offset, "offset")
        return _core.StoredTargets(
            labels, bool(bounds), self.weight, margins, self.qid, offset, self.holdout_groups
        )


class Source:
    """A table that is read in pieces each time it is needed. It stands wherever X does.

    :func:`scan_parquet` and :func:`scan_batches` make one.

    Attributes
    ----------
    column_names : list of str
    num_rows : int
    shape : tuple of int
    """

    def __init__(self, reader: Reader, features: list[str] | None, targets: TargetNames) -> None:
        if features is None:
            stored = targets.columns()
            features = [name for name in reader.schema.names if name not in stored]
        if not features:
            raise InvalidArgumentError("the data has no columns to use as features")
        self.column_names: list[str] = features
        self.num_rows: int = reader.rows
        self.shape = (reader.rows, len(features))
        self._reader, self._targets = reader, targets

        def pieces(names: list[str], room: int, folder: bytes) -> Iterator[tuple[object, str, int]]:
            for piece in reader.pieces(names, room, os.fsdecode(folder) or None):
                yield piece.rows.__arrow_c_stream__(), piece.origin, piece.held_bytes
                del piece  # so that the reader can give the last one's memory back

        schema = reader.schema.__arrow_c_schema__()
        self._handle = _core.StreamSource(
            schema, reader.rows, pieces, not reader.notices_changes, reader.spelt
        )

    def __repr__(self) -> str:
        return f"<leanboost.Source of {self.num_rows} rows and {len(self.column_names)} columns>"

    def __reduce__(self) -> Any:
        raise TypeError("a Source cannot be pickled, as it may hold credentials; send its paths")

    def take(self, rows: Array) -> Any:
        """Read the listed rows into a ``pyarrow.Table``, or an array if they came as arrays."""
        table = self._reader.take(self.column_names, np.arange(self.num_rows)[rows])
        return table if self._reader.named else np.column_stack(table.columns)

    def _take_labels(self, rows: Array) -> dict[str, Array]:
        """Read the labels or bounds of the listed rows, under the names that Dataset gives them."""
        labels = {}
        for field in ("label", "label_lower_bound", "label_upper_bound"):
            if names := _name_list(getattr(self._targets, field), field):
                labels[field] = np.column_stack(self._reader.take(names, rows).columns)
        return labels

    def _table(self, header: _core.Header | None, wanted: list[str] | None) -> _core.Table:
        """Describe the features, or only those `wanted`, to the core."""
        features, targets = self.column_names, self._targets
        if wanted is not None and self._reader.named:
            features, targets = wanted, TargetNames()
        least, most = zip(*map(self._reader.read_ahead, [features, targets.columns()]), strict=True)
        return self._handle.table(
            features, targets.stored(), (max(least), max(most)), self._reader.named, header
        )


def scan_parquet(
    paths: Paths,
    *,
    columns: Sequence[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Source:
    """Describe Parquet files, to predict on or train on without loading them.

    Only their footers are read now. It needs ``leanboost[parquet]``.

    Parameters
    ----------
    paths : path, URL or list of them
        Files, folders and globs, local or such as ``s3://`` and ``gs://``. The files of a folder or
        glob go in the order of their names, without those that start with ``_`` or ``.``. Folders
        below it that are named ``key=value`` add a column.
    columns : list of str, optional
        The columns to read; all of them if not given. A model reads only those that it uses.
    storage_options : dict, optional
        For fsspec's file system: keys, endpoint and so on.

    Returns
    -------
    Source
    """
    return parquet_source(paths, columns, storage_options, TargetNames())


def scan_batches(batches: Batches, *, columns: Sequence[str] | None = None) -> Source:
    """Describe batches of rows, to predict on or train on without keeping them.

    One pass is made now, to count them. It needs pyarrow.

    Parameters
    ----------
    batches : iterable or callable
        Gives the same rows in the same order each time it is iterated, or called. A batch is a
        pyarrow, pandas or polars table, a dict of columns, or a NumPy matrix; or a tuple of one of
        these with its labels, and perhaps its weights.
    columns : list of str, optional
        The columns to read; all of them if not given.

    Returns
    -------
    Source
    """
    return batch_source(batches, columns, TargetNames())


def parquet_source(
    paths: Paths, columns: Names, storage_options: Mapping[str, Any] | None, targets: TargetNames
) -> Source:
    """Open files whose named columns are features, or else `targets`."""
    with _optional_packages():
        from ._parquet import ParquetReader

    features = _feature_list(columns, targets)
    reader = ParquetReader(paths, features, targets.columns(), dict(storage_options or {}))
    return Source(reader, features, targets)


def batch_source(batches: Batches, columns: Names, targets: TargetNames) -> Source:
    """Count batches whose named columns are features, or else `targets`."""
    with _optional_packages():
        from ._batches import PAIRED, BatchReader

    features = _feature_list(columns, targets)
    reader = BatchReader(batches, features, targets.columns())
    paired = {field: name for field, name in PAIRED.items() if name in reader.schema.names}
    for field in paired:
        if getattr(targets, field) is not None:
            raise InvalidArgumentError(f"the batches bring their own {field}, so name no column")
    return Source(reader, features, dataclasses.replace(targets, **paired))


@contextlib.contextmanager
def _optional_packages() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs {error.name}: install leanboost[parquet]") from error


def _name_list(names: Names, argument: str) -> list[str]:
    if names is None or isinstance(names, str):
        return [] if names is None else [names]
    if not isinstance(names, Iterable) or not all(isinstance(name, str) for name in names):
        raise InvalidArgumentError(f"{argument} must be the name of a column, or a list of names")
    return list(names)


def _feature_list(columns: Names, targets: TargetNames) -> list[str] | None:
    if columns is None:
        return None
    names = _name_list(columns, "columns")
    for name, count in collections.Counter(names).items():
        if count > 1:
            raise InvalidArgumentError(f"columns lists {name!r} twice")
    stored = targets.columns()
    return [name for name in names if name not in stored]
