import math
from collections import Counter

import numpy as np
import pytest

from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scene, draw_scenes
from unreal_blocks.levels.parts.routing import find_corners, shortest_way
from unreal_blocks.scene import load_scene, save_scene


def least_clearance(route, obstacles):
    """By brute force, from points every few centimetres along the route."""
    corners = np.array([complex(*point) for point in route])
    points = np.linspace(corners[:-1], corners[1:], 600).ravel()
    least = math.inf
    for it in obstacles:
        local = (points - complex(*it.position)) * np.exp(-1j * np.radians(it.heading))
        beyond = np.abs([local.real, local.imag]).T - np.divide(it.size[:2], 2)
        gaps = np.hypot(*beyond.clip(0).T) if it.shape == "box" else abs(local) - it.size[0] / 2
        least = min(least, gaps.min())
    return least


@pytest.mark.parametrize(
    ("level", "obstacles", "others"),
    [("open", 0, 0), ("blocks", 12, 0), ("clutter", 40, 0), ("dense", 70, 0), ("crowd", 12, 12)],
)
def test_scenes_keep_the_benchmarks_rules(level, obstacles, others):
    for scene in draw_scenes([level], 8, "test"):
        start, drone = scene.target.route[0], scene.drone
        line = complex(*start) - complex(*drone.position)

        assert (len(scene.obstacles), len(scene.people)) == (obstacles, 1 + others)
        assert 2.99 <= abs(line) <= 5.01
        assert abs(np.angle(line / np.exp(1j * np.radians(drone.heading)), deg=True)) <= 20.3
        assert least_clearance([drone.position, start], scene.obstacles) >= 1
        for person in scene.people:
            assert 0.8 <= person.speed <= 1.8
            assert sum(map(math.dist, person.route, person.route[1:])) >= person.speed * 124.9
            assert least_clearance(person.route, scene.obstacles) >= 1
            assert person.target or math.dist(person.route[0], start) > 6


@pytest.mark.parametrize("level", ["corridors", "forest", "pacing"])
def test_awkward_scenes_leave_room_and_survive_their_files(level, tmp_path):
    for scene in draw_scenes([level], 8, "test"):
        way = [scene.drone.position, *scene.target.route]
        save_scene(scene, tmp_path / "scene.toml")

        assert least_clearance(way, scene.obstacles) >= 0.84
        assert load_scene(tmp_path / "scene.toml") == scene
        if level == "pacing":
            assert sum(map(math.dist, way[1:], way[2:])) <= 20.1


def test_the_mix_of_shapes():
    obstacles = [it for scene in draw_scenes(["dense"], 60, "test") for it in scene.obstacles]
    kinds = Counter("wall" if it.size[1] == 0.4 else it.shape for it in obstacles)

    shares = {kind: count / len(obstacles) for kind, count in kinds.items()}
    expected = {"box": 0.45, "wall": 0.2, "cylinder": 0.25, "cone": 0.05, "sphere": 0.05}
    assert shares == pytest.approx(expected, abs=0.02)
    assert all(2 <= it.size[2] <= 6 and max(map(abs, it.position)) <= 20 for it in obstacles)


def test_a_seed_gives_one_scene_and_streams_share_none():
    assert draw_scenes(["open", "blocks"], 4, "test", seed=3)[3] == draw_scene(
        "blocks", "test", 3, 3
    )

    streams = "training", "validation", "test"
    scenes = [
        s for name in streams for seed in (0, 1) for s in draw_scenes(["open"], 9, name, seed)
    ]
    assert len({scene.drone for scene in scenes}) == 54


def test_an_unknown_level_lists_the_known():
    with pytest.raises(InputError, match="open, blocks, clutter, dense, crowd"):
        draw_scene("jungle")


def way_length(footprints, start, goal):
    footprints = np.array(footprints, float)
    way = shortest_way(footprints, find_corners(footprints), start, goal)
    return sum(map(math.dist, [start, *way], way))


def test_the_way_round_a_circle_is_two_tangents_and_an_arc():
    length = way_length([(0, 0, 1, 0, 0, 0, 2)], (-4.0, 0.0), (4.0, 0.0))

    exact = 2 * math.sqrt(4**2 - 2**2) + 2 * math.pi / 3
    assert exact <= length <= exact * 1.01


def test_the_way_takes_the_nearer_end_of_a_wall():
    # The wall runs from y = -9 to y = 3, so its near end is a 3-4-5 triangle away.
    length = way_length([(0, -3, 0, 1, 6, 0, 0.001)], (-4.0, 0.0), (4.0, 0.0))

    assert length == pytest.approx(10, abs=0.01)


def test_there_is_no_way_out_of_a_closed_yard():
    walls = [(x, 0, 0, 1, 5, 0, 1) for x in (-5, 5)] + [(0, y, 1, 0, 5, 0, 1) for y in (-5, 5)]

    assert way_length(walls, (0.0, 0.0), (9.0, 0.0)) == 0


def test_a_levels_scenes_stay_the_ones_that_published_scores_were_flown_in():
    starts = {
        "open": (-6.16, 9.46),
        "blocks": (-6.17, 12.37),
        "clutter": (-1.6, -6.51),
        "dense": (-11.99, -3.26),
        "crowd": (5.07, 14.47),
        "shapes": (1.56, -1.34),
        "woodland": (1.95, 3.75),
        "moving": (1.72, 0.17),
        "pillars": (2.44, 1.94),
        "grove": (1.87, 3.67),
        "office": (1.71, -1.2),
        "library": (1.74, 1.64),
        "canteen": (2.39, -0.56),
        "corridors": (11.32, -2.89),
        "forest": (-14.34, 3.72),
        "pacing": (22.86, -1.7),
    }

    assert {level: draw_scene(level).drone.position for level in starts} == starts
