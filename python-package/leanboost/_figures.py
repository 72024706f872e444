"""What the plots share. matplotlib is imported only when one is drawn."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, ParamSpec

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Arguments = ParamSpec("_Arguments")
GREY = "0.6"


def plain_text(draw: Callable[_Arguments, Axes]) -> Callable[_Arguments, Axes]:
    """Keep matplotlib from reading names and levels as mathematics or TeX."""

    @functools.wraps(draw)
    def plain(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Axes:
        import matplotlib

        with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
            return draw(*args, **kwargs)

    return plain


def axes_for(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    """Give the caller's axes, or those of a new figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def height_for(bars: int) -> float:
    """Give the inches that a figure of horizontal bars needs."""
    return min(1.6 + 0.3 * bars, 40)
