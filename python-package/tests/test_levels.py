"""Which levels count, what an unknown one gets, and what target statistics may see."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import leanboost as lb


def rmse(model, X, y, **more):
    return np.sqrt(np.mean((model.predict(X, **more) - y) ** 2))


def brands(rng, levels, rows):
    brand = rng.integers(0, levels, rows)
    y = rng.normal(size=levels)[brand] + 0.5 * rng.normal(size=rows)
    return pd.DataFrame({"brand": pd.Categorical(brand)}), y


@pytest.mark.parametrize("rounds", [20, None])
def test_thousands_of_levels_are_all_learnt(rng, rounds):
    X, y = brands(rng, 8000, 110_000)
    model = lb.LeanBoostRegressor(n_estimators=rounds).fit(X[:100_000], y[:100_000])
    assert model.score(X[100_000:], y[100_000:]) > 0.75


def test_more_levels_than_a_set_holds_are_learnt_under_any_limit(rng):
    X, y = brands(rng, 100_000, 610_000)
    settings = {"max_depth": 4, "learning_rate": 0.6}
    data = lb.Dataset(X[:600_000], y[:600_000])
    model = lb.train(settings, data, 5)
    assert rmse(model, X[600_000:], y[600_000:]) < 0.62  # 1.12 for a constant

    tight = lb.LeanBoostRegressor(n_estimators=5, memory_limit="40MB", **settings)
    tight.fit(X[:600_000], y[:600_000])
    np.testing.assert_array_equal(tight.predict(X[600_000:]), model.predict(X[600_000:]))

    by_sets = lb.train({"target_statistics": 0, "max_depth": 1}, data, 1)
    assert "mean(" not in by_sets.get_dump()[0]


@pytest.mark.parametrize("weighted", [False, True])
def test_unique_ids_take_no_splits(rng, weighted):
    X = pd.DataFrame({"x": rng.normal(size=2000), "id": [f"row {i}" for i in range(2000)]})
    weight = rng.uniform(0.5, 3, 2000) if weighted else None
    model = lb.LeanBoostRegressor(n_estimators=20)
    model.fit(X, X.x + rng.normal(size=2000), sample_weight=weight)
    assert model.feature_importances_[1] == 0


def test_a_few_single_rows_and_repeated_rows_keep_their_levels():
    model = lb.LeanBoostRegressor(n_estimators=100)
    for levels, weight in ((50, None), (200, np.full(200, 3))):
        X, y = pd.DataFrame({"state": np.arange(levels).astype(str)}), np.arange(levels) % 7
        assert model.fit(X, y, sample_weight=weight).score(X, y) > 0.99


@pytest.mark.parametrize("each", [3, 5, 6, 8, 12, 30])
def test_new_users_are_predicted_from_the_other_columns(rng, each):
    def users(count, each, first):
        user, trait = np.repeat(np.arange(count), each), rng.normal(size=count)
        X = pd.DataFrame(rng.normal(size=(len(user), 3))).add_prefix("x")
        X["x0"] += trait[user]
        X["user"] = (user + first).astype(str)
        return X, (trait + 0.5 * rng.normal(size=count) > 0)[user]

    (X, y), (new_X, new_y) = users(500, each, 0), users(3000, 1, 10**6)
    model = lb.LeanBoostClassifier().fit(X, y)
    assert log_loss(new_y, model.predict_proba(new_X)) < 0.64  # 0.55 at best; 0.69 for a coin


def test_missing_levels_keep_their_own_effect(rng):
    X, y = brands(rng, 500, 5000)
    X.loc[:249, "brand"], y[:250] = np.nan, 5
    model = lb.LeanBoostRegressor(n_estimators=30, target_statistics=16).fit(X, y)
    assert model.predict(X[:1])[0] > 4.5


def test_under_has_time_short_lived_levels_are_not_relied_on(rng):
    session = np.arange(12_000) // 20
    X = pd.DataFrame({"x": rng.normal(size=len(session)), "session": session.astype(str)})
    y = X.x + 2 * rng.normal(size=600)[session]
    model = lb.LeanBoostRegressor(n_estimators=20, max_depth=3, target_statistics=16)
    assert model.fit(X, y).feature_importances_[1] > 0.5
    shares = model.set_params(has_time=True).fit(X, y).get_booster().predict(X, pred_contribs=True)
    assert shares[:, 1].std() < 0.5 * shares[:, 0].std()


@pytest.mark.parametrize("objective", ["reg:squarederror", "count:poisson", "binary:logistic"])
def test_statistics_explain_what_the_offsets_leave(rng, objective):
    shop = rng.integers(0, 300, 24_000)
    effect, offset = 0.7 * rng.normal(size=300)[shop], 1.5 * rng.normal(size=300)[shop]
    y = {
        "reg:squarederror": rng.normal(offset + effect),
        "count:poisson": rng.poisson(np.exp(offset + effect)),
        "binary:logistic": rng.random(len(shop)) < expit(offset + effect),
    }[objective]
    X = pd.DataFrame({"shop": shop.astype(str)})
    settings = {"objective": objective, "target_statistics": 16, "max_depth": 2}
    model = lb.train(settings, lb.Dataset(X, y, base_margin=offset), 15)
    learnt = model.predict(lb.Dataset(X, base_margin=0 * offset), output_margin=True)
    assert np.corrcoef(learnt, effect)[0, 1] > 0.85


@pytest.mark.parametrize(
    "rows", [slice(0, 1499), slice(0, 700), slice(0, 2500), slice(500, 2000)], ids=str
)
def test_training_on_with_some_of_the_same_rows_leaks_no_label(rng, rows):
    X = pd.DataFrame({"shop": rng.integers(0, 400, 20_000).astype(str)})
    y = rng.normal(size=len(X))
    settings = {"n_estimators": 30, "max_depth": 2, "learning_rate": 0.2, "target_statistics": 16}
    start = lb.LeanBoostRegressor(**settings).fit(X[:1500], y[:1500])
    more = lb.LeanBoostRegressor(**settings).fit(X[rows], y[rows], xgb_model=start)
    assert rmse(more, X[3000:], y[3000:]) < 1.05  # the labels are noise


def test_training_on_with_new_rows_uses_the_tables(rng):
    X, y = brands(rng, 1000, 30_000)
    settings = {"max_depth": 3, "target_statistics": 16}
    start = lb.LeanBoostRegressor(n_estimators=1, **settings).fit(X[:20_000], y[:20_000])
    more = lb.LeanBoostRegressor(n_estimators=20, **settings)
    more.fit(X[20_000:21_000], y[20_000:21_000], xgb_model=start)
    assert rmse(more, X[21_000:], y[21_000:]) < 0.57  # the noise is 0.5


@pytest.mark.parametrize("trained", [np.float32, np.float64])
def test_levels_match_across_float_widths(trained):
    levels = np.array([0.1, 1 / 3, 0.1 * 30 + 1e-15, 7] * 20)[:, None]
    model = lb.LeanBoostRegressor(n_estimators=9, categorical_feature=[0])
    expected = model.fit(levels.astype(trained), [0, 1, 2, 3] * 20).predict(levels.astype(trained))
    for width in (np.float32, np.float64):
        np.testing.assert_array_equal(model.predict(levels.astype(width)), expected)


def test_a_float_that_two_levels_share_is_refused():
    levels = np.array([0.3, 0.1 + 0.2] * 20)[:, None]
    model = lb.LeanBoostRegressor(n_estimators=2, categorical_feature=[0]).fit(levels, [0, 1] * 20)
    with pytest.raises(lb.InvalidArgumentError, match="several of the feature's levels"):
        model.predict(levels.astype(np.float32))


@pytest.mark.parametrize(
    "spelling",
    [
        "{:.3f}",
        "{:.0f}",
        "${:,.2f}",
        "{:.1f} %",
        "({:.2f})",
        "{:,.0f} kg",
        "{:.1f}m²",
        "USD {:.2f}",
        "${:.1f}K",
        "\u2212{:.1f}",
    ],
)
def test_numbers_held_as_text_are_refused_by_name(rng, spelling):
    y = rng.exponential(10_000, 500)
    X = pd.DataFrame({"amount": [None, *map(spelling.format, y[1:])]})
    with pytest.raises(lb.InvalidArgumentError, match="'amount' is numbers written as text"):
        lb.LeanBoostRegressor(n_estimators=1).fit(X, y)
    lb.LeanBoostRegressor(n_estimators=1).fit(X.astype("category"), y)


def test_a_column_with_no_known_level_is_warned_of(rng, device):
    X = pd.DataFrame({"grade": rng.choice(list("ABC"), 200), "z": rng.normal(size=200)})
    model = lb.LeanBoostRegressor(n_estimators=3, intervals=True, device=device)
    model.fit(X, (X["grade"] == "A") + X["z"] / 10)
    lower = X.assign(grade=X["grade"].str.lower())
    for predict in (model.predict, model.predict_interval):
        with pytest.warns(UserWarning, match="No row of column 'grade'"):
            predict(lower)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for usual in (lower[:3], pd.concat([lower, X[:1]]), X.assign(grade=None)):
            model.predict(usual)


@pytest.mark.parametrize("others", [{}, {"text": "a"}])
def test_long_integers_that_were_rounded_to_doubles_are_refused(others):
    X = pd.DataFrame({"id": pd.Categorical([10**17, 10**17 + 1] * 20), **others})
    model = lb.LeanBoostRegressor(n_estimators=2).fit(X, [0, 1] * 20)
    with pytest.raises(lb.InvalidArgumentError, match="the type that it had in training"):
        model.predict(X.astype({"id": float}))


def test_measurements_with_a_unit_are_refused_even_if_they_repeat(rng):
    y = rng.integers(100, 200, 2000) / 10
    with pytest.raises(lb.InvalidArgumentError, match="without its signs and separators"):
        lb.LeanBoostRegressor(n_estimators=1).fit([[f"1 0{each}"] for each in y], y)
    with pytest.raises(lb.InvalidArgumentError, match="without its units"):
        lb.LeanBoostRegressor(n_estimators=1).fit([[f"{each}°C"] for each in y], y)
    lb.LeanBoostRegressor(n_estimators=1).fit([[f"version {each}"] for each in y], y)


def test_decimal_commas_are_refused_and_lists_are_not(rng):
    y = rng.integers(40, 70, 500)
    X = pd.DataFrame({"size": [f"{each // 10},{each % 10}" for each in y]})
    with pytest.raises(lb.InvalidArgumentError, match="'size' is numbers written as text"):
        lb.LeanBoostRegressor(n_estimators=1).fit(X, y)
    X.loc[:9, "size"] = "1,2,3"
    lb.LeanBoostRegressor(n_estimators=1).fit(X, y)


def test_training_on_learns_declared_ordered_levels_and_refuses_others():
    def grades(used, declared):
        return pd.DataFrame({"grade": pd.Categorical(list(used) * 50, list(declared), True)})

    def go_on(declared, **more):
        first = lb.LeanBoostRegressor(n_estimators=5).fit(grades("ad", declared), [0, 30] * 50)
        return lb.LeanBoostRegressor(n_estimators=50).fit(X, y, xgb_model=first, **more)

    X, y = grades("abcd", "abcd"), np.array([0, 10, 20, 30] * 50)
    assert rmse(go_on("abcd"), X, y) < 0.1
    assert rmse(go_on("ad", sample_weight=y % 30 == 0), X[::4], y[::4]) < 0.1
    with pytest.raises(lb.InvalidArgumentError, match=r"'grade' is ordered.*level .b."):
        go_on("ad")
