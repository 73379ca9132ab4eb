"""What the commands print."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from tracking.experiments import tables
from tracking.scores import SCORES, conditions

Summary = Mapping[str, Any]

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
    for key, score in SCORES.items():
        table.add_row(score.heading, _score(summary, key))
    for key, heading in DETAILS.items():
        table.add_row(heading, "-" if summary[key] is None else f"{summary[key]:.2f}")
    say(f"{summary['policy']} on {conditions(summary)}")
    console.print(table)
    _explain_intervals()
    for note in summary["notes"]:
        say(note)


def print_comparison(summaries: Mapping[str, Summary]) -> None:
    say(f"\nOn {conditions(next(iter(summaries.values())))}")
    _print_grid(
        ["Pilot", *(score.heading for score in SCORES.values())],
        [[name, *(_score(it, key) for key in SCORES)] for name, it in summaries.items()],
    )
    _explain_intervals()


def print_table(table: tables.Table) -> None:
    say(f"\n{table.caption}")
    _print_grid(table.headings, table.rows)
    for note in table.notes:
        say(note)


def _print_grid(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    grid = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in rows:
        grid.add_row(*row)
    for column in grid.columns:
        column.overflow = "fold"
    console.print(grid)


def _score(summary: Summary, key: str) -> str:
    return SCORES[key].cell(summary[key], *summary["intervals"][key] or ())


def _explain_intervals() -> None:
    say("Brackets are 95% intervals. They cover episodes, not training seeds.")
