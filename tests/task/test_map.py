"""The map, against a slow reference in NumPy and against the scene itself."""

import numpy as np
import pytest
from helpers import box, scene_of, standing, task_of, world_of
from scipy.spatial.transform import Rotation

from tracking.perception.images.pooling import pooled_depth
from tracking.perception.images.sky import with_sky
from tracking.perception.map.clearance import nearest_hazard
from tracking.perception.map.fusion.carving import carve
from tracking.perception.map.fusion.hits import find_hits, occupy
from tracking.perception.map.grid import GRID, roll_grid, start_grid
from tracking.perception.map.surroundings import SURROUNDINGS, find_frontier
from tracking.perception.map.terrain import POINT, z_among
from unreal_blocks.bodies import distance_to, layout_of
from unreal_blocks.camera import Camera
from unreal_blocks.kernels.rays import view_of
from unreal_blocks.levels import draw_scenes
from unreal_blocks.scene import Obstacle

SIZE = np.array([0.25, 0.25, 0.2])  # m of a voxel
SHAPE = 64, 64, 32
EVERYTHING = -np.inf, np.inf
WILD = {"control.height": [1, 4.5], "control.max_climb": 2, "follow.lost_steps": 1000}
SAFE = {"control.safety_filter": True, "follow.lost_steps": 1000}
PLACES = [(0, 0, -3), (-10.6, 10.7, -1.3), (21.3, -0.1, -40), (-500.2, 64.0, 2)]


def new_grid(position):
    grid = np.zeros(1, GRID)[0]
    start_grid(grid, np.array(position, float))
    return grid


def corner_of(grid):
    return np.array([grid["first_row"], grid["first_column"], grid["first_layer"]])


def voxels(grid, name):
    """SHAPE bool, from the grid's corner on."""
    bits = (grid[name][..., None] >> np.arange(32, dtype=np.uint32) & 1).astype(bool)
    return np.roll(bits, -corner_of(grid)[:2], (0, 1))


def store(grid, name, values):
    bits = np.roll(values, corner_of(grid)[:2], (0, 1))
    grid[name] = np.packbits(bits, axis=2, bitorder="little").view(np.uint32)[..., 0]


def centres(grid):
    return (np.moveaxis(np.indices(SHAPE), 0, -1) + corner_of(grid) + 0.5) * SIZE


