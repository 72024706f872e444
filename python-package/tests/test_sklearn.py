import inspect

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import leanboost as lb
from leanboost import _core


@parametrize_with_checks(
    [
        estimator(n_estimators=rounds)
        for estimator in (lb.LeanBoostClassifier, lb.LeanBoostRegressor)
        for rounds in (20, None)
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_keywords_are_the_cores_parameters():
    keywords = set(inspect.signature(lb.LeanBoostRegressor).parameters)
    keywords -= {"n_estimators", "feature_types", "importance_type", "callbacks", "kwargs"}
    keywords -= {"categorical_feature"}
    for name, (aliases, for_compatibility) in _core.parameter_names().items():
        spellings = keywords & {name, *aliases}
        assert len(spellings) == 1 or for_compatibility, name
        keywords -= spellings
    assert not keywords


def test_older_spellings_survive_clone_and_set_params(X, y):
    old = clone(lb.LeanBoostRegressor(n_estimators=3, eta=0.9, nthread=1)).set_params(eta=0.1)
    new = lb.LeanBoostRegressor(n_estimators=3, learning_rate=0.1)
    assert old.get_params()["eta"] == 0.1
    np.testing.assert_array_equal(old.fit(X, y).predict(X), new.fit(X, y).predict(X))


def test_pipeline_stops_early_on_a_share_of_the_rows(X, y):
    model = lb.LeanBoostRegressor(n_estimators=200, early_stopping_rounds=3)
    pipeline = make_pipeline(StandardScaler(), model)
    pipeline.fit(X, y, leanboostregressor__eval_set=0.25, leanboostregressor__verbose=False)
    assert 0 < model.best_iteration < 100
    assert pipeline.score(X, y) > 0.9


def test_grid_search_in_two_processes(X, classes):
    grid = {"learning_rate": [0.0, 0.3]}
    search = GridSearchCV(lb.LeanBoostClassifier(n_estimators=5), grid, cv=2, n_jobs=2)
    assert search.fit(X, classes).best_params_ == {"learning_rate": 0.3}


def test_stacking_and_calibration(X, classes):
    labels = np.array(["low", "mid", "high"])[classes]
    model = lb.LeanBoostClassifier(n_estimators=5)
    stack = StackingClassifier([("trees", model)], LogisticRegression(), cv=2)
    for wrapper in (stack, CalibratedClassifierCV(model, cv=2)):
        assert wrapper.fit(X, labels).score(X, labels) > 0.8


def test_metadata_routing(X, y, rng):
    weights = rng.uniform(size=len(y))
    fold = np.arange(200), np.arange(200, 300)
    with sklearn.config_context(enable_metadata_routing=True):
        model = lb.LeanBoostRegressor(n_estimators=3).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        options = {"params": {"sample_weight": weights}, "return_estimator": True}
        (routed,) = cross_validate(model, X, y, cv=[fold], **options)["estimator"]
    direct = clone(model).fit(X[:200], y[:200], sample_weight=weights[:200])
    np.testing.assert_array_equal(routed.predict(X), direct.predict(X))
