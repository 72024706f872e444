"""Cross-validation over one shared Dataset."""

import dataclasses
import importlib.util
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._custom import Custom, Metric, Objective
from ._progress import Progress
from ._settings import to_settings, whole_number
from ._tables import host_array
from ._targets import one_column
from ._types import Array, EvalsLog, Parameters, ValuesLike
from .booster import Booster
from .callback import TrainingCallback
from .dataset import Dataset, require_dataset
from .errors import InvalidArgumentError
from .training import Run, call_settings, with_monitor


@dataclasses.dataclass
class FoldModel:
    """One fold's Booster, under XGBoost's name for it."""

    bst: Booster


class FoldModels:
    """What callbacks get as the model of a whole run. ``cvfolds`` is filled when it ends."""

    def __init__(self) -> None:
        self.cvfolds: list[FoldModel] = []
        self._rounds: int | None = None

    def _keep_rounds(self, rounds: int) -> None:
        self._rounds = rounds
        self.cvfolds = [FoldModel(fold.bst[:rounds]) for fold in self.cvfolds]


def cv(
    params: Parameters | None,
    dtrain: Dataset,
    num_boost_round: int | None = None,
    nfold: int = 3,
    *,
    stratified: bool = False,
    folds: Any = None,
    groups: ValuesLike = None,
    metrics: str | Sequence[str] = (),
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: Metric | None = None,
) -> Any:
    """Cross-validate. The folds take turns over `dtrain`, in the memory of one fit.

    Parameters
    ----------
    params, dtrain, num_boost_round, obj, maximize, early_stopping_rounds, custom_metric
        As for :func:`train`. In place of a Dataset, `obj` and `custom_metric` get an object with
        the fold's ``get_label``, ``get_weight`` and ``num_row``.
    nfold : int
    stratified : bool
        Give each fold its share of each label.
    folds : splitter or list of (train, test), optional
        A scikit-learn splitter, or each fold's row numbers. It replaces `nfold`.
    groups : array-like, optional
        Rows with equal values share a fold, as the rows of a ranking group always do.
    metrics : str or list of str
        Replaces ``eval_metric``.
    as_pandas : bool
        Return a frame if pandas is installed.
    verbose_eval : bool or int, optional
        Print the scores every round, or every so many.
    show_stdv : bool
        Print their deviations too.
    seed : int
    shuffle : bool
        These two decide the folds.
    callbacks : list of TrainingCallback, optional
        ``before_iteration`` runs for each fold, with that fold's Booster, and cannot stop the run.
        The other methods get a :class:`FoldModels`. Each score in the log is (mean, deviation).

    Returns
    -------
    pandas.DataFrame or dict of lists
        A row per round, up to the best if stopped early, in columns such as ``test-rmse-mean``.
    """
    require_dataset(dtrain, "dtrain")
    settings = call_settings(params, dtrain, obj is not None, early_stopping_rounds, maximize)
    settings = _core.merge_settings(settings, to_settings({"eval_metric": metrics or None}))
    run = Run(settings, dtrain._handle, [])
    rounds = run.settle(num_boost_round, "num_boost_round")
    settings = run.settings
    if folds is None:
        grouping = None if groups is None else one_column(groups, "groups")
        count, seed = whole_number(nfold, "nfold", 2**32), whole_number(seed, "seed")
        parts = _core.make_folds(dtrain._handle, count, stratified, shuffle, seed, grouping)
    else:
        parts = [
            _core.Fold(*(_row_numbers(rows, dtrain.num_row()) for rows in fold))
            for fold in _given_folds(folds, dtrain, groups)
        ]
    custom = Custom(obj, () if custom_metric is None else (custom_metric,), obj is not None)
    hooks = with_monitor(callbacks, verbose_eval, show_stdv)
    whole, fold, log = FoldModels(), Booster(settings), EvalsLog()

    def step(trainer: _core.Trainer) -> None:
        fold._trainer = trainer
        for hook in hooks:
            hook.before_iteration(fold, trainer.rounds(), log)
        custom.step(trainer)
        progress.advance()

    def after_round(epoch: int, means: list[_core.Score], deviations: list[float]) -> bool:
        for mean, deviation in zip(means, deviations, strict=True):
            log.setdefault(mean.set, {}).setdefault(mean.metric, []).append((mean.value, deviation))
        stops = [hook.after_iteration(whole, epoch, log) for hook in hooks]
        return any(stops)

    for hook in hooks:
        hook.before_training(whole)
    with Progress(rounds * len(parts), verbose_eval is None) as progress:
        means, deviations, _, models = _core.cross_validate(
            settings, dtrain._handle, parts, rounds, step, custom.evaluate, after_round
        )
    whole.cvfolds = [FoldModel(fold._around(model)) for model in models]
    for hook in hooks:
        hook.after_training(whole)

    result = {
        f"{series.set}-{series.metric}-{statistic}": series.values[: whole._rounds]
        for pair in zip(means, deviations, strict=True)
        for statistic, series in zip(("mean", "std"), pair, strict=True)
    }
    if as_pandas and importlib.util.find_spec("pandas") is not None:
        import pandas as pd

        return pd.DataFrame(result)
    return result


def _given_folds(folds: Any, dtrain: Dataset, groups: ValuesLike) -> Iterable[Iterable[Any]]:
    if hasattr(folds, "split"):
        folds = folds.split(np.empty((dtrain.num_row(), 0)), dtrain.get_label(), groups)
    return ((train, test) for train, test in folds)


def _row_numbers(given: ValuesLike, rows: int) -> Array:
    numbers = host_array(given)
    if numbers.dtype == bool and numbers.shape == (rows,):
        numbers = np.flatnonzero(numbers)
    usable = numbers.ndim == 1 and numbers.size and numbers.dtype.kind in "iu"
    if not usable or numbers.min() < 0 or numbers.max() >= rows:
        raise InvalidArgumentError(f"each side of a fold needs row numbers from 0 to {rows - 1}")
    return numbers
