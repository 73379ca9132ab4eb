"""`Follower` in closed loop, with the simulator as its drone."""

import math
from types import SimpleNamespace
from unittest import mock

import numpy as np
from helpers import command
from scipy.spatial.transform import Rotation

import tracking
from tracking.config.merge import configure
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Person

CAMERA = Camera(96, 72)
MOUNT = {"position": (CAMERA.offset, 0, 0), "pitch": CAMERA.pitch}
POSE = ["position", "velocity", "yaw", "yaw_rate", "camera_position", "camera_rotation"]
IMAGES = ["depth", "people", "colour"]
WALKER = Person(((4, 0), (60, 0)), 1.5, True)
RUNNER = Person(((4, 0), (8, 0), (300, 0)), target=True, times=(0, 3, 68))  # 4.5 m/s


def sense(world, camera, tilt):
    """The frames of a camera that is bolted to a drone with this roll and pitch."""

    def bolted(position, yaw, *_):
        body = Rotation.from_euler("xyz", (*tilt, yaw[0]))
        axes = body * Rotation.from_euler("y", camera.pitch, degrees=True)
        return position + body.apply((camera.offset, 0, 0)), axes.as_matrix()[None]

    if not any(tilt):
        return world.sense(colour=True)
    with mock.patch("unreal_blocks.builtin.world.camera_pose", bolted):
        return world.sense(colour=True)


def fly(
    change=lambda given, t: {},
    scene=None,
    seconds=12,
    rate=4,
    camera=CAMERA,
    flown="airsim",
    tilt=lambda t: (0, 0),
    **options,
):
    """`change` gets the true arguments of `step`, and gives those that are to differ."""
    world = BuiltinWorld(1, camera, 1 / rate, vehicle=configure({"vehicle": flown}).vehicle.model)
    world.reset([0], [scene or draw_scene("clutter", index=1)], [0])
    follower = tracking.Follower("pretrained", world.sense()[1].target_box[0], **options)
    flight = SimpleNamespace(collided=False, statuses=[], commands=[], positions=[], gaps=[])
    for step in range(round(seconds * rate)):
        frames, truth = sense(world, camera, tilt(step / rate))
        given = {name: it[0] for name, it in vars(frames.drone).items()}
        given |= {name: getattr(frames, name)[0] for name in IMAGES}
        given |= {"camera_position": frames.position[0], "camera_rotation": frames.rotation[0]}
        seen = SimpleNamespace(**given, box=truth.target_box.astype(float), follower=follower)
        flight.commands.append(follower.step(**given | change(seen, step / rate)))
        world.step(command(*flight.commands[-1]))
        flight.collided |= truth.collided[0]
        flight.statuses.append(follower.status)
        flight.positions.append(seen.position)
        flight.gaps.append(math.dist(truth.people[0, 0, :2], seen.position[:2]))
    flight.speed = math.hypot(*seen.velocity)
    flight.heights = -np.array(flight.positions)[:, 2]
    flight.stops = sum(it.startswith("stopped") for it in flight.statuses)
    return flight


def moved(seen, change):
    return {"position": change(seen.position), "camera_position": change(seen.camera_position)}


def boxes(found):
    return {"people": None, "boxes": found}


def after(start, change):
    return lambda it, t: change(it) if t >= start else {}


def frozen(keys, start=6):
    kept = {}

    def change(it, t):
        if t <= start:
            kept.update({key: t if key == "time" else getattr(it, key) for key in keys})
        return kept

    return change


def rays(seen):
    """(H, W, 3) in the world, each 1 m long along the optical axis of a camera 90 degrees wide."""
    height, width = seen.depth.shape
    down, right = np.mgrid[:height, :width] + 0.5
    own = np.stack([np.ones_like(down), 2 * right / width - 1, (2 * down - height) / width], -1)
    return own @ seen.camera_rotation.T
