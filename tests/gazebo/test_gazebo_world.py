"""What is staged in Gazebo, and how its drone flies, against geometry and the vehicle's numbers."""

import contextlib
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import box, command, scene_of, standing

import tracking
from unreal_blocks.bodies import PERSON, distance_to, layout_of
from unreal_blocks.camera import Camera
from unreal_blocks.gazebo.sdf.stage import Stage
from unreal_blocks.gazebo.settings import GazeboSettings
from unreal_blocks.gazebo.world import GazeboWorld
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Obstacle, Person
from unreal_blocks.vehicle import AIRSIM, ARDUCOPTER, PRESETS, VehicleSettings
from unreal_blocks.world import Command

PX4 = VehicleSettings(**PRESETS["px4"]).model
BOLTED = Camera(112, 64, pitch=-10, offset=0.2, bolted=True)


@pytest.fixture(scope="module")
def world(gazebo):
    """A PX4 with its camera bolted on, at steps that are no multiple of the usual tick."""
    with contextlib.closing(GazeboWorld(1, GazeboSettings(gazebo), BOLTED, 0.125, 1, PX4)) as it:
        yield it


def fly(world, scene, seconds, **order):
    world.reset([0], [scene], [0])
    sensed = []
    for _ in range(round(seconds * 8)):
        world.step(command(**order))
        sensed.append(world.sense(colour=True))
    return sensed


def points_of(frames):
    """(H, W, 3) m, world."""
    rows, columns = np.indices(frames.depth[0].shape) + 0.5
    right, down = (columns - 56) / BOLTED.focal, (rows - 32) / BOLTED.focal
    rays = np.stack([np.ones_like(right), right, down], axis=-1) @ frames.rotation[0].T
    return frames.position[0] + frames.depth[0, ..., None] * rays


SHAPES = [
    Obstacle("box", (3, 1, 2), (7, -3), heading=30),
    Obstacle("ramp", (4, 2, 2), (7, 2), heading=-50, walkable=True),
    Obstacle("cone", (4, 4, 3), (10, 6)),
    Obstacle("cylinder", (1, 1, 5), (9, -6)),
    Obstacle("sphere", (2, 2, 2), (9, 0), elevation=2),
    Obstacle("box", (1, 1, 4), route=((6, -6), (6, 0)), speed=2),
]


def test_a_tilted_camera_sees_every_shape_where_the_scene_has_it(world):
    scene = scene_of(*SHAPES)
    frames, truth = fly(world, scene, 0.5, north=1, east=3)[-1]
    bodies = layout_of(scene).bodies_at(0.5)
    points = points_of(frames)[frames.depth[0] < 15]
    gaps = np.array([[distance_to(it, tuple(point)) for it in bodies] for point in points])
    above_ground = points[:, 2] < -0.02

    assert np.degrees(truth.tilt[0, 0]) > 15
    assert points[:, 2].max() < 0.01
    assert gaps[above_ground].min(axis=1).max() < 0.02
    assert np.bincount(gaps[above_ground].argmin(axis=1), minlength=len(SHAPES)).min() > 20


def test_people_stand_on_a_ramp_in_their_clothes_and_a_visitor_comes_on_time(world):
    ramp = Obstacle("ramp", (8, 4, 2), (6, 0), walkable=True)
    target = Person(((6, 0),), target=True, shirt="#e02020", trousers="#2020e0")
    visitor = Person(((7, 4), (7, 5)), times=(0.3, 9))
    (early, before), *_, (frames, truth) = fly(world, scene_of(ramp, target, visitor), 0.5)
    left, top, right, bottom = truth.target_box[0]
    heights = -points_of(frames)[..., 2] - 1  # The ramp is 1 m high under the target.
    own = frames.people[0] & (np.arange(112) < right)
    shirt, trousers = (
        np.median(frames.colour[0, own & (abs(heights - it) < 0.2)], axis=0) for it in (1.2, 0.5)
    )

    assert truth.people_ground[0] == pytest.approx([1, 0])
    assert [heights[own].min(), heights[own].max()] == pytest.approx([0, 1.75], abs=0.15)
    assert shirt[0] > 2 * shirt[1:].max()
    assert trousers[2] > 2 * trousers[:2].max()
    assert np.isnan(before.people[0, 1]).all()
    assert early.people.sum() == before.target_pixels[0] < frames.people.sum()
    assert own[top:bottom, left:right].sum() == truth.target_pixels[0]