def random_view(seed, position):
    """Blocks of depth with holes, from a camera of any size, roll and pitch."""
    random = np.random.default_rng(seed)
    height, width = [(64, 112), (84, 84), (61, 85), (8, 9)][seed % 4]
    blocks = random.uniform(0.5, 12, (height, width)) * (random.random((height, width)) > 0.1)
    depth = blocks[np.ix_(np.arange(height) // 5, np.arange(width) // 5)].astype(np.float32)
    axes = Rotation.from_euler("xyz", random.uniform(-1, 1, 3) * (1, 0.7, np.pi)).as_matrix()
    eye, focal = np.array(position) + random.uniform(-0.3, 0.3, 3), 0.55 * width
    return view_of(eye, axes, focal, depth), depth, eye, axes


@pytest.mark.parametrize("has_walls", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_a_voxel_is_free_if_the_frame_sees_past_its_centre(seed, has_walls):
    grid = new_grid(position := PLACES[seed // 3])
    view, depth, eye, axes = random_view(seed, position)
    if has_walls:  # What is behind them is not even tried.
        walls = np.random.default_rng(seed).choice([4, 5, 6, 20], view.width)
        depth = np.minimum(depth, walls[np.arange(view.width) // 17]).astype(np.float32)
    carve(grid, view, depth, EVERYTHING, 7.0)

    offsets = centres(grid) - eye
    ahead, right, down = np.moveaxis(offsets @ axes, -1, 0)
    row = np.floor(view.height / 2 + view.focal * down / ahead).astype(int)
    column = np.floor(view.width / 2 + view.focal * right / ahead).astype(int)
    shown = (ahead > 0) & (row >= 0) & (row < view.height) & (column >= 0) & (column < view.width)
    passed = shown & (depth[row * shown, column * shown] > ahead)
    distance, free = np.hypot(offsets[..., 0], offsets[..., 1]), voxels(grid, "free")

    assert passed.sum() > 1000
    # Single precision may put a centre in the next pixel.
    assert (free != passed)[distance < 6.99].sum() <= 3
    assert not free[distance > 7.2].any()


@pytest.mark.parametrize("seed", range(12))
def test_a_voxel_is_occupied_if_any_pixel_lies_in_it(seed):
    grid = new_grid(position := PLACES[seed // 3])
    view, depth, eye, axes = random_view(seed, position)
    for x, y, z, *_ in find_hits(grid, view, depth, EVERYTHING, 7.0).tolist():
        occupy(grid, x, y, z, 0)

    down, right = np.indices(depth.shape) + 0.5 - np.array(depth.shape)[:, None, None] / 2
    rays = np.stack([np.ones_like(down), right / view.focal, down / view.focal], -1) @ axes.T
    offsets = (rays * depth[..., None])[depth > 0]
    offsets = offsets[np.hypot(*offsets[:, :2].T) < 7]
    indices = np.floor((eye + offsets) / SIZE).astype(int) - corner_of(grid)
    expected = np.zeros(SHAPE, bool)
    expected[tuple(indices[((indices >= 0) & (indices < SHAPE)).all(axis=1)].T)] = True

    assert expected.sum() > 5
    assert (voxels(grid, "occupied") != expected).sum() <= 1


@pytest.mark.parametrize(
    "move", [(0.3, -0.6, 0.1), (-5, 3, 1.5), (2, 2, -4), (40, 0, 0), (0, 0, 9)]
)
def test_the_grid_keeps_what_stays_inside_it_and_nothing_else(move):
    grid, random = new_grid(PLACES[1]), np.random.default_rng(0)
    store(grid, "free", before := random.random(SHAPE) < 0.5)
    known = {*map(tuple, np.argwhere(before) + corner_of(grid))}
    roll_grid(grid, np.add(PLACES[1], move))
    low, high = corner_of(grid), corner_of(grid) + SHAPE
    places = np.array(list(known))

    assert abs((low + high) / 2 * SIZE - PLACES[1] - move).max() < 1
    assert {*map(tuple, np.argwhere(voxels(grid, "free")) + low)} == {
        *map(tuple, places[((places >= low) & (places < high)).all(axis=1)])
    }


@pytest.mark.parametrize("position", PLACES)
def test_clearance_is_the_distance_to_the_nearest_voxel_that_is_not_free(position):
    grid, random = new_grid(position), np.random.default_rng(1)
    store(grid, "free", free := random.random(SHAPE) > 0.004)
    store(grid, "occupied", occupied := ~free & (random.random(SHAPE) < 0.5))
    for shuns_unknown, hazards in (True, ~free), (False, occupied):
        points = centres(grid)[hazards]
        for _ in range(40):
            start = position + random.uniform(-2, 2, 3)
            end = start + random.uniform(-1, 1, 3) * (0.5, 0.5, 0.05)
            along = np.linspace(start, end, 60)[:, None]
            aside = np.linalg.norm((points - along)[..., :2], axis=2) - 0.25 / 2**0.5
            apart = abs(points - along)[..., 2] - 0.1
            true = min(np.hypot(aside.clip(0), apart.clip(0)).min(), 0.9)
            found = nearest_hazard(grid, tuple(start), tuple(end), 0.9, shuns_unknown)[0]

            assert true - 0.051 < found < true + 1e-6


def test_all_beyond_the_grid_is_unknown():
    grid = new_grid((0, 0, -3))
    store(grid, "free", np.ones(SHAPE, bool))

    def clearance(*place):
        return nearest_hazard(grid, place, place, 0.9, True)[0]

    assert clearance(0.125, 0.125, -3.0) == 0.9
    assert clearance(7.625, 0.125, -3.1) == pytest.approx(0.5 - 0.25 / 2**0.5)
    assert clearance(0.125, 0.125, -5.9) == pytest.approx(0.3)
    assert clearance(0.125, 0.125, 0.0) == pytest.approx(0.2)


@pytest.mark.parametrize("position", PLACES)
def test_the_frontier_is_every_unseen_column_nearby_that_has_a_free_neighbour(position):
    grid, random, here = new_grid(position), np.random.default_rng(0), np.array(position, float)
    free, taken = random.random((2, 64, 64)) < 0.08
    store(grid, "free", (free & ~taken)[..., None].repeat(32, 2))
    store(grid, "occupied", taken[..., None].repeat(32, 2))
    around = np.zeros(1, SURROUNDINGS)[0]
    find_frontier(around, grid, (here[2] - 0.7, here[2] + 0.7), here, 3.0)

    beside = sum(np.roll(free & ~taken, step, axis) for step in (-1, 1) for axis in (0, 1))
    expected = centres(grid)[(beside > 0) & ~free & ~taken][:, 0, :2]
    expected = expected[np.linalg.norm(expected - here[:2], axis=1) < 3]

    assert len(expected) > 30
    assert pytest.approx(expected) == around["frontier"][:, : around["frontier_count"]].T


def test_an_obstacle_is_cleared_only_by_two_frames_that_see_past_all_of_it():
    grid, far = new_grid((0, 0, -3)), np.full((64, 64), 9, np.float32)
    view = view_of(np.array([0, 0, -3.0]), np.eye(3), 32.0, far)
    twig = far.copy()
    twig[29, 33] = 2.1  # in the voxel, but off its centre

    def stays(*frames):
        occupy(grid, 2.1, 0.1, -3.1, 0)
        for depth in frames:
            carve(grid, view, depth, EVERYTHING, 7.0)
        return voxels(grid, "occupied").any()

    assert stays(far)
    assert not stays(far, far)
    assert stays(twig, twig, twig)
    assert stays(0 * far, 0 * far, 0 * far)


def flown(task, action, steps):
    task.reset()
    return [task.step(np.tile(action, (task.world.batch_size, 1))) for _ in range(steps)]


@pytest.mark.parametrize("bolted", [False, True])
@pytest.mark.parametrize("level", ["dense", "park", "indoor", "hills"])
def test_the_map_is_true_to_the_scene(level, bolted):
    scenes = draw_scenes([level], 3, "test")
    task = task_of(*scenes, **WILD | SAFE | {"camera.bolted": bolted, "sensor.depth_range": 10})
    flown(task, [0.8, 0, 0.25, -0.1], 50)
    for scene, grid in zip(scenes, task.perception.grids, strict=True):
        solids = layout_of(scene).bodies[len(scene.people) :]

        def gap(point, solids=solids):
            near = np.hypot(solids["x"] - point[0], solids["y"] - point[1]) < solids["radius"] + 1
            return min((distance_to(it, tuple(point)) for it in solids[near]), default=1)

        free, occupied = (centres(grid)[voxels(grid, name)] for name in ("free", "occupied"))
        assert len(free) > 1000
        assert free[:, 2].max() < 0
        assert max(map(gap, occupied[:: len(occupied) // 100 + 1]), default=0) < 0.25
        # A pixel is 0.17 m wide at 7 m, so a centre that is just inside a solid may be misjudged.
        around = 0.17 * np.vstack([np.eye(3), -np.eye(3)])
        assert all(any(gap(it) > 0 for it in point + around) for point in free[:: len(free) // 300])


@pytest.mark.parametrize("level", ["park", "indoor"])
def test_every_occupied_voxel_lies_on_something(level):
    scenes = draw_scenes([level], 3, "test")
    task = task_of(*scenes, **WILD | SAFE)
    flown(task, [0.3, 0, 0.2, -0.2], 30)
    for scene, grid in zip(scenes, task.perception.grids, strict=True):
        obstacles, occupied = layout_of(scene).bodies[1:], voxels(grid, "occupied")
        assert occupied.any(axis=2).sum() > 20
        for point in centres(grid)[occupied].tolist():
            assert any(distance_to(it, tuple(point)) < 0.5 for it in obstacles)


def test_no_place_is_mapped_as_free_that_lies_inside_an_obstacle():
    scenes = draw_scenes(["dense"], 12, "test")
    task = task_of(*scenes, **SAFE)
    flown(task, [0.8, 0, 0.25], 80)  # Far enough for the map to wrap round.
    for scene, grid in zip(scenes, task.perception.grids, strict=True):
        free = centres(grid)[voxels(grid, "free")]
        places = np.unique(free[abs(free[:, 2] + 3) < SIZE[2], :2], axis=0)
        tall = [it for it in layout_of(scene).bodies if it["kind"] < 2 and it["half_height"] > 1.75]
        for body in tall:
            (core := body.copy())["half_length"] -= 0.15
            core["half_width"] -= 0.15
            assert all(distance_to(core, (x, y, -3.0)) > 0 for x, y in places)
        assert len(places) > 100


def test_a_twig_stays_in_the_map_after_it_has_left_the_view():
    twig = box(5, 0, 0.08, 2, 0.08, elevation=3.9)
    task = task_of(scene_of(standing(60, 0), twig), **WILD | SAFE)
    last = flown(task, [0.5, 0, 0, 0], 16)[-1]
    grid = task.perception.grids[0]

    assert last.frames.drone.position[0, 0] > 4.5
    assert np.ptp(centres(grid)[voxels(grid, "occupied")][:, 1]) > 1.7


def sky_of(frames, depth):
    view = view_of(frames.position[0], frames.rotation[0], frames.camera.focal, depth)
    return with_sky(view, depth, 10.0, 0.0) > 1000


def test_with_a_known_range_the_sky_is_empty_and_a_hole_in_a_wall_is_not():
    frames, _ = world_of(scene_of(box(5, -3, 0.4, 6, 9))).sense()
    depth = frames.depth[0] * (frames.depth[0] < 10)
    depth[20:32, 10:30] = 0  # a window
    depth[:40, 33:38] = 0  # one that reaches the picture's top
    depth[:, 80:] = 0  # the band that a stereo camera cannot match
    sky = sky_of(frames, depth)

    assert sky[:30, 50:80].all()
    assert not sky[20:32, 10:30].any()
    assert not sky[:, 80:].any()
    assert not sky[:40, 33:38].any()


def test_a_cars_window_is_no_sky_though_its_roof_is_farther_than_its_door():
    door, roof = box(2.5, 0, 0.2, 9, 0.9), box(3.6, 0, 0.8, 9, 0.1, elevation=1.5)
    frames, _ = world_of(scene_of(door, roof, height=1.3)).sense()
    depth = frames.depth[0] * (frames.depth[0] < 5)
    roofs = np.flatnonzero(depth[:, 42])[0]
    sky = sky_of(frames, depth)

    assert sky[:roofs, 20:64].all()
    assert (depth[roofs:, 42] == 0).sum() > 5
    assert not sky[roofs:, 20:64].any()


def test_a_doorway_is_empty_above_ground_that_is_seen_to_the_end_of_the_range():
    frames, _ = world_of(scene_of(box(4, 0, 0.3, 30, 6, elevation=2.6), height=1.5)).sense()
    depth = frames.depth[0] * (frames.depth[0] < 10)

    assert (sky_of(frames, depth) == (depth == 0)).all()


def test_a_person_under_a_roof_does_not_make_a_hole_of_the_space_above_them():
    frames, _ = world_of(scene_of(standing(4, 0), box(4, 0, 2, 30, 0.2, elevation=4))).sense()
    depth = frames.depth[0] * (frames.depth[0] < 10)

    assert (sky_of(frames, depth) == (depth == 0)).all()


@pytest.mark.parametrize(("width", "height", "side"), [(84, 84, 1), (256, 144, 2), (643, 367, 5)])
def test_a_large_picture_is_mapped_by_the_nearest_return_in_each_square(width, height, side):
    frames, _ = world_of(scene_of(), camera=Camera(width, height)).sense()
    random = np.random.default_rng(0)
    frames.depth[:] = random.uniform(1, 9, (height, width)) * (random.random((height, width)) < 0.2)
    top, left = height % side // 2, width % side // 2
    kept = frames.depth[0, top:, left:][: height // side * side, : width // side * side]
    squares = np.ma.masked_equal(kept, 0).reshape(height // side, side, width // side, side)

    assert pooled_depth(frames)[1] == side
    assert (pooled_depth(frames)[0][0] == squares.min(axis=(1, 3)).filled(0)).all()


HILL = Obstacle("cone", (40, 40, 4), (26, 0), walkable=True)
STAIRS = [box(20 + 0.15 * n, 0, 20 - 0.3 * n, 8, 0.15 * (n + 1), walkable=True) for n in range(10)]


@pytest.mark.parametrize("bolted", [False, True])
@pytest.mark.parametrize("ground", [[HILL], STAIRS])
def test_it_holds_its_height_over_slopes_and_steps(ground, bolted):
    task = task_of(scene_of(standing(4, 0), *ground), **SAFE | {"camera.bolted": bolted})
    steps = flown(task, [0.5, 0, 0], 70)

    assert steps[-1].truth.ground[0] > 1.4
    assert [it.height[0] for it in steps] == pytest.approx([3] * 70, abs=0.6)
    assert steps[-1].height[0] == pytest.approx(3, abs=0.3)
    assert task.perception.heights[0] == pytest.approx(steps[-1].height[0], abs=0.15)


def test_a_roof_beneath_it_is_no_ground():
    task = task_of(scene_of(standing(4, 0), box(16, 0, 16, 30, 1.2)), **SAFE)
    steps = flown(task, [0.5, 0, 0], 50)

    assert 14 < steps[-1].frames.drone.position[0, 0] < 22
    assert task.perception.grounds["beneath"][0] == 0


def test_it_finds_the_ground_of_a_start_on_a_hill():
    task = task_of(scene_of(standing(22, 0), HILL, at=(18, 0)), **SAFE)
    first = task.reset()

    assert first.truth.ground[0] == pytest.approx(2.4)
    assert task.perception.heights[0] == pytest.approx(3, abs=0.2)
    assert task.perception.tracks["x"][0] == pytest.approx(22, abs=0.2)


def z_at_origin(*points):
    return z_among(np.array([(*it, 1.0) for it in points], POINT))


@pytest.mark.parametrize("slope", [-0.5, -0.2, 0.2, 0.5, 0.8])
def test_a_slope_is_carried_on_to_ground_that_was_never_seen(slope):
    seen = [(north, east, slope * north) for north in (3, 4, 5, 6) for east in (-1, 0, 1)]

    assert z_at_origin(*seen) == pytest.approx(
        0, abs=0.4 * abs(slope)
    )  # The nearest is 3 slopes off.


def test_two_points_far_off_say_nothing():
    assert np.isnan(z_at_origin((6, 0, -0.3), (7, 0, 0)))


@pytest.mark.parametrize("width", [2, 3])
def test_a_narrow_ramp_on_flat_ground_is_noticed(width):
    ramp = Obstacle("ramp", (4, width, 2), (22, 0), walkable=True)
    scene = scene_of(standing(4, 0), ramp, box(29, 0, 10, width, 2, walkable=True))
    last = flown(task_of(scene, **SAFE), [0.5, 0, 0], 82)[-1]

    assert last.truth.ground[0] == pytest.approx(2)
    assert last.height[0] == pytest.approx(3, abs=0.3)


def test_ground_beyond_an_edge_has_no_say():
    terrace = [(north, east, -2) for north in (0.2, 0.5) for east in (-0.3, 0, 0.3)]
    square = [(north, east, 0) for north in (-0.3, -0.6) for east in (-0.3, 0, 0.3)]

    assert z_at_origin(*terrace, *square) == pytest.approx(-2)


def test_it_knows_the_ground_again_on_the_far_side_of_a_terrace():
    terrace = box(30, 0, 10, 30, 1.5, walkable=True)
    steps = [
        box(23.5 + 0.15 * n, 0, 3 - 0.3 * n, 8, 0.15 * (n + 1), walkable=True) for n in range(10)
    ]
    task = task_of(scene_of(standing(4, 0), terrace, *steps), **SAFE)
    flight = flown(task, [0.5, 0, 0], 130)

    assert max(it.truth.ground[0] for it in flight) == pytest.approx(1.5)
    assert flight[-1].frames.drone.position[0, 0] > 42
    assert flight[-1].height[0] == pytest.approx(3, abs=0.2)
