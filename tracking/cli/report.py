"""What the commands print."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from tracking.experiments.reports import tables
from tracking.tasks.scores import CAUSES, PERSONAL_SPACE, SCORES, TABULATED, Score, conditions

Summary = Mapping[str, Any]

DETAILS = {
    "distance_error_m": Score("Distance error, mean (m)", 2),
    "bearing_error_deg": Score("Bearing error, mean (deg)", 2),
    "closest_approach_m": Score("Closest approach to a person (m)", 2),
    "too_close_percent": Score(f"Steps within {PERSONAL_SPACE} m of the target (%)", 2),
    "identity_switches": Score("Identity switches", 0),
    "speed_change_m_s": Score("Speed command's change per step, mean (m/s)", 2),
    "yaw_rate_change_deg_s": Score("Turn command's change per step, mean (deg/s)", 2),
}

console = Console(markup=False, highlight=False, emoji=False)
if not console.is_terminal:
    console.width = 200  # A file or a pipe has room for whole rows.


def say(text: str) -> None:
    console.print(text, soft_wrap=True)


def print_summary(summary: Summary) -> None:
    table = Table("", "", box=None, show_header=False)
    for key, score in (SCORES[summary["task"]] | DETAILS).items():
        if summary.get(key) is not None:
            table.add_row(score.heading, _score(summary, key, score))
    for cause, count in summary["failures"].items():
        if count:
            table.add_row(CAUSES[cause], f"{count} of {summary['episodes']} episodes")
    say(f"{summary['policy']} on {conditions(summary)}")
    console.print(table)
    _explain_intervals()
    for note in summary["notes"]:
        say(note)


def print_comparison(summaries: Mapping[str, Summary]) -> None:
    first = next(iter(summaries.values()))
    shown = {key: SCORES[first["task"]][key] for key in TABULATED[first["task"]]}
    say(f"\nOn {conditions(first)}")
    _print_grid(
        ["Pilot", *(score.heading for score in shown.values())],
        [[name, *(_score(it, *each) for each in shown.items())] for name, it in summaries.items()],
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


def _score(summary: Summary, key: str, score: Score) -> str:
    return score.cell(summary[key], *summary["intervals"].get(key) or ())


def _explain_intervals() -> None:
    say("Brackets are 95% intervals. They cover episodes, not training seeds.")
