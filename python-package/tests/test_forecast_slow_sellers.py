"""Series that are often zero, beside the rates that they were drawn from."""

import pickle

import numpy as np
import pandas as pd
import pytest

from leanboost import InvalidArgumentError, LeanBoostForecaster

ITEMS, DAYS, H = 120, 300, 28


def frame_of(sales):
    items, days = sales.shape
    dates = pd.date_range("2025-01-01", periods=days)
    return pd.DataFrame(
        {
            "unique_id": np.repeat(range(items), days),
            "ds": np.tile(dates, items),
            "y": sales.ravel(),
        }
    )


def forecast_of(model, column="forecast", **given):
    return model.predict(**given)[column].to_numpy().reshape(-1, H)


@pytest.fixture
def shop(rng):
    """A third of the items are launched late, and the last sixth are dropped."""
    item, day = np.arange(ITEMS)[:, None], np.arange(DAYS)
    start = np.where(item < 40, rng.integers(60, 230, (ITEMS, 1)), 0)
    stop = np.where(item >= 100, rng.integers(80, 200, (ITEMS, 1)), DAYS)
    rate = np.exp(rng.normal(-1, 0.7, (ITEMS, 1))) * (day >= start) * (day < stop)
    return rng.poisson(rate), rate[:, -1:]


@pytest.mark.parametrize(
    "options",
    [{}, {"objective": "count:poisson"}, {"objective": "reg:tweedie"}, {"scaling": "none"}],
)
def test_rates_neither_decay_nor_come_back(shop, options):
    sales, rate = shop
    made = forecast_of(LeanBoostForecaster(H, **options).fit(frame_of(sales)))
    simple = sales[:, -56:].mean(axis=1, keepdims=True)
    assert np.mean((made - rate) ** 2) < 1.5**2 * np.mean((simple - rate) ** 2)
    np.testing.assert_allclose(made.sum(axis=0), rate.sum(), rtol=0.15)
    assert 0 <= made.min() <= made[100:].max() < 0.05


def test_weekdays_still_count(rng):
    weekly = np.tile([1, 1, 1, 1, 1, 3, 3], 44)
    rate = rng.uniform(0.1, 1, (ITEMS, 1)) * weekly
    made = forecast_of(LeanBoostForecaster(H).fit(frame_of(rng.poisson(rate[:, :-H]))))
    np.testing.assert_allclose(made.sum(axis=0), rate[:, -H:].sum(axis=0), rtol=0.15)


def test_quantiles_stop_at_zero_unless_the_series_does_not(shop):
    sales = shop[0].copy()
    sales[0, 5] = -1
    model = LeanBoostForecaster(H, quantiles=[0.02], n_estimators=10).fit(frame_of(sales))
    low = forecast_of(model, "q0.02")
    assert low[0].min() < 0 == low[1:].min()
    sales[1, -1] = -1
    assert forecast_of(model, "q0.02", new_df=frame_of(sales))[1].min() < 0


def test_newer_history_in_any_length_gives_one_forecast(shop):
    df = frame_of(shop[0])
    cut = df["ds"].unique()[-5]
    model = pickle.loads(pickle.dumps(LeanBoostForecaster(H).fit(df[df["ds"] < cut])))
    assert "y_mean56" in model.get_booster().feature_names
    np.testing.assert_array_equal(
        forecast_of(model, new_df=df), forecast_of(model, new_df=df[df["ds"] >= cut])
    )


def test_an_item_that_had_never_sold_is_forecast_once_it_does(shop):
    sales = shop[0].copy()
    sales[0] = np.arange(DAYS) >= 250
    model = LeanBoostForecaster(H).fit(frame_of(sales[:, :250]))
    assert forecast_of(model)[0].max() == 0
    assert forecast_of(model, new_df=frame_of(sales))[0].min() > 0.5


def test_a_count_objective_refuses_centred_series(shop):
    with pytest.raises(InvalidArgumentError, match="Leave scaling out"):
        LeanBoostForecaster(H, objective="count:poisson", scaling="standard").fit(frame_of(shop[0]))


@pytest.mark.parametrize("objective", ["reg:squarederror", "count:poisson"])
def test_an_item_that_is_dropped_among_fast_sellers_stays_at_zero(rng, objective):
    sales = rng.poisson(np.repeat(rng.lognormal(3, 0.5, (40, 1)), DAYS, axis=1))
    sales[0, -100:] = 0
    made = forecast_of(
        LeanBoostForecaster(H, differences=[], objective=objective).fit(frame_of(sales))
    )
    assert made[0].max() == 0 < made[1:].min()


