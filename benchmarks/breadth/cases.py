"""The jobs of the breadth benchmark. Parameters have XGBoost's names."""

import dataclasses
from pathlib import Path
from typing import Any

from .tables import Shape

USUAL = {"max_depth": 6, "learning_rate": 0.1, "reg_lambda": 1, "min_child_weight": 1}
OBJECTIVES = {
    "binary": "binary:logistic",
    "rare": "binary:logistic",
    "classes": "multi:softprob",
    "count": "count:poisson",
    "claims": "reg:tweedie",
    "grade": "rank:ndcg",
}


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    table: Shape | Path
    changes: dict[str, Any] = dataclasses.field(default_factory=dict)
    through: str = "estimator"  # or train, cv, R; scored: train, with the test rows scored
    rounds: int = 100
    # What is timed, if not the fit: predicting or explaining this many rows at a time.
    predicts: int = 0
    explains: bool = False

    @property
    def params(self) -> dict[str, Any]:
        target = self.table.target if isinstance(self.table, Shape) else ""
        return {**USUAL, "objective": OBJECTIVES.get(target, "reg:squarederror"), **self.changes}


NUMBERS = Shape(100_000, 30)
BINARY = Shape(100_000, 30, target="binary")
TIMES = Shape(60_000, 30, target="time")
ONE_HOT = Shape(400_000, 4000, "one-hot", "binary")
LEVELS = Shape(100_000, 10, "levels")
CLASSES = Shape(58_000, 9, target="classes", outputs=7)
LOSSGUIDE = {"grow_policy": "lossguide", "max_leaves": 127, "max_depth": 0}

FITS = [
    Case("500 x 12", Shape(500, 12)),
    Case("2,000 x 56", Shape(2000, 56, target="binary")),
    Case("300 x 10,000", Shape(300, 10_000, target="binary"), rounds=30),
    Case("10,000 x 20, a frame", Shape(10_000, 20, "frame")),
    Case("20,000 x 400", Shape(20_000, 400), rounds=50),
    Case("500,000 x 20, depth 8", Shape(500_000, 20, target="binary"), {"max_depth": 8}, "train"),
    Case("7 classes", CLASSES),
    Case("5 targets", Shape(30_000, 30, target="numbers", outputs=5), rounds=50),
    Case("one-hot CSR", ONE_HOT, through="train"),
    Case("real CSR", Shape(60_000, 10_000, "sparse"), through="train"),
    Case("20 to 3,000 levels", LEVELS),
    Case("log-normal weights", Shape(100_000, 30, weighted=True)),
    Case("rare class", Shape(200_000, 30, target="rare")),
    Case("absolute error", NUMBERS, {"objective": "reg:absoluteerror"}),
    Case("quantile", NUMBERS, {"objective": "reg:quantileerror", "quantile_alpha": 0.9}),
    Case("Poisson", Shape(100_000, 30, target="count")),
    Case("Tweedie", Shape(100_000, 30, target="claims")),
    Case("Cox", TIMES, {"objective": "survival:cox"}, "train"),
    Case("AFT", TIMES, {"objective": "survival:aft"}, "train"),
    Case("ranking", Shape(120_000, 136, target="grade"), through="train", rounds=50),
    Case("depth 2", Shape(200_000, 30), {"max_depth": 2}, rounds=200),
    Case("depth 12", Shape(50_000, 30), {"max_depth": 12}, rounds=50),
    Case("lossguide", NUMBERS, LOSSGUIDE),
    Case("monotone", NUMBERS, {"monotone_constraints": (1, -1, 1) + (0,) * 27}),
    Case("rows and columns sampled", NUMBERS, {"subsample": 0.5, "colsample_bytree": 0.7}),
    Case("DART", Shape(60_000, 30), {"booster": "dart", "rate_drop": 0.1}, "train"),
    Case("linear leaves", NUMBERS, {"linear_tree": True}, "train", rounds=50),
    Case("AUC each round", BINARY, {"eval_metric": "auc"}, "scored"),
    Case("five-fold cv", Shape(30_000, 30, target="binary"), through="cv"),
    Case("R, 2,000 x 20", Shape(2000, 20), through="R"),
    Case("R, 100,000 x 30", NUMBERS, through="R"),
]

PREDICTIONS = [
    Case("24,000 rows", BINARY, predicts=24_000, rounds=200),
    Case("depth 10", NUMBERS, {"max_depth": 10}, predicts=24_000),
    Case(
        "symmetric, depth 8", NUMBERS, {"max_depth": 8, "grow_policy": "symmetric"}, predicts=24_000
    ),
    Case("7 classes", CLASSES, predicts=24_000),
    Case("sparse rows", dataclasses.replace(ONE_HOT, rows=50_000), predicts=24_000),
    Case("a frame with categories", LEVELS, predicts=24_000),
    Case("100 rows", BINARY, predicts=100, rounds=200),
    Case("one row", BINARY, predicts=1, rounds=200),
    Case("one row of a frame with categories", LEVELS, predicts=1),
    Case("SHAP", BINARY, predicts=1000, explains=True),
]


def public(folder: Path, regression: dict[str, bool]) -> list[Case]:
    """Give a case for each table, named with whether its target is a number."""
    objectives = {True: "reg:squarederror", False: "multi:softprob"}
    return [
        Case(name, folder / f"{name}.parquet", {"objective": objectives[is_number]})
        for name, is_number in regression.items()
    ]
