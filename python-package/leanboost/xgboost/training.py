"""XGBoost's ``train`` and ``cv``."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from .. import _core, cross_validation, training
from .._settings import canonical
from .._types import EvalsLog, Parameters, ValuesLike
from ..dataset import Dataset
from ..errors import InvalidArgumentError
from .config import xgboost_settings
from .core import Booster, renamed, renaming

Preprocess = Callable[[Dataset, Dataset, dict[str, Any]], tuple[Dataset, Dataset, Parameters]]


def train(
    params: Parameters | None,
    dtrain: Dataset,
    num_boost_round: int = 10,
    evals: Sequence[tuple[Dataset, str]] | None = None,
    *,
    feval: Any = None,
    **options: Any,
) -> Booster:
    """Do as :func:`leanboost.train` does, for 10 rounds unless told otherwise."""
    options.setdefault("custom_metric", feval)
    goes_on, custom = options.get("xgb_model") is not None, bool(options.get("obj"))
    settings = xgboost_settings(params, dtrain, goes_on, custom, bool(evals))
    options["callbacks"] = renaming(options.get("callbacks"))
    model = training.train(settings, dtrain, num_boost_round, evals, **options)
    return renamed(model, dtrain._source.types if dtrain._source else None)


def cv(
    params: Parameters | None,
    dtrain: Dataset,
    num_boost_round: int = 10,
    nfold: int = 3,
    *,
    feval: Any = None,
    fpreproc: Preprocess | None = None,
    **options: Any,
) -> Any:
    """Do as :func:`leanboost.cv` does, for 10 rounds unless told otherwise.

    ``fpreproc(dtrain, dtest, params)`` gives each fold's own data and parameters. The folds are
    then copies, and are trained one after another, without callbacks, early stopping or
    class weights.
    """
    options.setdefault("custom_metric", feval)
    settings = xgboost_settings(
        params, dtrain, custom=bool(options.get("obj")), scores=not options.get("metrics")
    )
    # XGBoost's own folds know nothing of groups, time or copies.
    if (
        options.get("folds") is None
        and options.get("stratified")
        and not (
            dtrain._handle.has_holdout_keys
            or dtrain.get_group().size
            or options.get("groups") is not None
            or canonical(settings).get("has_time") == "true"
            or _core.has_copies(training.Request(settings, dtrain._handle, [], num_boost_round))
        )
    ):
        shuffle = options.get("shuffle", True)
        seed = options.get("seed", 0) if shuffle else None
        options["folds"] = StratifiedKFold(nfold, shuffle=shuffle, random_state=seed)
    count = nfold if options.get("folds") is None else None  # XGBoost lets the list decide
    if fpreproc is None:
        options["callbacks"] = renaming(options.get("callbacks"))
        return cross_validation.cv(settings, dtrain, num_boost_round, count, **options)
    for name in "callbacks", "early_stopping_rounds", "class_weight":
        if options.get(name) or canonical(settings).get(name, "0") not in ("", "0"):
            raise InvalidArgumentError(f"fpreproc cannot be combined with {name}")
    return _separate_folds(params, dtrain, num_boost_round, count, fpreproc, **options)


def _separate_folds(
    params: Parameters | None,
    dtrain: Dataset,
    rounds: int,
    nfold: int | None,
    fpreproc: Preprocess,
    *,
    folds: Any = None,
    groups: ValuesLike = None,
    stratified: bool = False,
    shuffle: bool = True,
    seed: int | None = None,
    metrics: str | Sequence[str] = (),
    as_pandas: bool = True,
    show_stdv: bool = True,
    verbose_eval: bool | int | None = None,
    **options: Any,
) -> Any:
    request = training.Request(xgboost_settings(params, dtrain), dtrain._handle, [], rounds)
    dealing = cross_validation.fold_options(dtrain, nfold, stratified, folds, groups, seed, shuffle)
    given = dict(params or {}) | ({"eval_metric": metrics} if metrics else {})
    curves: dict[str, list[list[float]]] = {}
    for rows, held in _core.fold_rows(request, dealing):
        sides = (dtrain.slice(each, allow_groups=True) for each in (rows, held))
        own, test, changed = fpreproc(next(sides), next(sides), dict(given))
        if dict(changed or {}).get("has_time") != given.get("has_time"):
            raise InvalidArgumentError(
                "fpreproc cannot set has_time, as the folds are made by then"
            )
        log: EvalsLog = {}
        sets = [(own, "train"), (test, "test")]
        train(changed, own, rounds, sets, evals_result=log, verbose_eval=verbose_eval, **options)
        for name, scores in log.items():
            for metric, values in scores.items():
                curves.setdefault(f"{name}-{metric}", []).append(values)
    result = {
        f"{name}-{statistic}": getattr(np, statistic)(values, axis=0).tolist()
        for name, values in curves.items()
        for statistic in ("mean", "std")
    }
    return cross_validation.as_table(result, as_pandas)
