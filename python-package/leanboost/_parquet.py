"""Reads Parquet files a batch at a time, in memory that grows with neither rows nor columns."""

import collections
import dataclasses
import functools
import os
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from . import _core
from ._files import File, Storage
from ._footer import Footer, read_footer
from ._readers import CommonSchema, Piece, Reader, is_text
from ._spool import side_by_side
from .errors import InvalidArgumentError

_BATCH_BYTES = 16 << 20
_BATCH_ROWS = 1 << 17
# Text may be far longer than its footer suggests, so its batches start short and grow while they
# stay small.
_FIRST_TEXT_ROWS, _MOST_TEXT_ROWS = 64, 1 << 15
# The batch in use, the next one, and that one's buffers while they grow.
_BATCHES_HELD = 3
_BATCHES_IN_ROOM = 8
_LEAST_ROOM = 16 << 20
_LOCAL_BUFFER, _REMOTE_BUFFER = 1 << 18, 4 << 20  # for each column
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclasses.dataclass
class _Pass:
    """How some columns are read in a given room."""

    names: list[str]
    groups: list[list[str]]  # whose decoders fit at once
    decoder_bytes: int
    batch_bytes: int
    batch_rows: int
    spill_dir: str | None


class ParquetReader(Reader):
    """One batch is decoded on another thread while the one before it is in use."""

    notices_changes = True

    def __init__(
        self, paths: Any, features: list[str] | None, targets: list[str], options: dict[str, Any]
    ) -> None:
        self._storage = storage = Storage(options)
        given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if not given:
            raise InvalidArgumentError("paths is empty")
        self._files = [file for path in given for file in storage.find(path)]
        self._partition_types = _partition_types(self._files)
        self._coded: list[set[str]] = []
        self._decoder_bytes: collections.Counter[str] = collections.Counter()
        self._cell_bytes = collections.Counter(dict.fromkeys(self._partition_types, 8))
        self.rows = self._most_rows = self._footer_bytes = 0
        self._common = CommonSchema(features, targets)
        pool = ThreadPoolExecutor(8)
        try:
            footers = pool.map(self._footer, self._files)
            for file, footer in zip(self._files, footers, strict=True):
                self._add(file, footer)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        self.schema = self._common.schema()
        keys = {key for file in self._files for key in file.partitions}
        self.spelt = [f.name for f in self.schema if f.name in keys and f.type == pa.int64()]

    def read_ahead(self, names: list[str]) -> tuple[int, int]:
        """Count the batches, and the decoders of one column at a time or of all at once."""
        batch = min(_BATCH_BYTES, self._batch_rows(names, _BATCH_BYTES) * self._row_bytes(names))
        most = self._decoders(names) + _BATCHES_HELD * batch
        widest = max((self._decoders([name]) for name in names), default=0)
        least = widest * _BATCHES_IN_ROOM // (_BATCHES_IN_ROOM - _BATCHES_HELD) + 1
        return min(most, max(_LEAST_ROOM, least)), most

    def pieces(self, names: list[str], room: int, spill_dir: str | None) -> Iterator[Piece]:
        """Read every file in turn."""
        pieces, pool = self._read_files(self._plan(names, room, spill_dir)), ThreadPoolExecutor(1)
        try:
            ahead = pool.submit(next, pieces, None)
            while (piece := ahead.result()) is not None:
                ahead = pool.submit(next, pieces, None)
                yield piece
        except BaseException:
            pool.submit(pieces.close)
            pool.shutdown(wait=False)  # a stalled connection must not hold up an interrupt
            raise
        pool.shutdown()
        pa.default_memory_pool().release_unused()

    def _footer(self, file: File) -> Footer:
        def read() -> Footer:
            with file.open() as handle:
                return read_footer(_open(file, handle, []), handle, _buffer_bytes(file))

        return self._storage.attempt(file.origin, read)

    def _add(self, file: File, footer: Footer) -> None:
        schema = footer.schema
        file.partitions = {k: v for k, v in file.partitions.items() if k not in schema.names}
        for key in file.partitions:
            schema = schema.append(pa.field(key, self._partition_types[key]))
        self._common.add(schema, file.origin, footer.empty)
        for name in (footer.disordered - footer.empty) & set(self._common.schema().names):
            raise InvalidArgumentError(
                f"column {name!r} is ordered, but {file.origin} does not store its order; write "
                "it with use_dictionary=True"
            )
        self.rows += footer.rows
        self._most_rows = max(self._most_rows, footer.rows)
        self._footer_bytes = max(self._footer_bytes, footer.own_bytes)
        self._decoder_bytes |= footer.decoder_bytes
        self._cell_bytes |= footer.cell_bytes
        self._coded.append(footer.coded)

    def _decoders(self, names: list[str]) -> int:
        return self._footer_bytes + sum(self._decoder_bytes[name] for name in names)

    def _row_bytes(self, names: list[str]) -> int:
        return max(1, sum(self._cell_bytes[name] for name in names))

    def _batch_rows(self, names: list[str], batch_bytes: int) -> int:
        return max(1, min(batch_bytes // self._row_bytes(names), _BATCH_ROWS, self._most_rows))

    def _plan(self, names: list[str], room: int, spill_dir: str | None) -> _Pass:
        spare = (room - self._decoders(names)) // _BATCHES_HELD
        if room >= self.read_ahead(names)[1] or spare >= room // _BATCHES_IN_ROOM:
            batch_bytes, groups = min(_BATCH_BYTES, spare), [names]
        else:
            batch_bytes, groups = min(_BATCH_BYTES, room // _BATCHES_IN_ROOM), []
            left = 0
            for name in names:
                if not groups or self._decoder_bytes[name] > left:
                    groups.append([])
                    left = room - _BATCHES_HELD * batch_bytes - self._footer_bytes
                groups[-1].append(name)
                left -= self._decoder_bytes[name]
        rows = self._batch_rows(names, batch_bytes)
        return _Pass(names, groups, max(map(self._decoders, groups)), batch_bytes, rows, spill_dir)

    def _read_files(self, plan: _Pass) -> Generator[Piece, None, None]:
        for file, coded in zip(self._files, self._coded, strict=True):
            origin, batches = file.origin, self._read_file(file, plan, coded)
            step = functools.partial(next, batches, None)
            while (batch := self._storage.attempt(origin, step)) is not None:
                held = plan.decoder_bytes + _BATCHES_HELD * _cell_bytes(batch)
                yield Piece(batch, origin, held)

    def _read_file(self, file: File, plan: _Pass, coded: set[str]) -> Iterator[Any]:
        with file.open() as handle:
            try:
                reader = _open(file, handle, [name for name in plan.names if name in coded])
                for batch in self._stored_batches(reader, plan, file):
                    for key in file.partitions.keys() & plan.names:
                        batch = batch.append_column(key, self._partition(file, key, len(batch)))
                    yield self._common.conform(batch.select(plan.names))
            except Exception:
                file.check()  # a file that is being replaced looks corrupt
                raise
        file.check()

    def _stored_batches(self, reader: Any, plan: _Pass, file: File) -> Iterator[Any]:
        def decode(names: list[str], row_groups: list[int] | None) -> Iterator[Any]:
            share = plan.batch_bytes * self._row_bytes(names) // self._row_bytes(plan.names)
            return _decode(reader, names, row_groups, plan.batch_rows, share)

        stored = ([name for name in group if name not in file.partitions] for group in plan.groups)
        groups = [group for group in stored if group]
        if len(groups) <= 1:
            yield from decode(groups[0] if groups else [], None)
            return
        for index in range(reader.num_row_groups):
            yield from side_by_side((decode(group, [index]) for group in groups), plan.spill_dir)

    def _partition(self, file: File, key: str, rows: int) -> Any:
        text = file.partitions[key]
        value = pa.array([None if text == _NULL_PARTITION else text], pa.string())
        codes = pa.repeat(pa.scalar(0, pa.int8()), rows)
        kind = self._partition_types[key]
        if is_text(kind):
            return pa.DictionaryArray.from_arrays(codes, value)
        return value.cast(kind).take(codes)


def _decode(
    reader: Any, names: list[str], row_groups: list[int] | None, rows: int, batch_bytes: int
) -> Iterator[Any]:
    """Give batches of up to `rows` rows, and of fewer where text would pass `batch_bytes`."""
    types = map(reader.schema_arrow.field, names)
    has_text = any(is_text(each.type) and not pa.types.is_dictionary(each.type) for each in types)
    size = min(rows, _FIRST_TEXT_ROWS) if has_text else rows
    # Each of Arrow's own threads would keep a heap that nothing counts or gives back.
    for batch in reader.iter_batches(size, row_groups, names, use_threads=False):
        if has_text and len(batch):
            fitting = len(batch) * batch_bytes // max(1, _cell_bytes(batch))
            size = max(1, min(rows, _MOST_TEXT_ROWS, 4 * size, fitting * 7 // 8))
            reader.reader.set_batch_size(size)
        yield batch


def _cell_bytes(batch: Any) -> int:
    """Leave out the dictionaries, which are counted with the decoders."""
    return sum(getattr(cells, "indices", cells).nbytes for cells in batch.columns)


def _partition_types(files: list[File]) -> dict[str, Any]:
    """Give each key of the folders' names its type."""
    values = collections.defaultdict(set)
    for file in files:
        for key, text in file.partitions.items():
            values[key].add(text)
    types = {}
    for key, texts in values.items():
        alias, *zone = _core.partition_type(list(texts - {_NULL_PARTITION})).split()
        kind = pa.type_for_alias(alias)
        types[key] = pa.timestamp(kind.unit, *zone) if zone else kind
    return types


def _buffer_bytes(file: File) -> int:
    return _LOCAL_BUFFER if file.is_local else _REMOTE_BUFFER


def _open(file: File, handle: Any, coded: list[str]) -> Any:
    return ParquetFile(
        handle,
        read_dictionary=coded,
        buffer_size=_buffer_bytes(file),
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # nanoseconds wrap around after the year 2262
        page_checksum_verification=True,
    )
