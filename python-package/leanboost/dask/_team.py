"""The client's side of a run: it starts the workers' tasks, gives commands and watches for loss."""

import asyncio
import pickle
import uuid
from collections.abc import Callable, Sequence
from typing import Any, Self

import distributed
from distributed.protocol.pickle import dumps

from ..errors import ClusterError
from ..training import Request
from . import _session
from ._data import DaskDataset, Placement
from ._worker import Order, SharedRows

_WATCH_SECONDS = 0.5
_START_SECONDS = 0.01
# How long a failed call waits for the other workers to say that they have freed everything.
_END_SECONDS = 15


class Team:
    """The workers that hold some of the sets' rows. However it ends, they free everything."""

    def __init__(
        self,
        client: distributed.Client,
        sets: Sequence[DaskDataset],
        prepare: Callable[[list[SharedRows]], Request],
    ) -> None:
        self._client: Any = client
        self._name = uuid.uuid4().hex
        self._placement = Placement(client, sets)
        self._prepare = prepare
        self._tasks: list[Any] = []
        self.addresses = self._placement.addresses

    def __enter__(self) -> Self:
        try:
            self._submit("install", _session.install, lambda address: ())
            self._client.sync(self._watched, self._installed)
            self._submit("train", _session.serve, self._arguments)
            self._client.sync(self._watched, self._started)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def call(self, method: str, *arguments: Any, first_only: bool = False) -> list[Any]:
        """Give each worker's result of a method of its Member, or raise the first error."""
        addresses = self.addresses[:1] if first_only else self.addresses

        async def ask(address: str) -> Any:
            reply = await self._send(address, "ask", method=method, arguments=arguments)
            if reply is None:
                await self._check()
                raise ClusterError(f"worker {address} has left the run")
            result, error = pickle.loads(reply)
            if error is not None:
                raise error
            return result

        return list(self._client.sync(self._watched, ask, addresses))

    def close(self) -> None:
        """End the run on every worker that is left."""
        tasks, self._tasks = self._tasks, []
        if tasks and self._client.status == "running":
            try:
                self._client.sync(self._end)
            finally:
                self._client.cancel(tasks)

    def _arguments(self, address: str) -> tuple[Any, ...]:
        """Pickle the order, so that Dask does not look through it for futures."""
        order = Order(self._placement.shares[address], self._prepare)
        return self._name, self.addresses, dumps(order), *self._placement.pieces(address)

    def _submit(
        self, name: str, task: Callable[..., None], arguments: Callable[[str], tuple[Any, ...]]
    ) -> None:
        self._tasks = [
            self._client.submit(
                task,
                *arguments(address),
                key=f"leanboost-{name}-{self._name}-{rank}",
                workers=[address],
            )
            for rank, address in enumerate(self.addresses)
        ]

    async def _installed(self, address: str) -> None:
        while self._tasks[self.addresses.index(address)].status != "finished":
            await asyncio.sleep(_START_SECONDS)

    async def _started(self, address: str) -> None:
        while await self._send(address, "ask", method="ping", arguments=()) is None:
            await asyncio.sleep(_START_SECONDS)

    async def _send(self, address: str, handler: str, **message: Any) -> Any:
        """Reach a worker through the scheduler, as a client may be able to reach nothing else."""
        message |= {"op": f"leanboost_{handler}", "name": self._name}
        try:
            return await self._client.scheduler.proxy(worker=address, msg=message)
        except OSError as error:
            lost = f"worker {address}" if self._client.status == "running" else "the client"
            raise ClusterError(f"{lost} was lost: {error}") from error

    async def _watched(self, work: Callable[[str], Any], addresses: list[str] | None = None) -> Any:
        """Do the work for each worker, until the first failure of any work, worker or task."""
        jobs = [asyncio.ensure_future(work(address)) for address in addresses or self.addresses]
        every = asyncio.gather(*jobs)
        try:
            while not (await asyncio.wait([every], timeout=_WATCH_SECONDS))[0]:
                await self._check()
            return every.result()
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.gather(every, *jobs, return_exceptions=True)

    async def _check(self) -> None:
        living = await self._living()
        for address, task in zip(self.addresses, self._tasks, strict=False):
            if address not in living:
                raise ClusterError(f"worker {address} was lost")
            if task.status in ("error", "cancelled"):
                await task
        if not self._tasks:
            raise ClusterError("the run was ended")

    async def _living(self) -> list[str]:
        try:
            return list(await self._client.scheduler.ncores(workers=self.addresses))
        except OSError as error:
            raise ClusterError(f"the scheduler was lost: {error}") from error

    async def _end(self) -> None:
        """Wait for each worker until it answers or is lost. One that is late sees its task go."""
        ends = {
            address: asyncio.ensure_future(self._send(address, "end"))
            for address in await self._living()
        }
        for _ in range(round(_END_SECONDS / _WATCH_SECONDS)):
            waiting = [ends[each] for each in await self._living() if each in ends]
            if not waiting or not (await asyncio.wait(waiting, timeout=_WATCH_SECONDS))[1]:
                break
        for end in ends.values():
            end.cancel()
        await asyncio.gather(*ends.values(), return_exceptions=True)
