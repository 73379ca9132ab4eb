import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tracking.config.merge import configure
from tracking.control.stack import Stack
from tracking.envs.loop import TaskLoop
from tracking.worlds import open_world
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.scene import Drone, Obstacle, Person, Scene
from unreal_blocks.world import Command

OFFICIAL = Path(__file__).parents[1] / ".venv-airsim" / "bin" / "python"
needs_official_client = pytest.mark.skipif(
    not OFFICIAL.exists(), reason="`make test-airsim-client` installs the client."
)

DATA = Path(__file__).parent / "data"
RECORDING = np.genfromtxt(
    DATA / "step_response.csv",
    delimiter=",",
    names=True,
    dtype=None,
    encoding="utf-8",
)

SCENE_FILE = """format = 1

[drone]
position = [0, 0]

[[person]]
target = true
speed = 1.4
route = [[4, 0], [12, 0], [12, 8]]

[[obstacle]]
shape = "box"
position = [8, 3]
size = [6, 0.4, 3]
heading = 30
"""


def contents(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def standing(x, y, target=True):
    return Person(((x, y),), target=target)


def box(x, y, length, width, height=6, **more):
    return Obstacle("box", (length, width, height), (x, y), **more)


def scene_of(*things, at=(0, 0), heading=0, height=3, goal=None):
    people = tuple(thing for thing in things if isinstance(thing, Person))
    obstacles = tuple(thing for thing in things if isinstance(thing, Obstacle))
    return Scene(Drone(at, heading, height), people, obstacles, goal)


def world_of(*scenes, camera=None, step_seconds=0.25, seeds=None):
    world = BuiltinWorld(len(scenes), camera or Camera(), step_seconds)
    world.reset(range(len(scenes)), scenes, seeds or [0] * len(scenes))
    return world


def stack_of(config, batch_size=1):
    return Stack(config, config.task_class.controls, config.task_class.follows, batch_size)


def command(north=0.0, east=0.0, down=0.0, yaw_rate=0.0):
    return Command(np.array([[north, east, down]]), np.array([yaw_rate]))


def task_of(*scenes, stagger=False, privileged=False, **settings):
    """The loop in which each member flies its own scene again and again."""
    config = configure(settings)
    world = open_world(config, len(scenes))
    return TaskLoop(
        config, world, lambda member: (scenes[member], 0), stagger=stagger, privileged=privileged
    )


TINY = """
scenes = {training = 8, validation = 4}
follow = {steps = 20}
training = {epochs = 3, epoch_steps = 1024, batch_size = 32}
dqn = {warm_up = 100, minibatch = 32}
sac = {warm_up = 100, minibatch = 32}
"""


def python(*arguments, **options):
    # Without the variables that importing the package has set in this process.
    clean = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=clean, **options
    )
