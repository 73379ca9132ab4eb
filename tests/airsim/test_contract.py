"""What every `World` promises. It runs on every backend, and on worlds broken on purpose."""

import contextlib
import dataclasses

import numpy as np
import pytest
from helpers import box, command, scene_of, standing
from simulators import Simulator, world_in

from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.gazebo.settings import GazeboSettings
from unreal_blocks.gazebo.world import GazeboWorld
from unreal_blocks.scene import Person
from unreal_blocks.world import Command


def begin(world, scene):
    world.reset([0], [scene], [0])
    return world.sense()


def fly(world, steps, **order):
    for _ in range(steps):
        world.step(command(**order))
        sensed = world.sense()
    return sensed


def starts_at_rest_where_the_scene_says(world):
    begin(world, scene_of(standing(4, 0)))
    fly(world, 4, north=-3, yaw_rate=1)
    drone = begin(world, scene_of(standing(9, 9), at=(5, -2), heading=120))[0].drone

    assert drone.position[0] == pytest.approx([5, -2, -3], abs=0.03)
    assert drone.yaw[0] == pytest.approx(np.radians(120), abs=0.01)
    assert abs(np.append(drone.velocity, drone.yaw_rate)).max() < 0.03


def flies_in_world_axes(world):
    begin(world, scene_of(standing(-9, -9), heading=70))
    drone = fly(world, 16, north=1, east=2, down=-0.5)[0].drone

    assert drone.velocity[0] == pytest.approx([1, 2, -0.5], abs=0.1)
    assert drone.position[0, :2] == pytest.approx([3.1, 6.2], abs=0.2)  # 4 s less a lag of 0.9 s


def turns_in_radians_toward_east(world):
    begin(world, scene_of(standing(4, 0)))
    drone = fly(world, 8, yaw_rate=0.5)[0].drone

    assert drone.yaw_rate[0] == pytest.approx(0.5, abs=0.02)
    assert drone.yaw[0] == pytest.approx(0.5 * (2 - 0.28), abs=0.03)


def shows_the_present_from_a_level_camera(world):
    begin(world, scene_of(standing(4, 3), box(10.5, 0, 1, 30, 20)))
    frames, _ = fly(world, 2, north=3)  # It is tilting hard.
    ray = frames.rotation[0] @ (1, 0.5 / 42, -21.5 / 42)

    assert frames.rotation[0, :, 0] == pytest.approx([0.9397, 0, 0.3420], abs=0.002)
    assert frames.position[0] == pytest.approx(frames.drone.position[0] + (0.46, 0, 0), abs=0.01)
    assert frames.position[0, 0] + frames.depth[0, 20, 42] * ray[0] == pytest.approx(10, abs=0.03)


def walkers_keep_time_and_only_the_target_counts(world):
    target = Person(((6, 0), (6, 9)), speed=2, target=True)
    begin(world, scene_of(standing(5, -2, target=False), target))
    frames, truth = fly(world, 4)
    left, top, right, bottom = truth.target_box[0]

    assert truth.people[0] == pytest.approx(np.array([[6, 2], [5, -2]]))
    assert (left + right) / 2 == pytest.approx(42 + 42 * 2 / 5.9, abs=2)
    assert frames.people[0, top:bottom, left:right].sum() == truth.target_pixels[0] > 20
    assert frames.people[0, :, :42].any()


def reports_a_collision_and_forgets_it_on_reset(world):
    scene = scene_of(standing(-9, 0), box(2, 0, 1, 9))
    begin(world, scene)
    assert not fly(world, 2, north=3)[1].collided[0]
    assert fly(world, 4, north=3)[1].collided[0]

    assert not begin(world, scene)[1].collided[0]
    assert not fly(world, 1)[1].collided[0]


CONTRACT = [
    starts_at_rest_where_the_scene_says,
    flies_in_world_axes,
    turns_in_radians_toward_east,
    shows_the_present_from_a_level_camera,
    walkers_keep_time_and_only_the_target_counts,
    reports_a_collision_and_forgets_it_on_reset,
]


@pytest.fixture(scope="module", params=["builtin", "airsim", "gazebo"])
def world(request):
    if request.param == "builtin":
        yield BuiltinWorld(1, Camera(), 0.25)
        return
    if request.param == "gazebo":
        settings = GazeboSettings(request.getfixturevalue("gazebo"))
        with contextlib.closing(GazeboWorld(1, settings, Camera(), 0.25)) as world:
            yield world
        return
    level = scene_of(box(20, -5, 10, 10, 12), at=(7, -4), heading=45)  # in the way, as in Blocks
    with world_in(Simulator(level)) as world:
        yield world


@pytest.mark.parametrize("promise", CONTRACT)
def test_every_backend_keeps_the_contract(world, promise):
    promise(world)


class Broken:
    def __init__(self, world):
        self.reset, self._world = world.reset, world

    def step(self, order):
        self._world.step(order)

    def sense(self):
        return self._world.sense()


class StaleFrame(Broken):
    _last = None

    def sense(self):
        frames, truth = self._world.sense()
        old, self._last = self._last or frames, frames
        return dataclasses.replace(frames, depth=old.depth, people=old.people), truth


class FlippedAxis(Broken):
    def step(self, order):
        self._world.step(Command(order.velocity * (1, -1, 1), order.yaw_rate))


class YawRateInRadians(Broken):
    """AirSim wants degrees, and would take 0.5 rad/s for 0.5 degrees/s."""

    def step(self, order):
        self._world.step(Command(order.velocity, np.radians(order.yaw_rate)))


@pytest.mark.parametrize(
    ("fault", "caught_by"),
    [
        (StaleFrame, shows_the_present_from_a_level_camera),
        (FlippedAxis, flies_in_world_axes),
        (YawRateInRadians, turns_in_radians_toward_east),
    ],
)
def test_the_contract_catches_a_broken_backend(world, fault, caught_by):
    with pytest.raises(AssertionError):
        caught_by(fault(world))
