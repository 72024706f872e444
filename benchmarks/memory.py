"""Check the memory promises at full size, and print one table. Exits with 1 if any is missed.

With --scale the jobs shrink, and figures are shown without being judged.
"""

import argparse
import dataclasses
import hashlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import containers
import numpy as np
import scipy.sparse
import workloads
from measure import NOT_MEASURED, isolated, megabytes, print_table, watch_memory

import leanboost as lb

BIG_ROWS = workloads.SHAPES["lossguide"][0]


@dataclasses.dataclass(frozen=True)
class Fit:
    """Bytes are the device's for a GPU fit, and the host's otherwise."""

    seconds: float
    planned: int
    counted: int
    observed: int  # by the operating system or the driver
    counted_on_both: int
    digest: str


@dataclasses.dataclass(frozen=True)
class Finding:
    what: str
    measured: str
    target: str = ""
    met: bool = True


def sparse_table(scale: float) -> tuple[Any, np.ndarray]:
    rows, columns, each = workloads.scaled(1_000_000, scale, 500), 100_000, 30
    rng = np.random.default_rng(0)
    # One cell in each of 30 bands of columns, so that a row's indices are distinct and ascending.
    band = columns // each
    indices = rng.integers(band, size=(rows, each), dtype=np.int32) + band * np.arange(
        each, dtype=np.int32
    )
    values = rng.standard_normal((rows, each), dtype=np.float32)
    y = (values * rng.standard_normal(columns, dtype=np.float32)[indices]).sum(axis=1)
    offsets = np.arange(0, rows * each + 1, each, dtype=np.int32)
    return scipy.sparse.csr_array((values.ravel(), indices.ravel(), offsets), (rows, columns)), y


def _fit(table: str, scale: float, settings: dict[str, Any]) -> Fit:
    X, y = sparse_table(scale) if table == "sparse" else workloads.make(table, scale=scale)[:2]
    on_gpu = settings["device"] == "cuda"
    kind = lb.LeanBoostClassifier if table.startswith("deep") else lb.LeanBoostRegressor
    kind(n_estimators=1, device=settings["device"]).fit(np.eye(4), [0, 1, 0, 1])  # a warm-up
    model = kind(**settings, verbosity=0)
    lb.reset_peak_memory()
    with watch_memory(settings["device"]) as growth:
        start = time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - start
    usage = lb.memory_usage()
    plan = model.plan(X, y)
    return Fit(
        seconds,
        plan.device_bytes if on_gpu else plan.host_bytes,
        usage.peak_device_bytes if on_gpu else usage.peak_host_bytes,
        growth.device if on_gpu else growth.host,
        usage.peak_host_bytes + usage.peak_device_bytes,
        hashlib.sha256(model.get_booster().save_raw()).hexdigest(),
    )


def fit_lossguide(rows: float, device: str, scale: float, **changes: Any) -> Fit:
    settings = {**workloads.settings("lossguide", scale), "device": device, **changes}
    return isolated(_fit, "lossguide", scale * rows / BIG_ROWS, settings)


def at_most(what: str, count: int, limit: float) -> Finding:
    return Finding(what, megabytes(count), f"at most {megabytes(limit)}", count <= limit)


def ratio(what: str, value: float, low: float, high: float) -> Finding:
    target = f"{low:g} to {high:g}" if low else f"at most {high:g}"
    return Finding(what, f"{value:.3f}", target, low <= value <= high)


def agreement(what: str, fit: Fit) -> Iterator[Finding]:
    yield Finding(what, f"{megabytes(fit.counted)}, {fit.seconds:.2f} s")
    yield ratio(f"{what}: counted / planned", fit.counted / fit.planned, 0.95, 1)
    yield ratio(f"{what}: system's figure / counted", fit.observed / fit.counted, 0.9, 1.1)


def same_model(what: str, a: Fit, b: Fit) -> Finding:
    same = a.digest == b.digest
    return Finding(f"{what}: the model", "the same" if same else "differs", "the same", same)


def deep_trees(device: str, scale: float) -> Iterator[Finding]:
    for depth in (18, 20, 40):
        settings = {**workloads.settings("deep_18", scale), "max_depth": depth, "device": device}
        fit = isolated(_fit, "deep_18", scale, settings)
        what = f"depth {depth}, {settings['n_estimators']} rounds in {fit.seconds:.1f} s"
        yield at_most(what, fit.counted_on_both, 128e6)


