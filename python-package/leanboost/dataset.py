"""Binned rows with their targets, to train on any number of times."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from . import _core
from ._settings import by_name, in_order, to_settings
from ._tables import as_table, host_array, take_rows
from ._targets import Targets
from ._types import Array, FilePath, Floats, Settings, TableLike, ValuesLike
from .errors import InvalidArgumentError, InvalidStateError
from .sources import Batches, Names, Paths, Source, TargetNames, batch_source, parquet_source

_TARGET_FIELDS = tuple(field.name for field in dataclasses.fields(Targets))


@dataclasses.dataclass(frozen=True)
class _Source:
    """All that binning again needs."""

    data: TableLike
    targets: Targets
    names: Sequence[str] | None
    types: Sequence[str | None] | None
    ref: Dataset | None


class Dataset:
    """A table binned once, on the host. It stands for XGBoost's DMatrix and QuantileDMatrix.

    Its memory is the caller's until :meth:`close`, the end of a ``with`` block, or the last
    reference is dropped.

    Parameters
    ----------
    data : array, sparse matrix, data frame, GPU array or Source
        Read in place. Strings and categoricals are used as they are.
    label : array-like, optional
        One value per row, or one column per target. Text labels are classes.
    weight : array-like, optional
        Per row or, with groups, per group.
    base_margin : array-like, optional
        The starting margin of each row, with a column per output, in place of the intercept.
    offset : array-like, optional
        Added to the intercept, such as the log of exposure under a log link.
    holdout_groups : array-like, optional
        Rows with equal values stay on one side of every hold-out and fold.
    missing : float, optional
        A value that means missing, as NaN does, wherever this Dataset is used.
    feature_names, feature_types : sequence of str, optional
        Type ``"c"`` marks a column of numbers as categorical, and ``"q"`` splits a categorical in
        its order. None leaves a column as it is.
    group, qid : array-like, optional
        For ranking: the size of each group, or each row's group.
    label_lower_bound, label_upper_bound : array-like, optional
        The labels of ``survival:aft``.
    feature_weights : array-like, optional
        How likely each column is to be sampled.
    ref : Dataset, optional
        A training set whose cuts and classes to use.
    absent_is_missing, max_bin, max_categories, nthread, memory_limit, spill_dir : optional
        As the parameters of the same names.
    keep_data : bool, default True
        Keep a reference to `data`, never a copy. It is needed to predict on the Dataset, to change
        or slice it, and to use it with other cuts than its own.
    silent, enable_categorical : bool
        Accepted for XGBoost's scripts: loading prints nothing, and categories are always on.
    """

    def __init__(
        self,
        data: TableLike,
        label: ValuesLike = None,
        *,
        weight: ValuesLike = None,
        base_margin: ValuesLike = None,
        offset: ValuesLike = None,
        holdout_groups: ValuesLike = None,
        missing: float | None = None,
        absent_is_missing: bool | None = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str | None] | None = None,
        group: ValuesLike = None,
        qid: ValuesLike = None,
        label_lower_bound: ValuesLike = None,
        label_upper_bound: ValuesLike = None,
        feature_weights: ValuesLike = None,
        ref: Dataset | None = None,
        max_bin: int | None = None,
        max_categories: int | None = None,
        nthread: int | None = None,
        memory_limit: int | str | None = None,
        spill_dir: FilePath | None = None,
        keep_data: bool = True,
        silent: bool = False,
        enable_categorical: bool = True,
    ) -> None:
        if (label_lower_bound is None) != (label_upper_bound is None):
            raise InvalidArgumentError("give both label_lower_bound and label_upper_bound")
        if group is not None and isinstance(data, Source) and data._targets.qid is not None:
            raise InvalidArgumentError("give either qid or group, not both")
        self._options: dict[str, Any] = {
            "missing": missing,
            "absent_is_missing": absent_is_missing,
            "max_bin": max_bin,
            "max_categories": max_categories,
            "nthread": nthread,
            "memory_limit": memory_limit,
            "spill_dir": spill_dir,
        }
        self._feature_weights = feature_weights
        bounds = label_lower_bound, label_upper_bound
        targets = Targets(label, weight, base_margin, group, qid, *bounds, offset, holdout_groups)
        source = _Source(data, targets, feature_names, feature_types, ref)
        table = as_table(data, feature_names, feature_types)
        self._handle = self._bin(table, source, keep_data)
        self._source = source if keep_data else None

    @classmethod
    def from_parquet(
        cls,
        paths: Paths,
        label: Names = None,
        *,
        columns: Sequence[str] | None = None,
        storage_options: Mapping[str, Any] | None = None,
        weight: str | None = None,
        base_margin: Names = None,
        offset: Names = None,
        holdout_groups: str | None = None,
        qid: str | None = None,
        label_lower_bound: str | None = None,
        label_upper_bound: str | None = None,
        **options: Any,
    ) -> Self:
        """Bin Parquet files, which are read in pieces and never held whole.

        Parameters
        ----------
        paths, storage_options
            As for :func:`scan_parquet`.
        label, base_margin, offset : str or list of str, optional
        weight, qid, holdout_groups, label_lower_bound, label_upper_bound : str, optional
            The columns that hold these. None of them is a feature.
        columns : list of str, optional
            The features; all the other columns if not given.
        **options
            The rest of the constructor's keywords. ``memory_limit`` covers reading too.

        Returns
        -------
        Dataset
        """
        bounds = label_lower_bound, label_upper_bound
        targets = TargetNames(label, weight, base_margin, qid, *bounds, offset, holdout_groups)
        return cls(parquet_source(paths, columns, storage_options, targets), **options)

    @classmethod
    def from_batches(
        cls,
        batches: Batches,
        label: Names = None,
        *,
        columns: Sequence[str] | None = None,
        weight: str | None = None,
        base_margin: Names = None,
        offset: Names = None,
        holdout_groups: str | None = None,
        qid: str | None = None,
        label_lower_bound: str | None = None,
        label_upper_bound: str | None = None,
        **options: Any,
    ) -> Self:
        """Bin batches of rows, one at a time.

        `batches` is as for :func:`scan_batches`, and the rest as for :meth:`from_parquet`.
        """
        bounds = label_lower_bound, label_upper_bound
        targets = TargetNames(label, weight, base_margin, qid, *bounds, offset, holdout_groups)
        return cls(batch_source(batches, columns, targets), **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a Dataset cannot be pickled; send its data instead")

    def close(self) -> None:
        """Free the Dataset, once no Booster is training on it. Later use is an error."""
        self._handle.close()
        self._source = None

    def num_row(self) -> int:
        """Give the number of rows."""
        return self._handle.rows

    def num_col(self) -> int:
        """Give the number of columns."""
        return self._handle.schema.columns

    @property
    def feature_names(self) -> list[str] | None:
        """The columns' names, if they have any."""
        return self._handle.schema.names

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._change(names=names)

    @property
    def feature_types(self) -> list[str]:
        """``"c"`` or ``"float"`` for each column."""
        return feature_types_of(self._handle.schema)

    @feature_types.setter
    def feature_types(self, types: Sequence[str | None] | None) -> None:
        self._change(types=types)

    def get_data(self) -> TableLike:
        """Give back the table that the Dataset was made from."""
        return self._kept().data

    def _given_label(self) -> Any:
        return getattr(getattr(self._source, "targets", None), "label", None)

    def get_label(self) -> Floats:
        """Give the labels, with a column per target if there are several; classes as indices."""
        return by_row(self._handle.labels())

    def get_weight(self) -> Floats:
        """Give each row's weight, or nothing if none were set."""
        return by_row(self._handle.weights())

    def get_base_margin(self) -> Floats:
        """Give the base margin, flattened row by row, or nothing if none was set."""
        return self._margins().get("base_margin", np.empty(0)).ravel()

    def get_offset(self) -> Floats:
        """Give the offset likewise. Beside a base margin, it has been added to that."""
        return self._margins().get("offset", np.empty(0)).ravel()

    def get_group(self) -> Array:
        """Give the size of each ranking group."""
        return np.diff(self.get_uint_info("group_ptr"))

    def get_quantile_cut(self) -> tuple[Array, Floats]:
        """Give where each column's cuts begin, and all the cuts."""
        begin, values = self._handle.cuts()
        return np.array(begin, dtype=np.uint64), values

    def get_float_info(self, field: str) -> Floats:
        """Give the labels, bounds, weights, base margin or feature weights by name."""
        if field in ("label", "weight", "base_margin", "offset"):
            return getattr(self, f"get_{field}")()  # type: ignore[no-any-return]
        if field == "feature_weights":
            given = in_order(self._feature_weights, self.feature_names)
        elif field in ("label_lower_bound", "label_upper_bound"):
            given = getattr(self._kept().targets, field)
            if given is None and getattr(self._stored_targets(), field) is not None:
                given = self._handle.labels()[int(field == "label_upper_bound")]
        else:
            raise InvalidArgumentError(f"a Dataset has no field {field!r}")
        return np.array([] if given is None else host_array(given), dtype=np.float64)

    def get_uint_info(self, field: str) -> Array:
        """Give ``"group_ptr"``: the first row of each ranking group, then the number of rows."""
        if field != "group_ptr":
            raise InvalidArgumentError(f"a Dataset has no field {field!r}")
        return np.array(self._handle.group_begin(), dtype=np.uint32)

    def set_info(self, **fields: Any) -> None:
        """Replace any of the constructor's targets, feature names, types or weights.

        A Dataset's rows are immutable, so all but `feature_weights` bin them again.
        """
        fields = {name: value for name, value in fields.items() if value is not None}
        self._feature_weights = fields.pop("feature_weights", self._feature_weights)
        changes = {
            part: fields.pop(f"feature_{part}")
            for part in ("names", "types")
            if f"feature_{part}" in fields
        }
        for name in fields:
            if name not in _TARGET_FIELDS:
                raise InvalidArgumentError(f"a Dataset has no field {name!r}")
        if "group" in fields or "qid" in fields:
            fields = {"group": None, "qid": None, **fields}
        if fields or changes:
            self._change(targets=dataclasses.replace(self._kept().targets, **fields), **changes)

    def set_float_info(self, field: str, data: ValuesLike) -> None:
        """Replace one field by name, as :meth:`set_info` does."""
        self.set_info(**{field: data})

    set_uint_info = set_float_info

    def set_label(self, label: ValuesLike) -> None:
        """Replace the labels."""
        self.set_info(label=label)

    def set_weight(self, weight: ValuesLike) -> None:
        """Replace the weights."""
        self.set_info(weight=weight)

    def set_base_margin(self, margin: ValuesLike) -> None:
        """Replace the base margin."""
        self.set_info(base_margin=margin)

    def set_group(self, group: ValuesLike) -> None:
        """Replace the sizes of the ranking groups."""
        self.set_info(group=group)

    def slice(self, rindex: ValuesLike, allow_groups: bool = False) -> Self:
        """Make a Dataset of the listed rows. Ranking groups are kept only if `allow_groups`."""
        source = self._kept()
        self._handle.table()  # refuses data that has changed since it was binned
        rows = np.arange(self.num_row())[host_array(rindex)]
        fields = {
            name: take_rows(host_array(values), rows)
            for name in ("label", "label_lower_bound", "label_upper_bound")
            if (values := getattr(source.targets, name)) is not None
        }
        if isinstance(source.data, Source) and not fields:
            fields = source.data._take_labels(rows)
        groups = source.targets.holdout_groups
        keys = self._handle.holdout_keys().ravel() if groups is None else host_array(groups)
        margins = self._margins()
        if self._handle.margin_is_sum:
            margins = self._margins_apart()
        others = {"weight": self.get_weight(), "holdout_groups": keys, **margins}
        for name, values in others.items():
            if values.size:
                fields[name] = values[rows]
        if (sizes := self.get_group()).size:
            if not allow_groups:
                raise InvalidArgumentError("slicing would cut groups; pass allow_groups=True")
            fields["qid"] = np.repeat(np.arange(len(sizes)), sizes)[rows]
        return type(self)(
            take_rows(source.data, rows),
            feature_names=source.names,
            feature_types=source.types,
            feature_weights=self._feature_weights,
            ref=source.ref,
            **fields,
            **self._options,
        )

    def _margins(self) -> dict[str, Floats]:
        """Give the rows' starting margins, if any, under the argument's name."""
        name = "offset" if self._handle.margin_is_offset else "base_margin"
        values = by_row(self._handle.base_margin())
        return {name: values} if values.size else {}

    def _margins_apart(self) -> dict[str, Array]:
        """Give the base margin and the offset, of which the core keeps only the sum."""
        total, given = self._margins()["base_margin"], self._kept().targets
        apart = {"base_margin": total, "offset": np.zeros_like(total)}
        if given.base_margin is None or given.offset is None:  # they are columns of a file
            return apart
        return {name: host_array(getattr(given, name)).reshape(total.shape) for name in apart}

    def _training_settings(self) -> Settings:
        """Give the parameters that come with the data."""
        binning = {name: self._options[name] for name in ("max_bin", "max_categories")}
        weights = self._feature_weights
        if weights is not None:
            weights = by_name(weights, self.feature_names)
        return to_settings({"feature_weights": weights, **binning})

    def _indexed_classes(self) -> int:
        """Count the classes if the labels are the numbers 0, 1, ... with no gap; else give 0."""
        return self._handle.indexed_classes()

    def _stored_targets(self) -> TargetNames:
        data = self._kept().data
        return data._targets if isinstance(data, Source) else TargetNames()

    def _kept(self) -> _Source:
        self.num_row()  # refuses a closed Dataset
        if self._source is None:
            raise InvalidStateError("this needs the Dataset's table; make it with keep_data=True")
        return self._source

    def _bin(self, table: _core.Table, source: _Source, keep: bool) -> _core.Dataset:
        if source.targets.label is not None and source.targets.has_bounds():
            raise InvalidArgumentError("give either label or its two bounds, not both")
        raw = source.targets.with_table(table, ("label", "weight"))
        reference = None if source.ref is None else source.ref._handle
        return _core.Dataset(raw, to_settings(self._options), reference, keep)

    def _change(self, **changes: Any) -> None:
        source = dataclasses.replace(self._kept(), **changes)
        table = self._handle.table()  # refuses data that has changed since it was binned
        if "names" in changes or "types" in changes:
            table = as_table(source.data, source.names, source.types)
        before, self._handle = self._handle, self._bin(table, source, keep=True)
        self._source = source
        before.close()


def by_row(columns: Floats) -> Floats:
    """Turn the core's [column][row] into a vector, or into rows if there are several columns."""
    return columns.T if len(columns) > 1 else columns.ravel()


def feature_types_of(schema: _core.Schema) -> list[str]:
    """Give XGBoost's name for each column's kind."""
    return ["c" if categorical else "float" for categorical in schema.categorical]


def require_dataset(data: object, argument: str) -> Dataset:
    """Refuse anything but a Dataset."""
    if not isinstance(data, Dataset):
        raise TypeError(f"{argument} must be a leanboost.Dataset, not a {type(data).__name__}")
    return data
