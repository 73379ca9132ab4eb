"""The names of a comparison's tables and charts, and how to know them by their content."""

from collections.abc import Iterator
from pathlib import Path

from tracking.common.ledger import Ledger
from tracking.pictures.plots import KINDS, is_figure

_TABLES = {  # and how each begins
    "differences.csv": b"pilot,minus,score,",
    "runs.csv": b"pilot,seed,",
    "results.md": b"Each run trained for ",
    "results.tex": b"\\begin{table}\n\\centering\n\\caption{Each run trained for ",
    "results.csv": b"pilot,seeds,",
}


def file_names(with_paths: bool) -> list[str]:
    charts = ["curves", "paths"] if with_paths else ["curves"]
    return [*_TABLES, *(f"{chart}.{kind}" for chart in charts for kind in KINDS)]


def ledger_of(folder: Path) -> Ledger:
    return Ledger(folder, "comparison", _recognise)


def _recognise(folder: Path) -> Iterator[str]:
    tables = {name: (folder / name).read_bytes() for name in _TABLES if (folder / name).is_file()}
    if not (results := tables.get("results.csv", b"")).startswith(_TABLES["results.csv"]):
        return
    for name, content in tables.items():
        if not content or content.startswith(_TABLES[name]):  # A table may have no rows.
            yield name
    follows = b",reward_percent," in results
    yield from (name for name in file_names(not follows) if is_figure(folder / name))
