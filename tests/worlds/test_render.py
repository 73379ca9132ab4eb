import numpy as np
import pytest
from helpers import box, command, scene_of, standing, world_of
from hypothesis import given
from hypothesis import strategies as st
from ray_caster import SHAPES, cast, first_hit, pixel_rays

from unreal_blocks.bodies import layout_of
from unreal_blocks.builtin.paints import BLOCKS
from unreal_blocks.builtin.render import render_view
from unreal_blocks.builtin.shade import HAZE, HORIZON, TO_SUN
from unreal_blocks.builtin.solids import part_count, solid_of
from unreal_blocks.camera import Camera
from unreal_blocks.kernels.rays import view_of
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Obstacle, Person

SIDE_ON = Camera(width=200, height=400, fov=10, pitch=0, offset=0)
SIDES = {"cylinder": [0, 0, 2], "cone": [0, 0, 2], "sphere": [0, 0, 0]}  # which must be equal


def assert_matches_ray_caster(scene, camera=None):
    frames, truth = world_of(scene, camera=camera).sense()
    depth, labels = cast(scene, frames.camera, frames.position[0], frames.rotation[0])

    # A ray that grazes an outline may fall either way in float32.
    assert (~np.isclose(frames.depth[0], depth, rtol=1e-3)).sum() <= 1
    assert (frames.people[0] != (labels > 0)).sum() <= 1
    assert abs(truth.target_pixels[0] - (labels == 1).sum()) <= 1
    return frames, truth, labels


@pytest.mark.parametrize("level", ["clutter", "dense", "crowd"])
@pytest.mark.parametrize("index", range(4))
def test_levels_match_the_ray_caster(level, index):
    _, truth, labels = assert_matches_ray_caster(draw_scene(level, index=index))

    rows, columns = np.nonzero(labels == 1)
    expected = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert truth.target_box[0].tolist() == expected


@pytest.mark.parametrize("heading", [0, 7, 45, 91, 135, 180, 263])
def test_camera_close_beside_a_long_wall(heading):
    wall = box(0, 0.75, length=200, width=0.4)
    frames, _, _ = assert_matches_ray_caster(scene_of(wall, standing(4, -1), heading=heading))

    assert (frames.depth.min() < 1) == (heading != 263)


@given(st.integers(0, 2**32))
def test_any_camera_among_raised_and_overlapping_shapes(seed):
    random = np.random.default_rng(seed)
    obstacles = []
    for shape in SHAPES * 3:
        size = random.uniform(0.2, 5, 3)
        size = size[SIDES.get(shape, [0, 1, 2])]
        place, turn, raised = random.normal(0, 3, 2), random.uniform(0, 360), random.uniform(-1, 6)
        obstacles.append(Obstacle(shape, tuple(size), tuple(place), turn, raised))
    scene = scene_of(
        standing(3, 1), *obstacles, heading=random.uniform(0, 360), height=random.uniform(0.6, 12)
    )
    width, height = random.integers(8, 60, 2).tolist()
    camera = Camera(width, height, random.uniform(30, 140), random.uniform(-90, 90))

    assert_matches_ray_caster(scene, camera)


@pytest.mark.parametrize(("height", "pitch"), [(12, -80), (1, 80)])
@pytest.mark.parametrize("shape", SHAPES)
def test_from_straight_above_and_below(shape, height, pitch):
    floating = Obstacle(shape, (3, 3, 3), (0.6, 0.1), elevation=4)
    scene = scene_of(floating, height=height)
    frames, _, _ = assert_matches_ray_caster(scene, Camera(pitch=pitch))

    assert frames.depth.min() < 6


def test_a_rolled_camera():
    scene, camera = draw_scene("clutter"), Camera()
    frames, _ = world_of(scene).sense()
    rotation = frames.rotation @ np.array([[1, 0, 0], [0, 0.8, -0.6], [0, 0.6, 0.8]])
    view = view_of(frames.position[0], rotation[0], camera.focal, frames.depth[0])
    render_view(view, layout_of(scene).bodies, frames.depth[0], frames.people[0])

    depth, _ = cast(scene, camera, frames.position[0], rotation[0])
    assert (~np.isclose(frames.depth[0], depth, rtol=1e-3)).sum() <= 1


def test_depth_is_along_the_optical_axis():
    frames, _ = world_of(scene_of(box(10.5, 0, 1, 100, 100)), camera=Camera(pitch=0)).sense()

    assert frames.depth[0, :42] == pytest.approx(10 - 0.46)


@pytest.mark.parametrize(("heading", "depth"), [(0, 1.5), (180, 2.5), (90, 2)])
def test_a_ramp_rises_along_its_heading(heading, depth):
    ramp = Obstacle("ramp", (8, 8, 2), (-2, 0), heading)  # 0.25 m higher with each metre
    frames, _ = world_of(scene_of(ramp), camera=Camera(9, 9, pitch=-90, offset=0)).sense()

    assert frames.depth[0, 4, 4] == pytest.approx(depth)


def test_default_camera_sits_ahead_and_looks_down():
    frames, _ = world_of(scene_of(heading=90), camera=Camera(85, 85)).sense()

    assert frames.position[0] == pytest.approx([0, 0.46, -3])
    assert frames.depth[0, 42, 42] == pytest.approx(3 / np.sin(np.radians(20)))
    assert frames.depth[0, 0, 42] == 1024


def test_east_is_right_when_facing_north():
    _, truth = world_of(scene_of(standing(5, 2))).sense()

    assert truth.target_box[0, 0] > 50


