"""Interquartile means over training seeds (Agarwal et al., 2021), and their 95% intervals.

A percentile bootstrap never reaches beyond its sample, so with three seeds it misses the truth one
time in four. These are Student's intervals on the bootstrap's standard error, which keep their 95%.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 2000
MIN_SEEDS = 3  # for a verdict


class Estimate(NamedTuple):
    """Floats, or arrays of them. The bounds are NaN when there is one seed."""

    value: Any
    low: Any
    high: Any


def interquartile_mean(samples: np.ndarray) -> Any:
    """Along the first axis, without its lowest and highest quarter, rounded down."""
    return stats.trim_mean(samples, 0.25)


def estimate(samples: np.ndarray) -> Estimate:
    """`samples` has one entry along its first axis for each seed."""
    return _around(interquartile_mean(samples), _variance(samples), len(samples) - 1)


def difference(first: np.ndarray, second: np.ndarray | float, grain: float = 0.0) -> Estimate:
    """`first` minus `second`: other seeds, or a baseline's score, which has none.

    Scores that come in steps of `grain` can tie without being certain, so the interval reaches at
    least that far.
    """
    value, low, high = _welch(first, second) if np.ndim(second) else estimate(first - second)
    return Estimate(value, np.minimum(low, value - grain), np.maximum(high, value + grain))


def _welch(first: np.ndarray, second: Any) -> Estimate:
    variances = [_variance(first), _variance(second)]
    spread = sum(v**2 / max(len(s) - 1, 1) for v, s in zip(variances, (first, second), strict=True))
    freedom = sum(variances) ** 2 / spread if spread > 0 else 1
    return _around(interquartile_mean(first) - interquartile_mean(second), sum(variances), freedom)


def verdict(gap: Estimate, seeds: int) -> str:
    """What a `difference` says. `seeds` is of the side that has fewer."""
    if seeds < MIN_SEEDS:
        return "too few seeds to tell"
    if gap.low > 1e-12 or gap.high < -1e-12:
        return "higher" if gap.low > 0 else "lower"
    return f"cannot tell with {seeds} seeds"


def _variance(samples: np.ndarray) -> Any:
    """Of the interquartile mean."""
    if (seeds := len(samples)) < 2:
        return np.full(samples.shape[1:], math.nan)
    picks = np.random.default_rng(0).integers(seeds, size=(seeds, RESAMPLES))
    # Resampling narrows the spread by this factor.
    return interquartile_mean(np.sort(samples, 0)[picks]).var(axis=0) * seeds / (seeds - 1)


def _around(value: Any, variance: Any, freedom: float) -> Estimate:
    half = stats.t.ppf(0.975, freedom) * np.sqrt(variance)
    return Estimate(value, value - half, value + half)
