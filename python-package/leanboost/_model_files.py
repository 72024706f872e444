"""Reads model files: leanboost's own, and XGBoost's JSON and UBJSON."""

import contextlib
import json
import math
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _core
from ._types import FilePath
from .errors import FileError, InvalidArgumentError, ModelFormatError

NO_CLASSES = _core.Classes(_core.LabelKind.integer, [])


def load(source: Any) -> _core.Model:
    """Give the model of a file or of its bytes."""
    if isinstance(source, bytes | bytearray | memoryview):
        source = bytes(source)
        if not source.startswith(b"{"):
            return _core.Model.from_bytes(source)
    else:
        try:
            return _core.Model.load(encode_path(source))
        except ModelFormatError:
            with open(encode_path(source), "rb") as file:
                if file.read(1) != b"{":
                    raise
    options = _core.ImportOptions([], [], math.nan, False, NO_CLASSES)
    return xgboost_model(read_bytes(source, "an XGBoost"), options)


def xgboost_model(raw: bytes, options: _core.ImportOptions) -> _core.Model:
    """Import JSON or UBJSON."""
    with reading("an XGBoost JSON or UBJSON", ValueError, RecursionError):
        document = raw if _core.is_ubjson(raw) else json.loads(raw)
    return warned(*_core.from_xgboost(document, options))


def warned(model: _core.Model, warning: str) -> _core.Model:
    """Pass on what an import has to say."""
    if warning:
        warnings.warn(warning, stacklevel=4)
    return model


@contextlib.contextmanager
def reading(kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Report another library's refusal as a damaged model."""
    try:
        yield
    except errors as error:
        reason = str(error).partition("\n")[0]
        raise ModelFormatError(f"this is not {kind} model: {reason}") from None


def read_bytes(source: Any, kind: str) -> bytes:
    """Give a file's bytes, or the bytes that were given."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        found = f"{type(source).__module__}.{type(source).__name__}"
        raise InvalidArgumentError(f"expected {kind} model, its path or its bytes, not a {found}")
    file = Path(os.fsdecode(encode_path(source)))
    try:
        return file.read_bytes()
    except OSError as error:
        raise FileError(f'cannot read the model file "{file}": {error.strerror}') from None


def encode_path(path: FilePath) -> bytes:
    """Give a path as the operating system takes it."""
    encoded = os.fsencode(os.path.expanduser(path))
    if b"\0" in encoded:
        raise InvalidArgumentError("a path cannot hold a null byte")
    return encoded
