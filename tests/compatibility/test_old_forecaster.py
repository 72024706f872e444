"""A forecaster that an earlier release pickled. The recorded files are never changed."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

V1 = Path(__file__).with_name("v1")


def test_it_forecasts_the_same_and_takes_newer_history():
    panel = pd.read_csv(V1 / "panel.csv")
    panel["ds"] = pd.to_datetime(panel["seconds"], unit="s", utc=True).dt.tz_convert("Europe/Paris")
    expected = np.loadtxt(V1 / "forecaster.values", delimiter=",", converters=float.fromhex)
    model = pickle.loads((V1 / "forecaster.pickle").read_bytes())
    known = panel[panel["known"]]
    for each in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(each.predict(panel).iloc[:, 2:], expected)
        np.testing.assert_array_equal(each.predict(panel, new_df=known).iloc[:, 2:], expected)
    assert (model.differences_, model.input_size_, model.n_estimators_) == ([], 2, 5)
    assert len(clone(model).fit(known).predict(panel)) == len(expected)
