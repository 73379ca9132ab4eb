"""How often a pilot at full stick, who goes wherever it likes, hits something behind the filter.

    python benchmarks/random_pilot.py exact|stereo [--flights 10000] [--seed 0] [--sideways]

Each flight lasts 60 s. The pilot picks a new way every 1 to 3 s, up and down too, and turns to face
it. With `--sideways` it turns at random instead, and so mostly flies where it does not look. At the
level's edge it turns back. Flights come in batches, each with a radius of 0.1 to 0.6 m and a top
height of 3 to 10 m. With `exact` depth, the batches take every preset and both mounts in turn. With
`stereo` they fly by the field rules. Only the ground and what stands still count as hit.
"""

import argparse
import itertools
from typing import NamedTuple

import numpy as np

from tracking.config.merge import configure
from tracking.control.stack import Stack
from tracking.worlds import open_world
from unreal_blocks.bodies import distance_to, layout_of
from unreal_blocks.levels import draw_scene
from unreal_blocks.vehicle import PRESETS

LEVELS = [
    *("jog", "hide", "park", "indoor", "team"),
    *("corridors", "forest", "pacing"),
    *("hills", "terraces", "woods", "market"),
]
SECONDS, EDGE = 60, 20.0  # of a flight; m from the origin, north or east
BOLTED = {"width": 112, "height": 64, "pitch": -10, "offset": 0.2, "bolted": True}
TOUCHING = 0.02  # m, within which a drone that has collided touches a thing


class Hit(NamedTuple):
    level: str
    index: int  # of the scene
    seconds: float
    position: np.ndarray  # (3,) m, world
    velocity: np.ndarray


def fly(
    settings: list, scenes: list, seed, is_filtered=True, sideways=False
) -> tuple[list[Hit], np.ndarray]:
    """The flights that hit, and each one's mean speed in m/s."""
    config = configure([*settings, {"control.safety_filter": is_filtered}])
    size, step_seconds, random = (
        len(scenes),
        config.control.step_seconds,
        np.random.default_rng(seed),
    )
    placement = config.task_class.placement(config)
    drawn = [draw_scene(level, "test", 0, index, placement) for level, index in scenes]
    world = open_world(config, size)
    world.reset(range(size), drawn, random.integers(2**31, size=size).tolist())
    stack = Stack(config, config.task_class.controls, True, size)
    hits, flown = {}, np.zeros(size)
    ways, climbs, turns, changes = np.zeros((4, size))  # rad; two sticks; s at which it picks again
    for step in range(round(SECONDS / step_seconds) + 1):
        frames, truth = world.sense()
        drone, now = frames.drone, step * step_seconds
        for member in set(np.flatnonzero(truth.collided).tolist()) - set(hits):
            position = drone.position[member]
            if touches_what_stands(drawn[member], position, config.vehicle.radius):
                hits[member] = Hit(*scenes[member], now, position, drone.velocity[member])
        stack.observe(frames, np.full(size, step == 0), truth.target_box * (step == 0))

        due = now >= changes
        ways[due] = random.uniform(-np.pi, np.pi, due.sum())
        climbs[due] = random.uniform(-1, 1, due.sum())
        changes[due] = now + random.uniform(1, 3, due.sum())
        if sideways:
            turns[due] = random.uniform(-1, 1, due.sum())
        outside = abs(drone.position[:, :2]).max(axis=1) > EDGE
        ways[outside] = np.arctan2(-drone.position[outside, 1], -drone.position[outside, 0])
        bearing = np.angle(np.exp(1j * (ways - drone.yaw)))
        turn = turns if sideways else 2 * bearing
        sticks = np.column_stack([np.cos(bearing), np.sin(bearing), turn, climbs])
        world.step(stack.decide(sticks).command)
        flown += np.hypot(*drone.velocity[:, :2].T) * step_seconds
    return list(hits.values()), flown / SECONDS


def touches_what_stands(scene, position: np.ndarray, radius: float) -> bool:
    bodies = layout_of(scene).bodies[len(scene.people) :]
    gaps = [distance_to(body, tuple(position)) for body in bodies if not body["speed"]]
    return min([-position[2], *gaps]) < radius + TOUCHING


def batches(depth: str, flights: int, size: int, seed: int):
    """Each one's settings and scenes."""
    random, kinds = np.random.default_rng(seed), itertools.cycle(itertools.product(PRESETS, (0, 1)))
    for first in range(0, flights, size):
        radius, top = random.uniform(0.1, 0.6), random.uniform(3, 10)
        changes = {"vehicle": {"radius": round(radius, 2)}, "control.height": [1, round(top, 1)]}
        if depth == "exact":
            changes["vehicle"]["preset"], is_bolted = next(kinds)
            changes |= {"camera": BOLTED} if is_bolted else {}
        numbers = range(first, min(first + size, flights))
        scenes = [(LEVELS[it % len(LEVELS)], seed * 100_000 + it // len(LEVELS)) for it in numbers]
        yield ["wild" if depth == "exact" else "field", changes], scenes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("depth", choices=["exact", "stereo"])
    parser.add_argument("--flights", type=int, default=10_000)
    parser.add_argument("--batch", type=int, default=48)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sideways", action="store_true")
    options = parser.parse_args()
    count, speeds = 0, []
    for number, (settings, scenes) in enumerate(
        batches(options.depth, options.flights, options.batch, options.seed)
    ):
        hits, speed = fly(settings, scenes, [options.seed, number], sideways=options.sideways)
        count += len(hits)
        speeds += speed.tolist()
        for hit in hits:
            print(f"{hit.level} {hit.index} after {hit.seconds} s, with {settings[1]}", flush=True)
    print(f"{count} of {len(speeds):,} flights hit. They averaged {np.mean(speeds):.2f} m/s.")
