"""Draws a table and settings from a seed, and trains on them.

Run as a script, it writes exports with their rows and margins for read_exports.py:
    python drawn_models.py FOLDER COUNT
"""

import dataclasses
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse

import leanboost as lb

ROWS = 300
WORDS = np.array(["low", "mid", "high", "Zug", "apex", "10", "9", "b c"])


def hours(rng):
    return 2 * np.pi * rng.integers(0, 24, ROWS) / 24


def category(rng, labels, ordered=False, unused=0):
    labels = pd.Index(rng.permutation(labels))
    codes = rng.integers(-1, len(labels) - unused, ROWS)
    return pd.Categorical.from_codes(codes, labels, ordered)


NUMBERS = {
    "double": lambda rng: rng.normal(size=ROWS),
    "float": lambda rng: rng.normal(size=ROWS).astype(np.float32),
    "gaps": lambda rng: np.where(rng.random(ROWS) < 0.3, np.nan, rng.normal(size=ROWS)),
    "infinite": lambda rng: rng.choice([np.nan, -np.inf, np.inf, 0, 1, 2], ROWS),
    "sine": lambda rng: np.sin(hours(rng)),
    "cosine": lambda rng: np.cos(hours(rng)),
    "tenths": lambda rng: rng.integers(0, 9, ROWS) * 0.1 + rng.integers(0, 5, ROWS) * 0.2,
    "count": lambda rng: rng.poisson(1, ROWS),
    "flag": lambda rng: rng.random(ROWS) < 0.4,
    "mostly zero": lambda rng: rng.normal(size=ROWS) * (rng.random(ROWS) < 0.3),
    "money": lambda rng: rng.lognormal(17, 2, ROWS),
    "tiny": lambda rng: rng.normal(size=ROWS) * 1e-20,
}
# A float cannot hold these.
FINE = {
    "id": lambda rng: 2**25 + rng.integers(0, 50, ROWS) + 10**9 * rng.integers(0, 3, ROWS),
    "offset": lambda rng: 1000 + rng.random(ROWS) * 1e-4,
    "time": lambda rng: pd.to_datetime(1_700_000_000 + rng.integers(0, 5000, ROWS), unit="s"),
}
LEVELS = {
    "words": lambda rng: category(rng, WORDS),
    "unused": lambda rng: category(rng, WORDS, unused=2),
    "ordered": lambda rng: category(rng, WORDS[:5], ordered=True),
    "codes": lambda rng: category(rng, np.arange(6, dtype=rng.choice(["i1", "u2", "i4", "i8"]))),
    "integers": lambda rng: category(rng, [2, 7, 10, 300], ordered=rng.random() < 0.3),
    "signed": lambda rng: category(rng, [-3, 0, 2**40]),
    "digits": lambda rng: category(rng, ["4", "6", "8"]),
    "long tail": lambda rng: pd.Categorical([f"k{each}" for each in rng.zipf(1.2, ROWS) % 400]),
}
# XGBoost takes these only as codes.
OTHERS = {
    "text": lambda rng: rng.choice(WORDS, ROWS),
    "fractions": lambda rng: category(rng, [0.1, 0.2, 1 / 3, 0.1 * 30]),
    "date": lambda rng: pd.to_datetime(rng.integers(19000, 20000, ROWS), unit="D"),
}
CONTAINERS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.table(frame),
    "matrix": lambda frame: frame.to_numpy(float),
    "csr": lambda frame: scipy.sparse.csr_matrix(frame.fillna(0).to_numpy(float)),
}
TREES = [
    {},
    {"grow_policy": "lossguide", "max_leaves": 9},
    {"grow_policy": "symmetric"},
    {"grow_policy": "mixed"},
    {"booster": "dart", "rate_drop": 0.4},
    {"num_parallel_tree": 2, "subsample": 0.7},
    {"multi_strategy": "multi_output_tree"},
    {"linear_tree": True},
    {"tree_method": "exact", "max_depth": 9},
    {"target_statistics": 4},
    {"max_categories": 3, "max_bin": 8},
    {"absent_is_missing": True},
    {"missing": 0},
]


def objectives():
    """Those of the parameter page, which the registry writes."""
    page = (Path(__file__).parents[2] / "docs" / "parameters.md").read_text()
    (row,) = (line for line in page.splitlines() if line.startswith("| `objective`"))
    return sorted(set(re.findall(r"\b[a-z]+:[a-z]+", row)) - {"reg:linear"})


