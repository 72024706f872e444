import json
import pickle

import lightgbm as lgb
import numpy as np
import onnxmltools
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
import shap
import treelite
import xgboost as xgb
from matplotlib import pyplot

import leanboost as lb
from leanboost.xgboost import XGBRegressor

ROWS = 400
TOWNS = ["Ulm", "Bonn", "Aue", "Kiel", "Jena", "Hof", "Trier", "Gera"]
OBJECTIVES = {
    "reg:squarederror": "real",
    "reg:squaredlogerror": "positive",
    "reg:absoluteerror": "real",
    "reg:pseudohubererror": "real",
    "reg:quantileerror": "real",
    "reg:logistic": "binary",
    "binary:logistic": "binary",
    "binary:logitraw": "binary",
    "binary:hinge": "binary",
    "multi:softprob": "class",
    "multi:softmax": "class",
    "count:poisson": "positive",
    "reg:gamma": "positive",
    "reg:tweedie": "positive",
    "survival:cox": "positive",
    "survival:aft": "positive",
    "rank:pairwise": "class",
    "rank:ndcg": "class",
    "rank:map": "binary",
}
CASES = [({"objective": name}, label) for name, label in OBJECTIVES.items()] + [
    ({"rate_drop": 0.5}, "real"),
    ({"objective": "multi:softprob", "num_parallel_tree": 2, "subsample": 0.7}, "class"),
    ({}, "pair"),
    ({"objective": "binary:logistic", "base_score": 0.9999, "min_child_weight": 0}, "binary"),
    ({"gamma": 1e9}, "real"),
]


@pytest.fixture
def frame(rng):
    numbers = rng.normal(size=(ROWS, 3)).astype(np.float32)
    numbers[:, 1] = numbers[:, 1].round()
    numbers[:, :2][rng.random((ROWS, 2)) < 0.15] = np.nan
    frame = pd.DataFrame(numbers, columns=["a", "b", "c"])
    frame["town"] = pd.Categorical.from_codes(rng.integers(-1, 8, ROWS), TOWNS)
    frame["size"] = pd.Categorical.from_codes(rng.integers(0, 3, ROWS), [2, 7, 10])
    return frame


@pytest.fixture
def labels(frame, rng):
    real = frame.a.fillna(3) + frame.b.fillna(-1) + frame.c + frame.town.cat.codes % 3
    real = (real + (frame["size"] == 7) + rng.normal(size=ROWS) / 4).to_numpy(float)
    return {
        "real": real,
        "positive": np.exp(real / 3),
        "binary": (real > 1).astype(int),
        "class": np.digitize(real, [0, 2]),
        "pair": np.column_stack([real, 5 - real**2]),
    }


def agree(ours, theirs):
    """To a relative 1e-5, or near zero to 1e-6 of the largest."""
    assert np.shape(ours) == np.shape(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6 * np.abs(theirs).max())


def run(library, params, X, y, rounds=5):
    params, info = {"max_depth": 4, "nthread": 1} | params, {"label": y}
    objective = params.get("objective", "")
    if objective.startswith("multi:"):
        params["num_class"] = 3
    elif objective.startswith("rank:"):
        info["qid"] = np.arange(len(y)) // 20
    elif objective == "survival:aft":
        info = {"label_lower_bound": y, "label_upper_bound": y}
    elif objective == "reg:quantileerror":
        params.setdefault("quantile_alpha", 0.3)
    if library is xgb:
        return xgb.train(params, xgb.DMatrix(X, enable_categorical=True, nthread=1, **info), rounds)
    with lb.Dataset(X, **info) as dataset:
        return lb.train(params, dataset, rounds)


def run_lightgbm(params, X, y, **info):
    quiet = {"verbose": -1, "num_threads": 1, "num_leaves": 12, "min_data_per_group": 5}
    return lgb.train(quiet | {"min_data_in_leaf": 5} | params, lgb.Dataset(X, y, **info), 5)


def exported(model, **options):
    return xgb.Booster({"nthread": 1}, model_file=lb.to_xgboost(model, **options))


def predict(booster, X, **options):
    return booster.predict(xgb.DMatrix(X, enable_categorical=True, nthread=1), **options)


def on_the_edges(model, dtype):
    """Rows of the thresholds and their neighbours, zeros, the extremes and NaN."""
    cuts = model.trees_to_dataframe().Split.dropna().to_numpy()
    cuts = np.append(cuts[np.isfinite(cuts)], [0, 1e-35, -1e-35])
    near = np.concatenate([cuts, cuts.astype(np.float32)]).astype(dtype)
    largest = np.finfo(np.float32).max
    cells = [near, np.nextafter(near, 9), np.nextafter(near, -9), [np.nan, largest, -largest] * 9]
    return np.random.default_rng(1).choice(np.concatenate(cells), (4000, 3)).astype(dtype)


@pytest.mark.parametrize(("params", "label"), CASES, ids=str)
def test_each_model_moves_both_ways(frame, labels, params, label):
    theirs = run(xgb, params, frame, labels[label])
    imported = pickle.loads(pickle.dumps(lb.from_xgboost(theirs)))
    agree(imported.predict(frame), predict(theirs, frame))
    ours = run(lb, params, frame, labels[label])
    agree(ours.predict(frame), predict(exported(ours), frame))
    agree(ours.predict(frame), lb.from_xgboost(lb.to_xgboost(ours)).predict(frame))