@pytest.mark.parametrize("objective", ["reg:squarederror", "count:poisson"])
def test_fast_sellers_keep_their_rate_among_slow_ones(rng, objective):
    sales = rng.poisson(np.repeat([200, 0.4], [5, 25])[:, None], (30, DAYS))
    made = forecast_of(LeanBoostForecaster(H, objective=objective).fit(frame_of(sales)))
    np.testing.assert_allclose(made[:5].mean(axis=1), 200, rtol=0.015)


@pytest.mark.parametrize("objective", ["reg:squarederror", "count:poisson"])
@pytest.mark.parametrize("age", [15, 40])
def test_new_items_get_their_rate_and_dropped_ones_none(rng, objective, age):
    rate = np.full((ITEMS, DAYS), 0.5)
    rate[::2] = 1.5
    rate[:20, :-age] = rate[-3:, -130:] = 0
    sales = rng.poisson(rate)
    made = forecast_of(LeanBoostForecaster(H, objective=objective).fit(frame_of(sales)))
    assert made[:20].mean() == pytest.approx(1, abs=0.2)
    assert made[-3:].max() == 0


def test_what_sells_only_in_season_has_not_stopped(rng):
    days = pd.date_range("2025-01-01", "2028-11-30")
    sales = rng.poisson(3 * (days.month == 12), (20, len(days)))
    assert forecast_of(LeanBoostForecaster(H).fit(frame_of(sales))).min() > 0


@pytest.mark.parametrize("closed", [False, True])
def test_only_a_feature_that_accounts_for_its_zeros_brings_an_item_back(rng, closed):
    flag = rng.random((40, DAYS + H)) < 0.15
    rate = np.full(flag.shape, 20.0) * ~(flag & closed)
    rate[0, DAYS - 130 : DAYS] = 0
    if closed:
        flag[0, DAYS - 130 :] = np.arange(130 + H) < 130
    frame = frame_of(rng.poisson(rate)).assign(flag=flag.ravel())
    past = frame.groupby("unique_id").cumcount() < DAYS
    model = LeanBoostForecaster(H, differences=[], future_features=["flag"]).fit(frame[past])
    made = forecast_of(model, future_df=frame[~past])[0]
    assert made.mean() > 10 if closed else made.max() == 0


def test_dropped_items_do_not_choose_the_others_differences(rng):
    rate = rng.lognormal(3, 1, (40, 1))
    sales = rng.poisson(rate, (40, 400))
    sales[:8, -80:] = 0
    made = forecast_of(LeanBoostForecaster(H).fit(frame_of(sales)))
    assert made[:8].max() == 0
    assert np.std((made - rate)[8:]) < 1.5 * np.std((sales[:, -56:].mean(axis=1) - rate[:, 0])[8:])


def test_launches_count_though_the_other_items_are_best_left_at_their_means():
    rng = np.random.default_rng(9)
    rate = np.exp(rng.normal(-1, 1, 60))[:, None] * np.ones(400 + H)
    for item in range(15):
        rate[item, : 400 - rng.integers(10, 60)] = 0
    made = forecast_of(LeanBoostForecaster(H).fit(frame_of(rng.poisson(rate)[:, :400])))
    assert made[:15].mean() > 0.6 * rate[:15, -1].mean()


@pytest.mark.parametrize("slope", [-1 / 200, 1 / 200])
def test_a_years_trend_is_not_replayed_as_a_season(rng, slope):
    rate = np.exp(slope * (np.arange(365) - 182))
    made = forecast_of(LeanBoostForecaster(H).fit(frame_of(rng.poisson(rate, (40, 365)))))
    assert made.mean() == pytest.approx(rate[-1], rel=0.3)


def test_a_low_quantile_of_what_seldom_sells_is_zero(rng):
    rates = np.r_[np.full(10, 0.5), np.full(10, 0.05), np.full(3, 20)][:, None]
    sales = rng.poisson(rates * np.linspace(0.2, 1, DAYS))
    model = LeanBoostForecaster(h=H, quantiles=[0.1, 0.5, 0.9]).fit(frame_of(sales))
    low, middle, high = (forecast_of(model, name) for name in ("q0.1", "q0.5", "q0.9"))
    assert (low[:20] == 0).all()
    assert (middle[10:20] == 0).all()
    assert (low[20:] > 5).all()
    assert (high[:10] > 0.5).all()
