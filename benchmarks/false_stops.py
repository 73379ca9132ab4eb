"""How often does `Follower` stop on input that has nothing wrong with it?

    python benchmarks/false_stops.py [--flights 1000]

Each row flies test scenes of seed 0 for 125 s, shared evenly among the levels and the vehicles.
A collision ends a flight. Classic levels go by the classic rules, and wild ones by the wild.
"""

import argparse
import itertools
import logging
from collections import Counter

import numpy as np

import tracking
from tracking.envs.scenes import evaluation_scene
from tracking.worlds import open_world
from unreal_blocks.world import Command

LEVELS = {
    "classic": ("open", "blocks", "clutter", "dense", "crowd"),
    "wild": ("jog", "hide", "park", "indoor", "team"),
}
VEHICLES = "airsim", "px4", "arducopter"
SECONDS = 125


def by_step(follower, frames, step, rate):
    return {name: it[0] for name, it in frames.arrays().items()}


def by_add_pose(follower, frames, step, rate):
    drone = frames.drone
    if step % (rate // 4) == 0:
        follower.add_pose(step / rate, drone.position[0], drone.velocity[0], (0, 0, drone.yaw[0]))
    return {"depth": frames.depth[0], "people": frames.people[0], "taken": step / rate}


ROWS = {  # how the input is given, calls a second, noise, and the share of the flights
    "The pose in `step`, 4 calls a second": (by_step, 4, False, 1.0),
    "The same, with `--noisy` sensors": (by_step, 4, True, 0.3),
    "`add_pose` at 4 Hz, 12 calls a second": (by_add_pose, 12, False, 0.15),
}


def fly(config, number, arguments, rate):
    """The causes of its stops, and whether it collided."""
    world, camera = open_world(config, 1), config.camera
    world.reset([0], [evaluation_scene(config, number)], [number])
    follower = tracking.Follower(
        "pretrained",
        world.sense()[1].target_box[0],
        mount=tracking.Mount(position=(camera.offset, 0, 0), pitch=camera.pitch, level=True),
        depth_range=config.sensor.depth_range or None,
        vehicle=config.vehicle.preset,
        max_speed=config.control.max_speed,
        heights=config.control.height,
    )
    causes = set()
    for step in range(SECONDS * rate):
        frames, truth = world.sense(colour=True)
        if truth.collided[0]:
            return causes, True
        command = follower.step(**arguments(follower, frames, step, rate), colour=frames.colour[0])
        if follower.status.startswith("stopped"):
            causes.add(follower.status.split(".")[0])
        world.step(Command(np.array([command[:3]]), np.array(command[3:])))
    return causes, False


def flights(count, noisy, rate):
    kinds = [
        (rules, it, vehicle) for rules in LEVELS for it in LEVELS[rules] for vehicle in VEHICLES
    ]
    for number, (rules, level, vehicle) in zip(range(count), itertools.cycle(kinds)):
        changes = {"vehicle": vehicle, "control.step_seconds": 1 / rate}
        yield number, tracking.configure([rules, changes], test_level=level, noisy=noisy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=1000)
    total = parser.parse_args().flights
    logging.disable()
    print("| Input | Flights | With a stop | With a collision |\n|---|---|---|---|")
    for name, (arguments, rate, noisy, share) in ROWS.items():
        stops, stopped, collided, count = Counter(), 0, 0, round(share * total)
        for number, config in flights(count, noisy, rate):
            causes, has_collided = fly(config, number, arguments, rate)
            stops.update(f"{it} ({config.test_levels[0]} {number})" for it in causes)
            stopped, collided = stopped + bool(causes), collided + has_collided
        print(f"| {name} | {count:,} | {stopped} | {collided} |", *stops, sep="\n", flush=True)
