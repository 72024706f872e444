import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

import leanboost as lb


def model_bytes(estimator):
    return estimator.get_booster().save_raw()


def test_the_choice_reproduces_the_model(X, classes, rng):
    frame = pd.DataFrame(X).add_prefix("x").assign(shop=rng.integers(20, size=len(X)).astype(str))
    model = lb.LeanBoostClassifier(random_state=3).fit(frame, classes)
    assert lb.memory_usage()[:2] == (0, 0)
    chosen = model.fitted_params_
    assert chosen["n_estimators"] == model.get_num_boosting_rounds() > 10
    assert f"learning_rate={chosen['learning_rate']}" in str(model)
    again = lb.LeanBoostClassifier(**chosen).fit(frame, classes)
    assert model_bytes(again) == model_bytes(model)


def test_the_choice_is_the_same_everywhere(X, y, device):
    settings = {"learning_rate": 0.5, "max_depth": 2}
    model = lb.LeanBoostRegressor(**settings, n_jobs=1).fit(X, y)
    other = lb.LeanBoostRegressor(**settings, n_jobs=3, device=device).fit(X, y)
    assert model_bytes(other) == model_bytes(model)
    with lb.Dataset(X, y) as data:
        assert lb.train(settings, data).save_raw() == model_bytes(model)


@pytest.mark.parametrize(
    "given",
    [
        {"max_depth": 2, "reg_lambda": 7, "subsample": 0.5},
        {"learning_rate": 0.2, "colsample_bytree": 0.75},
        {"grow_policy": "symmetric"},
        {"grow_policy": "lossguide", "max_leaves": 4, "max_depth": 0},
        {"max_leaves": 4},
        {"booster": "dart", "rate_drop": 0.1},
        {"linear_tree": True, "max_depth": 2},
        {"objective": "reg:absoluteerror", "monotone_constraints": "1,-1,0,0"},
    ],
    ids=str,
)
def test_what_is_set_is_kept(X, y, given):
    model = lb.LeanBoostRegressor(**given).fit(X, y)
    assert {name: model.fitted_params_[name] for name in given} == given
    assert model.score(X, y) > 0.8


def test_noise_gets_few_rounds_and_costs_little(rng):
    X, y = rng.normal(size=(4000, 5)), rng.random(4000) < 0.03
    model = lb.LeanBoostClassifier().fit(X[:2000], y[:2000])
    constant = log_loss(y[2000:], np.full(2000, y[:2000].mean()))
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < 1.02 * constant


@pytest.mark.parametrize("rows", [2, 4, 10])
def test_a_few_rows(rows):
    X, y = np.arange(rows)[:, None], np.arange(rows) >= rows // 2
    assert (lb.LeanBoostClassifier().fit(X, y).predict(X) == y).all()
    assert lb.LeanBoostRegressor().fit(X, 10.0 * y).score(X, 10.0 * y) > 0.9


def test_a_class_of_one_member(X, classes):
    classes[0] = 9
    model = lb.LeanBoostClassifier().fit(X, classes)
    assert list(model.classes_) == [0, 1, 2, 9]
    assert model.score(X, classes) > 0.8


def test_the_scale_of_the_weights_and_rows_without_one_do_not_matter(X, y):
    plain = lb.LeanBoostRegressor().fit(X, y)
    light = lb.LeanBoostRegressor().fit(X, y, sample_weight=np.full(len(y), 1e-4))
    assert light.score(X, y) == pytest.approx(plain.score(X, y), abs=0.02)
    weights = np.repeat([0, 1], [50, len(y)])
    padded = lb.LeanBoostRegressor().fit(np.vstack([X[:50], X]), np.r_[-y[:50], y], weights)
    assert model_bytes(padded) == model_bytes(plain)


@pytest.mark.parametrize("groups", [1, 30])
def test_ranking_groups(X, classes, groups):
    qid = np.arange(len(X)) * groups // len(X)
    scores = lb.LeanBoostRanker().fit(X, classes, qid=qid).predict(X)
    assert np.corrcoef(scores, classes)[0, 1] > 0.5