@pytest.mark.parametrize(
    ("params", "label"),
    [
        *(({"objective": name}, "real") for name in ["l2", "l1", "huber", "fair", "quantile"]),
        *(({"objective": name}, "positive") for name in ["poisson", "gamma", "tweedie", "mape"]),
        ({"objective": "binary", "sigmoid": 1.7}, "binary"),
        ({"objective": "cross_entropy"}, "binary"),
        ({"objective": "multiclass", "num_class": 3}, "class"),
        ({"objective": "multiclassova", "num_class": 3, "sigmoid": 0.6}, "class"),
        ({"objective": "lambdarank"}, "class"),
        ({"objective": "rank_xendcg"}, "class"),
        ({"objective": lambda margins, data: (margins - data.label, np.ones(ROWS))}, "real"),
        ({"boosting": "dart", "skip_drop": 0, "drop_rate": 0.5}, "real"),
        ({"boosting": "rf", "objective": "binary", "feature_fraction": 0.6}, "binary"),
        ({"zero_as_missing": True}, "real"),
        ({"min_gain_to_split": 1e9}, "real"),
    ],
)
def test_each_lightgbm_model_is_imported(frame, labels, params, label):
    theirs = run_lightgbm(params, frame, labels[label], group=[20] * 20)
    unseen = frame.assign(town=frame.town.cat.rename_categories({"Ulm": "Rom"}))
    for source in (theirs, theirs.model_to_string().encode()):
        ours = pickle.loads(pickle.dumps(lb.from_lightgbm(source)))
        for rows in (frame, unseen):
            agree(ours.predict(rows), theirs.predict(rows))


@pytest.mark.parametrize("classes", [["a", "b", "c"], [5, 7]])
def test_one_against_the_rest_predicts_a_class(frame, labels, classes):
    y = np.array(classes)[labels["class"].astype(int) % len(classes)]
    theirs = lgb.LGBMClassifier(
        n_estimators=5, objective="multiclassova", num_class=len(classes), verbose=-1
    ).fit(frame, y)
    ours = lb.LeanBoostClassifier()
    ours.load_model(lb.from_lightgbm(theirs).save_raw())
    chances = theirs.booster_.predict(frame)
    agree(ours.predict_proba(frame), chances)
    assert np.array_equal(ours.predict(frame), theirs.classes_[chances.argmax(axis=1)])
    with pytest.raises(lb.InvalidArgumentError, match="multiclassova"):
        lb.train({}, lb.Dataset(frame, y[:, None] == classes), 1, xgb_model=ours)
    with pytest.raises(lb.InvalidArgumentError, match="a sigmoid for each class"):
        lb.to_xgboost(ours)


def test_times_do_not_cross_in_an_unknown_unit():
    days, y = np.arange(100.0)[:, None], np.arange(100.0)
    dates = days.astype("M8[D]")
    for table in (dates, pd.DataFrame({"day": dates.ravel().tolist()})):
        loaded = lb.Booster(model_file=run(lb, {}, table, y).save_raw())
        with pytest.raises(lb.InvalidArgumentError, match="in seconds"):
            lb.to_xgboost(loaded)
    for ours in (
        lb.from_lightgbm(run_lightgbm({}, days, y)),
        lb.from_xgboost(run(xgb, {}, days, y)),
    ):
        loaded = lb.Booster(model_file=ours.save_raw())
        assert np.array_equal(loaded.predict(days.astype("M8[s]")), ours.predict(days))
        with pytest.raises(lb.InvalidArgumentError, match="what unit"):
            loaded.predict(dates)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_on_a_threshold_go_the_same_way(frame, labels, dtype):
    X = frame[["a", "b", "c"]].to_numpy()
    y = labels["real"] + 9 * np.isnan(X[:, 0]) - 9 * np.isnan(X[:, 1])
    theirs = run(xgb, {}, X, y)
    rows = on_the_edges(ours := lb.from_xgboost(theirs), dtype)
    agree(ours.predict(rows), predict(theirs, rows))
    for params in ({}, {"zero_as_missing": True}, {"use_missing": False}):
        theirs = run_lightgbm(params, X, y)
        rows = on_the_edges(ours := lb.from_lightgbm(theirs), dtype)
        if params.get("zero_as_missing"):
            rows[np.abs(rows) < 1e-30] = 0
        rows[:50, 0], rows[25:75, 1] = np.inf, -np.inf
        agree(ours.predict(rows), theirs.predict(rows))
    for ours in (run(lb, {}, X.astype(dtype), y), lb.from_lightgbm(run_lightgbm({}, X, y))):
        assert np.isinf(ours.trees_to_dataframe().Split).any()
        rows = on_the_edges(ours, np.float32)
        agree(ours.predict(rows), predict(exported(ours, sparse=False), rows))


def test_contributions_agree(frame, labels):
    theirs = run(xgb, {"objective": "multi:softprob"}, frame, labels["class"])
    ours = run(lb, {"objective": "multi:softprob"}, frame, labels["class"])
    for one, other in [(lb.from_xgboost(theirs), theirs), (ours, exported(ours))]:
        agree(one.predict(frame, pred_contribs=True), predict(other, frame, pred_contribs=True))
    theirs = run_lightgbm({"objective": "binary"}, frame, labels["binary"])
    ours = lb.from_lightgbm(theirs)
    agree(ours.predict(frame, pred_contribs=True), theirs.predict(frame, pred_contrib=True))


@pytest.mark.parametrize(
    "params",
    [{}, {"target_statistics": 3}, {"max_categories": 4}, {"grow_policy": "symmetric"}],
    ids=str,
)
def test_exported_codes_follow_the_levels(frame, labels, params):
    ours = run(lb, params, frame, labels["real"], rounds=20)
    levels = lb.xgboost_levels(ours)
    assert levels["size"] == [str(number) for number in range(11)]
    frame["town"] = frame.town.cat.rename_categories({"Ulm": "Rom"})
    frame["size"] = frame["size"].cat.rename_categories({2: 3})
    towns = [*levels["town"], "Rom"]
    codes = frame.assign(town=frame.town.astype(object).map({t: i for i, t in enumerate(towns)}))
    agree(ours.predict(frame), exported(ours).inplace_predict(codes.to_numpy(np.float32)))


