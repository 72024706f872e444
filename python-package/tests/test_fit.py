"""What the core decides of a fit: offsets, resuming, metrics' directions, objectives and notes."""

import os
import pickle
import signal
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import leanboost as lb
from leanboost.callback import EarlyStopping

POISSON = {"objective": "count:poisson", "max_depth": 2, "learning_rate": 0.05}


def squared_error(margins, rows):
    return margins - rows.get_label(), np.ones_like(margins)


@pytest.fixture
def claims(rng):
    X, years = rng.normal(size=(3000, 2)), rng.uniform(0.1, 1, 3000)
    return X, rng.poisson(0.1 * years * np.exp(0.3 * X[:, 0])), np.log(years)


@pytest.fixture
def sets(X, y):
    with lb.Dataset(X[:100], y[:100]) as train, lb.Dataset(X[100:], y[100:], ref=train) as valid:
        yield train, {"evals": [(valid, "valid")], "verbose_eval": False}


def test_an_offset_adds_to_an_estimated_intercept(claims, device):
    X, counts, offset = claims
    model = lb.LeanBoostRegressor(n_estimators=3, device=device, **POISSON)
    model.fit(
        X, counts, offset=offset, eval_set=[(X[:9], counts[:9])], offset_eval_set=[offset[:9]]
    )
    assert model.intercept_ == pytest.approx([counts.sum() / np.exp(offset).sum()])
    predicted = model.predict(X, offset=offset, device=device)
    assert predicted.sum() == pytest.approx(counts.sum(), rel=0.02)
    np.testing.assert_allclose(model.predict(X, offset=offset + np.log(2)), 2 * predicted)
    with pytest.raises(lb.InvalidArgumentError, match="offset"):
        model.predict(X)

    with lb.Dataset(X, counts, offset=offset) as data:
        booster = lb.train(POISSON, data, 1, xgb_model=lb.train(POISSON, data, 2).save_raw())
        np.testing.assert_array_equal(booster.predict(data), predicted)
        np.testing.assert_array_equal(data.slice([3, 5]).get_offset(), offset[[3, 5]])
        contributions = booster.predict(data, pred_contribs=True)
    np.testing.assert_allclose(contributions.sum(axis=1), np.log(predicted), atol=1e-5)


def test_a_base_margin_replaces_the_intercept_unless_the_fit_is_automatic(claims):
    X, counts, margin = claims
    plain = lb.LeanBoostRegressor(n_estimators=1, **POISSON | {"learning_rate": 0})
    plain.fit(X, counts, base_margin=margin)
    np.testing.assert_array_equal(plain.predict(X, True, base_margin=margin), margin)
    np.testing.assert_array_equal(
        plain.predict(X, True, base_margin=margin, offset=margin), 2 * margin
    )

    model = lb.LeanBoostRegressor(**POISSON).fit(X, counts, base_margin=margin)
    assert model.predict(X, base_margin=margin).sum() == pytest.approx(counts.sum())
    assert model.intercept_[0] < 0.2
    again = lb.LeanBoostRegressor(**model.fitted_params_).fit(X, counts, base_margin=margin)
    assert again.get_booster().save_raw() == model.get_booster().save_raw()


def test_a_model_without_offsets_adds_one_to_its_intercept(X, y):
    model = lb.LeanBoostRegressor(n_estimators=2).fit(X, y + 50)
    np.testing.assert_allclose(model.predict(X, offset=np.ones(len(X))), model.predict(X) + 1)


@pytest.mark.parametrize("params", [{}, {"booster": "dart", "rate_drop": 0.1}], ids=str)
def test_early_stopping_keeps_the_rounds_that_were_given(X, sets, params):
    train, options = sets
    start = lb.train(params, train, 60, **options)
    by_argument, by_callback = (
        lb.train({}, train, 50, xgb_model=start, **options, **how)
        for how in ({"early_stopping_rounds": 3}, {"callbacks": [EarlyStopping(3)]})
    )
    assert by_argument.save_raw() == by_callback.save_raw()
    assert by_argument.num_boosted_rounds() == by_argument.best_iteration + 1 >= 60
    assert by_argument.best_score <= float(start.eval(options["evals"][0][0]).rpartition(":")[2])


