"""A clock that always goes on, whatever the user's does."""

from typing import Any

from tracking.deploy.sensing.inputs import BadInput, seconds_of

MAX_PAUSE = 0.6  # s between two calls
MAX_STALL = 0.45  # s for which a coarse clock may show one time
ABSURD_PAUSE = 3.0  # s, from which the user's clock is taken to be wrong
CRAWL = 0.02  # share of the usual interval, below which the user's clock has not really risen
MEMORY = 0.25  # s over which that interval is averaged
RESOLUTION = 1e-4  # s: no two calls can be closer


class Clock:
    """Follows the user's clock while that is credible, and otherwise counts calls."""

    def __init__(self, step_seconds: float) -> None:
        self.now = 0.0  # s
        self.seconds = 0.0  # since the call before
        self.is_exact = False  # whether the user's clock gave those seconds
        self.is_sound = True  # whether this call's time was free of faults
        self._interval = step_seconds  # s between calls, usually
        self.restart()

    def restart(self) -> None:
        """The user's clock may start anywhere again."""
        self._last: float | None = None  # the user's time when that last changed
        self._calls = 0  # since then
        self._offset = 0.0  # s from the user's clock to ours

    def tick(self, time: Any) -> None:
        """Advance by one call. It does so even if it raises `BadInput`."""
        before = self.now
        self.now += self._interval
        self._calls += 1
        self.is_exact = self.is_sound = False
        try:
            if time is not None:
                self._follow(seconds_of("time", time), before)
            self.is_sound = True
        finally:
            self.seconds = self.now - before

    def own(self, name: str, time: Any) -> float:
        """A time on the user's clock, on ours."""
        if self._last is None:
            raise BadInput(f"{name} needs a clock. Give step `taken` or `time`.")
        return seconds_of(name, time) + self._offset

    def _follow(self, time: float, before: float) -> None:
        if self._last is None:
            self._last, self._calls, self._offset = time, 0, self.now - time
            return
        risen = time - self._last
        if 0 <= risen < max(CRAWL * self._interval, RESOLUTION):
            if self._calls * self._interval > MAX_STALL:
                raise BadInput("time must rise, but it stands still. Check its source.")
            return
        interval = risen / self._calls
        self._last, self._calls = time, 0
        if 0 < interval < ABSURD_PAUSE:
            # A burst of calls takes little time, and so counts for little.
            self._interval += (interval - self._interval) * min(risen / MEMORY, 1.0)
        # Counted calls may have taken ours a little ahead. It then lets the user's catch up.
        if risen > 0 and -MAX_STALL < time + self._offset - before < ABSURD_PAUSE:
            self.now, self.is_exact = max(time + self._offset, before + RESOLUTION), True
        else:
            self._offset = self.now - time
        if not 0 < interval <= MAX_PAUSE:
            raise BadInput(f"time must rise, by {MAX_PAUSE:g} at most between calls. Give seconds.")
