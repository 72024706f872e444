"""Time, memory as the system sees it, and tables. Memory figures need Linux."""

import contextlib
import dataclasses
import multiprocessing
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

NOT_MEASURED = "not measured"


def isolated(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call in a fresh process, which shares no threads, heap or GPU context with other runs."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@dataclasses.dataclass
class Growth:
    """The most bytes in use, above those in use at the start."""

    host: int = 0
    device: int = 0


def _process_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def query_gpu(field: str) -> list[str]:
    """The command that prints one fact about the first visible GPU."""
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    return ["nvidia-smi", f"--id={card}", f"--query-gpu={field}", "--format=csv,noheader,nounits"]


@contextlib.contextmanager
def _watch_gpu(growth: Growth) -> Iterator[None]:
    command = [*query_gpu("memory.used"), "--loop-ms=50"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        assert watcher.stdout is not None
        try:
            before = int(watcher.stdout.readline())
            yield
        finally:
            watcher.terminate()
        growth.device = (max([before, *map(int, watcher.stdout.read().split())]) - before) << 20


@contextlib.contextmanager
def watch_memory(device: str) -> Iterator[Growth]:
    """Follow the resident set's high-water mark and, every 50 ms, the driver's figure."""
    growth = Growth()
    has_driver = device == "cuda" and shutil.which("nvidia-smi")
    with _watch_gpu(growth) if has_driver else contextlib.nullcontext():
        Path("/proc/self/clear_refs").write_text("5")
        before = _process_bytes("VmRSS")
        yield growth
        growth.host = _process_bytes("VmHWM") - before


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.1f} MB"


def duration(seconds: float) -> str:
    amount, unit = (seconds, "s") if seconds >= 0.1 else (seconds * 1e3, "ms")
    return f"{amount:.3f} {unit}" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} us"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print Markdown whose columns line up. Short rows are filled with empty cells."""
    lines = [[*row, *[""] * (len(header) - len(row))] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
