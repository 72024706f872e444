"""Every release reads what earlier ones saved. The recorded files are never changed."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leanboost as lb

V1, V2 = (Path(__file__).with_name(name) for name in ("v1", "v2"))
ROWS = pd.read_csv(V1 / "rows.csv")  # every version has the same
X = ROWS[["size", "age", "colour", "shop"]]


def recorded(path):
    return np.loadtxt(path, delimiter=",", converters=float.fromhex)


@pytest.fixture(params=[V1, V2], ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture(params=["file", "pickle", "saved again"])
def models(request, folder):
    if request.param == "pickle":
        return pickle.loads((folder / "models.pickle").read_bytes())
    classifier = lb.LeanBoostClassifier()
    classifier.load_model(folder / "classifier.model")
    loaded = {"classifier": classifier, "linear": lb.Booster(model_file=folder / "linear.model")}
    return loaded if request.param == "file" else pickle.loads(pickle.dumps(loaded))


@pytest.mark.parametrize("name", ["classifier", "linear"])
def test_margins_keep_their_bits(models, folder, name):
    margins = models[name].predict(X, output_margin=True)
    np.testing.assert_array_equal(margins, recorded(folder / f"{name}.margins"))


def test_classes_and_history_are_kept(models, folder):
    model, odds = models["classifier"], np.exp(recorded(folder / "classifier.margins"))
    labels = np.array(["low", "mid", "top"])
    np.testing.assert_array_equal(model.predict(X), labels[odds.argmax(axis=1)])
    np.testing.assert_allclose(model.predict_proba(X), odds / odds.sum(axis=1)[:, None], rtol=1e-12)
    history = recorded(folder / "classifier.history")
    assert model.evals_result() == {"validation_0": {"mlogloss": list(history)}}
    assert (model.best_iteration, model.best_score) == (history.argmin(), history.min())
    assert list(model.feature_names_in_) == list(X)


def test_training_goes_on(models):
    with lb.Dataset(X, ROWS["price"]) as dataset:
        longer = lb.train({}, dataset, 2, xgb_model=models["linear"])
    assert longer.num_boosted_rounds() == 5
    assert longer.params["linear_tree"]


def test_vector_leaves_intervals_and_curves_keep_their_bits():
    vectors, intervals, cox = (
        lb.Booster(model_file=V2 / f"{name}.model") for name in ("vectors", "intervals", "cox")
    )
    np.testing.assert_array_equal(vectors.predict(X), recorded(V2 / "vectors.values"))
    np.testing.assert_array_equal(intervals.predict_interval(X), recorded(V2 / "intervals.values"))
    np.testing.assert_array_equal(cox.predict_survival(X, [5, 8]), recorded(V2 / "cox.values"))
