"""Dask collections as training data, and which worker holds which of their rows."""

import bisect
import itertools
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import dask.array
import distributed

from .. import _pandas
from .._settings import by_name, to_settings
from .._types import Settings, ValuesLike
from ..errors import ClusterError, InvalidArgumentError
from ._share import Partition, Share


class DaskDataset:
    """Dask collections, persisted where Dask puts them. It stands for XGBoost's DaskDMatrix.

    It holds the raw partitions until it is dropped. Each training call bins them for itself.

    Parameters
    ----------
    client : distributed.Client or None
        None means the current one.
    data : dask.array.Array or dask.dataframe.DataFrame
    label, weight, base_margin, offset, holdout_groups, label_lower_bound, label_upper_bound
        Each is a Dask array, series or frame with as many rows as `data`, partitioned in any way
        and matched to it by position; or the name of a column of `data`, which is then no feature.
    missing, absent_is_missing, feature_names, feature_types, feature_weights : optional
    max_bin, max_categories : optional
        As for :class:`leanboost.Dataset`.
    enable_categorical : bool
        Accepted for XGBoost's scripts: categories are always on.
    """

    def __init__(
        self,
        client: distributed.Client | None,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        offset: Any = None,
        holdout_groups: Any = None,
        missing: float | None = None,
        absent_is_missing: bool | None = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str | None] | None = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: ValuesLike = None,
        max_bin: int | None = None,
        max_categories: int | None = None,
        enable_categorical: bool = True,
    ) -> None:
        if (label_lower_bound is None) != (label_upper_bound is None):
            raise InvalidArgumentError("give both label_lower_bound and label_upper_bound")
        self._client = client_or_current(client)
        self._names, self._types = feature_names, feature_types
        self._reading = to_settings({"missing": missing, "absent_is_missing": absent_is_missing})
        self._options = {
            "feature_weights": feature_weights,
            "max_bin": max_bin,
            "max_categories": max_categories,
        }
        given = {
            "label": label,
            "weight": weight,
            "base_margin": base_margin,
            "offset": offset,
            "holdout_groups": holdout_groups,
            "label_lower_bound": label_lower_bound,
            "label_upper_bound": label_upper_bound,
        }
        data = by_rows(data, "the data", (2,))
        named = {field: name for field, name in given.items() if isinstance(name, str)}
        for field, name in named.items():
            if not is_frame(data) or name not in data.columns:
                raise InvalidArgumentError(f"{field} is {name!r}, which is no column of the data")
            given[field] = data[name]
        if named:
            data = data.drop(columns=list(dict.fromkeys(named.values())))
        self._columns = len(data.columns) if is_frame(data) else data.shape[1]
        self._frame_names = _pandas.column_names(data) if is_frame(data) else None
        collections = {"data": data} | {
            field: by_rows(values, field, (1, 2))
            for field, values in given.items()
            if values is not None
        }
        self._futures = _persist(self._client, collections)

    def num_col(self) -> int:
        """Give the number of columns."""
        return int(self._columns)

    def _training_settings(self) -> Settings:
        weights = by_name(self._options["feature_weights"], self._names or self._frame_names)
        return to_settings(self._options | {"feature_weights": weights})


