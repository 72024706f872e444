"""Time leanboost beside its peers, and print one table.

Each library runs in its own process. Times are medians, and a fit starts from the raw array.
Memory is the peak above what the process held before, as the system and the driver report it.
"""

import argparse
import dataclasses
import importlib
import os
import platform
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import libraries
import timings
import workloads
from measure import NOT_MEASURED, duration, isolated, megabytes, print_table
from timings import Result

import leanboost as lb

SECTIONS = ("train", "predict", "threads")
HEADER = (
    "work",
    "library",
    "time",
    "test loss",
    "host peak",
    "GPU peak",
    "faster peer / leanboost",
)


@dataclasses.dataclass(frozen=True)
class Job:
    title: str
    workload: str
    timing: timings.Timing
    device: str
    threads: int
    group: str = ""  # the jobs of a group share a geometric mean


def jobs_on(device: str, section: str, threads: int) -> Iterator[Job]:
    unit = "CPU" if device == "cpu" else "GPU"
    prefix = unit.lower()
    if section == "train":
        extra = ["lossguide", "deep_18", "deep_20"] if device == "cuda" else []
        for name in [name for name in workloads.SHAPES if name.startswith(prefix)] + extra:
            yield Job(f"{unit} fit", name, timings.training, device, threads, f"{unit} fit")
        if device == "cuda":
            yield Job("GPU fit", "symmetric", timings.training, device, threads)
            yield Job("GPU, 100 fits kept", "tiny", timings.hundred_fits, device, threads)
    elif section == "predict":
        name = "cpu_tall" if device == "cpu" else "gpu_medium"
        yield Job(f"{unit} batch prediction", name, timings.batch_prediction, device, threads)
        yield Job(f"{unit} SHAP", name, timings.shap, device, threads)
        if device == "cpu":
            yield Job("one row, Python", "cpu_small", timings.one_row, device, threads)
            yield Job("one row, R", "cpu_small", timings.one_row_in_r, device, threads)
    elif device == "cpu":
        for count in sorted({min(2**power, threads) for power in range(8)}):
            yield Job(f"CPU fit, nthread={count}", "cpu_tall", timings.training, device, count)


def attempt(job: Job, library: str, folder: Path, options: argparse.Namespace) -> Result | str:
    """The result, or why a peer has none. A failure of leanboost's own ends the run."""
    if job.timing is not timings.one_row_in_r and not libraries.is_installed(library):
        return "not installed"
    settings = workloads.settings(job.workload, options.scale)
    classes = workloads.SHAPES[job.workload][2]
    run = libraries.Run(library, settings, classes, job.device, job.threads)
    try:
        result = isolated(job.timing, run, folder, options.repeats)
    except Exception as error:
        if library == "leanboost" and job.timing is not timings.one_row_in_r:
            raise
        print(f"{library}: {error}", file=sys.stderr)
        return (str(error).strip() or type(error).__name__).splitlines()[0][:40]
    print(library, *cells(result), sep="  ", file=sys.stderr)  # in case the run is cut short
    return result


def compare(job: Job, options: argparse.Namespace) -> dict[str, Result | str]:
    peers = [peer for peer in options.peers if libraries.runs_on(peer, job.device)]
    if job.timing is timings.one_row_in_r:
        peers = [peer for peer in peers if peer == "xgboost"]
    print(f"{job.title}: {job.workload}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        timings.save(workloads.make(job.workload, options.seed, options.scale), Path(name))
        return {each: attempt(job, each, Path(name), options) for each in ["leanboost", *peers]}


def speed_up(results: dict[str, Result | str]) -> float | None:
    times = {name: each.seconds for name, each in results.items() if isinstance(each, Result)}
    ours = times.pop("leanboost", None)
    return min(times.values()) / ours if ours and times else None


def cells(result: Result | str) -> list[str]:
    if isinstance(result, str):
        return [f"{NOT_MEASURED}: {result}", "", "", ""]
    return [
        duration(result.seconds),
        "" if result.loss is None else f"{result.loss:.4f}",
        megabytes(result.memory.host) if result.memory else "",
        megabytes(result.memory.device) if result.memory and result.memory.device else "",
    ]


def describe_run(options: argparse.Namespace, has_gpu: bool) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    gpu = lb.check_device().gpu.rstrip(".") if has_gpu else "no GPU"
    present = filter(libraries.is_installed, ["leanboost", *options.peers])
    return (
        f"{next(names, platform.machine())} ({lb.build_info()['simd']}), {options.threads} of "
        f"{os.cpu_count()} threads, {gpu}; "
        + ", ".join(f"{name} {importlib.import_module(name).__version__}" for name in present)
        + f"; medians of {options.repeats}, scale {options.scale:g}, seed {options.seed}\n"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"any of {SECTIONS}; by default all")
    add("--device", choices=["cpu", "cuda"], help="by default both")
    add("--workloads", nargs="+", choices=list(workloads.SHAPES), help="only the rows on these")
    add("--peers", nargs="*", choices=libraries.PEERS, default=["xgboost", "lightgbm"])
    add("--threads", type=int, default=lb.build_info()["threads"])
    add("--repeats", type=int, default=3)
    add("--scale", type=float, default=1, help="multiplies rows and rounds")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if not set(options.sections) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    return options


def main() -> None:
    options = parse_arguments()
    has_gpu = lb.build_info()["gpus"] > 0
    jobs = [
        job
        for section in options.sections or SECTIONS
        for device in ([options.device] if options.device else ["cpu", "cuda"])
        for job in jobs_on(device, section, options.threads)
        if not options.workloads or job.workload in options.workloads
    ]
    rows = []
    ratios: dict[str, list[float]] = {}
    for job in jobs:
        can_run = has_gpu or job.device == "cpu"
        results: dict[str, Result | str] = compare(job, options) if can_run else {"": "no GPU"}
        ratio = speed_up(results)
        if ratio and job.group:
            ratios.setdefault(job.group, []).append(ratio)
        title, last = f"{job.title}: {job.workload}", f"{ratio:.2f}x" if ratio else ""
        for library, result in results.items():
            rows.append([title, library, *cells(result), last])
            title = last = ""
    for group, values in ratios.items():
        mean = f"{statistics.geometric_mean(values):.2f}x"
        rows.append([f"{group}: geometric mean of {len(values)}", *[""] * 5, mean])
    print(describe_run(options, has_gpu))
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
