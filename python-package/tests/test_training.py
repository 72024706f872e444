import io
import pickle

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold

import leanboost as lb
from leanboost import _progress
from leanboost.callback import (
    EarlyStopping,
    LearningRateScheduler,
    TrainingCallback,
    TrainingCheckPoint,
)

DART = {"booster": "dart", "rate_drop": 0.3}


@pytest.fixture
def sets(X, y):
    with lb.Dataset(X[:100], y[:100]) as train, lb.Dataset(X[100:], y[100:]) as test:
        yield train, test


def absolute_error(predictions, dataset):
    return "own", np.abs(predictions - dataset.get_label()).mean()


@pytest.mark.parametrize("params", [{}, DART])
@pytest.mark.parametrize("how", [{"early_stopping_rounds": 4}, {"callbacks": [EarlyStopping(4)]}])
def test_early_stopping_keeps_the_best_round_everywhere(X, sets, params, how):
    train, test = sets
    log = {}
    booster = lb.train(params, train, 300, [(test, "t")], evals_result=log, verbose_eval=0, **how)
    scores = log["t"]["rmse"]
    assert booster.best_iteration == np.argmin(scores) == len(scores) - 5
    loaded = lb.Booster(model_file=booster.save_raw())
    assert (loaded.best_iteration, loaded.best_score) == (booster.best_iteration, min(scores))
    best = lb.train(params, train, booster.best_iteration + 1).predict(X)
    np.testing.assert_array_equal(loaded.predict(X), best)
    np.testing.assert_allclose(booster.predict(X, pred_contribs=True).sum(axis=1), best, atol=1e-5)


def test_the_early_stopping_callback_watches_what_it_is_told(sets):
    evals = list(zip(sets, ["train", "test"], strict=True))
    params = [("eval_metric", "mae"), ("eval_metric", "rmse")]

    def best(**options):
        stop = EarlyStopping(2, **options)
        return lb.train(params, sets[0], 30, evals, callbacks=[stop], verbose_eval=0).best_iteration

    assert best(data_name="train", metric_name="mae") == 29
    assert best(min_delta=0.2) < best()
    assert best(maximize=True) == 0
    with pytest.raises(ValueError, match="metric_name"):
        best(metric_name="auc")
    with pytest.raises(ValueError, match="evaluate on"):
        lb.train({}, sets[0], callbacks=[EarlyStopping(2)])


def test_a_custom_metric_is_logged_and_printed(sets, capsys):
    log = {}
    options = {"evals_result": log, "custom_metric": absolute_error}
    lb.train({"eval_metric": "mae"}, sets[0], 2, [(sets[1], "t")], **options)
    assert log["t"]["own"] == pytest.approx(log["t"]["mae"])
    score = log["t"]["own"][1]
    assert capsys.readouterr().out.endswith(f"[1]\tt-mae:{score:.5f}\tt-own:{score:.5f}\n")


def test_scheduled_rates(X, sets):
    scheduled = lb.train({}, sets[0], 3, callbacks=[LearningRateScheduler([0.5, 0, 0])])
    np.testing.assert_array_equal(
        scheduled.predict(X), lb.train({"eta": 0.5}, sets[0], 1).predict(X)
    )


