"""What one worker does with its rows."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import distributed

from .. import _core
from .._progress import Progress
from .._settings import canonical, to_settings
from .._types import Settings, StoppingRule
from ..training import Request
from ._collectives import Collectives
from ._share import Share, SharedTargets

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
    prepare: Callable[[list[SharedRows]], Request]


class Member:
    """The commands that the client may give. All workers get each, but for ping and model."""

    _request: Request
    _fit: _core.Fit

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
        request = self._request = self._order.prepare(rows)
        request.peers = self._collectives
        given = canonical(request.settings)
        self._added = [each for each in self._resources() if given.get(each[0], "0") == "0"]
        request.settings = _core.merge_settings(request.settings, self._added)
        return rows[0][1].all_labels

    def start(
        self, stopping: Sequence[StoppingRule], quiet_seconds: float | None
    ) -> tuple[str, int, int, Settings]:
        """Run any trials and bin the rows. Give a warning, rounds to add and so far, and settings.

        With `quiet_seconds`, the first worker draws the progress line on the client.
        """
        self._request.stopping = stopping
        if quiet_seconds is not None and self._collectives.rank == 0:
            draw = functools.partial(distributed.print, end="", file=sys.stderr, flush=True)
            self._request.progress = Progress(draw, True, quiet_seconds)
        self._fit = _core.Fit(self._request)
        self._meet()
        self._setup = self._collectives.sent_bytes, self._collectives.sent_messages
        added = dict(self._added)
        settings = [each for each in self._fit.booster.given() if each[0] not in added]
        return self._fit.warning, self._fit.rounds, self._fit.booster.rounds(), settings

    def round(self) -> tuple[list[tuple[str, str, float]], bool]:
        """Add a round, and give its scores and whether to stop early."""
        scores = self._fit.step(self._request.custom)
        self._meet()
        return scores, self._fit.has_stopped

    def set_params(self, changes: Settings) -> None:
        """Change parameters from the next round on."""
        self._fit.booster.set_params(changes)
        self._meet()

    def set_notes(self, notes: dict[str, str]) -> None:
        """Replace the model's notes."""
        self._fit.booster.set_notes(notes)

    def model(self) -> bytes:
        """Give the model so far."""
        model = self._fit.booster.model()
        assert model is not None
        return model.to_bytes(as_object=True)

    def finish(self) -> tuple[bytes | None, WorkerReport]:
        """Free the training cache. The first worker gives the model, which all have."""
        self._fit.finish()
        collectives = self._collectives
        report = WorkerReport(
            rows=self._order.shares[0].rows,
            setup_bytes=self._setup[0],
            round_bytes=collectives.sent_bytes - self._setup[0],
            round_messages=collectives.sent_messages - self._setup[1],
        )
        return self.model() if collectives.rank == 0 else None, report

    def close(self) -> None:
        """Free the training cache, whoever still refers to it."""
        if hasattr(self, "_fit"):
            self._fit.close()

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
