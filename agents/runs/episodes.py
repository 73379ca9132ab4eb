"""Statistics of the episodes that end during an epoch."""

import math
from typing import Any

import numpy as np

from agents.runs.run import Row


class EpisodeStatistics:
    """Sums each member's rewards, across epochs if need be, until its episode ends.

    An environment may tell more through `get_info()`, as a dict of arrays over the batch:

    - `unshaped_reward`: the step's reward before shaping. By default, the reward itself.
    - `success`: on an episode's last step, whether it went well.
    - `partial`: on its last step, that the episode was given less than its time. It is left out.
    """

    def __init__(self, batch_size: int) -> None:
        self._sums = np.zeros((batch_size, 3))  # unshaped reward, reward, steps
        self._ended: list[np.ndarray] = []  # the same, then success

    def add(self, time_step: Any, info: dict[str, np.ndarray]) -> None:
        self._sums[:, 0] += info.get("unshaped_reward", time_step.reward)
        self._sums[:, 1] += time_step.reward
        self._sums[:, 2] += 1
        self._sums[time_step.is_first()] = 0  # A restart is no step of any episode.
        ended = time_step.is_last() & np.logical_not(info.get("partial", False))
        if ended.any():
            success = info.get("success", np.full(len(ended), math.nan))
            self._ended.append(np.column_stack([self._sums[ended], success[ended]]))

    def take(self) -> Row:
        """The episodes that ended since the last call."""
        ended, self._ended = self._ended, []
        unshaped, trained, steps, success = np.concatenate(ended or [np.full((1, 4), math.nan)]).T
        return {
            "episodes": sum(map(len, ended)),
            "reward_min": unshaped.min(),
            "reward_max": unshaped.max(),
            "reward_mean": unshaped.mean(),
            "trained_reward_mean": trained.mean(),
            "length_mean": steps.mean(),
            "success": success.mean(),
        }
