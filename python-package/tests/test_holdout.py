"""Which rows a hold-out or a fold keeps together, and the total under a log link."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import leanboost as lb

QUICK = {"learning_rate": 0.2, "max_depth": 3}


def held_out(X, y, share=0.25, params=None, **options):
    """Give the labels of the rows that a share takes."""
    seen = []

    def spy(truth, predicted):
        seen.append(truth)
        return 0.0

    model = lb.LeanBoostRegressor(n_estimators=1, eval_metric=spy, **params or {})
    model.fit(X, y, eval_set=share, verbose=False, **options)
    return seen[0]


@pytest.mark.parametrize("rows", [40, 6000])
@pytest.mark.parametrize("kind", ["dense", "sparse", "text"])
def test_copies_of_a_row_are_held_out_together(rng, rows, kind, device):
    X = rng.normal(size=(rows, 12))
    if kind == "sparse":
        X = np.where(rng.random((rows, 120)) < 0.05, rng.normal(size=(rows, 120)), 0)
        X[np.arange(rows), np.arange(rows) % 120] = 1
    copies = rng.integers(1, 4, rows)
    order = rng.permutation(np.repeat(np.arange(rows), copies))
    table = (
        sparse.csr_array(X[order]) if kind == "sparse" else pd.DataFrame(X[order]).add_prefix("x")
    )
    if kind == "text":
        table["shop"] = (order % 7).astype(str)
    held = held_out(table, order, params={"device": device, "max_depth": 1}).astype(int)
    taken, counts = np.unique(held, return_counts=True)
    np.testing.assert_array_equal(counts, copies[taken])
    assert len(taken) == pytest.approx(rows / 4, rel=0.1)


def test_a_limit_does_not_change_which_rows_are_held_out(rng):
    X = np.tile(rng.normal(size=(20_000, 30)).astype(np.float32), (2, 1))
    y = np.tile(np.arange(20_000), 2)
    plan = lb.LeanBoostRegressor(n_estimators=1, max_depth=1).plan(X, y, eval_set=0.25)
    limited = {"max_depth": 1, "memory_limit": plan.min_host_bytes}
    assert lb.LeanBoostRegressor(n_estimators=1, **limited).plan(X, y, eval_set=0.25).spill_bytes
    np.testing.assert_array_equal(
        held_out(X, y, params=limited), held_out(X, y, params={"max_depth": 1})
    )


def test_a_table_given_twice_is_not_overfitted(rng):
    X = rng.normal(size=(500, 6))
    y = rng.random(500) < 1 / (1 + np.exp(-X[:, 0]))
    once = lb.LeanBoostClassifier(**QUICK).fit(X, y)
    twice = lb.LeanBoostClassifier(**QUICK).fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert twice.get_num_boosting_rounds() < 3 * once.get_num_boosting_rounds()

    for stratified in (False, True):
        with lb.Dataset(np.tile(X, (2, 1)), np.tile(rng.random(500) < 0.5, 2)) as noise:
            params = {"objective": "binary:logistic", "eval_metric": "error"}
            assert lb.cv(params, noise, 20, stratified=stratified)["test-error-mean"].min() > 0.4


@pytest.mark.parametrize("noise", [0, 0.5])
def test_rows_that_are_equal_by_chance_are_dealt_apart(rng, noise):
    shop = rng.integers(150, size=1500)
    y = rng.normal(size=150)[shop] + noise * rng.normal(size=1500)
    X = pd.DataFrame({"shop": shop.astype(str), "weekend": rng.random(1500) < 0.3})
    assert len(held_out(X, y)) == 375
    assert lb.LeanBoostRegressor(**QUICK).fit(X, y).score(X, y) > 0.7


def shares_rows(X, y):
    """Whether a hold-out leaves equal rows on both sides. They have one label, and no others do."""
    held, counts = np.unique(held_out(X, y), return_counts=True)
    return bool((counts != np.bincount(y)[held.astype(int)]).any())


@pytest.mark.parametrize("draws", [1000, 20_000])
def test_draws_from_a_lookup_table_are_dealt_apart(rng, draws):
    day = rng.integers(366, size=draws)
    assert shares_rows(np.c_[day, day % 7, day // 31], day)


def test_a_whole_grid_that_is_repeated_is_a_lookup_table():
    cell = np.tile(np.arange(60), 3)
    assert shares_rows(np.c_[cell // 6, cell % 6], cell)


@pytest.mark.parametrize("rows", [200, 20_000])
@pytest.mark.parametrize("way", ["thrice", "bootstrap"])
@pytest.mark.parametrize("with_id", [False, True])
def test_copies_are_found_however_they_were_made(rng, rows, way, with_id):
    order = np.tile(np.arange(rows), 3) if way == "thrice" else rng.integers(rows, size=rows)
    X = rng.normal(size=(rows, 5))[order]
    assert not shares_rows(np.c_[X, rng.permutation(len(X))] if with_id else X, order)


def test_an_oversampled_class_is_not_learnt_by_heart(rng):
    X = rng.normal(size=(1030, 6))
    rows = np.r_[np.arange(1000), rng.integers(1000, 1030, 1000)]
    with lb.Dataset(X[rows], rows >= 1000) as noise:
        scores = lb.cv({"objective": "binary:logistic", "eval_metric": "auc"}, noise, 20)
    assert scores["test-auc-mean"].max() < 0.75


@pytest.mark.parametrize("as_text", [False, True])
def test_holdout_groups_stay_whole(X, rng, as_text):
    users = rng.permutation(np.arange(300) % 20)
    groups = users.astype(str) if as_text else users
    held = held_out(X, users, holdout_groups=groups)
    assert list(np.unique(held, return_counts=True)[1]) == [15] * 5
    np.testing.assert_array_equal(held, held_out(X, users, holdout_groups=users))

    with lb.Dataset(np.c_[X, users], rng.normal(size=20)[users], holdout_groups=groups) as data:
        assert lb.cv({}, data, 10)["test-rmse-mean"].min() > 0.5
    with pytest.raises(lb.InvalidArgumentError, match="holdout_groups has 3 values"):
        held_out(X, users, holdout_groups=groups[:3])
    with pytest.raises(lb.InvalidArgumentError, match="has_time"):
        held_out(X, users, params={"has_time": True}, holdout_groups=groups)


def test_holdout_groups_keep_trials_from_rewarding_memory(rng):
    users = np.repeat(np.arange(100), 6)
    X = rng.normal(size=(100, 4))[users] + 0.05 * rng.normal(size=(600, 4))
    y = rng.normal(size=100)[users]
    rounds = [
        lb.LeanBoostRegressor(**QUICK).fit(X, y, **given).get_num_boosting_rounds()
        for given in ({}, {"holdout_groups": users})
    ]
    assert rounds[0] > 10 * rounds[1]


@pytest.mark.parametrize("objective", ["reg:tweedie", "count:poisson", "reg:gamma"])
@pytest.mark.parametrize("stopping", [None, 3])
def test_an_automatic_fit_with_a_log_link_predicts_its_total(rng, objective, stopping):
    X, years = rng.normal(size=(2000, 4)), rng.uniform(0.1, 1, 2000)
    claims = rng.poisson(0.2 * years * np.exp(0.7 * X[:, 0])) + (objective == "reg:gamma")
    cost = rng.gamma(0.5 * claims, 50_000) / years
    model = lb.LeanBoostRegressor(objective=objective, early_stopping_rounds=stopping, **QUICK)
    model.fit(X, cost, years, eval_set=stopping and [(X[:200] + 1, cost[:200])], verbose=False)
    assert model.predict(X) @ years == pytest.approx(cost @ years)
