"""Every release reads what earlier ones saved. The recorded files are never changed."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leanboost as lb

V1 = Path(__file__).with_name("v1")
ROWS = pd.read_csv(V1 / "rows.csv")
X = ROWS[["size", "age", "colour", "shop"]]


def recorded(name):
    return np.loadtxt(V1 / name, delimiter=",", converters=float.fromhex)


@pytest.fixture(params=["file", "pickle", "saved again"])
def models(request):
    if request.param == "pickle":
        return pickle.loads((V1 / "models.pickle").read_bytes())
    classifier = lb.LeanBoostClassifier()
    classifier.load_model(V1 / "classifier.model")
    loaded = {"classifier": classifier, "linear": lb.Booster(model_file=V1 / "linear.model")}
    return loaded if request.param == "file" else pickle.loads(pickle.dumps(loaded))


@pytest.mark.parametrize("name", ["classifier", "linear"])
def test_margins_keep_their_bits(models, name):
    margins = models[name].predict(X, output_margin=True)
    np.testing.assert_array_equal(margins, recorded(f"{name}.margins"))


def test_classes_and_history_are_kept(models):
    model, odds = models["classifier"], np.exp(recorded("classifier.margins"))
    labels = np.array(["low", "mid", "top"])
    np.testing.assert_array_equal(model.predict(X), labels[odds.argmax(axis=1)])
    np.testing.assert_allclose(model.predict_proba(X), odds / odds.sum(axis=1)[:, None], rtol=1e-12)
    history = recorded("classifier.history")
    assert model.evals_result() == {"validation_0": {"mlogloss": list(history)}}
    assert (model.best_iteration, model.best_score) == (history.argmin(), history.min())
    assert list(model.feature_names_in_) == list(X)


def test_training_goes_on(models):
    with lb.Dataset(X, ROWS["price"]) as dataset:
        longer = lb.train({}, dataset, 2, xgb_model=models["linear"])
    assert longer.num_boosted_rounds() == 5
    assert longer.params["linear_tree"]
