"""A classifier's `class_weight` as row weights, which are made a few rows at a time."""

import collections
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from ._columns import is_missing
from ._lazy import Cells, LazyArray, columns_of, scan
from ._targets import cells_of
from ._types import Array, ValuesLike
from .errors import InvalidArgumentError

_MOST_CLASSES = 1 << 14


def row_weights(class_weight: Any, labels: Cells, sample_weight: ValuesLike) -> LazyArray:
    """Multiply each row's own weight by that of its class in each column of labels."""
    if labels.ndim == 0:
        raise InvalidArgumentError(
            "class_weight needs the labels themselves as y, one for each row"
        )
    columns = columns_of(labels) if labels.ndim == 2 else [labels]
    if isinstance(class_weight, str) or len(columns) == 1:
        class_weight = [class_weight] * len(columns)
    if isinstance(class_weight, Mapping) or len(class_weight) != len(columns):
        raise InvalidArgumentError(
            f"class_weight needs a list of {len(columns)} dicts, one for each column of y"
        )
    tables = list(map(_by_class, class_weight, columns))
    own = None if sample_weight is None else cells_of(sample_weight)
    if own is not None and math.prod(own.shape) != len(labels):
        raise InvalidArgumentError(
            f"sample_weight has shape {own.shape}, but y has {len(labels)} rows"
        )

    def fetch(rows: slice) -> Array:
        weights = math.prod(
            np.fromiter(
                (table.get(label, 1.0) for label in np.ma.getdata(column[rows])), np.float64
            )
            for table, column in zip(tables, columns, strict=True)
        )
        return np.asarray(weights if own is None else weights * own[rows].ravel())

    return LazyArray(fetch, (len(labels),), np.dtype(np.float64))


def _by_class(class_weight: Any, labels: Cells) -> dict[Any, float]:
    """Weigh the classes. Labels that cannot be classes are left for the core to refuse."""
    counts: collections.Counter[Any] = collections.Counter()
    for piece in scan(labels):
        counts.update(np.ma.getdata(piece).flat)
        if len(counts) > _MOST_CLASSES:
            return {}
    if any(map(is_missing, counts)):
        return {}
    if class_weight == "balanced":
        return {label: len(labels) / (len(counts) * count) for label, count in counts.items()}
    classes = np.fromiter(counts, dtype=object)
    weights = compute_class_weight(class_weight, classes=classes, y=classes)
    return dict(zip(counts, weights, strict=True))
