"""What goes with each row: labels, weights, base margins and groups."""

import dataclasses
import numbers
from typing import Any

import numpy as np

from . import _core
from ._columns import array_column, coded_column, factorize, is_missing, level_text
from ._tables import host_array
from ._types import Array, ValuesLike
from .errors import InvalidArgumentError

_CLASS_TYPES = {
    _core.LabelKind.integer: int,
    _core.LabelKind.real: float,
    _core.LabelKind.text: str,
    _core.LabelKind.boolean: lambda text: text == "true",
}


@dataclasses.dataclass(frozen=True)
class Targets:
    """The caller's own objects, under the names that Dataset gives them."""

    label: ValuesLike = None
    weight: ValuesLike = None
    base_margin: ValuesLike = None
    group: ValuesLike = None
    qid: ValuesLike = None
    label_lower_bound: ValuesLike = None
    label_upper_bound: ValuesLike = None
    offset: ValuesLike = None
    holdout_groups: ValuesLike = None

    def with_table(
        self,
        table: _core.Table,
        names: tuple[str, str],
        are_classes: bool = False,
        find_classes: bool = False,
        other_labels: Array | None = None,
    ) -> _core.RawData:
        """Join the targets to their rows. `names` are the labels' and weights' in messages.

        Without `find_classes`, labels that are numbers stay numbers, or take a model's classes.
        Classes are coded as if `other_labels`, those of other workers, were among them.
        """
        label_name, weight_name = names
        bounds = self.label_lower_bound is not None and self.label_upper_bound is not None
        if bounds:
            labels = [
                one_column(self.label_lower_bound, "label_lower_bound"),
                one_column(self.label_upper_bound, "label_upper_bound"),
            ]
        elif self.label is None:
            labels = []
        else:
            labels = _label_columns(
                label_array(self.label), label_name, are_classes, find_classes, other_labels
            )
        together = self.holdout_groups
        return _core.RawData(
            table=table,
            labels=labels,
            classify=find_classes and len(labels) <= 1,  # with none, a Source may store them
            bounds=bounds,
            weights=None if self.weight is None else one_column(self.weight, weight_name),
            base_margin=margin_columns(self.base_margin, table.rows),
            query_ids=None if self.qid is None else one_column(self.qid, "qid"),
            group_sizes=None if self.group is None else one_column(self.group, "group"),
            offset=margin_columns(self.offset, table.rows, "offset"),
            holdout_groups=None if together is None else one_column(together, "holdout_groups"),
            names=names,
        )


def one_column(values: ValuesLike, name: str) -> _core.Column:
    """Describe an argument that has one value per row."""
    columns = _split(host_array(values), name)
    if len(columns) != 1:
        raise InvalidArgumentError(f"{name} must have one column, not {len(columns)}")
    return array_column(columns[0], name)


def margin_columns(margin: ValuesLike, rows: int, name: str = "base_margin") -> list[_core.Column]:
    """Describe a base margin or an offset: a column per output, or flattened row by row."""
    if margin is None:
        return []
    values = host_array(margin)
    if values.ndim == 1 and rows and values.size > rows and values.size % rows == 0:
        values = values.reshape(rows, -1)
    return [array_column(column, name) for column in _split(values, name)]


def label_array(labels: ValuesLike) -> Array:
    """Give labels on the host, with objects that are all numbers as numbers."""
    values = host_array(labels)
    if values.dtype == object and all(
        issubclass(kind, numbers.Real | np.bool_) for kind in set(map(type, values.flat))
    ):
        return np.array(values.tolist())
    return values


def has_text(values: Array) -> bool:
    """Say whether any value is a string."""
    if values.dtype == object:
        return any(isinstance(value, str | bytes) for value in values.flat)
    return values.dtype.kind in "UST"


def class_values(classes: _core.Classes, labels: Array | None = None) -> Array:
    """Give a model's classes as `labels` had them, or else by the type that the model stores."""
    values = [_CLASS_TYPES[classes.kind](text) for text in classes.labels]  # type: ignore[operator]
    if labels is None:
        return np.array(values)
    if labels.dtype.kind in "biuf":
        return np.array(values, dtype=None if isinstance(values[0], str) else labels.dtype)
    given = {level_text(value): value for value in factorize(labels.ravel())[1]}
    known = all(text in given for text in classes.labels)
    found = (given.get(text, value) for text, value in zip(classes.labels, values, strict=True))
    objects = np.fromiter(found, dtype=object)
    return objects.astype(labels.dtype) if known else objects


def _split(values: Array, name: str) -> list[Array]:
    if values.ndim not in (1, 2):
        raise InvalidArgumentError(
            f"{name} must have one or two dimensions, but has shape {values.shape}"
        )
    return [values] if values.ndim == 1 else list(values.T)


def _label_columns(
    values: Array, name: str, are_classes: bool, find_classes: bool, others: Array | None
) -> list[_core.Column]:
    columns = _split(values, name)
    kind = values.dtype.kind
    if len(columns) == 1 and (has_text(values) or (are_classes and kind in "OMm")):
        return [_class_column(columns[0], others)]
    if kind == "b" and not (find_classes and len(columns) == 1):
        columns = [column.view(np.uint8) for column in columns]  # to the core, booleans are classes
    return [array_column(column, name) for column in columns]


def _class_column(labels: Array, others: Array | None) -> _core.Column:
    """Code labels of any type, in their sorted order."""
    cells = np.ma.getdata(labels)
    codes, distinct = factorize(cells if others is None else np.concatenate([cells, others]))
    present = [code for code, value in enumerate(distinct) if not is_missing(value)]
    keys: list[Any] = distinct
    try:
        present.sort(key=keys.__getitem__)
    except TypeError:  # mixed or unordered types
        present.sort(key=lambda code: level_text(keys[code]))
    ranks = np.full(len(distinct), -1, dtype=np.int32)
    ranks[present] = np.arange(len(present))
    levels = [distinct[code] for code in present]
    return coded_column(ranks[codes[: len(cells)]], levels, np.ma.getmaskarray(labels))
