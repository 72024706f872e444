"""What labels, weights, margins and parameters get."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import leanboost as lb

LABELS = {
    "gaps": np.array([70, -5, 3], dtype=np.int8),
    "huge": np.array([2**63 + 1, 2**63 + 2, 0], dtype=np.uint64),
    "floats": np.array([1e9, 2, -1], dtype=np.float32),
    "booleans": np.array([False, True, True]),
    "text": np.array(["b", "a", "10"]),
    "bytes": np.array([b"b", b"a", b"\xff"]),
    "objects": np.array(["b", "a", "10"], dtype=object),
    "days": np.array(["2024-01-02", "2023-05-05", "2030-01-01"], dtype="M8[D]"),
    "dates": np.array([datetime.date(2024, month, 1) for month in (3, 1, 2)]),
}


@pytest.mark.parametrize("names", LABELS.values(), ids=LABELS)
def test_class_labels_come_back_as_given(X, classes, names):
    labels = names[classes]
    model = lb.LeanBoostClassifier(n_estimators=9)
    model.fit(X, labels, eval_set=[(X[:2], labels[:2])], verbose=False)
    np.testing.assert_array_equal(model.classes_, np.unique(names), strict=True)
    assert np.mean(model.predict(X) == labels) > 0.9


@pytest.mark.parametrize("series", [pd.Series, pd.Categorical, pl.Series, list])
def test_labels_in_other_containers(X, classes, series):
    labels = LABELS["text"][classes].tolist()
    model = lb.LeanBoostClassifier(n_estimators=9).fit(X, series(labels))
    assert list(model.classes_) == ["10", "a", "b"]
    assert model.score(X, labels) > 0.9


def test_a_small_signal_on_a_large_target(X, y):
    model = lb.LeanBoostRegressor(n_estimators=20).fit(X, 1e9 + y)
    assert model.score(X, 1e9 + y) > 0.95


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        (name, bad)
        for name in ("y", "sample_weight", "base_margin")
        for bad in (np.nan, np.inf, None)
    ]
    + [("sample_weight", -1)],
)
def test_a_bad_value_is_named_with_its_row(X, y, argument, value):
    values = [1.0] * len(y)
    values[17] = values[40] = value
    with pytest.raises(ValueError, match=rf"\b{argument}\b.*\b17\b"):
        lb.LeanBoostRegressor().fit(X, **{"y": y, argument: values})


@pytest.mark.parametrize("labels", [["a", "b", None], pd.array([1, 2, None]), [1, 2, np.nan]])
def test_a_missing_class_is_an_error(labels):
    with pytest.raises(ValueError, match=r"\by\b.*\b2\b"):
        lb.LeanBoostClassifier().fit([[1], [2], [3]], labels)


def test_data_with_nothing_to_learn_is_refused(X, y):
    model = lb.LeanBoostClassifier()
    for arguments, message in [
        ((X, y > 0, np.zeros(300)), "sample_weight"),
        ((X, np.ones(300)), "class"),
        ((X[:0], y[:0]), "no rows"),
        ((X, y[:299] > 0), r"\by\b.*299"),
        ((X, y > 0, np.ones(7)), r"sample_weight.*7"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)


def test_rows_of_weight_zero_have_no_influence(X, y, rng):
    kept = rng.uniform(size=len(y)) < 0.7
    model = lb.LeanBoostRegressor(n_estimators=5, subsample=0.6, max_bin=16)
    without = model.fit(X[kept], y[kept]).predict(X)
    np.testing.assert_array_equal(model.fit(X, y, sample_weight=kept).predict(X), without)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_dpeth": 3}, "max_depth"),
        ({"eta": 0.1, "learning_rate": 0.2}, "eta"),
        ({"booster": "gblinear"}, "gblinear"),
        ({"subsample": 2}, "subsample"),
        ({"max_depth": object()}, "max_depth"),
        ({"n_estimators": -1}, "n_estimators"),
        ({"early_stopping_rounds": 2}, "early"),
    ],
)
def test_a_bad_parameter_is_named(X, y, params, message):
    with pytest.raises(lb.InvalidArgumentError, match=message):
        lb.LeanBoostRegressor(**params).fit(X, y)


def test_base_margin_replaces_the_intercept_and_is_then_required(X, y):
    offset = 100 * X[:, 3]
    model = lb.LeanBoostRegressor(n_estimators=9).fit(X, y + offset, base_margin=offset)
    assert np.std(model.predict(X, base_margin=offset) - offset - y) < 1
    np.testing.assert_allclose(
        model.predict(X, base_margin=offset) - model.predict(X, base_margin=0 * y), offset
    )
    with pytest.raises(ValueError, match="base_margin"):
        model.predict(X)
