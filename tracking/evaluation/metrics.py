"""The figures of an evaluation. docs/files.md defines each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # It loads `stats` on first use, which is slow.

from tracking.config.schema import Config
from tracking.tasks.scores import mean_of, tilts_of
from tracking.tasks.step import ENDINGS

RESAMPLES = 1000
RESAMPLES_AT_ONCE = 50  # to bound the memory that many episodes take


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share (Wilson, 1927), which stays honest at 0 and at 1."""
    low, high = scipy.stats.binomtest(count, total).proportion_ci(method="wilson")
    return float(low), float(high)


def mean_interval(values: np.ndarray) -> tuple[float, float] | None:
    """The 95% bootstrap interval of a mean. One value gives none."""
    if len(values) < 2:
        return None
    low, high = scipy.stats.bootstrap(
        (values,),
        np.mean,
        n_resamples=RESAMPLES,
        batch=RESAMPLES_AT_ONCE,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(low), float(high)


def summarise(flights: Sequence[np.ndarray], config: Config) -> dict[str, Any]:
    ends = [ENDINGS[flight["end"][-1]] for flight in flights]
    counts = {name: ends.count(name) for name in ENDINGS if name in config.task_class.scores}
    each, details = config.task_class.measure(flights, config)
    counts |= {name: int(values.sum()) for name, values in each.items() if values.dtype == bool}
    each = {name: values for name, values in each.items() if name not in counts}

    def changes(column: str) -> np.ndarray:
        return np.concatenate([np.diff(flight[column]) for flight in flights])

    if config.control.safety_filter:
        changed = np.concatenate([flight["filtered"] for flight in flights])
        details = details | {"filtered_percent": 100 * float(changed.mean())}
    return {
        **{name: count / len(flights) for name, count in counts.items()},
        **{name: mean_of(values) for name, values in each.items()},
        "intervals": {
            "covers": "95%, over episodes, not over training seeds",
            **{name: wilson_interval(count, len(flights)) for name, count in counts.items()},
            **{name: mean_interval(values) for name, values in each.items()},
        },
        **details,
        "tilt_deg": float(np.percentile(np.concatenate([*map(tilts_of, flights)]), 95)),
        "speed_change_m_s": mean_of(np.hypot(changes("forward"), changes("right"))),
        "yaw_rate_change_deg_s": mean_of(abs(changes("yaw_rate"))),
    }