class Placement:
    """Each worker's share of each set, and the futures that its task needs for them."""

    def __init__(self, client: distributed.Client, sets: Sequence[DaskDataset]) -> None:
        self._client = client
        self._load: dict[str, int] = defaultdict(int)
        self._pieces: dict[str, dict[Any, int]] = defaultdict(dict)
        placed = [self._place(each) for each in sets]
        self.addresses = sorted(self._pieces)
        self.shares = {
            address: [
                Share(
                    own=tuple(partitions[address]),
                    all_rows=sum(each.rows for own in partitions.values() for each in own),
                    fields=tuple(field for field in data._futures if field != "data"),
                    columns=data.num_col(),
                    frame_names=data._frame_names,
                    names=data._names,
                    types=data._types,
                    reading=data._reading,
                )
                for data, partitions in zip(sets, placed, strict=True)
            ]
            for address in self.addresses
        }

    def pieces(self, address: str) -> list[Any]:
        """Give the futures that a worker's shares refer to."""
        return list(self._pieces[address])

    def _place(self, data: DaskDataset) -> dict[str, list[Partition]]:
        """Leave each partition of the features where it is, and bring its targets to it."""
        if data._client is not self._client:
            raise InvalidArgumentError("a DaskDataset was made with another client")
        holders, ends = self._survey(data._futures)
        if not ends["data"] or ends["data"][-1] == 0:
            raise InvalidArgumentError("the data has no rows")
        for field, own in ends.items():
            if own[-1] != ends["data"][-1]:
                raise InvalidArgumentError(
                    f"{field} has {own[-1]} rows, but the data has {ends['data'][-1]}"
                )

        partitions: dict[str, list[Partition]] = defaultdict(list)
        spans = zip(data._futures["data"], itertools.pairwise([0, *ends.pop("data")]), strict=True)
        filled = [(future, first, end) for future, (first, end) in spans if end > first]
        for place, (future, first, end) in enumerate(filled):
            address = min(holders[future.key], key=self._load.__getitem__)
            self._load[address] += end - first
            targets = {
                field: [
                    (self._piece(address, data._futures[field][index]), rows)
                    for index, rows in _overlaps(own, first, end)
                ]
                for field, own in ends.items()
            }
            piece = self._piece(address, future)
            partitions[address].append(Partition(place, first, end - first, piece, targets))
        return partitions

    def _survey(self, futures: dict[str, list[Any]]) -> tuple[Any, dict[str, list[int]]]:
        """Wait for the partitions, and give their workers and the row at which each ends."""
        every = [future for own in futures.values() for future in own]
        distributed.wait(every)
        for future in every:
            if future.status == "error":
                future.result()
        holders = self._client.who_has(every)
        if not all(holders.get(future.key) for future in every):
            raise ClusterError("a worker was lost while the data was being found")
        counts = {
            field: [
                self._client.submit(
                    _count_rows, future, workers=holders[future.key], allow_other_workers=True
                )
                for future in own
            ]
            for field, own in futures.items()
        }
        rows = self._client.gather(counts)
        return holders, {field: list(itertools.accumulate(own)) for field, own in rows.items()}

    def _piece(self, address: str, future: Any) -> int:
        pieces = self._pieces[address]
        return pieces.setdefault(future, len(pieces))


def client_or_current(client: distributed.Client | None) -> distributed.Client:
    """Check a client, or find the current one."""
    if client is None:
        client = distributed.get_client()
    if not isinstance(client, distributed.Client):
        raise TypeError(f"client must be a distributed.Client, not a {type(client).__name__}")
    if client.asynchronous:
        raise InvalidArgumentError("an asynchronous client is not supported")
    return client


def is_frame(data: object) -> bool:
    """Recognise a Dask frame or series without importing pandas."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame | frames.Series)


def is_collection(data: object) -> bool:
    """Recognise a Dask array, frame or series."""
    return is_frame(data) or isinstance(data, dask.array.Array)


def by_rows(data: Any, argument: str, dimensions: tuple[int, ...]) -> Any:
    """Check a collection, and give it with each partition holding whole rows."""
    if not is_collection(data):
        kind = type(data).__name__
        raise TypeError(f"{argument} must be a Dask array or data frame, not a {kind}")
    if data.ndim not in dimensions:
        wanted = " or ".join(map(str, dimensions))
        raise InvalidArgumentError(f"{argument} must have {wanted} dimensions, not {data.ndim}")
    if is_frame(data) or data.ndim == 1:
        return data
    if data.shape[1] != data.shape[1]:
        raise InvalidArgumentError(f"{argument} has unknown columns: call compute_chunk_sizes()")
    return data if data.numblocks[1] == 1 else data.rechunk({1: -1})


def _persist(client: distributed.Client, collections: dict[str, Any]) -> dict[str, list[Any]]:
    """Give each collection's partitions in order. What they share, such as a read, is done once."""
    futures = {}
    for frames in (True, False):
        fields = [field for field, each in collections.items() if is_frame(each) == frames]
        if not fields:
            continue
        persisted = client.persist([collections[field] for field in fields])
        for field, each in zip(fields, persisted, strict=True):
            futures[field] = sorted(distributed.futures_of(each), key=lambda one: one.key[1:])
    return futures


def _count_rows(partition: Any) -> int:
    return int(partition.shape[0])


def _overlaps(ends: list[int], first: int, end: int) -> list[tuple[int, slice]]:
    """Give the partitions that hold the rows from `first` to `end`, and where in each they are."""
    found = []
    while first < end:
        index = bisect.bisect_right(ends, first)
        begin = ends[index - 1] if index else 0
        last = min(end, ends[index])
        found.append((index, slice(first - begin, last - begin)))
        first = last
    return found
