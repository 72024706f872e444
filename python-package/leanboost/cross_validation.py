"""Cross-validation over one shared Dataset."""

import dataclasses
import importlib.util
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._custom import Custom, Metric, Objective
from ._progress import progress_line
from ._settings import round_count, whole_number
from ._tables import host_array
from ._targets import one_column
from ._types import Array, Parameters, ValuesLike
from .booster import Booster, booster_of
from .callback import TrainingCallback
from .dataset import Dataset, require_dataset
from .errors import InvalidArgumentError
from .training import Hooks, Request, call_settings


@dataclasses.dataclass
class FoldModel:
    """One fold's Booster, under XGBoost's name for it."""

    bst: Booster


@dataclasses.dataclass
class FoldModels:
    """What callbacks get as the model of a whole run. ``cvfolds`` is filled when it ends."""

    cvfolds: list[FoldModel]


def cv(
    params: Parameters | None,
    dtrain: Dataset,
    num_boost_round: int | None = None,
    nfold: int | None = None,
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
    seed: int | None = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: Metric | None = None,
) -> Any:
    """Cross-validate. The folds take turns over `dtrain`, in the memory of one fit.

    Parameters
    ----------
    params, dtrain, num_boost_round, obj, maximize, early_stopping_rounds, custom_metric
        As for :func:`train`. In place of a Dataset, `obj` and `custom_metric` get an object with
        the fold's ``get_label``, ``get_weight`` and ``num_row``. With no `num_boost_round`, each
        fold chooses from its own training rows, and keeps its last scores once it has finished.
    nfold : int, optional
        The number of folds: 3, or that of `folds`. Under ``has_time`` the rows are cut into one
        more run than this, and each fold trains on all the rows before its own.
    stratified : bool
        Give each fold its share of each label.
    folds : splitter or list of (train, test), optional
        A scikit-learn splitter, or each fold's row numbers. It replaces `stratified`, and must keep
        to any groups and order of time. A splitter gets `groups`, or else a hash of each of the
        Dataset's ``holdout_groups``.
    groups : array-like, optional
        Rows with equal values share a fold, as those of a ranking group and copies of a row do.
    metrics : str or list of str
        Replaces ``eval_metric``.
    as_pandas : bool
        Return a frame if pandas is installed.
    verbose_eval : bool or int, optional
        Print the scores every round, or every so many.
    show_stdv : bool
        Print their deviations too.
    seed : int, optional
    shuffle : bool
        These two decide the folds, unless they are given or follow time. With no `seed`, the
        parameter of that name serves.
    callbacks : list of TrainingCallback, optional
        ``before_iteration`` runs for each fold, with that fold's Booster, and cannot stop the run.
        The other methods get a :class:`FoldModels`. Each score in the log is (mean, deviation).

    Returns
    -------
    pandas.DataFrame or dict of lists
        A row per round, up to the best if stopped early, in columns such as ``test-rmse-mean``.
    """
    require_dataset(dtrain, "dtrain")
    settings = call_settings(
        params, dtrain, early_stopping_rounds, maximize, eval_metric=metrics or None
    )
    hooks = Hooks(callbacks, verbose_eval, None, show_stdv)
    hooks.watch([dtrain])
    rounds = round_count(num_boost_round, "num_boost_round")
    custom = Custom(obj, [custom_metric] if custom_metric else [])
    request = Request(settings, dtrain._handle, [], rounds, None, custom, stopping=hooks.stopping)
    request.progress = progress_line(False) if verbose_eval is None else hooks.progress
    options = fold_options(dtrain, nfold, stratified, folds, groups, seed, shuffle)
    whole = FoldModels([])

    def before_step(fold: _core.Booster) -> None:
        hooks.before_round(booster_of(fold), fold.rounds())

    def after_round(epoch: int, means: list[_core.Score], deviations: list[float]) -> bool:
        pairs = zip(means, deviations, strict=True)
        return hooks.after_round(whole, epoch, ((s.set, s.metric, (s.value, d)) for s, d in pairs))

    for hook in hooks.all:
        hook.before_training(whole)
    means, deviations, models = _core.cross_validate(
        request, options, before_step if hooks.all else None, after_round
    )
    whole.cvfolds = [FoldModel(booster_of(model)) for model in models]
    for hook in hooks.all:
        hook.after_training(whole)

    result = {
        f"{series.set}-{series.metric}-{statistic}": series.values
        for pair in zip(means, deviations, strict=True)
        for statistic, series in zip(("mean", "std"), pair, strict=True)
    }
    return as_table(result, as_pandas)


def fold_options(
    dtrain: Dataset,
    nfold: int | None,
    stratified: bool,
    folds: Any,
    groups: ValuesLike,
    seed: int | None,
    shuffle: bool,
) -> _core.CvOptions:
    """Convert the arguments of :func:`cv` that decide its folds."""
    if nfold is None:
        nfold = 3 if folds is None else 0
    return _core.CvOptions(
        [] if folds is None else _given_folds(folds, dtrain, groups),
        whole_number(nfold, "nfold", 2**32),
        stratified,
        shuffle,
        None if seed is None else whole_number(seed, "seed"),
        None if groups is None else one_column(groups, "groups", lazily=True),
    )


def as_table(result: dict[str, list[float]], as_pandas: bool) -> Any:
    """Give a frame of these columns, if one is wanted and pandas is installed."""
    if as_pandas and importlib.util.find_spec("pandas") is not None:
        import pandas as pd

        return pd.DataFrame(result)
    return result


def _given_folds(folds: Any, dtrain: Dataset, groups: ValuesLike) -> list[_core.Fold]:
    rows = dtrain.num_row()
    if hasattr(folds, "split"):
        if groups is None and dtrain._handle.has_holdout_keys:
            groups = dtrain._handle.holdout_keys().ravel()
        folds = folds.split(np.empty((rows, 0)), dtrain.get_label(), groups)
    if not (folds := list(folds)):
        raise InvalidArgumentError("folds is empty")
    return [
        _core.Fold(_row_numbers(train, rows), _row_numbers(test, rows)) for train, test in folds
    ]


def _row_numbers(given: ValuesLike, rows: int) -> Array:
    numbers = host_array(given)
    if numbers.dtype == bool and numbers.shape == (rows,):
        numbers = np.flatnonzero(numbers)
    usable = numbers.ndim == 1 and numbers.size and numbers.dtype.kind in "iu"
    if not usable or numbers.min() < 0 or numbers.max() >= rows:
        raise InvalidArgumentError(f"each side of a fold needs row numbers from 0 to {rows - 1}")
    if (counts := np.bincount(numbers.astype(np.intp))).max() > 1:
        raise InvalidArgumentError(f"a fold names row {counts.argmax()} twice. Weigh it instead")
    return numbers
