"""Describes the named columns of a long frame to the core, and gives times back in its terms."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _pandas
from ._columns import coded_column
from ._types import Floats

_DATES = ("datetime64", "datetime", "date")
_PIECE_ROWS = 1 << 16


def select(frame: Any, names: Sequence[str], time: str | None, argument: str) -> Any:
    """Give a pandas frame with these columns, if it has them. No other column is read.

    Columns may be levels of a pandas index, and times that are text become dates.
    """
    import pandas as pd

    if _pandas.is_frame(frame):
        frame = _with_index_as_columns(frame, names, time)
    elif hasattr(frame, "to_pandas") and hasattr(frame, "select"):
        own = frame.column_names if hasattr(frame, "column_names") else frame.columns
        frame = frame.select([name for name in own if name in names]).to_pandas()
    else:
        raise TypeError(
            f"{argument} must be a pandas, polars or Arrow frame, not a {type(frame).__name__}"
        )
    if time is None or time not in _pandas.column_names(frame):
        return frame
    times = column(frame, time)
    values = times.cat.categories if isinstance(times.dtype, pd.CategoricalDtype) else times
    if pd.api.types.infer_dtype(values) == "string":
        frame = frame.copy(deep=False)
        frame.isetitem(_pandas.column_names(frame).index(time), _from_text(times, time))
    return frame


def select_history(frame: Any, names: Sequence[str], argument: str) -> Any:
    """Likewise for the id, the time, the target and other `names`. A Series is the target."""
    import pandas as pd

    if isinstance(frame, pd.Series):
        one_level = frame.index.nlevels == 1
        frame = (frame.rename_axis(names[1]) if one_level else frame).to_frame(names[2])
    return select(frame, names, names[1], argument)


def _with_index_as_columns(frame: Any, names: Sequence[str], time: str | None) -> Any:
    import pandas as pd

    absent = set(names) - set(_pandas.column_names(frame))
    if time in absent and isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.rename_axis(time)
    levels = [name for name in frame.index.names if name is not None and str(name) in absent]
    return frame.reset_index(levels) if levels else frame


def _from_text(times: Any, name: str) -> Any:
    codes, texts = times.factorize()
    seconds, zoned = _core.read_text_times(list(texts), name)
    moments = _from_seconds(seconds).tz_localize("UTC" if zoned else None)
    return moments.array.take(codes, allow_fill=True)


def _from_seconds(seconds: Floats) -> Any:
    import pandas as pd

    whole = np.floor(seconds)
    ticks = whole.astype(np.int64) * 10**6 + np.rint((seconds - whole) * 1e6).astype(np.int64)
    return pd.DatetimeIndex(ticks.view("M8[us]"))


def column(frame: Any, name: str) -> Any:
    """Find a column by its name as text."""
    return frame.iloc[:, _pandas.column_names(frame).index(name)]


@dataclasses.dataclass(frozen=True)
class TimeKind:
    """The type of a frame's times.

    Times in a zone count by the wall clock if they are all at one time of day, so that a day stays
    one step when the clocks change. Otherwise they count in UTC.
    """

    dtype: Any
    wall_clock: bool

    @classmethod
    def of(cls, frame: Any, name: str) -> "TimeKind":
        """Inspect the column. If there is none, the core will say so."""
        if name not in _pandas.column_names(frame):
            return cls(np.dtype(np.int64), False)
        times = _as_datetimes(column(frame, name))
        if getattr(times.dtype, "tz", None) is None:
            return cls(times.dtype, False)
        wall = times.drop_duplicates().dt.tz_localize(None)
        return cls(times.dtype, (wall - wall.dt.normalize()).nunique() == 1)

    @property
    def dated(self) -> bool:
        """Whether these are dates or times, and not numbers."""
        return bool(self.dtype.kind == "M" or self.dtype.name.startswith("period"))

    @property
    def zone(self) -> Any:
        """The time zone, or None."""
        return getattr(self.dtype, "tz", None)

    def frames(
        self, series: _core.Table | None, statics: _core.Table | None, dated: bool
    ) -> _core.ForecastFrames:
        """Describe tables whose times were converted by this kind."""
        in_utc = self.zone is not None and not self.wall_clock
        return _core.ForecastFrames(series, statics, dated, self._offsets if in_utc else None)

    def _offsets(self, seconds: Floats) -> list[float]:
        utc = _from_seconds(seconds)
        wall = utc.tz_localize("UTC").tz_convert(self.zone).tz_localize(None)
        return list((wall - utc).total_seconds())

    def to_core(self, times: Any) -> Any:
        """Convert times of this kind, or of the same in another zone."""
        times = _as_datetimes(times)
        if self.wall_clock and getattr(times.dtype, "tz", None) is not None:
            return times.dt.tz_convert(self.dtype.tz).dt.tz_localize(None)
        return times

    def from_core(self, numbers: Floats) -> Any:
        """Convert the core's numbers or seconds."""
        import pandas as pd

        if not self.dated:  # a narrow type might not hold later times
            return numbers.astype(np.int64) if self.dtype.kind in "iu" else numbers
        times = _from_seconds(numbers)
        if isinstance(self.dtype, pd.PeriodDtype):
            return times.to_period(self.dtype.freq)
        if self.wall_clock:
            times = times.tz_localize(self.dtype.tz, ambiguous=True, nonexistent="shift_forward")
        elif self.zone is not None:
            times = times.tz_localize("UTC")
        return times.astype(self.dtype)


def describe(frame: Any, names: Sequence[str], time: str, kind: TimeKind) -> _core.Table:
    """Describe the named columns of a pandas frame. The core reports any that are missing."""
    import pandas as pd

    found, columns = [], []
    for index, name in enumerate(_pandas.column_names(frame)):
        if name in names:
            series = frame.iloc[:, index]
            series = kind.to_core(series) if name == time else series
            found.append(name)
            text = pd.api.types.infer_dtype(series) == "string"
            columns.append(
                _text_column(series) if text else _pandas.series_column(series, f"column {name!r}")
            )
    return _core.frame_table(columns, len(frame), _core.Header(found, []))


def _text_column(series: Any) -> _core.Column:
    """Code text a piece at a time: Arrow's allocator would keep the scratch of a whole column."""
    known: dict[str, int] = {}
    codes = np.empty(len(series), np.int16)
    for begin in range(0, len(series), _PIECE_ROWS):
        own, levels = series.iloc[begin : begin + _PIECE_ROWS].factorize()
        places = [known.setdefault(level, len(known)) for level in levels.tolist()]
        if len(known) > np.iinfo(codes.dtype).max:
            codes = codes.astype(np.int32)
        codes[begin : begin + _PIECE_ROWS] = np.array([*places, -1])[own]
    return coded_column(codes, list(known))


def _as_datetimes(times: Any) -> Any:
    """Give Python's and Arrow's dates a type of pandas' own."""
    import pandas as pd

    if isinstance(times.dtype, pd.ArrowDtype) and times.dtype.kind == "M":
        zone = getattr(times.dtype.pyarrow_dtype, "tz", None)
        return times.astype("M8[us]" if zone is None else pd.DatetimeTZDtype("us", zone))
    if times.dtype == object and pd.api.types.infer_dtype(times) in _DATES:
        return pd.to_datetime(times)
    return times
