import importlib
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

import leanboost as lb

FEW = {"n_estimators": 5, "max_depth": 3}


def saved(model):
    return model.get_booster().save_raw()


def test_class_weights_multiply_the_rows(X, classes, rng):
    labels, weights = np.array(["a", "b", "c"])[classes], rng.uniform(1, 2, len(X))
    own = lb.LeanBoostClassifier(**FEW, class_weight={"a": 3}).fit(X, labels, weights)
    plain = lb.LeanBoostClassifier(**FEW)
    assert saved(own) == saved(plain.fit(X, labels, weights * np.where(classes == 0, 3, 1)))
    balanced = len(X) / (3 * np.bincount(classes))[classes]
    own.set_params(class_weight="balanced").fit(X, labels)
    assert saved(own) == saved(plain.fit(X, labels, balanced))
    with pytest.raises(lb.InvalidArgumentError, match="classifier"):
        lb.LeanBoostRegressor(class_weight="balanced").fit(X, classes)


@pytest.mark.parametrize(
    ("columns", "class_weight"),
    [(1, "balanced"), (2, [{0: 1, 1: 3}, {0: 2, 1: 1}])],
)
def test_class_weights_are_scikit_learns_and_take_no_memory_by_the_row(rng, columns, class_weight):
    X = rng.normal(size=(1_000_000, 2)).astype(np.float32)
    labels, own = (X[:, :columns] > 1).astype(np.int8).squeeze(), rng.uniform(1, 2, len(X))
    model = lb.LeanBoostClassifier(n_estimators=1, class_weight=class_weight)
    tracemalloc.start()
    model.fit(X, labels, own)
    pythons_peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pythons_peak < own.nbytes
    weights = compute_sample_weight(class_weight, labels) * own
    assert saved(model) == saved(lb.LeanBoostClassifier(n_estimators=1).fit(X, labels, weights))


@pytest.mark.parametrize(
    ("class_weight", "label", "weights", "cause"),
    [
        ("balanced", None, None, "missing"),
        ({"c": 2}, "a", None, "class_weight names 'c', which is no class"),
        ("balance", "a", None, "balanced"),
        ("balanced", "a", [1, 2], "sample_weight has 2 values"),
        ({"b": -1}, "a", None, "class_weight"),
    ],
)
def test_bad_class_weights_name_the_cause(X, y, class_weight, label, weights, cause):
    labels = np.where(y > 0, "a", "b").astype(object)
    labels[3] = label
    with pytest.raises(ValueError, match=cause):
        lb.LeanBoostClassifier(**FEW, class_weight=class_weight).fit(X, labels, weights)


def test_class_weights_name_a_masked_label_or_one_that_is_only_named(X, classes):
    model = lb.LeanBoostClassifier(**FEW, class_weight="balanced")
    with pytest.raises(lb.InvalidArgumentError, match="missing"):
        model.fit(X, np.ma.array(classes, mask=np.arange(len(X)) == 3))
    with pytest.raises(lb.InvalidArgumentError, match="labels themselves"):
        model.fit(lb.scan_batches([pd.DataFrame({"x": X[:, 0], "y": classes})]), "y")


def test_columns_are_marked_categorical_by_name_or_position(X, y, classes):
    frame = pd.DataFrame({"x": X[:, 0], "code": classes})
    expected = saved(lb.LeanBoostRegressor(**FEW, feature_types=[None, "c"]).fit(frame, y))
    for marked in ["code"], [1], [False, True]:
        model = lb.LeanBoostRegressor(**FEW, categorical_feature=marked)
        assert saved(model.fit(frame, y)) == expected
    model = lb.LeanBoostRegressor(**FEW)
    assert saved(model.fit(frame, y, categorical_feature=["code"])) == expected
    assert model.fit(frame, y).get_booster().feature_types == ["float", "float"]
    with pytest.raises(lb.InvalidArgumentError, match="'cod'"):
        model.fit(frame, y, categorical_feature=["cod"])


