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
        self._terms: list[str] = []
        self._sums = np.zeros((1, 1))  # (B, ...): unshaped reward, reward, steps, and the terms
        self._ended: list[np.ndarray] = []  # success, then the same

    def add(self, time_step: Any, info: dict[str, np.ndarray]) -> None:
        reward, self._terms = time_step.reward, [name for name in info if name.startswith(TERM)]
        parts = info.get("unshaped_reward", reward), reward, np.ones(len(reward))
        self._sums = self._sums + np.array([*parts, *map(info.get, self._terms)]).T
        self._sums[time_step.is_first()] = 0  # A restart is no step of any episode.
        ended = time_step.is_last() & np.logical_not(info.get("partial", False))
        if ended.any():
            success = info.get("success", np.full(len(ended), math.nan))
            self._ended.append(np.column_stack([success[ended], self._sums[ended]]))

    def take(self) -> Row:
        """The episodes that ended since the last call."""
        ended, self._ended = self._ended, []
        none = [np.full((1, 4 + len(self._terms)), math.nan)]
        success, unshaped, trained, steps, *terms = np.concatenate(ended or none).T
        return {
            "episodes": sum(map(len, ended)),
            "reward_min": unshaped.min(),
            "reward_max": unshaped.max(),
            "reward_mean": unshaped.mean(),
            "trained_reward_mean": trained.mean(),
            "length_mean": steps.mean(),
            "success": success.mean(),
            **{name: sums.mean() for name, sums in zip(self._terms, terms, strict=True)},
        }
