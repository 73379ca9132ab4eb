"""The figures of an evaluation. docs/evaluation.md defines each."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tracking.settings import Config
from tracking.tasks.follow import ENDINGS

Z_95 = 1.959964


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share (Wilson, 1927), which stays honest at 0 and at 1."""
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    half = Z_95 / (total + Z_95**2) * math.sqrt(count * (total - count) / total + Z_95**2 / 4)
    return centre - half if count else 0.0, centre + half if count < total else 1.0


def mean_interval(values: np.ndarray) -> tuple[float, float] | None:
    """The 95% bootstrap interval of a mean. One value gives none."""
    if len(values) < 2:
        return None
    random = np.random.default_rng(0)
    means = [random.choice(values, len(values)).mean() for _ in range(1000)]
    low, high = np.percentile(means, (2.5, 97.5))
    return float(low), float(high)


def reward_percents(flights: Sequence[np.ndarray], steps: int) -> np.ndarray:
    return np.array([100 * flight["reward"].sum() / steps for flight in flights])


def ending_counts(flights: Sequence[np.ndarray]) -> dict[str, int]:
    ends = [ENDINGS[flight["end"][-1]] for flight in flights]
    return {name: ends.count(name) for name in ENDINGS[1:]}


def validation_score(flights: Sequence[np.ndarray], steps: int) -> float:
    """The mean of success and reward, in percent: reward alone barely minds a late crash."""
    success = 100 * ending_counts(flights)["success"] / len(flights)
    return float(success + reward_percents(flights, steps).mean()) / 2


def summarise(flights: Sequence[np.ndarray], config: Config) -> dict[str, Any]:
    counts, percents = ending_counts(flights), reward_percents(flights, config.follow.steps)
    rows = np.concatenate(flights)

    def changes(column: str) -> np.ndarray:
        return np.concatenate([np.diff(flight[column]) for flight in flights])

    def mean(values: np.ndarray) -> float | None:
        return float(np.abs(values).mean()) if len(values) else None

    return {
        **{name: count / len(flights) for name, count in counts.items()},
        "reward_percent": float(percents.mean()),
        "intervals": {
            "covers": "95%, over episodes, not over training seeds",
            **{name: wilson_interval(count, len(flights)) for name, count in counts.items()},
            "reward_percent": mean_interval(percents),
        },
        "distance_error_m": mean(rows["distance"] - config.follow.standoff),
        "bearing_error_deg": mean(rows["bearing"]),
        "closest_approach_m": float(rows["nearest_person"].min()),
        "speed_change_m_s": mean(np.hypot(changes("forward"), changes("right"))),
        "yaw_rate_change_deg_s": mean(changes("yaw_rate")),
    }
