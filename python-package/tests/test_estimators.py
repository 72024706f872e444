import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score

import leanboost as lb


def squared_error(truth, margins):
    return margins - truth, np.ones_like(truth)


def test_attributes(X, y):
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = lb.LeanBoostRegressor(n_estimators=30).fit(frame, y)
    assert model.get_booster().num_boosted_rounds() == 30
    assert list(model.feature_names_in_) == list("abcd")
    assert model.n_features_in_ == 4
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_.argmax() == 0
    assert model.intercept_ == pytest.approx([y.mean()])
    assert model.apply(frame, iteration_range=(0, 7)).shape == (300, 7)
    assert not hasattr(model, "best_iteration")
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_the_intercept_is_a_probability(X, y):
    model = lb.LeanBoostClassifier(n_estimators=1).fit(X, y > 2)
    assert model.intercept_ == pytest.approx([np.mean(y > 2)])


def test_evaluation_sets_score_what_is_predicted(X, classes, rng, capsys):
    labels = np.array(["x", "y", "z"])[classes]
    weights = rng.integers(1, 4, 100)
    train, test = (X[:200], labels[:200]), (X[200:], labels[200:])
    model = lb.LeanBoostClassifier(n_estimators=4, objective="binary:logistic")
    model.fit(*train, eval_set=[train, test], sample_weight_eval_set=[None, weights], verbose=2)
    scores = [each["mlogloss"][-1] for each in model.evals_result().values()]
    assert list(model.evals_result()) == ["validation_0", "validation_1"]
    assert scores[0] == pytest.approx(log_loss(train[1], model.predict_proba(train[0])))
    expected = log_loss(test[1], model.predict_proba(test[0]), sample_weight=weights)
    assert scores[1] == pytest.approx(expected)
    assert [line[:3] for line in capsys.readouterr().out.splitlines()] == ["[0]", "[2]", "[3]"]


def test_an_unused_log_loss_suits_any_number_of_classes(X, classes):
    model = lb.LeanBoostClassifier(n_estimators=1, eval_metric="logloss", use_label_encoder=False)
    assert model.fit(X, classes).n_classes_ == 3
    with pytest.raises(ValueError, match="logloss"):
        model.fit(X, classes, eval_set=0.2)


def test_a_callable_objective_is_weighted(X, y, rng):
    weights = rng.integers(0, 3, len(y))
    options = {"n_estimators": 4, "max_depth": 2, "base_score": 0.0}
    own = lb.LeanBoostRegressor(objective=squared_error, **options).fit(X, y, weights)
    built_in = lb.LeanBoostRegressor(**options).fit(X, y, weights)
    np.testing.assert_allclose(own.predict(X), built_in.predict(X), atol=1e-4)


def test_a_callable_objective_does_not_see_held_out_rows(X, y):
    seen = []

    def objective(truth, margins):
        seen.append(len(truth))
        return squared_error(truth, margins)

    model = lb.LeanBoostRegressor(n_estimators=2, objective=objective)
    model.set_params(eval_metric=mean_absolute_error).fit(X, y, eval_set=0.2, verbose=False)
    assert seen == [240, 240]


def test_a_callable_objective_keeps_the_classifiers_link(X, classes):
    def softmax(truth, margins):
        p = np.exp(margins) / np.exp(margins).sum(axis=1, keepdims=True)
        return p - np.eye(3)[truth.astype(int)], 2 * p * (1 - p)

    own = lb.LeanBoostClassifier(n_estimators=2, max_depth=1, objective=softmax).fit(X, classes)
    built_in = lb.LeanBoostClassifier(n_estimators=2, max_depth=1).fit(X, classes)
    np.testing.assert_allclose(own.predict_proba(X), built_in.predict_proba(X), atol=1e-4)


def test_a_callable_score_is_maximized(X, y):
    model = lb.LeanBoostClassifier(eval_metric=roc_auc_score, early_stopping_rounds=3)
    model.fit(X[:200], y[:200] > 0, eval_set=[(X[200:], y[200:] > 0)], verbose=False)
    assert model.best_score == max(model.evals_result()["validation_0"]["roc_auc_score"])
    assert model.best_score == roc_auc_score(y[200:] > 0, model.predict_proba(X[200:])[:, 1])