def test_columns_of_codes_and_given_levels(frame, labels):
    X = frame.assign(town=frame.town.cat.codes.replace(-1, np.nan)).to_numpy(np.float32)
    types = ["q", "q", "q", "c", "c"]
    theirs = xgb.XGBRegressor(n_estimators=5, feature_types=types, enable_categorical=True)
    theirs.set_params(n_jobs=1).fit(X, labels["real"])
    other = run_lightgbm({}, X, labels["real"], categorical_feature=[3, 4])
    unseen = X + np.float32([0, 0, 0, 3, 100])
    for model, read in [(theirs, lb.from_xgboost), (other, lb.from_lightgbm)]:
        for rows in (X, unseen):
            agree(read(model).predict(rows), model.predict(rows))
        agree(read(model, levels={3: TOWNS}).predict(frame), model.predict(X))
    theirs.get_booster().feature_names = list(frame)
    with pytest.warns(UserWarning, match="no labels for column 'town'"):
        lb.from_xgboost(theirs)

    frame["town"] = frame.town.cat.as_ordered()  # which LightGBM splits as numbers
    theirs = run_lightgbm({}, frame, labels["real"])
    with pytest.raises(lb.InvalidArgumentError, match="2 lists of labels for 1 categorical"):
        lb.from_lightgbm(theirs)
    ours = lb.from_lightgbm(theirs, levels={"town": TOWNS, "size": [2, 7, 10]})
    agree(ours.predict(frame), theirs.predict(frame))


def test_estimators_and_files(frame, labels, tmp_path):
    X, y = frame[["a", "b", "c"]], labels["class"]
    theirs = xgb.XGBClassifier(early_stopping_rounds=3, learning_rate=1, missing=0, n_jobs=1)
    theirs.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], verbose=False)
    ours = lb.LeanBoostClassifier()
    ours.load_model(lb.from_xgboost(theirs))
    agree(ours.predict_proba(X), theirs.predict_proba(X))
    for name in ("model.json", "model.ubj"):
        theirs.save_model(tmp_path / name)
        whole = lb.from_xgboost(tmp_path / name, missing=0)
        assert whole.num_boosted_rounds() == theirs.best_iteration + 4
        agree(whole.predict(X), theirs.get_booster().inplace_predict(X, missing=0))

    y = np.array(["low", "mid", "high"])[y]
    frame["one"] = pd.Categorical(["same"] * ROWS)
    theirs = lgb.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(frame, y)
    ours.load_model(lb.from_lightgbm(theirs))
    np.testing.assert_array_equal(ours.predict(frame), theirs.predict(frame))
    theirs.booster_.save_model(tmp_path / "model.txt")
    agree(lb.from_lightgbm(tmp_path / "model.txt").predict(frame), theirs.predict_proba(frame))


def test_training_goes_on_from_an_imported_model(frame, labels):
    y = labels["real"]
    starts = lb.from_xgboost(run(xgb, {}, frame, y)), lb.from_lightgbm(run_lightgbm({}, frame, y))
    for start in starts:
        more = lb.LeanBoostRegressor(n_estimators=20).fit(frame, y, xgb_model=start)
        np.testing.assert_array_equal(
            more.predict(frame, iteration_range=(0, 5)), start.predict(frame)
        )
        assert np.std(more.predict(frame) - y) < np.std(start.predict(frame) - y) / 2


@pytest.mark.cuda
@pytest.mark.parametrize("source", ["xgboost", "lightgbm"])
def test_an_imported_model_is_the_same_on_a_gpu(frame, labels, source):
    if source == "xgboost":
        model = lb.from_xgboost(run(xgb, {}, frame, labels["real"]))
    else:
        model = lb.from_lightgbm(run_lightgbm({}, frame, labels["real"]))
    for output in ("output_margin", "pred_contribs"):
        cpu, gpu = (model.predict(frame, device=on, **{output: True}) for on in ("cpu", "cuda"))
        np.testing.assert_array_equal(gpu, cpu)
    with lb.Dataset(frame, labels["real"]) as dataset:
        cpu, gpu = (lb.train({"device": on}, dataset, 2, xgb_model=model) for on in ("cpu", "cuda"))
    assert cpu.num_boosted_rounds() == 7
    assert gpu.save_raw() == cpu.save_raw()


def test_unusual_models_move(frame, labels):
    y = labels["real"]
    theirs = run(xgb, {"objective": "reg:quantileerror", "quantile_alpha": [0.5, 0.55]}, frame, y)
    agree(lb.from_xgboost(theirs).predict(frame), predict(theirs, frame))
    empty = run(lb, {}, frame, labels["pair"], rounds=0)
    custom = lb.LeanBoostRegressor(n_estimators=3, objective=lambda y, p: (p - y, np.ones(ROWS)))
    for ours in (empty, custom.fit(frame, y)):
        agree(ours.predict(frame), predict(exported(ours), frame))


def as_from_3_2(booster):
    return json.dumps(json.loads(booster.save_raw("json")) | {"version": [3, 2, 0]}).encode()


def test_quantiles_of_older_versions_stay_unsorted(frame, labels):
    params = {"objective": "reg:quantileerror", "quantile_alpha": [0.5, 0.55]}
    theirs = run(xgb, params, frame, labels["real"])
    margins = predict(theirs, frame, output_margin=True)
    assert (margins[:, 0] > margins[:, 1]).any()
    agree(lb.from_xgboost(as_from_3_2(theirs)).predict(frame), margins)


