"""Interquartile means over training seeds (Agarwal et al., 2021), and their 95% intervals.

The intervals are those of Yuen's t-test for trimmed means. A percentile bootstrap never reaches
beyond its sample, so with three seeds it would miss the truth one time in four.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
import scipy  # It loads `stats` on first use, which is slow.

TRIM = 0.25  # share of the seeds that is left out at each end
MIN_SEEDS = 3  # for a verdict


class Estimate(NamedTuple):
    """Floats, or arrays of them. The bounds are NaN when there is one seed."""

    value: Any
    low: Any
    high: Any


def interquartile_mean(samples: np.ndarray) -> Any:
    """Along the first axis, without its lowest and highest quarter, rounded down."""
    return scipy.stats.trim_mean(samples, TRIM)


def estimate(samples: np.ndarray) -> Estimate:
    """`samples` has one entry along its first axis for each seed."""
    return difference(samples, 0.0)


def difference(first: np.ndarray, second: np.ndarray | float, grain: float = 0.0) -> Estimate:
    """`first` minus `second`: other seeds, or a baseline's score, which has none.

    Scores that come in steps of `grain` can tie without being certain, so the interval reaches at
    least that far.
    """
    if not isinstance(second, np.ndarray):
        # SciPy trims only in its test of two samples. One without spread adds no error to that.
        second = np.full(first.shape, second)
    value = interquartile_mean(first) - interquartile_mean(second)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # of a single seed, or of seeds that tie
        test = scipy.stats.ttest_ind(first, second, equal_var=False, trim=TRIM)
        low, high = test.confidence_interval()
    return Estimate(value, np.minimum(low, value - grain), np.maximum(high, value + grain))


def verdict(gap: Estimate, seeds: int) -> str:
    """What a `difference` says. `seeds` is of the side that has fewer."""
    if seeds < MIN_SEEDS:
        return "too few seeds to tell"
    if gap.low > 1e-12 or gap.high < -1e-12:
        return "higher" if gap.low > 0 else "lower"
    return f"cannot tell with {seeds} seeds"
