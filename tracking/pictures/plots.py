"""The figures: reward per training epoch, and reward per step of test episodes."""

import io
import itertools
import math
import os
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from agents.runs.episodes import TERM
from agents.runs.run import Run
from tracking.common.outputs import file_kind, output_path, save
from tracking.config.sources import run_source
from tracking.rules import Rules, rules_of_run, title_and_labels
from tracking.tasks import TASKS
from tracking.tasks.scores import CURVES, Q_CURVES, place_of
from tracking.tasks.step import ENDINGS
from tracking.tasks.task import Task
from unreal_blocks.inputs import InputError

KINDS = ("png", "pdf", "svg")
MAX_RUNS = 50
LETTERS_PER_INCH = 10  # of a title
MOST_BARS = 125  # steps; more would merge into a block


def plot(
    *runs: str | os.PathLike[str],
    show: str | Sequence[str] = "reward",
    out: str | Path | None = None,
) -> Path:
    """Draw a panel for each thing in `show`, per epoch, with every run on each.

    "reward" is the minimum, maximum and mean episode reward, and "terms" each part of the reward
    that the agent trains on. Any column of log.csv will do too, such as "success".
    """
    path = output_path(out, "training", ".png")
    if not 1 <= len(runs) <= MAX_RUNS:
        raise InputError(f"runs: found {len(runs)}. Name from 1 to {MAX_RUNS} run folders.")
    shown = [show] if isinstance(show, str) else show
    return save_figure(training_curves([Run(Path(run)) for run in runs], shown), path)


def save_figure(figure: Figure, path: Path) -> Path:
    return save(path, figure_bytes(figure, file_kind(path, KINDS)))


def figure_kind(figures: str) -> str:
    if figures.lower() not in KINDS:
        raise InputError(f"figures: found {figures!r}. Choose from {', '.join(KINDS)}.")
    return figures.lower()


def figure_bytes(figure: Figure, kind: str) -> bytes:
    figure.savefig(content := io.BytesIO(), format=kind, dpi=120)
    return content.getvalue()


def is_figure(path: Path) -> bool:
    """Whether it is a file with Matplotlib's name in it, as each of our figures is."""
    return path.is_file() and b"matplotlib.org" in path.read_bytes()


def _curves_of(run: Run) -> dict[str, str]:
    """The log's columns that its task draws. A user's own task is not imported for that."""
    name = run_source(run).get("task") if run.config_file.exists() else None
    return TASKS.get(str(name), Task).curves