def test_labels_beyond_ascii_move_unless_an_older_version_stored_them(frame, labels):
    frame["town"] = frame.town.cat.rename_categories({"Ulm": "Köln", "Aue": "梅"})
    theirs, ours = (run(library, {}, frame, labels["real"]) for library in (xgb, lb))
    agree(lb.from_xgboost(theirs).predict(frame), predict(theirs, frame))
    agree(ours.predict(frame), predict(exported(ours), frame))
    agree(ours.predict(frame), lb.from_xgboost(lb.to_xgboost(ours)).predict(frame))
    with pytest.raises(lb.InvalidArgumentError, match="not all ASCII"):
        lb.from_xgboost(as_from_3_2(theirs))


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_an_xgboost_model_reads_absent_cells_as_missing(rng, layout):
    X = scipy.sparse.random(ROWS, 4, 0.6, format=layout, random_state=0, dtype=np.float32)
    X.data = (X.data * 4).round() - 2  # with stored zeros, which are not missing
    dense = X.toarray()
    y = 5 * (dense[:, 0] != 0) + 4 * dense[:, 1]
    theirs = run(xgb, {}, X, y)
    ours = pickle.loads(pickle.dumps(lb.from_xgboost(theirs)))
    for rows in (X, X[:1], dense):
        agree(ours.predict(rows), predict(theirs, rows))
        agree(predict(exported(ours), rows), predict(theirs, rows))
    agree(ours.predict(X, pred_contribs=True), predict(theirs, X, pred_contribs=True))
    marked = np.full(X.shape, np.nan)
    marked[X.tocoo().coords] = X.tocoo().data
    more = [lb.train({}, lb.Dataset(rows, y), 3, xgb_model=ours) for rows in (X, marked)]
    assert more[0].save_raw() == more[1].save_raw()


def test_an_export_for_sparse_input_reads_absent_cells_as_zero(rng):
    dense = rng.integers(-1, 4, (ROWS, 3)).astype(np.float32)
    dense[:, 2] += 1
    y = dense[:, 0] + 3 * (dense[:, 1] == 0) + dense[:, 2] % 2
    with lb.Dataset(dense, y, feature_types=["q", "q", "c"]) as dataset:
        ours = lb.train({}, dataset, 5)
    theirs = xgb.Booster(model_file=lb.to_xgboost(ours, sparse=True))
    for rows in (scipy.sparse.csr_matrix(dense), dense):
        agree(ours.predict(rows), theirs.inplace_predict(rows))


@pytest.mark.parametrize(
    ("params", "label"),
    [
        ({"objective": "multi:softprob"}, "class"),
        ({}, "pair"),
        ({"objective": "binary:logistic", "base_score": 0.98}, "binary"),
        ({"objective": "binary:logistic", "base_score": 1e-5}, "binary"),
        ({"objective": "count:poisson", "base_score": 1e7}, "positive"),
    ],
    ids=str,
)
def test_a_base_margin_replaces_the_intercept_on_both_sides(frame, labels, rng, params, label):
    X = frame[["a", "b", "c"]]
    ours, theirs = (run(library, params, X, labels[label]) for library in (lb, xgb))
    for one, other in [(ours, exported(ours)), (lb.from_xgboost(theirs), theirs)]:
        margin = rng.normal(size=one.predict(X, output_margin=True).shape)
        agree(
            one.predict(X, output_margin=True, base_margin=margin),
            other.inplace_predict(X, predict_type="margin", base_margin=margin),
        )


def test_an_extreme_base_score_is_read_as_xgboost_reads_it(frame, labels):
    params = {"objective": "binary:logistic", "base_score": 1e-9}
    theirs = run(xgb, params, frame, labels["binary"])
    margins = lb.from_xgboost(theirs).predict(frame, output_margin=True)
    agree(margins, predict(theirs, frame, output_margin=True))
    with pytest.raises(lb.InvalidArgumentError, match="base_score cannot hold"):
        lb.to_xgboost(run(lb, params, frame, labels["binary"]))


@pytest.mark.parametrize(("first", "step"), [(0, 0.1), (37, 0.01), (1.7e9, 1800), (-5, 1 / 3)])
def test_an_export_agrees_on_doubles_that_tie_with_a_threshold(rng, first, step):
    grid = (first + step * np.arange(200)).round(9)[:, None]
    ours = run(lb, {"max_depth": 8}, grid[::2], rng.normal(size=100), rounds=20)
    for rows in (grid, grid.astype(np.float32)):
        agree(ours.predict(rows), predict(exported(ours), rows))


@pytest.mark.parametrize(("first", "step"), [(1.7e9, 1), (2**25, 1), (1000, 1e-6)])
def test_splits_that_floats_cannot_make_are_refused(rng, first, step):
    frame = pd.DataFrame({"when": first + step * np.arange(200)})
    with pytest.raises(lb.InvalidArgumentError, match=r"'when' is split .* cannot tell apart"):
        lb.to_xgboost(run(lb, {}, frame, rng.normal(size=200)))


def test_a_matrix_of_levels_that_are_not_codes_is_exported_only_for_codes(rng):
    codes = rng.integers(0, 3, (ROWS, 1))
    with lb.Dataset(codes - 1, codes[:, 0] % 2, feature_types=["c"]) as dataset:
        ours = lb.train({}, dataset, 3)
    with pytest.raises(lb.InvalidArgumentError, match="not whole numbers from 0"):
        lb.to_xgboost(ours)
    assert lb.xgboost_levels(ours) == {"f0": ["-1", "0", "1"]}
    theirs = xgb.Booster(model_file=lb.to_xgboost(ours, labels=False))
    agree(ours.predict(codes - 1), theirs.inplace_predict(codes))


@pytest.mark.parametrize("marked", [3, 9])
def test_lightgbm_labels_are_not_given_to_another_column(rng, marked):
    sizes = pd.Categorical.from_codes(rng.integers(0, 5, ROWS), [2, 3, 5, 7, 11], ordered=True)
    frame = pd.DataFrame({"size": sizes, "shop": rng.integers(0, marked, ROWS)})
    theirs = run_lightgbm({}, frame, sizes.codes + frame.shop % 2, categorical_feature=["shop"])
    with pytest.raises(lb.InvalidArgumentError, match=r"(categorical column|are those of) 'shop'"):
        lb.from_lightgbm(theirs)


