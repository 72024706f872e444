import numpy as np
import pytest

import leanboost as lb

VECTOR = {"multi_strategy": "multi_output_tree", "n_estimators": 12, "max_depth": 4}


def table(kind, outputs, rows=1500):
    rng = np.random.default_rng(outputs)
    X = rng.normal(size=(rows, 6)).astype(np.float32)
    scores = np.tanh(X[:, :3]) @ rng.normal(size=(3, outputs))
    scores += 0.1 * rng.normal(size=scores.shape)
    X[rng.random(X.shape) < 0.03] = np.nan
    if kind == "targets":
        return lb.LeanBoostRegressor(**VECTOR), X, scores
    if kind == "quantiles":
        alphas = np.linspace(0.1, 0.9, outputs)
        settings = {"objective": "reg:quantileerror", "quantile_alpha": alphas}
        return lb.LeanBoostRegressor(**VECTOR, **settings), X, scores[:, 0]
    y = scores.argmax(axis=1) if kind == "classes" else (scores > 0).astype(int)
    return lb.LeanBoostClassifier(**VECTOR), X, y


KINDS = [("targets", 3), ("targets", 30), ("classes", 12), ("labels", 5), ("quantiles", 3)]


@pytest.mark.parametrize(("kind", "outputs"), KINDS)
def test_one_tree_a_round_learns_every_output(kind, outputs, tmp_path):
    model, X, y = table(kind, outputs)
    model.fit(X, y, eval_set=[(X, y)], verbose=False)
    (losses,) = model.evals_result()["validation_0"].values()
    assert losses[-1] < 0.6 * losses[0]
    assert model.apply(X).shape == (len(X), 12)
    booster = model.get_booster()
    assert len(booster.get_dump()) == 12
    assert "leaf=[" in booster.get_dump()[0]
    margins = booster.predict(X, True)
    shap = booster.predict(X[:50], pred_contribs=True)
    np.testing.assert_allclose(shap.sum(axis=2), margins[:50], atol=1e-6)
    pairs = booster.predict(X[:5], pred_interactions=True)
    np.testing.assert_allclose(pairs.sum(axis=3), shap[:5], atol=1e-6)
    assert np.array_equal(booster.predict(X[7:8], True), margins[7:8])
    booster.save_model(tmp_path / "model")
    assert np.array_equal(lb.Booster(model_file=tmp_path / "model").predict(X, True), margins)


def test_a_leaf_is_the_step_of_each_output():
    model, X, y = table("targets", 30)
    model.set_params(n_estimators=1, learning_rate=1, reg_lambda=0).fit(X, y)
    leaves = model.apply(X).ravel()
    for leaf in np.unique(leaves):
        found = model.predict(X[leaves == leaf])[0]
        np.testing.assert_allclose(found, y[leaves == leaf].mean(axis=0), atol=1e-3)


@pytest.mark.parametrize(("kind", "outputs"), KINDS)
def test_threads_limits_and_resuming_change_no_bit(kind, outputs):
    model, X, y = table(kind, outputs)
    planned = model.set_params(n_jobs=1, subsample=0.8).plan(X, y).host_bytes
    lb.reset_peak_memory()
    expected = model.fit(X, y).get_booster().save_raw()
    assert lb.memory_usage().peak_host_bytes <= planned
    assert model.set_params(n_jobs=3).fit(X, y).get_booster().save_raw() == expected
    first = model.set_params(n_estimators=6).fit(X, y).get_booster()
    assert model.fit(X, y, xgb_model=first).get_booster().save_raw() == expected


@pytest.mark.cuda
@pytest.mark.parametrize(("kind", "outputs"), KINDS)
def test_a_gpu_gives_the_same_model_and_predictions(kind, outputs):
    model, X, y = table(kind, outputs, 300)
    cpu = model.set_params(n_estimators=2).fit(X, y).get_booster()
    assert model.set_params(device="cuda").fit(X, y).get_booster().save_raw() == cpu.save_raw()
    for options in {}, {"pred_contribs": True}, {"pred_leaf": True}:
        on_gpu = cpu.predict(X[:40], device="cuda", **options)
        assert np.array_equal(on_gpu, cpu.predict(X[:40], **options))


@pytest.mark.parametrize(("kind", "outputs"), [("targets", 3), ("classes", 12), ("labels", 5)])
def test_models_move_to_and_from_xgboost(kind, outputs):
    xgboost = pytest.importorskip("xgboost")
    model, X, y = table(kind, outputs)
    own = model.fit(X, y).get_booster()
    exported = xgboost.Booster(model_file=lb.to_xgboost(own))
    np.testing.assert_allclose(exported.inplace_predict(X), own.predict(X), atol=1e-5)
    maker = xgboost.XGBRegressor if kind == "targets" else xgboost.XGBClassifier
    theirs = maker(**VECTOR).fit(X, np.unique(y, return_inverse=True)[1] if y.ndim == 1 else y)
    expected = theirs.get_booster().inplace_predict(X)
    np.testing.assert_allclose(lb.from_xgboost(theirs).predict(X), expected, atol=1e-5)


def test_settings_that_need_a_tree_for_each_output_are_refused():
    model, X, y = table("targets", 3)
    with pytest.raises(lb.InvalidArgumentError, match="monotone_constraints"):
        model.set_params(monotone_constraints=[1, 0, 0, 0, 0, 0]).fit(X, y)
