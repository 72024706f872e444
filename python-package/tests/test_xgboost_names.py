import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone

import leanboost as lb
import leanboost.xgboost as xgb


def test_xgboosts_round_counts_hold(X, y):
    assert xgb.train({}, xgb.DMatrix(X, y)).num_boosted_rounds() == 10
    assert len(xgb.cv({}, xgb.DMatrix(X, y))) == 10
    model = clone(xgb.XGBRegressor(max_depth=2, eta=0.1)).fit(X, y)
    same = lb.LeanBoostRegressor(n_estimators=100, max_depth=2, learning_rate=0.1).fit(X, y)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), same.predict(X))
    forest = xgb.XGBRFClassifier(n_estimators=7).fit(X, y > 0)
    assert (forest.get_booster().num_boosted_rounds(), forest.apply(X).shape[1]) == (1, 7)


@pytest.mark.parametrize("rows", [60, 150_000])
@pytest.mark.parametrize("density", [0.03, 0.7])
def test_absent_cells_are_missing_and_stored_zeros_are_not(rng, device, rows, density):
    rows = min(rows, 600) if device == "cuda" else rows
    cells = np.column_stack([rng.integers(k, size=rows) - k // 3 for k in (2, 3, 900)]) * 1.0
    stored = rng.random(cells.shape) < density
    y = np.where(stored, cells == 0, -1).sum(axis=1)
    sparse = scipy.sparse.coo_array((cells[stored], np.nonzero(stored)), cells.shape)
    dense = np.where(stored, cells, np.nan)
    options = {"n_estimators": 5, "device": device}
    models = [
        xgb.XGBRegressor(**options).fit(X, y) for X in (sparse.tocsr(), sparse.tocsc(), dense)
    ]
    assert len({bytes(model.get_booster().save_raw("lbm")) for model in models}) == 1
    assert np.array_equal(models[0].predict(sparse), models[0].predict(dense))
    plain = lb.LeanBoostRegressor(**options).fit(dense, y)
    assert models[0].score(sparse, y) > plain.score(dense, y) - 0.02


@pytest.mark.parametrize("name", ["model.json", "model.ubj"])
@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "multi:softprob"])
def test_files_are_xgboosts_and_come_back_exactly(X, classes, tmp_path, name, objective):
    theirs = pytest.importorskip("xgboost")
    frame = pd.DataFrame({"x": X[:, 0], "c": pd.Categorical(np.where(X[:, 1] > 0, "é", "b"))})
    many = objective == "multi:softprob"
    params = {"objective": objective} | ({"num_class": 3} if many else {})
    y, path = classes if many else classes > 0, tmp_path / name
    model = xgb.train(params, xgb.DMatrix(frame, y))
    model.set_attr(note="kept")
    model.save_model(path)
    expected = model.predict(frame)
    for again in xgb.Booster(model_file=path), lb.Booster(model_file=path.read_bytes()):
        assert np.array_equal(again.predict(frame), expected)
        assert again.attributes() == {"note": "kept"}
    other = theirs.Booster(model_file=path)
    np.testing.assert_allclose(other.inplace_predict(frame), expected, atol=1e-5)
    other = theirs.train(params, theirs.DMatrix(frame, y, enable_categorical=True))
    other.save_model(path)
    np.testing.assert_allclose(
        lb.Booster(model_file=path).predict(frame), other.inplace_predict(frame), atol=1e-5
    )


def test_a_damaged_ubjson_file_is_refused(X, y):
    raw = xgb.train({"max_depth": 1}, xgb.DMatrix(X, y), 1).save_raw()
    for length in range(2, len(raw), 7):
        with pytest.raises(lb.ModelFormatError):
            xgb.Booster(model_file=raw[:length])