def test_lightgbm_margins_on_another_scale_are_announced(frame, labels):
    theirs = run_lightgbm({"objective": "binary", "sigmoid": 2}, frame, labels["binary"])
    with pytest.warns(UserWarning, match="sigmoid=2"):
        ours = lb.from_lightgbm(theirs)
    agree(ours.predict(frame, output_margin=True), 2 * theirs.predict(frame, raw_score=True))


def test_what_cannot_be_expressed_is_refused(frame, labels, rng):
    X, y = frame[["a", "b", "c"]], labels["real"]
    stamps = 2**60 + rng.integers(0, 9, (ROWS, 1))
    quantiles = {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}
    codes = np.column_stack([frame.town.cat.codes % 4, frame.c])
    zeros = run_lightgbm(
        {"zero_as_missing": True}, codes, y + 9 * (codes[:, 0] == 0), categorical_feature=[0]
    )
    for move, model, reason in [
        (lb.to_xgboost, run(lb, {"linear_tree": True}, X, y), "linear"),
        (lb.to_xgboost, run(lb, {}, stamps, stamps[:, 0] % 9), r"past 2\^53"),
        (lb.to_xgboost, run(lb, quantiles, X, y), "sorts"),
        (lb.to_xgboost, lb.LeanBoostRegressor(n_estimators=1, missing=0).fit(X, y), "0 as missing"),
        (lb.from_xgboost, xgb.train({"booster": "gblinear"}, xgb.DMatrix(X, y), 1), "gblinear"),
        (lb.from_xgboost, 7, "not a builtins.int"),
        (lb.from_lightgbm, run_lightgbm({"linear_tree": True}, X, y), "linear"),
        (lb.from_lightgbm, run_lightgbm({"reg_sqrt": True}, X, y), "regression sqrt"),
        (lb.from_lightgbm, run_lightgbm({"objective": "xentlambda"}, X, y > 0), "lacks the link"),
        (lb.from_lightgbm, zeros, "zero as missing"),
    ]:
        with pytest.raises(lb.InvalidArgumentError, match=reason):
            move(model)


def test_an_imported_model_reads_numbers_as_its_library_does(frame, labels):
    codes = frame.town.cat.codes.to_numpy(np.float32)[:, None]
    codes[codes < 0] = np.nan
    data = xgb.DMatrix(codes, labels["real"], feature_types=["c"], enable_categorical=True)
    theirs, rows = xgb.train({}, data, 5), np.array([[-1], [3], [900], [np.nan]])
    ours = lb.Booster(model_file=lb.from_xgboost(theirs).save_raw())
    agree(ours.predict(rows), theirs.inplace_predict(rows))
    agree(exported(ours).inplace_predict(rows), theirs.inplace_predict(rows))
    labelled = lb.from_xgboost(run(xgb, {}, frame[["size"]], labels["real"]))
    with pytest.raises(lb.InvalidArgumentError, match="labels or their codes"):
        labelled.predict(np.ones((1, 1)))


def test_a_lightgbm_file_is_whole_or_refused(frame, labels):
    theirs = run_lightgbm({}, frame, labels["real"])
    text = theirs.model_to_string().encode()
    agree(lb.from_lightgbm(text.replace(b"\n", b"\r\n")).predict(frame), theirs.predict(frame))
    as_r_ends = text.index(b"\npandas_categorical")
    for end in {*range(0, len(text), 37), *range(as_r_ends - 20, len(text) - 1)} - {as_r_ends}:
        if end == as_r_ends - 1:
            continue
        with pytest.raises(lb.ModelFormatError):
            lb.from_lightgbm(text[:end])
    with pytest.warns(UserWarning, match="no labels"):
        without_labels = lb.from_lightgbm(text[:as_r_ends])
    with pytest.raises(lb.InvalidArgumentError, match="its labels or its codes"):
        without_labels.predict(frame)
    with pytest.raises(lb.InvalidArgumentError, match="holds text"):
        without_labels.predict(frame.assign(size=frame["size"].cat.codes))


def test_an_old_forest_does_not_say_its_trees_per_class(frame, labels):
    theirs = run(
        xgb, {"objective": "multi:softprob", "num_parallel_tree": 2}, frame, labels["class"]
    )
    document = json.loads(theirs.save_raw("json"))
    del document["learner"]["gradient_booster"]["model"]["gbtree_model_param"]["num_parallel_tree"]
    agree(lb.from_xgboost(json.dumps(document).encode()).predict(frame), predict(theirs, frame))


def test_damaged_models_are_refused(frame, labels, tmp_path):
    theirs = run(xgb, {}, frame, labels["real"], rounds=1)
    raw = bytes(theirs.save_raw("json"))
    for key, value, reason in [
        ("left_children", 2, "two parents"),
        ("right_children", 0, "two parents"),
        ("right_children", 10**6, "lacks a node"),
        ("left_children", -5, "not a whole number"),
        ("split_indices", 99, "column that the model lacks"),
        ("sum_hessian", -1.0, "cover"),
        ("split_conditions", None, "not finite|not a number"),
    ]:
        document = json.loads(raw)
        tree = document["learner"]["gradient_booster"]["model"]["trees"][0]
        tree[key][0] = value
        with pytest.raises(lb.ModelFormatError, match=reason):
            lb.from_xgboost(json.dumps(document).encode())
    huge = raw.replace(b'"num_class":"0"', b'"num_class":"99999999999"')
    for other in (b"", raw[:-9], huge, b"[" * 100_000, theirs.get_dump(dump_format="json")[0]):
        with pytest.raises(lb.ModelFormatError):
            lb.from_xgboost(other.encode() if isinstance(other, str) else other)
    text = run_lightgbm({}, frame, labels["real"]).model_to_string().encode()
    with pytest.raises(lb.ModelFormatError, match="not a whole"):
        lb.from_lightgbm(text[: text.index(b"Tree=2")])
    with pytest.raises(lb.FileError, match="No such file"):
        lb.from_xgboost(tmp_path / "absent.json")
    with pytest.raises(lb.FileError, match="cannot write"):
        lb.to_xgboost(lb.from_xgboost(raw), tmp_path)


