"""Learning curves over seeds, with their bands."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from agents.runs.run import Run
from tracking.experiments.statistics import estimate
from tracking.pictures.plots import CURVES, add_legend, add_title, curve_panels, style
from tracking.rules import rules_of_run, title_and_labels

MAX_POINTS = 100  # Beyond that, neighbouring epochs are averaged.


def learning_curves(
    runs: Mapping[str, Sequence[Run]], columns: Mapping[str, str] = CURVES, along: str = "steps"
) -> Figure:
    """A panel for each of the log's `columns`, under its title, against `steps` or `epoch`."""
    logs = {label: [run.read_log() for run in seeds] for label, seeds in runs.items()}
    figure, panels = curve_panels(len(columns))
    for axes, (column, title) in zip(panels, columns.items(), strict=True):
        lines, seen = [], [0.0]
        for seeds in logs.values():
            places = averaged(seeds[0][along])
            values = np.array([averaged(log.get(column, log[along] * math.nan)) for log in seeds])
            known = ~np.isnan(values).any(axis=0)
            middle, low, high = estimate(values[:, known])
            lines += axes.plot(places[known], middle, marker="." if known.sum() < 20 else "")
            colour = lines[-1].get_color()
            axes.fill_between(places[known], low, high, color=colour, alpha=0.2, lw=0)
            seen += values[:, known].ravel().tolist()
        # Few seeds give very wide bands, which must not flatten the curves.
        margin = 0.05 * (max(seen) - min(seen)) or 1
        axes.set_ylim(min(seen) - margin, max(seen) + margin)
        style(axes, title, "Epoch" if along == "epoch" else "Environment steps")
        if along == "steps":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    labels = [f"{label} ({len(seeds)} seeds)" for label, seeds in runs.items()]
    title, labels = title_and_labels(labels, [rules_of_run(seeds[0]) for seeds in runs.values()])
    add_title(figure, title)
    add_legend(figure, lines, labels)
    return figure


def averaged(values: np.ndarray) -> np.ndarray:
    """At most MAX_POINTS means of neighbours, each of those that are not NaN."""
    starts = np.arange(0, len(values), math.ceil(len(values) / MAX_POINTS))
    counts = np.add.reduceat(np.isfinite(values), starts, dtype=float)
    return np.add.reduceat(np.nan_to_num(values), starts) / np.where(counts, counts, math.nan)
