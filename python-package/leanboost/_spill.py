"""Files with no name, for what does not fit in memory."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import IO

from . import _core
from ._types import FilePath
from .errors import FileError


def spill_file(spill_dir: FilePath | None) -> IO[bytes]:
    """Open one in this folder, or else in the usual one."""
    with on_disk(spill_dir):
        return tempfile.TemporaryFile(dir=_folder(spill_dir))


@contextlib.contextmanager
def on_disk(spill_dir: FilePath | None) -> Iterator[None]:
    """Make a failure of such a file a FileError."""
    folder = _folder(spill_dir)
    try:
        yield
    except OSError as error:
        raise FileError(
            f"cannot spill columns to {folder!r}: {error}. "
            "Choose another spill_dir or raise memory_limit."
        ) from None


def _folder(spill_dir: FilePath | None) -> str:
    return os.fsdecode(_core.spill_folder(os.fsencode(spill_dir or "")))