@pytest.mark.parametrize(
    ("name", "maximized"),
    [
        *[(name, True) for name in ("accuracy", "balancedAccuracy", "f1_score", "my-auc", "R2")],
        *[(name, True) for name in ("ndcg@5", "d2_log_loss_score", "gini_score")],
        *[(name, False) for name in ("mean_absolute_error", "Logloss", "brier_score_loss", "RMSE")],
        ("brier_score", False),
        *[(name, None) for name in ("gap", "profit", "neg_log_loss", "1-auc", "accuracy_error")],
    ],
)
def test_a_custom_metrics_name_tells_its_direction(sets, name, maximized):
    train, options = sets

    def best(**more):
        rising = iter(range(9))
        metric = {"custom_metric": lambda predictions, data: (name, next(rising))}
        return lb.train({}, train, 4, early_stopping_rounds=9, **metric, **options, **more)

    if maximized is None:
        with pytest.raises(lb.InvalidArgumentError, match="maximize"):
            best()
    else:
        assert best().best_iteration == (3 if maximized else 0)
    assert [best(maximize=each).best_iteration for each in (True, False)] == [3, 0]


def test_a_custom_metric_gets_what_predict_gives(X, classes):
    seen = []
    with lb.Dataset(X, classes) as data:
        options = {"custom_metric": lambda values, _: seen.append(values) or ("own", 0)}
        booster = lb.train({"objective": "multi:softmax"}, data, 2, [(data, "a")], **options)
    np.testing.assert_array_equal(seen[-1], booster.predict(X))


def test_nothing_is_chosen_for_a_custom_objective(X, y):
    def logistic(truth, margins):
        p = 1 / (1 + np.exp(-margins))
        return p - truth, p * (1 - p)

    model = lb.LeanBoostClassifier(objective=logistic, max_depth=1).fit(X, y > 0)
    assert model.fitted_params_ == {
        "n_estimators": 100,
        "objective": "binary:logistic",
        "max_depth": 1,
    }


def test_queries_imply_ranking_unless_the_estimator_is_another(X, classes):
    qid = np.arange(300) // 10
    ranker = lb.LeanBoostRanker(n_estimators=2).fit(X, classes, qid=qid)
    with lb.Dataset(X, classes, qid=qid) as data, lb.Booster({}, data) as stepwise:
        stepwise.update()
        stepwise.update()
        for booster in (stepwise, lb.train({}, data, 2)):
            assert booster.save_raw() == ranker.get_booster().save_raw()
        regressor = lb.LeanBoostRegressor(n_estimators=1).fit(data)
    assert regressor.fitted_params_["objective"] == "reg:squarederror"


def test_a_rankers_score_may_be_a_custom_metric(X, classes):
    def gap(truth, predicted):
        return np.mean((truth - predicted) ** 2)

    frame = pd.DataFrame(X).assign(qid=np.arange(300) // 10)
    model = lb.LeanBoostRanker(n_estimators=2, eval_metric=gap).fit(frame, classes)
    assert model.score(frame, classes) == gap(classes, model.predict(frame))


def test_notes_go_wherever_the_model_does(sets):
    train, _ = sets
    booster = lb.Booster()
    booster.set_attr(owner="pr\u00efcing\0", dropped=1)
    booster = pickle.loads(pickle.dumps(booster.copy()))
    with booster:
        booster.update(train)
        booster.set_attr(dropped=None, version=2)
        booster.update()
    resumed = lb.train({}, train, 1, xgb_model=booster)
    for other in (lb.Booster(model_file=booster.save_raw()), booster[:1], resumed):
        assert other.attributes() == {"owner": "pr\u00efcing\0", "version": "2"}


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "multi:softmax"},
        {"objective": "multi:softprob", "booster": "dart", "rate_drop": 0.5},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5]},
        {"objective": "count:poisson", "linear_tree": True},
        {"target_statistics": 4},
    ],
    ids=str,
)
def test_a_training_booster_predicts_its_datasets_as_its_model_does(X, classes, params):
    frame = pd.DataFrame(X).add_prefix("x").assign(shop=(np.arange(300) % 20).astype(str))
    train, valid = lb.Dataset(frame[:200], classes[:200]), lb.Dataset(frame[200:], classes[200:])
    with train, valid, lb.Booster(params, [train, valid]) as booster:
        for _ in range(3):
            booster.update()
            for data in (train, valid):
                for options in ({}, {"output_margin": True}, {"strict_shape": True}):
                    expected = booster.copy().predict(data, **options)
                    np.testing.assert_array_equal(
                        booster.predict(data, **options), expected, strict=True
                    )
        assert booster.save_raw() == lb.train(params, train, 3).save_raw()


