"""The training loop, which :func:`train` and the estimators share."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from . import _core
from ._custom import TRAINING_SET, Custom, Metric, Objective
from ._progress import Progress
from ._settings import canonical, to_settings, whole_number
from ._types import EvalsLog, Parameters, Settings
from .booster import Booster, ModelSource, read_model, settings_for
from .callback import EvaluationMonitor, TrainingCallback
from .dataset import Dataset, require_dataset


@dataclasses.dataclass
class Run:
    """What the core is given, to plan or to train."""

    settings: Settings
    training: _core.RawData | _core.Dataset
    evals: list[tuple[str, _core.RawData | _core.Dataset | None]]  # None: the training rows
    holdout: float = 0.0
    start: _core.Model | None = None
    peers: object = None  # on a worker of a cluster, its Collectives

    @property
    def scored(self) -> bool:
        """Whether there is a set to score."""
        return bool(self.evals or self.holdout)

    def arguments(self) -> tuple[Any, ...]:
        """Give the fields in order, as the core's calls take them."""
        return self.settings, self.training, self.evals, self.holdout, self.start

    def settle(self, rounds: object, argument: str) -> int:
        """Give the rounds to run. With none given, the core chooses them and the unset settings."""
        if rounds is not None:
            return whole_number(rounds, argument, 2**32)
        self.settings, chosen = _core.choose_settings(*self._with_peers())
        return chosen

    def trainer(self) -> _core.Trainer:
        """Plan, bin and allocate."""
        return _core.Trainer(*self._with_peers())

    def _with_peers(self) -> tuple[Any, ...]:
        return *self.arguments(), self.peers


class Trainable(Protocol):
    """What the training loop needs of a run, here or on a cluster."""

    settings: Settings

    @property
    def scored(self) -> bool:
        """Whether there is a set to score."""

    def trainer(self) -> _core.Trainer:
        """Give the trainer."""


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
        Whether early stopping wants more of the metric. The default follows its name.
    early_stopping_rounds : int, optional
        Stop after this many rounds in which the last metric on the last set has not improved, and
        drop the rounds after the best.
    evals_result : dict, optional
        Filled with each set's scores.
    verbose_eval : bool or int
        Print the scores every round, or every so many. With no set to score, a long interactive
        run shows a progress bar instead.
    xgb_model : Booster, path or bytes, optional
        A model to go on from. It is not changed.
    callbacks : list of TrainingCallback, optional
    custom_metric : callable, optional
        ``custom_metric(predictions, dataset)`` gives a name and a value. With `obj`, it gets
        margins.

    Returns
    -------
    Booster
        Holding the model and nothing else.
    """
    require_dataset(dtrain, "dtrain")
    sets = [(require_dataset(data, "each of evals"), name) for data, name in evals or ()]
    start = None if xgb_model is None else read_model(xgb_model)
    settings = call_settings(
        params, dtrain, obj is not None and start is None, early_stopping_rounds, maximize
    )
    run = Run(settings, dtrain._handle, [(name, data._handle) for data, name in sets], start=start)
    datasets = {TRAINING_SET: dtrain} | {index: data for index, (data, _) in enumerate(sets)}
    metrics = () if custom_metric is None else (custom_metric,)
    custom = Custom(obj, metrics, obj is not None, datasets)
    rounds = run.settle(num_boost_round, "num_boost_round")
    log = {} if evals_result is None else evals_result
    log.clear()
    return run_rounds(run, rounds, custom, callbacks, verbose_eval, log)


def run_rounds(
    run: Trainable,
    rounds: int,
    custom: Custom,
    callbacks: Iterable[TrainingCallback] | None,
    verbose: bool | int | None,
    log: EvalsLog,
) -> Booster:
    """Train, adding each round's scores to `log`."""
    scored = run.scored
    hooks = with_monitor(callbacks, verbose if scored else False)
    booster = Booster(run.settings)
    wants_bar = bool(verbose) and not scored and booster._settings.get("verbosity") != "0"
    with booster, Progress(rounds, wants_bar) as progress:
        trainer = booster._trainer = run.trainer()
        for hook in hooks:
            hook.before_training(booster)
        for epoch in range(rounds):
            stops = [hook.before_iteration(booster, epoch, log) for hook in hooks]
            if any(stops):
                break
            custom.step(trainer)
            scores = custom.evaluate(trainer)
            stalled = trainer.record(scores)
            for score in scores:
                log.setdefault(score.set, {}).setdefault(score.metric, []).append(score.value)
            stops = [hook.after_iteration(booster, epoch, log) for hook in hooks]
            if stalled or any(stops):
                break
            progress.advance()
        booster._finished, booster._trainer = trainer.finish(), None
    for hook in hooks:
        booster = hook.after_training(booster)
        if not isinstance(booster, Booster):
            raise TypeError(f"{type(hook).__name__}.after_training must return the Booster")
    return booster


def call_settings(
    params: Parameters | None,
    dtrain: Dataset,
    custom_objective: bool,
    early_stopping_rounds: int | None,
    maximize: bool | None,
) -> Settings:
    """Gather the parameters with the arguments of train or cv that are parameters to the core."""
    arguments = {"early_stopping_rounds": early_stopping_rounds, "maximize": maximize}
    settings = _core.merge_settings(to_settings(params), to_settings(arguments))
    if custom_objective:
        settings = _core.merge_settings([("objective", "custom")], settings)
    return settings_for(dtrain, canonical(settings))


def with_monitor(
    callbacks: Iterable[TrainingCallback] | None,
    verbose: bool | int | None,
    show_stdv: bool = False,
) -> list[TrainingCallback]:
    """Check the callbacks, and add the one that `verbose` asks for."""
    hooks = list(callbacks or ())
    for hook in hooks:
        if not isinstance(hook, TrainingCallback):
            raise TypeError(f"callbacks must be TrainingCallbacks, not a {type(hook).__name__}")
    if verbose:
        hooks.append(EvaluationMonitor(period=int(verbose), show_stdv=show_stdv))
    return hooks