class Batches(xgb.DataIter):
    def __init__(self, X, y):
        super().__init__(cache_prefix="unused")
        self.X, self.y, self.at = X, y, 0

    def reset(self):
        self.at = 0

    def next(self, input_data):
        rows = slice(self.at, self.at + 70)
        self.at += 70
        if len(self.y[rows]):
            input_data(data=self.X[rows], label=self.y[rows], base_margin=self.y[rows] / 2)
        return len(self.y[rows]) > 0


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, pd.DataFrame])
def test_batches_and_saved_matrices_train_the_same_model(X, y, tmp_path, kind):
    whole = xgb.DMatrix(kind(X), y, base_margin=y / 2)
    whole.save_binary(tmp_path / "data")
    expected = xgb.train({}, whole).predict(whole)
    for data in xgb.QuantileDMatrix(Batches(kind(X), y)), xgb.DMatrix(tmp_path / "data"):
        assert np.array_equal(xgb.train({}, data).predict(data), expected)


def test_text_files_are_read(tmp_path):
    (tmp_path / "a").write_text("1 qid:1 0:2 2:0\n0 qid:1 1:5\n")
    data = xgb.DMatrix(f"{tmp_path}/a?format=libsvm")
    assert (data.num_col(), data.get_data().nnz, list(data.get_group())) == (3, 3, [2])
    (tmp_path / "b").write_bytes(b"\xef\xbb\xbf1,,3\r\n0,5,6\r\n")
    data = xgb.DMatrix(f"{tmp_path}/b?format=csv&label_column=0")
    assert np.array_equal(data.get_data(), [[np.nan, 3], [5, 6]], equal_nan=True)
    assert list(data.get_label()) == [1, 0]


def test_feature_maps_limits_and_configs(X, y, tmp_path):
    data = xgb.DMatrix(X, y)
    model = xgb.train({"max_depth": 2, "interaction_constraints": [[0, 1]]}, data)
    (tmp_path / "map").write_text("0\tfirst one\tq\n")
    assert model.get_dump(tmp_path / "map")[0].startswith("0:[first one<")
    assert np.array_equal(model.predict(data, ntree_limit=3), model[:3].predict(data))
    assert model.get_split_value_histogram("f0")["Count"].sum() == model.get_fscore()["f0"]
    config = model.save_config()
    assert json.loads(config)["learner"]["objective"]["name"] == "reg:squarederror"
    other = xgb.Booster(cache=[data])
    other.load_config(config)
    other.update(data, 0)
    assert other.reset().get_dump() == model.get_dump()[:1]
    with xgb.config_context(verbosity=0):
        assert xgb.get_config()["verbosity"] == 0
    assert xgb.get_config()["verbosity"] == 1


def test_a_stray_name_warns_but_a_slip_or_gblinear_is_an_error(X, y):
    with pytest.warns(UserWarning, match="comment"):
        xgb.train({"comment": "first try"}, xgb.DMatrix(X, y))
    for params, cause in [({"max_dpeth": 2}, "max_depth"), ({"booster": "gblinear"}, "gblinear")]:
        with pytest.raises(lb.InvalidArgumentError, match=cause):
            xgb.XGBRegressor(**params).fit(X, y)


def test_each_fold_can_be_preprocessed(X, y):
    def shifted(train, test, params):
        test.set_label(test.get_label() + 100)
        return train, test, params

    scores = xgb.cv({}, xgb.DMatrix(X, y), 3, fpreproc=shifted).iloc[-1]
    assert scores["train-rmse-mean"] < 2
    assert scores["test-rmse-mean"] == pytest.approx(100, abs=1)


def test_exact_splits_between_any_two_values():
    X = np.arange(3000.0)[:, None]
    model = xgb.XGBRegressor(n_estimators=1, tree_method="exact").fit(X, X[:, 0] > 1234)
    assert model.predict([[1234]]) < model.predict([[1235]])


def test_a_custom_objective_of_several_targets_is_scored_by_rmse(X):
    data, log = xgb.DMatrix(X, X[:, :2]), {}

    def squared(margins, rows):
        return margins - rows.get_label(), np.ones_like(margins)

    model = xgb.train({"num_target": 2}, data, 3, [(data, "own")], obj=squared, evals_result=log)
    error = np.sqrt(np.mean((model.predict(X) - X[:, :2]) ** 2))
    assert log["own"]["rmse"][-1] == pytest.approx(error)