@pytest.fixture(params=["reg:squarederror", "binary:logistic", "multi:softprob", "count:poisson"])
def served(request, frame, labels):
    """A model of a matrix whose last two columns are codes, and that matrix."""
    X = frame.assign(town=frame.town.cat.codes.replace(-1, np.nan)).to_numpy(np.float32)
    params = {"objective": request.param} | ({"num_class": 3} if "multi" in request.param else {})
    y = labels[OBJECTIVES[request.param]]
    with lb.Dataset(X, y, feature_types=["q", "q", "q", "c", "c"]) as dataset:
        return lb.train(params, dataset, 5), X


def test_treelite_opens_an_export(served):
    model, X = served
    theirs = treelite.frontend.from_xgboost_json(lb.to_xgboost(model).decode())
    agree(model.predict(X), treelite.gtil.predict(theirs, X).squeeze())


def test_treelite_opens_an_export_of_a_frame_without_its_labels(frame, labels):
    model = run(lb, {}, frame, labels["real"])
    theirs = treelite.frontend.from_xgboost_json(lb.to_xgboost(model, labels=False).decode())
    towns = frame.town.cat.set_categories(lb.xgboost_levels(model)["town"])
    codes = frame.assign(town=towns.cat.codes.replace(-1, np.nan)).to_numpy(np.float32)
    agree(model.predict(frame), treelite.gtil.predict(theirs, codes).squeeze())


def test_onnx_opens_an_export(served):
    model, X = served
    inputs = [("X", onnxmltools.convert.common.data_types.FloatTensorType([None, 5]))]
    graph = onnxmltools.convert_xgboost(exported(model), initial_types=inputs)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    ours, theirs = model.predict(X), session.run(None, {"X": X})[-1]
    agree(ours, theirs if ours.ndim == 2 else theirs[:, -1])


def test_shap_opens_an_export(served):
    model, X = served
    theirs, ours = shap.TreeExplainer(exported(model))(X), lb.shap_explanation(model, X)
    agree(ours.values, theirs.values)
    agree(ours.base_values, theirs.base_values)


def test_the_plots_of_shap_take_our_contributions(frame, labels):
    pyplot.switch_backend("agg")
    model = lb.LeanBoostClassifier(n_estimators=5).fit(frame, labels["class"])
    explanation = lb.shap_explanation(model, frame[frame.columns[::-1]])[:, :, 2]
    margins = model.predict(frame, output_margin=True)[:, 2]
    agree(explanation.values.sum(axis=1) + explanation.base_values, margins)
    np.testing.assert_array_equal(explanation.data[:, 0], frame.a)
    for plot, part, text in [
        (shap.plots.beeswarm, explanation, "town"),
        (shap.plots.bar, explanation, "town"),
        (shap.plots.waterfall, explanation[int(np.argmax(frame.town == "Kiel"))], "Kiel"),
        (shap.plots.scatter, explanation[:, "town"], "Kiel"),
    ]:
        plot(part, show=False)
        drawn = pyplot.gcf().findobj(pyplot.Text)
        assert any(text in each.get_text() for each in drawn)
        pyplot.close("all")


def test_splits_past_the_largest_float_are_not_exported(rng):
    X = rng.random((200, 1))
    theirs = lgb.LGBMRegressor(verbose=-1, n_estimators=2).fit(X * 1e40, X[:, 0])
    with pytest.raises(lb.InvalidArgumentError, match="past the largest float"):
        lb.to_xgboost(lb.from_lightgbm(theirs))


def test_a_marker_that_is_a_levels_code_crosses_in_no_file(tmp_path):
    X, y = pd.DataFrame({"town": pd.Categorical(["Ayr", "Ely", "Rye"] * 20)}), [0, 10, 30] * 20
    settings, path = (
        {"n_estimators": 2, "missing": 0, "enable_categorical": True},
        tmp_path / "m.json",
    )
    with pytest.raises(lb.LeanBoostError, match="also the code of a level"):
        XGBRegressor(**settings).fit(X, y).save_model(path)
    xgb.XGBRegressor(**settings).fit(X, y).save_model(path)
    for model in XGBRegressor(missing=0), lb.LeanBoostRegressor(missing=0):
        model.load_model(path)
        with pytest.raises(lb.LeanBoostError, match="also the code of a level"):
            model.predict(X)


def test_a_marker_that_is_a_levels_code_is_not_imported():
    X, y = pd.DataFrame({"town": pd.Categorical(["Ayr", "Ely", "Rye"] * 20)}), [0, 10, 30] * 20
    theirs = xgb.XGBRegressor(n_estimators=2, missing=0, enable_categorical=True).fit(X, y)
    with pytest.raises(lb.LeanBoostError, match="also the code of a level"):
        lb.from_xgboost(theirs)
    theirs.set_params(missing=3).fit(X, y)
    np.testing.assert_allclose(lb.from_xgboost(theirs).predict(X), theirs.predict(X), rtol=1e-5)


