import pickle
import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import clone

import leanboost as lb
from leanboost import LeanBoostForecaster

COVARIATES = {
    "static_features": ["kind", "size"],
    "past_features": ["visits", "sky"],
    "future_features": ["price", "event"],
}


def panel(lengths=(60, 45, 9, 60), ahead=0):
    """Weekly series that end together, `ahead` steps after 2024-06-03."""
    frames = []
    for index, length in enumerate(lengths):
        rng = np.random.default_rng(index)
        steps = np.arange(-length + 1, 30)
        price, event = rng.random(len(steps)), rng.choice(["none", "sale", "fair"], len(steps))
        wave = np.sin(steps * np.pi / 3) + (event == "sale") - price
        frame = pd.DataFrame(
            {
                "unique_id": f"s{index}",
                "ds": pd.Timestamp("2024-06-03") + pd.to_timedelta(7 * steps, unit="D"),
                "y": (index + 1) * (10 + wave + 0.2 * rng.normal(size=len(steps))),
                "price": price,
                "event": event,
                "visits": rng.normal(size=len(steps)),
                "sky": rng.choice(["sun", "rain"], len(steps)),
                "kind": "ab"[index % 2],
                "size": index,
            }
        )
        frames.append(frame[steps <= ahead])
    return pd.concat(frames, ignore_index=True)


def small(**more):
    return LeanBoostForecaster(**{"h": 4, "input_size": 6, "n_estimators": 8, **more})


def test_a_forecast_is_the_one_step_model_fed_its_own_predictions(device):
    known, whole = panel(), panel(ahead=4)
    model = small(device=device, differences=[], **COVARIATES).fit(known)
    booster = model.get_booster()
    expected = []
    for _, rows in whole.groupby("unique_id"):
        y = rows["y"].to_numpy()[:-4]
        scaled = list(((y - y.mean()) / y.std()).astype(np.float32).astype(float))
        for at in range(len(y), len(rows)):
            row = rows.iloc[at].to_dict() | {"week": rows["ds"].iloc[at].week}
            for lag in range(1, 7):
                row[f"y_lag{lag}"] = scaled[at - lag]
                for name in ("visits", "sky"):
                    row[f"{name}_lag{lag + 3}"] = rows[name].iloc[at - lag - 3]
            scaled.append(float(booster.inplace_predict(pd.DataFrame([row]))[0]))
        expected += [y.mean() + y.std() * value for value in scaled[-4:]]
    forecast = model.predict(whole)
    np.testing.assert_allclose(forecast["forecast"], expected, rtol=1e-6)
    later = whole[whole["ds"] > known["ds"].max()].reset_index(drop=True)
    pd.testing.assert_frame_equal(forecast[["unique_id", "ds"]], later[["unique_id", "ds"]])


@pytest.mark.cuda
def test_lags_of_categories_give_the_same_model_on_both_devices():
    df = panel()
    df["y"] += 50 * (df["sky"].shift(7) == "sun")
    cpu, gpu = (small(device=each, **COVARIATES).fit(df).get_booster() for each in ("cpu", "cuda"))
    assert "sky_lag7" in cpu.get_score()
    assert cpu.save_raw() == gpu.save_raw()


def test_nothing_after_an_origin_reaches_its_forecast():
    df = panel()
    df = df[(df["unique_id"] != "s1") | (df["ds"] < "2024-05-25")]  # one series ends early
    model = small(quantiles=[0.2, 0.8], **COVARIATES)
    before = model.cross_validation(df, n_windows=2)
    origin = before["cutoff"].min()
    first = before["cutoff"] == origin
    changed, later = df.copy(), df["ds"] > origin
    changed.loc[later, ["y", "visits"]] = df.loc[later, ["y", "visits"]] * -50 + 1e3
    changed.loc[later, "sky"] = "hail"
    beyond = df["ds"] > before.loc[first, "ds"].max()
    changed.loc[beyond, ["price", "event"]] = [99.0, "all new"]
    after = model.cross_validation(changed, n_windows=2)
    values = ["forecast", "q0.2", "q0.8"]
    np.testing.assert_array_equal(before.loc[first, values], after.loc[first, values])
    assert (before.loc[~first, "forecast"] != after.loc[~first, "forecast"]).all()
    alone = model.fit(df[~later]).predict(df)
    np.testing.assert_array_equal(before.loc[first, values], alone[values])


