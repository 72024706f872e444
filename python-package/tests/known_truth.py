"""Tables that are drawn from a known function and known noise, and fits of them.

`python known_truth.py SEEDS` runs every cell, up to 100,000 rows, and prints those that fail.
"""

import itertools
import sys
from dataclasses import dataclass, field

import numpy as np
import xgboost as xgb
from scipy import special, stats

import leanboost as lb

NEW_ROWS = 4000
KINDS = ["smooth", "linear", "sharp", "noise", "lookup", "copies", "groups", "time"]


@dataclass
class Table:
    """Distinct rows, with the new ones last. `signal` has a column for each of 50 outputs."""

    X: np.ndarray
    signal: np.ndarray
    order: np.ndarray  # the training rows
    params: dict = field(default_factory=dict)
    groups: np.ndarray | None = None


def draw_table(kind, rows, rng):
    count, order = rows + NEW_ROWS, np.arange(rows)
    X = rng.normal(size=(count, 8))
    terms = np.c_[np.sin(2 * X[:, 0]), X[:, 1] * X[:, 2] / 2, np.tanh(X[:, 3])]
    more = {}
    if kind == "linear":
        terms = X[:, :5]
    elif kind == "sharp":
        terms = np.c_[(X[:, 0] > 0.3) & (X[:, 1] < 0.5), X[:, 2] > 0, X[:, 3] > 1].astype(float)
    elif kind == "lookup":
        day = rng.integers(max(3, min(366, rows // 50)), size=count)
        X, terms = np.c_[day, day % 7, day // 31], rng.normal(size=(366, 3))[day]
    elif kind == "copies":
        order = rng.permutation(np.tile(order[: rows // 3], 3))
    elif kind == "groups":
        user = np.r_[order // 6, rows + np.arange(NEW_ROWS)]
        X = X[user] + 0.02 * rng.normal(size=X.shape)
        terms = np.c_[np.tanh(X[:, 0]), rng.normal(size=count)[user] / 2]
        more = {"groups": user[:rows]}
    elif kind == "time":
        X[:, 7] = np.arange(count)
        more = {"params": {"has_time": True}}
    signal = stats.zscore(terms @ rng.normal(size=(terms.shape[1], 50))) * (kind != "noise")
    return Table(X, signal, order, **more)


@dataclass
class Problem:
    """Labels, a loss of predictions on the new rows, and how far those are from calibrated."""

    params: dict
    labels: dict
    loss: object
    constant: object
    miscalibration: object = lambda model, X, predicted: 0.0
    peer_params: dict | None = None


def squared(signal, rng, train):
    y = signal[:, 0] + 0.5 * rng.normal(size=len(signal))
    return Problem(
        {"objective": "reg:squarederror"},
        {"label": y},
        lambda p: np.mean((p - y[-NEW_ROWS:]) ** 2),
        y[train].mean(),
    )


def classes(count, shift=0.0):
    def problem(signal, rng, train):
        logits = 1.5 * signal[:, :count] + shift * (np.arange(count) == 0)
        y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        y[train[:count]] = np.arange(count)
        truth = special.softmax(logits, axis=1)[-NEW_ROWS:]

        def wide(p):
            p = np.broadcast_to(p, (NEW_ROWS, count) if count > 2 else NEW_ROWS)
            return np.clip(p if count > 2 else np.c_[1 - p, p], 1e-15, 1)

        def gap(model, X, p):
            """Between the likeliest class's stated and true chance, by fifths of the rows."""
            stated, best = wide(p).max(axis=1), wide(p).argmax(axis=1)
            errors = (stated - truth[np.arange(NEW_ROWS), best])[np.argsort(stated)]
            return np.abs(errors.reshape(5, -1).mean(axis=1)).mean()

        shares = np.bincount(y[train]) / len(train)
        softmax = {"objective": "multi:softprob", "num_class": count}
        return Problem(
            softmax if count > 2 else {"objective": "binary:logistic"},
            {"label": y},
            lambda p: -np.mean(np.sum(truth * np.log(wide(p)), axis=1)),
            shares if count > 2 else shares[1],
            gap,
        )

    return problem


def counts(signal, rng, train):
    rate = np.exp(0.7 * signal[:, 0] - 2)
    y = rng.poisson(rate)
    y[train[0]] = 1
    return Problem(
        {"objective": "count:poisson"},
        {"label": y},
        lambda p: np.mean(p - rate[-NEW_ROWS:] * np.log(p)),
        y[train].mean(),
    )


def quantile(signal, rng, train):
    y = signal[:, 0] + rng.normal(size=len(signal)) * np.exp(signal[:, 1] / 4)
    new = y[-NEW_ROWS:]
    return Problem(
        {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
        {"label": y},
        lambda p: np.mean((new - p) * (0.9 - (new < p))),
        np.quantile(y[train], 0.9),
        lambda model, X, p: abs(np.mean(new < p) - 0.9),
    )


def intervals(signal, rng, train):
    problem = squared(signal, rng, train)
    new = problem.labels["label"][-NEW_ROWS:]

    def gap(model, X, p):
        lower, upper = model.predict_interval(X, level=0.8).T
        return abs(np.mean((lower <= new) & (new <= upper)) - 0.8)

    problem.peer_params, problem.miscalibration = problem.params, gap
    problem.params = problem.params | {"intervals": True}
    return problem


def normal(signal, rng, train):
    y = 100 * (signal[:, 0] + rng.normal(size=len(signal)) * np.exp(signal[:, 1] / 3) / 2)
    new = y[-NEW_ROWS:]
    return Problem(
        {"objective": "reg:normal"},
        {"label": y},
        lambda p: np.exp(-stats.norm.logpdf(new, p[..., 0], p[..., 1]).mean()),
        np.array([y[train].mean(), y[train].std()]),
        lambda model, X, p: abs(np.mean(abs(new - p[:, 0]) < 1.2816 * p[:, 1]) - 0.8),
        peer_params={},
    )


def survival(scale):
    def problem(signal, rng, train):
        time = np.exp(3 + scale * (signal[:, 0] + rng.normal(size=len(signal))))
        end = np.exp(3 + scale * (1 + rng.normal(size=len(signal))))
        new = time[-NEW_ROWS:]

        def gap(model, X, p):
            early, late = model.predict_survival_time(X, [0.1, 0.9]).T
            return abs(np.mean((early < new) & (new < late)) - 0.8)

        return Problem(
            {"objective": "survival:aft"},
            {
                "label_lower_bound": np.minimum(time, end),
                "label_upper_bound": np.where(time <= end, time, np.inf),
            },
            lambda p: np.mean(np.log(p / new) ** 2),
            np.exp(np.log(time[train]).mean()),
            gap,
        )

    return problem


PROBLEMS = {
    "squared": squared,
    "binary": classes(2),
    "rare": classes(2, shift=6),
    "3 classes": classes(3),
    "50 classes": classes(50),
    "counts": counts,
    "quantile": quantile,
    "intervals": intervals,
    "normal": normal,
    "tight survival": survival(0.2),
    "loose survival": survival(2),
}


def faults(kind, name, rows, seed):
    """List how the plain call falls short. Few rows, or few of a class, get more room."""
    rng = np.random.default_rng([seed, rows, KINDS.index(kind), list(PROBLEMS).index(name)])
    table = draw_table(kind, rows, rng)
    problem = PROBLEMS[name](table.signal, rng, table.order)
    X, new = table.X[table.order], table.X[-NEW_ROWS:]
    labels = {key: values[table.order] for key, values in problem.labels.items()}
    with lb.Dataset(X, **labels, holdout_groups=table.groups) as data:
        model = lb.train(problem.params | table.params | {"nthread": 1}, data)
    predicted = model.predict(new)
    others = {"a constant": problem.constant}
    if (params := problem.params if problem.peer_params is None else problem.peer_params) != {}:
        peer = xgb.train(params | {"nthread": 1}, xgb.DMatrix(X, **labels), 100)
        others["XGBoost"] = peer.predict(xgb.DMatrix(new))
    distinct = rows / {"copies": 3, "groups": 6, "time": 5}.get(kind, 1)
    telling = distinct / {"rare": 40, "counts": 7, "50 classes": 10}.get(name, 1)
    found = []
    for other, theirs in others.items():
        ratio = problem.loss(predicted) / problem.loss(theirs)
        if not ratio < 1.05 + 2 / np.sqrt(telling):
            found.append(f"{ratio:.3f} times the loss of {other}")
    gap = problem.miscalibration(model, new, predicted)
    if not gap < 0.03 + 1.2 / np.sqrt(distinct):
        found.append(f"miscalibrated by {gap:.3f}")
    return found


def is_possible(kind, name, rows):
    """Leave out what is refused for too few rows."""
    return rows >= 300 or not (name == "50 classes" or (kind, name) == ("time", "intervals"))


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[2:]] or [30, 300, 3000, 100_000]
    cells = itertools.product(range(int(sys.argv[1])), sizes, KINDS, PROBLEMS)
    failed = 0
    for seed, rows, kind, name in cells:
        if is_possible(kind, name, rows) and (found := faults(kind, name, rows, seed)):
            failed += 1
            print(kind, name, rows, seed, *found, sep=", ", flush=True)
    sys.exit(failed > 0)