def curve_panels(count: int) -> tuple[Figure, Any]:
    """Three to a row."""
    rows, columns = math.ceil(count / 3), min(count, 3)
    figure = Figure((4 * columns, 0.5 + 3.4 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _titles(name: str, run: Run, logged: Sequence[str]) -> dict[str, str]:
    """The columns that a name of `plot`'s stands for, each with its panel's title."""
    if name == "reward":
        return _curves_of(run)
    terms = {it: f"Reward term: {it.removeprefix(TERM)}" for it in logged if it.startswith(TERM)}
    if name == "terms" and terms:
        return terms
    if name not in logged:
        choices = ", ".join(["reward", *["terms"] * bool(terms), *logged])
        raise InputError(f"show: these logs have no {name!r}. Choose from {choices}.")
    return {name: (CURVES | Q_CURVES | terms).get(name, name.replace("_", " ").capitalize())}


def training_curves(runs: Sequence[Run], show: Sequence[str] = ("reward",)) -> Figure:
    logs = [run.read_log() | run.read_log("epoch", *CURVES) for run in runs]
    logged = [*dict.fromkeys(itertools.chain(*logs))]
    curves: dict[str, str] = {}
    for name in show or ["reward"]:
        curves |= _titles(name if name in logged else name.lower(), runs[0], logged)
    figure, panels = curve_panels(len(curves))
    for axes, (column, title) in zip(panels, curves.items(), strict=True):
        lines = []
        for log in logs:
            values = log.get(column, log["epoch"] * math.nan)
            known = ~np.isnan(values)  # No episode ended in the other epochs.
            lines += axes.plot(log["epoch"][known], values[known], marker=".", markersize=3)
        style(axes, title, "Epoch")
        if column == "success":
            axes.set(ylim=(-0.02, 1.02), ylabel="Share of episodes")
        if column.startswith(TERM):
            axes.set_ylabel("Sum over an episode")
    rewards = [axes for axes, column in zip(panels, curves, strict=True) if column in CURVES]
    for axes in rewards:
        axes.sharey(rewards[0])
        rewards[0].set_ylabel("Reward, unshaped")
        rewards[0].autoscale()

    names = [run.folder.resolve().name for run in runs]
    labels = names if len(set(names)) == len(names) else [str(run.folder) for run in runs]
    title, labels = title_and_labels(labels, [rules_of_run(run) for run in runs])
    add_title(figure, title)
    add_legend(figure, lines, labels)
    return figure


def add_legend(figure: Figure, lines: Sequence[Any], labels: Sequence[str]) -> None:
    """Matplotlib would drop a label that starts with _, and take $ for maths."""
    letters = int(figure.get_figwidth() * 13)
    columns = max(min(6, letters // (8 + max(map(len, ["", *labels])))), 1)
    labels = [textwrap.fill(label, letters - 8) for label in labels]
    blanks = [" "] * len(lines)
    legend = figure.legend(lines, blanks, loc="outside lower center", ncols=columns, frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    more_rows = (len(lines) - 1) // columns + sum(label.count("\n") for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.22 * more_rows)


def title_of(summary: dict[str, Any]) -> str:
    flown = f"{summary['policy']} on {place_of(summary)} ({summary['backend']} backend)"
    return f"{flown}\n{Rules.of_summary(summary)}"


def add_title(figure: Figure, title: str) -> None:
    """Long lines are broken, and the figure grows by the room that they take."""
    letters = int(LETTERS_PER_INCH * figure.get_figwidth())
    lines = [part for line in title.splitlines() for part in textwrap.wrap(line, letters)]
    figure.suptitle("\n".join(lines), parse_math=False)
    figure.set_figheight(figure.get_figheight() + 0.22 * len(lines))


def reward_chart(
    summary: dict[str, Any], scenes: Sequence[str], flights: Sequence[np.ndarray]
) -> Figure:
    """Each step's reward, with a smoothed line: the first episode, then the mean."""
    steps = summary["steps"]
    percents = np.zeros((len(flights), steps))  # Steps after a failure count 0.
    for row, flight in zip(percents, flights, strict=True):
        row[: len(flight)] = 100 * flight["reward"]
    charts = {f"First episode ({scenes[0]}): {ENDINGS[flights[0]['end'][-1]]}": percents[0]}
    if len(flights) > 1:
        charts[f"Mean of {len(flights)} episodes"] = percents.mean(axis=0)

    figure = Figure((10, 0.6 + 2.7 * len(charts)), layout="constrained")
    add_title(figure, title_of(summary))
    panels = figure.subplots(len(charts), squeeze=False)[:, 0]
    numbers, radius = np.arange(1, steps + 1), max(steps // 50, 2)
    for axes, (title, values) in zip(panels, charts.items(), strict=True):
        if steps <= MOST_BARS:
            each = axes.bar(numbers, values)
        else:
            (each,) = axes.plot(numbers, values, lw=0.8)
        (trend,) = axes.plot(numbers, smooth(values, radius), color="red", lw=1.2)
        # Bars need their foot. A line shows more if the axis starts near its lowest point.
        low = 0 if steps <= MOST_BARS else min(10 * (values.min() // 10), 90)
        margin = 0.03 * (100 - low)
        axes.set(
            ylabel="Reward (%)", xlim=(0, steps + 1), ylim=(max(low - margin, 0), 100 + margin)
        )
        style(axes, f"{title}, {values.mean():.1f}%", "Step")
    add_legend(figure, [each, trend], ["each step", f"mean of {2 * radius + 1} steps"])
    return figure


def smooth(values: np.ndarray, radius: int) -> np.ndarray:
    """The mean of the values within `radius` places, fewer near the ends."""
    places, sums = np.arange(len(values)), np.concatenate([[0], np.cumsum(values)])
    low, high = np.maximum(places - radius, 0), np.minimum(places + radius + 1, len(values))
    return (sums[high] - sums[low]) / (high - low)


def style(axes: Any, title: str, x_label: str, whole: bool = True) -> None:
    axes.set_title(title, parse_math=False, fontsize="medium")
    axes.set_xlabel(x_label)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
