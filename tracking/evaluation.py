"""Test episodes, and the files that record them. docs/evaluation.md describes those."""

import csv
import io
import itertools
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure

from tracking.config import AirSims, ConfigSource
from tracking.failures import cause_of, count_causes
from tracking.flights import fly_scenes
from tracking.metrics import summarise
from tracking.outputs import inert, output_path, save
from tracking.path_plots import MAPS, paths_chart
from tracking.pilots.loading import AnyPolicy, Policy, load
from tracking.plots import reward_chart, save_figure
from tracking.progress import progress_bar
from tracking.scenes import Named, evaluation_scenes
from tracking.scores import CAUSES
from tracking.settings import Config
from tracking.tasks.task import ENDINGS
from tracking.worlds import world_for_episodes
from unreal_blocks.inputs import InputError
from unreal_blocks.world import World

FORMAT = 1
FAILURES = "failures"  # the folder of their pictures
DEFAULT_EPISODES = 100
MAX_EPISODES = 20_000
MAX_STEPS = 10_000_000  # over all episodes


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


def evaluate(
    policy: AnyPolicy,
    config: ConfigSource = None,
    *,
    out: str | Path | None = None,
    task: str | None = None,
    level: str | Sequence[str] | None = None,
    scenes: str | Path | None = None,
    noisy: bool | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    failures: bool = False,
    seed: int | None = None,
    airsim: AirSims = None,
    target: str | None = None,
    allow_code: bool = False,
    progress: bool = True,
) -> Evaluation:
    """Fly `episodes` test scenes of `level`, or each file of `scenes` once. `out` saves it all.

    `policy` is anything that `load` takes.
    With `failures`, `out` also gets a map and a clip of each failed episode's last seconds.
    If the flight is cut short, `out` gets the episodes flown until then.
    """
    loaded = load(
        policy,
        config,
        task=task,
        test_level=level,
        scenes=scenes,
        noisy=noisy,
        steps=steps,
        seed=seed,
        airsim=airsim,
        target=target,
        allow_code=allow_code,
    )
    settings = loaded.config
    folder = None if out is None else output_path(out, "evaluation")
    if failures and folder is None:
        raise InputError("failures: their pictures are files. Give a folder as `out`.")
    named = evaluation_scenes(settings, check_episodes(episodes, settings))
    _check_size(len(named), settings)

    pilot, flown = loaded.pilot, {}
    with (
        world_for_episodes(settings, len(named), airsim) as world,
        progress_bar("Episodes", len(named), progress) as report,
    ):
        flights = fly_scenes(
            pilot, settings, world, [scene for _, scene in named], lambda done: report(done, "")
        )
        try:
            for number, flight in flights:
                flown[number] = flight
        finally:  # AirSim is slow, so keep what there is, however it ended.
            if 0 in flown:
                evaluation = _evaluation(loaded, world, named, flown)
                if folder is not None:
                    evaluation.save(folder)
                    if (kept := len(evaluation.flights)) < len(named):
                        logging.getLogger(__name__).warning(
                            f"{folder} has the first {kept} episodes."
                        )
    if failures and folder is not None:
        from tracking.failure_pictures import save_failures  # It loads OpenCV and FFmpeg.

        episodes_flown = evaluation.causes, evaluation.flights, [scene for _, scene in named]
        save_failures(folder / FAILURES, *episodes_flown, settings, progress)
    return evaluation


def _evaluation(
    policy: Policy, world: World, named: Named, flown: dict[int, np.ndarray]
) -> Evaluation:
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


def check_episodes(episodes: int | None, config: Config) -> int:
    """How many scenes to draw, unless there are files."""
    if config.scenes.path and episodes is not None:
        raise InputError("episodes, scenes: each scene file is flown once. Leave episodes out.")
    count = DEFAULT_EPISODES if episodes is None else episodes
    if not config.scenes.path:
        _check_size(count, config)
    return count


def _check_size(episodes: int, config: Config) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"episodes: found {episodes:,}. Choose from 1 to {MAX_EPISODES:,}.")
    if episodes * config.rules.steps > MAX_STEPS:
        raise InputError(f"episodes, steps: over {MAX_STEPS:,} steps in all. Lower one of them.")