def test_categories_of_digits_keep_their_own_codes():
    X, y = pd.DataFrame({"zip": pd.Categorical(["10", "20", "30"] * 20)}), [1, 2, 3] * 20
    own = lb.LeanBoostRegressor(n_estimators=5).fit(X, y)
    imported = lb.from_lightgbm(lgb.LGBMRegressor(n_estimators=5, verbose=-1).fit(X, y))
    for model in own, imported:
        exported = xgb.Booster(model_file=bytearray(lb.to_xgboost(model, labels=False)))
        np.testing.assert_allclose(exported.inplace_predict(X), model.predict(X), rtol=1e-5)


@pytest.mark.parametrize("labels", [[2, 7, 10], ["2", "7", "10"], [2, 0, 1]])
def test_a_model_of_plain_codes_refuses_labels_that_are_other_numbers(rng, labels):
    codes = pd.DataFrame({"size": rng.integers(0, 3, ROWS)})
    theirs = run(xgb, {}, codes, codes["size"])
    named = XGBRegressor(n_estimators=2).fit(codes, codes["size"])
    for model in (lb.from_xgboost(theirs), named):
        with pytest.raises(lb.InvalidArgumentError, match=r"'size'.*labels or their codes"):
            model.predict(codes.assign(size=pd.Categorical.from_codes(codes["size"], labels)))
        agree(model.predict(codes.astype("category")), model.predict(codes))


def test_an_imported_model_of_codes_refuses_fractions_and_other_labels(rng):
    codes = rng.integers(1, 4, (ROWS, 1)).astype(float) - (np.arange(ROWS) < 50)[:, None]
    ours = lb.from_lightgbm(run_lightgbm({}, codes, codes[:, 0] % 2, categorical_feature=[0]))
    with pytest.raises(lb.InvalidArgumentError, match=r"has 1\.4"):
        ours.predict(np.array([[2], [1.4]]))
    with pytest.raises(lb.InvalidArgumentError, match="only codes"):
        ours.predict(pd.DataFrame({0: pd.Categorical(["2", "3"])}))


def test_a_frames_plain_numbers_that_are_not_codes_are_exported_only_for_codes(rng):
    X = pd.DataFrame({"k": rng.integers(-1, 3, ROWS)})
    ours = lb.LeanBoostRegressor(n_estimators=2, feature_types=["c"]).fit(X, X["k"] % 2)
    with pytest.raises(lb.InvalidArgumentError, match="other levels' codes"):
        lb.to_xgboost(ours)


def test_a_matrix_of_integers_that_lightgbm_would_round_is_refused(rng):
    days = rng.integers(20240101, 20240131, size=(1000, 1))
    theirs = lgb.LGBMRegressor(n_estimators=5, verbose=-1).fit(days, days[:, 0] % 7).booster_
    ours = lb.from_lightgbm(theirs)
    with pytest.raises(lb.InvalidArgumentError, match="LightGBM would round a matrix of integers"):
        ours.predict(days)
    agree(ours.predict(days.astype(np.float32)), theirs.predict(days))
    agree(ours.predict(pd.DataFrame(days)), theirs.predict(pd.DataFrame(days)))


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, scipy.sparse.csr_matrix])
def test_what_lightgbm_would_take_for_a_missing_zero_is_refused(rng, container):
    X = rng.integers(-2, 3, size=(500, 2)).astype(float)
    model = lgb.LGBMRegressor(n_estimators=5, zero_as_missing=True, verbose=-1)
    theirs = model.fit(X, 5 * (X[:, 1] == 0) + X[:, 1]).booster_
    ours = lb.from_lightgbm(theirs)
    X[400, 1] = 1e-34
    agree(ours.predict(container(X)), theirs.predict(X))
    X[400, 1] = -1e-36
    with pytest.raises(lb.InvalidArgumentError, match=r"has -1e-36, .* takes for zero"):
        ours.predict(container(X))


@pytest.mark.parametrize("ending", ["json", "ubj"])
@pytest.mark.parametrize("apart", [np.nan, np.inf, -np.inf])
def test_infinite_values_go_the_same_way_in_an_export(rng, tmp_path, ending, apart):
    X = rng.choice([np.nan, np.inf, -np.inf, 0, 1, 2], size=(600, 2))
    y = 10.0 * np.isclose(X[:, 0], apart, equal_nan=True) + rng.normal(size=600)
    with lb.Dataset(X, y) as data, lb.Dataset(np.clip(X, 0, 2), y) as finite:
        model = lb.train({}, finite, 2, xgb_model=lb.train({}, data, 8))
    model.save_model(tmp_path / "model.lbm")
    lb.to_xgboost(tmp_path / "model.lbm", file := tmp_path / f"model.{ending}", sparse=False)
    agree(model.predict(X), xgb.Booster(model_file=file).inplace_predict(X))
    back = lb.from_xgboost(file)
    agree(model.predict(X), back.predict(X))
    agree(model.predict(X), xgb.Booster(model_file=lb.to_xgboost(back)).inplace_predict(X))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("zeros", [0.01, 0.3, 0.7])
def test_a_file_that_learnt_from_zeros_is_exported_only_by_choice(rng, tmp_path, sparse, zeros):
    X = rng.normal(size=(400, 3)) * (rng.random((400, 3)) > zeros)
    y = X.sum(axis=1)
    X = scipy.sparse.csr_matrix(X) if sparse else X
    model = lb.LeanBoostRegressor(n_estimators=5).fit(X, y)
    model.save_model(tmp_path / "model.lbm")
    with pytest.raises(lb.InvalidArgumentError, match="whether a sparse matrix held them"):
        lb.to_xgboost(tmp_path / "model.lbm")
    export = lb.to_xgboost(tmp_path / "model.lbm", sparse=sparse)
    assert export == lb.to_xgboost(pickle.loads(pickle.dumps(model)))
    agree(model.predict(X), xgb.Booster(model_file=export).inplace_predict(X))


