"""Drawn models predict the same through every way out, or are refused for a reason that holds."""

import copy
import dataclasses
import os
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from drawn_models import FINE, OTHERS, draw, write_exports
from read_exports import read_exports
from skl2onnx import to_onnx

import leanboost as lb
import leanboost.onnx

DRAWS = int(os.environ.get("LEANBOOST_DRAWS", "150"))
CONFLICTS = "linear_tree cannot be used with"


@pytest.fixture(scope="module", params=range(DRAWS))
def drawn(request):
    try:
        return draw(request.param)
    except lb.InvalidArgumentError as error:
        if not pytest.RaisesExc(match=CONFLICTS).matches(error):
            raise
        pytest.skip("the drawn settings conflict")


def agree(theirs, ours):
    tolerance = 1e-5 * max(1, np.abs(ours).max())
    np.testing.assert_allclose(np.reshape(theirs, ours.shape), ours, rtol=0, atol=tolerance)


def may_be_refused(drawn):
    """The reasons that the drawn table and settings give."""
    params = drawn.params
    reasons = {
        "floats cannot tell apart": set(drawn.kinds) & set(FINE),
        "linear": params.get("linear_tree"),
        "as missing": "missing" in params,
        "sorts|objective is": len(params.get("quantile_alpha", params.get("expectile_alpha", [])))
        > 1,
        "no objective|objective is": params["objective"] == "reg:normal",
    }
    return [reason for reason, holds in reasons.items() if holds]


def attempt(move, reasons):
    try:
        return move()
    except lb.InvalidArgumentError as error:
        if not reasons or not pytest.RaisesExc(match="|".join(reasons)).matches(error):
            raise
        return None


def test_files_and_pickles(drawn, tmp_path):
    drawn.model.save_model(tmp_path / "model")
    pickled = pickle.loads(pickle.dumps(drawn.model))
    for other in (lb.Booster(model_file=tmp_path / "model"), pickled, copy.deepcopy(drawn.model)):
        np.testing.assert_array_equal(drawn.margins(model=other), drawn.margins())
        assert other.save_raw() == drawn.model.save_raw()
    exports = [attempt(lambda m=m: lb.to_xgboost(m), ["."]) for m in (drawn.model, pickled)]
    assert exports[0] == exports[1]


def test_float32_input(drawn):
    if set(drawn.kinds) & set(FINE):
        return
    if drawn.container in ("matrix", "csr"):
        narrow = drawn.X.astype(np.float32)
    else:
        kinds = dict(zip(drawn.frame, drawn.kinds, strict=True))
        doubles = [name for name in kinds if drawn.frame[name].dtype == float]
        fractions = [name for name in kinds if kinds[name] == "fractions"]
        narrow = drawn.frame.astype(dict.fromkeys(doubles + fractions, np.float32))
    if drawn.params.get("linear_tree"):
        return agree(drawn.margins(narrow), drawn.margins())
    np.testing.assert_array_equal(drawn.margins(narrow), drawn.margins())


@pytest.mark.parametrize("ending", ["json", "ubj"])
def test_xgboost_and_back(drawn, tmp_path, ending):
    path = tmp_path / f"model.{ending}"
    labels = not drawn.has_times()
    if (
        attempt(lambda: lb.to_xgboost(drawn.model, path, labels=labels), may_be_refused(drawn))
        is None
    ):
        return
    if not labels:
        with pytest.raises(lb.InvalidArgumentError, match="in seconds"):
            lb.to_xgboost(drawn.model)
    if "infinite" in drawn.kinds:
        return  # a DMatrix refuses it, so the next test predicts in place
    theirs = xgboost.Booster({"nthread": 1}, model_file=path)
    margin = next(iter(drawn.start.values()), None)
    tables = [drawn.as_codes()]
    if drawn.container == "pandas" and not set(drawn.kinds) & {*OTHERS, "time"}:
        tables.append(drawn.frame)
    for table in tables:
        data = xgboost.DMatrix(table, base_margin=margin, enable_categorical=True)
        agree(theirs.predict(data, output_margin=True, validate_features=False), drawn.margins())
    if margin is None:
        agree(theirs.predict(data, validate_features=False), drawn.model.predict(drawn.X))
    rows = drawn.X if labels else drawn.as_codes()
    back = lb.from_xgboost(path).predict(rows, output_margin=True, base_margin=margin)
    agree(back, drawn.margins())


def test_an_export_of_a_saved_file(drawn, tmp_path):
    drawn.model.save_model(tmp_path / "model")
    loaded = dataclasses.replace(drawn, model=lb.Booster(model_file=tmp_path / "model"))
    reasons = [*may_be_refused(drawn), "whether a sparse matrix held them"]
    export = attempt(lambda: lb.to_xgboost(loaded.model, labels=False), reasons)
    if export is not None:
        theirs = xgboost.Booster({"nthread": 1}, model_file=export)
        start = {"base_margin": next(iter(drawn.start.values()), None), "validate_features": False}
        agree(
            theirs.inplace_predict(loaded.as_codes(), predict_type="margin", **start),
            drawn.margins(),
        )


def test_onnx(drawn):
    objective = drawn.params["objective"]
    classifies = objective.startswith(("binary:", "multi:"))
    estimator = lb.LeanBoostClassifier() if classifies else lb.LeanBoostRegressor()
    estimator.load_model(drawn.model)
    cells = drawn.as_codes()
    cells = (cells.toarray() if scipy.sparse.issparse(cells) else cells).astype(np.float32)
    reasons = may_be_refused(drawn)
    reasons += ["categorical"] * any(
        isinstance(each, pd.CategoricalDtype | pd.StringDtype) for each in drawn.frame.dtypes
    )
    reasons += ["base_margin"] * bool(drawn.start) + ["objective is"] * ("hinge" in objective)
    reasons += ["sparse"] * (drawn.container == "csr" and "absent_is_missing" in drawn.params)
    options = {"zipmap": False} if classifies else None
    graph = attempt(lambda: to_onnx(estimator, cells[:1], options=options), reasons)
    if graph is not None:
        served = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": cells})
        agree(served[-1], (estimator.predict_proba if classifies else estimator.predict)(drawn.X))


def test_the_reader_for_other_versions(tmp_path):
    write_exports(tmp_path, 30)
    counts, wrong = read_exports(tmp_path)
    assert not wrong
    assert counts["agree"] > 30
    assert not counts["refused"]