def test_several_targets_and_labels(X, y):
    targets = np.column_stack([y, X[:, 2]])
    assert lb.LeanBoostRegressor(n_estimators=20).fit(X, targets).score(X, targets) > 0.9
    model = lb.LeanBoostClassifier(n_estimators=20).fit(X, targets > 0)
    assert model.predict(X).dtype == bool
    assert model.score(X, targets > 0) > 0.9
    assert model.predict_proba(X).shape == (300, 2)


def test_ranker_takes_its_queries_three_ways(X, classes):
    qid = np.arange(300) // 10
    frame = pd.DataFrame(X).assign(qid=qid)
    by_qid = lb.LeanBoostRanker(n_estimators=5).fit(X, classes, qid=qid)
    by_size = lb.LeanBoostRanker(n_estimators=5)
    by_size.fit(X, classes, group=[10] * 30, eval_set=[(X, classes)], eval_qid=[qid])
    by_column = lb.LeanBoostRanker(n_estimators=5).fit(frame, classes)
    np.testing.assert_array_equal(by_qid.predict(X), by_size.predict(X))
    np.testing.assert_array_equal(by_qid.predict(X), by_column.predict(frame))
    (history,) = by_size.evals_result()["validation_0"].values()
    assert by_column.score(frame, classes) == history[-1] > 0.9
    with pytest.raises(ValueError, match="`group` or `qid`"):
        by_qid.fit(X, classes)


@pytest.mark.parametrize("names", [[0, 1, 2], [-4, 3, 9], ["a", "b", "c"]])
def test_a_dataset_as_x(X, classes, names):
    labels = np.array(names)[classes]
    X[::3, 0] = -9
    direct = lb.LeanBoostClassifier(n_estimators=3, missing=-9, max_bin=16).fit(X, labels)
    with lb.Dataset(X, labels, missing=-9, max_bin=16) as dataset:
        model = lb.LeanBoostClassifier(n_estimators=3)
        model.fit(dataset, eval_set=[dataset, (X[:9], labels[:9])], verbose=False)
        np.testing.assert_array_equal(model.predict(dataset), direct.predict(X))
        np.testing.assert_array_equal(model.predict_proba(X), direct.predict_proba(X))
        with pytest.raises(ValueError, match="its own labels"):
            model.fit(dataset, labels)


def test_training_on_equals_not_stopping(X, y, tmp_path):
    whole = lb.LeanBoostRegressor(n_estimators=7, subsample=0.7).fit(X, y)
    first = lb.LeanBoostRegressor(n_estimators=3, subsample=0.7).fit(X, y)
    first.save_model(tmp_path / "first")
    for start in (first, first.get_booster(), tmp_path / "first"):
        rest = lb.LeanBoostRegressor(n_estimators=4).fit(X, y, xgb_model=start)
        assert rest.get_booster().save_raw() == whole.get_booster().save_raw()


def test_files_pickles_and_copies_keep_the_labels(X, classes, tmp_path):
    labels = np.array(["één", "two", "3"])[classes]
    model = lb.LeanBoostClassifier(n_estimators=3).fit(X, labels, eval_set=0.2, verbose=False)
    model.save_model(tmp_path / "model.json")
    loaded = lb.LeanBoostClassifier()
    loaded.load_model(tmp_path / "model.json")
    for other in (loaded, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        np.testing.assert_array_equal(other.predict(X), model.predict(X))
        assert other.evals_result() == model.evals_result()


def test_the_wrong_kind_of_estimator_is_refused(X, y):
    with pytest.raises(ValueError, match="LeanBoostClassifier"):
        lb.LeanBoostRegressor().fit(X, np.where(y > 0, "a", "b"))
    with pytest.raises(ValueError, match="continuous"):
        lb.LeanBoostClassifier().fit(X, y)
    with pytest.raises(ValueError, match="not a classifier"):
        lb.LeanBoostClassifier(objective="reg:squarederror").fit(X, y > 0)
    regressor = lb.LeanBoostRegressor(n_estimators=1).fit(X, y)
    with pytest.raises(ValueError, match="not a classifier"):
        lb.LeanBoostClassifier().load_model(regressor.get_booster().save_raw())


def test_constraints_by_awkward_names(X, y):
    name = 'a, "b": [c]'
    frame = pd.DataFrame(X, columns=[name, "x", "y", "z"])
    model = lb.LeanBoostRegressor(
        n_estimators=9, monotone_constraints={name: -1}, interaction_constraints=[[name, "x"]]
    ).fit(frame, y)
    assert np.all(
        model.predict(frame.assign(**{name: 1.0})) <= model.predict(frame.assign(**{name: -1.0}))
    )
