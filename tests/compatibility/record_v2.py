"""Record what format 2 added: `python record_v2.py FOLDER`, after record.py."""

import sys
from pathlib import Path

import numpy as np
from record import FEATURES, make_rows, save_exactly

import leanboost as lb

if __name__ == "__main__":
    folder, rows = Path(sys.argv[1]), make_rows()
    X, few = rows[FEATURES], {"n_estimators": 3, "max_depth": 2}
    vectors = lb.LeanBoostClassifier(**few, multi_strategy="multi_output_tree").fit(
        X, rows["grade"]
    )
    intervals = lb.LeanBoostRegressor(**few, intervals=True).fit(X, rows["price"])
    times = (rows["price"] + 4) * np.where(rows.index % 4, 1, -1)
    cox = lb.LeanBoostRegressor(**few, objective="survival:cox").fit(X, times)
    for name, model, values in [
        ("vectors", vectors, vectors.predict_proba(X)),
        ("intervals", intervals, intervals.predict_interval(X)),
        ("cox", cox, cox.predict_survival(X, [5, 8])),
    ]:
        model.save_model(folder / f"{name}.model")
        save_exactly(folder / f"{name}.values", values)
