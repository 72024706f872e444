"""Estimate how much faster than one core a fit would be on 8, 16 and 64.

Each task and each join of a run is timed on this machine, and dealt to imagined workers. That sees
serial work, joins and uneven tasks, but not cores that vie for memory. `run.py threads` measures.
"""

import argparse
import ctypes
import time

import workloads
from measure import print_table

import leanboost as lb
from leanboost import _core

# Only in the extension that `make bench-scaling` builds.
SAVED = ctypes.c_double.in_dll(ctypes.CDLL(_core.__file__), "seconds_saved")
LOSSGUIDE = {"grow_policy": "lossguide", "max_leaves": 255, "max_depth": 0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    settings = workloads.SETTINGS["cpu_tall"] | {"n_estimators": parser.parse_args().rounds}
    X, y = workloads.make("cpu_tall")[:2]
    lines = []
    for name, changes in {"cpu_tall": {}, "cpu_tall, lossguide": LOSSGUIDE}.items():
        model = lb.LeanBoostClassifier(**settings | changes, n_jobs=1)
        start = time.perf_counter()
        model.fit(X, y)
        alone, line = time.perf_counter() - start, [name]
        for cores in (8, 16, 64):
            SAVED.value, start = 0, time.perf_counter()
            model.set_params(n_jobs=cores).fit(X, y)
            line.append(f"{alone / (time.perf_counter() - start - SAVED.value):.1f}")
        lines.append(line)
    print_table(("estimated speed-up", "8 cores", "16 cores", "64 cores"), lines)


if __name__ == "__main__":
    main()