@pytest.mark.linux
def test_a_child_forked_in_the_middle_of_a_round_does_not_hang(rng):
    X = rng.random((20_000, 4))
    booster, stop = lb.Booster({"nthread": 1}, lb.Dataset(X, X[:, 0])), threading.Event()

    def train():
        while not stop.is_set():
            booster.update()

    thread = threading.Thread(target=train)
    thread.start()
    statuses = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(4):
            booster.num_boosted_rounds()
            stop.wait(0.01)
            if (child := os.fork()) == 0:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(20)
                try:
                    booster.predict(X[:5])
                except lb.InvalidStateError as error:
                    os._exit("forked" not in str(error))
                finally:
                    os._exit(0)
            statuses.append(os.waitpid(child, 0)[1])
    stop.set()
    thread.join()
    booster.reset()
    assert statuses == [0] * 4


def test_trials_score_the_weighted_loss(rng):
    X = rng.normal(size=(6000, 8))
    y = rng.random(len(X)) < 1 / (1 + np.exp(3.5 - X[:, 0]))
    options = {"learning_rate": 0.12, "max_depth": 4}
    scaled = lb.LeanBoostClassifier(scale_pos_weight=20, **options).fit(X[:1500], y[:1500])
    weighted = lb.LeanBoostClassifier(**options).fit(X[:1500], y[:1500], np.where(y[:1500], 20, 1))
    assert scaled.get_num_boosting_rounds() < 2 * weighted.get_num_boosting_rounds() + 5
    auc = [roc_auc_score(y[1500:], m.predict_proba(X[1500:])[:, 1]) for m in (scaled, weighted)]
    assert auc[0] > auc[1] - 0.02


def test_an_automatic_fit_bins_its_data_once(X, y):
    import pyarrow as pa

    table = pa.table({"a": X[:, 0], "b": X[:, 1]})

    def passes(**options):
        count = [0]

        def batches():
            count[0] += 1
            return iter(table.to_batches(100))

        lb.LeanBoostRegressor(learning_rate=0.5, **options).fit(lb.scan_batches(batches), y)
        return count[0]

    assert passes() == passes(n_estimators=1)


class KeepFolds(lb.callback.TrainingCallback):
    def after_training(self, model):
        self.models = [fold.bst.save_raw() for fold in model.cvfolds]
        return model


def test_cv_chooses_without_the_rows_that_it_tests_on(X, y):
    folds = [(np.arange(200), np.arange(200, 300)), (np.arange(100, 300), np.arange(100))]

    def run(labels):
        keep = KeepFolds()
        params = {"learning_rate": 0.3, "max_depth": 2}
        scores = lb.cv(params, lb.Dataset(X, labels), folds=folds, callbacks=[keep])
        return scores, keep.models

    scores, models = run(y)
    assert run(np.r_[y[:200], -y[200:]])[1][0] == models[0]
    boosters = [lb.Booster(model_file=model) for model in models]
    assert len(scores) == max(booster.num_boosted_rounds() for booster in boosters)
    errors = [
        np.sqrt(np.mean((booster.predict(X[test]) - y[test]) ** 2))
        for booster, (_, test) in zip(boosters, folds, strict=True)
    ]
    assert scores["test-rmse-mean"].iloc[-1] == pytest.approx(np.mean(errors))
