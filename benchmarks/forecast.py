"""The forecaster's memory on a large panel, and its accuracy and speed against mlforecast's.

    python benchmarks/forecast.py [memory] [accuracy]

`accuracy` needs mlforecast and lightgbm. Exits with 1 if a target is missed.
"""

import argparse
import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from measure import isolated, megabytes, print_table, watch_memory

import leanboost as lb

STEPS, LAGS, H = 208, 104, 52
STATICS = [f"static_{i}" for i in range(10)]


def make_panel(series: int, steps: int, unused: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Weekly sales with their own level, yearly shape, trend and autocorrelated noise."""
    rng = np.random.default_rng(0)
    traits = rng.random((len(STATICS), series, 1))
    t = np.arange(steps)
    angle = 2 * np.pi * (t / 52 + traits[0])
    y = 1 + 0.4 * traits[1] * np.sin(angle) + 0.2 * traits[2] * np.sin(3 * angle)
    y += 0.3 * traits[3] * (t % 52 == 50) + 0.2 * (traits[4] - 0.5) * t / STEPS
    noise = np.zeros(series)
    for step in t:
        noise = 0.5 * noise + 0.08 * rng.normal(size=series)
        y[:, step] += noise
    y *= np.exp(3 * traits[5])
    ids = pd.Series([f"item_{i:05}" for i in range(series)])
    df = pd.DataFrame(
        {
            "unique_id": ids.repeat(steps).array,
            "ds": np.tile(pd.date_range("2020-01-05", periods=steps, freq="W"), series),
            "y": y.ravel(),
        }
    )
    for i in range(unused):
        df[f"unused_{i}"] = rng.random(len(df), dtype=np.float32)
    return df, pd.DataFrame({"unique_id": ids, **dict(zip(STATICS, traits[..., 0], strict=True))})


def measure_memory(series: int, unused: int, rounds: int) -> dict[str, Any]:
    df, statics = make_panel(series, STEPS, unused)
    model = lb.LeanBoostForecaster(H, LAGS, static_features=STATICS, n_estimators=rounds)
    lb.reset_peak_memory()
    with watch_memory("cpu") as growth:
        assert len(model.fit(df, statics).predict()) == series * H
    usage = lb.memory_usage()
    assert usage.host_bytes == 0
    gpu = None if unused else model.set_params(device="cuda").plan(df, statics)
    return {"counted": usage.peak_host_bytes, "resident": growth.host, "gpu": gpu}


def memory(series: int, rounds: int) -> bool:
    plain, wide = (isolated(measure_memory, series, unused, rounds) for unused in (0, 10))
    gpu = plain["gpu"]
    print(f"\n{series:,} series of {STEPS} steps: fit of {rounds} rounds, then predict\n")
    print_table(
        ["", "counted peak", "resident growth"],
        [
            ["CPU", megabytes(plain["counted"]), megabytes(plain["resident"])],
            ["CPU, ten unused columns", megabytes(wide["counted"]), megabytes(wide["resident"])],
            ["GPU, on the device (planned, not run)", megabytes(gpu.device_bytes)],
            ["GPU, on the host (planned, not run)", megabytes(gpu.host_bytes)],
        ],
    )
    peaks = [plain["counted"], plain["resident"], wide["resident"], gpu.device_bytes]
    return max(peaks) < 400e6 and plain["counted"] == wide["counted"]


def accuracy(series: int, rounds: int) -> bool:
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.target_transforms import LocalStandardScaler

    warnings.simplefilter("ignore", pd.errors.PerformanceWarning)  # mlforecast's, for each lag
    whole, statics = make_panel(series, STEPS + H)
    held_out = np.tile(np.arange(STEPS + H) >= STEPS, series)
    df, actual = whole[~held_out], whole["y"].to_numpy()[held_out]
    shared = {"n_estimators": rounds, "learning_rate": 0.1, "n_jobs": 1}
    leaves = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "min_data_in_leaf": 20}

    def ours(**more: Any) -> Any:
        return lb.LeanBoostForecaster(H, LAGS, static_features=STATICS, **shared, **more)

    def week(dates: pd.DatetimeIndex) -> Any:
        return dates.isocalendar()["week"].to_numpy(int)

    peer = MLForecast(
        {"forecast": LGBMRegressor(verbose=-1, **shared)},
        freq="W",
        lags=range(1, LAGS + 1),
        date_features=[week],
        target_transforms=[LocalStandardScaler()],
    )
    joined = df.merge(statics)
    fits = {
        "mlforecast with LightGBM": lambda: peer.fit(joined, static_features=STATICS),
        "leanboost, LightGBM's tree shape": lambda: ours(**leaves).fit(df, statics),
        "leanboost, depth 6 (the default)": lambda: ours().fit(df, statics),
    }
    naive = df["y"].to_numpy().reshape(series, STEPS)[:, -H:].ravel()
    errors, seconds = {"seasonal naive": np.abs(naive - actual).mean()}, {}
    for name, fit in fits.items():
        start = time.process_time()
        model = fit()
        seconds[name] = time.process_time() - start
        forecast = model.predict(H) if model is peer else model.predict()
        errors[name] = np.abs(forecast["forecast"].to_numpy() - actual).mean()
    print(f"\n{series:,} series, {rounds} rounds, one thread\n")
    print_table(
        ["", "mean absolute error", "CPU time to fit"],
        [
            [name, f"{error:.4f}", f"{seconds[name]:.1f} s" if name in seconds else ""]
            for name, error in errors.items()
        ],
    )
    theirs, *own = fits
    bound = min(errors["seasonal naive"], 1.02 * errors[theirs])
    return all(errors[name] < bound and seconds[name] < seconds[theirs] for name in own)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["memory", "accuracy"])
    parts = {"memory": lambda: memory(30_490, 10), "accuracy": lambda: accuracy(2_000, 100)}
    met = [parts[name]() for name in parser.parse_args().parts]
    sys.exit(0 if all(met) else 1)