def test_has_time_validates_on_the_last_rows(X, y):
    y[240:] *= -1  # what the first four fifths teach is wrong for the rest
    ordered = lb.LeanBoostRegressor(has_time=True).fit(X, y)
    shuffled = lb.LeanBoostRegressor().fit(X, y)
    assert ordered.get_num_boosting_rounds() < 6 < shuffled.get_num_boosting_rounds()

    held = lb.LeanBoostRegressor(n_estimators=5, has_time=True)
    held.fit(X, y, eval_set=0.2, verbose=False)
    error = np.sqrt(np.mean((held.predict(X[240:]) - y[240:]) ** 2))
    assert held.evals_result()["validation_0"]["rmse"][-1] == pytest.approx(error)


def test_early_stopping_has_the_last_word(X, y):
    model = lb.LeanBoostRegressor(early_stopping_rounds=5)
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    assert len(model.evals_result()["validation_0"]["rmse"]) == model.best_iteration + 6


def test_the_plan_and_the_limit_cover_the_trials(rng):
    X = rng.normal(size=(6000, 12))
    y = X[:, 0] + rng.normal(size=len(X))
    settings = {"learning_rate": 0.5, "max_depth": 3}
    model = lb.LeanBoostRegressor(**settings)
    plan = model.plan(X, y)
    lb.reset_peak_memory()
    model.fit(X, y)
    assert 0.95 * plan.host_bytes <= lb.memory_usage().peak_host_bytes <= plan.host_bytes
    assert plan.host_bytes <= lb.plan(settings, rows=6000, columns=12, automatic=True).host_bytes

    lb.reset_peak_memory()
    limited = lb.LeanBoostRegressor(**settings, memory_limit=plan.min_host_bytes).fit(X, y)
    assert lb.memory_usage().peak_host_bytes <= plan.min_host_bytes
    assert model_bytes(limited) == model_bytes(model)
    with pytest.raises(lb.OutOfMemoryError):
        limited.set_params(memory_limit=plan.min_host_bytes - 1).fit(X, y)
    with pytest.raises(lb.OutOfMemoryError, match="an estimate"):
        limited.set_params(memory_limit=100).fit(X, y)


@pytest.mark.parametrize("count", [2, 4, 9])
def test_the_plan_covers_every_kind_of_tree_that_races(rng, count):
    X = rng.uniform(size=(1500, 5))
    y = ((X[:, 0] * count).astype(int) + (X[:, 1] > 0.5) * (X[:, 2] > 0.5)) % count
    model = lb.LeanBoostClassifier()
    plan = model.plan(X, y)
    lb.reset_peak_memory()
    model.fit(X, y)
    assert lb.memory_usage().peak_host_bytes <= plan.host_bytes
    limited = lb.LeanBoostClassifier(memory_limit=plan.min_host_bytes).fit(X, y)
    assert model_bytes(limited) == model_bytes(model)


def test_sharp_thresholds_get_plain_trees_and_noise_gets_a_mix(rng):
    X = rng.uniform(size=(3000, 8)).round(2)
    y = 3.0 * (X[:, 0] > 0.3) * (X[:, 1] > 0.6) + (X[:, 2] > 0.5) * (X[:, 3] < 0.4)
    sharp, noisy = (
        lb.LeanBoostRegressor().fit(X, y + noise * rng.normal(size=len(y))).fitted_params_
        for noise in (0, 2)
    )
    assert noisy["grow_policy"] == "mixed"
    assert sharp.get("grow_policy") != "mixed"


def test_many_classes_get_a_small_model_of_vector_leaves():
    X, y = load_digits(return_X_y=True)
    model = lb.LeanBoostClassifier().fit(X[::2], y[::2])
    assert model.fitted_params_["multi_strategy"] == "multi_output_tree"
    assert model.score(X[1::2], y[1::2]) > 0.96
    assert len(model.get_booster().save_raw()) < 3e6
