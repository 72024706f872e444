"""The one training loop runs on the client, over a fit whose work the workers do."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, cast

import distributed

from .. import _core
from .._custom import Custom, Metric, Objective
from .._settings import canonical, round_count
from .._types import Array, EvalsLog, Parameters, Settings
from ..booster import Booster, ModelSource, over_pending, read_model
from ..callback import TrainingCallback
from ..errors import InvalidStateError
from ..training import Hooks, Request, call_settings, run_rounds
from ._data import DaskDataset, client_or_current
from ._team import Team
from ._worker import SharedRows, WorkerReport


class TrainingResult(TypedDict):
    """The model, each evaluation set's scores, and each worker's part by its address."""

    booster: Booster
    history: EvalsLog
    workers: dict[str, WorkerReport]


class RemoteBooster:
    """Stands for the workers' Booster in callbacks. What only reads it goes to a fetched copy."""

    def __init__(self, team: Team, rounds: int, settings: Settings) -> None:
        self._team: Team | None = team
        self._rounds = rounds
        self._copy = _core.Booster(None, settings)
        self._is_current = False

    def __getattr__(self, name: str) -> Any:
        if self._team and not self._is_current:
            self.adopt(self._team.call("model", first_only=True)[0])
        return getattr(self._copy, name)

    def adopt(self, model: bytes) -> _core.Booster:
        """Give the copy, with this model."""
        self._copy.set_model(_core.Model.from_bytes(model))
        self._is_current = True
        return self._copy

    def change(self, method: str, *arguments: Any) -> list[Any]:
        """Give the workers a command that changes the model."""
        if self._team is None:
            raise InvalidStateError("the Booster was reset in the middle of training")
        self._is_current = False
        self._rounds += method == "round"
        return self._team.call(method, *arguments)

    def set_params(self, changes: Settings) -> None:
        """Change parameters from the next round on."""
        self.change("set_params", changes)
        self._copy.set_params(changes)

    def set_notes(self, notes: dict[str, str]) -> None:
        """Replace the model's notes."""
        self.change("set_notes", notes)

    def rounds(self) -> int:
        """Count the model's rounds."""
        return self._rounds

    def reset(self) -> None:
        """Give no more commands. The Team frees the workers' memory."""
        self._team = None


class RemoteFit:
    """Stands for the workers' Fit in the training loop."""

    def __init__(self, team: Team, hooks: Hooks) -> None:
        quiet_seconds = hooks.progress and hooks.progress.quiet_seconds
        self.warning, self.rounds, *booster = team.call("start", hooks.stopping, quiet_seconds)[0]
        self._remote = RemoteBooster(team, *booster)
        self.booster: RemoteBooster | _core.Booster = self._remote
        self.has_stopped = False
        self.reports: Sequence[WorkerReport] = ()

    def step(self, custom: None) -> Any:
        """Add a round, with the workers' own custom functions, and give its scores."""
        scores, self.has_stopped = self._remote.change("round")[0]
        return scores

    def finish(self) -> None:
        """End the training, and fetch the model."""
        models, self.reports = zip(*self._remote.change("finish"), strict=True)
        self.booster = self._remote.adopt(models[0])

    def close(self) -> None:
        """Give no more commands."""
        self._remote.reset()


def train_on_cluster(
    client: distributed.Client,
    sets: list[DaskDataset],
    prepare: Callable[[list[SharedRows]], Request],
    hooks: Hooks,
) -> tuple[TrainingResult, Array | None]:
    """Train, and give a sample of the labels too. However it ends, the workers free everything.

    `sets` begin with the training set, and `prepare` runs on each worker with its rows of them.
    """
    with Team(client, sets, prepare) as team:
        labels = team.call("prepare")[0]
        fit = RemoteFit(team, hooks)
        booster = run_rounds(cast(_core.Fit, fit), None, hooks)
    workers = dict(zip(team.addresses, fit.reports, strict=True))
    return TrainingResult(booster=booster, history=hooks.log, workers=workers), labels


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
    start = None if xgb_model is None else read_model(xgb_model).to_bytes(as_object=True)
    settings = call_settings(params, dtrain, early_stopping_rounds, maximize)
    settings = over_pending(xgb_model, settings)
    canonical(settings)  # refuses bad parameters before any work
    rounds = round_count(num_boost_round, "num_boost_round")
    custom = Custom(obj, [custom_metric] if custom_metric else [])
    own_rows = [(name, data is not dtrain) for data, name in named]
    return train_on_cluster(
        dtrain._client if client is None else client_or_current(client),
        [dtrain, *(data for data, _ in named if data is not dtrain)],
        functools.partial(_prepare, settings, own_rows, rounds, start, custom),
        Hooks(callbacks, verbose_eval),
    )[0]


def _prepare(
    settings: Settings,
    own_rows: list[tuple[str, bool]],
    rounds: int | None,
    start: bytes | None,
    custom: Custom,
    sets: list[SharedRows],
) -> Request:
    raw = (targets.with_table(table, ("label", "weight")) for table, targets in sets)
    model = None if start is None else read_model(start)
    request = Request(settings, next(raw), [], rounds, model, custom)
    request.evals += [(name, next(raw) if own else None) for name, own in own_rows]
    return request
