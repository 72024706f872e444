"""A progress bar that shows only when someone is waiting."""

import datetime
import sys
import threading
import time
from typing import Self

_QUIET_SECONDS = 2.0
_REDRAW_SECONDS = 0.2
_WIDTH = 30


class Progress:
    """Draws on standard error once the work has run a while, and wipes itself at the end."""

    def __init__(self, total: int, wanted: bool) -> None:
        self._total = total
        self._done = 0
        self._drawn = 0  # characters
        self._shown = wanted and _is_interactive()
        self._start = time.monotonic()
        self._due = self._start + _QUIET_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._drawn:
            print("\r" + " " * self._drawn, end="\r", file=sys.stderr, flush=True)

    def advance(self) -> None:
        """Count one round."""
        self._done += 1
        if not self._shown or (now := time.monotonic()) < self._due:
            return
        self._due = now + _REDRAW_SECONDS
        seconds = (now - self._start) * (self._total - self._done) / self._done
        left = datetime.timedelta(seconds=round(seconds))
        bar = "#" * (_WIDTH * self._done // self._total)
        line = f"[{bar:{_WIDTH}}] {self._done}/{self._total} rounds, {left} left"
        print("\r" + line.ljust(self._drawn), end="", file=sys.stderr, flush=True)
        self._drawn = max(self._drawn, len(line))


def _is_interactive() -> bool:
    if sys.stderr is None or threading.current_thread() is not threading.main_thread():
        return False
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
