"""The scores that tables show."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple


class Score(NamedTuple):
    heading: str
    decimals: int
    most: float

    def cell(self, value: float, low: float = math.nan, high: float = math.nan) -> str:
        value_text, *bounds = (f"{it:.{self.decimals}f}" for it in (value, low, high))
        return "-" if math.isnan(value) else value_text + f" [{', '.join(bounds)}]" * (low <= high)


SCORES = {
    "success": Score("Success", 2, 1),
    "collision": Score("Collision", 2, 1),
    "lost": Score("Lost", 2, 1),
    "reward_percent": Score("Reward %", 1, 100),
}
HEADLINE = "reward_percent"


def conditions(summary: Mapping[str, Any]) -> str:
    return (
        f"{summary['scenes']}: {summary['episodes']} episodes of {summary['steps']} steps, "
        f"seed {summary['seed']}, {summary['backend']} backend"
    )