def test_the_mask_marks_everyone_but_the_truth_counts_the_target_alone():
    hidden = scene_of(standing(5, -3, target=False), standing(8, 2), box(6, 2, 0.4, 3))
    nobody_chosen = scene_of(standing(5, 0, target=False))
    frames, truth = world_of(hidden, nobody_chosen).sense()

    assert frames.people.any(axis=(1, 2)).all()
    assert not truth.target_pixels.any()
    assert not truth.target_box.any()


def size_at_20_metres(truth):
    left, top, right, bottom = truth.target_box[0]
    return np.array([right - left, bottom - top]) * 20 / SIDE_ON.focal


def test_a_person_has_the_benchmarks_size():
    _, truth = world_of(scene_of(standing(20, 0), height=0.9), camera=SIDE_ON).sense()
    across, tall = size_at_20_metres(truth)

    assert 0.4 <= across <= 0.55
    assert tall == pytest.approx(1.75, abs=0.03)


def test_legs_swing():
    walker = Person(((20, -0.4), (20, 10)), speed=1.5, target=True)
    world = world_of(scene_of(walker, height=0.9), camera=SIDE_ON)
    together = size_at_20_metres(world.sense()[1])[0]
    world.step(command())  # a quarter of a stride

    assert size_at_20_metres(world.sense()[1])[0] > together + 0.4


def test_colour_comes_on_request_and_the_seed_changes_only_the_people():
    scene = scene_of(standing(4, 0), box(8, 3, 2, 2))
    world = world_of(scene, scene, scene, seeds=[1, 1, 2])
    frames, _ = world.sense(colour=True)
    first, same, other = frames.colour

    assert world.sense()[0].colour is None
    assert (first == same).all()
    assert ((first != other).any(axis=-1) <= frames.people[0]).all()
    assert (first != other).any(axis=-1).sum() > frames.people[0].sum() / 2
    assert first[0, 0].argmax() == 2  # blue sky, so the order is RGB


@pytest.mark.parametrize("level", ["dense", "crowd", "shapes"])
@np.errstate(all="ignore")
def test_the_ground_is_dark_just_where_a_ray_to_the_sun_hits_something(level):
    frames, _ = world_of(scene := draw_scene(level), camera=Camera(40, 40)).sense(colour=True)
    depth = frames.depth[0]
    points = frames.position[0] + depth[..., None] * pixel_rays(frames.camera, frames.rotation[0])
    ground = (abs(points[..., 2]) < 1e-4) & (depth < 30)
    lifted = points[ground] - (0, 0, 0.01)
    shaded = np.zeros(len(lifted), bool)
    for solid in (solid_of(it, n) for it in layout_of(scene).bodies for n in range(part_count(it))):
        axes, shape, half = np.array(solid.axes), SHAPES[solid.shape], np.array(solid.half)
        sun, offsets = (axes @ TO_SUN)[None, None], (lifted - solid.centre) @ axes.T
        for index in np.flatnonzero(np.linalg.norm(offsets, axis=1) < 3 * np.linalg.norm(half) + 2):
            shaded[index] |= first_hit(shape, half, offsets[index], sun).item() < np.inf
    clear = np.exp(-depth[ground] / HAZE)
    green = (frames.colour[0][ground][:, 1] / 255 - HORIZON[1] * (1 - clear)) / clear

    assert shaded.sum() > 10
    assert ((green < 0.6) != shaded).sum() <= 1  # about 0.7 in the sun, and 0.48 in the shade


@pytest.mark.parametrize("shape", SHAPES)
def test_a_surface_is_as_bright_as_its_slope_in_the_ray_casters_depth_says(shape):
    scene = scene_of(Obstacle(shape, (2, 2, 2), (4, 0), heading=30))
    frames, _ = world_of(scene, camera=Camera(150, 150, fov=60)).sense(colour=True)
    depth, _ = cast(scene, frames.camera, frames.position[0], frames.rotation[0])
    points = frames.position[0] + depth[..., None] * pixel_rays(frames.camera, frames.rotation[0])
    on_it = (points[..., 2] < -0.01) & (depth < 6)
    normals = np.cross(*np.gradient(points, axis=(0, 1)))[on_it]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    light = 0.62 + normals @ (0, 0.06, -0.08) + 0.42 * (normals @ TO_SUN).clip(0)
    clear = np.exp(-depth[on_it] / HAZE)
    expected = 255 * (BLOCKS[0, 0] * light * clear + HORIZON[0] * (1 - clear))

    assert np.ptp(expected) > 50
    assert np.mean(abs(frames.colour[0][on_it][:, 0] - expected) < 2) > 0.8  # but for the edges


@pytest.mark.parametrize("width", [30, 10_000])
def test_a_roof_of_any_size_shades_all_the_ground_near_its_middle(width):
    roof = box(0, 0, width, width, height=0.2, elevation=4)
    frames, _ = world_of(scene_of(roof), camera=Camera(pitch=-90)).sense(colour=True)

    assert frames.colour[..., 1].max() < 0.6 * 255


def test_clothes_alone_have_the_colours_of_the_whole_picture_and_the_rest_is_black():
    world = world_of(*(draw_scene("team", index=it) for it in range(6)), camera=Camera(200, 150))
    dressed = np.arange(6) != 2
    whole, alone = world.sense(colour=True)[0], world.sense(clothes=dressed)[0]

    assert (alone.colour == whole.colour * (whole.people & dressed[:, None, None])[..., None]).all()
    with pytest.raises(ValueError, match="broadcast"):
        world.sense(clothes=dressed[:3])
