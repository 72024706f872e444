"""Converts for the caller's own objectives and metrics. The core says what they are given."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ._tables import host_array
from ._types import Array, Floats, ValuesLike
from .dataset import Dataset, by_row
from .errors import InvalidArgumentError

# Each is called with the predictions, and with a Dataset or a Rows.
Objective = Callable[[Floats, Any], tuple[ValuesLike, ValuesLike]]
Metric = Callable[[Floats, Any], tuple[str, float] | list[tuple[str, float]]]


@dataclasses.dataclass(frozen=True)
class Rows:
    """Stands for a Dataset where there is none: for a fold, or for an estimator's arrays."""

    labels: Floats
    weights: Floats
    group_sizes: Floats

    def num_row(self) -> int:
        """Give the number of rows."""
        return len(self.labels)

    def get_label(self) -> Floats:
        """Give the labels; classes as indices."""
        return self.labels

    def get_weight(self) -> Floats:
        """Give each row's weight, or nothing if all are 1."""
        return self.weights

    def get_group(self) -> Array:
        """Give the size of each ranking group."""
        return self.group_sizes.astype(int)


@dataclasses.dataclass(frozen=True)
class Custom:
    """The core's CustomFunctions. `datasets` are those of the evaluation sets, then of training."""

    objective: Objective | None = None
    metrics: Sequence[Metric] = ()
    datasets: Sequence[Dataset] = ()
    objective_weighs: bool = True
    metrics_take_margins: bool = False

    def derivatives(self, index: int, rows: int, *arrays: Floats) -> tuple[Array, ...]:
        """Give the gradients and the hessians, each [output][row]."""
        assert self.objective is not None
        gradients, hessians = map(host_array, self.objective(*self._shown(index, rows, *arrays)))
        for name, given in [("gradients", gradients), ("hessians", hessians)]:
            if given.size != arrays[0].size or (given.ndim > 1 and len(given) != rows):
                raise InvalidArgumentError(f"the {name} have shape {given.shape}, for {rows} rows")
        return gradients.reshape(rows, -1).T, hessians.reshape(rows, -1).T

    def values(self, index: int, rows: int, *arrays: Floats) -> list[tuple[str, float]]:
        """Give each metric's name and value."""
        results = (metric(*self._shown(index, rows, *arrays)) for metric in self.metrics)
        lists = (each if isinstance(each, list) else [each] for each in results)
        return [(str(name), float(value)) for each in lists for name, value in each]

    def _shown(self, index: int, rows: int, *arrays: Floats) -> tuple[Floats, Dataset | Rows]:
        predictions, labels, weights = (by_row(each.reshape(-1, rows)) for each in arrays[:3])
        is_own = self.datasets and not labels.size
        return predictions, self.datasets[index] if is_own else Rows(labels, weights, arrays[3])


def estimator_functions(
    objective: object, metrics: Iterable[Callable[..., float]], by_query: bool = False
) -> Custom:
    """Adapt each ``function(y_true, y_pred)``, which may also take ``sample_weight=``.

    With `by_query`, a metric is the weighted mean of its values for each ranking group, which is 1
    for a group of one row.
    """

    def call(function: Callable[..., Any], predictions: Floats, rows: Rows, weighs: bool) -> Any:
        weights = {"sample_weight": rows.weights if rows.weights.size else None} if weighs else {}
        return function(rows.labels, predictions, **weights)

    def metric(function: Callable[..., float]) -> Metric:
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)

        def on_all_rows(values: Floats, rows: Rows) -> tuple[str, float]:
            return name, call(function, values, rows, rows.weights.size > 0)

        def on_each_query(values: Floats, rows: Rows) -> tuple[str, float]:
            starts = np.cumsum(rows.get_group()) - rows.get_group()
            pairs = zip(
                *(np.split(each, starts[1:]) for each in (rows.labels, values)), strict=True
            )
            scores = [function(*pair) if len(pair[0]) > 1 else 1.0 for pair in pairs]
            weights = None
            if rows.weights.size:
                weights = np.add.reduceat(rows.weights, starts) / rows.group_sizes
            return name, float(np.average(scores, weights=weights))

        return on_each_query if by_query else on_all_rows

    own = tuple(map(metric, metrics))
    if not callable(objective):
        return Custom(None, own)
    weighs = "sample_weight" in inspect.signature(objective).parameters
    return Custom(lambda margins, rows: call(objective, margins, rows, weighs), own, (), weighs)
