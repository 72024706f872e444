"""What goes with each row: labels, weights, base margins and groups."""

import dataclasses
import numbers
from typing import Any

import numpy as np

from . import _core
from ._columns import OBJECT_BYTES, array_column, is_missing, labels_column, level_text, mask_of
from ._lazy import Cells, LazyArray, columns_of, in_pieces, scan
from ._tables import host_array
from ._types import Array, ValuesLike
from .errors import InvalidArgumentError

# Up to this many rows of a target are copied at once, if they must be.
_SHORT_ROWS = 1 << 14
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

    def has_bounds(self) -> bool:
        """Say whether both bounds of a survival time are given."""
        return self.label_lower_bound is not None and self.label_upper_bound is not None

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
        bounds = self.has_bounds()
        if bounds:
            labels = [
                one_column(self.label_lower_bound, "label_lower_bound", True),
                one_column(self.label_upper_bound, "label_upper_bound", True),
            ]
        elif self.label is None:
            labels = []
        else:
            labels = _label_columns(label_array(self.label), label_name, are_classes, other_labels)
        together = self.holdout_groups
        return _core.RawData(
            table=table,
            labels=labels,
            intent=_core.LabelIntent.classes if find_classes else _core.LabelIntent.numbers,
            bounds=bounds,
            weights=None if self.weight is None else one_column(self.weight, weight_name, True),
            base_margin=margin_columns(self.base_margin, table.rows, lazily=True),
            query_ids=None if self.qid is None else one_column(self.qid, "qid", True),
            group_sizes=None if self.group is None else one_column(self.group, "group", True),
            offset=margin_columns(self.offset, table.rows, "offset", lazily=True),
            holdout_groups=None
            if together is None
            else one_column(together, "holdout_groups", True),
            names=names,
            margin_names=margin_names(self.base_margin, self.offset),
        )


def one_column(values: ValuesLike, name: str, lazily: bool = False) -> _core.Column:
    """Describe an argument that has one value per row. Only targets can be read `lazily`."""
    columns = _split(cells_of(values) if lazily else host_array(values), name)
    if len(columns) != 1:
        raise InvalidArgumentError(f"{name} must have one column, not {len(columns)}")
    return array_column(columns[0], name, lazily)


def margin_columns(
    margin: ValuesLike, rows: int, name: str = "base_margin", lazily: bool = False
) -> list[_core.Column]:
    """Describe a base margin or an offset: a column per output, or flattened row by row."""
    if margin is None:
        return []
    values = cells_of(margin) if lazily else host_array(margin)
    if values.ndim == 1 and rows and len(values) > rows and len(values) % rows == 0:
        values = np.asanyarray(values).reshape(rows, -1)
    return [array_column(column, name, lazily) for column in _split(values, name)]


def margin_names(*margins: ValuesLike) -> _core.MarginNames:
    """Name the columns of a base margin and an offset that are frames, as classes are named."""
    names = (getattr(each, "column_names", getattr(each, "columns", ())) for each in margins)
    return _core.MarginNames(*(list(map(class_text, each)) for each in names))


def label_array(labels: ValuesLike) -> Cells:
    """Give labels on the host, with objects that are all numbers as numbers."""
    values = cells_of(labels)
    if values.dtype != object or not all(
        issubclass(kind, numbers.Real | np.bool_)
        for piece in scan(values)
        for kind in set(map(type, piece.flat))
    ):
        return values
    if values.ndim == 0 or len(values) <= _SHORT_ROWS:
        return np.array(values[...].tolist())
    return LazyArray.of(lambda rows: np.array(values[rows].tolist()), len(values))


def has_text(values: Cells) -> bool:
    """Say whether any value is a string."""
    if values.dtype == object:
        return any(isinstance(value, str | bytes) for piece in scan(values) for value in piece.flat)
    return values.dtype.kind in "UST"


def class_values(classes: _core.Classes, labels: Cells | None = None) -> Array:
    """Give a model's classes as `labels` had them, or else by the type that the model stores."""
    values = [_CLASS_TYPES[classes.kind](text) for text in classes.labels]  # type: ignore[operator]
    if labels is None:
        return np.array(values)
    if labels.dtype.kind in "biuf":
        return np.array(values, dtype=None if isinstance(values[0], str) else labels.dtype)
    given = {class_text(value): value for value in _distinct(labels)}
    known = all(text in given for text in classes.labels)
    found = (given.get(text, value) for text, value in zip(classes.labels, values, strict=True))
    objects = np.fromiter(found, dtype=object)
    return objects.astype(labels.dtype) if known else objects


def cells_of(values: ValuesLike) -> Cells:
    """Give an array, or a stand-in for one where NumPy would copy a long container."""
    if isinstance(values, LazyArray):
        return values
    in_place = isinstance(getattr(values, "dtype", None), np.dtype)
    sliceable = (
        isinstance(values, list | tuple) or hasattr(values, "iloc") or hasattr(values, "slice")
    )
    if in_place or not sliceable or len(values) <= _SHORT_ROWS:
        return host_array(values)
    rows: Any = getattr(values, "iloc", values)
    return LazyArray.of(lambda part: host_array(rows[part]), len(values))


def _distinct(labels: Cells) -> list[Any]:
    """Give each label once, but stop when they are too many to be classes."""
    found: dict[Any, None] = {}
    for piece in scan(labels):
        found.update(
            (value, None) for value in set(np.ma.getdata(piece).flat) if not is_missing(value)
        )
        if len(found) > _SHORT_ROWS:
            break
    return list(found)


def class_text(label: Any) -> str:
    """Name a class. One that is neither a number nor a logical is known by its own text."""
    is_number = isinstance(label, numbers.Real | np.bool_) and not isinstance(label, np.timedelta64)
    return level_text(label if is_number or isinstance(label, bytes) else str(label))


def _split(values: Cells, name: str) -> list[Cells]:
    if values.ndim not in (1, 2):
        raise InvalidArgumentError(
            f"{name} must have one or two dimensions, but has shape {values.shape}"
        )
    return [values] if values.ndim == 1 else columns_of(values)


def _label_columns(
    values: Cells, name: str, are_classes: bool, others: Array | None
) -> list[_core.Column]:
    columns = _split(values, name)
    kind = values.dtype.kind
    if len(columns) == 1 and (has_text(values) or (are_classes and kind in "OMm")):
        return [_class_column(columns[0], others)]
    return [array_column(column, name, True) for column in columns]


def _class_column(labels: Cells, others: Array | None) -> _core.Column:
    """Code labels of any type, in their sorted order."""
    distinct = list({*_distinct(labels), *(() if others is None else _distinct(others))})
    try:
        distinct.sort()
    except TypeError:  # mixed or unordered types
        distinct.sort(key=class_text)
    ranks = {value: rank for rank, value in enumerate(distinct)}
    texts = labels_column(list(map(class_text, distinct)))

    def convert(rows: slice, _: int) -> _core.Column:
        piece = labels[rows]
        codes = np.fromiter((ranks.get(cell, -1) for cell in np.ma.getdata(piece)), np.int32)
        return _core.coded_column(_core.Column(codes, mask_of(piece)), texts, False)

    return in_pieces(convert, len(labels), 2 * OBJECT_BYTES)
