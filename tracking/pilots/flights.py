"""Flying test episodes: a pilot drives the task, once through each scene."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tracking.config.schema import Config
from tracking.control.actions import CLIMB
from tracking.envs.loop import TaskLoop
from tracking.pilots.pilot import MapPilot, Pilot, PrivilegedPilot, QPilot
from tracking.tasks import TASKS
from tracking.tasks.step import FLYING, Step
from tracking.tasks.task import Task
from unreal_blocks.scene import Scene
from unreal_blocks.world import World

OnStep = Callable[[Step, Task], None]


def episode_seed(config: Config, episode: int) -> int:
    return config.seed << 32 | episode


def fly(
    pilot: Pilot, loop: TaskLoop, seeds: Sequence[int], on_step: OnStep | None = None
) -> Iterator[Step]:
    """The start, then every step until each member has ended an episode."""
    pilot.reset(seeds)
    step, flying = loop.reset(), np.ones(len(seeds), bool)
    if isinstance(pilot, MapPilot):
        pilot.attach(loop.perception)
    if isinstance(pilot, PrivilegedPilot):
        pilot.show_scenes(loop.task.scenes)
    while True:
        if on_step:
            on_step(step, loop.task)
        yield step
        flying &= step.end == FLYING
        if not flying.any():
            return
        step = loop.step(pilot.act(step.observation))


def fly_scenes(
    pilot: Pilot,
    config: Config,
    world: World,
    scenes: Sequence[Scene | None],
    report: Callable[[float, str], None] = lambda episodes_done, status: None,
    on_step: OnStep | None = None,
) -> Iterator[tuple[int, np.ndarray]]:
    """Each scene's number and its flight, as `record`'s rows, as soon as that has ended."""
    size = world.batch_size
    for start in range(0, len(scenes), size):
        # Spare members of the last batch fly its last scene again, unrecorded.
        numbers = [min(start + member, len(scenes) - 1) for member in range(size)]
        seeds = [episode_seed(config, number) for number in numbers]
        starts = [(scenes[number], seed) for number, seed in zip(numbers, seeds, strict=True)]
        shaped = bool(on_step) or config.task not in TASKS  # A user's task may record that reward.
        loop = TaskLoop(config, world, starts.__getitem__, shaped=shaped)
        flying = np.arange(size) < len(scenes) - start
        last, steps = start + flying.sum(), config.rules.steps
        after_the_start = itertools.islice(fly(pilot, loop, seeds, on_step), 1, None)
        for age, step in enumerate(after_the_start, start=1):
            row = record(step, loop, pilot)
            if age == 1:
                rows = np.empty((size, steps), row.dtype)
            rows[:, age - 1] = row
            for member in np.flatnonzero(flying & (step.end != FLYING)):
                flying[member] = False
                yield numbers[member], rows[member, :age].copy()
            report(last - flying.sum() * (1 - age / steps), "")


def record(step: Step, loop: TaskLoop, pilot: Pilot) -> np.ndarray:
    """(B,) rows of steps.csv. docs/files.md gives their units."""
    task = loop.task
    drone = step.frames.drone
    limits = loop.config.control
    columns = {
        "x": drone.position[:, 0],
        "y": drone.position[:, 1],
        "height": step.height,
        "ground": step.truth.ground,
        "heading": np.degrees(drone.yaw) % 360,
        "roll": np.degrees(step.truth.tilt[:, 0]),
        "pitch": np.degrees(step.truth.tilt[:, 1]),
        f"{task.aim_name()}_x": step.aim[:, 0],
        f"{task.aim_name()}_y": step.aim[:, 1],
        **task.columns(step),
        "reward": step.reward,
        "distance": step.distance,
        "bearing": np.degrees(step.bearing),
        "forward": step.sticks[:, 0] * limits.max_speed,
        "right": step.sticks[:, 1] * limits.max_speed,
        "yaw_rate": step.sticks[:, 2] * limits.max_yaw_rate,
    }
    if limits.safety_filter:
        columns["filtered"] = (abs(step.wanted - step.sticks).max(axis=1) > 0.01).astype(np.int8)
    if CLIMB in loop.stack.actions.controls.sticks:
        columns.setdefault("climb", step.sticks[:, CLIMB] * limits.max_climb)
    if isinstance(pilot, QPilot):
        values = pilot.action_values
        columns |= {"q_mean": values.mean(axis=1), "q_variance": values.var(axis=1)}
    columns["end"] = step.end.astype(np.int8)  # an index into ENDINGS
    rows = np.empty(len(step.end), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        rows[name] = values
    return rows
