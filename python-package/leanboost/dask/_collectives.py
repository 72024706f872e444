"""All-reduce and all-gather for any number of workers, from messages between pairs of them.

Both follow Bruck's pattern. In each of about log2(size) steps, a worker hands what it has to the
one that many ranks below it, so what it has doubles. A large reduction first runs the same steps
backwards, after which each worker has the totals of one block of the cells. However many workers
there are, each then sends less than twice the size of the cells.
"""

import itertools
import pickle
from typing import Any, Protocol

import numpy as np

from .._types import Array
from ..errors import ClusterError

# Up to this many bytes from all workers, the steps cost more than the bytes.
_SMALL_BYTES = 64 << 10


class Post(Protocol):
    """Carries a list of byte strings, which its sender and a number tell from all others."""

    def send(self, rank: int, number: int, parts: list[bytes]) -> None:
        """Return without waiting."""

    def receive(self, rank: int, number: int) -> list[bytes]:
        """Wait for a message, or raise once the run has failed."""

    def check(self) -> None:
        """Raise if the run has failed."""


class Collectives:
    """One worker's part in calls that all workers make in the same order."""

    def __init__(self, post: Post, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        self.check = post.check
        self.sent_bytes = 0
        self.sent_messages = 0
        self._post = post
        # How far each step reaches, and how many workers' blocks it moves.
        reaches = [1 << step for step in range((size - 1).bit_length())]
        self._steps = [(reach, min(reach, size - reach)) for reach in reaches]

    def gather(self, own: bytes, purpose: str = "gather") -> list[bytes]:
        """Give each worker's bytes, by rank."""
        parts = [own]
        for reach, count in self._steps:
            parts += self._trade(-reach, purpose, parts[:count])
        return parts[-self.rank :] + parts[: -self.rank]

    def share(self, own: Any) -> list[Any]:
        """Give each worker's object, by rank."""
        return [pickle.loads(part) for part in self.gather(pickle.dumps(own), "share")]

    def reduce(self, cells: Array, largest: bool) -> None:
        """Replace unsigned 64-bit cells with their sums over the workers, or with their maxima."""
        combine = np.maximum if largest else np.add
        purpose = f"{combine.__name__} {len(cells)}"
        if cells.nbytes * self.size <= _SMALL_BYTES:
            for rank, part in enumerate(self.gather(cells.tobytes(), purpose)):
                if rank != self.rank:
                    combine(cells, np.frombuffer(part, cells.dtype), out=cells)
            return

        bounds = [len(cells) * rank // self.size for rank in range(self.size + 1)]
        blocks = [cells[begin:end] for begin, end in itertools.pairwise(bounds)]
        blocks = blocks[self.rank :] + blocks[: self.rank]

        def trade(offset: int, sent: list[Array]) -> list[Array]:
            parts = self._trade(offset, purpose, [block.tobytes() for block in sent])
            return [np.frombuffer(part, cells.dtype) for part in parts]

        for reach, count in reversed(self._steps):
            for index, block in enumerate(trade(reach, blocks[reach : reach + count])):
                combine(blocks[index], block, out=blocks[index])
        for reach, count in self._steps:
            for index, block in enumerate(trade(-reach, blocks[:count])):
                blocks[reach + index][:] = block

    def _trade(self, offset: int, purpose: str, parts: list[bytes]) -> list[bytes]:
        """Send to the rank `offset` above, and receive from the one as far below."""
        number = self.sent_messages
        self.sent_messages += 1
        self.sent_bytes += sum(map(len, parts))
        self._post.send((self.rank + offset) % self.size, number, [purpose.encode(), *parts])
        theirs, *received = self._post.receive((self.rank - offset) % self.size, number)
        if theirs != purpose.encode():
            raise ClusterError(f"the workers are out of step: {purpose!r} met {theirs.decode()!r}")
        return received
