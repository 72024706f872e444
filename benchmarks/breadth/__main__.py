"""Time every kind of fit and prediction beside the fastest peer that does the same job.

Run it from benchmarks/, as `python -m breadth`. A time is the least of up to five runs, from the
raw table. XGBoost and LightGBM always count as peers. CatBoost and oneDAL grow other trees, and
count in a fit if their test loss is at most 1% above leanboost's.
"""

import argparse
import dataclasses
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
from measure import duration, print_table

import leanboost as lb

from . import cases, picture, tables
from .fitting import LIBRARIES, Job, Unsupported, test_loss

T = TypeVar("T")
MATCHED = ("xgboost", "lightgbm")


@dataclasses.dataclass(frozen=True)
class Result:
    seconds: float
    loss: float


def least_seconds(work: Callable[[], T], runs: int) -> tuple[float, T]:
    """Repeat until a second has gone."""
    times: list[float] = []
    while not times or (len(times) < runs and sum(times) < 1):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_r(library: str, job: Job) -> Result:
    if library not in ("leanboost", *MATCHED):
        raise Unsupported
    with tempfile.TemporaryDirectory() as folder:
        for name in ("X", "y", "X_test", "y_test"):
            getattr(job.table, name).astype(np.float64).tofile(Path(folder, name))
        numbers = job.case.rounds, job.params["max_depth"], job.params["learning_rate"], job.threads
        command = ["Rscript", Path(__file__).with_name("fit.R"), library, folder]
        command += [job.table.X.shape[1], *numbers]
        output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout
    return Result(*map(float, output.split()))


def measure(library: str, job: Job) -> Result:
    case = job.case
    if case.through == "R":
        return in_r(library, job)
    seconds, fitted = least_seconds(lambda: LIBRARIES[library](job), 1 if case.predicts else 5)
    if case.predicts:
        work = fitted.explain if case.explains else fitted.predict
        assert work is not None
        starts = range(0, min(200 * case.predicts, 1000), case.predicts)
        batches = [job.table.X_test[start : start + case.predicts] for start in starts]
        seconds = least_seconds(lambda: [work(each) for each in batches], 20)[0] / len(batches)
    return Result(seconds, test_loss(job, fitted))


def compare(case: cases.Case, options: argparse.Namespace) -> dict[str, Result]:
    source = case.table
    generated = isinstance(source, tables.Shape)
    table = source.make(options.seed, options.scale) if generated else tables.read(source)
    results = {}
    for library in ["leanboost", *options.peers]:
        time.sleep(0.05)  # lets the last library's threads stop spinning
        try:
            results[library] = measure(library, Job(case, table, options.threads))
        except Unsupported:
            continue
    times = ", ".join(f"{name} {duration(r.seconds)} ({r.loss:.4f})" for name, r in results.items())
    print(f"{case.name}: {times}", file=sys.stderr)
    return results


def report(chosen: list[cases.Case], options: argparse.Namespace) -> dict[str, float]:
    """Print a table, and give each case's speed-up."""
    rows, ratios = [], {}
    for case in chosen:
        if options.only and not any(part in case.name for part in options.only):
            continue
        peers = compare(case, options)
        ours = peers.pop("leanboost")
        equal = {
            name: peer
            for name, peer in peers.items()
            if name in MATCHED or (not case.predicts and peer.loss <= 1.01 * ours.loss)
        }
        rows.append([case.name, duration(ours.seconds)])
        if not equal:
            continue
        fastest = min(equal, key=lambda name: equal[name].seconds)
        ratios[case.name] = equal[fastest].seconds / ours.seconds
        loss = ours.loss / next(peers[name] for name in (*MATCHED, fastest) if name in peers).loss
        rows[-1] += [fastest, f"{ratios[case.name]:.1f}", f"{loss:.3f}"]
        others = (name for name in peers if name not in equal)
        rows[-1].append(", ".join(f"{n} {peers[n].seconds / ours.seconds:.1f}" for n in others))
    if ratios:
        rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios.values()):.2f}"])
    header = ("job", "leanboost", "fastest peer", "speed-up", "loss / XGBoost's", "over the others")
    print_table(header, rows)
    return ratios


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    modules = {name: name.replace("onedal", "daal4py") for name in list(LIBRARIES)[1:]}
    installed = [name for name, module in modules.items() if importlib.util.find_spec(module)]
    add("--work", nargs="+", choices=["fit", "predict"], default=["fit", "predict"])
    add("--only", nargs="+", help="the jobs with any of these in their names")
    add("--public", type=Path, help="a folder of tables, with tables.json, to fit as well")
    add("--peers", nargs="*", choices=list(modules), default=installed)
    add("--picture", type=Path, help="where to draw the fits' speed-ups")
    add("--threads", type=int, default=lb.build_info()["threads"])
    add("--scale", type=float, default=1, help="multiplies the rows")
    add("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    fits = list(cases.FITS)
    if options.public:
        listed = json.loads((options.public / "tables.json").read_text())
        fits += cases.public(options.public, {t["name"]: t["task"] == "regression" for t in listed})
    if "fit" in options.work:
        ratios = report(fits, options)
        if options.picture:
            mean = statistics.geometric_mean(ratios.values())
            title = f"Training on {options.threads} cores: geometric mean {mean:.1f}"
            picture.draw(ratios, title, options.picture)
    if "predict" in options.work:
        report(cases.PREDICTIONS, options)


main()
