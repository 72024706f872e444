"""The training loop, which :func:`train` and the estimators share."""

from __future__ import annotations

import contextlib
import dataclasses
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from . import _core
from ._custom import Custom, Metric, Objective
from ._progress import Progress, progress_line
from ._settings import round_count, to_settings
from ._types import EvalsLog, Parameters, Settings, StoppingRule
from .booster import Booster, ModelSource, booster_of, over_pending, read_model
from .callback import EarlyStopping, EvaluationMonitor, TrainingCallback
from .dataset import Dataset, require_dataset
from .errors import InvalidArgumentError


@dataclasses.dataclass
class Request:
    """The core's FitRequest."""

    settings: Settings
    training: _core.RawData | _core.Dataset
    evals: list[tuple[str, _core.RawData | _core.Dataset | None]]  # None: the training rows
    rounds: int | None
    start: _core.Model | None = None
    custom: Custom = dataclasses.field(default_factory=Custom)
    goal: _core.Goal = _core.Goal.margins
    holdout: float = 0.0
    stopping: Sequence[StoppingRule] = ()
    progress: Progress | None = None
    peers: object = None  # on a worker of a cluster, its Collectives


class Hooks:
    """A call's callbacks, with the one that `verbose` asks for, and the scores that they see."""

    def __init__(
        self,
        callbacks: Iterable[TrainingCallback] | None,
        verbose: bool | int | None,
        log: EvalsLog | None = None,
        show_stdv: bool = False,
    ) -> None:
        self.all = list(callbacks or ())
        for hook in self.all:
            if not isinstance(hook, TrainingCallback):
                raise TypeError(f"callbacks must be TrainingCallbacks, not a {type(hook).__name__}")
        if verbose:
            self.all.append(EvaluationMonitor(period=int(verbose), show_stdv=show_stdv))
        self.stopping = [hook._rule() for hook in self.all if isinstance(hook, EarlyStopping)]
        self.progress = progress_line(prints_scores=True) if verbose else None
        self.log = {} if log is None else log
        self.log.clear()
        self._watched: list[tuple[Dataset, object]] = []

    def watch(self, datasets: Iterable[Dataset]) -> None:
        """Refuse any later round once one of these has changed, which it would not see."""
        self._watched = [(data, data._handle) for data in datasets]

    def before_round(self, model: Any, epoch: int) -> bool:
        """Say whether any callback asks to stop. All of them run."""
        stops = sum(bool(hook.before_iteration(model, epoch, self.log)) for hook in self.all) > 0
        if any(data._handle is not handle for data, handle in self._watched):
            raise InvalidArgumentError(
                "a Dataset was changed in the middle of training. Change it between the steps of "
                "Booster.update() instead"
            )
        return stops

    def after_round(self, model: Any, epoch: int, scores: Iterable[tuple[str, str, Any]]) -> bool:
        """Log the scores, and do likewise."""
        for name, metric, value in scores:
            self.log.setdefault(name, {}).setdefault(metric, []).append(value)
        return sum(bool(hook.after_iteration(model, epoch, self.log)) for hook in self.all) > 0


def train(
    params: Parameters | None,
    dtrain: Dataset,
    num_boost_round: int | None = None,
    evals: Sequence[tuple[Dataset, str]] | None = None,
    *,
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: EvalsLog | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: ModelSource | None = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: Metric | None = None,
) -> Booster:
    """Train a model. However the call ends, its training cache is freed.

    Parameters
    ----------
    params : dict or list of pairs
    dtrain : Dataset
    num_boost_round : int, optional
        The rounds to add. Without it, they and the parameters left unset are chosen from the data.
    evals : list of (Dataset, str), optional
        Named sets to score after each round.
    obj : callable, optional
        ``obj(margins, dtrain)`` gives the gradients and hessians, weighted.
    maximize : bool, optional
        Whether early stopping wants more of the metric. The default follows its name, and
        is an error if that does not tell.
    early_stopping_rounds : int, optional
        Stop after this many rounds in which the last metric on the last set has not improved, and
        drop the rounds after the best.
    evals_result : dict, optional
        Filled with each set's scores.
    verbose_eval : bool or int
        Print the scores every round, or every so many. With no set to score, a long interactive
        run shows a progress bar instead.
    xgb_model : Booster, path or bytes, optional
        A model to go on from. It is not changed, and early stopping keeps all its rounds.
    callbacks : list of TrainingCallback, optional
    custom_metric : callable, optional
        ``custom_metric(predictions, dataset)`` gives a name and a value. With `obj`, it gets
        margins.

    Returns
    -------
    Booster
        Holding the model and nothing else.
    """
    start = None if xgb_model is None else read_model(xgb_model)
    settings = call_settings(
        params, require_dataset(dtrain, "dtrain"), early_stopping_rounds, maximize
    )
    settings = over_pending(xgb_model, settings)
    sets = [(name, require_dataset(data, "each of evals")) for data, name in evals or ()]
    for _, data in sets:
        check_target_order(dtrain._given_label(), data._given_label())
    request = Request(
        settings,
        dtrain._handle,
        [(name, data._handle) for name, data in sets],
        round_count(num_boost_round, "num_boost_round"),
        start,
        Custom(obj, [custom_metric] if custom_metric else [], [d for _, d in sets] + [dtrain]),
    )
    hooks = Hooks(callbacks, verbose_eval, evals_result)
    # A custom objective reads the training set itself.
    hooks.watch([data for _, data in sets] + ([] if obj else [dtrain]))
    return run_request(request, hooks)


def run_request(request: Request, hooks: Hooks) -> Booster:
    """Train in this process."""
    request.stopping, request.progress = hooks.stopping, hooks.progress
    return run_rounds(_core.Fit(request), request.custom, hooks)


def run_rounds(fit: _core.Fit, custom: Custom | None, hooks: Hooks) -> Booster:
    """Drive a fit, here or on a cluster, with the callbacks between its rounds."""
    with contextlib.closing(fit):
        if fit.warning:
            warnings.warn(fit.warning, stacklevel=4)
        booster = booster_of(fit.booster)
        for hook in hooks.all:
            hook.before_training(booster)
        for epoch in range(fit.rounds):
            if hooks.before_round(booster, epoch):
                break
            if hooks.after_round(booster, epoch, fit.step(custom)) or fit.has_stopped:
                break
        fit.finish()
        booster._handle = fit.booster
    for hook in hooks.all:
        booster = hook.after_training(booster)
        if not isinstance(booster, Booster):
            raise TypeError(f"{type(hook).__name__}.after_training must return the Booster")
    return booster


def call_settings(
    params: Parameters | None,
    dtrain: Any,
    early_stopping_rounds: int | None = None,
    maximize: bool | None = None,
    **more: Any,
) -> Settings:
    """Lay a call's arguments over its parameters, and those over the ones of its Dataset."""
    stopping = {"early_stopping_rounds": early_stopping_rounds, "maximize": maximize}
    own = [*to_settings(params), *to_settings(stopping)]  # the core refuses two that disagree
    settings = _core.merge_settings(dtrain._training_settings(), own)
    return _core.merge_settings(settings, to_settings(more))


def check_target_order(training: Any, scored: Any) -> None:
    """Refuse a frame of labels that has the training targets in another order."""
    first, other = (list(getattr(each, "columns", ())) for each in (training, scored))
    if first != other and set(map(str, first)) == set(map(str, other)):
        raise InvalidArgumentError(f"the targets must be in the order {first}, not {other}")
