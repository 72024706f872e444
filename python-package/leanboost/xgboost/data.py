"""XGBoost's data matrices, which are all one Dataset."""

import abc
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from .. import _core
from .._lazy import LazyArray
from .._settings import in_order
from .._tables import host_array
from .._targets import label_array
from .._types import FilePath, TableLike, ValuesLike
from ..dataset import Dataset, _Source
from ..errors import InvalidArgumentError
from ..sources import scan_batches
from . import _files
from ._fields import SpooledField

_READING = {"missing": np.nan, "absent_is_missing": True}
_SAVED_OPTIONS = ("missing", "absent_is_missing", "max_bin", "max_categories")


class DataIter(abc.ABC):
    """The base of a caller's batches. They are read one at a time, so no cache file is made."""

    def __init__(
        self, cache_prefix: str | None = None, release_data: bool = True, **cache: Any
    ) -> None:
        self.cache_prefix = cache_prefix

    @abc.abstractmethod
    def reset(self) -> None:
        """Go back to the first batch."""

    @abc.abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Call ``input_data(data=X, label=y)`` with the next batch, or return False at the end."""


def _batches(source: DataIter) -> Iterator[dict[str, Any]]:
    given: list[dict[str, Any]] = []
    source.reset()
    while source.next(lambda **fields: given.append(fields)):
        yield given.pop()
    source.reset()


def _gather(source: DataIter, spill_dir: FilePath | None) -> tuple[TableLike, dict[str, Any]]:
    """Keep what each row has beside its features. Only sparse features are kept too."""
    header: dict[str, Any] = {}
    parts: dict[str, SpooledField] = {}
    sparse = []
    for batch in _batches(source):
        if scipy.sparse.issparse(data := batch.pop("data")):
            sparse.append(data.copy())
        for name, values in batch.items():
            if name.startswith("feature_"):
                header[name] = values
            elif values is not None:
                parts.setdefault(name, SpooledField(spill_dir)).add(host_array(values))
    fields = header | {name: each.joined() for name, each in parts.items()}
    if sparse:
        return scipy.sparse.vstack(sparse, "csr"), fields

    def tables() -> Iterator[Any]:
        for batch in _batches(source):
            yield batch["data"] if hasattr(batch["data"], "columns") else host_array(batch["data"])

    return scan_batches(tables), fields


def as_columns(data: TableLike) -> TableLike:
    """Make one column of a Series."""
    return data.to_frame() if hasattr(data, "to_frame") else data


def _copy_of(data: Any) -> Any:
    """Copy what its owner could change in place."""
    if type(data) is np.ndarray:
        return data.copy("K")
    return data.copy() if scipy.sparse.issparse(data) or hasattr(data, "iloc") else data


class DMatrix(Dataset):
    """A :class:`~leanboost.Dataset`, whose `data` may also be a :class:`DataIter` or a path.

    A path ends in ``?format=libsvm`` or ``?format=csv&label_column=0``, or names a file that
    :meth:`save_binary` wrote. It keeps a copy of an array or a frame, unless it is given a
    `memory_limit`.
    """

    _copies = True
    _waiting_weight: ValuesLike = None

    def __init__(
        self,
        data: TableLike,
        label: ValuesLike = None,
        *,
        max_quantile_batches: int | None = None,
        **options: Any,
    ) -> None:
        fields: dict[str, Any] = {}
        if isinstance(data, DataIter):
            data, fields = _gather(data, options.get("spill_dir"))
        elif isinstance(data, str | os.PathLike):
            data, fields = _files.read(data, options.get("nthread"))
        elif self._copies and options.get("memory_limit") is None:
            data = _copy_of(data)
        options |= {"label": label}
        given = {name: _copy_of(value) for name, value in options.items() if value is not None}
        super().__init__(as_columns(data), **{**_READING, **fields, **given})

    def set_info(self, **fields: Any) -> None:
        """Replace fields. Weights that are not one for each row wait for the groups."""
        fields = {name: _copy_of(value) for name, value in fields.items() if value is not None}
        waiting, self._waiting_weight = self._waiting_weight, None
        if (weight := fields.pop("weight", waiting)) is not None:
            has_groups = {"group", "qid"} & fields.keys() or self.get_group().size
            if has_groups or np.size(weight) == self.num_row():
                fields["weight"], weight = weight, None
        super().set_info(**fields)
        self._waiting_weight = weight

    @property
    def _handle(self) -> _core.Dataset:
        if self._waiting_weight is not None:
            raise InvalidArgumentError(
                f"weight has {np.size(self._waiting_weight)} values for {self._binned.rows} rows; "
                "if they are the groups', call set_group"
            )
        return self._binned

    @_handle.setter
    def _handle(self, binned: _core.Dataset) -> None:
        self._binned = binned

    def num_nonmissing(self) -> int:
        """Count the cells that have a value."""
        return self._handle.present_cells()

    def _bin(self, table: _core.Table, source: _Source, keep: bool) -> _core.Dataset:
        """Read as XGBoost does: categories have no order, and booleans imply no objective.

        Bounds of a survival time take the place of any label.
        """
        table.read_categories_as_codes()
        if source.targets.has_bounds():
            source = replace(source, targets=replace(source.targets, label=None))
        if source.targets.label is not None:
            labels = label_array(source.targets.label)
            if labels.dtype == bool:
                numbers = LazyArray(labels.__getitem__, labels.shape, np.dtype(np.uint8))
                source = replace(source, targets=replace(source.targets, label=numbers))
        return super()._bin(table, source, keep)

    def save_binary(self, fname: FilePath, silent: bool = True) -> None:
        """Write the rows and their fields for ``DMatrix(fname)``. XGBoost cannot read the file."""
        source = self._kept()
        fields = vars(source.targets) | {
            "feature_names": self.feature_names,
            "feature_types": source.types and [each or "" for each in source.types],
            "feature_weights": in_order(self._feature_weights, self.feature_names),
            **{name: self._options[name] for name in _SAVED_OPTIONS},
        }
        _files.save(fname, source.data, fields)


class QuantileDMatrix(DMatrix):
    """A :class:`DMatrix` that keeps a reference to its table, and no copy."""

    _copies = False


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """A :class:`QuantileDMatrix`, whose bins go to `spill_dir` if they pass `memory_limit`."""
