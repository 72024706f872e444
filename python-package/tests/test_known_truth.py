"""The plain call beside a constant, XGBoost's defaults and the truth."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from known_truth import KINDS, PROBLEMS, faults, is_possible
from scipy import stats

import leanboost as lb

CELLS = [
    (kind, name, [30, 300, 1500][(row + column) % 3])
    for (row, kind), (column, name) in itertools.product(enumerate(KINDS), enumerate(PROBLEMS))
]


@pytest.mark.parametrize(("kind", "name", "rows"), [each for each in CELLS if is_possible(*each)])
def test_the_plain_call_is_never_clearly_worse_and_is_calibrated(kind, name, rows):
    assert faults(kind, name, rows, seed=0) == []


@pytest.mark.parametrize("positives", [1, 2, 4])
def test_a_few_positives_in_noise_cost_nothing(rng, positives):
    X, rate = rng.normal(size=(3000, 5)), positives / 1000
    model = lb.LeanBoostClassifier().fit(X[:1000], np.arange(1000) < positives)
    chances = model.predict_proba(X[1000:])
    truth = np.array([1 - rate, rate])
    assert np.mean(np.log(chances) @ truth) / (np.log(truth) @ truth) < 1.05


def test_rare_events_get_shallow_trees(rng):
    X = rng.normal(size=(40_000, 5))
    claims = rng.poisson(np.exp(-4.7 + 0.5 * X[:, 0] - 0.3 * X[:, 1]))
    model = lb.LeanBoostRegressor(objective="count:poisson").fit(X, claims)
    assert model.fitted_params_.get("max_depth", 6) <= 3


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_hundred_rounds_leave_deviations_right_in_any_unit(rng, unit):
    X = rng.uniform(size=(6000, 4))
    y = unit * (10 * X[:, 0] + rng.normal(size=6000) * (0.2 + 2 * X[:, 1]))
    model = lb.LeanBoostRegressor(objective="reg:normal", n_estimators=100).fit(X[:2000], y[:2000])
    mean, deviation = model.predict(X[2000:]).T
    assert np.mean(abs(y[2000:] - mean) < 1.645 * deviation) == pytest.approx(0.9, abs=0.04)


def test_fitted_scales_reproduce_the_model(X, y):
    model = lb.LeanBoostRegressor(objective="reg:normal").fit(X, y)
    assert model.fitted_params_["deviation_factor"] > 1
    again = lb.LeanBoostRegressor(**model.fitted_params_).fit(X, y)
    assert again.get_booster().save_raw() == model.get_booster().save_raw()


@pytest.mark.parametrize("eval_set", [None, 0.2])
def test_a_frequency_table_is_learnt_as_its_rows_would_be(eval_set):
    """Berkeley's admissions by department and sex, from R's UCBAdmissions."""
    admitted = np.array([512, 89, 353, 17, 120, 202, 138, 131, 53, 94, 22, 24])
    rejected = np.array([313, 19, 207, 8, 205, 391, 279, 244, 138, 299, 351, 317])
    X = np.c_[np.arange(12) // 2, np.arange(12) % 2]
    data = np.r_[X, X], np.arange(24) < 12, np.r_[admitted, rejected]
    model = lb.LeanBoostClassifier().fit(*data, eval_set=eval_set, verbose=False)
    chances = model.predict_proba(X)[:, 1]
    errors = np.abs(chances - admitted / (admitted + rejected))
    assert np.average(errors, weights=admitted + rejected) < 0.02


def test_columns_of_many_levels_still_interact(rng):
    codes = rng.integers(20, size=(6000, 2))
    y = rng.normal(size=(20, 20))[codes[:, 0], codes[:, 1]] + 0.5 * rng.normal(size=6000)
    X = pd.DataFrame(codes).astype("category")
    model = lb.LeanBoostRegressor().fit(X[:4000], y[:4000])
    assert np.std(model.predict(X[4000:]) - y[4000:]) < 0.57


@pytest.mark.parametrize("unit", [1, 0.013])
@pytest.mark.parametrize("levels", [20, 300])
def test_a_frequency_table_of_many_levels_gives_their_rates(rng, levels, unit):
    rates = rng.uniform(0.1, 0.9, levels)
    events = rng.binomial(100, rates)
    X = pd.DataFrame({"shop": [f"shop {each}" for each in range(levels)] * 2})
    data = X, np.arange(len(X)) < levels, unit * np.r_[events, 100 - events]
    model = lb.LeanBoostClassifier()
    plan = model.plan(*data)
    lb.reset_peak_memory()
    model.fit(*data)
    assert lb.memory_usage().peak_host_bytes <= plan.host_bytes
    assert np.abs(model.predict_proba(X[:levels])[:, 1] - rates).mean() < 0.07


def test_whole_weights_do_not_make_measurements_a_frequency_table(rng):
    X, y = rng.integers(4, size=(3000, 5)), rng.normal(size=3000)
    model = lb.LeanBoostRegressor().fit(X[:1500], y[:1500], rng.integers(1, 300, 1500))
    assert model.score(X[1500:], y[1500:]) > -0.02


def test_a_frequency_table_of_a_rare_event(rng):
    cells = np.c_[np.arange(30) // 5, np.arange(30) % 5]
    rates = 1 / (1 + np.exp(3 - rng.normal(size=30)))
    events = rng.binomial(1000, rates)
    model = lb.LeanBoostClassifier()
    model.fit(np.r_[cells, cells], np.arange(60) < 30, np.r_[events, 1000 - events])
    assert np.std(model.predict_proba(cells)[:, 1] - rates) < 0.015


def test_a_level_can_name_one_of_many_classes(rng):
    level = rng.integers(120, size=1500)
    X = pd.DataFrame({"level": pd.Categorical(level), "z": rng.normal(size=1500)})
    model = lb.LeanBoostClassifier().fit(X, level % 30)
    assert model.score(X.assign(z=rng.normal(size=1500)), level % 30) > 0.98


def test_small_rates_are_not_taken_for_counts(rng):
    X = rng.uniform(size=(2000, 3))
    y = 1e-3 * np.exp(3 * X[:, 0]) * rng.gamma(20, 0.05, 2000)
    model = lb.LeanBoostRegressor(objective="count:poisson").fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.8


def test_a_large_noisy_target_does_not_starve_another(rng, device):
    X = rng.normal(size=(900, 3))
    Y = np.c_[1000 * rng.normal(size=900), 3 * X[:, 0]]
    quick = {"max_depth": 2, "learning_rate": 0.3, "device": device}
    model = lb.LeanBoostRegressor(eval_metric="geometric-rmse", **quick)
    model.fit(X[:500], Y[:500], eval_set=[(X[500:], Y[500:])], verbose=False)
    errors = np.sqrt(np.mean((model.predict(X[500:]) - Y[500:]) ** 2, axis=0))
    assert errors[1] < 0.5
    scores = model.evals_result()["validation_0"]["geometric-rmse"]
    assert scores[-1] == pytest.approx(np.sqrt(errors.prod()))


def test_a_small_price_list_is_learnt():
    X, y = pd.DataFrame({"plan": list("abcde") * 5}), np.tile([10, 20, 35, 50, 99], 5)
    assert lb.LeanBoostRegressor().fit(X, y).score(X, y) > 0.99


def test_two_signals_among_many_columns(rng):
    X = rng.normal(size=(1150, 300))
    truth = 2 * X[:, 0] + X[:, 1]
    model = lb.LeanBoostRegressor().fit(X[:150], truth[:150] + 0.5 * rng.normal(size=150))
    assert np.std(model.predict(X[150:]) - truth[150:]) < 0.85


def test_a_large_sum_of_smooth_terms_gets_symmetric_trees(rng):
    X = rng.normal(size=(110_000, 6))
    y = X.sum(axis=1) + 0.5 * rng.normal(size=len(X))
    model = lb.LeanBoostRegressor()
    plan = model.plan(X[:100_000], y[:100_000])
    lb.reset_peak_memory()
    model.fit(X[:100_000], y[:100_000])
    assert lb.memory_usage().peak_host_bytes <= plan.host_bytes
    assert model.fitted_params_["grow_policy"] == "symmetric"
    assert np.std(model.predict(X[100_000:]) - y[100_000:]) < 0.52


@pytest.mark.parametrize(("levels", "rows"), [(50, 700), (300, 6000)])
def test_a_slope_for_each_of_many_levels(rng, levels, rows):
    level, x = rng.integers(levels, size=2 * rows), rng.normal(size=2 * rows)
    y = rng.normal(size=levels)[level] * x + 0.3 * rng.normal(size=2 * rows)
    X = pd.DataFrame({"level": pd.Categorical(level), "x": x})
    model = lb.LeanBoostRegressor()
    plan = model.plan(X[:rows], y[:rows])
    lb.reset_peak_memory()
    model.fit(X[:rows], y[:rows])
    assert lb.memory_usage().peak_host_bytes <= plan.host_bytes
    assert model.score(X[rows:], y[rows:]) > 0.7


def test_rows_that_a_join_repeats_are_copies(rng):
    X = rng.normal(size=(3000, 5))
    y = X[:, 0] + rng.normal(size=3000)
    joined = np.repeat(np.arange(1000), rng.integers(1, 12, 1000))
    model = lb.LeanBoostRegressor(intervals=True).fit(X[joined], y[joined])
    lower, upper = model.predict_interval(X[1000:], level=0.9).T
    assert np.mean((lower < y[1000:]) & (y[1000:] < upper)) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(("rows", "times", "ids"), [(250, 3, 0), (250, 8, 0), (600, 3, 1)])
def test_a_resample_of_whole_numbers_is_not_learnt_by_heart(rng, rows, times, ids):
    X = rng.poisson(rng.uniform(3, 9, 10), size=(rows + 3000, 10))
    y = rng.random(len(X)) < 1 / (1 + np.exp((X[:, 0] - X[:, 0].mean()) / 2))
    order = np.r_[rng.integers(rows, size=rows * times), rows + np.arange(3000)]
    X, y = np.c_[X[order], rng.random((len(order), ids))], y[order]
    model = lb.LeanBoostClassifier().fit(X[:-3000], y[:-3000])
    chances = model.predict_proba(X[-3000:])[np.arange(3000), y[-3000:] * 1]
    assert -np.log(chances).mean() < np.log(2)


@pytest.mark.parametrize(("times", "least"), [(3, 0.6), (8, 0.95)])
def test_days_with_many_related_columns_are_learnt(rng, times, least):
    day = rng.integers(366, size=366 * times + 1000)
    weather = rng.normal(size=(366, 3))[day]
    X = np.c_[day, day % 7, day // 31, np.sin(day / 58), np.cos(day / 58), weather[:, :2]]
    model = lb.LeanBoostRegressor().fit(X[1000:], weather[1000:, 2])
    assert model.score(X[:1000], weather[:1000, 2]) > least


def test_new_rows_lie_beyond_quantiles_as_often_as_they_should(rng):
    tail = 0.1
    X = rng.normal(size=(22_000, 8))
    y = X[:, :5].sum(axis=1) + rng.normal(size=len(X))
    options = {"objective": "reg:quantileerror", "quantile_alpha": [tail, 0.5, 1 - tail]}
    model = lb.LeanBoostRegressor(**options).fit(X[:2000], y[:2000])
    low, _, high = model.predict(X[2000:]).T
    ratio = np.mean((y[2000:] < low) | (y[2000:] > high)) / (2 * tail)
    assert ratio == pytest.approx(1, abs=0.25)
    again = lb.LeanBoostRegressor(**model.fitted_params_, eval_metric="tail-ratio")
    again.fit(X[:2000], y[:2000], eval_set=[(X[2000:], y[2000:])], verbose=False)
    np.testing.assert_array_equal(again.predict(X[:99]), model.predict(X[:99]))
    scored = again.evals_result()["validation_0"]["tail-ratio"][-1]
    assert scored == pytest.approx((2 * ratio + 1) / 3)


def test_thin_tails_are_widened(rng):
    X = rng.normal(size=(4, 12_000, 8))
    y = X[..., :5].sum(axis=2) + rng.normal(size=X.shape[:2])

    def excess(**given):
        model = lb.LeanBoostRegressor(objective="reg:quantileerror", quantile_alpha=0.98, **given)
        beyond = [
            labels[2000:] > model.fit(rows[:2000], labels[:2000]).predict(rows[2000:])
            for rows, labels in zip(X, y, strict=True)
        ]
        return np.mean(beyond) - 0.02

    assert abs(excess()) < 0.8 * excess(deviation_factor=1)


@pytest.mark.parametrize("rounds", [None, 100])
@pytest.mark.parametrize("alpha", [0.1, 0.9])
def test_a_quantile_that_starts_at_an_end_of_the_labels_is_learnt(rng, alpha, rounds, device):
    X = rng.integers(3, size=(2000, 2))
    options = {"objective": "reg:quantileerror", "quantile_alpha": alpha, "device": device}
    model = lb.LeanBoostRegressor(n_estimators=rounds, **options).fit(X, 10 + 10 * X[:, 0])
    np.testing.assert_allclose(model.predict([[0, 0], [1, 0], [2, 0]]), [10, 20, 30], atol=0.2)


@pytest.mark.parametrize("seed", [2, 3])
def test_quantiles_of_levels_that_differ_by_orders_of_magnitude(seed):
    rng = np.random.default_rng(seed)
    level = rng.integers(200, size=14_000)
    y = np.exp(rng.normal(0, 2, 200)[level] + 0.3 * rng.normal(size=len(level)))
    X = np.c_[level, rng.normal(size=len(level))]
    options = {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.5, 0.9]}
    model = lb.LeanBoostRegressor(**options, categorical_feature=[0]).fit(X[:4000], y[:4000])
    below = np.mean(y[4000:, None] <= model.predict(X[4000:]), axis=0)
    np.testing.assert_allclose(below, [0.1, 0.5, 0.9], atol=0.07)


def test_a_wild_label_does_not_stop_a_median_from_learning(rng):
    X = rng.normal(size=(4000, 6))
    y = X[:, 0] + 0.3 * rng.normal(size=4000)
    y[:3] = 999_999
    model = lb.LeanBoostRegressor(objective="reg:absoluteerror").fit(X[:2000], y[:2000])
    assert np.median(abs(model.predict(X[2000:]) - X[2000:, 0])) < 0.1


def test_a_rare_flag_decides_a_high_quantile(rng):
    X = np.c_[np.arange(3000) < 30, rng.normal(size=(3000, 5))]
    y = X[:, 0] * rng.uniform(10, 20, 3000)
    model = lb.LeanBoostRegressor(objective="reg:quantileerror", quantile_alpha=0.99).fit(X, y)
    assert np.median(model.predict(X[:30])) > 15


def test_early_stopping_does_not_take_the_least_tail_ratio_for_the_best(X, y):
    options = {"objective": "reg:quantileerror", "quantile_alpha": 0.9, "n_estimators": 9}
    model = lb.LeanBoostRegressor(**options, eval_metric="tail-ratio", early_stopping_rounds=2)
    with pytest.raises(lb.InvalidArgumentError, match="whether more is better"):
        model.fit(X, y, eval_set=[(X, y)], verbose=False)


def test_a_median_has_no_deviation_factor(X, y):
    median = {"objective": "reg:quantileerror", "quantile_alpha": 0.5}
    with pytest.raises(lb.InvalidArgumentError, match="does not move a median"):
        lb.LeanBoostRegressor(**median, deviation_factor=2).fit(X, y)


def test_what_began_in_the_last_fifth_is_learnt(rng):
    X = np.c_[rng.normal(size=(2200, 3)), (np.arange(2200) > 1650) * rng.integers(2, size=2200)]
    y = 5 * X[:, 3] + rng.normal(size=2200)
    model = lb.LeanBoostRegressor(has_time=True).fit(X[:2000], y[:2000])
    assert np.std(model.predict(X[2000:]) - y[2000:]) < 1.2


@pytest.mark.parametrize("rounds", [None, 100])
@pytest.mark.parametrize(("alpha", "wild"), [(0.9, 1e6), (0.1, -1e6), (0.5, 1e6)])
def test_wild_labels_set_no_leaf_of_a_quantile(rng, rounds, alpha, wild):
    X = rng.normal(size=(6000, 4))
    y = X[:, 0] + 0.3 * rng.normal(size=6000)
    y[:6] = wild
    model = lb.LeanBoostRegressor(
        n_estimators=rounds, objective="reg:quantileerror", quantile_alpha=alpha
    )
    assert abs(model.fit(X[:2000], y[:2000]).predict(X) - X[:, 0]).max() < 10


@pytest.mark.parametrize("rate", [0.1, 0.4])
def test_cox_curves_of_whole_months_are_calibrated(rng, rate, tmp_path):
    X = rng.normal(size=(4000, 3))
    hazard = rate * np.exp(0.6 * X[:, 0])
    month, end = np.ceil(rng.exponential(1 / hazard)), rng.integers(1, 25, 4000)
    model = lb.LeanBoostRegressor(objective="survival:cox")
    model.fit(X, np.where(month <= end, month, -end)).save_model(tmp_path / "model.lbm")
    model.load_model(tmp_path / "model.lbm")
    times, risky = [3, 0.5, 1, 6], X[:, 0] > 1
    errors = model.predict_survival(X, times) - np.exp(-np.outer(hazard, np.floor(times)))
    assert abs(errors[risky].mean(axis=0)).max() < 0.06
    curves = model.predict_survival(X[risky], np.arange(1, 25))
    first = np.stack([1 + (curves > 1 - p).sum(axis=1) for p in (0.5, 0.1)], axis=1)
    np.testing.assert_array_equal(model.predict_survival_time(X[risky], [0.5, 0.1]), first)


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:normal"])
@pytest.mark.parametrize("wild", [500, -999])
def test_a_wild_label_is_named(rng, objective, wild):
    X = rng.normal(size=(300, 2))
    y = np.r_[wild, X[1:, 0]]
    with pytest.warns(UserWarning, match=f"A label is {wild}, and all but 1 lie"):
        lb.LeanBoostRegressor(objective=objective).fit(X, y)
    with warnings.catch_warnings(action="error"):
        lb.LeanBoostRegressor(objective=objective).fit(X, y, sample_weight=np.arange(300) > 0)
        lb.LeanBoostRegressor(objective=objective).fit(X, np.exp(2 * X[:, 0]))
        lb.LeanBoostRegressor(objective="reg:pseudohubererror").fit(X, y)


@pytest.mark.parametrize("seed", range(6))
def test_a_few_groups_that_are_a_column_hide_no_slope(seed):
    rng = np.random.default_rng(seed)
    group, x = rng.integers(4, size=1000), rng.normal(size=1000)
    X = pd.DataFrame({"x": x, "group": pd.Categorical(group)})
    y = 2 * x + 3 * rng.normal(size=4)[group] + rng.normal(size=1000)
    model = lb.LeanBoostRegressor().fit(X, y, holdout_groups=group)
    assert np.polyfit(x, model.predict(X), 1)[0] > 1.2


def test_a_short_panel_is_learnt(rng):
    town, x = np.arange(4400) % 100, rng.normal(size=4400)
    X = pd.DataFrame({"x": x, "town": pd.Categorical(town)})
    y = rng.normal(size=100)[town] + 0.3 * x + 0.3 * rng.normal(size=4400)
    model = lb.LeanBoostRegressor().fit(X[:400], y[:400])
    assert np.std(model.predict(X[400:]) - y[400:]) < 0.43


@pytest.mark.parametrize("noise", ["extreme", "normal"])
def test_survival_curves_with_no_signal_are_the_true_one(rng, noise):
    X, times = rng.normal(size=(3000, 3)), np.array([0.3, 0.6, 1])
    time = rng.weibull(2, 3000) if noise == "extreme" else rng.lognormal(0, 0.5, 3000)
    end = rng.uniform(0, 1.2, 3000)
    bounds = {"label_lower_bound": np.minimum(time, end)}
    bounds["label_upper_bound"] = np.where(time <= end, time, np.inf)
    with lb.Dataset(X, **bounds) as data:
        model = lb.train({"objective": "survival:aft", "aft_loss_distribution": noise}, data)
    truth = np.exp(-(times**2)) if noise == "extreme" else stats.lognorm.sf(times, 0.5)
    assert abs(model.predict_survival(X, times) - truth).mean(axis=0).max() < 0.03
