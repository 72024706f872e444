"""What this build can do, and the memory that the process holds through it."""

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
