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
    """What this build can use on this machine.

    Attributes
    ----------
    cuda : bool
        Whether the CUDA back end was built.
    gpus : int
        How many GPUs are usable.
    simd : str
        The vector instructions in use.
    threads : int
        The default thread count.
    cuda_version, driver_cuda_version : str or None
        The CUDA version that it was built with, and the latest that the driver supports.
    gpu_problem : str or None
        Why no GPU is usable, or why some are not.
    """

    cuda: bool
    gpus: int
    simd: str
    threads: int
    cuda_version: str | None
    driver_cuda_version: str | None
    gpu_problem: str | None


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
        If the GPU cannot be used, with the cause and the CUDA versions of the driver
        and the build.
    """
    return DeviceCheck(*_core.check_device(device))


def memory_usage() -> MemoryUsage:
    """Give the bytes held now, and the most held since :func:`reset_peak_memory`."""
    return MemoryUsage(*_core.memory_usage())


def reset_peak_memory() -> None:
    """Start the peaks of :func:`memory_usage` again from what is held now."""
    _core.reset_peak_memory()


def build_info() -> BuildInfo:
    """Describe this build on this machine, and say why a GPU cannot be used."""
    cuda, gpus, simd, threads, toolkit, driver, problem = _core.build_info()
    return BuildInfo(
        cuda=cuda,
        gpus=gpus,
        simd=simd,
        threads=threads,
        cuda_version=toolkit or None,
        driver_cuda_version=driver or None,
        gpu_problem=problem or None,
    )
