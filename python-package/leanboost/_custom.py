"""Runs the caller's own objectives and metrics on a Trainer's margins."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._tables import host_array
from ._types import Floats, ValuesLike
from .dataset import Dataset, by_row
from .errors import InvalidArgumentError

TRAINING_SET = -1
_MAXIMIZED = ("auc", "aucpr", "map", "ndcg", "pre", "ams", "interval-regression-accuracy")

# Each is called with the predictions, and with a Dataset or a Rows.
Objective = Callable[[Floats, Any], tuple[ValuesLike, ValuesLike]]
Metric = Callable[[Floats, Any], tuple[str, float] | list[tuple[str, float]]]


class Rows:
    """Stands for a Dataset where there is none: for a fold, or for an estimator's arrays.

    Held-out rows have weight zero in the training set, so rows of weight zero are left out.
    """

    def __init__(self, trainer: _core.Trainer, index: int) -> None:
        weights = trainer.weights(index)
        self.kept: Any = slice(None) if weights.all() else weights > 0
        self._labels = by_row(trainer.labels(index).reshape(-1, trainer.rows(index)))[self.kept]
        self._weights = np.empty(0) if np.all(weights[self.kept] == 1) else weights[self.kept]

    def num_row(self) -> int:
        """Give the number of rows."""
        return len(self._labels)

    def get_label(self) -> Floats:
        """Give the labels; classes as indices."""
        return self._labels

    def get_weight(self) -> Floats:
        """Give each row's weight, or nothing if all are 1."""
        return self._weights


@dataclasses.dataclass(frozen=True)
class Custom:
    """The caller's functions, and the Datasets to hand them, by the Trainer's set numbers."""

    objective: Objective | None = None
    metrics: tuple[Metric, ...] = ()
    metrics_take_margins: bool = False
    datasets: Mapping[int, Dataset] = dataclasses.field(default_factory=dict)

    def step(self, trainer: _core.Trainer) -> None:
        """Add one round."""
        if self.objective is None:
            trainer.step()
            return
        data, kept = self._data(trainer, TRAINING_SET)
        margins = _predictions(trainer, TRAINING_SET, apply_link=False)
        gradients, hessians = self.objective(margins[kept], data)
        step_from(trainer, gradients, hessians, kept)

    def evaluate(self, trainer: _core.Trainer) -> list[_core.Score]:
        """Score each set in turn: by the built-in metrics, then by the caller's."""
        built_in = trainer.evaluate()
        if not self.metrics:
            return built_in
        scores = []
        for index, name in enumerate(trainer.set_names()):
            scores += [score for score in built_in if score.set == name]
            data, kept = self._data(trainer, index)
            predictions = _predictions(trainer, index, not self.metrics_take_margins)[kept]
            if not self.metrics_take_margins and trainer.model().objective == "multi:softmax":
                predictions = predictions.argmax(axis=1).astype(np.float64)
            for metric in self.metrics:
                result = metric(predictions, data)
                for label, value in result if isinstance(result, list) else [result]:
                    scores.append(_core.Score(name, label, float(value), is_maximized(label)))
        return scores

    def _data(self, trainer: _core.Trainer, index: int) -> tuple[Dataset | Rows, Any]:
        if index in self.datasets:
            return self.datasets[index], slice(None)
        rows = Rows(trainer, index)
        return rows, rows.kept


def step_from(
    trainer: _core.Trainer, gradients: ValuesLike, hessians: ValuesLike, kept: Any = slice(None)
) -> None:
    """Add one round from the kept rows' gradients and hessians, weighted by the caller."""
    rows = trainer.rows(TRAINING_SET)
    count = rows if isinstance(kept, slice) else int(kept.sum())

    def by_output(values: ValuesLike, name: str) -> Floats:
        given = host_array(values)
        if given.size == 0 or given.size % count or (given.ndim > 1 and len(given) != count):
            raise InvalidArgumentError(f"the {name} have shape {given.shape}, for {count} rows")
        spread = np.zeros((given.size // count, rows))
        spread[:, kept] = given.reshape(count, -1).T
        return spread

    trainer.step_from(by_output(gradients, "gradients"), by_output(hessians, "hessians"), True)


def is_maximized(metric: str) -> bool:
    """Tell from a metric's name whether more is better, as it is for scikit-learn's scores."""
    return metric.partition("@")[0].rstrip("-") in _MAXIMIZED or metric.endswith("_score")


def estimator_objective(function: Callable[..., tuple[ValuesLike, ValuesLike]]) -> Objective:
    """Adapt ``function(y_true, y_pred)``. Weights go to it if it takes them, else are applied."""
    takes_weights = "sample_weight" in inspect.signature(function).parameters

    def objective(margins: Floats, rows: Rows) -> tuple[ValuesLike, ValuesLike]:
        weights = rows.get_weight()
        if takes_weights:
            return function(
                rows.get_label(), margins, sample_weight=weights if weights.size else None
            )
        gradients, hessians = function(rows.get_label(), margins)
        if not weights.size:
            return gradients, hessians
        gradients, hessians = (
            host_array(each).reshape(len(weights), -1) * weights[:, None]
            for each in (gradients, hessians)
        )
        return gradients, hessians

    return objective


def estimator_metrics(functions: Iterable[Callable[..., float]]) -> tuple[Metric, ...]:
    """Adapt each ``function(y_true, y_pred, sample_weight=)``."""

    def adapt(function: Callable[..., float]) -> Metric:
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)

        def metric(predictions: Floats, rows: Rows) -> tuple[str, float]:
            weights = {"sample_weight": rows.get_weight()} if rows.get_weight().size else {}
            return name, function(rows.get_label(), predictions, **weights)

        return metric

    return tuple(map(adapt, functions))


def _predictions(trainer: _core.Trainer, index: int, apply_link: bool) -> Floats:
    return by_row(trainer.margins(index, apply_link).reshape(-1, trainer.rows(index)))
