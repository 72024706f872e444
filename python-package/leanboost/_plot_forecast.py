"""Draws series with their forecasts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._figures import plain_text
from ._long_frame import column
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_forecast(
    known: Any, forecast: Any, ids: Sequence[Any], names: Sequence[str], steps: int
) -> Figure:
    """Draw a panel per id, with `steps` known values before its forecasts."""
    from matplotlib import pyplot

    owners = column(known, names[0])
    chosen = [(each, forecast[forecast[names[0]] == each]) for each in ids]
    if not chosen:
        raise InvalidArgumentError("there is no series to plot")
    for each, rows in chosen:
        if rows.empty:
            raise InvalidArgumentError(f"series {each!r} has no forecast")
    across = min(2, len(ids))
    down = -(-len(ids) // across)
    figure = pyplot.figure(figsize=(5.4 * across, 0.6 + 2.3 * down), layout="constrained")
    for place, (each, rows) in enumerate(chosen):
        ax = figure.add_subplot(down, across, place + 1)
        own = owners == each
        past = column(known, names[2])[own].set_axis(_plottable(column(known, names[1])[own]))
        _draw(ax, str(each), past.sort_index(), rows, names[1], steps)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4, frameon=False)
    return figure


def _plottable(times: Any) -> Any:
    return times.dt.start_time if times.dtype.name.startswith("period") else times


@plain_text
def _draw(ax: Axes, title: str, past: Any, rows: Any, time: str, steps: int) -> Axes:
    from matplotlib import dates

    ahead = rows[time].nunique() if "cutoff" in rows else 0
    past = past.tail(steps + ahead)
    ax.plot(past.index, past.to_numpy(float), color="0.25", linewidth=1, label="observed")
    quantiles = [name for name in rows if re.fullmatch(r"q\d[-\d.e]*", str(name))]
    for _, run in rows.groupby("cutoff") if "cutoff" in rows else [(None, rows)]:
        times = _plottable(run[time])
        marker = "o" if len(run) == 1 else ""
        ax.plot(times, run["forecast"], color="C0", marker=marker, label="forecast")
        for i in range(len(quantiles) // 2):
            low, high = quantiles[i], quantiles[-1 - i]
            shade = 0.15 * (i + 1) / (1 + 0.15 * i)
            ax.fill_between(
                times, run[low], run[high], color="C0", alpha=shade, lw=0, label=f"{low} to {high}"
            )
        if len(quantiles) % 2:
            middle = quantiles[len(quantiles) // 2]
            ax.plot(times, run[middle], color="C0", linestyle=":", label=middle)
    if isinstance(locator := ax.xaxis.get_major_locator(), dates.AutoDateLocator):
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    ax.set_title(title, loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
