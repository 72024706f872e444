"""The files that a DMatrix reads and writes."""

import csv
import io
import os
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from .. import _core
from .._model_files import encode_path
from .._settings import to_settings
from .._tables import OpenEndedRows, host_array
from .._types import FilePath
from ..errors import InvalidArgumentError


def read(uri: FilePath, nthread: int | None) -> tuple[Any, dict[str, Any]]:
    """Give the table and the fields of ``path?format=libsvm``, ``?format=csv`` or a saved one."""
    file = _core.TextFile(encode_path(uri))
    path = os.fsdecode(file.path)
    os.stat(path)
    if file.format == "csv":
        return _read_csv(path, file, nthread != 1)
    if not file.format and zipfile.is_zipfile(path):
        return _read_saved(path)
    columns, values, indices, offsets, *others = file.read_libsvm(to_settings({"nthread": nthread}))
    offsets = offsets.astype(np.int32 if len(values) < 2**31 else np.int64)
    fields = zip(("label", "weight", "qid"), others, strict=True)
    rows = OpenEndedRows((values, indices, offsets), (len(offsets) - 1, columns))
    return rows, {name: each for name, each in fields if each.size}


def _read_csv(path: str, file: _core.TextFile, use_threads: bool) -> tuple[Any, dict[str, Any]]:
    import pyarrow as pa
    import pyarrow.csv

    try:
        with open(path, encoding="utf-8-sig", newline="") as lines:
            first = next(csv.reader(lines, delimiter=file.delimiter), [])
        layout = file.csv_layout(first)
        places = [str(place) for place in range(len(first))]
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=use_threads,
                block_size=layout.block_bytes,
                skip_rows=layout.header,
                column_names=places,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=file.delimiter, ignore_empty_lines=layout.skips_blank_lines
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.float64()), null_values=layout.missing
            ),
        )
    except UnicodeError as error:
        raise InvalidArgumentError(f"cannot read {path}: it must be UTF-8 text ({error})") from None
    except (pa.ArrowInvalid, csv.Error) as error:
        raise InvalidArgumentError(f"cannot read {path} as csv: {error}") from None
    cells = np.empty((len(table), len(layout.features)), order="F")
    for column, place in zip(cells.T, layout.features, strict=True):
        np.concatenate([np.empty(0), *table[place].chunks], out=column)
    named = {"label": layout.label, "weight": layout.weight}
    fields = {name: table[place].to_numpy() for name, place in named.items() if place >= 0}
    return cells, fields | {"feature_names": layout.names or None}


def save(path: FilePath, data: Any, fields: Mapping[str, Any]) -> None:
    """Write a NumPy archive that holds no pickle: a frame is in it as Arrow's bytes."""
    arrays: dict[str, Any] = {
        name: host_array(each) for name, each in fields.items() if each is not None
    }
    arrays = {
        name: each.astype(str) if each.dtype == object else each for name, each in arrays.items()
    }
    if scipy.sparse.issparse(data):
        rows = data.tocsr()
        arrays |= {
            f"_{part}": getattr(rows, part) for part in ("data", "indices", "indptr", "shape")
        }
        arrays["_open_ended"] = np.array(isinstance(data, OpenEndedRows))
    elif hasattr(data, "__arrow_c_stream__"):
        import pyarrow as pa

        table, sink = pa.table(data), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        arrays["_arrow"] = np.frombuffer(sink.getvalue(), np.uint8)
    else:
        arrays["_cells"] = np.ma.asarray(host_array(data), float).filled(np.nan)
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    _core.save_bytes(archive.getvalue(), encode_path(path))


def _read_saved(path: str) -> tuple[Any, dict[str, Any]]:
    try:
        with np.load(path) as archive:
            arrays = dict(archive)
    except Exception as error:  # NumPy and zipfile raise many kinds for a damaged archive
        raise InvalidArgumentError(f"cannot read {path} as a saved DMatrix: {error}") from None
    arrays.pop("allow_pickle", None)  # in files that earlier releases wrote under NumPy 2.0
    fields = {name: each for name, each in arrays.items() if not name.startswith("_")}
    fields |= {
        name: each.tolist()
        for name, each in fields.items()
        if each.ndim == 0 or name in ("feature_names", "feature_types")
    }
    if fields.get("feature_types"):
        fields["feature_types"] = [kind or None for kind in fields["feature_types"]]
    if "_arrow" in arrays:
        import pyarrow as pa

        return pa.ipc.open_stream(pa.py_buffer(arrays["_arrow"])).read_all(), fields
    if "_indptr" in arrays:
        parts = arrays["_data"], arrays["_indices"], arrays["_indptr"]
        kind = OpenEndedRows if arrays.get("_open_ended") else scipy.sparse.csr_array
        return kind(parts, tuple(arrays["_shape"])), fields
    if "_cells" not in arrays:
        raise InvalidArgumentError(f"{path} was not written by leanboost's save_binary")
    return arrays["_cells"], fields