@pytest.mark.parametrize("kind", ["no zeros", "text", "zeros go as missing"])
def test_a_file_that_leaves_no_doubt_is_exported(rng, kind):
    X = pd.DataFrame({"a": rng.normal(size=400), "b": rng.random(400) < 0.2}).astype(float)
    y = X.b.copy() if kind == "zeros go as missing" else X.a + X.b
    X["b"] += kind == "no zeros"
    if kind == "text":
        X["c"] = pd.Categorical(rng.choice(["x", "y"], 400))
    model = lb.LeanBoostRegressor(n_estimators=5).fit(X, y).get_booster()
    export = xgb.Booster(model_file=lb.to_xgboost(lb.Booster(model_file=model.save_raw())))
    X.loc[::3, ["a", "b"]] = np.nan
    agree(model.predict(X), export.inplace_predict(X))


def test_an_import_that_may_have_been_sparse_is_exported_only_by_choice(rng):
    X = rng.choice([np.nan, 0, 1, 2], size=(400, 3))
    y = np.isnan(X[:, 0]) + 2 * (X[:, 0] == 0)
    with pytest.raises(lb.InvalidArgumentError, match="whether a sparse matrix held them"):
        lb.to_xgboost(lb.from_lightgbm(run_lightgbm({}, scipy.sparse.csr_matrix(X), y)))
    for table in pd.DataFrame(X, columns=list("abc")), scipy.sparse.csr_matrix(np.nan_to_num(X)):
        theirs = run_lightgbm({}, table, y)
        export = xgb.Booster(model_file=lb.to_xgboost(lb.from_lightgbm(theirs)))
        agree(theirs.predict(table), export.inplace_predict(table))


@pytest.mark.parametrize("order", [1, -1])
def test_a_model_of_a_sparse_and_a_dense_table_is_exported_only_by_choice(rng, order):
    X = rng.choice([0.0, 1, 2], size=(400, 3))
    first, second = [X, scipy.sparse.csr_matrix(X)][::order]
    start = lb.LeanBoostRegressor(n_estimators=2).fit(first, X[:, 0]).get_booster()
    for each in [start, *([lb.Booster(model_file=start.save_raw())] if first is X else [])]:
        model = lb.LeanBoostRegressor(n_estimators=2).fit(second, X[:, 0], xgb_model=each)
        with pytest.raises(lb.InvalidArgumentError, match="a table that may have been dense"):
            lb.to_xgboost(model)


def test_an_export_keeps_the_rounds_past_the_best(rng):
    X, y = rng.normal(size=(200, 2)), rng.normal(size=200)
    stopped = xgb.XGBRegressor(early_stopping_rounds=4)
    stopped.fit(X[:100], y[:100], eval_set=[(X[100:], y[100:])], verbose=False)
    model = lb.Booster(model_file=stopped.get_booster().save_raw())
    reader = xgb.XGBRegressor()
    reader.load_model(lb.to_xgboost(model))
    agree(model.predict(X), reader.predict(X))


def test_an_import_that_is_trained_on_can_be_exported():
    X = np.tile([[1.0], [2.0]], (50, 1))
    start = lb.from_lightgbm(run_lightgbm({}, X, X[:, 0]))
    model = lb.LeanBoostRegressor(n_estimators=1).fit(X, X[:, 0], xgb_model=start)
    agree(model.predict(X), xgb.Booster(model_file=lb.to_xgboost(model)).inplace_predict(X))


def test_an_import_that_saw_infinities_exports_them(rng):
    X = rng.choice([np.nan, np.inf, -np.inf, 1, 2], size=(400, 1))
    theirs = run_lightgbm({}, X, 10.0 * np.isnan(X[:, 0]))
    export = xgb.Booster(model_file=lb.to_xgboost(lb.from_lightgbm(theirs), sparse=False))
    agree(theirs.predict(X), export.inplace_predict(X))


def test_a_sparse_matrix_with_missing_values_is_exported_only_by_choice(rng):
    X = rng.choice([np.nan, 0, 1, 2], size=(400, 3))
    y = np.isnan(X[:, 0]) + 2 * (X[:, 0] == 0)
    model = lb.LeanBoostRegressor(n_estimators=5).fit(scipy.sparse.csr_matrix(X), y)
    with pytest.raises(lb.InvalidArgumentError, match="sparse matrix, and from missing values"):
        lb.to_xgboost(model)
    theirs = xgb.Booster(model_file=bytearray(lb.to_xgboost(model, sparse=False)))
    agree(model.predict(X), theirs.inplace_predict(X))


@pytest.mark.parametrize("categories", [[True, False], [2, 1, 0], [10, 20, 30]])
def test_a_model_of_codes_refuses_a_categorical_of_other_numbers(rng, categories):
    codes = rng.integers(len(categories), size=(400, 1))
    ours = lb.from_lightgbm(run_lightgbm({}, codes, codes[:, 0] % 2, categorical_feature=[0]))
    with pytest.raises(lb.InvalidArgumentError, match="its labels or its codes"):
        ours.predict(pd.DataFrame({"x": pd.Categorical.from_codes(codes[:, 0], categories)}))


def test_a_model_with_a_constant_label_is_imported():
    X = np.arange(100.0)[:, None]
    theirs = xgb.XGBClassifier(n_estimators=2).fit(X, np.c_[X > 50, X < 0, X >= 0])
    agree(lb.from_xgboost(theirs).predict(X), theirs.predict_proba(X))


def test_an_import_takes_a_base_margin_and_no_offset(rng):
    X, margin = rng.normal(size=(200, 2)), rng.normal(size=200)
    theirs = xgb.XGBRegressor(n_estimators=2).fit(X, 5 + X[:, 0], base_margin=margin)
    ours = lb.from_xgboost(theirs)
    agree(ours.predict(X, base_margin=margin), theirs.predict(X, base_margin=margin))
    with pytest.raises(lb.InvalidArgumentError, match="Give a base_margin"):
        ours.predict(X, offset=margin)
