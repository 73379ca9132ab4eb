"""Count the frames in which something seems to move, in a recording where nothing does.

    python benchmarks/real_motion.py RECORDING.npz [--seconds 0.2]

`soak.py` states what a recording holds.
"""

import argparse
import math
from pathlib import Path

import numpy as np

import tracking
from tracking.control.stack import Stack
from unreal_blocks.camera import Camera
from unreal_blocks.world import DroneState, Frames

MOVING = 0.5  # m/s

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("recording", type=Path)
parser.add_argument("--seconds", type=float, default=0.2, help="between frames")
parser.add_argument("--depth-range", type=float, default=8.0, help="m")
options = parser.parse_args()

recording = dict(np.load(options.recording))
depths, eyes, axes = (
    recording["depth"].astype(np.float32) / 1e3,
    recording["eye"],
    recording["axes"],
)
height, width = depths.shape[1:]
camera = Camera(width, height, math.degrees(2 * math.atan(width / 2 / recording["focal"])))
yaws = np.unwrap(np.arctan2(axes[:, 1, 0], axes[:, 0, 0]))
velocities, yaw_rates = (np.gradient(it, options.seconds, axis=0) for it in (eyes, yaws))
config = tracking.load("pretrained").config
stack = Stack(config, config.task_class.controls, follows=True, batch_size=1)
with_obstacles = with_motion = 0
for index in range(len(depths)):
    now = slice(index, index + 1)
    drone = DroneState(eyes[now], velocities[now], yaws[now], yaw_rates[now])
    nobody = np.zeros_like(depths[now], bool)
    frames = Frames(
        camera, eyes[now], axes[now], drone, depths[now], nobody, depth_range=options.depth_range
    )
    stack.observe(frames, np.array([index == 0]), np.zeros((1, 4)), options.seconds)
    motion, movers = stack.perception.parts.motions[0], stack.perception.parts.movers[0]
    with_obstacles += motion["outline_count"] > 0
    with_motion += (abs(movers["velocity"][: motion["mover_count"]]) > MOVING).any()
print(f"Of {len(depths)} frames, {with_obstacles} have obstacles near the drone's height.")
print(f"In {with_motion}, something moves at over {MOVING} m/s.")
