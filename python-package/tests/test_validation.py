"""What docs/validation.md says, where options meet. tests/options takes them one at a time."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import leanboost as lb
import leanboost.xgboost as xgb

TIME = {"has_time": True}


def test_forward_folds_are_those_of_scikit_learn(X, y):
    with lb.Dataset(X, y) as data:
        listed = lb.cv({}, data, 4, folds=TimeSeriesSplit(4))
        assert lb.cv(TIME, data, 4, nfold=4).equals(listed)
        assert xgb.cv(TIME, data, 4, nfold=4).equals(listed)
        assert lb.cv(TIME, data, 4, folds=TimeSeriesSplit(4)).equals(listed)


@pytest.mark.parametrize(
    ("params", "options", "cause"),
    [
        (TIME, {"stratified": True}, "cannot be stratified"),
        (TIME, {"groups": np.arange(300) // 3}, "give only one"),
        (TIME, {"folds": KFold(3)}, "earlier rows only"),
        ({}, {"folds": list(KFold(3).split(range(300))), "groups": np.arange(300) % 7}, "sides"),
    ],
)
def test_folds_that_would_break_the_order_or_a_group_are_refused(X, y, params, options, cause):
    with lb.Dataset(X, y > 0) as data, pytest.raises(lb.InvalidArgumentError, match=cause):
        lb.cv(params, data, 2, **options)


@pytest.mark.parametrize("options", [{}, {"stratified": True}, {"fpreproc": lambda *same: same}])
def test_a_group_stays_in_one_fold_under_xgboosts_names(rng, options):
    user = np.repeat(np.arange(100), 10)
    X = rng.normal(size=(100, 3))[user] + rng.normal(size=(1000, 3)) / 100
    noise = rng.integers(2, size=100)[user]
    params = {"objective": "binary:logistic", "eval_metric": "error"}
    scores = xgb.cv(params, xgb.DMatrix(X, noise, holdout_groups=user), 10, **options)
    assert scores["test-error-mean"].iloc[-1] > 0.3


def test_stratified_folds_of_groups_each_get_the_rare_class(X):
    rare, shares = np.arange(300) < 30, []

    def share(predictions, rows):
        shares.append(rows.get_label().mean())
        return "error", 0

    with lb.Dataset(X, rare) as data:
        lb.cv({}, data, 1, 3, stratified=True, groups=np.arange(300) // 10, custom_metric=share)
    assert shares == pytest.approx([0.1] * 6)


def test_a_stepwise_booster_matches_the_total_after_any_round(X, y):
    params, positive = {"objective": "reg:gamma", "match_total": True}, np.exp(y)
    with lb.Dataset(X, positive) as data, lb.Booster(params, data) as booster:
        for rounds in range(1, 4):
            booster.update()
            assert booster.predict(X).sum() == pytest.approx(positive.sum())
            assert booster.predict(data).sum() == pytest.approx(positive.sum())
            assert booster.save_raw() == lb.train(params, data, rounds).save_raw()


def test_a_stepwise_booster_stops_early_as_train_does(X, y):
    params = {"early_stopping_rounds": 2, "learning_rate": 0.9}
    with lb.Dataset(X[:200], y[:200]) as data, lb.Dataset(X[200:], y[200:]) as valid:
        trained = lb.train(params, data, 100, [(valid, "valid")], verbose_eval=False)
        with lb.Booster(params, [data, valid]) as booster:
            rounds = next(count for count in range(1, 100) if booster.update())
            with pytest.raises(lb.InvalidArgumentError, match="middle of training"):
                booster.set_param("early_stopping_rounds", 5)
        with pytest.raises(lb.InvalidArgumentError, match="something to validate on"):
            lb.Booster(params, data)
    assert rounds - 2 == booster.num_boosted_rounds() == trained.num_boosted_rounds()
    assert np.array_equal(booster.predict(X), trained.predict(X))


@pytest.mark.parametrize("kind", ["quantile", "expectile"])
def test_a_constant_schedule_changes_no_score(X, y, kind):
    params, logs = {"objective": f"reg:{kind}error", f"{kind}_alpha": 0.9}, [{}, {}]
    schedules = [], [lb.callback.LearningRateScheduler([0.3] * 3)]
    with lb.Dataset(X, y) as data:
        for log, callbacks in zip(logs, schedules, strict=True):
            lb.train(params, data, 3, [(data, "all")], evals_result=log, callbacks=callbacks)
    assert logs[0] == logs[1]


def test_a_datasets_missing_goes_with_it(X, y):
    gaps, coded = (np.where(X > 1, value, X) for value in (np.nan, -999))
    log = {}
    with lb.Dataset(gaps, y) as data, lb.Dataset(coded, y, missing=-999) as marked:
        model = lb.train({}, data, 5, [(data, "gaps"), (marked, "coded")], evals_result=log)
        assert log["coded"] == log["gaps"]
        assert model.eval(marked) == model.eval(data)
        assert np.array_equal(model.predict(marked), model.predict(gaps))
        with pytest.raises(lb.InvalidArgumentError, match="give only one"):
            lb.train({"missing": 0}, marked, 1)
        with pytest.raises(lb.InvalidArgumentError, match="those of ref"):
            lb.Dataset(X, y, ref=data, max_bin=16)


def test_class_weights_may_be_a_series_and_weigh_a_streamed_dataset(X, classes):
    frame = pd.DataFrame(X).add_prefix("x")
    weights = 1 / pd.Series(classes).value_counts()
    model = lb.LeanBoostClassifier(n_estimators=2, min_child_weight=0)
    expected = model.fit(frame, classes, weights[classes]).predict_proba(frame)
    with lb.Dataset.from_batches([frame.assign(y=classes)], "y") as data:
        model.set_params(class_weight=weights).fit(data)
    assert np.array_equal(model.predict_proba(frame), expected)


def test_automatic_settings_give_way_to_a_given_parameter(X):
    def trained(labels, **more):
        model = lb.LeanBoostRegressor(multi_strategy="multi_output_tree", learning_rate=0.5, **more)
        return model.fit(X, labels).get_booster().save_raw()

    for labels in X[:, :2], X[:, 0]:
        assert trained(labels, memory_limit="1GB") == trained(labels)


def test_a_custom_objective_sees_the_class_weights(X, y):
    def logistic(margins, rows):
        chance = 1 / (1 + np.exp(-margins))
        weight = rows.get_weight()
        return (chance - rows.get_label()) * weight, chance * (1 - chance) * weight

    high, params = (y > np.median(y)) * 1, {"objective": "custom", "class_weight": {1: 5}}
    expected = lb.train({}, lb.Dataset(X, high, weight=1 + 4 * high), 3, obj=logistic).predict(X)
    with lb.Dataset(X, high) as data, lb.Booster(params, data) as stepwise:
        np.testing.assert_array_equal(lb.train(params, data, 3, obj=logistic).predict(X), expected)
        with pytest.raises(lb.InvalidArgumentError, match="class_weight"):
            stepwise.boost(data, 0, y, np.ones_like(y))


def test_no_row_or_holdout_group_is_on_both_sides(X, y):
    rows = np.arange(len(y))
    with lb.Dataset(X, y, holdout_groups=rows // 10) as data:
        assert len(lb.cv({}, data, 2, groups=rows // 20)) == 2
        with pytest.raises(lb.InvalidArgumentError, match="holdout_groups would be on both sides"):
            lb.cv({}, data, 2, groups=rows % 7)
    with pytest.raises(lb.InvalidArgumentError, match="row 50 is on both sides"):
        lb.cv({}, lb.Dataset(X, y), 2, folds=[(rows[:60], rows[50:])])


def test_groups_hold_inside_each_fold(rng):
    groups = np.repeat(np.arange(40), 10)
    X = rng.normal(size=(40, 2))[groups] + rng.normal(size=(400, 2)) / 1000
    y = rng.normal(size=40)[groups]
    folds = list(GroupKFold(3).split(X, y, groups))
    expected = lb.cv({}, lb.Dataset(X, y, holdout_groups=groups), folds=folds)
    assert lb.cv({}, lb.Dataset(X, y), folds=folds, groups=groups).equals(expected)


def test_a_finished_model_scores_its_own_predictions(rng):
    X = pd.DataFrame({"shop": rng.integers(0, 60, 400).astype(str), "z": rng.normal(size=400)})
    y = X.shop.astype(int) % 3 + rng.normal(size=400)
    with lb.Dataset(X, y) as data:
        model = lb.train({"target_statistics": 3}, data, 5)
        score = float(model.eval(data).rpartition(":")[2])
    assert score == pytest.approx(np.sqrt(np.mean((model.predict(X) - y) ** 2)), rel=1e-6)


def test_a_dataset_has_the_max_bin_of_its_ref(X, y):
    part = lb.Dataset(X[:100], y[:100], ref=lb.Dataset(X, y, max_bin=8))
    assert lb.train({"max_bin": 8}, part, 3).save_raw() == lb.train({}, part, 3).save_raw()


def test_class_weights_keep_the_cuts_of_a_ref(X, y):
    high, ref = (y > 0) * 1, lb.Dataset(X[:20], y[:20])
    params = {"objective": "binary:logistic"}
    expected = lb.train(params, lb.Dataset(X, high, weight=1 + 4 * high, ref=ref), 3)
    model = lb.train(params | {"class_weight": {1: 5}}, lb.Dataset(X, high, ref=ref), 3)
    assert model.save_raw() == expected.save_raw()


def test_scale_pos_weight_is_refused_beside_a_custom_objective(X, y):
    model = lb.LeanBoostClassifier(objective=lambda y, p: (p - y, 1 + 0 * p), scale_pos_weight=5)
    with pytest.raises(lb.InvalidArgumentError, match="give class_weight"):
        model.fit(X, y > 0)


def test_feature_weights_act_from_the_next_round(X, y):
    with lb.Dataset(X, y) as data, lb.Booster({"colsample_bytree": 0.5}, data) as booster:
        booster.update()
        data.set_info(feature_weights=np.arange(X.shape[1]))
        for _ in range(8):
            booster.update()
        assert "f0" not in booster[1:].get_score()


def test_listed_folds_keep_queries_whole(X, y):
    data = lb.Dataset(X, (y > 0) * 1, qid=np.arange(len(y)) // 10)
    with (
        data,
        pytest.raises(lb.InvalidArgumentError, match="ranking groups would be on both sides"),
    ):
        lb.cv({}, data, 2, folds=KFold(3, shuffle=True, random_state=0))


def test_zeros_and_ones_are_stratified_as_classes_are(X, y):
    high = (y > 1) * 1
    expected = lb.LeanBoostClassifier().fit(X, high).predict_proba(X)[:, 1]
    model = lb.train({"objective": "binary:logistic"}, lb.Dataset(X, high))
    np.testing.assert_array_equal(model.predict(X), expected)


def test_holdout_groups_do_not_cut_queries(X, y):
    rows = np.arange(len(y))
    data = lb.Dataset(X, (y > 0) * 1, qid=rows // 10, holdout_groups=rows % 7)
    with data, pytest.raises(lb.InvalidArgumentError, match="rows of a ranking group"):
        lb.cv({}, data, 2)


def test_early_stopping_outlasts_a_change_of_training_rows(X, y):
    kept = []
    with lb.Dataset(X[:100], y[:100]) as data, lb.Dataset(X[100:], -y[100:]) as valid:
        for changes in (False, True):
            with lb.Booster({"early_stopping_rounds": 3}, [data, valid]) as booster:
                for _ in range(20):
                    if changes:
                        data.set_label(y[:100])
                    booster.update()
            kept.append(booster.num_boosted_rounds())
    assert kept == [1, 1]


def test_a_slice_of_all_rows_keeps_its_groups(rng):
    X, y = pd.DataFrame({"shop": rng.integers(0, 40, 300).astype(str)}), rng.normal(size=300)
    with lb.Dataset(X, y, holdout_groups=np.arange(300) // 5) as data:
        models = [lb.train({"target_statistics": 3}, d, 3) for d in (data, data.slice(range(300)))]
    assert models[0].save_raw() == models[1].save_raw()
