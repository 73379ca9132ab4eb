"""What test episodes came to, and the files that record it. docs/files.md describes those."""

import csv
import io
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure

from tracking.common.ledger import Content
from tracking.common.outputs import inert
from tracking.config.schema import Config
from tracking.envs.scenes import Named
from tracking.evaluation.files.folder import ResultsFolder
from tracking.evaluation.files.layout import STEPS
from tracking.evaluation.metrics import summarise
from tracking.pictures.paths import MAPS, flights_chart, paths_chart
from tracking.pictures.plots import figure_bytes, figure_kind, reward_chart, title_of
from tracking.pilots.loading import Policy
from tracking.rules import level_notes, rules_of
from tracking.tasks.step import ENDINGS
from unreal_blocks.inputs import InputError
from unreal_blocks.world import World

FORMAT = 1


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any]  # what summary.json holds
    scenes: list[str] = field(repr=False)  # each episode's
    flights: list[np.ndarray] = field(repr=False)  # each episode's rows of steps.csv
    causes: list[str | None] = field(repr=False)  # why each failed, if it did
    charts: dict[str, Callable[[], Figure]] = field(repr=False)  # by their files' names

    def chart(self, name: str | None = None) -> Figure:
        """Draw "flights", or by default the task's own chart: "reward" or "paths"."""
        if name and name not in self.charts:
            raise InputError(f"chart: there is no {name!r}. Choose from {', '.join(self.charts)}.")
        return self.charts[name or next(iter(self.charts))]()

    def save(self, folder: str | Path, figures: str | None = None) -> Path:
        """Write steps.csv, the charts and summary.json, in place of any earlier results."""
        figures = figure_kind(figures or self.summary["figures"])
        results = ResultsFolder(Path(folder))
        summary = results.save(self.files(figures), self.summary | {"figures": figures})
        results.warn_of_earlier(summary)
        return results.path

    def files(self, figures: str) -> dict[str, Content]:
        """The contents of steps.csv, and of the charts as that kind of figure."""
        charts = {f"{it}.{figures}": figure_bytes(self.chart(it), figures) for it in self.charts}
        return {STEPS: self._steps_table(), **charts}

    def _steps_table(self) -> Iterator[bytes]:
        *names, _ = self.flights[0].dtype.names or ()
        yield _line("episode", "scene", "step", *names, "end") + b"\n"
        for episode, (scene, flight) in enumerate(zip(self.scenes, self.flights, strict=True)):
            rows = zip(itertools.count(1), *(_rounded(flight[name]) for name in names))
            # JSON's rows of numbers are CSV's too, and msgspec writes them ten times as fast.
            numbers = msgspec.json.encode(list(rows))[2:-2].replace(b'"', b"")
            start, end = _line(episode, inert(scene), ""), ENDINGS[flight["end"][-1]].encode()
            yield from (start, numbers.replace(b"],[", b",\n" + start), b"," + end + b"\n")


def _rounded(column: np.ndarray) -> list[Any]:
    """NaN and infinity become text, as JSON has no such numbers."""
    if column.dtype.kind != "f":
        return column.astype(np.int64).tolist()
    values = column.astype(float).round(5).tolist()
    return values if np.isfinite(column).all() else [*map(str, values)]


def _line(*cells: object) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(cells)
    return text.getvalue()[:-1].encode(errors="backslashreplace")


def read_flights(folder: Path) -> list[np.ndarray]:
    """An `Evaluation`'s `flights`, from its steps.csv."""
    with (folder / STEPS).open(encoding="utf-8", newline="") as file:
        names, *lines = csv.reader(file)
    values = [(*map(float, line[3:-1]), ENDINGS.index(line[-1])) for line in lines]
    rows = np.array(values, [(name, float) for name in names[3:-1]] + [("end", np.int8)])
    return np.split(rows, np.flatnonzero(rows["end"])[:-1] + 1)


def _facing_away(names: list[str], flights: list[np.ndarray], config: Config) -> list[str]:
    """A note on the user's scenes in which the drone starts without its target in sight."""
    if not config.scenes.path or "visible" not in (flights[0].dtype.names or ()):
        return []
    blind = [name for name, it in zip(names, flights, strict=True) if not it["visible"][0]]
    remedy = "Check `heading` and `position` under [drone]."
    return [f"The target was not in sight at the start of {name}. {remedy}" for name in blind[:5]]


def assess(
    policy: Policy, world: World, named: Named, flights: list[np.ndarray], figures: str
) -> Evaluation:
    """`flights` are those of the first scenes of `named`, or of all."""
    config, task, count = policy.config, policy.config.task_class, len(flights)
    names, scenes = map(list, zip(*named[:count], strict=True))
    causes = [task.cause_of(it, scene, config) for it, scene in zip(flights, scenes, strict=True)]
    summary = {
        "format": FORMAT,
        "policy": policy.name,
        "task": config.task,
        "backend": world.backend,
        "scenes": config.character or config.scenes.path or ", ".join(config.test_levels),
        **rules_of(config)._asdict(),
        "clothes": config.scenes.clothes,
        "noisy": config.noisy,
        "seed": config.seed,
        "episodes": count,
        "episodes_asked_for": len(named),
        "steps": config.rules.steps,
        **summarise(flights, config),
        "failures": {cause: causes.count(cause) for cause in task.causes},
        "figures": figures,
        "notes": [*world.notes, *level_notes(config), *_facing_away(names, flights, config)],
        "rules": {
            name: msgspec.to_builtins(getattr(config, name))
            for name in (task.name, "camera", "control", "vehicle", "sensor")
        },
    }
    if "training_loss" in task.scores:
        summary["training_loss"] = policy.training_loss()
    title = title_of(summary)
    charts = {
        "reward": partial(reward_chart, summary, names, flights),
        "paths": partial(paths_chart, title, scenes[:MAPS], {policy.name: flights}, config),
        "flights": partial(flights_chart, title, names, scenes, flights, causes, config),
    }
    drawn: dict[str, Callable[[], Figure]] = {it: charts[it] for it in (task.chart, "flights")}
    return Evaluation(summary, names, flights, causes, drawn)
