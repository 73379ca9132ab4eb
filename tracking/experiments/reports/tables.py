"""Tables as CSV, Markdown and LaTeX. Whatever a cell holds stays text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tracking.common.outputs import inert
from tracking.rules import Rules

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # After a row's end, these would be its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class Table(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]


def with_rules(table: Table, rules: Sequence[Rules]) -> Table:
    """Each row's. The caption names rules that all share, and otherwise a column does."""
    names = {it.name for it in rules}
    caption, columns = table.caption, {"Safety filter": [it.filter_state for it in rules]}
    if len(names) == 1:
        caption += f" The pilots below flew by the {names.pop()}."
    else:
        columns = {"Rules": [it.name for it in rules]} | columns
    rows = [[*row, *cells] for row, *cells in zip(table.rows, *columns.values(), strict=True)]
    return Table(caption, [*table.headings, *columns], rows, table.notes)


def csv_text(rows: Sequence[dict[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.6g}"
        return inert(value) if isinstance(value, str) else value

    text = io.StringIO()
    lines = [*(row.keys() for row in rows[:1]), *(map(cell, row.values()) for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def markdown(table: Table) -> str:
    def plain(text: str) -> str:
        # A bracket starts a link only with a parenthesis after it, which keeps intervals legible.
        return re.sub(r"[\\`*_<>|$&~]|(?<=\])[(\[:]", r"\\\g<0>", " ".join(text.split()))

    rows = [table.headings, ["---"] * len(table.headings), *table.rows]
    grid = "\n".join(f"| {' | '.join(map(plain, row))} |" for row in rows)
    return "\n\n".join([plain(table.caption), grid, *map(plain, table.notes)]) + "\n"


def latex(table: Table) -> str:
    def plain(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX)

    head, *body = (" & ".join(map(plain, row)) + r" \\" for row in [table.headings, *table.rows])
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{plain(' '.join([table.caption, *table.notes]))}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.headings) - 1)}}}",
        *(r"\hline", head, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
