"""A map and a clip of the last seconds of each failed episode."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agents.parts import Observation
from tracking.common.progress import progress_bar
from tracking.config.merge import configure
from tracking.config.schema import Config
from tracking.control.actions import CLIMB
from tracking.evaluation.clips import film
from tracking.pictures.failures import failure_map
from tracking.pictures.plots import save_figure
from tracking.pilots.baselines import scripted
from tracking.tasks.scores import CAUSES
from unreal_blocks.scene import Scene

SECONDS = 8.0
MAX_FAILURES = 200  # that are pictured


class RecordedPilot:
    """Gives the commands of a recorded flight again."""

    def __init__(self, flight: np.ndarray, config: Config) -> None:
        limits, moved = config.control, config.action_space.controls.sticks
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
    """The clip replays the commands. That needs a world that repeats a flight exactly."""
    name, shown = f"{episode:03}-{cause}", round(SECONDS / config.control.step_seconds)
    title = f"Episode {episode}: {CAUSES.get(cause, cause).lower()}"
    save_figure(failure_map(flight, scene, config, shown, title), folder / f"{name}.png")
    if not config.capabilities.repeatable:
        return
    # The recorded commands have been through the filter already.
    replayed = scripted(configure([config, {"control.safety_filter": False}]))
    pilot, start = RecordedPilot(flight, replayed), max(len(flight) - shown, 0)
    film(pilot, replayed, scene, episode, folder / f"{name}.gif", start=start)
