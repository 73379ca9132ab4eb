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
from tracking.envs.scenes import Named
from tracking.evaluation.clips import film
from tracking.evaluation.files.layout import failure_name
from tracking.evaluation.results import Evaluation
from tracking.pictures.failures import failure_map
from tracking.pictures.plots import save_figure
from tracking.pilots.baselines import scripted
from tracking.rules import rules_of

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
    folder: Path, evaluation: Evaluation, named: Named, config: Config, kind: str, progress: bool
) -> None:
    """The maps are figures of that `kind`."""
    failed = [(episode, cause) for episode, cause in enumerate(evaluation.causes) if cause]
    if len(failed) > MAX_FAILURES:
        logging.getLogger(__name__).warning(f"Only the first {MAX_FAILURES} failures are pictured.")
        del failed[MAX_FAILURES:]
    shown = round(SECONDS / config.control.step_seconds)
    rules = rules_of(config)
    # A clip replays the commands, which have been through the filter already.
    replayed = scripted(configure([config, {"control.safety_filter": False}]))
    with progress_bar("Failures", len(failed), progress and bool(failed)) as report:
        for done, (episode, cause) in enumerate(failed, start=1):
            flight, (name, scene) = evaluation.flights[episode], named[episode]
            figure = failure_map(flight, scene, config, shown, f"{name} (episode {episode})", cause)
            path = save_figure(figure, folder / failure_name(episode, cause, kind))
            if config.capabilities.repeatable:
                pilot, start = RecordedPilot(flight, replayed), max(len(flight) - shown, 0)
                film(pilot, replayed, rules, scene, episode, path.with_suffix(".gif"), start=start)
            report(done, "")
