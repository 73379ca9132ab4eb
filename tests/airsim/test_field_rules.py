"""A bolted camera and uneven ground in AirSim. The built-in world gives the right answers."""

import json
import math

import numpy as np
import pytest
from helpers import box, command, scene_of, standing, world_of
from simulators import Simulator, answering, evaluate, world_in

import tracking
from unreal_blocks.airsim import wire
from unreal_blocks.airsim.settings import AirSimError, settings_json
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Obstacle, Person, save_scene

BOLTED = Camera(112, 64, 90, -10, 0.2, bolted=True)
FIELD = ["field", {"vehicle": "airsim"}]
FIELD_SETTINGS = json.loads(settings_json(BOLTED))
SLOPE = Obstacle("ramp", (40, 30, 10), (10, 0), walkable=True)  # 25%, from x = -10


def slope_at(north):
    return (north + 10) / 4


@pytest.fixture(scope="module")
def world():
    with world_in(Simulator(settings=FIELD_SETTINGS), BOLTED) as world:
        yield world


def both(world, scene, steps=0, **order):
    """What AirSim and the built-in world sense after the same flight."""
    world.reset([0], [scene], [0])
    worlds = world, world_of(scene, camera=BOLTED)
    for it in worlds:
        for _ in range(steps):
            it.step(command(**order))
    return [it.sense() for it in worlds]


def share_that_differs(frames, right):
    near = np.minimum(frames.depth, right.depth) < 30
    return np.mean(abs(frames.depth - right.depth)[near] > 0.06 + 0.01 * right.depth[near])


def test_a_bolted_camera_leans_with_the_drone(world):
    scene = scene_of(standing(-9, 0), box(9, 6, 1, 30, 5), heading=30)
    (frames, truth), (right, _) = both(world, scene, 2, north=3, east=-2)

    assert abs(truth.tilt).min() > math.radians(5)
    assert frames.camera == BOLTED
    assert frames.rotation == pytest.approx(right.rotation, abs=0.005)
    assert frames.position == pytest.approx(right.position, abs=0.01)
    assert share_that_differs(frames, right) < 0.02


def test_a_camera_that_would_see_the_rotors_moves_to_the_nose_and_the_result_says_so():
    async def rotors(simulator, arguments, images):
        if -0.4 < simulator.rig.cameras["0"].pose.position.x_val < -0.05:  # behind its usual place
            images[0]["image_data_float"][20:24, :15] = 0.2
        return images

    with world_in(Simulator(settings=FIELD_SETTINGS, simGetImages=rotors), BOLTED) as world:
        frames = both(world, scene_of(standing(4, 0)))[0][0]

    assert frames.depth.min() > 2
    assert (frames.camera.offset, frames.position[0, 0]) == pytest.approx((0.46, 0.46), abs=0.01)
    assert "from 0.2 m it sees AirSim's drone" in world.notes[0]


@pytest.mark.parametrize("heading", [0, 70, 180])
@pytest.mark.parametrize("size", [(8, 4, 2), (3, 4, 3), (2, 4, 4)])
def test_a_ramp_of_cubes_looks_like_a_ramp_from_each_side(world, size, heading):
    ramp = Obstacle("ramp", size, (7, 0), heading)
    (frames, _), (right, _) = both(world, scene_of(standing(-9, 0), ramp))
    (without, _) = world_of(scene_of(standing(-9, 0)), camera=BOLTED).sense()

    assert share_that_differs(frames, right) < 0.005 < share_that_differs(without, right) / 5
    assert world.notes == []


def test_a_moving_ramp_keeps_its_shape(world):
    ramp = Obstacle("ramp", (4, 3, 3), heading=120, route=((7, -3), (7, 9)), speed=3)
    (frames, _), (right, _) = both(world, scene_of(standing(-9, 0), ramp), 4)

    assert share_that_differs(frames, right) < 0.005


def test_heights_count_from_staged_ground_and_the_slope_is_solid(world):
    visitor = Person(((0, 5), (1, 5)), times=(50, 51))
    hill = Obstacle("cone", (20, 20, 4), (0, -30), walkable=True)
    people = Person(((6, 0), (20, 0)), 2, True), standing(0, -25, False), visitor
    scene = scene_of(*people, SLOPE, hill)
    (frames, truth), (right, _) = both(world, scene, 4, north=2)
    north = frames.drone.position[0, 0]

    assert frames.drone.position == pytest.approx(right.drone.position, abs=0.02)
    assert truth.ground[0] == pytest.approx(slope_at(north))
    assert truth.people_ground[0] == pytest.approx([slope_at(8), 2, math.nan], nan_ok=True)
    assert truth.target_pixels[0] > 20
    assert not truth.collided[0]

    world.reset([0], [scene_of(standing(-9, 0), SLOPE)], [0])
    while not (sensed := world.sense())[1].collided[0]:
        world.step(command(north=1))
        assert sensed[0].drone.position[0, 0] < 20

    north, _, down = sensed[0].drone.position[0]
    assert -down - slope_at(north) == pytest.approx(0.5 * math.hypot(1, 0.25), abs=0.03)


@pytest.mark.parametrize(("size", "elevation"), [((8, 4, 2), 3), ((1, 4, 9), 0)])
def test_a_ramp_that_cubes_cannot_match_is_noted(size, elevation):
    ramp = Obstacle("ramp", size, (9, 0), elevation=elevation)
    with world_in(Simulator()) as world:
        world.reset([0], [scene_of(standing(4, 0), ramp)], [0])

    assert world.notes == ["A raised or very steep ramp was staged larger than it is."]


