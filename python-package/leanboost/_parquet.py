"""Reads Parquet files a batch at a time, in memory that does not grow with their row groups."""

import collections
import dataclasses
import functools
import os
import re
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ._files import File, Storage
from ._readers import CommonSchema, Piece, Reader, is_text
from .errors import InvalidArgumentError

_BATCH_BYTES = 16 << 20
_BATCH_ROWS = 1 << 17
# The batch in use, the next one, and that one's buffers while they grow.
_BATCHES_HELD = 3
_LOCAL_BUFFER, _REMOTE_BUFFER = 1 << 18, 4 << 20  # for each column
# Footers tell neither of these: a page's size, which is the writers' usual limit, and the length
# of text that is stored as codes.
_PAGE_BYTES = 1 << 20
_TEXT_BYTES = 16
_SMALL_DICTIONARY = 1 << 16
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclasses.dataclass
class _Footer:
    """What a file's footer says about reading it. The two tables are by column."""

    schema: Any
    rows: int
    own_bytes: int
    coded: set[str]  # text with small dictionaries, which is quickest to read as codes
    decoder_bytes: collections.Counter[str]
    cell_bytes: collections.Counter[str]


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
        common = CommonSchema(features, targets)
        pool = ThreadPoolExecutor(8)
        try:
            footers = pool.map(self._footer, self._files)
            for file, footer in zip(self._files, footers, strict=True):
                self._add(file, footer, common)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        self.schema = common.schema()

    def read_ahead(self, names: list[str]) -> int:
        """Count the decoders and the batches."""
        batch = min(_BATCH_BYTES, self._batch_rows(names) * self._row_bytes(names))
        return self._decoders(names) + _BATCHES_HELD * batch

    def pieces(self, names: list[str]) -> Iterator[Piece]:
        """Read every file in turn."""
        pieces, pool = self._read_files(names), ThreadPoolExecutor(1)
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

    def _footer(self, file: File) -> _Footer:
        return self._storage.attempt(file.origin, lambda: _read_footer(file))

    def _add(self, file: File, footer: _Footer, common: CommonSchema) -> None:
        schema = footer.schema
        file.partitions = {k: v for k, v in file.partitions.items() if k not in schema.names}
        for key in file.partitions:
            schema = schema.append(pa.field(key, self._partition_types[key]))
        index = (footer.schema.pandas_metadata or {}).get("index_columns", [])
        common.add(schema, file.origin, [name for name in index if isinstance(name, str)])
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

    def _batch_rows(self, names: list[str]) -> int:
        return max(1, min(_BATCH_BYTES // self._row_bytes(names), _BATCH_ROWS, self._most_rows))

    def _read_files(self, names: list[str]) -> Generator[Piece, None, None]:
        decoders = self._decoders(names)
        for file, coded in zip(self._files, self._coded, strict=True):
            origin, batches = file.origin, self._read_file(file, names, coded)
            step = functools.partial(next, batches, None)
            while (batch := self._storage.attempt(origin, step)) is not None:
                yield Piece(batch, origin, decoders + _BATCHES_HELD * batch.nbytes)

    def _read_file(self, file: File, names: list[str], coded: set[str]) -> Iterator[Any]:
        stored = [name for name in names if name not in file.partitions]
        with file.open() as handle:
            try:
                reader = _open(file, handle, [name for name in stored if name in coded])
                # Each of Arrow's own threads would keep a heap that nothing counts or gives back.
                rows = self._batch_rows(names)
                for batch in reader.iter_batches(rows, columns=stored, use_threads=False):
                    for key in file.partitions.keys() & names:
                        batch = batch.append_column(key, self._partition(file, key, len(batch)))
                    yield batch.select(names)
            except Exception:
                file.check()  # a file that is being replaced looks corrupt
                raise
        file.check()

    def _partition(self, file: File, key: str, rows: int) -> Any:
        text = file.partitions[key]
        value = pa.array([None if text == _NULL_PARTITION else text], pa.string())
        codes = pa.repeat(pa.scalar(0, pa.int8()), rows)
        kind = self._partition_types[key]
        if is_text(kind):
            return pa.DictionaryArray.from_arrays(codes, value)
        return value.cast(kind).take(codes)


def _partition_types(files: list[File]) -> dict[str, Any]:
    """Give each key of the folders' names its type: integers if all its values are, or text."""
    types: dict[str, Any] = {}
    for file in files:
        for key, text in file.partitions.items():
            if text == _NULL_PARTITION or re.fullmatch(r"-?[0-9]{1,18}", text):
                types.setdefault(key, pa.int64())
            else:
                types[key] = pa.string()
    return types


def _buffer_bytes(file: File) -> int:
    return _LOCAL_BUFFER if file.is_local else _REMOTE_BUFFER


def _open(file: File, handle: Any, coded: list[str]) -> Any:
    return ParquetFile(
        handle,
        read_dictionary=coded,
        buffer_size=_buffer_bytes(file),
        pre_buffer=False,
        page_checksum_verification=True,
    )


def _read_footer(file: File) -> _Footer:
    with file.open() as handle:
        reader = _open(file, handle, [])
    facts, schema = reader.metadata, reader.schema_arrow
    types = dict(zip(schema.names, schema.types, strict=True))
    texts = {name for name, kind in types.items() if is_text(kind)}
    decoders, cells = collections.Counter[str](), collections.Counter[str]()
    coded = set(texts)
    for group in map(facts.row_group, range(facts.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            name, whole = chunk.path_in_schema, chunk.total_uncompressed_size
            if name not in types or group.num_rows == 0:
                continue
            page, dictionary = min(whole, _PAGE_BYTES), 0
            if chunk.has_dictionary_page:
                dictionary = chunk.data_page_offset - chunk.dictionary_page_offset
            if not 0 < dictionary <= _SMALL_DICTIONARY:
                coded.discard(name)
            # The input buffer, a page before and after decompression, and the dictionary with its
            # index, for which a dictionary of short strings needs several times its own size.
            held = min(chunk.total_compressed_size, _buffer_bytes(file) + page) + page
            held += 4 * min(whole, max(dictionary, min(4 * dictionary, _PAGE_BYTES))) + (16 << 10)
            decoders[name] = max(decoders[name], held)
            width = max(_TEXT_BYTES, whole // group.num_rows + 4)
            if name not in texts:
                width = 16 if pa.types.is_decimal(types[name]) else 8
            cells[name] = max(cells[name], width + 1)
    return _Footer(schema, facts.num_rows, 8 * facts.serialized_size, coded, decoders, cells)
