"""Telling the user why a first use takes so long."""

import sys
import time
from collections.abc import Callable
from typing import Any

from numba.core import event

COMPILING = "Compiling for this machine. That takes about a minute, usually only once."
NOTICEABLE = 1.0  # s of compiling


class _Compiling(event.Listener):
    """Says so once Numba has compiled for a while, and counts the functions."""

    said = False  # in this process

    def __init__(self, show: bool, count: Callable[[int], None]) -> None:
        self._show, self._count, self._done = show, count, 0
        self._depth, self._spent = 0, 0.0

    def on_start(self, _: event.Event) -> None:
        if not self._depth:
            self._began = time.monotonic() - self._spent
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        if not self._depth:  # Another thread began this before we listened.
            return
        self._depth, self._done = self._depth - 1, self._done + 1
        self._spent = time.monotonic() - self._began
        if self._show and self._spent > NOTICEABLE and not self.said:
            print(COMPILING, file=sys.stderr)
            _Compiling.said = True
        self._count(self._done)


def announce_compiling(show: bool = True, count: Callable[[int], None] = lambda done: None) -> Any:
    """A context in which the user is told of the wait."""
    return event.install_listener("numba:compile", _Compiling(show, count))
