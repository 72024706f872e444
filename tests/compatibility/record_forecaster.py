"""Record forecasters: `python record_forecaster.py FOLDER`, then likewise record_forecaster.R."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import leanboost as lb


def make_panel():
    """Hours across a change of the clocks. The last 6 of each series are not trained on."""
    rng = np.random.default_rng(2)
    step = np.tile(np.arange(66), 2)
    sale = rng.choice(["none", "big"], len(step))
    wave = np.round(4 * np.sin(step * np.pi / 12) + rng.normal(size=len(step)), 2)
    return pd.DataFrame(
        {
            "unique_id": np.repeat(["east", "west"], 66),
            "seconds": 1698400800 + 3600 * step,
            "y": np.round(np.repeat([20, 50], 66) + wave + 3 * (sale == "big"), 2),
            "visits": rng.integers(0, 9, len(step)),
            "sale": sale,
            "floor": np.repeat([1, 2], 66),
            "known": step < 60,
        }
    )


if __name__ == "__main__":
    folder, panel = Path(sys.argv[1]), make_panel()
    panel.to_csv(folder / "panel.csv", index=False)
    panel["ds"] = pd.to_datetime(panel["seconds"], unit="s", utc=True).dt.tz_convert("Europe/Paris")
    model = lb.LeanBoostForecaster(
        4,
        2,
        static_features=["floor"],
        past_features=["visits"],
        future_features=["sale"],
        quantiles=[0.1, 0.9],
        n_estimators=5,
        max_depth=4,
    ).fit(panel[panel["known"]])
    (folder / "forecaster.pickle").write_bytes(pickle.dumps(model))
    values = model.predict(panel).iloc[:, 2:].to_numpy()
    lines = (",".join(value.hex() for value in row) + "\n" for row in values.tolist())
    (folder / "forecaster.values").write_text("".join(lines))
