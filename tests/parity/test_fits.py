"""Whatever a fit decides, it decides alike for R and Python. r_fits.R makes the same calls."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import leanboost as lb

RNG = np.random.default_rng(5)
X = RNG.normal(size=(400, 4))
Y = X[:, 0] - X[:, 1] * X[:, 2] + 0.5 * RNG.normal(size=400)
WEIGHT = 0.5 + RNG.random(400)
EXPOSURE = RNG.normal(size=400)
COUNTS = RNG.poisson(np.exp(1 + EXPOSURE + X[:, 0] / 2)).astype(float)
GRADE = np.digitize(Y, [-1, 1]).astype(float)
QUERY = np.arange(400) // 20


def smooth(margins, data):
    error = margins - data.get_label()
    return error / (1 + abs(error)), 1 / (1 + abs(error))


def worst(predictions, data):
    return "worst_error", abs(predictions - data.get_label()).max()


def accuracy(predictions, data):
    return "accuracy", (predictions == data.get_label()).sum()


def weighted():
    return lb.Dataset(X[:300], Y[:300], weight=WEIGHT[:300])


def train(params, rounds, label=None, **options):
    data = weighted() if label is None else lb.Dataset(X[:300], label[:300])
    valid = lb.Dataset(X[300:], (Y if label is None else label)[300:], ref=data)
    return lb.train(params, data, rounds, [(valid, "valid")], verbose_eval=False, **options)


def regress(y, params, **rows):
    return lb.LeanBoostRegressor(**params).fit(X, y, **rows).get_booster()


def smooth_of_labels(y, margins):
    return (margins - y) / (1 + abs(margins - y)), 1 / (1 + abs(margins - y))


POISSON = {"objective": "count:poisson"}
FITS = {
    "custom_objective": lambda: train({}, 5, obj=smooth, custom_metric=worst),
    "custom_without_rounds": lambda: lb.train({"max_depth": 2}, weighted(), obj=smooth),
    "custom_in_one_call": lambda: regress(
        Y, {"objective": smooth_of_labels, "n_estimators": 5}, sample_weight=WEIGHT
    ),
    "early_stopping": lambda: train({"eta": 0.8}, 50, early_stopping_rounds=3),
    "custom_metric": lambda: train(
        {"objective": "multi:softmax", "num_class": 3},
        50,
        GRADE,
        custom_metric=accuracy,
        early_stopping_rounds=3,
    ),
    "resumed": lambda: train({}, 20, xgb_model=train({"eta": 0.8}, 12), early_stopping_rounds=2),
    "queries_in_a_dataset": lambda: lb.train({}, lb.Dataset(X, GRADE, qid=QUERY), 5),
    "ranking": lambda: lb.LeanBoostRanker(n_estimators=5).fit(X, GRADE, qid=QUERY).get_booster(),
    "offset": lambda: regress(COUNTS, POISSON | {"n_estimators": 5}, offset=EXPOSURE),
    "automatic_offset": lambda: regress(COUNTS, POISSON, offset=EXPOSURE),
    "automatic_margin": lambda: regress(COUNTS, POISSON, base_margin=EXPOSURE),
    "groups": lambda: regress(Y, {}, holdout_groups=QUERY),
}
CROSS_VALIDATIONS = {
    "cv": {"num_boost_round": 30, "early_stopping_rounds": 2},
    "custom_cv": {"num_boost_round": 4, "obj": smooth, "custom_metric": worst},
    "automatic_cv": {},
}


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    arrays = {"x": X, "y": Y, "weight": WEIGHT, "exposure": EXPOSURE, "counts": COUNTS}
    for name, values in arrays.items():
        values.ravel(order="F").tofile(folder / name)
    script = Path(__file__).with_name("r_fits.R")
    subprocess.run(["Rscript", "--vanilla", script, folder], check=True, timeout=300)
    return folder


@pytest.mark.parametrize("name", FITS)
def test_the_files_are_equal(from_r, name):
    assert FITS[name]().save_raw() == (from_r / f"{name}.model").read_bytes()


@pytest.mark.parametrize("name", CROSS_VALIDATIONS)
def test_cross_validation_gives_equal_scores(from_r, name):
    scores = lb.cv({"eta": 0.8, "seed": 4}, weighted(), seed=4, **CROSS_VALIDATIONS[name])
    np.testing.assert_array_equal(
        scores.to_numpy().ravel(order="F"), np.fromfile(from_r / f"{name}.scores")
    )
