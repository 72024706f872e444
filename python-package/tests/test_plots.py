import io

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

import leanboost as lb

matplotlib.use("agg")

# Both would fail to draw as mathematics.
NAME, LEVEL = r"$\nosuch$", r"$\frac{$"


@pytest.fixture
def frame(X):
    return pd.DataFrame({NAME: X[:, 0], "kind": np.where(X[:, 1] > 0, LEVEL, "other")})


@pytest.fixture
def model(frame, y):
    model = lb.LeanBoostRegressor(n_estimators=4, max_depth=3, early_stopping_rounds=2)
    return model.fit(frame, y, eval_set=0.2, verbose=False)


def words(ax):
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    pyplot.close(ax.figure)
    return "\n".join(text.get_text() for text in ax.figure.findobj(Text))


def test_learning_curves(model):
    ax = lb.plot_learning_curves(model)
    assert list(ax.lines[0].get_ydata()) == model.evals_result()["validation_0"]["rmse"]
    assert "best round" in words(ax)


def test_importance(model):
    ax = lb.plot_importance(model, importance_type="gain")
    scores = model.get_booster().get_score(importance_type="gain")
    assert [bar.get_width() for bar in ax.patches] == sorted(scores.values())
    assert NAME in words(ax)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pd.DataFrame.to_numpy])
def test_shap(model, frame, convert):
    values = model.get_booster().predict(frame, pred_contribs=True)[:, 0]
    ax = lb.plot_shap_summary(model, convert(frame))
    np.testing.assert_array_equal(ax.collections[-1].get_offsets()[:, 0], values)
    assert NAME in words(ax)
    ax = lb.plot_shap_dependence(model, convert(frame), NAME)
    np.testing.assert_array_equal(ax.collections[0].get_offsets().T, [frame[NAME], values])
    assert NAME in words(ax)
    assert LEVEL in words(lb.plot_shap_dependence(model, convert(frame), 1))


def test_tree(model):
    leaves = model.get_booster()[1].trees_to_dataframe().query("Feature == 'Leaf'").Gain
    drawn = words(lb.plot_tree(model, tree_idx=1))
    assert f"{NAME} < " in drawn
    assert all(f"{leaf:.4g}" in drawn for leaf in leaves)


def test_plan():
    plan = lb.plan({"device": "cuda"}, rows=10**6, columns=50)
    ax = lb.plot_plan(plan)
    total = sum(host + device for _, host, device in plan.items)
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(total / 1e6)
    assert "GPU" in words(ax)