def test_order_types_and_unnamed_columns_change_nothing():
    pl = pytest.importorskip("polars")
    df, whole = panel(), panel(ahead=4)
    expected = small(subsample=0.7, **COVARIATES).fit(df).predict(whole)["forecast"]
    statics = df[["unique_id", "kind", "size"]].drop_duplicates()[::-1]
    others = [
        (df.sample(frac=1, random_state=0), None),
        (df.astype({"unique_id": "category", "sky": "category", "ds": "M8[s]"}), None),
        (df.assign(junk=[{} for _ in df.index], waves=1j), None),
        (df.drop(columns=["kind", "size"]), statics.assign(junk=1j)),
        (pl.from_pandas(df).with_columns(pl.col("ds").dt.date()), pl.from_pandas(statics)),
    ]
    for frames in others:
        model = small(subsample=0.7, **COVARIATES).fit(*frames)
        np.testing.assert_array_equal(model.predict(whole[::-1])["forecast"], expected)


@pytest.mark.parametrize(
    "times",
    [
        *(
            pd.date_range("2023-10-02", periods=34, freq=freq)
            for freq in ["100ms", "h", "D", "B", "W", "4W", "MS", "ME", "QS", "QE", "YS", "YE"]
        ),
        pd.date_range("2023-09-27", periods=34, freq="D", tz="Europe/Paris"),
        pd.date_range("2023-10-01", periods=34, freq="D", tz="Europe/Paris"),
        pd.date_range("2023-10-27 20:00", periods=34, freq="h", tz="Europe/Paris"),
        pd.date_range("1969-12-15", periods=34, freq="B"),
        *(pd.date_range("2023-10-02", periods=34, freq=freq) for freq in ["BME", "BMS", "BQE"]),
        *(
            pd.date_range(
                "2023-10-04", periods=34, freq=pd.offsets.CustomBusinessDay(weekmask=days)
            )
            for days in ["1111110", "1111001", "1010100"]
        ),
        pd.period_range("2001-01", periods=34, freq="M"),
        pd.Index(np.arange(34) * 5 - 20),
    ],
    ids=lambda times: str(getattr(times, "freqstr", "numbers")),
)
def test_times_go_on_as_they_began(times):
    df = pd.DataFrame({"unique_id": 1, "ds": times[:30], "y": np.arange(30) % 3})
    assert small(n_estimators=1).fit(df).predict()["ds"].tolist() == times[30:].tolist()


def test_one_series_needs_no_id_and_may_be_indexed_or_dated_by_text():
    df = panel([40])[["unique_id", "ds", "y"]].astype({"ds": "datetime64[us]"})  # as text is read
    expected = small().fit(df).predict().drop(columns="unique_id")
    alone = df.drop(columns="unique_id")
    text = alone.astype({"ds": str})
    series = alone.set_index("ds")["y"].rename_axis(None).rename("sales")
    for each in (alone, alone.set_index("ds"), series, text, text.astype({"ds": "category"})):
        model = small().fit(each)
        pd.testing.assert_frame_equal(model.predict(), expected)
        pd.testing.assert_frame_equal(model.predict(new_df=each), expected)
        assert list(model.cross_validation(each, n_windows=1)) == ["ds", "cutoff", "y", "forecast"]
    assert text["ds"][0] == "2023-09-04"
    matplotlib.use("agg")
    assert model.plot(text).axes[0].get_title("left") == "y"
    pyplot.close("all")


@pytest.mark.parametrize(
    ("form", "freq", "zone"),
    [("%Y-%m", "MS", None), ("%Y-%m-%dT%H:%M", "h", None), ("%Y-%m-%d %H:%M:%S%z", "h", "UTC")],
)
def test_times_as_text_go_on_as_they_began(form, freq, zone):
    times = pd.date_range("2020-01-01", periods=24, freq=freq, tz=zone)
    df = pd.DataFrame({"ds": times[:20].strftime(form), "y": np.arange(20) % 3})
    assert small(n_estimators=1).fit(df).predict()["ds"].tolist() == times[20:].tolist()


