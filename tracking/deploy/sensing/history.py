"""Samples of something that moves, and its value between and beyond them."""

import bisect
import math
from collections import deque
from typing import Any, NamedTuple

KEPT = 2.0  # s of samples: more than a frame's age
INSTANT = 1e-6  # s within which two times are the same


class Sample(NamedTuple):
    time: float  # s
    value: Any  # an array or a number
    rate: Any  # of the value, per second


class History:
    """With `angular`, values are radians, and go the short way round."""

    def __init__(self, angular: bool = False) -> None:
        self.samples: deque[Sample] = deque()
        self._angular = angular

    def add(self, sample: Sample) -> None:
        """It must be the newest."""
        self.samples.append(sample)
        while len(self.samples) > 2 and self.samples[1].time < sample.time - KEPT:
            self.samples.popleft()

    def change(self, before: Sample, after: Sample) -> Any:
        change = after.value - before.value
        return math.remainder(change, math.tau) if self._angular else change

    def at(self, time: float) -> Sample:
        """A cubic through the two samples round `time`. Outside them all, the rate holds."""
        if abs(time - self.samples[-1].time) < INSTANT:
            return self.samples[-1]
        index = bisect.bisect(self.samples, time + INSTANT, key=lambda it: it.time)
        before = self.samples[max(index - 1, 0)]
        seconds = time - before.time
        if abs(seconds) < INSTANT:
            return before
        if not 0 < index < len(self.samples):
            return Sample(time, before.value + before.rate * seconds, before.rate)
        after = self.samples[index]
        span = after.time - before.time
        share, mean_rate = seconds / span, self.change(before, after) / span
        square = 3 * mean_rate - 2 * before.rate - after.rate
        cube = before.rate + after.rate - 2 * mean_rate
        value = before.value + seconds * (before.rate + share * (square + share * cube))
        # The cubic's own slope would turn the jitter of times into noise.
        return Sample(time, value, before.rate + share * (after.rate - before.rate))
