import pickle

import numpy as np
import pytest
from scipy import stats

import leanboost as lb


def noisy(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, size=(rows, 4))
    return X, np.sin(X[:, 0]) * 3 + np.exp(X[:, 1] / 2) * rng.normal(size=rows)


def lifetimes(rows=600, ticks=10):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(rows, 3))
    event, leaves = rng.exponential(np.exp(-X[:, 0])), rng.exponential(2, rows)
    return X, np.ceil(np.minimum(event, leaves) * ticks) / ticks, event <= leaves


@pytest.mark.parametrize("rounds", [None, 150])
def test_intervals_cover_and_are_wider_where_the_data_is_noisier(rounds):
    (X, y), (new, truth) = noisy(4000, 0), noisy(20_000, 1)
    model = lb.LeanBoostRegressor(n_estimators=rounds, intervals=True).fit(X, y)
    for level in (0.5, 0.9):
        low, high = model.predict_interval(new, level).T
        assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(level, abs=0.03)
    width = high - low
    assert width[new[:, 1] > 1].mean() > 2 * width[new[:, 1] < -1].mean()


def test_intervals_are_saved_and_change_no_prediction(tmp_path):
    X, y = noisy(500, 0)
    model = lb.LeanBoostRegressor(n_estimators=20, intervals=True).fit(X, y)
    plain = lb.LeanBoostRegressor(n_estimators=20).fit(X, y)
    assert np.array_equal(model.predict(X), plain.predict(X))
    model.save_model(tmp_path / "model")
    for again in lb.Booster(model_file=tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(again.predict_interval(X), model.predict_interval(X))
    with pytest.raises(lb.InvalidArgumentError, match="intervals"):
        plain.predict_interval(X)
    with pytest.raises(lb.InvalidArgumentError, match="level"):
        model.predict_interval(X, 90)
    assert lb.memory_usage().host_bytes == 0


@pytest.mark.parametrize("objective", ["count:poisson", "reg:gamma", "reg:tweedie"])
def test_intervals_stay_in_the_range_of_a_log_link(objective):
    X, _ = noisy(2000, 0)
    rng, mean = np.random.default_rng(1), np.exp(X[:, 0])
    y = rng.gamma(1, mean) if objective == "reg:gamma" else rng.poisson(mean)
    model = lb.LeanBoostRegressor(objective=objective, intervals=True).fit(X[:1500], y[:1500])
    low, high = model.predict_interval(X[1500:], 0.95).T
    assert low.min() >= 0
    assert np.mean((low <= y[1500:]) & (y[1500:] <= high)) > 0.91


def test_intervals_keep_to_the_plan():
    X, y = noisy(30_000, 0)
    model = lb.LeanBoostRegressor(n_estimators=10, intervals=True)
    planned = model.plan(X, y).host_bytes
    lb.reset_peak_memory()
    expected = model.fit(X, y).predict_interval(X[:50])
    assert lb.memory_usage().peak_host_bytes <= planned
    limited = model.set_params(memory_limit=planned).fit(X, y)
    assert np.array_equal(limited.predict_interval(X[:50]), expected)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_a_normal_model_learns_mean_and_deviation(scale):
    (X, y), (new, _) = noisy(6000, 0), noisy(2000, 1)
    model = lb.LeanBoostRegressor(objective="reg:normal").fit(X, y * scale)
    mean, deviation = model.predict(new).T / scale
    assert np.sqrt(np.mean((mean - 3 * np.sin(new[:, 0])) ** 2)) < 0.3
    assert np.median(np.abs(np.log(deviation) - new[:, 1] / 2)) < 0.12


def test_expectiles_are_those_of_each_group():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=(4000, 1))
    y = rng.exponential(1 + 3 * group[:, 0])
    alphas = [0.1, 0.5, 0.95]
    model = lb.LeanBoostRegressor(
        n_estimators=200, objective="reg:expectileerror", expectile_alpha=alphas
    ).fit(group, y)
    expected = [[stats.expectile(y[group[:, 0] == g], a) for a in alphas] for g in (0, 1)]
    np.testing.assert_allclose(model.predict([[0], [1]]), expected, rtol=1e-3)