def test_a_callback_can_stop_the_run(sets):
    class Stop(TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            return model.num_boosted_rounds() == 3

    assert lb.train({}, sets[0], 9, callbacks=[Stop()]).num_boosted_rounds() == 3


@pytest.mark.parametrize("as_pickle", [False, True])
def test_a_checkpoint_resumes_to_the_same_bits(sets, tmp_path, as_pickle):
    params = {"subsample": 0.7, "colsample_bynode": 0.6, **DART}
    options = {"evals": [(sets[1], "t")], "verbose_eval": False}
    saver = TrainingCheckPoint(tmp_path / "new", interval=4, as_pickle=as_pickle)
    whole = lb.train(params, sets[0], 10, callbacks=[saver], **options)
    first, second = sorted((tmp_path / "new").iterdir())
    assert (first.stem, second.stem) == ("model_4", "model_8")
    start = pickle.loads(first.read_bytes()) if as_pickle else first
    assert lb.train(params, sets[0], 5, xgb_model=start, **options).save_raw() == whole.save_raw()


def test_the_progress_bar_shows_only_on_long_interactive_fits(sets, monkeypatch):
    def drawn(terminal, quiet_seconds, params=None):
        stream = io.StringIO()
        stream.isatty = lambda: terminal
        monkeypatch.setattr("sys.stderr", stream)
        monkeypatch.setattr(_progress, "_QUIET_SECONDS", quiet_seconds)
        lb.train(params, sets[0], 3)
        return stream.getvalue()

    assert "1/3 rounds, 0:00:" in drawn(True, 0)
    assert drawn(False, 0) == drawn(True, 1000) == drawn(True, 0, {"verbosity": 0}) == ""


class KeepFolds(TrainingCallback):
    def after_training(self, model):
        self.boosters = [fold.bst for fold in model.cvfolds]
        return model


def test_cv_scores_each_folds_model_on_its_own_rows(X, y):
    keep = KeepFolds()
    options = {"folds": KFold(3), "metrics": "mae", "custom_metric": absolute_error}
    result = lb.cv({}, lb.Dataset(X, y), 4, callbacks=[keep], **options)
    assert list(result)[:2] == ["train-mae-mean", "train-mae-std"]
    for side, name in enumerate(["train", "test"]):
        errors = [
            np.abs(booster.predict(X[fold[side]]) - y[fold[side]]).mean()
            for booster, fold in zip(keep.boosters, KFold(3).split(X), strict=True)
        ]
        for metric in ("mae", "own"):
            assert result[f"{name}-{metric}-mean"][3] == pytest.approx(np.mean(errors))
            assert result[f"{name}-{metric}-std"][3] == pytest.approx(np.std(errors))


def test_cv_stops_early_either_way(X, classes):
    dataset = lb.Dataset(X, classes)
    params = {"objective": "multi:softprob", "num_class": 3}
    options = {"stratified": True, "as_pandas": False}
    result = lb.cv(params, dataset, 60, early_stopping_rounds=3, **options)
    assert result == lb.cv(params, dataset, 60, callbacks=[EarlyStopping(3)], **options)
    scores = result["test-mlogloss-mean"]
    assert np.argmin(scores) == len(scores) - 1 < 50


def test_cv_keeps_groups_together(rng):
    groups = np.arange(300) % 30
    dataset = lb.Dataset(groups[:, None], rng.normal(size=30)[groups])

    def error(**options):
        return lb.cv({}, dataset, 20, **options)["test-rmse-mean"].iloc[-1]

    assert error() < 0.1
    assert error(groups=groups) > 0.5
    assert error(groups=groups, folds=GroupKFold(3)) > 0.5
    with pytest.raises(ValueError, match="row numbers"):
        error(folds=[([0, 1], [-1])])


def test_cv_with_a_custom_objective_and_a_schedule(X, y):
    def objective(margins, rows):
        return margins - rows.get_label(), np.ones(rows.num_row())

    params = {"base_score": 0, "max_depth": 2, "eval_metric": "rmse"}
    rates = LearningRateScheduler(lambda epoch: 0.1)
    own = lb.cv(params, lb.Dataset(X, y), 3, obj=objective, callbacks=[rates])
    np.testing.assert_allclose(own, lb.cv({**params, "eta": 0.1}, lb.Dataset(X, y), 3), atol=1e-4)


def test_a_model_loads_that_no_later_round_improved(X, y):
    with lb.Dataset(X, y) as train, lb.Dataset(X, -y) as valid:
        evals = [(train, "train"), (valid, "valid")]
        first = lb.train({}, train, 8, evals[1:], verbose_eval=False)
        best = lb.train(
            {}, train, 8, evals, early_stopping_rounds=2, xgb_model=first, verbose_eval=False
        )
    assert best.num_boosted_rounds() == best.best_iteration + 1 == 8
    np.testing.assert_array_equal(
        lb.Booster(model_file=best.save_raw()).predict(X), best.predict(X)
    )


def test_custom_functions_number_the_classes_as_the_model_does(X, y):
    labels = np.array(["a", "b", "c"])[np.digitize(y, [-1, 1])]
    some = lb.Dataset(X[labels != "a"], labels[labels != "a"])

    def error(chances, data):
        return "own_error", np.mean(chances.argmax(1) != data.get_label())

    log = {}
    options = {"custom_metric": error, "evals_result": log, "verbose_eval": False}
    lb.train({"eval_metric": "merror"}, lb.Dataset(X, labels), 3, [(some, "some")], **options)
    assert log["some"]["own_error"] == pytest.approx(log["some"]["merror"])


def test_a_finished_model_takes_up_missing(X, y):
    gaps = np.where(X > 1, np.nan, X)
    model = lb.LeanBoostRegressor(n_estimators=5, intervals=True).fit(gaps, y)
    expected, marked = model.predict(gaps), np.nan_to_num(gaps, nan=-999)
    assert not np.array_equal(model.predict(marked), expected)
    booster = lb.Booster({"missing": -999}, model_file=model.get_booster().save_raw())
    assert np.array_equal(lb.Booster(model_file=booster.save_raw()).predict(marked), expected)
    assert np.array_equal(model.set_params(missing=-999).predict(marked), expected)


def test_maximize_reaches_a_callback_that_does_not_say(X, y):
    data, stop = lb.Dataset(X, y), lb.callback.EarlyStopping(rounds=2)
    options = {"maximize": True, "callbacks": [stop], "verbose_eval": False}
    assert lb.train({}, data, 9, [(data, "train")], **options).best_iteration == 0


@pytest.mark.parametrize("argument", ["base_margin", "offset"])
def test_margins_in_another_order_of_classes_are_refused(X, argument):
    labels = np.resize(["a", "b", "c"], len(X))
    margins = pytest.importorskip("pandas").DataFrame(0.1, range(len(X)), ["a", "b", "c"])
    model = lb.LeanBoostClassifier(n_estimators=1).fit(X, labels, **{argument: margins})
    swapped = {argument: margins[["a", "c", "b"]]}
    with pytest.raises(lb.InvalidArgumentError, match="'c' stands in place of 'b'"):
        model.predict(X, **swapped)
    with pytest.raises(lb.InvalidArgumentError, match="'c' stands in place of 'b'"):
        model.fit(X, labels, **swapped)
    with (
        lb.Dataset(X, **swapped) as rows,
        pytest.raises(ValueError, match=f"columns of {argument}"),
    ):
        model.get_booster().predict(rows)
    stream = [margins.assign(x=X[:, 0], y=labels)]
    with (
        lb.Dataset.from_batches(stream, "y", **{argument: ["a", "c", "b"]}) as rows,
        pytest.raises(lb.InvalidArgumentError, match="'c' stands in place of 'b'"),
    ):
        lb.train({}, rows, 1)
    numbered = {argument: margins.set_axis([0.0, 2.0, 1.0], axis=1)}
    with (
        lb.Dataset(X, np.arange(len(X)) % 3, **numbered) as rows,
        pytest.raises(lb.InvalidArgumentError, match="'2' stands in place of '1'"),
    ):
        lb.train({"objective": "multi:softprob", "num_class": 3}, rows, 1)


def test_targets_in_another_order_are_refused(X, y):
    targets = pytest.importorskip("pandas").DataFrame({"a": y, "b": -y})
    swapped = targets[["b", "a"]]
    with pytest.raises(lb.InvalidArgumentError, match="in the order"):
        lb.LeanBoostRegressor(n_estimators=1).fit(X, targets, eval_set=[(X, swapped)])
    with pytest.raises(lb.InvalidArgumentError, match="in the order"):
        lb.train({}, lb.Dataset(X, targets), 1, [(lb.Dataset(X, swapped), "test")])


def test_weights_and_constraints_follow_their_columns(X, y):
    pd = pytest.importorskip("pandas")
    frame, named = pd.DataFrame(X[:, :3], columns=[*"abc"]), pd.Series({"c": 1, "b": 0, "a": 0})
    model = lb.LeanBoostRegressor(n_estimators=2).fit(frame, y, feature_weights=named)
    turned = lb.Dataset(frame[[*"cba"]], y, feature_weights=[1, 0, 0])
    stepwise = lb.Booster(model_file=model.get_booster())
    stepwise.update(turned)
    for booster in model.get_booster(), lb.train({}, turned, 2, xgb_model=model), stepwise:
        assert list(booster.get_score()) == ["c"]
    as_series, as_dict = (
        lb.train({"monotone_constraints": each}, lb.Dataset(frame, y), 2).predict(frame)
        for each in (-named, {"c": -1})
    )
    assert np.array_equal(as_series, as_dict)


def test_a_fold_that_repeats_a_row_is_refused(X, y):
    with pytest.raises(lb.InvalidArgumentError, match="row 1 twice"):
        lb.cv({}, lb.Dataset(X, y), 1, folds=[([0, 1, 1], [2, 3])])


def test_a_margin_beside_a_dataset_replaces_only_its_own_kind(X, y):
    base, offset = X[:, 0], X[:, 1]
    both = lb.Dataset(X, y, base_margin=base, offset=offset)
    model = lb.train({}, both, 2)
    wanted = model.predict(X, base_margin=base, offset=offset)
    assert np.array_equal(model.predict(lb.Dataset(X, base_margin=base), offset=offset), wanted)
    assert np.array_equal(model.predict(lb.Dataset(X, offset=offset), base_margin=base), wanted)
    assert np.array_equal(model.predict(both, base_margin=base, offset=offset), wanted)
    one = lb.train({}, lb.Dataset(X, y, offset=offset), 2)
    replaced = one.predict(lb.Dataset(X, offset=base), offset=offset)
    assert np.array_equal(replaced, one.predict(X, offset=offset))
    part = both.slice(range(9))
    for data in both, part:
        with pytest.raises(lb.InvalidArgumentError, match="both or neither"):
            model.predict(data, offset=offset[: data.num_row()])
    part.set_base_margin(base[:9])
    assert np.array_equal(model.predict(part), wanted[:9])


def test_named_feature_weights_hold_in_any_order(X, y):
    with lb.Dataset(X[:, :3], y, feature_names=[*"abc"]) as data:
        booster = lb.Booster({"feature_weights": {"c": 0, "b": 1, "a": 0}}, data)
        booster.update()
        booster.set_param("feature_weights", {"b": 0, "a": 0, "c": 1})
        booster.update()
        assert [list(tree.get_score()) for tree in booster.reset()] == [["b"], ["c"]]
        with pytest.raises(lb.InvalidArgumentError, match=r"every column once.*'c'"):
            lb.train({"feature_weights": {"a": 1, "b": 1}}, data, 1)
    with pytest.raises(lb.InvalidArgumentError, match="the columns have none"):
        lb.train({"feature_weights": {"a": 1}}, lb.Dataset(X[:, :1], y), 1)


def test_positions_never_move_to_other_columns(X, y):
    def data(names, **options):
        return lb.Dataset(X[:, ["abc".index(n) for n in names]], y, feature_names=names, **options)

    def used_next(booster, dataset):
        booster.update(dataset)
        return list(booster.reset()[-1].get_score())

    plain, turned = [*"abc"], [*"cba"]
    of_data = lb.train({}, data(plain, feature_weights=[1, 0, 0]), 2)
    of_call = lb.train({"feature_weights": [1, 0, 0]}, data(plain), 2)
    for model in of_data, of_call:
        assert used_next(model.copy(), data(turned)) == ["a"]
        assert list(lb.train(model.params, data(turned), 1, xgb_model=model).get_score()) == ["a"]
    other = data(turned, feature_weights=[1, 0, 0])
    assert list(lb.train({}, other, 1, xgb_model=of_call)[-1].get_score()) == ["c"]
    with pytest.raises(lb.InvalidArgumentError, match="differ from the Booster's"):
        of_call.update(other)
    for name, value in {
        "feature_weights": [0, 0, 1],
        "monotone_constraints": [1, 0, 0],
        "interaction_constraints": [[0, 1]],
    }.items():
        with pytest.raises(lb.InvalidArgumentError, match=f"{name} goes by position"):
            lb.train({name: value}, data(turned), 1, xgb_model=of_data)
    named = data(turned, feature_weights={"a": 1, "b": 2, "c": 3})
    assert named.get_float_info("feature_weights").tolist() == [3, 2, 1]


def test_a_model_of_both_margins_needs_both(X, y):
    both = {"base_margin": X[:, 0], "offset": X[:, 1]}
    data = lb.Dataset(X, y, **both)
    booster = lb.Booster(model_file=lb.train({}, data, 2).save_raw())
    np.testing.assert_array_equal(booster.predict(data), booster.predict(X, **both))
    for name, values in both.items():
        half = lb.Dataset(X, y, **{name: values})
        with pytest.raises(ValueError, match="needs both"):
            booster.predict(X, **{name: values})
        with pytest.raises(ValueError, match="needs both"):
            booster.predict(half)
        with pytest.raises(ValueError, match="needs both"):
            lb.train({}, data, 1, evals=[(half, "half")])
        with pytest.raises(ValueError, match="needs both"):
            lb.train({}, half, 1, xgb_model=booster)


def test_a_ranking_metric_weighs_a_group_by_its_rows_mean(X, rng):
    rows = X[:60]
    grades, weights = rng.integers(3, size=60), rng.integers(1, 9, size=(15, 4))
    booster = lb.train({}, lb.Dataset(rows, grades, group=[4] * 15), 2)
    by_row, by_group = (
        booster.eval(lb.Dataset(rows, grades, group=[4] * 15, weight=each))
        for each in (weights.ravel(), weights.mean(axis=1))
    )
    assert by_row == by_group


def test_a_dataset_cannot_change_under_training(X, y):
    data = lb.Dataset(X, y)

    class Relabel(lb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, log):
            data.set_label(y + 1)

    for call in lb.train, lb.cv:
        with pytest.raises(lb.InvalidArgumentError, match="middle of training"):
            call({}, data, 3, callbacks=[Relabel()])
    data.close()


def test_an_evaluation_set_is_not_taken_for_one_query(X):
    rows, grades = X[:60], np.arange(60) % 3
    with lb.Dataset(rows, grades, group=[6] * 10) as data, lb.Dataset(rows, grades) as flat:
        lb.train({}, data, 1, [(data, "own")], verbose_eval=False)
        with pytest.raises(lb.InvalidArgumentError, match="needs a qid or group"):
            lb.train({}, data, 1, [(flat, "flat")])


def test_an_offset_never_replaces_the_intercept(X, y):
    with pytest.raises(lb.InvalidArgumentError, match="conflicts with an offset"):
        lb.LeanBoostRegressor(margin_is_offset=False).fit(X, y, offset=X[:, 0])


def test_training_on_cannot_move_the_intercept_from_under_the_trees(X, y):
    with lb.Dataset(X, 100 + y, offset=X[:, 0]) as data:
        model = lb.train({}, data, 2)
        with pytest.raises(lb.InvalidArgumentError, match="margin_is_offset differs"):
            lb.train({"margin_is_offset": False}, data, 1, xgb_model=model)


def test_what_was_set_on_a_finished_booster_holds_in_training_on(X, y):
    with lb.Dataset(X, y) as data:
        booster = lb.train({"eta": 0.1}, data, 3)
        expected = lb.train({"eta": 0.3, "max_depth": 1}, data, 3, xgb_model=booster).predict(X)
        booster.set_param({"eta": 0.3, "max_depth": 2})
        trained = lb.train({"max_depth": 1}, data, 3, xgb_model=booster)
    fitted = lb.LeanBoostRegressor(n_estimators=3, max_depth=1).fit(X, y, xgb_model=booster)
    for model in (trained, fitted):
        np.testing.assert_array_equal(model.predict(X), expected)


def test_an_argument_cannot_disagree_with_the_parameters(X, y):
    with lb.Dataset(X, y) as data:
        for call in (lb.train, lb.cv):
            with pytest.raises(lb.InvalidArgumentError, match="early_stopping_rounds"):
                call({"early_stopping_rounds": 2}, data, 3, early_stopping_rounds=9)


def test_feature_weights_need_columns_to_be_drawn(X, y):
    weights = {"feature_weights": np.arange(1, X.shape[1] + 1)}
    with lb.Dataset(X, y) as data:
        with pytest.raises(lb.InvalidArgumentError, match="no effect without column sampling"):
            lb.train(weights, data, 2)
        point_of_a_search = lb.train(weights | {"colsample_bytree": 1}, data, 2)
        assert lb.train({}, data, 1, xgb_model=point_of_a_search).num_boosted_rounds() == 3
        assert any(name.startswith("colsample") for name in lb.train(weights, data).params)


def test_nfold_cannot_disagree_with_the_folds(X, y):
    with lb.Dataset(X, y) as data:
        assert lb.cv({}, data, 2, 4, folds=KFold(4)).equals(lb.cv({}, data, 2, folds=KFold(4)))
        with pytest.raises(lb.InvalidArgumentError, match="nfold is 5, but folds has 4"):
            lb.cv({}, data, 2, 5, folds=KFold(4))


@pytest.mark.parametrize(
    ("first", "then", "bins"),
    [
        ({"tree_method": "exact"}, "hist", 256),
        ({"max_bin": 65535}, "hist", 65535),
        ({}, "exact", 65535),
        ({"max_bin": 8}, "exact", 8),
    ],
)
def test_a_new_tree_method_holds_in_training_on(X, y, first, then, bins):
    with lb.Dataset(X, y) as data:
        model = lb.train(first, data, 2)
        given, meant = (
            lb.train(params, data, 2, xgb_model=model).predict(X)
            for params in ({"tree_method": then}, {"max_bin": bins})
        )
        with lb.Booster(first, data) as stepped:
            for params in {}, {}, {"tree_method": then}, {}:
                stepped.set_param(params)
                stepped.update()
    np.testing.assert_array_equal(given, meant)
    np.testing.assert_array_equal(stepped.predict(X), meant)


@pytest.mark.parametrize("alpha", [0.5, 0.8])
@pytest.mark.parametrize("penalty", [3, 20, 70, 400])
@pytest.mark.parametrize("centre", [-1, 1])
def test_reg_alpha_shrinks_a_quantile_leaf_to_the_least_penalised_loss(rng, alpha, penalty, centre):
    y, weight = rng.normal(centre, size=200), rng.integers(1, 4, size=200)
    absolute = alpha == 0.5
    loss = {"objective": "reg:quantileerror", "quantile_alpha": alpha}
    params = {"objective": "reg:absoluteerror"} if absolute else loss
    model = lb.LeanBoostRegressor(
        n_estimators=1, learning_rate=1, base_score=0, reg_alpha=penalty, **params
    )
    X = np.zeros((200, 1))
    leaf = model.fit(X, y, sample_weight=weight).predict(X[:1]).item()

    values = np.sort(np.r_[y, 0])
    errors = y - values[:, None]
    losses = np.maximum(alpha * errors, (alpha - 1) * errors) @ weight * (2 if absolute else 1)
    best = np.argmin(losses + penalty * np.abs(values))
    assert leaf == 0 if values[best] == 0 else values[best - 1] <= leaf <= values[best + 1]
