"""Differences, and what the forecaster chooses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from test_forecast import COVARIATES, panel, small

from leanboost import InvalidArgumentError, LeanBoostForecaster

STEPS = np.arange(144)
NOISE = 0.3 * np.random.default_rng(0).normal(size=len(STEPS))
WAVE = 3 * np.sin(2 * np.pi * STEPS / 12)


def monthly(y, **more):
    return pd.DataFrame({"ds": pd.date_range("2000", periods=len(y), freq="MS"), "y": y, **more})


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("slope", [0.5, -1])
def test_a_trend_is_followed_by_default(dated, slope):
    df = monthly(100 + slope * STEPS + WAVE + NOISE)
    df = df if dated else df.assign(ds=STEPS)
    model = LeanBoostForecaster(24).fit(df[:120])
    assert model.input_size_ == 24
    assert np.abs(model.predict()["forecast"] - df["y"][120:].to_numpy()).mean() < 0.6


def test_noise_is_not_differenced_and_gets_few_rounds():
    rng = np.random.default_rng(0)
    df = pd.concat([monthly(rng.normal(size=60), unique_id=each) for each in range(10)])
    model = LeanBoostForecaster(6).fit(df)
    assert model.differences_ == []
    assert model.n_estimators_ < 15


@pytest.mark.parametrize("seed", range(3))
def test_a_few_years_of_level_seasonal_series_are_not_differenced(seed):
    rng = np.random.default_rng(seed)
    waves = (np.roll(WAVE[:48], each) * rng.random() for each in range(20))
    series = (wave + 0.6 * rng.normal(size=48) for wave in waves)
    df = pd.concat([monthly(y, unique_id=each) for each, y in enumerate(series)])
    assert LeanBoostForecaster(12).fit(df).differences_ == []


@pytest.mark.parametrize(
    ("lags", "y"),
    [([1], 2.0 * STEPS), ([12], STEPS + STEPS % 12 * 5.0), ([12, 1], STEPS + STEPS % 12 * 5.0)],
)
def test_given_differences_are_undone_exactly_even_across_missing_values(lags, y):
    df = monthly(y)[:120].copy()
    df.loc[[3, 110, 119], "y"] = np.nan
    model = small(h=24, differences=lags).fit(df)
    assert model.differences_ == sorted(lags)
    np.testing.assert_allclose(model.predict()["forecast"], y[120:])


def test_known_future_features_are_differenced_with_the_target():
    rng = np.random.default_rng(0)
    price, event = rng.integers(0, 3, 144), rng.choice(["none", "fair"], 144)
    df = monthly(STEPS - 4 * price + 9 * (event == "fair"), price=price, event=event)
    model = small(h=12, differences=[1], future_features=["price", "event"], n_estimators=60)
    forecast = model.fit(df[:132]).predict(df[132:].astype({"event": "category"}))
    np.testing.assert_allclose(forecast["forecast"], df["y"][132:], atol=0.5)


def test_a_series_that_was_never_negative_is_not_forecast_to_be():
    y = np.maximum(50.0 - STEPS[:53], 0)
    assert (small(differences=[12]).fit(monthly(y)).predict()["forecast"] == 0).all()
    assert small(differences=[12]).fit(monthly(y[:50])).predict()["forecast"].min() == 0
    assert small(differences=[12]).fit(monthly(y[:50] - 2)).predict()["forecast"].min() == -5


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "count:poisson", "scaling": "mean"},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
        {"monotone_constraints": {"y_lag1": 1}},
    ],
)
def test_what_differences_would_spoil_gets_none(options):
    assert LeanBoostForecaster(4, **options).fit(monthly(10 + STEPS + WAVE)).differences_ == []


def test_every_length_gets_a_forecast():
    for length in [2, 3, 4, 5, 7, 13, 17, 25]:
        forecast = LeanBoostForecaster(6).fit(monthly((STEPS + WAVE)[:length])).predict()
        assert np.isfinite(forecast["forecast"]).all()


def test_the_intervals_of_random_walks_widen_and_cover_past_the_fitted_horizon():
    walks = np.random.default_rng(0).normal(size=(100, 108)).cumsum(axis=1)
    df = pd.concat([monthly(y[:100], unique_id=each) for each, y in enumerate(walks)])
    model = small(input_size=2, n_estimators=1, differences=[1], quantiles=[0.1, 0.9]).fit(df)
    low, high = (model.predict(h=8)[name].to_numpy().reshape(100, 8) for name in ("q0.1", "q0.9"))
    inside = (low <= walks[:, 100:]) & (walks[:, 100:] <= high)
    assert 0.72 < inside[:, :4].mean() < 0.88
    assert 0.72 < inside[:, 4:].mean() < 0.88


def test_another_horizon_goes_on_from_the_same_steps():
    model = small(quantiles=[0.5], differences=[6]).fit(panel())
    for h in (1, 9):
        shared = min(h, 4)
        first, other = (model.predict(h=each).groupby("unique_id").head(shared) for each in (4, h))
        np.testing.assert_array_equal(first, other)
        assert len(model.predict(h=h)) == 4 * h
    with pytest.raises(InvalidArgumentError, match=r"from lag 4 on.*fit it with h = 5"):
        small(past_features=["visits"]).fit(panel()).predict(h=5)


@pytest.mark.parametrize("lags", [[], [1], [1, 6]])
def test_newer_rows_alone_forecast_as_the_whole_history_does(lags):
    known, whole = panel(), panel(ahead=29)
    model = small(differences=lags, n_estimators=30, **COVARIATES).fit(known)
    pd.testing.assert_frame_equal(model.predict(whole, new_df=known), model.predict(whole))
    model = pickle.loads(pickle.dumps(model))
    for ahead in (1, 8, 20):
        newer = panel(ahead=ahead)
        expected = model.predict(whole, new_df=newer)
        assert expected["ds"].min() == newer["ds"].max() + pd.Timedelta(weeks=1)
        for overlap in (0, 2):
            since = newer[newer["ds"] > known["ds"].max() - pd.Timedelta(weeks=overlap)]
            since = since.drop(columns=["kind", "size"])[::-1]
            pd.testing.assert_frame_equal(model.predict(whole, new_df=since), expected)


def test_newer_history_moves_the_forecast_and_may_have_other_series():
    df = monthly(100 + STEPS + WAVE + NOISE, unique_id="a", size=1)
    model = small(differences=[12], static_features=["size"]).fit(df[:100])
    other = df[:140].assign(unique_id="b", y=df["y"] * 10)
    forecast = model.predict(new_df=pd.concat([other, df[:140]]))
    assert forecast["unique_id"].tolist() == list("aaaabbbb")
    np.testing.assert_allclose(forecast["forecast"], [*df["y"][140:], *df["y"][140:] * 10], 0.01)
    with pytest.raises(InvalidArgumentError, match="'b' is new, so static_df or new_df must have"):
        model.predict(new_df=other.drop(columns="size"))
    with pytest.raises(InvalidArgumentError, match="every row from 2008-05-01 on, or at least 18"):
        model.predict(new_df=df[102:105])
    with pytest.raises(InvalidArgumentError, match="has a gap"):
        model.predict(new_df=df[::2])
    with pytest.raises(InvalidArgumentError, match="newer history goes in new_df"):
        model.predict(df)