def test_a_subclass_keeps_its_parameters(X, y):
    class Shrunk(xgb.XGBRegressor):
        def __init__(self, factor=1.0, **params):
            super().__init__(**params)
            self.factor = factor

    model = clone(Shrunk(factor=0.5, max_depth=2, n_estimators=2)).set_params(factor=0.1).fit(X, y)
    assert (model.factor, model.get_booster().params["max_depth"]) == (0.1, 2)


def test_categories_have_no_order_and_a_series_is_a_column(rng):
    codes = rng.integers(0, 9, 200)
    plain = pd.Series(pd.Categorical(codes), name="k")
    models = [
        xgb.XGBRegressor(n_estimators=2).fit(x, codes % 2) for x in (plain, plain.cat.as_ordered())
    ]
    assert models[0].get_booster().save_raw() == models[1].get_booster().save_raw()
    assert models[0].predict(plain).shape == (200,)


def test_a_saved_matrix_keeps_its_bins(X, y, tmp_path):
    data = xgb.DMatrix(X, y, max_bin=4)
    data.save_binary(tmp_path / "rows")
    again = xgb.DMatrix(tmp_path / "rows")
    assert xgb.train({}, again).save_raw() == xgb.train({}, data).save_raw()


def test_weights_that_wait_for_groups_are_not_ignored(X, y):
    data = xgb.DMatrix(X, y)
    data.set_weight([1, 2])
    with pytest.raises(lb.InvalidArgumentError, match="call set_group"):
        xgb.train({}, data)


def test_a_model_that_xgboost_cannot_hold_is_saved_whole(X, y, tmp_path):
    labels = np.where(y > 0, "up", "down")
    model = xgb.XGBClassifier(n_estimators=2).fit(X, labels)
    model.save_model(tmp_path / "model.bin")
    again = xgb.XGBClassifier()
    again.load_model(tmp_path / "model.bin")
    assert list(again.predict(X)) == list(model.predict(X))
    xgb.XGBClassifier(n_estimators=2).fit(X, y > 0).save_model(tmp_path / "model.json")


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "rank:ndcg", "ndcg_exp_gain": False, "lambdarank_num_pair_per_sample": 3},
        {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"},
        {"objective": "rank:pairwise", "lambdarank_num_pair_per_sample": 0},
        {"objective": "rank:ndcg", "lambdarank_normalization": False},
        {"objective": "rank:ndcg", "lambdarank_score_normalization": False},
        {"objective": "count:poisson", "max_delta_step": 0.125},
    ],
)
def test_an_objective_keeps_its_parameters_through_xgboost_itself(X, y, params):
    peer = pytest.importorskip("xgboost")
    group = [len(y)] if params["objective"].startswith("rank") else None
    data = xgb.DMatrix(X, np.abs(y).round().clip(0, 5), group=group)
    model = xgb.train(params, data, 2)
    back = xgb.Booster(model_file=peer.Booster(model_file=model.save_raw()).save_raw())
    went_on = [xgb.train({}, data, 2, xgb_model=each).predict(data) for each in (model, back)]
    np.testing.assert_allclose(*went_on, atol=1e-4)


@pytest.mark.parametrize("labels", [["no", "sí"], [False, True], [1, 2], list("abcdefghijkl")])
def test_class_labels_come_back_from_xgboosts_format(X, labels, tmp_path):
    model = xgb.XGBClassifier(n_estimators=2).fit(X, np.resize(labels, len(X)))
    model.save_model(tmp_path / "model.json")
    back = xgb.XGBClassifier()
    back.load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(back.classes_, labels, strict=True)
    assert np.array_equal(back.predict(X), model.predict(X))
    assert not any("classes" in name for name in back.get_booster().attributes())


def test_numpys_booleans_serve_as_pythons_do(X, y):
    def fit(no, yes):
        model = xgb.XGBClassifier(n_estimators=2, class_weight={no: 1, yes: 3})
        return model.fit(X, y > 0).predict_proba(X)

    assert np.array_equal(fit(np.False_, np.True_), fit(False, True))


