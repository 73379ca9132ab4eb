"""The scores that tables show."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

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


_ANY = -math.inf, math.inf
_ENDS = {"success": Score("Success", 2, (0, 1)), "collision": Score("Collision", 2, (0, 1))}
_TO_GOAL = _ENDS | {
    "timeout": Score("Timeout", 2, (0, 1)),
    "seconds_to_goal": Score("Seconds to the goal", 1),
    "distance_flown_m": Score("Metres flown", 1),
    "episode_reward": Score("Episode reward", 1, _ANY),
    "reward_per_step": Score("Reward per step", 3, _ANY),
    "q_mean": Score("Mean Q", 2, _ANY),
    "q_variance": Score("Variance of Q", 3),
    "training_loss": Score("Training loss", 4),
}
SCORES = {  # by task, then by summary.json's key
    "follow": _ENDS
    | {"lost": Score("Lost", 2, (0, 1)), "reward_percent": Score("Reward %", 1, (0, 100))},
    "escape": _TO_GOAL,
    "reach": _TO_GOAL,
}
TABULATED = {  # A comparison's table has room for these, and ranks by the last.
    "follow": ("success", "collision", "lost", "reward_percent"),
    "escape": ("episode_reward", "seconds_to_goal", "collision", "success"),
    "reach": ("reward_per_step", "q_mean", "q_variance", "success"),
}
FAILURES = "failures"  # the folder of their pictures
CAUSES = {  # of failures
    "hit_in_view": "Hit something in view",
    "hit_out_of_view": "Hit something out of view",
    "lost_behind_obstacle": "Lost behind an obstacle",
    "lost_out_of_view": "Lost out of view",
    "lost_far_away": "Lost far away",
    "switched_person": "Switched to another person",
    "timeout": "Ran out of time",
}


def conditions(summary: Mapping[str, Any]) -> str:
    share = summary["noisy"]
    noisy = "" if not share else ", noisy" if share == 1 else f", {share:.0%} noisy"
    return (
        f"{summary['scenes']}{noisy}: {summary['episodes']} episodes of {summary['steps']} steps, "
        f"seed {summary['seed']}, {summary['backend']} backend"
    )