@pytest.mark.parametrize("task", ["numbers", "counts", "two", "three", "vectors"])
def test_skl2onnx_converts_a_pipeline(X, y, classes, task):
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    importlib.import_module("leanboost.onnx")
    X = np.where(X > 1.5, np.nan, X).astype(np.float32)
    model, target = {
        "numbers": (lb.LeanBoostRegressor(**FEW), y),
        "counts": (lb.LeanBoostRegressor(**FEW, objective="count:poisson"), classes),
        "two": (lb.LeanBoostClassifier(**FEW), np.where(y > 0, "yes", "no")),
        "three": (lb.LeanBoostClassifier(**FEW, num_parallel_tree=2), classes + 5),
        "vectors": (lb.LeanBoostClassifier(**FEW, multi_strategy="multi_output_tree"), classes),
    }[task]
    pipeline = make_pipeline(StandardScaler(), model).fit(X, target)
    classifies = hasattr(model, "predict_proba")
    graph = skl2onnx.to_onnx(pipeline, X[:1], options={"zipmap": False} if classifies else None)
    found = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": X})
    if classifies:
        assert np.array_equal(found[0], pipeline.predict(X))
        np.testing.assert_allclose(found[1], pipeline.predict_proba(X), atol=1e-5)
    else:
        np.testing.assert_allclose(found[0][:, 0], pipeline.predict(X), atol=1e-5)


def test_skl2onnx_is_refused_what_it_cannot_express(X, y):
    skl2onnx = pytest.importorskip("skl2onnx")
    importlib.import_module("leanboost.onnx")
    for more, cause in [
        ({"linear_tree": True}, "linear"),
        ({"n_estimators": 0}, "no trees"),
        ({"objective": "multi:softmax"}, "regressor of classes"),
    ]:
        model = lb.LeanBoostRegressor(**FEW | more).fit(X, np.digitize(y, [-1, 1]))
        with pytest.raises(lb.InvalidArgumentError, match=cause):
            skl2onnx.to_onnx(model, X[:1].astype(np.float32))


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (lambda steps: pd.Categorical(10 * steps + 10, ordered=True), "categorical columns"),
        (lambda steps: pd.Categorical(steps), "categorical columns"),
        (lambda steps: steps + 2**60, "past 2.53"),
        (lambda steps: steps + 1.7e9, "floats cannot tell apart"),
        (lambda steps: pd.to_datetime(steps + 1_700_000_000, unit="s"), "floats cannot tell apart"),
    ],
)
def test_skl2onnx_is_refused_columns_that_floats_would_misread(column, cause):
    skl2onnx = pytest.importorskip("skl2onnx")
    importlib.import_module("leanboost.onnx")
    steps = np.arange(200) % 5
    model = lb.LeanBoostRegressor(**FEW).fit(pd.DataFrame({"a": column(steps)}), steps)
    with pytest.raises(lb.InvalidArgumentError, match=cause):
        skl2onnx.to_onnx(model, np.zeros((1, 1), np.float32))


def test_mlflow_logs_and_loads_an_estimator(X, y, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    mlflow = pytest.importorskip("mlflow")
    mlflow.set_tracking_uri((tmp_path / "store").as_uri())
    model = lb.LeanBoostRegressor(**FEW).fit(X, y)
    with mlflow.start_run():
        logged = mlflow.sklearn.log_model(
            model, name="model", serialization_format="cloudpickle", pip_requirements=["leanboost"]
        )
    assert saved(mlflow.sklearn.load_model(logged.model_uri)) == saved(model)
    assert np.array_equal(mlflow.pyfunc.load_model(logged.model_uri).predict(X), model.predict(X))


def test_optuna_prunes_a_fit(X, y):
    optuna = pytest.importorskip("optuna")
    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(upper=1, n_warmup_steps=6))

    def objective(trial):
        model = lb.LeanBoostRegressor(
            n_estimators=12,
            learning_rate=[0.01, 0.5][trial.number],
            callbacks=[lb.callback.OptunaPruning(trial, "validation_0-rmse")],
        )
        return model.fit(X, y, eval_set=[(X, y)], verbose=False).score(X, y)

    study.optimize(objective, 2)
    found = [(trial.state.name, trial.last_step) for trial in study.trials]
    assert found == [("PRUNED", 6), ("COMPLETE", 11)]


def test_a_booster_prints_a_summary(X, classes):
    text = repr(lb.LeanBoostClassifier(**FEW).fit(X, classes).get_booster())
    assert all(each in text for each in ["5 rounds", "max_depth=3", "Features: 4", "0, 1, 2"])


def test_skl2onnx_is_refused_a_file_that_may_follow_a_sparse_step(X, y, tmp_path):
    skl2onnx = pytest.importorskip("skl2onnx")
    importlib.import_module("leanboost.onnx")
    X, step = np.sign(X).astype(np.float32), OneHotEncoder()
    model = lb.LeanBoostRegressor(**FEW, absent_is_missing=True).fit(step.fit_transform(X), y)
    model.save_model(tmp_path / "model.lbm")
    model.load_model(tmp_path / "model.lbm")
    with pytest.raises(lb.InvalidArgumentError, match="absent cells as missing"):
        skl2onnx.to_onnx(make_pipeline(step, model), X[:1])