@pytest.mark.parametrize(("ticks", "discrete"), [(128, False), (10, True)])
def test_cox_curves_follow_breslows_hazard(ticks, discrete):
    X, time, event = lifetimes(ticks=ticks)
    model = lb.LeanBoostRegressor(n_estimators=10, objective="survival:cox", max_depth=2)
    risk = model.fit(X, np.where(event, time, -time)).predict(X)
    times = np.array([0.05, 0.1, 0.75, 2, 99])
    steps, deaths = np.unique(time[event], return_counts=True)
    hazards = np.outer(risk, deaths / np.array([risk[time >= each].sum() for each in steps]))
    outlives = np.maximum(1 - hazards, 0) if discrete else np.exp(-hazards)
    curves = np.stack([outlives[:, steps <= each].prod(axis=1) for each in times], axis=1)
    np.testing.assert_allclose(model.predict_survival(X, times), curves)
    median = model.predict_survival_time(X[:20])
    for row, own in enumerate(median):
        before, at = model.predict_survival(X[[row]], np.nan_to_num([own - 0.001, own], nan=99))[0]
        assert before > 0.5
        assert np.isnan(own) or at <= 0.5


@pytest.mark.parametrize(
    ("name", "law"),
    [("normal", stats.norm), ("logistic", stats.logistic), ("extreme", stats.gumbel_l)],
)
def test_aft_curves_follow_their_distribution(name, law):
    X, time, event = lifetimes()
    data = lb.Dataset(X, label_lower_bound=time, label_upper_bound=np.where(event, time, np.inf))
    params = {"aft_loss_distribution": name, "aft_loss_distribution_scale": 0.7}
    model = lb.train({"objective": "survival:aft", **params}, data, 5)
    margin, times, p = model.predict(X, True)[:, None], np.array([0.2, 1, 5]), [0.1, 0.5]
    expected = law.sf((np.log(times) - margin) / 0.7)
    np.testing.assert_allclose(model.predict_survival(X, times), expected, atol=1e-9)
    expected = np.exp(margin + 0.7 * law.ppf(p))
    np.testing.assert_allclose(model.predict_survival_time(X, p), expected, rtol=1e-7)


def test_concordance_counts_ordered_pairs():
    X, time, event = lifetimes()
    data = lb.Dataset(X, np.where(event, time, -time))
    model = lb.train({"objective": "survival:cox", "eval_metric": "concordance"}, data, 3)
    risk = model.predict(X, True)
    sooner = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    agrees = (np.sign(risk[:, None] - risk) + 1) / 2
    assert float(model.eval(data).split(":")[1]) == pytest.approx(agrees[sooner].mean())


@pytest.mark.cuda
@pytest.mark.parametrize(
    "params",
    [
        {"intervals": True},
        {"objective": "reg:normal"},
        {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.9]},
        {"objective": "survival:cox", "eval_metric": "concordance"},
        {"sampling_method": "gradient_based", "subsample": 0.3},
    ],
)
def test_a_gpu_gives_the_same_model(params):
    X, y = noisy(300, 0)
    models = [
        lb.LeanBoostRegressor(n_estimators=3, max_depth=3, device=device, **params)
        .fit(X, y, eval_set=[(X, y)], verbose=False)
        .get_booster()
        .save_raw()
        for device in ("cpu", "cuda")
    ]
    assert models[0] == models[1]


def coverage(model):
    X, y = noisy(20_000, 1)
    low, high = model.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


def test_intervals_follow_a_schedule():
    slow = lb.callback.LearningRateScheduler(lambda round: 0.03 * 0.98**round)
    model = lb.LeanBoostRegressor(n_estimators=30, intervals=True, callbacks=[slow])
    assert coverage(model.fit(*noisy(3000, 0))) == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("has_time", [False, True])
def test_many_rows_get_their_intervals_from_one_repeat(device, has_time):
    X, y = noisy(50_000, 0)
    model = lb.LeanBoostRegressor(n_estimators=6, max_depth=3, intervals=True, has_time=has_time)
    planned = model.plan(X, y)
    lb.reset_peak_memory()
    expected = model.fit(X, y).get_booster().save_raw()
    assert lb.memory_usage().peak_host_bytes <= planned.host_bytes
    assert coverage(model) == pytest.approx(0.9, abs=0.02)
    # The CPU repeats the fit on a copy of the rows, and a GPU does not.
    model.set_params(device=device, memory_limit=planned.min_host_bytes * (device == "cpu"))
    assert model.fit(X, y).get_booster().save_raw() == expected


def test_intervals_see_no_row_or_column_of_weight_zero(rng):
    X = rng.uniform(size=(1500, 2))
    y = rng.exponential(1 + 9 * X[:, 1])
    weights = np.r_[0, np.ones(1499)]

    def intervals(labels, rows):
        model = lb.LeanBoostRegressor(n_estimators=5, intervals=True, feature_weights=[1, 0])
        return model.fit(X, labels, sample_weight=weights).predict_interval(rows)

    np.testing.assert_array_equal(intervals(np.r_[-1, y[1:]], X * [1, 0]), intervals(y, X))
