"""What each kind of table gets."""

import datetime
import decimal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

import leanboost as lb


def fit(X, y, **params):
    return lb.LeanBoostRegressor(**{"n_estimators": 5, **params}).fit(X, y)


def fit_exactly(X, y):
    return fit(X, y, n_estimators=1, learning_rate=1, reg_lambda=0)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "pandas mixed": lambda X: pd.DataFrame(X).astype({1: "i1"}),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "pandas part sparse": lambda X: pd.DataFrame(X).astype({1: pd.SparseDtype(float, 2)}),
    "polars": pl.DataFrame,
    "arrow chunks": lambda X: pa.concat_tables(
        pa.table(dict(zip("abcd", part.T, strict=True))) for part in np.split(X, [7, 7, 100])
    ),
    **{
        kind.__name__: kind
        for kind in (sp.csr_matrix, sp.csc_matrix, sp.csr_array, sp.coo_array, sp.lil_array)
    },
    **{
        str(dtype): lambda X, dtype=dtype: X.astype(dtype)
        for dtype in ("i1", "u1", "i2", "u4", "i8", "u8", "f2", "f4", ">f8", ">i2", "g", "O")
    },
}


@pytest.mark.parametrize("convert", LAYOUTS.values(), ids=LAYOUTS)
def test_every_container_gives_the_same_model(X, y, convert):
    X = np.round(X * 3).clip(0) + 0.0
    np.testing.assert_array_equal(fit(convert(X), y).predict(convert(X)), fit(X, y).predict(X))


@pytest.mark.parametrize("dtype", ["u1", ">i2"])
def test_narrow_types_are_never_widened_whole(rng, dtype):
    X = rng.integers(0, 200, (100_000, 50)).astype(dtype)
    lb.reset_peak_memory()
    tracemalloc.start()
    model = fit(X, X[:, 3], n_estimators=1, max_depth=2, n_jobs=1)
    pythons_peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pythons_peak < X.size / 2
    assert lb.memory_usage().peak_host_bytes < 4 * X.size
    np.testing.assert_array_equal(model.predict(X), model.predict(X.astype("f4")))


def test_masks_none_and_nan_are_all_missing(X, y, rng):
    gone = rng.uniform(size=X.shape) < 0.2
    expected = fit(np.where(gone, np.nan, X), y).predict(np.where(gone, np.nan, X))
    for table in (np.ma.array(X, mask=gone), np.where(gone, None, X).tolist()):
        np.testing.assert_array_equal(fit(table, y).predict(table), expected)


def test_missing_zero_gives_xgboosts_reading_of_sparse_data(X, y):
    X[np.abs(X) < 0.5] = 0
    holes = np.where(X == 0, np.nan, X)
    sparse = sp.csr_array(X)
    expected = fit(holes, y).predict(holes)
    np.testing.assert_array_equal(fit(sparse, y, missing=0).predict(sparse), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name(X, y, frame):
    columns = dict(zip("abcd", X.T, strict=True))
    model = fit(frame(columns), y)
    unreadable = [[1, 2]] * len(X)
    shuffled = frame({"extra": unreadable, **dict(reversed(columns.items()))})
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(X))
    with pytest.raises(ValueError, match="'c'"):
        model.predict(frame({name: columns[name] for name in "abd"}))
    with pytest.raises((TypeError, ValueError), match="extra"):
        fit(shuffled, y)


def test_awkward_column_names(X, y):
    frame = pd.DataFrame(X, columns=[5, 2.5, ("a", "b"), "[x<1]"])
    model = fit(frame, y)
    assert list(model.feature_names_in_) == ["5", "2.5", "a b", "[x<1]"]
    np.testing.assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(X))
    renamed = pd.DataFrame(X, columns=["p", "twin", "twin", "q"])
    np.testing.assert_array_equal(model.predict(renamed, validate_features=False), model.predict(X))
    with pytest.raises(ValueError, match="twin"):
        fit(renamed, y)
    with pytest.raises(ValueError, match=r"2\.5"):
        model.predict(frame.iloc[:, [0, 1, 1, 2, 3]])


DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 30)]
MOMENTS = [datetime.datetime.combine(day, datetime.time()) for day in DAYS]
SPANS = [datetime.timedelta(seconds=seconds) for seconds in (1, 2.5, 90)]
CLOCK = [datetime.time(1), datetime.time(1, 0, 1), datetime.time(23)]

