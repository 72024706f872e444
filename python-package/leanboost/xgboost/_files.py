"""The files that a DMatrix reads and writes."""

import os
import urllib.parse
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.datasets import load_svmlight_file

from .._tables import host_array
from .._types import FilePath
from ..errors import InvalidArgumentError


def read(uri: FilePath) -> tuple[Any, dict[str, Any]]:
    """Give the table and the fields of ``path?format=libsvm``, ``?format=csv`` or a saved one."""
    path, _, query = os.fsdecode(uri).partition("?")
    options = dict(urllib.parse.parse_qsl(query.partition("#")[0]))
    kind = options.get("format")
    if kind is None and zipfile.is_zipfile(path):
        return _read_saved(path)
    if kind not in ("libsvm", "csv"):
        os.stat(path)
        raise InvalidArgumentError(
            f"{path} was not written by leanboost's save_binary. For text, end the path with "
            "?format=libsvm or ?format=csv&label_column=0"
        )
    try:
        return _read_libsvm(path) if kind == "libsvm" else _read_csv(path, options)
    except (ValueError, IndexError) as error:
        raise InvalidArgumentError(f"cannot read {path} as {kind}: {error}") from None


def _read_libsvm(path: str) -> tuple[Any, dict[str, Any]]:
    data, label, qid = load_svmlight_file(path, zero_based=True, query_id=True)
    return data, {"label": label, "qid": qid if qid.size else None}


def _read_csv(path: str, options: Mapping[str, str]) -> tuple[Any, dict[str, Any]]:
    cells = np.loadtxt(
        path,
        delimiter=options.get("delimiter", ","),
        converters=lambda text: float(text.strip() or "nan"),
        comments=None,
        quotechar='"',
        ndmin=2,
        encoding="utf-8-sig",
    )
    columns = {
        f: int(options[f"{f}_column"]) for f in ("label", "weight") if f"{f}_column" in options
    }
    fields = {field: cells[:, column] for field, column in columns.items()}
    return np.delete(cells, list(columns.values()), axis=1), fields


def save(path: FilePath, data: Any, fields: Mapping[str, Any]) -> None:
    """Write a NumPy archive that holds no pickle: a frame is in it as Arrow's bytes."""
    arrays = {name: host_array(each) for name, each in fields.items() if each is not None}
    arrays = {
        name: each.astype(str) if each.dtype == object else each for name, each in arrays.items()
    }
    if scipy.sparse.issparse(data):
        rows = data.tocsr()
        arrays |= {
            f"_{part}": getattr(rows, part) for part in ("data", "indices", "indptr", "shape")
        }
    elif hasattr(data, "__arrow_c_stream__"):
        import pyarrow as pa

        table, sink = pa.table(data), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        arrays["_arrow"] = np.frombuffer(sink.getvalue(), np.uint8)
    else:
        arrays["_cells"] = np.ma.asarray(host_array(data), float).filled(np.nan)
    with open(path, "wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _read_saved(path: str) -> tuple[Any, dict[str, Any]]:
    with np.load(path) as archive:
        arrays = dict(archive)
    fields = {name: each for name, each in arrays.items() if not name.startswith("_")}
    fields |= {
        name: fields[name].tolist()
        for name in ("feature_names", "feature_types", "missing")
        if name in fields
    }
    if "_arrow" in arrays:
        import pyarrow as pa

        return pa.ipc.open_stream(pa.py_buffer(arrays["_arrow"])).read_all(), fields
    if "_indptr" in arrays:
        parts = arrays["_data"], arrays["_indices"], arrays["_indptr"]
        return scipy.sparse.csr_array(parts, tuple(arrays["_shape"])), fields
    if "_cells" not in arrays:
        raise InvalidArgumentError(f"{path} was not written by leanboost's save_binary")
    return arrays["_cells"], fields
