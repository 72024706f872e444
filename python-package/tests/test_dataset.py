import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

import leanboost as lb


def model_of(dataset, **params):
    return lb.train(params, dataset, 3).save_raw()


def test_close_frees_it_and_later_use_is_an_error(X, y):
    with lb.Dataset(X, y) as dataset:
        assert lb.memory_usage().host_bytes > 0
        assert (dataset.num_row(), dataset.num_col()) == X.shape
    assert lb.memory_usage().host_bytes == 0
    dataset.close()
    for use in (dataset.get_label, lambda: model_of(dataset), lambda: dataset.set_label(y)):
        with pytest.raises(lb.InvalidStateError, match="closed"):
            use()


def test_setters_equal_the_constructor(X, y):
    weights, margin = np.arange(300.0) % 3, X[:, 2]
    dataset = lb.Dataset(X)
    assert dataset.get_label().size == dataset.get_weight().size == 0
    dataset.set_label(y)
    dataset.set_weight(weights)
    dataset.set_base_margin(margin)
    dataset.feature_names = list("abcd")
    with pytest.raises(ValueError, match="weight"):
        dataset.set_weight(-weights)
    np.testing.assert_array_equal(dataset.get_label(), y)
    np.testing.assert_array_equal(dataset.get_weight(), weights)
    np.testing.assert_array_equal(dataset.get_base_margin(), margin)
    whole = lb.Dataset(X, y, weight=weights, base_margin=margin, feature_names=list("abcd"))
    assert model_of(dataset) == model_of(whole)


def test_bounds_one_at_a_time(X, y):
    lower, upper = np.exp(y), np.where(y > 1, np.inf, np.exp(y))
    dataset = lb.Dataset(X)
    dataset.set_float_info("label_lower_bound", lower)
    dataset.set_float_info("label_upper_bound", upper)
    whole = lb.Dataset(X, label_lower_bound=lower, label_upper_bound=upper)
    assert model_of(dataset, objective="survival:aft") == model_of(whole)


def test_groups(X, classes):
    dataset = lb.Dataset(X, classes, qid=np.arange(300) // 100)
    assert list(dataset.get_group()) == [100] * 3
    dataset.set_group([50, 250])
    assert list(dataset.slice(range(40, 70), allow_groups=True).get_group()) == [10, 20]
    with pytest.raises(ValueError, match="allow_groups"):
        dataset.slice([0])


@pytest.mark.parametrize(
    "convert",
    [np.array, sp.csc_array, pd.DataFrame, pl.DataFrame, lambda X: pa.table(pd.DataFrame(X))],
)
def test_slice(X, y, convert):
    rows = np.arange(299, 0, -2)
    part = lb.Dataset(convert(X), pd.Series(y), weight=np.abs(y)).slice(rows)
    assert model_of(part) == model_of(lb.Dataset(convert(X[rows]), y[rows], weight=np.abs(y[rows])))


def test_other_cuts_need_the_table_unchanged(X, y):
    coarse = model_of(lb.Dataset(X, y, max_bin=8))
    dataset = lb.Dataset(X, y)
    assert model_of(dataset, max_bin=8) == coarse != model_of(dataset)
    with pytest.raises(lb.InvalidArgumentError):
        model_of(lb.Dataset(X, y, keep_data=False), max_bin=8)
    X[5, 0] += 1
    with pytest.raises(lb.InvalidArgumentError, match="changed"):
        model_of(dataset, max_bin=8)


def test_ref_lets_an_evaluation_set_drop_its_table(X, y):
    train = lb.Dataset(X[:200], y[:200], keep_data=False)
    logs = [{}, {}]
    for log, options in zip(logs, [{}, {"ref": train, "keep_data": False}], strict=True):
        test = lb.Dataset(X[200:], y[200:], **options)
        lb.train({}, train, 3, [(test, "test")], evals_result=log, verbose_eval=False)
    assert logs[0] == logs[1] != {}


def test_feature_weights_reach_training(X, y):
    dataset = lb.Dataset(X, y, feature_weights=[0, 0, 1, 0])
    assert list(lb.train({"colsample_bytree": 0.25}, dataset, 4).get_score()) == ["f2"]


def test_a_mark_of_categories_is_not_dropped_for_ref(X, y):
    types = ["c"] + ["q"] * (X.shape[1] - 1)
    with pytest.raises(lb.InvalidArgumentError, match="ref or the model reads it as numbers"):
        lb.Dataset(X.round(), y, feature_types=types, ref=lb.Dataset(X.round(), y))


def test_a_numeric_type_orders_a_categorical_and_is_refused_for_text():
    order = ["m", "z", "a", "k", "c"]
    codes = np.arange(200) % 5
    y = codes % 2 + codes / 10

    def predictions(ordered, **options):
        frame = pd.DataFrame({"x": pd.Categorical.from_codes(codes, order, ordered=ordered)})
        return (
            lb.LeanBoostRegressor(n_estimators=1, max_depth=1, **options)
            .fit(frame, y)
            .predict(frame)
        )

    assert np.array_equal(predictions(False, feature_types=["q"]), predictions(True))
    assert not np.array_equal(predictions(False, feature_types=[None]), predictions(True))
    with pytest.raises(lb.InvalidArgumentError, match="'x' holds numbers, but it holds text"):
        lb.Dataset(pd.DataFrame({"x": order}), feature_types=["q"])


def test_a_label_beside_bounds_is_refused():
    times = np.arange(1.0, 9)
    with pytest.raises(lb.InvalidArgumentError, match="either label or"):
        lb.Dataset(times[:, None], times, label_lower_bound=times, label_upper_bound=times)


@pytest.mark.parametrize("idle", [0, 1, 2])
def test_a_classifier_reads_a_datasets_weights_as_it_reads_its_own(idle):
    X, y = np.random.default_rng(0).normal(size=(90, 2)), np.arange(90) % 3
    weights = (y != idle) * (1 + X[:, 0] ** 2)
    plain = lb.LeanBoostClassifier(n_estimators=2).fit(X, y, weights)
    with lb.Dataset(X, y, weight=weights) as data:
        model = lb.LeanBoostClassifier(n_estimators=2).fit(data)
        assert model.score(data, y) == pytest.approx(plain.score(X, y, weights))
    assert np.array_equal(model.classes_, plain.classes_)
    assert np.array_equal(model.predict_proba(X), plain.predict_proba(X))
