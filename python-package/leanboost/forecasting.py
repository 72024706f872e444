"""One model that forecasts many series."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._long_frame import TimeKind, column, describe, select
from ._plot_forecast import plot_forecast
from ._settings import RESOURCES, canonical, to_settings, whole_number
from .booster import Booster
from .errors import InvalidArgumentError
from .planning import Plan

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LeanBoostForecaster(BaseEstimator):
    """Forecast the next `h` steps of every series in a long frame, with one model.

    The model learns a series' next value from the `input_size` before it, and a forecast feeds it
    its own predictions. Frames are pandas, polars or Arrow, and results are pandas. Columns that
    are not named are never read.

    Parameters
    ----------
    h : int
        How many steps to forecast.
    input_size : int
        How many lags the model sees.
    static_features : list of str
        Columns with one value per series, of `static_df` or else of `df`.
    past_features : list of str
        Columns that are unknown after the origin. The model sees `input_size` lags of each,
        starting at lag `h`.
    future_features : list of str
        Columns that are known ahead. The model sees their values at the step that it predicts.
    calendar : list of str, optional
        From minute, hour, day_of_week, day_of_month, day_of_year, week, month, quarter and year.
        By default, those that suit the step.
    scaling : {"standard", "mean", "none"}
        Bring each series to mean 0 and deviation 1, divide it by its mean size, or leave it.
    quantiles : list of float
        Adds a column for each, such as ``q0.9``, from the errors of earlier forecasts.
    calibration_windows : int
        How many earlier origins give those errors. Each costs one more fit.
    n_estimators : int, optional
        By default 200, with a learning rate of 0.1 unless one is given.
    id_col, time_col, target_col : str
        Times are dates, times or whole numbers, in any order and without gaps.
    **params
        Parameters of the trees, the device and the memory limits, as for :func:`train`.

    Attributes
    ----------
    ids_ : pandas.Series
        The series, in the order of the forecasts.
    """

    def __init__(
        self,
        h: int,
        input_size: int,
        *,
        static_features: Sequence[str] = (),
        past_features: Sequence[str] = (),
        future_features: Sequence[str] = (),
        calendar: Sequence[str] | None = None,
        scaling: str = "standard",
        quantiles: Sequence[float] = (),
        calibration_windows: int = 2,
        n_estimators: int | None = None,
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
        **params: Any,
    ) -> None:
        self.h = h
        self.input_size = input_size
        self.static_features = static_features
        self.past_features = past_features
        self.future_features = future_features
        self.calendar = calendar
        self.scaling = scaling
        self.quantiles = quantiles
        self.calibration_windows = calibration_windows
        self.n_estimators = n_estimators
        self.id_col = id_col
        self.time_col = time_col
        self.target_col = target_col
        self._params = params

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the arguments of the constructor."""
        return {**super().get_params(deep), **self._params}

    def set_params(self, **params: Any) -> Self:
        """Change arguments of the constructor."""
        own = self._get_param_names()
        for name, value in params.items():
            if name in own:
                setattr(self, name, value)
            else:
                self._params = {**self._params, name: value}
        return self

    def fit(self, df: Any, static_df: Any = None) -> Self:
        """Train on all of `df`, and keep the end of each series to forecast from."""
        options = self._options()
        call, frame, kind = _prepare(options, df, static_df)
        model, self._state, rows = call.fit()
        self._booster = Booster()._around(model)
        self._fitted_options, self._time_kind = options, kind
        self.ids_ = column(frame, options["id"]).iloc[rows].reset_index(drop=True)
        return self

    def predict(self, future_df: Any = None) -> Any:
        """Give the id, the time, ``forecast`` and any quantiles, for `h` steps of each series.

        Parameters
        ----------
        future_df : frame, optional
            The id, the time and the `future_features`, for each of those steps.
        """
        import pandas as pd

        check_is_fitted(self, "ids_")
        options, kind = self._fitted_options, self._time_kind
        table, dated = None, kind.dated
        if future_df is not None:
            names = [options["id"], options["time"], *options["future"]]
            frame = select(future_df, names, "future_df")
            table = describe(frame, names, options["time"], kind)
            dated = TimeKind.of(frame, options["time"]).dated
        settings = canonical(to_settings(self._params))
        resources = [(name, settings[name]) for name in RESOURCES if name in settings]
        model = self._booster._finished
        assert model is not None
        times, values = _core.forecast(model, self._state, table, dated, resources)
        ids = self.ids_.repeat(options["h"]).reset_index(drop=True)
        columns = {options["id"]: ids, options["time"]: kind.from_core(times), **values}
        return pd.DataFrame(columns, copy=False)

    def cross_validation(
        self, df: Any, static_df: Any = None, *, n_windows: int = 3, step_size: int | None = None
    ) -> Any:
        """Fit afresh at earlier origins, and give each forecast beside what happened.

        The forecaster itself is left as it was.

        Parameters
        ----------
        df, static_df : frame
        n_windows : int
            How many origins. The last is `h` steps before the latest time in `df`.
        step_size : int, optional
            The steps between origins; by default `h`.

        Returns
        -------
        pandas.DataFrame
            The id, the time, ``cutoff`` (the series' last time that the fit saw), the target,
            ``forecast`` and any quantiles.
        """
        import pandas as pd

        options = self._options()
        origins = whole_number(n_windows, "n_windows", 2**32)
        step = options["h"] if step_size is None else whole_number(step_size, "step_size", 2**32)
        call, frame, _ = _prepare(options, df, static_df)
        rows, cutoff_rows, values = call.cross_validate(origins, step)

        def take(role: str, which: Any) -> Any:
            return column(frame, options[role]).iloc[which].reset_index(drop=True)

        known = {
            options["id"]: take("id", rows),
            options["time"]: take("time", rows),
            "cutoff": take("time", cutoff_rows),
            options["target"]: take("target", rows),
        }
        return pd.DataFrame({**known, **values}, copy=False)

    def plan(self, df: Any, static_df: Any = None) -> Plan:
        """Give the working memory of :meth:`fit`. The panel is binned, but no tree is grown."""
        return Plan(**_prepare(self._options(), df, static_df)[0].plan())

    def plot(
        self, df: Any, forecast: Any = None, *, ids: Sequence[Any] | None = None, max_ids: int = 6
    ) -> Figure:
        """Draw a panel for each of some series: its latest values, forecast and quantiles.

        Parameters
        ----------
        df : frame
            The values that are known.
        forecast : pandas.DataFrame, optional
            From :meth:`predict`, which is the default, or from :meth:`cross_validation`.
        ids : list, optional
            Which series. By default the first `max_ids`.
        """
        options = self._options()
        names = [options["id"], options["time"], options["target"]]
        forecast = self.predict() if forecast is None else forecast
        if ids is None:
            ids = forecast[names[0]].drop_duplicates().head(whole_number(max_ids, "max_ids"))
        steps = max(2 * options["input_size"], 4 * options["h"])
        return plot_forecast(select(df, names, "df"), forecast, list(ids), names, steps)

    def get_booster(self) -> Booster:
        """Give the one-step model, whose target is scaled, for its trees and importances."""
        check_is_fitted(self, "ids_")
        return self._booster._around(self._booster._finished)

    def _options(self) -> dict[str, Any]:
        rounds = self.n_estimators
        options: dict[str, Any] = {
            "h": whole_number(self.h, "h", 2**32),
            "input_size": whole_number(self.input_size, "input_size", 2**32),
            "id": str(self.id_col),
            "time": str(self.time_col),
            "target": str(self.target_col),
            "statics": _names(self.static_features),
            "past": _names(self.past_features),
            "future": _names(self.future_features),
            "calendar": None if self.calendar is None else _names(self.calendar),
            "scaling": str(self.scaling),
            "quantiles": np.ravel(() if self.quantiles is None else self.quantiles).tolist(),
            "calibration_windows": whole_number(
                self.calibration_windows, "calibration_windows", 2**32
            ),
            "rounds": None if rounds is None else whole_number(rounds, "n_estimators", 2**32),
            "settings": to_settings(self._params),
        }
        if not all(isinstance(each, int | float) for each in options["quantiles"]):
            raise InvalidArgumentError(f"quantiles must be numbers, not {self.quantiles!r}")
        return options


def _names(given: Iterable[Any] | None) -> list[str]:
    return [given] if isinstance(given, str) else [] if given is None else list(map(str, given))


def _prepare(
    options: dict[str, Any], df: Any, static_df: Any
) -> tuple[_core.ForecastCall, Any, TimeKind]:
    names = [options["id"], options["time"], options["target"], *options["past"]]
    names += options["future"] + (options["statics"] if static_df is None else [])
    frame = select(df, names, "df")
    kind = TimeKind.of(frame, options["time"])
    statics = None
    if static_df is not None:
        own = [options["id"], *options["statics"]]
        statics = describe(select(static_df, own, "static_df"), own, options["time"], kind)
    series = describe(frame, names, options["time"], kind)
    return _core.ForecastCall(options, series, statics, kind.dated), frame, kind
