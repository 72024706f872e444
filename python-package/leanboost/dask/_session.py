"""One run's presence on one worker: a long-running task, and the messages that reach it.

Messages travel as Dask's own shuffle sends them, to handlers on the worker's server, so they use
the cluster's connections and its security settings.
"""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import distributed
from distributed.protocol import pickle

from ..errors import ClusterError
from ._collectives import Collectives
from ._worker import Member

_POLL_SECONDS = 0.25
_T = TypeVar("_T")


class Session:
    """Shared by the task's thread and the worker's event loop."""

    def __init__(self, worker: Any, name: str, addresses: list[str]) -> None:
        self._worker = worker
        self._name = name
        self._addresses = addresses
        self._task = worker.get_current_task()
        self._changed = threading.Condition()
        self._inbox: dict[tuple[str, int], list[bytes]] = {}
        self._command: tuple[str, tuple[Any, ...]] | None = None
        self._reply: concurrent.futures.Future[bytes | None] = concurrent.futures.Future()
        self._failure: str | None = None
        self.over: concurrent.futures.Future[None] = concurrent.futures.Future()
        # A future that is running is not cancelled along with a handler that waits for it.
        self.over.set_running_or_notify_cancel()

    def send(self, rank: int, number: int, parts: list[bytes]) -> None:
        """Post a message to another worker."""
        asyncio.run_coroutine_threadsafe(
            self._send(self._addresses[rank], number, parts), self._worker.loop.asyncio_loop
        )

    def receive(self, rank: int, number: int) -> list[bytes]:
        """Wait for another worker's message."""
        return self._wait(lambda: self._inbox.pop((self._addresses[rank], number), None))

    def check(self) -> None:
        """Raise if the run has failed, or if Dask no longer wants it, as when its client goes."""
        task = self._worker.state.tasks.get(self._task)
        if task is None or task.state not in ("executing", "long-running"):
            self.fail("Dask cancelled the run")
        elif self._worker.status.name not in ("running", "paused"):
            self.fail(f"worker {self._worker.address} is closing")
        if self._failure is not None:
            raise ClusterError(self._failure)

    def fail(self, reason: str) -> None:
        """End the run here, at its next wait or check."""
        with self._changed:
            self._failure = self._failure or reason
            self._changed.notify_all()

    def deliver(self, sender: str, number: int, parts: list[bytes]) -> None:
        """Take another worker's message."""
        with self._changed:
            self._inbox[sender, number] = parts
            self._changed.notify_all()

    def ask(self, method: str, arguments: Any) -> concurrent.futures.Future[bytes | None]:
        """Take the client's command. The reply is a pickle, or None if the run is over."""
        with self._changed:
            self._reply = concurrent.futures.Future()
            self._reply.set_running_or_notify_cancel()
            self._command = method, arguments
            if self.over.done():
                self._reply.set_result(None)
            self._changed.notify_all()
            return self._reply

    def serve(self, member: Member) -> None:
        """Run commands until one fails or the run is ended, and then free everything."""
        last_reply = None
        try:
            while True:
                method, arguments = self._wait(lambda: self._command)
                result = pickle.dumps((getattr(member, method)(*arguments), None))
                self._command = None
                self._reply.set_result(result)
        except Exception as error:
            last_reply = _pickled_failure(error, member.whereabouts(self._worker.address))
        finally:
            member.close()
            with self._changed:
                self.over.set_result(None)
                if not self._reply.done():
                    self._reply.set_result(last_reply)

    async def _send(self, address: str, number: int, parts: list[bytes]) -> None:
        try:
            await self._worker.rpc(address).leanboost_deliver(
                name=self._name,
                sender=self._worker.address,
                number=number,
                parts=parts,
                reply=False,
            )
        except Exception as error:
            self.fail(f"worker {address} could not be reached: {error}")

    def _wait(self, found: Callable[[], _T | None]) -> _T:
        with self._changed:
            while True:
                self.check()
                if (value := found()) is not None:
                    return value
                self._changed.wait(_POLL_SECONDS)


class Desk:
    """A worker's handlers, which pass each message to the session that it names."""

    def __init__(self) -> None:
        self.sessions: dict[str, Session] = {}

    def deliver(self, name: str, sender: str, number: int, parts: list[bytes]) -> None:
        """Pass on a worker's message, unless its run is over."""
        if (session := self.sessions.get(name)) is not None:
            session.deliver(sender, number, parts)

    async def ask(self, name: str, method: str, arguments: Any) -> bytes | None:
        """Pass on the client's command. None: there is no such run here."""
        session = self.sessions.get(name)
        return (
            None if session is None else await asyncio.wrap_future(session.ask(method, arguments))
        )

    async def end(self, name: str) -> None:
        """End a run, and return once it has freed everything."""
        if (session := self.sessions.get(name)) is not None:
            session.fail("the run was ended")
            await asyncio.wrap_future(session.over)


_installing = threading.Lock()


def install() -> None:
    """Give this task's worker the handlers, unless it has them."""
    handlers = distributed.get_worker().handlers
    with _installing:
        if "leanboost_ask" not in handlers:
            desk = Desk()
            handlers.update(
                leanboost_deliver=desk.deliver, leanboost_ask=desk.ask, leanboost_end=desk.end
            )


def serve(name: str, addresses: list[str], order: bytes, *pieces: Any) -> None:
    """Be a worker's task for one run. Dask keeps its `pieces` of the data in memory meanwhile."""
    worker = distributed.get_worker()
    # Were it to keep its thread, two runs could each wait for a worker that the other has.
    distributed.secede()
    sessions = worker.handlers["leanboost_ask"].__self__.sessions
    session = Session(worker, name, addresses)
    collectives = Collectives(session, addresses.index(worker.address), len(addresses))
    member = Member(pickle.loads(order), pieces, collectives, worker)
    sessions[name] = session
    try:
        session.serve(member)
    finally:
        del sessions[name]


def _pickled_failure(error: Exception, note: str) -> bytes:
    error.add_note(note)
    try:
        return bytes(pickle.dumps((None, error)))
    except Exception:  # one of the caller's own, from an objective or a metric
        return bytes(pickle.dumps((None, ClusterError(f"{error!r}. {note}"))))
