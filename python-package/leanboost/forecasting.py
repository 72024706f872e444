"""One model that forecasts many series."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._long_frame import TimeKind, column, describe, select, select_history
from ._plot_forecast import plot_forecast
from ._settings import to_settings, whole_number
from .booster import Booster
from .errors import InvalidArgumentError
from .planning import Plan

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LeanBoostForecaster(BaseEstimator):
    """Forecast the next `h` steps of every series in a long frame, with one model.

    The model learns a series' next value, or its next difference, from the `input_size` before it,
    and a forecast feeds it its own predictions. Frames are pandas, polars or Arrow, and results are
    pandas. One series needs no id, and may be a pandas Series. Columns that are not named are never
    read.

    Parameters
    ----------
    h : int
        How many steps to forecast.
    input_size : int, optional
        How many lags the model sees. By default two seasons.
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
    differences : list of int, optional
        The lags at which each series is differenced, such as ``[1, 12]``, or ``[]`` for none. By
        default, whichever of none, ordinary, seasonal and both forecasts the series' ends best.
    season_length : int, optional
        The steps in a season. By default it follows from the times, or else from the values.
    scaling : {"standard", "mean", "nonzero", "none"}, optional
        Bring each series to mean 0 and deviation 1, divide it by the mean size of its values or of
        those that are not zero, or leave it. By default, what suits the values and the objective.
    quantiles : list of float
        Adds a column for each, such as ``q0.9``, from the errors of earlier forecasts.
    calibration_windows : int
        How many earlier origins give those errors. Each costs one more fit.
    n_estimators : int, optional
        By default as many as predict the series' ends best.
    id_col, time_col, target_col : str
        Times are dates, times, their ISO 8601 text or whole numbers, in any order and without gaps.
    **params
        Parameters of the trees, the device and the memory limits, as for :func:`train`.

    Attributes
    ----------
    ids_ : pandas.Series or None
        The series, in the order of the forecasts. None for one series that has no id.
    differences_ : list of int
    input_size_, n_estimators_ : int
        What was given or chosen.
    """

    def __init__(
        self,
        h: int,
        input_size: int | None = None,
        *,
        static_features: Sequence[str] = (),
        past_features: Sequence[str] = (),
        future_features: Sequence[str] = (),
        calendar: Sequence[str] | None = None,
        differences: Sequence[int] | None = None,
        season_length: int | None = None,
        scaling: str | None = None,
        quantiles: Sequence[float] = (),
        calibration_windows: int = 2,
        n_estimators: int | None = None,
        id_col: str | None = "unique_id",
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
        self.differences = differences
        self.season_length = season_length
        self.scaling = scaling
        self.quantiles = quantiles
        self.calibration_windows = calibration_windows
        self.n_estimators = n_estimators
        self.id_col = id_col
        self.time_col = time_col
        self.target_col = target_col
        self._params = params

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle, also a forecaster from before there were differences."""
        added: dict[str, Any] = {"differences": None, "season_length": None}
        if "ids_" in state:
            added |= {"differences_": [], "input_size_": state["_fitted_options"]["input_size"]}
        super().__setstate__(added | state)

    @property
    def n_estimators_(self) -> int:
        """The model's rounds."""
        return self.get_booster().num_boosted_rounds()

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
        model, self._state, rows, has_ids, self.input_size_, self.differences_ = call.fit()
        self._booster = Booster()._around(model)
        self._fitted_options, self._time_kind = options, kind
        self.ids_ = _take(frame, options["id"], rows) if has_ids else None
        return self

    def predict(
        self,
        future_df: Any = None,
        *,
        h: int | None = None,
        new_df: Any = None,
        static_df: Any = None,
    ) -> Any:
        """Give the id, the time, ``forecast`` and any quantiles, for `h` steps of each series.

        Parameters
        ----------
        future_df : frame, optional
            The id, the time and the `future_features`, for each of those steps.
        h : int, optional
            By default the fit's. With `past_features` it cannot be more.
        new_df : frame, optional
            Forecast the series of this frame from their ends, without refitting. For a series of
            the fit, the rows since then are enough.
        static_df : frame, optional
            The static features of `new_df`'s series. Those of the fit's series are remembered.
        """
        import pandas as pd

        check_is_fitted(self, "ids_")
        options, kind, ids = self._fitted_options, self._time_kind, self.ids_
        time, steps = options["time"], options["h"] if h is None else whole_number(h, "h", 2**32)
        future, future_dated = None, kind.dated
        if future_df is not None:
            names = [options["id"], time, *options["future"]]
            future_frame = select(future_df, names, time, "future_df")
            future = describe(future_frame, names, time, kind)
            future_dated = self._kind_of(future_frame, "future_df").dated
        series, dated = None, kind.dated
        if new_df is not None:
            names = _history_names(options, static_df)
            frame = select_history(new_df, names, "new_df")
            series, dated = describe(frame, names, time, kind), self._kind_of(frame, "new_df").dated
        history = kind.frames(series, _static_table(options, static_df, kind), dated)
        resources = _core.resource_settings(to_settings(self._params))
        model = self._booster._model()
        times, values, rows = _core.forecast(
            model, self._state, steps, history, future, future_dated, resources
        )
        keys = {}
        if ids is not None:
            ids = ids if new_df is None else _take(frame, options["id"], rows)
            keys[options["id"]] = ids.repeat(steps).reset_index(drop=True)
        return pd.DataFrame({**keys, time: kind.from_core(times), **values}, copy=False)

    def _kind_of(self, frame: Any, argument: str) -> TimeKind:
        """Inspect the times of another frame, which must have a zone if the fit's had."""
        time, fitted = self._fitted_options["time"], self._time_kind
        kind = TimeKind.of(frame, time)
        ambiguous = (kind.zone is None) != (fitted.zone is None) and not fitted.wall_clock
        if kind.dated and fitted.dated and ambiguous:
            must = "have no" if fitted.zone is None else "have a"
            raise InvalidArgumentError(f"the times of {argument} must {must} time zone, as in df")
        return kind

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
        rows, cutoff_rows, values, has_ids = call.cross_validate(origins, step)
        known = {options["id"]: _take(frame, options["id"], rows)} if has_ids else {}
        known[options["time"]] = _take(frame, options["time"], rows)
        known["cutoff"] = _take(frame, options["time"], cutoff_rows)
        known[options["target"]] = _take(frame, options["target"], rows)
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
        known = select_history(df, names, "df")
        if names[0] not in forecast:
            known, forecast = (each.assign(**{names[0]: names[2]}) for each in (known, forecast))
        if ids is None:
            ids = forecast[names[0]].drop_duplicates().head(whole_number(max_ids, "max_ids"))
        lags = options["input_size"] or getattr(self, "input_size_", 0)
        return plot_forecast(known, forecast, list(ids), names, max(2 * lags, 4 * options["h"]))

    def get_booster(self) -> Booster:
        """Give the one-step model, whose target is scaled, for its trees and importances."""
        check_is_fitted(self, "ids_")
        return self._booster.copy()

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = {
            "h": whole_number(self.h, "h", 2**32),
            "input_size": _count_or_none(self.input_size, "input_size"),
            "id": "" if self.id_col is None else str(self.id_col),
            "time": str(self.time_col),
            "target": str(self.target_col),
            "statics": _names(self.static_features),
            "past": _names(self.past_features),
            "future": _names(self.future_features),
            "calendar": None if self.calendar is None else _names(self.calendar),
            "differences": _lags(self.differences),
            "season_length": _count_or_none(self.season_length, "season_length"),
            "scaling": None if self.scaling is None else str(self.scaling),
            "quantiles": np.ravel(() if self.quantiles is None else self.quantiles).tolist(),
            "calibration_windows": whole_number(
                self.calibration_windows, "calibration_windows", 2**32
            ),
            "rounds": _count_or_none(self.n_estimators, "n_estimators"),
            "settings": to_settings(self._params),
        }
        if not all(isinstance(each, int | float) for each in options["quantiles"]):
            raise InvalidArgumentError(f"quantiles must be numbers, not {self.quantiles!r}")
        return options


