"""The scores that tables show."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tracking.tasks.step import SUCCESS

PERSONAL_SPACE = 1.5  # m, horizontal


class Score(NamedTuple):
    heading: str
    decimals: int
    bounds: tuple[float, float] = 0, math.inf

    def cell(self, value: float | None, low: float = math.nan, high: float = math.nan) -> str:
        if value is None or math.isnan(value):
            return "-"
        value_text, *bounds = (f"{it:.{self.decimals}f}" for it in (value, low, high))
        return value_text + (f" [{', '.join(bounds)}]" if low <= high else "")


class Measures(NamedTuple):
    """By their keys in summary.json."""

    each: dict[str, np.ndarray]  # a value for each episode; their mean gets an interval
    overall: dict[str, Any] = {}  # noqa: RUF012 - never changed


_ANY = -math.inf, math.inf
SCORES = {  # by their keys in summary.json; a task lists those that it has
    "success": Score("Success", 2, (0, 1)),
    "collision": Score("Collision", 2, (0, 1)),
    "lost": Score("Lost", 2, (0, 1)),
    "timeout": Score("Timeout", 2, (0, 1)),
    "off_height": Score("Median height outside the band", 2, (0, 1)),
    "wrong_person": Score("Wrong person", 2, (0, 1)),
    "reward_percent": Score("Reward %", 1, (0, 100)),
    "seconds_to_goal": Score("Seconds to the goal", 1),
    "distance_flown_m": Score("Metres flown", 1),
    "episode_reward": Score("Episode reward", 1, _ANY),
    "reward_per_step": Score("Reward per step", 3, _ANY),
    "q_mean": Score("Mean Q", 2, _ANY),
    "q_variance": Score("Variance of Q", 3),
    "training_loss": Score("Training loss", 4),
    "distance_error_m": Score("Distance error, mean (m)", 2),
    "bearing_error_deg": Score("Bearing error, mean (deg)", 2),
    "closest_approach_m": Score("Closest approach to a person, horizontally (m)", 2),
    "too_close_percent": Score(f"Steps within {PERSONAL_SPACE} m of the target (%)", 2),
    "identity_switches": Score("Identity switches", 0),
    "filtered_percent": Score("Steps that the safety filter changed (%)", 1),
    "tilt_deg": Score("Tilt, 95th percentile (deg)", 1),
    "speed_change_m_s": Score("Speed command's change per step, mean (m/s)", 2),
    "yaw_rate_change_deg_s": Score("Turn command's change per step, mean (deg/s)", 2),
}
CURVES = {  # the log's columns, with their titles
    "reward_min": "Minimum episode reward",
    "reward_max": "Maximum episode reward",
    "reward_mean": "Mean episode reward",
}
Q_CURVES = {"q_mean": "Mean Q", "q_variance": "Variance of Q across actions", "td_loss": "Loss"}
CAUSES = {  # of failures
    "hit_person": "Hit a person",
    "hit_in_view": "Hit something in view",
    "hit_out_of_view": "Hit something out of view",
    "held_up": "Held up by an obstacle",
    "lost_behind_obstacle": "Lost behind an obstacle",
    "lost_out_of_view": "Lost out of view",
    "lost_far_away": "Lost far away",
    "switched_person": "Switched to another person",
    "off_height": "Flew too high or too low",
    "timeout": "Ran out of time",
}


def scores_named(keys: Iterable[str]) -> dict[str, Score]:
    """A key that only the user's own task has is its own heading."""
    return {key: SCORES.get(key, Score(key, 2, _ANY)) for key in keys}


def successes(flights: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([flight["end"][-1] == SUCCESS for flight in flights])


def tilts_of(rows: np.ndarray) -> np.ndarray:
    """Degrees between the drone's thrust and the vertical, in each of a flight's rows."""
    roll, pitch = np.radians(rows["roll"]), np.radians(rows["pitch"])
    return np.degrees(np.arccos(np.cos(roll) * np.cos(pitch)))


def mean_of(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def place_of(summary: Mapping[str, Any]) -> str:
    share = summary.get("noisy")
    noisy = "" if not share else ", noisy" if share == 1 else f", {share:.0%} noisy"
    return f"{summary['scenes']}{noisy}"


def conditions(summary: Mapping[str, Any]) -> str:
    episodes = f"{summary['episodes']} episode{'s' * (summary['episodes'] != 1)}"
    return (
        f"{place_of(summary)}: {episodes} of {summary['steps']} steps, "
        f"seed {summary['seed']}, {summary['backend']} backend"
    )
