"""Statistics of the episodes that end during an epoch."""

import math
from typing import Any

import numpy as np

from agents.runs.run import Row

TERM = "term_"


class EpisodeStatistics:
    """Sums each member's rewards, across epochs if need be, until its episode ends.

    An environment may tell more through `get_info()`, as a dict of arrays over the batch:

    - `unshaped_reward`: the step's reward before shaping. By default, the reward itself.
    - `success`: on an episode's last step, whether it went well.
    - `partial`: on its last step, that the episode was given less than its time. It is left out.
    - `term_NAME`: a named part of the reward. Its mean sum over an episode is logged.
    """

    def __init__(self) -> None:
        self._sums: dict[str, np.ndarray] = {}  # (B,) each
        self._ended: list[dict[str, np.ndarray]] = []  # the same of those that ended, and success

    def add(self, time_step: Any, info: dict[str, np.ndarray]) -> None:
        reward, flown = time_step.reward, ~time_step.is_first()
        parts = {"unshaped": info.get("unshaped_reward", reward), "trained": reward, "steps": 1}
        parts |= {name: values for name, values in info.items() if name.startswith(TERM)}
        self._sums = {  # A restart is no step of any episode.
            name: np.add(self._sums.get(name, 0), parts.get(name, 0), dtype=float) * flown
            for name in self._sums | parts
        }
        ended = time_step.is_last() & np.logical_not(info.get("partial", False))
        if ended.any():
            success = {"success": info.get("success", np.full(len(ended), math.nan))}
            self._ended.append({name: it[ended] for name, it in (self._sums | success).items()})

    def take(self) -> Row:
        """The episodes that ended since the last call."""
        ended, self._ended = self._ended, []

        def each(name: str) -> np.ndarray:
            parts = [it.get(name, 0 * it["steps"]) for it in ended]
            return np.concatenate(parts or [np.full(1, math.nan)])

        return {
            "episodes": sum(len(it["steps"]) for it in ended),
            "reward_min": each("unshaped").min(),
            "reward_max": each("unshaped").max(),
            "reward_mean": each("unshaped").mean(),
            "trained_reward_mean": each("trained").mean(),
            "length_mean": each("steps").mean(),
            "success": each("success").mean(),
            **{name: each(name).mean() for name in self._sums if name.startswith(TERM)},
        }