@pytest.mark.parametrize(
    ("thing", "seconds"),
    [
        (Obstacle("box", (1, 1, 6), route=((0, 5), (0, -9)), speed=4), 1.0),
        (Person(((0, 4.77), (0, -9)), 4), 1.0),
    ],
    ids=["an obstacle", "a person"],
)
def test_what_moves_touches_a_hovering_drone_on_time(world, thing, seconds):
    touched = [truth.collided[0] for _, truth in fly(world, scene_of(thing, height=1.2), 1.25)]

    assert touched.index(True) + 1 in (8 * seconds, 8 * seconds + 1)


def test_the_drone_touches_a_ramp_at_its_slope_and_not_at_its_box(world):
    ramp = Obstacle("ramp", (8, 4, 4), (5, 0))
    flown = fly(world, scene_of(ramp, height=2), 3, north=2)
    first = next(frames for frames, truth in flown if truth.collided[0])

    # The slope is 2 m high at 5 m, and a ball of 0.5 m meets it 0.5 / sin(26.6 degrees) earlier.
    assert first.drone.position[0, 0] == pytest.approx(5 - 1.12, abs=0.25)


def test_it_answers_as_its_vehicle_says_and_leans_into_its_rotors_drag(world):
    flown = fly(world, scene_of(standing(-9, 0)), 4, north=4)
    drone, truth = flown[-1][0].drone, flown[-1][1]

    assert drone.velocity[0] == pytest.approx([4, 0, 0], abs=0.15)
    assert drone.position[0, 0] == pytest.approx(4 * (4 - 1 / 1.8), abs=0.5)
    assert -truth.tilt[0, 1] == pytest.approx(np.arctan(0.35 * 4 / 9.81), abs=0.01)
    assert max(abs(frames.drone.position[0, 2] + 3) for frames, _ in flown) < 0.3


def test_it_keeps_its_limit_on_acceleration_in_every_direction_and_its_height(gazebo):
    settings, scene = GazeboSettings(gazebo), scene_of(standing(-9, 0))
    with contextlib.closing(GazeboWorld(1, settings, BOLTED, 0.125, 1, ARDUCOPTER)) as world:
        for north, east in (6, 0), (4.24, 4.24):
            drones = [it.drone for it, _ in fly(world, scene, 4, north=north, east=east)]
            speeds = [np.hypot(*it.velocity[0, :2]) for it in drones]

            # Its lean trails the rotors' growing drag, 0.35 for each m/s, by its lag of 0.2 s.
            assert speeds[13] - speeds[5] == pytest.approx(2.5 / (1 + 0.35 * 0.2), abs=0.08)
            assert drones[-1].position[0, 2] == pytest.approx(-3, abs=0.15)


def test_two_worlds_fly_apart_and_repeat_each_other(gazebo):
    scene, other = scene_of(standing(5, 1), box(8, 0, 1, 4)), scene_of(standing(9, 0))
    order = Command(np.array([[2.0, 1, 0]] * 2), np.array([0.5] * 2))
    with contextlib.closing(GazeboWorld(2, GazeboSettings(gazebo), Camera(), 0.25)) as world:
        world.reset([0, 1], [scene, other], [0, 0])
        for _ in range(3):
            world.step(order)
        first = world.sense()[0]
        world.reset([1], [scene], [0])
        for _ in range(3):
            world.step(order)
        second = world.sense()[0]

    assert np.array_equal(first.depth[0], second.depth[1])
    assert second.drone.position[0, 0] > first.drone.position[0, 0] + 0.5


def test_pretrained_follows_a_jogger_about_as_well_as_in_the_built_in_world(gazebo):
    test = {"level": "jog", "episodes": 2, "steps": 80}
    theirs = tracking.evaluate("pretrained", gazebo=gazebo, **test).summary
    ours = tracking.evaluate("pretrained", **test).summary

    assert (theirs["backend"], theirs["success"]) == ("gazebo", 1)
    assert theirs["reward_percent"] == pytest.approx(ours["reward_percent"], abs=5)


@pytest.mark.parametrize("level", ["market", "terraces", "team"])
def test_every_body_of_a_level_is_in_the_sdf(level):
    scene = draw_scene(level)
    text = Stage(Camera(), 1, AIRSIM, "real", 250).files(scene, 0)["world.sdf"]
    world = ElementTree.fromstring(text.replace("gz:", ""))[0]
    bodies = layout_of(scene).bodies

    assert len(world.findall("model/link/collision")) == len(bodies) + 2  # the ground and the drone
    assert len(world.findall("model/plugin/label")) == (bodies["kind"] == PERSON).sum()