def test_a_forecast_keeps_the_wall_clock_when_the_clocks_change():
    times = pd.date_range("2023-10-20", "2023-10-31", freq="h", tz="Europe/Paris")
    df = pd.DataFrame({"ds": times, "y": 1.0 * (times.hour == 9)})
    model = small(h=72, input_size=1, differences=[], n_estimators=20).fit(df[:-72])
    np.testing.assert_allclose(model.predict()["forecast"], df["y"][-72:], atol=0.05)
    with pytest.raises(ValueError, match="must have a time zone"):
        model.predict(new_df=df.assign(ds=times.tz_localize(None)))


@pytest.mark.parametrize("zone", [None, "America/New_York", "Australia/Lord_Howe"])
def test_calendar_features_are_the_calendars(zone):
    times = pd.date_range("2020-12-20", periods=400, freq="1447min", tz=zone)
    fields = {
        "minute": times.minute,
        "hour": times.hour,
        "day_of_week": times.day_of_week + 1,
        "day_of_month": times.day,
        "day_of_year": times.day_of_year,
        "week": times.isocalendar()["week"].to_numpy(int),
        "month": times.month,
        "quarter": times.quarter,
        "year": times.year,
    }
    for name, values in fields.items():
        df = pd.DataFrame({"unique_id": 1, "ds": times, "y": values, name: values})
        models = [small(calendar=[name]), small(calendar=[], future_features=[name])]
        models = [model.set_params(differences=[]) for model in models]
        own, given = (model.fit(df).get_booster().save_raw() for model in models)
        assert own == given


def test_it_beats_the_seasonal_naive_forecast_and_its_intervals_cover():
    known, whole = panel([70] * 40), panel([70] * 40, ahead=6)
    model = small(h=6, n_estimators=30, max_depth=4, quantiles=[0.9, 0.1]).fit(known)
    whole["naive"] = whole.groupby("unique_id")["y"].shift(6)
    both = model.predict().merge(whole)
    assert (both["y"] - both["forecast"]).abs().mean() < (both["y"] - both["naive"]).abs().mean()
    assert 0.7 < both["y"].between(both["q0.1"], both["q0.9"]).mean() < 0.9


@pytest.mark.parametrize("scaling", ["standard", "mean"])
def test_a_series_units_do_not_matter(scaling):
    df = panel()
    larger = df.assign(y=df["y"] * np.where(df["unique_id"] == "s1", 1024, 1))
    one, other = (small(scaling=scaling).fit(each).predict() for each in (df, larger))
    factor = np.where(one["unique_id"] == "s1", 1024, 1)
    np.testing.assert_array_equal(one["forecast"] * factor, other["forecast"])


def test_short_constant_and_partly_missing_series_get_forecasts():
    df = panel([40, 1, 2, 20])
    df.loc[df["unique_id"] == "s3", "y"] = 0.1
    df.loc[[5, 39], "y"] = np.nan
    forecast = small(quantiles=[0.1, 0.9]).fit(df).predict()
    assert len(forecast) == 16
    assert forecast.notna().all(axis=None)
    assert (forecast.loc[forecast["unique_id"] == "s3", "forecast"] == 0.1).all()


def test_mostly_zero_series_are_stored_sparsely_and_still_learnt(device):
    steps = np.arange(900)
    flags = {f"flag{i}": (steps % 97 == i) * (steps + 1.0) for i in range(4)}
    df = pd.DataFrame({"unique_id": 0, "ds": steps, "y": steps % 97 == 2, **flags})
    model = small(future_features=list(flags), scaling="none", n_estimators=20, device=device)
    tested = model.cross_validation(df[:878], n_windows=1)
    assert tested["y"].sum() == 1
    np.testing.assert_allclose(tested["forecast"], tested["y"], atol=0.05)


def test_more_series_than_two_bytes_can_count():
    ids = [f"s{i:05}" for i in range(40_000)]
    y = np.repeat(np.arange(40_000.0), 2)
    df = pd.DataFrame({"unique_id": np.repeat(ids, 2), "ds": [0, 1] * 40_000, "y": y})
    forecast = small(h=1, input_size=1, n_estimators=1).fit(df).predict()
    assert forecast["unique_id"].tolist() == ids
    np.testing.assert_array_equal(forecast["forecast"], y[::2])


def test_pickle_and_clone():
    model = small(quantiles=[0.5], max_depth=2).fit(panel())
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).predict(), model.predict())
    pd.testing.assert_frame_equal(clone(model).fit(panel()).predict(), model.predict())
    model._state = model._state[:-9] + b"123456789"
    with pytest.raises(lb.ModelFormatError, match="altered"):
        model.predict()