# Within a kind, every container must read as the same three values and a missing one.
KINDS = {
    "text": (
        ["b", "é", "a"],
        ["object", "str", "string[python]", "category", "large_string[pyarrow]"],
    ),
    "booleans": ([True, False], ["object", "boolean", "bool[pyarrow]"]),
    "integers": ([2**60 - 1, 2**60, 2**60 + 1], ["object", "Int64", "int64[pyarrow]"]),
    "floats": ([0.5, 1.5, -2.0], ["object", "float32", "Float64", "double[pyarrow]"]),
    "dates": (DAYS, ["object", "datetime64[s]", "date32[pyarrow]"]),
    "moments": (MOMENTS, ["object", "datetime64[ns]", "timestamp[ms][pyarrow]", "period[D]"]),
    "spans": (SPANS, ["object", "timedelta64[ms]", "duration[us][pyarrow]"]),
    "clock": (CLOCK, ["object", "time64[us][pyarrow]"]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_column_types_read_alike_in_every_frame(kind):
    values, dtypes = KINDS[kind]
    cells = [*values, None] * 10
    y = np.tile(np.arange(len(values) + 1.0), 10)
    frames = [pd.DataFrame({"x": pd.Series(cells, dtype=dtype)}) for dtype in dtypes]
    frames += [pl.DataFrame({"x": cells}), pa.table({"x": cells}), [[cell] for cell in cells]]
    for trained_on in frames:
        model = fit_exactly(trained_on, y)
        for frame in frames:
            np.testing.assert_allclose(model.predict(frame), y, atol=1e-5)


def test_zones_do_not_move_a_moment():
    moments = pd.DataFrame({"x": pd.date_range("2024-03-01", periods=8, freq="h", tz="Asia/Tokyo")})
    model = fit_exactly(moments, np.arange(8.0))
    elsewhere = moments.assign(x=moments.x.dt.tz_convert("America/Lima"))
    for frame in (elsewhere, elsewhere.astype(object), pl.from_pandas(elsewhere)):
        np.testing.assert_allclose(model.predict(frame), np.arange(8.0), atol=1e-5)


def test_a_string_that_is_not_unicode_is_a_level():
    rows = [["\ud800"], ["a"]]
    np.testing.assert_allclose(fit_exactly(rows, [0, 1]).predict(rows), [0, 1], atol=1e-5)


def test_decimals_are_numbers():
    model = fit_exactly([[decimal.Decimal("0.1")], [decimal.Decimal("0.7")]], [0, 1])
    np.testing.assert_allclose(model.predict([[0.1], [0.7]]), [0, 1], atol=1e-5)


def test_levels_are_matched_by_label_and_unseen_ones_are_missing():
    trained = pd.DataFrame({"x": pd.Categorical([10, 20, 30, None] * 9)})
    model = fit_exactly(trained, [1, 5, 2, 9] * 9)
    cells = [30, 10, 15, None]
    for frame in (
        pd.DataFrame({"x": pd.Categorical(cells, categories=[30, 15, 10])}),
        pd.DataFrame({"x": pd.Series(cells, dtype=float)}),
        pa.table({"x": pa.array(cells).dictionary_encode()}).to_pandas(types_mapper=pd.ArrowDtype),
        pl.DataFrame({"x": ["30", "10", "15", None]}, schema={"x": pl.Categorical}),
    ):
        np.testing.assert_allclose(model.predict(frame), [2, 1, 9, 9], atol=1e-5)


def test_feature_types_make_numbers_levels():
    X, y = np.tile([[1], [2], [3]], (9, 1)), [0, 1, 0] * 9
    model = fit(
        X, y, feature_types=["c"], max_depth=1, n_estimators=1, learning_rate=1, reg_lambda=0
    )
    np.testing.assert_allclose(model.predict(X), y, atol=1e-5)
    assert model.get_booster().feature_types == ["c"]


def test_pandas_without_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, leanboost as lb
frame = pd.DataFrame({"s": ["a", "b", None] * 9, "n": pd.array([1, None, 3] * 9)})
y = [0, 1, 2] * 9
assert list(lb.LeanBoostClassifier(n_estimators=5).fit(frame, y).predict(frame)) == y
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("heavier", [0, 1])
def test_a_new_missing_value_follows_the_heavier_child(heavier):
    y = np.array([0, 1] + [heavier] * 8)
    assert fit_exactly(y[:, None] + 5.0, y).predict([[np.nan]]) == pytest.approx(heavier, abs=1e-5)


@pytest.mark.parametrize(
    "pair", [(2**62, 2**62 + 1), (1.0, 1 + 1e-13), (-np.inf, np.inf), (1e308, np.inf)]
)
def test_close_and_infinite_values_are_told_apart(pair):
    X = np.array(pair)[:, None]
    np.testing.assert_allclose(fit_exactly(X, [0, 1]).predict(X), [0, 1], atol=1e-5)


def test_no_rows_give_an_empty_prediction(X, classes):
    model = lb.LeanBoostClassifier(n_estimators=2).fit(X, classes)
    tables = [X[:0], sp.csr_array(X[:0]), pd.DataFrame(X[:0]), X[:0].astype(">f4")]
    for empty in [*tables, lb.Dataset(X[:0])]:
        assert model.predict(empty).shape == (0,)
        assert model.predict_proba(empty).shape == (0, 3)
        assert model.get_booster().predict(empty, pred_contribs=True).shape == (0, 3, 5)


def test_a_corrupt_sparse_matrix_is_refused(X, y):
    matrix = sp.csr_array(X)
    matrix.indices[5] = 99
    with pytest.raises(lb.InvalidArgumentError):
        fit(matrix, y)


@pytest.mark.parametrize("unit", ["D", "ms", "ns"])
def test_numbers_in_place_of_dates_must_be_seconds(unit):
    days = np.datetime64("2021-01-01") + np.arange(50)
    model = lb.train({}, lb.Dataset(pd.DataFrame({"day": days}), np.arange(50)), 3)
    seconds, others = (days.astype(f"M8[{each}]").astype(np.int64) for each in ("s", unit))
    for container in (lambda day: pd.DataFrame({"day": day}), lambda day: day[:, None]):
        wanted = model.predict(pd.DataFrame({"day": days}))
        np.testing.assert_array_equal(model.predict(container(seconds)), wanted)
        with pytest.raises(ValueError, match="not seconds since 1970"):
            model.predict(container(others))
