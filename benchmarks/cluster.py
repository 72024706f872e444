"""The bytes that Dask workers send each other per round, on a cluster of local processes.

python benchmarks/cluster.py [--workers 2 3 4] [--scale 0.2] [--rounds 5] [workload ...]
"""

import argparse
import math

import dask
import dask.array as da
import numpy as np
import workloads
from distributed import Client, LocalCluster

import leanboost as lb
import leanboost.dask as lbd

ESTIMATED = (8, 64)


def spread(client: Client, values: np.ndarray, workers: int) -> da.Array:
    """One partition on each of the first workers."""
    places = zip(np.array_split(values, workers), sorted(client.nthreads()), strict=False)
    return da.concatenate(
        [
            da.from_delayed(client.scatter([part], workers=address)[0], part.shape, part.dtype)
            for part, address in places
        ]
    )


def steps(workers: int) -> int:
    return math.ceil(math.log2(workers))


def measure(client: Client, name: str, options: argparse.Namespace) -> None:
    X, y, _, _ = workloads.make(name, scale=options.scale)
    params = workloads.settings(name) | {"n_estimators": options.rounds}
    classifies = workloads.SHAPES[name][2] > 0
    alone = (lb.LeanBoostClassifier if classifies else lb.LeanBoostRegressor)(**params).fit(X, y)
    kind = lbd.DaskLeanBoostClassifier if classifies else lbd.DaskLeanBoostRegressor
    label = f"{name}, {len(X):,} x {X.shape[1]}, depth {params['max_depth']}"
    for workers in sorted(options.workers):
        model = kind(**params).fit(spread(client, X, workers), spread(client, y, workers))
        reports = list(model.workers_.values())
        if len(reports) != workers:
            raise RuntimeError(f"Dask put the rows on {len(reports)} workers, not {workers}")
        if model.get_booster().save_raw() != alone.get_booster().save_raw():
            raise RuntimeError(f"{workers} workers gave another model than one process")
        sent = np.mean([each["round_bytes"] for each in reports]) / options.rounds
        messages = reports[0]["round_messages"] / options.rounds
        setup = np.mean([each["setup_bytes"] for each in reports])
        print(f"| {label} | {workers} | {sent / 1e6:.2f} | {messages:.0f} | {setup / 1e6:.1f} |")
    # Each worker sends 2 (n - 1) / n of the cells that are summed, in steps that go as log2 n.
    cells = sent / (2 * (workers - 1) / workers)
    for count in ESTIMATED:
        estimate = cells * 2 * (count - 1) / count
        hops = messages / steps(workers) * steps(count)
        print(f"| {label} | {count} (estimate) | {estimate / 1e6:.2f} | {hops:.0f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["cpu_tall", "cpu_wide", "cpu_multi"])
    parser.add_argument("--workers", nargs="+", type=int, default=[2, 3, 4])
    parser.add_argument("--scale", type=float, default=0.2, help="the share of the rows")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if min(options.workers) < 2:
        parser.error("one worker sends nothing")
    print("| Table | Workers | MB per round | Messages per round | MB before the first |")
    print("|---|---|---|---|---|")
    with (
        dask.config.set(
            {
                "distributed.scheduler.work-stealing": False,
                "distributed.scheduler.rootish-taskgroup": 0,
            }
        ),
        LocalCluster(
            n_workers=max(options.workers),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        Client(cluster) as client,
    ):
        for name in options.names:
            measure(client, name, options)


if __name__ == "__main__":
    main()
