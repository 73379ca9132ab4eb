"""The figures of an evaluation. docs/evaluation.md defines each."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tracking.config.schema import Config
from tracking.tasks.failures import identity_switches
from tracking.tasks.scores import PERSONAL_SPACE, SCORES
from tracking.tasks.task import ENDINGS, SUCCESS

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


def successes(flights: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([flight["end"][-1] == SUCCESS for flight in flights])


def validation_score(flights: Sequence[np.ndarray], config: Config) -> float:
    """In percent. Following counts its reward too, which alone barely minds a late crash.

    Toward a goal, the metres that were left settle ties.
    """
    success = 100 * successes(flights).mean()
    if config.task == "follow":
        return float(success + reward_percents(flights, config.follow.steps).mean()) / 2
    return float(success - np.mean([flight["distance"][-1] for flight in flights]) / 100)


def summarise(flights: Sequence[np.ndarray], config: Config) -> dict[str, Any]:
    ends = [ENDINGS[flight["end"][-1]] for flight in flights]
    counts = {name: ends.count(name) for name in ENDINGS if name in SCORES[config.task]}
    each, details = (_following if config.task == "follow" else _travelling)(flights, config)

    def changes(column: str) -> np.ndarray:
        return np.concatenate([np.diff(flight[column]) for flight in flights])

    return {
        **{name: count / len(flights) for name, count in counts.items()},
        **{name: _mean(values) for name, values in each.items()},
        "intervals": {
            "covers": "95%, over episodes, not over training seeds",
            **{name: wilson_interval(count, len(flights)) for name, count in counts.items()},
            **{name: mean_interval(values) for name, values in each.items()},
        },
        **details,
        "speed_change_m_s": _mean(np.hypot(changes("forward"), changes("right"))),
        "yaw_rate_change_deg_s": _mean(abs(changes("yaw_rate"))),
    }


Measures = tuple[dict[str, np.ndarray], dict[str, Any]]  # of each episode, and of them all


def _following(flights: Sequence[np.ndarray], config: Config) -> Measures:
    rows = np.concatenate(flights)
    return {"reward_percent": reward_percents(flights, config.follow.steps)}, {
        "distance_error_m": _mean(abs(rows["distance"] - config.follow.standoff)),
        "bearing_error_deg": _mean(abs(rows["bearing"])),
        "closest_approach_m": float(rows["nearest_person"].min()),
        "too_close_percent": 100 * float(np.mean(rows["distance"] < PERSONAL_SPACE)),
        "identity_switches": sum(map(identity_switches, flights)),
    }


def _travelling(flights: Sequence[np.ndarray], config: Config) -> Measures:
    rows, won = np.concatenate(flights), successes(flights)
    valued = "q_mean" in (rows.dtype.names or ())
    return per_episode(flights, config.control.step_seconds), {
        "goals_reached": int(won.sum()),
        "reward_per_step": _mean(rows["reward"]),
        **{name: _mean(rows[name]) if valued else None for name in ("q_mean", "q_variance")},
    }


def per_episode(flights: Sequence[np.ndarray], step_seconds: float) -> dict[str, np.ndarray]:
    """Of flights toward a goal. Only those that reached it have a time."""
    return {
        "seconds_to_goal": step_seconds * np.array([*map(len, flights)])[successes(flights)],
        "distance_flown_m": np.array([flight["moved"].sum() for flight in flights]),
        "episode_reward": np.array([flight["reward"].sum() for flight in flights]),
    }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
