"""What one worker does with its rows."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, cast

from .. import _core
from .._custom import Custom
from .._settings import canonical, to_settings
from .._types import Settings
from ..training import Run
from ._collectives import Collectives
from ._share import Share, SharedTargets, WholeTrainer

# Of a Dask worker's memory limit. Dask restarts a worker at 0.95.
_MEMORY_SHARE = 0.9

SharedRows = tuple[_core.Table, SharedTargets]


class WorkerReport(TypedDict):
    """One worker's part in a run. Bytes are those that it sent, without Dask's framing."""

    rows: int
    setup_bytes: int
    round_bytes: int
    round_messages: int


@dataclasses.dataclass(frozen=True)
class Order:
    """What the client sends a worker. `prepare` is given the rows of each share."""

    shares: list[Share]
    prepare: Callable[[list[SharedRows]], tuple[Run, Custom]]


class Member:
    """The commands that the client may give. All workers get each, but for ping and model."""

    _run: Run
    _custom: Custom
    _trainer: _core.Trainer
    _whole: _core.Trainer

    def __init__(
        self, order: Order, pieces: Sequence[Any], collectives: Collectives, worker: Any
    ) -> None:
        self._order = order
        self._pieces = pieces
        self._collectives = collectives
        self._worker = worker
        self._added: Settings = []
        self._setup = (0, 0)  # the bytes and messages sent before the first round

    def ping(self) -> None:
        """Show that the task has started."""

    def prepare(self) -> Any:
        """Describe the rows to the core, and give a sample with each class of the labels."""
        rows = [share.rows_from(self._pieces, self._collectives) for share in self._order.shares]
        self._run, self._custom = self._order.prepare(rows)
        self._run.peers = self._collectives
        given = canonical(self._run.settings)
        self._added = [each for each in self._resources() if given.get(each[0], "0") == "0"]
        self._run.settings = _core.merge_settings(self._run.settings, self._added)
        return rows[0][1].all_labels

    def settle(self, rounds: int | None, argument: str) -> tuple[int, Settings]:
        """Give the rounds and the settings, which the workers choose if no rounds are given."""
        rounds = self._run.settle(rounds, argument)
        settings = canonical(self._run.settings)
        for name, _ in self._added:
            del settings[name]
        return rounds, list(settings.items())

    def start(self) -> int:
        """Bin the rows, and give the rounds of the model to go on from."""
        self._whole = self._trainer = self._run.trainer()
        if self._custom.objective is not None or self._custom.metrics:
            shares = self._order.shares
            whole = WholeTrainer(self._trainer, self._run, shares, self._collectives)
            self._whole = cast(_core.Trainer, whole)
        self._meet()
        self._setup = self._collectives.sent_bytes, self._collectives.sent_messages
        return self._trainer.rounds()

    def round(self) -> tuple[list[tuple[str, str, float]], bool]:
        """Add a round, and give its scores and whether to stop early."""
        self._custom.step(self._whole)
        scores = self._custom.evaluate(self._whole)
        stalled = self._trainer.record(scores)
        self._meet()
        return [(score.set, score.metric, score.value) for score in scores], stalled

    def set_params(self, changes: Settings) -> None:
        """Change parameters from the next round on."""
        self._trainer.set_params(changes)
        self._meet()

    def model(self) -> bytes:
        """Give the model so far."""
        return self._trainer.model().to_bytes()

    def finish(self) -> tuple[bytes | None, WorkerReport]:
        """Free the training cache. The first worker gives the model, which all have."""
        model = self._trainer.finish()
        collectives = self._collectives
        report = WorkerReport(
            rows=self._order.shares[0].rows,
            setup_bytes=self._setup[0],
            round_bytes=collectives.sent_bytes - self._setup[0],
            round_messages=collectives.sent_messages - self._setup[1],
        )
        return model.to_bytes() if collectives.rank == 0 else None, report

    def close(self) -> None:
        """Free the training cache, whoever still refers to it."""
        if hasattr(self, "_trainer"):
            self._trainer.reset()

    def whereabouts(self, address: str) -> str:
        """Say where an error came from, and which rows its row numbers count."""
        spans = [f"{each.first}-{each.first + each.rows - 1}" for each in self._order.shares[0].own]
        listed = ", ".join(spans[:8] + ["..."] * (len(spans) > 8)) or "none"
        return (
            f"Raised on worker {address}, whose training rows are: {listed}. "
            "A row number counts only that worker's rows."
        )

    def _meet(self) -> None:
        """End a command together, so that a worker that is out of step fails and does not wait."""
        self._collectives.gather(b"", "meet")

    def _resources(self) -> Settings:
        """Give the threads and the memory that Dask has given this worker."""
        limit = self._worker.memory_manager.memory_limit
        room = None
        if limit:
            used = self._worker.monitor.get_process_memory()
            room = max(1, int(_MEMORY_SHARE * limit) - used)
        return to_settings({"nthread": self._worker.state.nthreads, "memory_limit": room})
