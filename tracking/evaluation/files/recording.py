"""Test episodes as plain arrays, for offline learning. docs/research.md describes the files."""

import collections
import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agents.parts import named_parts
from agents.runs.files import drafts_in
from tracking.config.schema import Config
from tracking.evaluation.files.layout import recording_name
from tracking.tasks.step import FLYING, Step
from tracking.tasks.task import Task
from unreal_blocks.inputs import InputError

FORMAT = 1
HELD_PIXELS = 200_000_000  # in memory at once: 1 GB
MAX_PIXELS = 20_000_000_000  # in all


def recorded_at_once(episodes: int, config: Config) -> int:
    pixels = config.camera.width * config.camera.height * (config.rules.steps + 1)
    if pixels > 5 * HELD_PIXELS or pixels * episodes > MAX_PIXELS:
        raise InputError(
            f"record: over {5 * HELD_PIXELS:,} pixels in an episode, or {MAX_PIXELS:,} in all. "
            "Lower episodes, steps or the camera's size."
        )
    return max(HELD_PIXELS // pixels, 1)


class Recorder:
    """Keeps a batch's steps, and writes each member's episode into `folder` when it ends."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rows: dict[str, list[np.ndarray]] = collections.defaultdict(list)

    def add(self, step: Step, task: Task) -> None:
        row = step.frames.arrays() | {"true_box": step.truth.target_box}
        row |= {"box": task.perception.tracks["box"].copy()}
        if isinstance(step.observation, dict):
            row |= {f"observation_{name}": it for name, it in step.observation.items()}
        else:
            row |= named_parts(step.observation)
        if step.first.all():
            self._rows.clear()
        else:
            row |= {"action": step.action, "sticks": step.sticks, "reward": step.reward}
            row |= {"shaped_reward": step.shaped_reward, "terminated": step.terminal}
            row |= {"truncated": (step.end != FLYING) & ~step.terminal}
        for name, values in row.items():
            self._rows[name].append(values)

    def save(self, member: int, episode: int) -> None:
        arrays = {name: np.stack([it[member] for it in rows]) for name, rows in self._rows.items()}
        np.savez_compressed(
            self._folder / recording_name(episode), allow_pickle=False, format=FORMAT, **arrays
        )

    def files(self, episodes: int) -> list[Path]:
        """Those of the first episodes. The others are removed, as the disk may be full."""
        wanted = [self._folder / recording_name(episode) for episode in range(episodes)]
        for file in set(self._folder.iterdir()) - set(wanted):
            file.unlink()
        return wanted


@contextlib.contextmanager
def recording(results: Path | None) -> Iterator[Recorder | None]:
    """Its files are drafts in `results`. Those that have not been moved on are removed."""
    if results is None:
        yield None
        return
    with drafts_in(results) as drafts:
        yield Recorder(drafts)
