"""Uneven ground: its height, who stands on it, what hits it, and a camera that tilts."""

import itertools
import math

import numpy as np
import pytest
from helpers import box, command, scene_of, standing, world_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tracking.config.merge import configure
from unreal_blocks.bodies import distance_to, ground_of, layout_of
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.scene import Obstacle, Person


def ground(shape, size, position, **more):
    return Obstacle(shape, size, position, walkable=True, **more)


HILL = ground("cone", (40, 40, 5), (20, 0))
RAMP = ground("ramp", (8, 4, 2), (0, 10), heading=90)  # It rises toward the east.


@pytest.mark.parametrize(
    ("place", "height"),
    [
        ((20, 0), 5),
        ((20, 12), 2),  # 8 m inside the rim, at 25%
        ((-1, 0), 0),
        ((-1, 7), 0.25),
        ((-1.9, 13), 1.75),
        ((-2.1, 13), 0),
        ((8, 0), 2.5),  # The plinth is higher than the hill there.
        ((11, 0), 2.75),  # and lower here
        ((-20, 0), 0),  # The shed is not walkable.
        ((-10, 0), 3.2),
    ],
)
def test_the_ground_is_the_top_of_the_highest_walkable_solid(place, height):
    plinth = ground("cylinder", (8, 8, 2.5), (8, 0))
    deck = ground("box", (2, 2, 0.2), (-10, 0), elevation=3)
    scene = scene_of(HILL, RAMP, plinth, deck, box(-20, 0, 4, 4))

    assert ground_of(scene, place) == pytest.approx(height)


def corners_of(it):
    """(N, 3) m, world. A ramp lacks the upper two at its back, and round shapes have many."""
    length, width, height = it.size
    if it.shape in ("box", "ramp"):
        unit = np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))
        unit = unit[(unit[:, 0] > 0) | (unit[:, 2] == 0)] if it.shape == "ramp" else unit
    else:
        rim = 0.5 * np.exp(1j * np.linspace(0, math.tau, 360, endpoint=False))
        unit = np.column_stack([rim.real, rim.imag, np.zeros(360)])
        unit = np.vstack([unit, unit * (it.shape == "cylinder") + (0, 0, 1)])
    turned = Rotation.from_euler("z", it.heading, degrees=True).apply(
        unit * (length, width, -height)
    )
    return turned + np.array([*it.position, -it.elevation])


def slow_distance(solid, point):
    """To the nearest mix of its corners."""
    corners = corners_of(solid) - point
    weights, _ = nnls(np.vstack([corners.T, np.full(len(corners), 1e4)]), [0, 0, 0, 1e4])
    return np.linalg.norm(weights @ corners)


def slow_top(solid, place):
    """Where a plumb line enters the hull of its corners."""
    faces = ConvexHull(corners_of(solid)).equations
    room = -(faces[:, :2] @ place + faces[:, 3])  # normal z * z <= room
    top = max((room / faces[:, 2].clip(max=-1e-12))[faces[:, 2] < -1e-9])
    return -top if (faces[:, 2] * top <= room + 1e-6).all() else 0.0


@st.composite
def solids(draw):
    shape = draw(st.sampled_from(["ramp", "ramp", "box", "cone", "cylinder"]))
    length, width, height = (draw(st.floats(0.2, 9)) for _ in range(3))
    size = length, width if shape in ("box", "ramp") else length, height
    heading, elevation = draw(st.floats(-180, 180)), draw(st.floats(0, 2))
    return ground(shape, size, (1, -2), heading=heading, elevation=elevation)


@given(solids(), st.integers(0, 99))
def test_distances_and_heights_agree_with_the_hull_of_the_corners(solid, seed):
    scene = scene_of(solid)
    for point in np.random.default_rng(seed).uniform((-4, -7, -9), (6, 3, 1), (8, 3)):
        found = distance_to(layout_of(scene).bodies[0], tuple(point))

        assert found == pytest.approx(slow_distance(solid, point), abs=2e-3)
        assert ground_of(scene, point[:2]) == pytest.approx(slow_top(solid, point[:2]), abs=5e-3)


@pytest.mark.parametrize("heading", [0, 40, 90, 180])
@pytest.mark.parametrize("shape", ["ramp", "cone"])
def test_a_level_flight_collides_where_the_slow_reference_says(shape, heading):
    solid = ground(shape, (12, 12, 4), (12, 1), heading=heading)
    vehicle = configure({"vehicle": "px4"}).vehicle.model
    world = BuiltinWorld(1, Camera(8, 8), 0.025, vehicle=vehicle)
    world.reset([0], [scene_of(solid, height=2)], [0])
    for _ in range(800):
        world.step(command(north=1))
        frames, truth = world.sense()
        if truth.collided[0]:
            break

    assert 0.5 - 0.03 < slow_distance(solid, frames.drone.position[0]) <= 0.501


def test_people_and_the_drone_start_on_the_ground_and_the_truth_tells_it():
    climber = Person(((4, 0), (20, 0)), 1.0, True)
    visitor = Person(((20, 8), (20, 9)), times=(1, 2))
    world = world_of(scene_of(HILL, climber, standing(20, -4, False), visitor, at=(2, 0)))
    frames, before = world.sense()
    for _ in range(8):
        world.step(command())
    _, later = world.sense()

    assert (frames.drone.position[0, 2], before.ground[0]) == pytest.approx((-3.5, 0.5))
    assert before.people_ground[0] == pytest.approx([1, 4, math.nan], nan_ok=True)
    assert later.people_ground[0] == pytest.approx([1.5, 4, 2.75])


@pytest.mark.parametrize(("rise", "hits"), [(0.5, False), (1.2, True)])
def test_a_person_on_a_step_can_reach_a_drone_that_is_over_heads(rise, hits):
    """They step up on to it and down again within one of the drone's steps."""
    ledge = ground("box", (0.5, 1, rise), (0, 0.6))
    world = world_of(scene_of(ledge, Person(((-1, 0.6), (9, 0.6)), 8.0, True)))
    world.step(command())

    assert world.sense()[1].collided[0] == hits


@pytest.mark.parametrize("heading", [0, 130])
def test_a_bolted_camera_leans_with_the_thrust(heading):
    camera = Camera(pitch=-10, offset=0.2, bolted=True)
    world = BuiltinWorld(1, camera, 0.025, vehicle=configure({"vehicle": "px4"}).vehicle.model)
    world.reset([0], [scene_of(heading=heading)], [0])
    velocities = []
    for _ in range(20):
        world.step(command(4, -3))
        frames, truth = world.sense()
        velocities.append(frames.drone.velocity[0, :2])
    push = (velocities[-1] - velocities[-2]) / 0.025 + 0.35 * velocities[-1]
    body = frames.rotation[0] @ Rotation.from_euler("y", 10, degrees=True).as_matrix()

    assert body[:2, 2] / body[2, 2] == pytest.approx(-push / 9.81, abs=1e-3)  # Down is opposite.
    assert Rotation.from_matrix(body).as_euler("xyz") == pytest.approx(
        [*truth.tilt[0], math.radians(heading)]
    )
    assert frames.position[0] == pytest.approx(frames.drone.position[0] + 0.2 * body[:, 0])
    assert math.hypot(*push) > 5


def test_a_level_camera_stays_level_while_the_drone_leans():
    world = world_of(scene_of())
    world.step(command(0, 3))
    frames, truth = world.sense()

    assert truth.tilt[0, 0] > 0.1  # right side down
    assert frames.rotation[0, 2] == pytest.approx([math.sin(math.radians(20)), 0, 0.9397], abs=1e-4)
