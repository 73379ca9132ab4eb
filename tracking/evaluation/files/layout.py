"""The names of an evaluation's files, and how to know those files by their content."""

import csv
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tracking.pictures.plots import KINDS, is_figure

SUMMARY, STEPS = "summary.json", "steps.csv"
RECORDINGS, FAILURES, PARTIAL = "recordings", "failures", "partial"  # folders

_ALWAYS_IN_SUMMARY = {"format", "policy", "task", "backend", "episodes", "steps", "intervals"}


def recording_name(episode: int) -> str:
    return f"{episode:05}.npz"


def failure_name(episode: int, cause: str, kind: str) -> str:
    return f"{episode:03}-{cause}.{kind}"


def read_summary(folder: Path) -> dict[str, Any]:
    """Empty, unless the folder has the summary of an evaluation."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return {}
    return summary if isinstance(summary, dict) and summary.keys() >= _ALWAYS_IN_SUMMARY else {}


def recognise(folder: Path) -> Iterator[str]:
    """The files whose content fits the folder's summary and steps, for `Ledger`."""
    summary = read_summary(folder)
    kind = summary.get("figures", "png")
    if not summary or kind not in KINDS:
        return
    yield SUMMARY
    charts = ["reward" if "reward_percent" in summary else "paths"]
    if "figures" in summary:  # Version 0.1 had neither.
        charts.append("flights")
    for chart in charts:
        if is_figure(folder / f"{chart}.{kind}"):
            yield f"{chart}.{kind}"
    if len(endings := _last_rows(folder / STEPS)) != summary["episodes"]:
        return
    yield STEPS
    causes = [cause for cause, count in summary.get("failures", {}).items() if count]
    for episode, row in enumerate(endings):
        if _is_recording(folder / RECORDINGS / recording_name(episode), row):
            yield f"{RECORDINGS}/{recording_name(episode)}"
        for cause in causes if row["end"] != "success" else ():
            figure, clip = (
                f"{FAILURES}/{failure_name(episode, cause, it)}" for it in (kind, "gif")
            )
            if is_figure(folder / figure):
                yield from (name for name in (figure, clip) if (folder / name).is_file())


def _last_rows(steps: Path) -> list[dict[str, str]]:
    """Each episode's. There are none if the file is not such a table."""
    try:
        with steps.open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file)
            if list(rows.fieldnames or ())[:5] != ["episode", "scene", "step", "x", "y"]:
                return []
            return [row for row in rows if row.get("end")]
    except (OSError, ValueError, csv.Error):
        return []


def _is_recording(path: Path, last_row: dict[str, str]) -> bool:
    """Whether it is of the flight that ended so."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            steps, end = len(arrays["sticks"]), arrays["position"][-1, :2]
        place = float(last_row["x"]), float(last_row["y"])
        return steps == int(last_row["step"]) and math.dist(end, place) < 1e-3
    except Exception:  # Someone else's file may raise anything.
        return False
