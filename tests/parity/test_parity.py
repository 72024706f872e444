"""R and Python give the same model file, and each predicts the same from the other's."""

import subprocess
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import leanboost as lb

ROWS = 400
WORDS = np.array(["pear", "caf\u00e9", "Apple", "fig", "plum", "\u6885"])


def make_arrays():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(ROWS, 4))
    code = rng.integers(0, len(WORDS), ROWS)
    day = rng.integers(-400, 20000, ROWS)
    y = x[:, 0] - x[:, 2] + code % 3 - day / 10000 + 0.3 * rng.normal(size=ROWS)
    x[rng.random(x.shape) < 0.05] = np.nan
    weight = rng.random(ROWS) * (rng.random(ROWS) < 0.9)
    return {"x": x, "y": y, "code": code, "day": day, "weight": weight}


def make_cases(x, y, code, day, weight):
    """Give each case's estimator type, parameters and arguments of fit; r_side.R has the same."""
    word = WORDS[code]
    grade = np.array(["low", "mid", "top"])[np.digitize(y, [-1, 1])]
    categories = pd.DataFrame({"a": x[:, 0], "text": word, "factor": pd.Categorical(word, WORDS)})
    dates = pd.DataFrame(
        {
            "day": day.astype("datetime64[D]"),
            "time": pd.to_datetime(day * 86400 + code * 3600, unit="s", utc=True),
            "span": pd.to_timedelta(code, unit="h"),
        }
    )
    sampling = {
        "subsample": 0.7,
        "colsample_bynode": 0.5,
        "learning_rate": 1 / 3,
        "random_state": 11,
        "monotone_constraints": (1, 0, -1, 0),
        "interaction_constraints": [[0, 1], [2, 3]],
    }
    regressor, classifier = lb.LeanBoostRegressor, lb.LeanBoostClassifier
    return {
        "regression": (regressor, {}, {"X": x, "y": y}),
        "binary": (classifier, {}, {"X": x, "y": y > 0}),
        "integer_classes": (classifier, {}, {"X": x, "y": 2 * code}),
        "multiclass": (classifier, {}, {"X": x, "y": grade}),
        "weights": (regressor, {}, {"X": x, "y": y, "sample_weight": weight}),
        "categories": (regressor, {}, {"X": categories, "y": y}),
        "dates": (regressor, {}, {"X": dates, "y": y}),
        "sparse": (regressor, {}, {"X": sparse.csr_array(np.where(x >= 0.5, x, 0)), "y": y}),
        "targets": (regressor, {}, {"X": x, "y": np.column_stack([y, code])}),
        "sampling": (regressor, sampling, {"X": x, "y": y}),
        "automatic": (
            regressor,
            {"n_estimators": None, "random_state": 0},
            {"X": categories, "y": y},
        ),
    }


ARRAYS = make_arrays()
CASES = make_cases(**ARRAYS)
EXPORTED = ["regression", "multiclass", "categories"]


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def folder(request, tmp_path_factory):
    """Train every case in both languages, and give the folder that holds the results."""
    device = request.param
    if device == "cuda" and not lb.build_info()["gpus"]:
        pytest.skip("no usable GPU")
    folder = tmp_path_factory.mktemp(device)
    for name, values in ARRAYS.items():
        values.astype(float).ravel(order="F").tofile(folder / name)
    for name, (estimator, params, data) in CASES.items():
        model = estimator(device=device, **{"n_estimators": 5, **params}).fit(**data)
        model.save_model(folder / f"{name}.python.model")
    table = lightgbm.Dataset(ARRAYS["x"], ARRAYS["y"])
    lightgbm.train({"verbose": -1}, table, 5).save_model(folder / "lightgbm.txt")
    script = Path(__file__).with_name("r_side.R")
    subprocess.run(["Rscript", "--vanilla", script, folder, device], check=True, timeout=300)
    return folder


@pytest.mark.parametrize("name", CASES)
def test_the_files_are_equal(folder, name):
    from_python = (folder / f"{name}.python.model").read_bytes()
    assert (folder / f"{name}.r.model").read_bytes() == from_python


@pytest.mark.parametrize("name", CASES)
def test_each_predicts_the_same_from_the_others_file(folder, name):
    estimator, _, data = CASES[name]
    model = estimator()
    model.load_model(folder / f"{name}.r.model")
    margins = model.predict(data["X"], output_margin=True)
    assert len(np.unique(margins)) > 10
    from_r = np.fromfile(folder / f"{name}.r.margins")
    np.testing.assert_array_equal(margins.ravel(order="F"), from_r)


@pytest.mark.parametrize("name", EXPORTED)
def test_exports_and_imports_are_equal(folder, name):
    model = lb.from_xgboost(lb.to_xgboost(folder / f"{name}.python.model", labels=False))
    assert lb.from_xgboost(folder / f"{name}.r.json").save_raw() == model.save_raw()
    assert (folder / f"{name}.r.imported").read_bytes() == model.save_raw()


def test_imports_from_lightgbm_are_equal(folder):
    model = lb.from_lightgbm(folder / "lightgbm.txt")
    assert (folder / "lightgbm.r.imported").read_bytes() == model.save_raw()


def test_the_forecasters_are_equal(folder):
    row = np.arange(ROWS)
    panel = pd.DataFrame(
        {
            "unique_id": WORDS[row % 5],
            "ds": pd.to_datetime(7 * (row // 5), unit="D"),
            "y": ARRAYS["y"],
            "seen": ARRAYS["x"][:, 0],
            "word": WORDS[ARRAYS["code"]],
        }
    )
    model = lb.LeanBoostForecaster(
        4,
        10,
        static_features=["size"],
        past_features=["seen"],
        future_features=["word"],
        quantiles=[0.1, 0.9],
        n_estimators=5,
    ).fit(panel[: 5 * 76], pd.DataFrame({"unique_id": WORDS, "size": range(1, 7)}))
    assert model.get_booster().save_raw() == (folder / "forecast.r.model").read_bytes()
    values = model.predict(panel).iloc[:, 2:].to_numpy().ravel(order="F")
    np.testing.assert_array_equal(values, np.fromfile(folder / "forecast.r.values"))
