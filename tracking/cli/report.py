"""What the commands print."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

Summary = Mapping[str, Any]

SCORES = {  # key: heading, decimals
    "success": ("Success", 2),
    "collision": ("Collision", 2),
    "lost": ("Lost", 2),
    "reward_percent": ("Reward %", 1),
}
DETAILS = {
    "distance_error_m": "Distance error, mean (m)",
    "bearing_error_deg": "Bearing error, mean (deg)",
    "closest_approach_m": "Closest approach to a person (m)",
    "speed_change_m_s": "Speed command's change per step, mean (m/s)",
    "yaw_rate_change_deg_s": "Turn command's change per step, mean (deg/s)",
}

console = Console(markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    console.print(text, soft_wrap=True)


def print_summary(summary: Summary) -> None:
    table = Table("", "", box=None, show_header=False)
    for key, (heading, _) in SCORES.items():
        table.add_row(heading, _score(summary, key))
    for key, heading in DETAILS.items():
        table.add_row(heading, "-" if summary[key] is None else f"{summary[key]:.2f}")
    say(f"{summary['policy']} on {_conditions(summary)}")
    console.print(table)
    _explain_intervals()
    for note in summary["notes"]:
        say(note)


def print_comparison(summaries: Mapping[str, Summary]) -> None:
    headings = (heading for heading, _ in SCORES.values())
    table = Table("Pilot", *headings, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for name, summary in summaries.items():
        table.add_row(name, *(_score(summary, key) for key in SCORES))
    say(f"\nOn {_conditions(summary)}")
    console.print(table)
    _explain_intervals()


def _conditions(summary: Summary) -> str:
    return (
        f"{summary['scenes']}: {summary['episodes']} episodes of {summary['steps']} steps, "
        f"seed {summary['seed']}, {summary['backend']} backend"
    )


def _score(summary: Summary, key: str) -> str:
    style, interval = f".{SCORES[key][1]}f", summary["intervals"][key]
    bounds = f" [{interval[0]:{style}}-{interval[1]:{style}}]" if interval else ""
    return f"{summary[key]:{style}}{bounds}"


def _explain_intervals() -> None:
    say("Brackets are 95% intervals. They cover episodes, not training seeds.")