def _names(given: Iterable[Any] | None) -> list[str]:
    return [given] if isinstance(given, str) else [] if given is None else list(map(str, given))


def _count_or_none(given: Any, name: str) -> int | None:
    return None if given is None else whole_number(given, name, 2**32)


def _lags(given: Any) -> list[int] | None:
    if given is None:
        return None
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise InvalidArgumentError(
            f"differences must be a list of lags, such as [], [1] or [1, 12], not {given!r}"
        )
    return [whole_number(lag, "each lag in differences", 2**32) for lag in given]


def _take(frame: Any, name: str, rows: Any) -> Any:
    return column(frame, name).iloc[rows].reset_index(drop=True)


def _history_names(options: dict[str, Any], static_df: Any) -> list[str]:
    covariates = options["past"] + options["future"]
    covariates += options["statics"] if static_df is None else []
    return [options["id"], options["time"], options["target"], *covariates]


def _static_table(options: dict[str, Any], static_df: Any, kind: TimeKind) -> _core.Table | None:
    if static_df is None:
        return None
    names = [options["id"], *options["statics"]]
    return describe(select(static_df, names, None, "static_df"), names, options["time"], kind)


def _prepare(
    options: dict[str, Any], df: Any, static_df: Any
) -> tuple[_core.ForecastCall, Any, TimeKind]:
    names = _history_names(options, static_df)
    frame = select_history(df, names, "df")
    kind = TimeKind.of(frame, options["time"])
    series = describe(frame, names, options["time"], kind)
    frames = kind.frames(series, _static_table(options, static_df, kind), kind.dated)
    return _core.ForecastCall(options, frames), frame, kind