def big_plan(device: str, scale: float) -> Iterator[Finding]:
    settings = {**workloads.SETTINGS["lossguide"], "device": "cuda"}
    del settings["n_estimators"]
    lossguide, depthwise = (
        lb.plan({**settings, **changes}, rows=BIG_ROWS, columns=100)
        for changes in ({}, {"grow_policy": "depthwise", "max_leaves": 0})
    )
    yield at_most("34M x 100, planned on a GPU", lossguide.device_bytes, 8e9)
    lean = lb.plan({**settings, "device_memory_limit": "4.5GB"}, rows=BIG_ROWS, columns=100)
    yield ratio("its bins stay on the GPU in 4.5 GB", float(lean.bins == "on the GPU"), 1, 1)
    yield at_most("34M x 100, the least on a GPU", lossguide.min_device_bytes, 2e9)
    yield ratio("lossguide / depthwise", lossguide.device_bytes / depthwise.device_bytes, 0, 1.05)


def limited(device: str, scale: float) -> Iterator[Finding]:
    on_gpu = device == "cuda"
    rows, limit = (BIG_ROWS, 2e9) if on_gpu else (3e6, 160e6)
    what = f"{rows / 1e6:g}M x 100"
    free = fit_lossguide(rows, device, scale)
    yield from agreement(what, free)
    if on_gpu:
        yield at_most(what, free.counted, 4.5e9)
    what += f" under {megabytes(limit)}"
    name = "device_memory_limit" if on_gpu else "memory_limit"
    held = fit_lossguide(rows, device, scale, **{name: limit})
    yield from agreement(what, held)
    yield at_most(what, held.counted, limit)
    yield same_model(what, free, held)
    slowing = f"{what}: time / time with no limit", held.seconds / free.seconds
    yield Finding(slowing[0], f"{slowing[1]:.3f}") if on_gpu else ratio(*slowing, 0, 2)


def growth(device: str, scale: float) -> Iterator[Finding]:
    settings = {"min_data_in_leaf": 0, "max_depth": 6, "n_estimators": 20}
    small, large = (fit_lossguide(rows, device, scale, **settings) for rows in (5e5, 5e6))
    yield ratio("5M / 500,000 rows: memory", large.counted / small.counted, 0, 11)
    yield ratio("5M / 500,000 rows: time", large.seconds / small.seconds, 0, 13)


def sparse(device: str, scale: float) -> Iterator[Finding]:
    settings = {"n_estimators": workloads.scaled(20, scale, 2), "device": device}
    fit = isolated(_fit, "sparse", scale, settings)
    what = "1M x 100,000 sparse"
    yield from agreement(what, fit)
    yield at_most(what, max(fit.counted, fit.observed), 2e9)


def each_container(device: str, scale: float) -> Iterator[Finding]:
    for name in containers.NAMES if device == "cpu" else ():
        for call, grown in isolated(containers.growth, name, scale).items():
            what = f"{name} under {megabytes(containers.LIMIT)}: resident growth in {call}"
            yield at_most(what, grown, 1.1 * containers.LIMIT + 20e6)


SECTIONS: dict[str, Callable[[str, float], Iterator[Finding]]] = {
    "plan": big_plan,
    "deep": deep_trees,
    "limit": limited,
    "growth": growth,
    "sparse": sparse,
    "containers": each_container,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=list(SECTIONS), default=list(SECTIONS))
    parser.add_argument("--device", choices=["cpu", "cuda"], help="by default both")
    parser.add_argument("--scale", type=float, default=1, help="multiplies rows and rounds")
    options = parser.parse_args()
    devices = [options.device] if options.device else ["cpu", "cuda"]
    rows = []
    for section in options.sections:
        for device in ["none"] if section == "plan" else devices:
            if device == "cuda" and not lb.build_info()["gpus"]:
                rows.append([device, section, f"{NOT_MEASURED}: no GPU"])
                continue
            print(f"{section} on {device}", file=sys.stderr)
            for found in SECTIONS[section](device, options.scale):
                judged = found.target and options.scale == 1
                verdict = ("met" if found.met else "MISSED") if judged else ""
                rows.append([device, found.what, found.measured, found.target, verdict])
    print(f"{lb.build_info()['threads']} threads, scale {options.scale:g}\n")
    print_table(("device", "job", "measured", "target", ""), rows)
    return int(any("MISSED" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
