"""A map and a clip of the last seconds of each failed episode."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from agents.parts import Observation
from tracking.common.progress import progress_bar
from tracking.config.merge import configure
from tracking.config.schema import Config
from tracking.control.actions import CLIMB, CONTROLS
from tracking.evaluation.clips import film
from tracking.pictures.maps import draw_bodies
from tracking.pictures.panels import DRONE, TARGET
from tracking.pictures.plots import save_figure
from tracking.pilots.baselines import SCRIPTED
from tracking.tasks.scores import CAUSES
from unreal_blocks.scene import Scene

SECONDS = 8.0
MAX_FAILURES = 200  # that are pictured


class RecordedPilot:
    """Gives the commands of a recorded flight again."""

    def __init__(self, flight: np.ndarray, config: Config) -> None:
        limits, moved = config.control, CONTROLS[config.task].sticks
        columns = [flight["forward"] / limits.max_speed, flight["right"] / limits.max_speed]
        columns.append(flight["yaw_rate"] / limits.max_yaw_rate)
        columns.append(flight["climb"] / limits.max_climb if CLIMB in moved else 0 * columns[0])
        self._actions = np.column_stack(columns)[:, moved]

    def reset(self, seeds: Sequence[int]) -> None:
        self._left = iter(self._actions)

    def act(self, observation: Observation) -> np.ndarray:
        return next(self._left)[None]


def save_failures(
    folder: Path,
    causes: Sequence[str | None],
    flights: Sequence[np.ndarray],
    scenes: Sequence[Scene | None],
    config: Config,
    progress: bool,
) -> None:
    failed = [(episode, cause) for episode, cause in enumerate(causes) if cause]
    if len(failed) > MAX_FAILURES:
        logging.getLogger(__name__).warning(f"Only the first {MAX_FAILURES} failures are pictured.")
        del failed[MAX_FAILURES:]
    with progress_bar("Failures", len(failed), progress and bool(failed)) as report:
        for done, (episode, cause) in enumerate(failed, start=1):
            _save_failure(folder, episode, cause, flights[episode], scenes[episode], config)
            report(done, "")


def _save_failure(
    folder: Path,
    episode: int,
    cause: str,
    flight: np.ndarray,
    scene: Scene | None,
    config: Config,
) -> None:
    """The clip replays the commands. Only the built-in world then repeats the flight."""
    name, shown = f"{episode:03}-{cause}", round(SECONDS / config.control.step_seconds)
    title = f"Episode {episode}: {CAUSES[cause].lower()}"
    save_figure(failure_map(flight, scene, config, shown, title), folder / f"{name}.png")
    if config.airsim.addresses:
        return
    # The recorded commands have been through the filter already.
    replayed = configure([config, {"control.safety_filter": False}], **SCRIPTED)
    pilot, start = RecordedPilot(flight, replayed), max(len(flight) - shown, 0)
    film(pilot, replayed, scene, episode, folder / f"{name}.gif", start=start)


def failure_map(
    flight: np.ndarray, scene: Scene | None, config: Config, shown: int, title: str
) -> Figure:
    """North is up. What moves is drawn where it was at the end."""
    figure, seconds = Figure((6.4, 6.8), layout="constrained"), config.control.step_seconds
    axes, last = figure.add_subplot(), flight[-shown:]
    if scene is not None:
        draw_bodies(axes, scene.layout.bodies_at(len(flight) * seconds), config.control.height)

    blue, orange = np.divide(DRONE, 255), np.divide(TARGET, 255)
    axes.plot(last["y"], last["x"], color=blue, label="drone, and where it faced")
    east, north = np.sin(np.radians(last["heading"])), np.cos(np.radians(last["heading"]))
    axes.quiver(last["y"], last["x"], east, north, color=blue, width=0.003, scale=25, alpha=0.6)
    axes.plot(last["y"][-1], last["x"][-1], "x", color="red", ms=10, mew=2, label="the end")
    aim = "target" if config.task == "follow" else "goal"
    places = np.column_stack([last[f"{aim}_y"], last[f"{aim}_x"]])
    seen = last["visible"] > 0 if aim == "target" else np.ones(len(last), bool)
    axes.plot(*places[seen].T, "o", ms=4, color=orange, label=aim)
    if not seen.all():
        axes.plot(*places[~seen].T, "o", ms=4, color=orange, mfc="w", label="target, not visible")

    everything = np.vstack([places, np.column_stack([last["y"], last["x"]])])
    middle = (everything.max(axis=0) + everything.min(axis=0)) / 2
    low, high = middle + np.ptp(everything, axis=0).max() * np.array([[-0.5], [0.5]]) + [[-4], [4]]
    axes.set(aspect="equal", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set(xlabel="East (m)", ylabel="North (m)")
    axes.set_title(f"{title}, after {len(flight) * seconds:g} s", fontsize="medium")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    return figure
