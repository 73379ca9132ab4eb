"""The tables that the commands print. Importing this loads the simulator, so --help does not."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table

from tracking.cli.console import console, say
from tracking.experiments.reports import tables
from tracking.rules import Rules
from tracking.tasks import find_task
from tracking.tasks.scores import CAUSES, SCORES, Score, conditions, scores_named

Summary = Mapping[str, Any]


def print_summary(summary: Summary) -> None:
    table = Table("", "", box=None, show_header=False)
    for key, score in scores_named([*find_task(summary["task"]).scores, *SCORES]).items():
        if summary.get(key) is not None:
            table.add_row(score.heading, _score(summary, key, score))
    for cause, count in summary["failures"].items():
        if count:
            table.add_row(CAUSES.get(cause, cause), f"{count} of {summary['episodes']} episodes")
    say(f"{summary['policy']} on {conditions(summary)}")
    say(f"By the {Rules.of_summary(summary)}")
    console.print(table)
    _explain_intervals()
    for note in summary["notes"]:
        say(note)


def print_comparison(summaries: Mapping[str, Summary]) -> None:
    first = next(iter(summaries.values()))
    shown = scores_named(find_task(first["task"]).tabulated)
    table = tables.Table(
        f"On {conditions(first)}.",
        ["Pilot", *(score.heading for score in shown.values())],
        [[name, *(_score(it, *each) for each in shown.items())] for name, it in summaries.items()],
        [],
    )
    print_table(tables.with_rules(table, [Rules.of_summary(it) for it in summaries.values()]))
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
