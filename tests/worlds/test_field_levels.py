import functools

import numpy as np
import pytest

from unreal_blocks.bodies import distance_to, ground_of, layout_of, start_of, touched_at_start
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scene, draw_scenes
from unreal_blocks.scene import Placement, load_scene, save_scene

every_level = pytest.mark.parametrize("level", ["hills", "terraces", "woods", "market"])


@functools.cache
def scenes_of(level):
    return draw_scenes([level], 60, "test")


def places_along(person, spacing):
    """North + i * east, every `spacing` metres of the route."""
    route = np.array(person.route) @ (1, 1j)
    along = np.r_[0, abs(np.diff(route)).cumsum()]
    return np.interp(np.arange(0, along[-1], spacing), along, route)


def terrace_heights(obstacles, places):
    """The ground of boxes and ramps, worked out apart from the product."""
    heights = np.zeros(places.shape)
    for it in obstacles:
        if it.walkable:
            length, width, height = it.size
            local = (places - complex(*it.position)) * np.exp(-1j * np.radians(it.heading))
            over = (abs(local.real) <= length / 2) & (abs(local.imag) <= width / 2)
            top = height * (local.real / length + 0.5) if it.shape == "ramp" else height
            heights = np.maximum(heights, np.where(over, top, 0))
    return heights


@every_level
@pytest.mark.parametrize(("height", "fov"), [(64, 90), (80, 69)], ids=["field", "narrow"])
def test_every_start_shows_the_target(level, height, fov):
    camera, scenes = Camera(112, height, fov, -10, 0.2, bolted=True), scenes_of(level)
    world = BuiltinWorld(len(scenes), camera, 0.25)
    world.reset(range(len(scenes)), scenes, range(len(scenes)))

    assert world.sense()[1].target_pixels.min() >= 4 * (camera.focal / 42) ** 2


@every_level
def test_the_drone_starts_clear_and_hardly_above_the_targets_ground(level):
    for scene in scenes_of(level):
        drone, target = scene.drone.position, scene.target.route[0]

        assert not touched_at_start(scene, radius=0.95)
        assert 2.98 < abs(complex(*drone) - complex(*target)) < 5.02
        assert -1 <= ground_of(scene, drone) - ground_of(scene, target) <= 0.15


@every_level
def test_a_drone_can_sink_at_its_start_and_keep_to_the_targets_way(level):
    for scene in scenes_of(level)[:2]:
        layout = layout_of(scene)
        start, way = complex(*scene.drone.position), places_along(scene.target, 0.9)[:150]
        points = [start_of(scene, height) for height in (2.5, 2.0, 1.5)]
        for at in *np.linspace(start, way[0], 6), *way:
            points.append((at.real, at.imag, -ground_of(scene, (at.real, at.imag)) - 1.1))
        solids = layout.bodies[layout.people :]
        for point in points:
            near = np.hypot(solids["x"] - point[0], solids["y"] - point[1]) < solids["radius"] + 1

            assert all(distance_to(it, point) > 0.7 for it in solids[near])


def test_everyone_goes_from_terrace_to_terrace_a_stair_at_a_time():
    for scene in scenes_of("terraces")[:4]:
        terraces = [it for it in scene.obstacles if it.size[0] >= 10]
        assert (len(terraces), len(scene.people)) == (4, 9)
        for person in scene.people:
            places = places_along(person, 0.04)
            heights = terrace_heights(scene.obstacles, places)
            visited = [it for it in terraces if terrace_heights([it], places).any()]

            assert abs(np.diff(heights)).max() < 0.165  # A stair, and 4 cm of a ramp.
            assert len(visited) >= 2


def test_the_target_keeps_a_metre_from_any_drop():
    spokes = np.outer(np.exp(2j * np.pi * np.arange(12) / 12), np.linspace(0, 0.99, 12))
    for scene in scenes_of("terraces")[:6]:
        heights = terrace_heights(
            scene.obstacles, places_along(scene.target, 0.5)[:, None, None] + spokes
        )

        assert abs(np.diff(heights)).max() < 0.18  # A stair, and 9 cm of a ramp.


def test_trees_stand_on_the_hills():
    for scene in scenes_of("hills")[:5]:
        hills, trunks, crowns = scene.obstacles[:5], scene.obstacles[5::2], scene.obstacles[6::2]
        assert len(trunks) == 30
        for trunk, crown in zip(trunks, crowns, strict=True):
            gaps = [abs(complex(*it.position) - complex(*trunk.position)) for it in hills]
            tops = [it.size[2] * (1 - 2 * gaps[i] / it.size[0]) for i, it in enumerate(hills)]

            assert 2.29 < crown.elevation - max(0, *tops) < 3.31
            assert trunk.elevation == 0
            assert trunk.size[2] > crown.elevation


@pytest.mark.parametrize(("level", "fastest"), [("hills", 4.0), ("woods", 3.5)])
def test_runners_keep_to_their_speeds_and_sometimes_stop(level, fastest):
    speeds = 2 * abs(np.diff([np.array(it.target.route) @ (1, 1j) for it in scenes_of(level)]))

    assert fastest - 0.1 < speeds.max() < fastest + 0.05
    assert np.median(speeds) > 2.2
    assert 0.01 < (speeds < 0.1).mean() < 0.06


@every_level
def test_a_scene_is_the_same_after_saving(level, tmp_path):
    save_scene(scenes_of(level)[0], tmp_path / "scene.toml")

    assert load_scene(tmp_path / "scene.toml") == scenes_of(level)[0]


@every_level
@pytest.mark.parametrize(
    "placement", [Placement(height=1), Placement(4.5, 8), Placement(distance=2, radius=0.9)]
)
def test_the_drone_can_be_placed_otherwise(level, placement):
    for scene in draw_scenes([level], 6, "test", placement=placement):
        distance = abs(complex(*scene.drone.position) - complex(*scene.target.route[0]))

        assert scene.drone.height == placement.height
        assert 0.74 < distance / placement.distance < 1.26
        assert not touched_at_start(scene, radius=placement.radius)


@pytest.mark.parametrize(
    ("placement", "setting"),
    [
        (Placement(height=0.4), "control.height"),
        (Placement(radius=3.5), "vehicle.radius"),
        (Placement(distance=900), "follow.standoff"),
    ],
)
def test_a_placement_that_cannot_be_names_its_setting(placement, setting, monkeypatch):
    # With more tries, a target at the very foot of the hills would be level with a far drone.
    monkeypatch.setattr("unreal_blocks.levels.parts.starts.TRIES", 3)

    with pytest.raises(InputError, match=setting):
        draw_scene("hills", placement=placement)
