"""Reads the caller's own batches."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from . import _pandas
from ._readers import CommonSchema, Piece, Reader
from .errors import InvalidArgumentError

# The columns that the later items of a tuple become.
PAIRED = {"label": "__label__", "weight": "__weight__"}


class BatchReader(Reader):
    """The batches are made on the calling thread, and only one is held at a time."""

    notices_changes = False

    def __init__(self, batches: Any, features: list[str] | None, targets: list[str]) -> None:
        if isinstance(batches, Iterator | pa.RecordBatchReader):
            raise InvalidArgumentError(
                "batches can be read only once, but several passes are needed; "
                "give a function that starts them again"
            )
        if isinstance(batches, str | bytes | os.PathLike):
            raise TypeError("batches is a path; open it with Dataset.from_parquet or scan_parquet")
        if not (callable(batches) or isinstance(batches, Iterable)):
            raise TypeError(f"batches must be iterable or callable, not a {type(batches).__name__}")
        self._batches, self._targets = batches, targets
        self._wanted = None if features is None else {*features, *targets}
        self.rows = self._most_bytes = 0
        common = None
        for table, origin in self._tables():
            if common is None:
                paired = [name for name in PAIRED.values() if name in table.column_names]
                common = CommonSchema(features, targets + paired)
            common.add(table.schema, origin, _empty_columns(table))
            self.rows += table.num_rows
            self._most_bytes = max(self._most_bytes, _bytes_of(table))
        if common is None:
            raise InvalidArgumentError("batches gave no batch")
        self._common, self.schema = common, common.schema()

    def read_ahead(self, names: list[str]) -> tuple[int, int]:
        """Count a batch as it was given and as it is converted, whatever the columns."""
        return 2 * self._most_bytes, 2 * self._most_bytes

    def pieces(self, names: list[str], room: int, spill_dir: str | None) -> Iterator[Piece]:
        """Start the batches again."""
        for table, origin in self._tables():
            self._common.add(table.schema, origin, _empty_columns(table))
            yield Piece(self._common.conform(table.select(names)), origin, 2 * _bytes_of(table))

    def _tables(self) -> Iterator[tuple[Any, str]]:
        batches = self._batches
        for index, batch in enumerate(batches if isinstance(batches, Iterable) else batches()):
            origin = f"batch {index}"
            try:
                table = self._table(batch)
            except (pa.ArrowException, TypeError) as error:
                raise InvalidArgumentError(f"{origin} cannot be read: {error}") from error
            yield table, origin

    def _table(self, batch: Any) -> Any:
        cells, *paired = batch if isinstance(batch, tuple) else (batch,)
        if len(paired) > len(PAIRED):
            raise TypeError("a tuple must be (X, y) or (X, y, weight)")
        table = self._features(cells)
        for name, values in zip(PAIRED.values(), paired, strict=False):
            table = table.append_column(name, pa.array(np.asarray(values)))
        for index, field in enumerate(table.schema):
            if field.name in self._targets and pa.types.is_dictionary(field.type):
                values = table.column(index).cast(field.type.value_type)
                table = table.set_column(index, field.name, values)
        return table

    def _features(self, cells: Any) -> Any:
        if isinstance(cells, np.ndarray) and cells.ndim == 2:
            self.named = False
            return pa.table({f"f{index}": column for index, column in enumerate(cells.T)})
        if isinstance(cells, Mapping) or _pandas.is_frame(cells):
            wanted = self._wanted
            pairs = [(str(k), v) for k, v in cells.items() if wanted is None or str(k) in wanted]
            return pa.table(
                [_as_arrow(values) for _, values in pairs], names=[name for name, _ in pairs]
            )
        if hasattr(cells, "__arrow_c_stream__"):
            return pa.table(cells)
        raise TypeError(f"a {type(cells).__name__} is not a table, a dict of columns or a matrix")


def _as_arrow(values: Any) -> Any:
    """Make dense a sparse column of pandas, which Arrow has no type for."""
    return np.asarray(values) if hasattr(values, "sparse") else values


def _bytes_of(table: Any) -> int:
    """Count the rows' own bytes or, for the views that pyarrow 18 cannot, their whole buffers."""
    return sum(
        cells.get_total_buffer_size() if "_view" in str(cells.type) else cells.nbytes
        for cells in table.columns
    )


def _empty_columns(table: Any) -> set[str]:
    columns = zip(table.column_names, table.columns, strict=True)
    return {name for name, cells in columns if cells.null_count == len(cells)}
