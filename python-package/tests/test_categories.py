"""Columns with many levels: sets of levels, and target statistics."""

import pickle

import numpy as np
import pandas as pd
import pytest

import leanboost as lb


def test_statistics_learn_from_levels_and_ignore_ids():
    rng = np.random.default_rng(0)
    levels = rng.integers(300, size=6000)
    X = pd.DataFrame({"x": rng.standard_normal(6000), "shop": levels.astype(str)})
    y = X.x.to_numpy() + rng.standard_normal(300)[levels] + rng.standard_normal(6000) / 2
    train, test = np.argsort(y[:4000]), np.arange(4000, 6000)  # the ids will follow the labels
    X["id"] = [f"{row:05}" for row in np.argsort(np.r_[train, test])]

    model = lb.LeanBoostRegressor(n_estimators=20, max_depth=3, target_statistics=16)
    model.set_params(max_categories=1000).fit(X.iloc[train], y[train])
    predictions = model.predict(X.iloc[test])
    assert np.std(predictions - y[test]) < 0.65  # 1.1 without the shop
    assert model.feature_importances_[2] == 0
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(X.iloc[test]), predictions
    )

    unknown = X.iloc[[0, 0]].assign(shop=["never seen", None])
    assert np.ptp(model.predict(unknown)) == 0
    booster = model.get_booster()
    shares = booster.predict(X.iloc[test], pred_contribs=True)
    assert shares.shape == (2000, 4)
    np.testing.assert_allclose(shares.sum(axis=1), predictions, atol=1e-5)
    nodes = booster.trees_to_dataframe()
    assert "mean" in set(nodes.Statistic[nodes.Feature == "shop"])
    assert "[mean(shop)<" in booster.get_dump()[0]


@pytest.mark.parametrize("min_child_weight", [1, 150])
def test_only_a_very_light_level_is_left_out_of_the_order(min_child_weight, device):
    means = {"a": 9.0, "b": 0.0, "c": 1.0, "d": 10.0, "e": 1.0, "f": 0.0}
    X = pd.DataFrame({"level": [*np.repeat(list(means), 100), "stray"]})
    y = X.level.map(means).fillna(100.0)
    weights = np.where(X.level == "stray", 0.5, 1)

    model = lb.LeanBoostRegressor(n_estimators=1, max_depth=1, min_child_weight=min_child_weight)
    # Two levels are taken from an end, so the stray one would push "a" out of the set.
    model.set_params(max_cat_threshold=2, device=device).fit(X, y, sample_weight=weights)
    predictions = model.predict(X)
    assert set(X.level[predictions == predictions.max()]) == {"a", "d"}
