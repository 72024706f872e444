"""The one training loop runs on the client, over a trainer whose work the workers do."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, cast

import distributed

from .. import _core
from .._custom import Custom, Metric, Objective
from .._settings import whole_number
from .._types import Array, EvalsLog, Parameters, Settings
from ..booster import Booster, ModelSource, read_model
from ..callback import TrainingCallback
from ..dataset import Dataset
from ..errors import InvalidStateError
from ..training import Run, call_settings, run_rounds, with_monitor
from ._data import DaskDataset, client_or_current
from ._team import Team
from ._worker import SharedRows, WorkerReport


class TrainingResult(TypedDict):
    """The model, each evaluation set's scores, and each worker's part by its address."""

    booster: Booster
    history: EvalsLog
    workers: dict[str, WorkerReport]


class RemoteTrainer:
    """As much of the core's Trainer as the training loop and a Booster ask for."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._rounds: int = team.call("start")[0]
        self._scores: list[tuple[str, str, float]] = []
        self._stalled = False
        self._model: _core.Model | None = None
        self._training = True
        self.reports: dict[str, WorkerReport] = {}

    def step(self) -> None:
        """Add a round, score it and record the scores, all in one command."""
        self._scores, self._stalled = self._change("round")[0]
        self._rounds += 1

    def evaluate(self) -> list[_core.Score]:
        """Give the last round's scores."""
        return [_core.Score(*score, False) for score in self._scores]

    def record(self, scores: list[_core.Score]) -> bool:
        """Say whether the last round's scores end the run."""
        return self._stalled

    def set_params(self, changes: Settings) -> None:
        """Change parameters from the next round on."""
        self._change("set_params", changes)

    def rounds(self) -> int:
        """Count the model's rounds."""
        return self._rounds

    def is_training(self) -> bool:
        """Say whether the workers still take commands."""
        return self._training

    def reset(self) -> None:
        """Give no more commands. The Team frees the workers' memory."""
        self._training = False

    def model(self) -> _core.Model | None:
        """Fetch the model so far, unless the run is over."""
        if self._model is None and self._training:
            self._model = _core.Model.from_bytes(self._team.call("model", first_only=True)[0])
        return self._model

    def finish(self) -> _core.Model:
        """End the training, and give the model."""
        models, reports = zip(*self._change("finish"), strict=True)
        self.reports = dict(zip(self._team.addresses, reports, strict=True))
        return _core.Model.from_bytes(models[0])

    def _change(self, method: str, *arguments: Any) -> list[Any]:
        if not self._training:
            raise InvalidStateError("the Booster was reset in the middle of training")
        self._model = None
        return self._team.call(method, *arguments)


@dataclasses.dataclass
class ClusterRun:
    """What :func:`train` and the estimators ask of a cluster."""

    client: distributed.Client
    sets: list[DaskDataset]  # the training set, then the other evaluation sets
    prepare: Callable[[list[SharedRows]], tuple[Run, Custom]]  # runs on each worker
    scored: bool
    settings: Settings = dataclasses.field(default_factory=list)
    all_labels: Array | None = None

    def train(
        self,
        rounds: int | None,
        argument: str,
        callbacks: Sequence[TrainingCallback] | None,
        verbose: bool | int | None,
    ) -> TrainingResult:
        """Train. However the call ends, the workers free everything."""
        rounds = None if rounds is None else whole_number(rounds, argument, 2**32)
        hooks = with_monitor(callbacks, False)
        log: EvalsLog = {}
        with Team(self.client, self.sets, self.prepare) as team:
            self.all_labels = team.call("prepare")[0]
            count, self.settings = team.call("settle", rounds, argument)[0]
            self._trainer = RemoteTrainer(team)
            booster = run_rounds(self, count, Custom(), hooks, verbose, log)
        return TrainingResult(booster=booster, history=log, workers=self._trainer.reports)

    def trainer(self) -> _core.Trainer:
        """Give the training loop its trainer."""
        return cast(_core.Trainer, self._trainer)


def train(
    client: distributed.Client | None,
    params: Parameters | None,
    dtrain: DaskDataset,
    num_boost_round: int | None = None,
    *,
    evals: Sequence[tuple[DaskDataset, str]] | None = None,
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: "ModelSource | None" = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: Metric | None = None,
) -> TrainingResult:
    """Train on the workers that hold the rows. The model is that of :func:`leanboost.train`.

    Parameters
    ----------
    client : distributed.Client or None
        None means the one that `dtrain` was made with.
    params : dict or list of pairs
        The limits, the threads and the device apply to each worker.
    dtrain : DaskDataset
    evals : list of (DaskDataset, str), optional
    callbacks : list of TrainingCallback, optional
        They run in this process, so checkpoints are written to its disk.
    obj, custom_metric : callable, optional
        They run on every worker, on the labels and margins of all rows.
    num_boost_round, maximize, early_stopping_rounds, verbose_eval, xgb_model : optional
        As for :func:`leanboost.train`.

    Returns
    -------
    dict
        The ``"booster"``, the ``"history"`` of scores, and a report on each of the ``"workers"``.

    Raises
    ------
    ClusterError
        If a worker is lost. An error on a worker is raised here as it is.
    """
    named = list(evals or ())
    for data in [dtrain, *(data for data, _ in named)]:
        if not isinstance(data, DaskDataset):
            raise TypeError(f"dtrain and evals must be DaskDatasets, not a {type(data).__name__}")
    start = None if xgb_model is None else read_model(xgb_model).to_bytes()
    custom_objective = obj is not None and start is None
    settings = call_settings(
        params, cast(Dataset, dtrain), custom_objective, early_stopping_rounds, maximize
    )
    custom = Custom(obj, () if custom_metric is None else (custom_metric,), obj is not None)
    own_rows = [(name, data is not dtrain) for data, name in named]
    run = ClusterRun(
        dtrain._client if client is None else client_or_current(client),
        [dtrain, *(data for data, _ in named if data is not dtrain)],
        functools.partial(_prepare, settings, own_rows, start, custom),
        scored=bool(named),
    )
    return run.train(num_boost_round, "num_boost_round", callbacks, verbose_eval)


def _prepare(
    settings: Settings,
    own_rows: list[tuple[str, bool]],
    start: bytes | None,
    custom: Custom,
    sets: list[SharedRows],
) -> tuple[Run, Custom]:
    raw = (targets.with_table(table, ("label", "weight")) for table, targets in sets)
    run = Run(settings, next(raw), [], start=None if start is None else read_model(start))
    run.evals += [(name, next(raw) if own else None) for name, own in own_rows]
    return run, custom