def test_a_rankers_metric_is_the_mean_over_its_queries(X, y):
    def rows_seen(labels, scores):
        return len(labels)

    group, labels = [100, len(y) - 100], (y > 0).astype(int)
    model = xgb.XGBRanker(n_estimators=1, eval_metric=rows_seen)
    model.fit(X, labels, group=group, eval_set=[(X, labels)], eval_group=[group], verbose=False)
    assert model.evals_result()["validation_0"]["rows_seen"] == [len(y) / 2]


def test_a_custom_objective_with_num_class_predicts_classes(X):
    def softmax(margins, data):
        p = np.exp(margins) / np.exp(margins).sum(axis=1, keepdims=True)
        return p - np.eye(3)[data.get_label().astype(int)], 2 * p * (1 - p)

    classes = np.digitize(X[:, 0], [-0.5, 0.5])
    data = xgb.DMatrix(X, classes)
    assert np.mean(xgb.train({"num_class": 3}, data, 3, obj=softmax).predict(data) == classes) > 0.9


@pytest.mark.parametrize("params", [{"class_weight": {1: 5}}, {"early_stopping_rounds": 2}])
def test_fpreproc_refuses_what_its_folds_would_lose(X, params):
    data = xgb.DMatrix(X, X[:, 0] > 0)
    with pytest.raises(ValueError, match="fpreproc cannot be combined"):
        xgb.cv({"objective": "binary:logistic", **params}, data, 2, fpreproc=lambda *all: all)


def test_fpreproc_is_too_late_for_has_time(X, y):
    with pytest.raises(ValueError, match="cannot set has_time"):
        xgb.cv({}, xgb.DMatrix(X, y), 2, fpreproc=lambda a, b, _: (a, b, {"has_time": True}))


def test_fpreproc_keeps_copies_of_a_row_together(X, y):
    shared = []

    def note(train, test, params):
        shared.append(set(train.get_label()) & set(test.get_label()))
        return train, test, params

    xgb.cv({}, xgb.DMatrix(np.tile(X, (3, 1)), np.tile(y, 3)), 1, fpreproc=note)
    assert shared == [set()] * 3


def test_a_saved_matrix_keeps_types_that_were_left_open(X, y, tmp_path):
    xgb.DMatrix(X[:, :2].round(), y, feature_types=[None, "c"]).save_binary(tmp_path / "rows.bin")
    assert xgb.DMatrix(tmp_path / "rows.bin").feature_types[1] == "c"


@pytest.mark.parametrize("first", [0, 1])
def test_a_matrix_of_codes_is_never_read_as_other_labels(first, tmp_path):
    codes = np.arange(240) % 12
    frame = pd.DataFrame({"month": pd.Categorical(codes + first)})
    model = xgb.XGBRegressor(n_estimators=3).fit(frame, codes % 5)
    model.save_model(tmp_path / "model.json")
    loaded = xgb.XGBRegressor()
    loaded.load_model(tmp_path / "model.json")
    for each in model, loaded:
        assert np.allclose(each.predict(frame), model.predict(frame))
        if first == 0:
            assert np.allclose(each.predict(codes[:, None]), model.predict(frame))
        else:
            with pytest.raises(ValueError, match="labels or their codes"):
                each.predict(codes[:, None])


def test_stratified_folds_keep_copies_together():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(200, 5)), (4, 1)), np.tile(rng.integers(2, size=200), 4)
    params = {"objective": "binary:logistic", "eval_metric": "auc"}
    with xgb.DMatrix(X, y) as data:
        assert xgb.cv(params, data, 20, stratified=True)["test-auc-mean"].iloc[-1] < 0.65


def test_a_classifiers_parameters_name_the_objective_that_it_used(X):
    model = xgb.XGBClassifier(n_estimators=1).fit(X, np.arange(len(X)) % 3)
    assert model.get_xgb_params()["objective"] == "multi:softprob"
