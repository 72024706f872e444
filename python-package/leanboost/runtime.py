"""What this build and this GPU can do, and the memory that the process holds through it."""

import dataclasses
from typing import NamedTuple, TypedDict

from . import _core


class MemoryUsage(NamedTuple):
    """Working memory in bytes: datasets, training caches and scratch, not finished models."""

    host_bytes: int
    device_bytes: int
    peak_host_bytes: int
    peak_device_bytes: int


class BuildInfo(TypedDict):
    """Whether CUDA is built in, the usable GPUs, the vector code and the default threads."""

    cuda: bool
    gpus: int
    simd: str
    threads: int


@dataclasses.dataclass(frozen=True, repr=False)
class DeviceCheck:
    """What :func:`check_device` found. It prints as a report, and is true if all is well.

    Attributes
    ----------
    gpu, driver : str
        What was tried.
    same_bits : bool
        Models, predictions and SHAP values equal the CPU's.
    memory_returned : bool
        The driver counts as much free memory afterwards as before.
    report : str
    """

    gpu: str
    driver: str
    same_bits: bool
    memory_returned: bool
    report: str

    @property
    def ok(self) -> bool:
        """Whether the bits agree and the memory came back."""
        return self.same_bits and self.memory_returned

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.report.rstrip()


def check_device(device: str = "cuda") -> DeviceCheck:
    """Train, predict and explain a few small jobs on a GPU and on the CPU, and compare them.

    Parameters
    ----------
    device : str
        ``"cuda"``, a numbered GPU such as ``"cuda:1"``, or ``"auto"`` for the first that works.

    Raises
    ------
    DeviceError
        If the GPU cannot be used, with the cause.
    """
    return DeviceCheck(*_core.check_device(device))


def memory_usage() -> MemoryUsage:
    """Give the bytes held now, and the most held since :func:`reset_peak_memory`."""
    return MemoryUsage(*_core.memory_usage())


def reset_peak_memory() -> None:
    """Start the peaks of :func:`memory_usage` again from what is held now."""
    _core.reset_peak_memory()


def build_info() -> BuildInfo:
    """Describe this build on this machine."""
    cuda, gpus, simd, threads = _core.build_info()
    return BuildInfo(cuda=cuda, gpus=gpus, simd=simd, threads=threads)
