"""Fly `Follower` for long on true, recorded and random input, with every kernel's bounds checked.

    NUMBA_BOUNDSCHECK=1 python benchmarks/soak.py [--calls 200000] [--seed 0] [RECORDING.npz ...]

A recording has `depth` (N, H, W) in millimetres, `focal` in pixels, and the camera's `eye` (N, 3)
and `axes` (N, 3, 3). Any error inside the follower ends the run.
"""

import argparse
import itertools
import logging
import math
from pathlib import Path

import numpy as np

import tracking
from tracking.config.merge import configure
from tracking.deploy.flight import DEFECT
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.levels import draw_scene
from unreal_blocks.world import Command

SIZES = (8, 8), (9, 13), (85, 61), (112, 64), (15, 120), (211, 9), (301, 170)  # pixels
LEVELS = "crowd", "indoor", "hills", "woods", "terraces"
CALLS = 100  # of one flight


def spoiled(given: dict, random: np.random.Generator) -> dict:
    """Input that is well formed, and so reaches the kernels, but shows no world."""
    depth, kind = given["depth"].copy(), random.integers(6)
    chance, size = random.random(depth.shape), np.array(depth.shape[::-1])
    if kind == 0:
        depth = (chance * random.choice([1, 5, 30]) + 0.7).astype(np.float32)
    if kind == 1:
        depth[chance < 0.3] = random.choice([0, np.nan, np.inf, 1e-6, 1e30])
    changes = {"depth": depth}
    if kind == 2:
        changes["people"] = chance < 0.7 * random.random()
    if kind == 3:
        corners = np.sort((1.2 * random.random((random.integers(80), 2, 2)) - 0.1) * size, axis=1)
        changes |= {"people": None, "boxes": corners.reshape(-1, 4)}
    if kind == 4:
        changes["people"] = random.integers(0, 40, depth.shape) * (chance < 0.5)
    if random.random() < 0.3:
        changes["colour"] = random.integers(0, 255, (*random.integers(1, 90, 2), 3), np.uint8)
    return given | changes


def step(follower: tracking.Follower, given: dict, first_box) -> tuple:
    """It starts again whenever it has given up, so that most calls reach perception."""
    if not follower.has_target or "reset" in follower.status:
        follower.reset(first_box)
    command = follower.step(**given)
    if DEFECT in follower.status:
        raise SystemExit("The follower failed.")
    return command


def simulated(number: int, random: np.random.Generator) -> int:
    """One flight. Returns how many calls it made."""
    width, height = SIZES[number % len(SIZES)]
    preset, depth_range = random.choice(["airsim", "px4", "arducopter"]), random.choice([10, 1000])
    options = {"vehicle": str(preset), "depth_range": depth_range, "max_speed": 6}
    follower = tracking.Follower("pretrained", heights=(1, 4.5), **options)
    vehicle = configure({"vehicle": str(preset)}).vehicle.model
    world = BuiltinWorld(1, Camera(width, height, pitch=-2, bolted=True), 0.25, vehicle=vehicle)
    world.reset([0], [draw_scene(random.choice(LEVELS), index=number)], [number])
    for _ in range(CALLS):
        frames, truth = world.sense(colour=True)
        given = {name: it[0] for name, it in frames.arrays().items()} | {"colour": frames.colour[0]}
        given["depth"] *= given["depth"] < depth_range
        box = truth.target_box[0] if truth.target_box.any() else (1, 1, width - 1, height - 1)
        *velocity, yaw_rate = step(follower, spoiled(given, random) if number % 2 else given, box)
        world.step(Command(np.array([velocity]), np.array([yaw_rate])))
    return CALLS


def recorded(file: Path, random: np.random.Generator) -> int:
    recording = dict(np.load(file))
    height, width = recording["depth"].shape[1:]
    fov = math.degrees(2 * math.atan(width / 2 / recording["focal"]))
    follower = tracking.Follower("pretrained", fov=fov, depth_range=8, heights=(1, 4.5))
    velocities = np.gradient(recording["eye"], follower.step_seconds, axis=0)
    yaws = np.unwrap(np.arctan2(recording["axes"][:, 1, 0], recording["axes"][:, 0, 0]))
    yaw_rates = np.gradient(yaws, follower.step_seconds)
    for index, (depth, eye) in enumerate(zip(recording["depth"], recording["eye"], strict=True)):
        left, top = random.integers(width // 2), random.integers(height // 2)
        box = left, top, left + width // 4, top + height // 2
        given = {"depth": depth, "boxes": [box], "position": eye, "velocity": velocities[index]}
        given |= {"camera_position": eye, "camera_rotation": recording["axes"][index]}
        step(follower, given | {"yaw": yaws[index], "yaw_rate": yaw_rates[index]}, box)
    return len(yaws)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", type=Path)
    parser.add_argument("--calls", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # An error's traceback still shows.
    random, calls = np.random.default_rng(options.seed), 0
    for number in itertools.count():
        if calls >= options.calls:
            break
        calls += simulated(number, random)
        if number % 20 == 0:
            calls += sum(recorded(file, random) for file in options.recordings)
    print(f"No fault in {calls:,} calls.")
