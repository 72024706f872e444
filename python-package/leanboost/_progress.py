"""Where the core's progress line is drawn: on standard error, if someone is watching it."""

import sys
import threading
from collections.abc import Callable
from typing import NamedTuple

_QUIET_SECONDS = 2.0


class Progress(NamedTuple):
    """The core's ProgressOptions."""

    draw: Callable[[str], object]
    prints_scores: bool
    quiet_seconds: float


def progress_line(prints_scores: bool) -> Progress | None:
    """Give the options for this thread's terminal or notebook, if it has one."""
    if sys.stderr is None or threading.current_thread() is not threading.main_thread():
        return None
    if not (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")):
        return None
    return Progress(
        lambda text: print(text, end="", file=sys.stderr, flush=True), prints_scores, _QUIET_SECONDS
    )
