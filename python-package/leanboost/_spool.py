"""Joins groups of columns that are decoded one after another, by way of a file with no name."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa

from ._spill import on_disk, spill_file


def side_by_side(groups: Iterable[Iterable[Any]], folder: str | None) -> Iterator[Any]:
    """Take each group's record batches in turn, and give batches that have all the columns."""
    with spill_file(folder) as file:
        written = [[_write(file, batch, folder) for batch in batches] for batches in groups]
        readers = [_read(file, places) for places in written]
        held = [next(reader, None) for reader in readers]
        while batches := [batch for batch in held if batch is not None]:
            rows = min(batch.num_rows for batch in batches)
            columns = [cells for batch in batches for cells in batch.slice(0, rows).columns]
            fields = [field for batch in batches for field in batch.schema]
            yield pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))
            held = [
                batch.slice(rows) if rows < batch.num_rows else next(reader, None)
                for batch, reader in zip(batches, readers, strict=True)
            ]


def _write(file: IO[bytes], batch: Any, folder: str | None) -> tuple[int, int]:
    """Append a batch, and give its place and size."""
    begin = file.tell()
    batch = batch.replace_schema_metadata()
    with on_disk(folder):
        with pa.ipc.new_stream(file, batch.schema) as stream:
            stream.write_batch(batch)
        file.flush()
    return begin, file.tell() - begin


def _read(file: IO[bytes], places: list[tuple[int, int]]) -> Iterator[Any]:
    for begin, size in places:
        file.seek(begin)
        yield pa.ipc.open_stream(file.read(size)).read_next_batch()
