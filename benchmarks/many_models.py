"""What a list of models holds once each has predicted and explained, and how fast one row is."""

import argparse
import gc
import itertools
from collections.abc import Callable

import numpy as np
from measure import duration, isolated, median_seconds, megabytes, print_table, watch_memory

import leanboost as lb

SHAPES = [(50, 6), (100, 3), (400, 1)]  # rounds and depth


def measure(count: int, rounds: int, depth: int) -> list[str]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 8))

    def make() -> lb.Booster:
        with lb.Dataset(X[:1500], rng.normal(size=1500)) as dataset:
            model = lb.train({"max_depth": depth, "nthread": 1}, dataset, rounds)
        model.predict(X)
        model.predict(X[:3], pred_contribs=True)
        return model

    make()
    gc.collect()
    with watch_memory("cpu") as growth:
        models = [make() for _ in range(count)]
    files = sum(len(model.save_raw()) for model in models)

    def one_row(pick: Callable[[], lb.Booster], explain: bool) -> str:
        return duration(median_seconds(lambda: pick().predict(X[:1], pred_contribs=explain), 2000))

    picks = [lambda: models[0], itertools.cycle(models).__next__]
    times = [one_row(pick, explain) for explain in (False, True) for pick in picks]
    sizes = [megabytes(files), megabytes(growth.host), f"{growth.host / files:.2f}"]
    return [f"{rounds} rounds of depth {depth}", *sizes, *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=200)
    count = parser.parse_args().models
    header = ["models", "files", "resident", "ratio", "one row", "of each in turn"]
    header += ["one row explained", "by each in turn"]
    print_table(header, [isolated(measure, count, *shape) for shape in SHAPES])


if __name__ == "__main__":
    main()
