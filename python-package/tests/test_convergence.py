"""Every objective learns at any scale of the target, and no step overshoots."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.metrics import log_loss, mean_gamma_deviance, ndcg_score, r2_score

import leanboost as lb

ROWS = 600
GROUP = 20


def tweedie(power):
    def deviance(y, margin):
        mean = np.exp(margin)
        if power == 1:
            return special.xlogy(y, y / mean) - y + mean
        if power == 2:
            return y / mean - np.log(y / mean) - 1
        a, b = 1 - power, 2 - power
        return y**b / (a * b) - y * mean**a / a + mean**b / b

    return deviance


def cross_entropy(y, margin):
    return np.logaddexp(0, margin) - y * margin


def softmax(y, margin):
    return special.logsumexp(margin, axis=1) - margin[np.arange(len(y)), y.astype(int)]


def aft(noise):
    return lambda y, margin: noise.logpdf(0) - noise.logpdf(np.log(y) - margin)


def pinball(y, margin):
    return (y - margin) * (0.9 - (y < margin))


# Each row's loss, which is 0 for a perfect fit, the kind of labels, and any parameters.
LOSSES = {
    "reg:squarederror": (lambda y, m: (y - m) ** 2, "real", {}),
    "reg:absoluteerror": (lambda y, m: abs(y - m), "real", {}),
    "reg:quantileerror": (pinball, "real", {"quantile_alpha": 0.9}),
    "reg:pseudohubererror": (lambda y, m: (y - m) ** 2 / (1 + np.hypot(1, y - m)), "real", {}),
    "reg:squaredlogerror": (lambda y, m: (np.log1p(y) - np.log1p(m)) ** 2, "positive", {}),
    "reg:gamma": (tweedie(2), "positive", {}),
    "reg:tweedie": (tweedie(1.5), "claims", {}),
    "reg:tweedie near Poisson": (tweedie(1.05), "claims", {"tweedie_variance_power": 1.05}),
    "reg:tweedie near gamma": (tweedie(1.95), "positive", {"tweedie_variance_power": 1.95}),
    "count:poisson": (tweedie(1), "claims", {}),
    "count:poisson uncapped": (tweedie(1), "claims", {"max_delta_step": 0}),
    "survival:aft": (aft(stats.norm), "positive", {}),
    "survival:aft logistic": (
        aft(stats.logistic),
        "positive",
        {"aft_loss_distribution": "logistic"},
    ),
    "survival:aft extreme": (aft(stats.gumbel_l), "positive", {"aft_loss_distribution": "extreme"}),
}
CLASS_LOSSES = {
    "reg:logistic": cross_entropy,
    "binary:logistic": cross_entropy,
    "binary:logitraw": cross_entropy,
    "binary:hinge": lambda y, m: np.maximum(0, 1 - (2 * y - 1) * m),
    "multi:softprob": softmax,
    "multi:softmax": softmax,
}
PENALTIES = [{}, {"reg_lambda": 0}, {"reg_lambda": 0, "min_child_weight": 0, "learning_rate": 1}]
SCALES = [1e-6, 1e-2, 1, 1e4, 1e9]


def trials():
    """Give columns, a score that follows them, whether its tails are heavy, weights, settings."""
    rng = np.random.default_rng(0)
    for heavy in (False, True):
        for weighted in (False, True):
            for penalties in PENALTIES:
                X = rng.normal(size=(ROWS, 3))
                noise = rng.standard_t(3, ROWS) if heavy else rng.normal(size=ROWS)
                score = X[:, 0] + np.sin(2 * X[:, 1]) + 0.2 * noise
                weight = rng.lognormal(size=ROWS) if weighted else np.ones(ROWS)
                yield X, score, heavy, weight, {"max_bin": 64, "nthread": 1, **penalties}


def margins_of(settings, X, y, **more):
    model = lb.train(settings, lb.Dataset(X, y, **more), 60)
    assert np.isfinite(model.predict(X)).all(), settings
    return model.predict(X, output_margin=True).astype(float)


def least_loss(loss, y, weight, candidates):
    def total(constant):
        return np.average(loss(y, np.full(len(y), constant)), weights=weight)

    bounds = candidates.min(), candidates.max()
    tolerance = {"xatol": np.ptp(bounds) * 1e-9}
    return optimize.minimize_scalar(total, bounds=bounds, options=tolerance).fun


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("name", LOSSES)
def test_numbers_are_learnt_at_any_scale(name, scale):
    loss, kind, params = LOSSES[name]
    objective = name.split()[0]
    for X, score, heavy, weight, settings in trials():
        y = scale * (np.sinh(score) if heavy else score)
        if kind != "real":
            y = scale * np.exp(score * (1.5 if heavy else 0.7)) * (kind != "claims" or X[:, 2] > 0)
        margins = margins_of({"objective": objective, **params, **settings}, X, y, weight=weight)
        is_logged = kind != "real" and objective != "reg:squaredlogerror"
        constant = least_loss(loss, y, weight, np.log(y[y > 0]) if is_logged else y)
        ratio = np.average(loss(y, margins), weights=weight) / constant
        assert ratio < 0.35, (heavy, weight[0], settings)


@pytest.mark.parametrize("rarest", [0.3, 0.03])
@pytest.mark.parametrize("objective", CLASS_LOSSES)
def test_classes_are_learnt_however_rare(objective, rarest):
    loss = CLASS_LOSSES[objective]
    for X, score, _, weight, settings in trials():
        shares = [rarest / 6, rarest / 2, rarest] if loss is softmax else [rarest]
        y = np.digitize(score, np.quantile(score, shares))
        margins = margins_of({"objective": objective, **settings}, X, y, weight=weight)
        if loss is softmax:
            constant = stats.entropy(np.bincount(y, weight))
        else:
            constant = least_loss(loss, y, weight, np.array([-10, 10]))
        assert np.average(loss(y, margins), weights=weight) < 0.5 * constant, settings


@pytest.mark.parametrize("scale", SCALES)
def test_hazards_are_learnt_at_any_scale(scale):
    for X, score, _, weight, settings in trials():
        order = np.argsort(score)  # the latest time first
        X, weight, time = X[order], weight[order], scale * np.exp(-score[order])
        event = X[:, 2] < 1
        settings["objective"] = "survival:cox"
        margins = margins_of(settings, X, np.where(event, time, -time), weight=weight)
        fitted, constant = (
            weight
            * event
            @ (np.logaddexp.accumulate(each + np.log(weight)) - each - np.log(weight))
            for each in (margins, 0 * margins)
        )
        assert fitted < 0.7 * constant, settings


@pytest.mark.parametrize("objective", ["rank:pairwise", "rank:ndcg", "rank:map"])
def test_rare_relevant_rows_are_ranked_first(objective):
    for X, score, _, weight, settings in trials():
        by_query = score.reshape(-1, GROUP)
        y = by_query == by_query.max(axis=1, keepdims=True)
        more = {"qid": np.arange(ROWS) // GROUP, "weight": weight[::GROUP]}
        margins = margins_of({"objective": objective, **settings}, X, y.ravel(), **more)
        assert ndcg_score(y, margins.reshape(-1, GROUP)) > 0.85, settings  # 0.35 by chance


def test_gamma_holds_over_a_wide_range_of_means():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    y = rng.exponential(np.exp(2 * (X[:, 0] + X[:, 1])))
    model = lb.LeanBoostRegressor(objective="reg:gamma", n_estimators=100).fit(X[:6000], y[:6000])
    assert mean_gamma_deviance(y[6000:], model.predict(X[6000:])) < 2  # a constant has 9


@pytest.mark.parametrize("rounds", [100, None])
def test_targets_in_money_units_are_learnt(rounds):
    X = np.random.default_rng(0).normal(size=(1000, 3))
    model = lb.LeanBoostRegressor(objective="reg:pseudohubererror", n_estimators=rounds)
    y = 300_000 + 50_000 * X[:, 0]
    assert model.fit(X, y).score(X, y) > 0.98
    y = 1000 * np.exp(0.6 * X[:, 0])
    model.set_params(objective="reg:squaredlogerror").fit(X, y)
    assert r2_score(np.log1p(y), np.log1p(model.predict(X))) > 0.98


def test_rare_classes_need_no_penalty():
    rng = np.random.default_rng(0)
    shares = np.arange(1, 41) ** -1.7
    y = np.r_[np.arange(40), rng.choice(40, 2000, p=shares / shares.sum())]
    X = rng.normal(size=(40, 6))[y] + rng.normal(size=(len(y), 6))
    model = lb.LeanBoostClassifier(
        n_estimators=30, learning_rate=0.08, reg_lambda=0, min_child_weight=5e-6, subsample=0.65
    ).fit(X[:1500], y[:1500])
    assert log_loss(y[1500:], model.predict_proba(X[1500:]), labels=range(40)) < 1.4  # from 1.9


def test_a_few_huge_labels_leave_other_rows_alone():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 20_000, 3))
    flag = np.arange(len(X)) < 5
    y = np.where(flag, 1e12, 2 * X[:, 0] + 0.3 * rng.normal(size=len(X)))
    model = lb.LeanBoostRegressor(n_estimators=130).fit(np.c_[X, flag], y)
    assert abs(model.predict(np.c_[new, 0 * flag]) - 2 * new[:, 0]).max() < 3


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "count:poisson"])
@pytest.mark.parametrize("tails", ["cauchy", "lognormal"])
def test_linear_leaves_hold_on_heavy_tailed_columns(objective, tails):
    rng = np.random.default_rng(0)
    shape = 10_000, 4
    X = rng.standard_cauchy(shape) if tails == "cauchy" else rng.lognormal(0, 3, shape)
    ranks = stats.rankdata(X, axis=0) / len(X)
    y = ranks[:, 0] + ranks[:, 1] + 0.3 * rng.normal(size=len(X)) > 1
    errors = []
    for linear_tree in (True, False):
        settings = {"objective": objective, "linear_tree": linear_tree, "max_depth": 3}
        model = lb.train(settings, lb.Dataset(X[:2000], y[:2000]), 30)
        assert abs(model.predict(X, output_margin=True)).max() < 15
        errors.append(np.mean((model.predict(X[2000:]) - y[2000:]) ** 2))
    assert errors[0] < 1.15 * errors[1]


def test_linear_leaves_carry_a_trend_on():
    time = np.arange(1000.0)[:, None]
    model = lb.LeanBoostRegressor(n_estimators=40, max_depth=2, linear_tree=True)
    model.fit(time, 3 * time[:, 0])
    np.testing.assert_allclose(model.predict([[1500], [2500]]), [4500, 7500], rtol=0.02)
