"""Flying test episodes: a pilot drives the task, once through each scene."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tracking.pilots.pilot import Pilot
from tracking.settings import Config
from tracking.tasks.follow import FLYING, Follow, Step
from unreal_blocks.scene import Scene
from unreal_blocks.world import World

RECORD = np.dtype(  # one step of a flight, and one row of steps.csv
    [
        ("x", float),  # m, world
        ("y", float),
        ("height", float),
        ("heading", float),  # degrees from north toward east, 0 to 360
        ("target_x", float),
        ("target_y", float),
        ("visible", np.int8),
        ("reward", float),
        ("distance", float),  # m, horizontal, to the target
        ("bearing", float),  # degrees, positive to the right
        ("nearest_person", float),  # m, horizontal
        ("forward", float),  # m/s, as commanded
        ("right", float),
        ("yaw_rate", float),  # degrees/s, as commanded
        ("end", np.int8),  # index into ENDINGS
    ]
)


def episode_seed(config: Config, episode: int) -> int:
    return config.seed << 32 | episode


def fly(pilot: Pilot, task: Follow, seeds: Sequence[int]) -> Iterator[Step]:
    """The start, then every step until each member has ended an episode."""
    pilot.reset(seeds)
    yield (step := task.reset())
    flying = np.ones(len(seeds), bool)
    while flying.any():
        yield (step := task.step(pilot.act(step.observation)))
        flying &= step.end == FLYING


def fly_scenes(
    pilot: Pilot,
    config: Config,
    world: World,
    scenes: Sequence[Scene | None],
    report: Callable[[float], None] = lambda episodes_done: None,
) -> Iterator[tuple[int, np.ndarray]]:
    """Each scene's number and its flight, an array of RECORD, as soon as that has ended."""
    size = world.batch_size
    for start in range(0, len(scenes), size):
        # Spare members of the last batch fly its last scene again, unrecorded.
        numbers = [min(start + member, len(scenes) - 1) for member in range(size)]
        seeds = [episode_seed(config, number) for number in numbers]
        starts = [(scenes[number], seed) for number, seed in zip(numbers, seeds, strict=True)]
        rows = np.empty((config.follow.steps + 1, size), RECORD)
        flying = np.arange(size) < len(scenes) - start
        last = start + flying.sum()
        for age, step in enumerate(fly(pilot, Follow(config, world, starts.__getitem__), seeds)):
            rows[age] = record(step, config)
            for member in np.flatnonzero(flying & (step.end != FLYING)):
                flying[member] = False
                yield numbers[member], rows[1 : age + 1, member].copy()
            report(last - flying.sum() * (1 - age / config.follow.steps))


def record(step: Step, config: Config) -> np.ndarray:
    drone, people, limits = step.frames.drone, step.truth.people, config.control
    rows = np.empty(len(step.end), RECORD)
    rows["x"], rows["y"], rows["height"] = drone.position.T * [[1], [1], [-1]]
    rows["heading"] = np.degrees(drone.yaw) % 360
    rows["target_x"], rows["target_y"] = people[:, 0].T
    rows["visible"], rows["reward"], rows["end"] = step.visible, step.reward, step.end
    rows["distance"], rows["bearing"] = step.distance, np.degrees(step.bearing)
    gaps = np.linalg.norm(people - drone.position[:, None, :2], axis=2)
    rows["nearest_person"] = np.fmin.reduce(gaps, axis=1)
    rows["forward"], rows["right"] = step.sticks[:, :2].T * limits.max_speed
    rows["yaw_rate"] = step.sticks[:, 2] * limits.max_yaw_rate
    return rows
