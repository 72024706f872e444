"""Cuts go where the data needs them."""

import numpy as np
import pytest
from scipy import sparse

import leanboost as lb


def cuts_by_column(X, **more):
    begin, cuts = lb.Dataset(X, np.zeros(X.shape[0]), **more).get_quantile_cut()
    return [own[np.isfinite(own)] for own in np.split(cuts, begin[1:-1].astype(int))]


def test_a_few_heavy_rows_get_the_cuts(rng):
    x, weight = rng.random(200_000), np.full(200_000, 1e-4)
    heavy = rng.choice(len(x), 1000, replace=False)
    x[heavy], weight[heavy] = 2 + rng.random(1000), 10
    (cuts,) = cuts_by_column(x[:, None], weight=weight)
    assert np.sum(cuts > 2) > 245
    assert np.diff(cuts[cuts > 2]).max() < 0.02


def test_cuts_are_weighted_quantiles(rng):
    x = rng.random(200_000)
    (cuts,) = cuts_by_column(x[:, None], weight=x**3)
    np.testing.assert_allclose(cuts**4, np.linspace(0, 1, len(cuts) + 2)[1:-1], atol=0.015)


def test_one_very_heavy_row_leaves_the_others_their_cuts(rng):
    x = rng.random(100_000)
    (cuts,) = cuts_by_column(x[:, None], weight=np.r_[1e8, np.ones(len(x) - 1)])
    assert np.diff(cuts).max() < 0.01


@pytest.mark.parametrize("absent", [np.nan, 0])
def test_a_rarely_filled_column_gets_all_its_bins(rng, absent):
    x, seen = rng.random((2, 100_000)), rng.random((2, 100_000)) < 0.006
    X, y = np.where(seen, x, absent)[..., None], np.where(seen, np.sin(40 * x), 0)
    model = lb.LeanBoostRegressor(n_estimators=30).fit(X[0], y[0])
    assert model.score(X[1], y[1]) > 0.98


def test_many_rarely_filled_columns_share_their_bins(rng):
    X = sparse.random(20_000, 2048, density=0.005, random_state=rng, format="csr")
    assert max(map(len, cuts_by_column(X))) == 31


def test_no_cut_parts_rounding_errors(rng):
    hour = rng.integers(0, 24, 2000)
    prices = (1234.5 + hour / 100) - rng.choice([1234.5, 1234.51], 2000)
    shares = rng.dirichlet(np.ones(7), 2000).sum(axis=1)
    X = np.c_[np.sin(2 * np.pi * hour / 24), prices, shares]
    for column, cuts in zip(X.T, cuts_by_column(X), strict=True):
        assert len(cuts) == len(np.unique(column.astype(np.float32))) - 1


@pytest.mark.parametrize(
    ("first", "step"), [(1.7e9, 1), (1.7e9, 1e-3), (2**25, 1), (1000, 1e-6), (0, 1e-60)]
)
def test_a_column_that_needs_doubles_keeps_them(first, step):
    X = np.r_[first + step * np.arange(100), -5][:, None]
    assert len(cuts_by_column(X)[0]) == 100


def test_a_value_beside_a_cut_goes_as_its_float_does():
    model = lb.LeanBoostRegressor(n_estimators=1).fit([[0.25], [0.75]], [0, 1])
    assert model.predict([[0.7 - 0.2]]) == model.predict([[0.5]]) > 0.5
    assert "f0<0.5]" in model.get_booster().get_dump()[0]