@dataclasses.dataclass
class Drawn:
    kinds: list
    container: str
    params: dict
    frame: pd.DataFrame
    X: object
    targets: dict
    model: lb.Booster
    start: dict  # the offset or base margin that prediction needs

    def margins(self, X=None, model=None):
        X = self.X if X is None else X
        return (model or self.model).predict(X, output_margin=True, **self.start)

    def has_times(self):
        return bool({"time", "date"} & set(self.kinds))

    def as_codes(self):
        """The matrix that a reader of codes takes."""
        levels, columns = lb.xgboost_levels(self.model), []
        for name, cells in self.frame.items():
            if name in levels:
                code = {label: place for place, label in enumerate(levels[name])}
                labels = (
                    None if pd.isna(each) else label_of(each) for each in cells.astype(object)
                )
                cells = [code.get(label, np.nan) for label in labels]
            elif cells.dtype.kind == "M":
                cells = (cells - pd.Timestamp(0)).dt.total_seconds()
            columns.append(np.asarray(cells, float))
        return np.column_stack(columns) if self.container != "csr" else self.X


def label_of(value):
    return str(value).removesuffix(".0")


def draw_targets(rng, signal, params):
    objective = params["objective"]
    ranks = signal.argsort().argsort() / ROWS
    if objective.startswith("multi:"):
        params["num_class"] = 3
        return {"label": np.digitize(ranks, [0.5, 0.8])}
    if objective.startswith("rank:"):
        return {"label": (ranks > 0.7) * 1, "qid": np.arange(ROWS) // 10}
    if objective == "survival:aft":
        return {"label_lower_bound": np.exp(signal), "label_upper_bound": np.exp(signal)}
    for name in "quantile", "expectile":
        if name in objective:
            params[f"{name}_alpha"] = [0.3, 0.8][: rng.integers(1, 3)]
    if "logi" in objective or "hinge" in objective:
        return {"label": (ranks > rng.choice([0.5, 0.82])) * 1}
    if objective == "reg:squarederror" and rng.random() < 0.6:
        return {"label": np.column_stack([signal, 50 - signal**2])}
    return {"label": np.exp(signal / 2) + rng.choice([0, 0.1, 1234])}


def draw(seed):
    rng = np.random.default_rng(seed)
    container = rng.choice(["pandas", *CONTAINERS])
    makers = NUMBERS | ({} if container in ("matrix", "csr") else LEVELS | OTHERS)
    if rng.random() < 0.15:
        makers = makers | {name: FINE[name] for name in FINE if name != "time" or "text" in makers}
    kinds = list(rng.choice(list(makers), rng.integers(1, 5), replace=False))
    frame = pd.DataFrame({f"x{place}": makers[kind](rng) for place, kind in enumerate(kinds)})
    # Each distinct value has an effect of its own, so that any cut may be chosen.
    signal = sum(rng.normal(size=ROWS + 1)[pd.factorize(frame[name])[0]] for name in frame)
    objective = objectives()[seed % len(objectives())]
    params = {"objective": objective, "max_depth": 4, "nthread": 1, "min_child_weight": 0.1}
    params |= TREES[rng.integers(len(TREES))]
    targets = draw_targets(rng, signal / np.std(signal), params)
    one_output = "multi" not in objective and "normal" not in objective and "tile" not in objective
    start = {}
    if one_output and np.ndim(targets.get("label", 0)) < 2 and rng.random() < 0.2:
        start = {rng.choice(["offset", "base_margin"]): rng.normal(size=ROWS) / 4}
    X = CONTAINERS[container](frame)
    with lb.Dataset(X, **targets, **start) as data:
        model = lb.train(params, data, 4)
    return Drawn(kinds, container, params, frame, X, targets, model, start)


def write_export(drawn, path):
    """Write a model twice: with labels beside the frame, and without beside a matrix of codes."""
    codes = drawn.as_codes()
    shown = scipy.sparse.issparse(codes)
    case = {
        "about": f"{drawn.container} of {drawn.kinds}, {drawn.params}",
        "margins": drawn.margins().tolist(),
        "base_margin": next((each.tolist() for each in drawn.start.values()), None),
        "codes": (codes.toarray() if shown else codes).tolist(),
        "sparse": shown,
        "categories": {},
    }
    if drawn.container == "pandas" and not set(drawn.kinds) & {*OTHERS, "time"}:
        for name, cells in drawn.frame.select_dtypes("category").items():
            labels = cells.cat.categories
            dtype = str(labels.dtype) if labels.dtype.kind in "iu" else "object"
            case["categories"][name] = [cells.cat.codes.tolist(), labels.tolist(), dtype]
    ending = ".json" if len(drawn.kinds) % 2 else ".ubj"
    lb.to_xgboost(drawn.model, f"{path}-codes{ending}", labels=False)
    if not drawn.has_times():
        lb.to_xgboost(drawn.model, f"{path}-labels{ending}")
    Path(f"{path}.case").write_text(json.dumps(case))


def write_exports(folder, count):
    for seed in range(count):
        try:
            drawn = draw(seed)
            if "infinite" not in drawn.kinds:  # a DMatrix refuses it
                write_export(drawn, Path(folder, str(seed)))
        except lb.InvalidArgumentError:
            continue  # test_models.py says which refusals are right


if __name__ == "__main__":
    write_exports(sys.argv[1], int(sys.argv[2]))
