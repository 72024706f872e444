"""A DataIter's labels, weights and margins, which wait on disk until a Dataset reads them."""

import bisect
import itertools
import weakref

import numpy as np

from .._lazy import LazyArray
from .._spill import on_disk, spill_file
from .._types import Array, FilePath

_BYTES_IN_MEMORY = 1 << 20
_ROWS = 1 << 14  # that are written, and read, at once


class SpooledField:
    """One value, or one row of them, for each row of all the batches."""

    def __init__(self, spill_dir: FilePath | None) -> None:
        self._folder = spill_dir
        self._pieces: list[Array | int] = []  # the values, or their place in the file
        self._lengths: list[int] = []
        self._no_rows: list[Array] = []
        self._held = 0

    def add(self, values: Array) -> None:
        """Keep a copy of one batch's values."""
        self._no_rows.append(values[:0].copy())
        for begin in range(0, len(values), _ROWS):
            piece = values[begin : begin + _ROWS]
            self._lengths.append(len(piece))
            self._held += piece.nbytes
            small = self._held <= _BYTES_IN_MEMORY or np.ma.is_masked(piece)
            self._pieces.append(piece.copy() if small else self._write(np.asarray(piece)))

    def joined(self) -> Array | LazyArray:
        """Give all the values, as if they were one array."""
        like = np.concatenate(self._no_rows)
        starts = [0, *itertools.accumulate(self._lengths)]

        def fetch(rows: slice) -> Array:
            begin, end, _ = rows.indices(starts[-1])
            first, last = bisect.bisect_right(starts, begin) - 1, bisect.bisect_left(starts, end)
            parts = [like, *map(self._read, self._pieces[first:last])]
            join = np.ma.concatenate if any(map(np.ma.is_masked, parts)) else np.concatenate
            return join(parts)[begin - starts[first] : end - starts[first]]

        lazy = LazyArray(fetch, (starts[-1], *like.shape[1:]), like.dtype)
        return lazy if self._held > _BYTES_IN_MEMORY else lazy[:]

    def _write(self, piece: Array) -> int:
        if not hasattr(self, "_file"):
            self._file = spill_file(self._folder)
            weakref.finalize(self, self._file.close)
        place = self._file.tell()
        with on_disk(self._folder):
            np.save(self._file, piece)
        return place

    def _read(self, piece: Array | int) -> Array:
        if not isinstance(piece, int):
            return piece
        self._file.seek(piece)
        # Labels may be objects. The file has no name, and holds only what was written above.
        return np.load(self._file, allow_pickle=True)  # type: ignore[no-any-return]
