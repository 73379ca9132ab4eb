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

from tracking.common.outputs import inert, save
from tracking.envs.scenes import Named
from tracking.evaluation.metrics import summarise
from tracking.pictures.paths import MAPS, paths_chart
from tracking.pictures.plots import reward_chart, save_figure
from tracking.pilots.loading import Policy
from tracking.tasks.failures import cause_of, count_causes
from tracking.tasks.scores import CAUSES, FAILURES
from tracking.tasks.task import ENDINGS
from unreal_blocks.world import World

FORMAT = 1


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any]  # what summary.json holds
    scenes: list[str] = field(repr=False)  # each episode's
    flights: list[np.ndarray] = field(repr=False)  # each episode's rows of steps.csv
    causes: list[str | None] = field(repr=False)  # why each failed, if it did
    chart: Callable[[], Figure] = field(repr=False)  # draws it anew

    @property
    def chart_name(self) -> str:
        return "reward.png" if self.summary["task"] == "follow" else "paths.png"

    def save(self, folder: str | Path) -> Path:
        """Write steps.csv, the chart and summary.json."""
        folder = Path(folder)
        for cause, kind in itertools.product(CAUSES, ("png", "gif")):  # of the results it replaces
            for picture in (folder / FAILURES).glob(f"[0-9][0-9][0-9]*-{cause}.{kind}"):
                picture.unlink()
        save(folder / "steps.csv", self._steps_table().encode(errors="backslashreplace"))
        save_figure(self.chart(), folder / self.chart_name)
        save(folder / "summary.json", json.dumps(self.summary, indent=2).encode() + b"\n")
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


def assess(policy: Policy, world: World, named: Named, flown: dict[int, np.ndarray]) -> Evaluation:
    """`flown` holds the flights that have ended, by their number in `named`."""
    # Failures end first, so episodes after one that is still in the air would bias the score.
    count = next(number for number in itertools.count() if number not in flown)
    flights, config = [flown[number] for number in range(count)], policy.config
    causes = [cause_of(it, scene, config) for it, (_, scene) in zip(flights, named, strict=False)]
    summary = {
        "format": FORMAT,
        "policy": policy.name,
        "task": config.task,
        "backend": world.backend,
        "scenes": config.airsim.target or config.scenes.path or ", ".join(config.test_levels),
        "noisy": config.noisy,
        "seed": config.seed,
        "episodes": count,
        "episodes_asked_for": len(named),
        "steps": config.rules.steps,
        **summarise(flights, config),
        "failures": count_causes(causes, config.task),
        "notes": world.notes,
        "rules": {
            name: msgspec.to_builtins(getattr(config, name))
            for name in (config.task, "camera", "control")
        },
    }
    names = [name for name, _ in named[:count]]
    if config.task == "follow":
        return Evaluation(
            summary, names, flights, causes, partial(reward_chart, summary, names, flights)
        )
    summary["training_loss"] = policy.training_loss()
    mapped = [scene for _, scene in named[: min(count, MAPS)]]
    pilots = {f"{policy.name} ({world.backend} backend)": flights}
    return Evaluation(
        summary, names, flights, causes, partial(paths_chart, mapped, pilots, config.control)
    )
