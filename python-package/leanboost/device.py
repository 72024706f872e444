"""Arrays on a GPU, taken and given through DLPack and ``__cuda_array_interface__``."""

from __future__ import annotations

import contextlib
import math
import sys
from typing import Any

import numpy as np

from . import _core
from ._types import Array
from .errors import InvalidArgumentError

_DLPACK_CUDA = 2
_DLPACK_CUDA_MANAGED = 13
_DEFAULT_STREAM = 1  # as both protocols number CUDA's legacy default stream
_NO_STREAM = 0
_UNKNOWN_GPU = -1


class DeviceArray:
    """A finished, row-major float64 result on a GPU.

    CuPy, PyTorch, JAX and Numba take it without a copy. ``numpy.asarray`` copies it to the host.

    Attributes
    ----------
    shape : tuple of int
    dtype : numpy.dtype
    """

    dtype = np.dtype(np.float64)

    def __init__(self, memory: _core.DeviceResult, shape: tuple[int, ...]) -> None:
        self._memory = memory
        self.shape = shape

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, device='cuda:{self._memory.ordinal}')"

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._memory.address, False),
            "strides": None,
            "stream": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self._memory.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        # The values are complete, so no stream has anything to wait for.
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray is exported only where it lies, without a copy")
        return self._memory.to_dlpack(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a DeviceArray cannot reach the host without a copy")
        flat = DeviceInput(DeviceArray(self._memory, (math.prod(self.shape),)))
        return np.asarray(flat.to_host().reshape(self.shape), dtype=dtype)


def is_on_device(data: object) -> bool:
    """Say whether `data` is an array on a GPU."""
    return _dlpack_gpu(data) is not None or hasattr(data, "__cuda_array_interface__")


class DeviceInput:
    """The caller's array on a GPU, with whatever keeps its memory alive."""

    def __init__(self, data: Any) -> None:
        # DLPack comes first: some producers leave their stream out of the other interface.
        ordinal = _dlpack_gpu(data)
        if ordinal is None:
            self._owner, interface = data, data.__cuda_array_interface__
            ordinal = _UNKNOWN_GPU
        else:
            self._owner = _core.call_on_gpu(ordinal, lambda: _export(data))
            interface = _core.read_dlpack(self._owner)
        self.shape = tuple(interface["shape"])
        self._dtype = np.dtype(interface["typestr"])
        if len(self.shape) not in (1, 2):
            raise InvalidArgumentError(f"a GPU array needs one or two dimensions, not {self.shape}")
        if interface.get("mask") is not None or self._dtype.kind not in "biuf":
            raise InvalidArgumentError("a GPU array must hold numbers, with NaN and not a mask")
        rows, columns = (*self.shape, 1)[:2]
        cell = self._dtype.itemsize
        row_stride, column_stride = (*(interface.get("strides") or [columns * cell]), cell)[:2]
        self._matrix = _core.DeviceMatrix(
            interface["data"][0],
            self._dtype,
            (rows, columns),
            (row_stride, column_stride),
            ordinal,
            interface.get("stream", _DEFAULT_STREAM) or _NO_STREAM,
        )

    def table(self, header: _core.Header | None) -> _core.Table:
        """Describe the array where it lies."""
        return self._matrix.table(self._owner, header)

    def to_host(self) -> Array:
        """Copy the array, once its producer has finished with it."""
        return self._matrix.to_host(self._dtype).reshape(self.shape)


def _export(data: Any) -> object:
    # PyTorch exports a tensor only from its current GPU. It keeps its own record of which that is,
    # and does not always follow CUDA's.
    torch = sys.modules.get("torch")
    with contextlib.ExitStack() as scope:
        if torch is not None and isinstance(data, torch.Tensor):
            scope.enter_context(torch.cuda.device(data.device))
        return data.__dlpack__(stream=_DEFAULT_STREAM)


def _dlpack_gpu(data: Any) -> int | None:
    # Arrow's host arrays raise when asked their device, if they have nulls or hold text.
    if not hasattr(data, "__dlpack__") or hasattr(data, "__arrow_c_array__"):
        return None
    kind, ordinal = data.__dlpack_device__()
    return int(ordinal) if kind in (_DLPACK_CUDA, _DLPACK_CUDA_MANAGED) else None
