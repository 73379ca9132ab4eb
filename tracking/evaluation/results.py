"""What test episodes came to, and the files that record it. docs/evaluation.md describes those."""

import csv
import io
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure

from tracking.common.outputs import inert, save_together
from tracking.envs.scenes import Named
from tracking.evaluation.metrics import summarise
from tracking.evaluation.recording import RECORDINGS
from tracking.pictures.paths import MAPS, paths_chart
from tracking.pictures.plots import figure_bytes, reward_chart
from tracking.pilots.loading import Policy
from tracking.tasks.scores import CAUSES
from tracking.tasks.step import ENDINGS
from unreal_blocks.world import World

SUMMARY, FAILURES = "summary.json", "failures"  # The second is the folder of their pictures.
FORMAT = 1


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any]  # what summary.json holds
    scenes: list[str] = field(repr=False)  # each episode's
    flights: list[np.ndarray] = field(repr=False)  # each episode's rows of steps.csv
    causes: list[str | None] = field(repr=False)  # why each failed, if it did
    chart: Callable[[], Figure] = field(repr=False)  # draws it anew
    chart_name: str = field(repr=False)  # of its file

    def save(self, folder: str | Path) -> Path:
        """Write steps.csv, the chart and summary.json, in place of any earlier results."""
        folder = Path(folder)
        files = {
            "steps.csv": self._steps_table().encode(errors="backslashreplace"),
            self.chart_name: figure_bytes(self.chart(), "png"),
            SUMMARY: json.dumps(self.summary, indent=2).encode() + b"\n",
        }
        stale = [folder / f"{chart}.png" for chart in ("reward", "paths")] * (
            folder / SUMMARY
        ).exists()
        for cause, kind in itertools.product({*CAUSES, *self.summary["failures"]}, ("png", "gif")):
            stale += (folder / FAILURES).glob(f"[0-9][0-9][0-9]*-{cause}.{kind}")
        stale += (folder / RECORDINGS).glob(f"{'[0-9]' * 5}.npz")
        save_together(folder, files, stale)
        return folder

    def _steps_table(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["episode", "scene", "step", *(self.flights[0].dtype.names or ())])
        for episode, (scene, flight) in enumerate(zip(self.scenes, self.flights, strict=True)):
            name = inert(scene)
            for step, (*values, end) in enumerate(flight.tolist(), start=1):
                writer.writerow([episode, name, step, *(round(v, 5) for v in values), ENDINGS[end]])
        return text.getvalue()


def read_flights(folder: Path) -> list[np.ndarray]:
    """An `Evaluation`'s `flights`, from its steps.csv."""
    with (folder / "steps.csv").open(encoding="utf-8", newline="") as file:
        names, *lines = csv.reader(file)
    values = [(*map(float, line[3:-1]), ENDINGS.index(line[-1])) for line in lines]
    rows = np.array(values, [(name, float) for name in names[3:-1]] + [("end", np.int8)])
    return np.split(rows, np.flatnonzero(rows["end"])[:-1] + 1)


def assess(policy: Policy, world: World, named: Named, flights: list[np.ndarray]) -> Evaluation:
    """`flights` are those of the first scenes of `named`, or of all."""
    config, task, count = policy.config, policy.config.task_class, len(flights)
    names, scenes = map(list, zip(*named[:count], strict=True))
    causes = [task.cause_of(it, scene, config) for it, scene in zip(flights, scenes, strict=True)]
    summary = {
        "format": FORMAT,
        "policy": policy.name,
        "task": config.task,
        "backend": world.backend,
        "scenes": config.airsim.target or config.scenes.path or ", ".join(config.test_levels),
        "clothes": config.scenes.clothes,
        "noisy": config.noisy,
        "seed": config.seed,
        "episodes": count,
        "episodes_asked_for": len(named),
        "steps": config.rules.steps,
        **summarise(flights, config),
        "failures": {cause: causes.count(cause) for cause in task.causes},
        "notes": world.notes,
        "rules": {
            name: msgspec.to_builtins(getattr(config, name))
            for name in (task.name, "camera", "control", "sensor")
        },
    }
    if "training_loss" in task.scores:
        summary["training_loss"] = policy.training_loss()
    pilots = {f"{policy.name} ({world.backend} backend)": flights}
    charts = {
        "reward": partial(reward_chart, summary, names, flights),
        "paths": partial(paths_chart, scenes[:MAPS], pilots, config),
    }
    return Evaluation(summary, names, flights, causes, charts[task.chart], f"{task.chart}.png")