def test_the_plan_covers_calibration():
    model = small(quantiles=[0.5], **COVARIATES)
    plan = model.plan(panel())
    lb.reset_peak_memory()
    model.set_params(memory_limit=plan.min_host_bytes).fit(panel())
    assert lb.memory_usage().peak_host_bytes <= plan.min_host_bytes <= plan.host_bytes


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda df: df.drop(70), {}, "series 's1' has a gap: after 2023-10-02 comes 2023-10-16"),
        (lambda df: pd.concat([df, df[70:71]]), {}, "series 's1' has two rows for 2023-10-09"),
        (lambda df: df.drop(columns="ds"), {}, "column 'ds' is missing from df"),
        (lambda df: df.assign(ds="03/04/2020"), {}, "but has the text '03/04/2020'"),
        (lambda df: df.assign(ds="2023-02-30"), {}, "but has the text '2023-02-30'"),
        (lambda df: df.drop(columns="unique_id"), {}, "name the column of their ids in id_col"),
        (None, {"id_col": "store"}, "column 'store' is missing from df"),
        (None, {"differences": 1}, "list of lags"),
        (None, {"differences": [0]}, "each lag in differences must be from 1"),
        (None, {"differences": [70]}, "after its first 71 to learn from"),
        (lambda df: df.assign(ds=df["ds"].shift()), {}, "has a missing value"),
        (lambda df: df.assign(unique_id=None), {}, "'unique_id' has a missing value"),
        (lambda df: df.assign(y=np.inf), {}, "series 's0' has inf"),
        (lambda df: df.assign(y=np.nan), {}, "series 's0' has no value"),
        (lambda df: df.assign(y="a"), {}, "must be numbers"),
        (lambda df: df[:0], {}, "no rows"),
        (lambda df: df[:1], {}, "more than one row"),
        (lambda df: df.assign(y_lag3=1), {"future_features": "y_lag3"}, "name of a lag"),
        (None, {"static_features": ["price"]}, "series 's0' has more than one value"),
        (None, {"future_features": ["y"]}, "named twice"),
        (None, {"target_col": "forecast"}, "name of a result"),
        (None, {"h": 0}, "h must be from 1"),
        (None, {"quantiles": [90]}, "between 0 and 1"),
        (None, {"quantiles": [0.5], "h": 40}, "use fewer windows"),
        (None, {"scaling": "robust"}, "standard, mean, none"),
        (None, {"calendar": ["weekday"]}, "day_of_week"),
        (None, {"linear_tree": True}, "copy of every window"),
        (None, {"objective": "survival:cox"}, "cannot be used for forecasting"),
        (None, {"differences": [1], "monotone_constraints": {"y_lag1": 1}}, "with differences"),
        (None, {"max_dept": 2}, "max_depth"),
        (None, {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, "one output"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(lb.InvalidArgumentError, match=message):
        small(**options).fit(panel() if change is None else change(panel()))


def test_other_frames_must_cover_every_series():
    df, whole = panel(), panel(ahead=4)
    statics = df[["unique_id", "size"]].drop_duplicates()
    model = small(static_features=["size"], future_features=["price"])
    with pytest.raises(ValueError, match="series 's0' has no row in static_df"):
        model.fit(df, statics[1:])
    model.fit(df, statics)
    with pytest.raises(ValueError, match="needs future_df"):
        model.predict()
    with pytest.raises(ValueError, match="series 's3' has no row in future_df for 2024-07-01"):
        model.predict(whole[:-1])


def test_the_examples_run_and_the_plot_shows_the_forecast(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    text = (Path(__file__).parents[2] / "docs" / "forecasting.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    ax = names["figure"].axes[0]
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), names["forecast"]["forecast"][:14])
    assert len(ax.collections) == 1
    pyplot.close("all")


def test_base_score_is_refused_in_scaled_units():
    series = pd.Series(1000.0 + np.arange(30) % 3)
    with pytest.raises(lb.InvalidArgumentError, match="only with scaling"):
        lb.LeanBoostForecaster(h=1, base_score=1000, scaling="mean").fit(series)
    alone = lb.LeanBoostForecaster(h=1, base_score=990, n_estimators=0).fit(series)
    assert alone.predict()["forecast"].item() == 990