def test_a_hill_is_never_staged_as_its_bounding_box(tmp_path):
    hill = Obstacle("cone", (40, 40, 5), (9, 0), walkable=True)
    save_scene(scene_of(standing(4, 0), hill), tmp_path / "hill.toml")
    simulator = Simulator(simListAssets=answering(["1M_Cube"]))
    with pytest.raises(InputError, match=r"walkable cone.*no usable asset Cone"):
        evaluate(simulator, level=None, episodes=None, scenes=tmp_path)

    assert simulator.is_left_clean()


@pytest.mark.parametrize("level", ["hills", "terraces", "woods", "market"])
def test_the_field_levels_look_as_in_the_built_in_world(world, level):
    (frames, truth), (right, right_truth) = both(world, draw_scene(level))
    either = frames.people | right.people  # Staged people are posts.
    frames.depth[either] = right.depth[either]

    assert share_that_differs(frames, right) < 0.002
    assert truth.ground == pytest.approx(right_truth.ground, abs=0.001)
    assert truth.people_ground == pytest.approx(right_truth.people_ground)


def test_the_field_rules_fly_in_airsim(tmp_path):
    save_scene(scene_of(Person(((4, 0), (28, 0)), 1.2, True), SLOPE), tmp_path / "slope.toml")
    options = {"scenes": tmp_path, "steps": 40}
    direct = tracking.evaluate("pretrained", FIELD, **options).flights[0]
    with Simulator(settings=FIELD_SETTINGS).serving(0) as address:
        staged = tracking.evaluate("pretrained", FIELD, airsim=address, **options).flights[0]

    assert staged["target_ground"] == pytest.approx(direct["target_ground"], abs=0.001)
    assert staged["ground"] == pytest.approx(slope_at(staged["x"]), abs=0.001)
    assert staged["height"].mean() == pytest.approx(direct["height"].mean(), abs=0.2)
    assert staged["reward"].mean() == pytest.approx(direct["reward"].mean(), abs=0.05)


def pivot_moved(down):
    async def fault(simulator, arguments, pose):
        shift = np.array([0, 0, down * (arguments[0] == "Person")])
        return wire.Pose(wire.Vector.of(pose.position.array() + shift), pose.orientation)

    return fault


@pytest.mark.parametrize(
    ("pivot", "way", "cosys"),
    [(0.875, 1, False), (0, -1, False), (-0.8, 1, True)],
    ids=["pose at the feet, uphill", "at the waist, downhill", "at the head, in Cosys-AirSim"],
)
def test_the_ground_under_a_character_and_the_drone_is_measured(pivot, way, cosys):
    walker = Person(((10, 0), (10 + 18 * way, 0)), 0.5, True)
    level = scene_of(walker, SLOPE, at=(0, 9))
    simulator = Simulator(level, cosys=cosys, simGetObjectPose=pivot_moved(pivot))
    with world_in(simulator, target="Person") as world:
        world.reset([0], [None], [1])
        start = world.sense()[0].drone.position[0]
        for _ in range(12):
            world.step(command(north=way, down=-way / 4))
            frames, truth = world.sense()
            norths = np.array([frames.drone.position[0, 0], truth.people[0, 0, 0]])
            measured = truth.ground[0], truth.people_ground[0, 0]

            assert measured == pytest.approx(slope_at(norths) - slope_at(start[0]), abs=0.04)

    assert start[2] == pytest.approx(-3, abs=0.03)
    assert way * truth.ground[0] > 0.4


def test_neither_the_character_nor_a_post_beneath_the_drone_is_ground():
    post = Obstacle("cylinder", (0.2, 0.2, 2.2), (0, 9))
    simulator = Simulator(scene_of(standing(0, 0), post, at=(9, 9)))
    with world_in(simulator, target="Person") as world:
        world.reset([0], [None], [0])
        for east in 0, 9:
            simulator.drone.teleport(np.array([0, east, -3.5]), 0)
            world.step(command())

            assert world.sense()[1].ground[0] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("way", [1, -1], ids=["uphill", "downhill"])
def test_a_character_is_followed_over_a_slope_within_the_band_of_heights(way):
    walker = Person(((10 - 10 * way, 0), (10 + 18 * way, 0)), 1.2, True)
    simulator = Simulator(scene_of(walker, SLOPE, at=(0, 9)), FIELD_SETTINGS)
    simulator.drone.paused = True  # The walker waits.
    options = {"target": "Person", "episodes": 1, "steps": 72}
    with simulator.serving(0) as address:
        flight = tracking.evaluate("pretrained", FIELD, airsim=address, **options).flights[0]
    climbed = flight["ground"] - flight["ground"][0]

    assert way * climbed[-1] > 2.5
    assert climbed == pytest.approx((flight["x"] - flight["x"][0]) / 4, abs=0.04)
    assert 1 < np.median(flight["height"][-20:]) < 4.5  # the rules' band


def test_a_character_in_mid_air_is_refused():
    simulator = Simulator(scene_of(standing(9, 0)), simGetObjectPose=pivot_moved(-5))
    with pytest.raises(AirSimError, match=r"no ground within 2\.5 m beneath the pose of Person"):
        evaluate(simulator, target="Person")
