"""Record a new format version: `python record.py FOLDER`, then `Rscript record.R FOLDER`."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import leanboost as lb

FEATURES = ["size", "age", "colour", "shop"]


def make_rows():
    """The last rows are not trained on, and have levels that the others lack."""
    rng = np.random.default_rng(1)
    size, age = rng.integers(-20, 20, 160) / 8, rng.integers(0, 90, 160).astype(float)
    colour, shop = rng.integers(0, 4, 160), rng.integers(0, 12, 160)
    price = size + age / 64 + 2 * (colour % 2) + shop % 4
    rows = pd.DataFrame(
        {
            "size": size,
            "age": age,
            "colour": np.array(["red", "green", "bl\u00e5", "\u6885"])[colour],
            "shop": [f"shop {number}" for number in shop],
        }
    ).mask(rng.random((160, 4)) < 0.06)
    rows.loc[155:, "colour"] = "unseen"
    rows.loc[150:157, "shop"] = "unseen"
    return rows.assign(
        price=price, grade=np.array(["low", "mid", "top"])[np.digitize(price, [2, 4])]
    )


def save_exactly(path, values):
    lines = (",".join(map(float.hex, row)) + "\n" for row in values.reshape(len(values), -1))
    path.write_text("".join(lines))


def record(folder):
    folder.mkdir()
    rows = make_rows()
    rows.to_csv(folder / "rows.csv", index=False, na_rep="NA")
    X, train = rows[FEATURES], slice(120)

    classifier = lb.LeanBoostClassifier(
        n_estimators=3, max_depth=3, target_statistics=8, early_stopping_rounds=2
    )
    held_out = [(X[120:], rows["grade"][120:])]
    classifier.fit(X[train], rows["grade"][train], eval_set=held_out, verbose=False)
    linear = lb.LeanBoostRegressor(
        n_estimators=3, max_depth=2, linear_tree=True, booster="dart", rate_drop=0.5
    ).fit(X[train], rows["price"][train])

    for name, model in {"classifier": classifier, "linear": linear}.items():
        model.save_model(folder / f"{name}.model")
        save_exactly(folder / f"{name}.margins", model.predict(X, output_margin=True))
    save_exactly(
        folder / "classifier.history",
        np.array(classifier.evals_result()["validation_0"]["mlogloss"]),
    )
    kept = {"classifier": classifier, "linear": linear.get_booster()}
    (folder / "models.pickle").write_bytes(pickle.dumps(kept, protocol=5))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
