"""Ramps, hills, stairs and branches, seen at any roll and pitch."""

import numpy as np
import pytest
from helpers import box, command, scene_of, standing, world_of
from hypothesis import given
from hypothesis import strategies as st
from ray_caster import SHAPES, cast, first_hit, ground_height, pixel_rays, placed
from scipy.spatial.transform import Rotation

from tracking.config.merge import configure
from unreal_blocks.bodies import layout_of
from unreal_blocks.builtin.paints import LEAVES, choose_paints
from unreal_blocks.builtin.render import OWNER, render_view, trace
from unreal_blocks.builtin.shade import TO_SUN
from unreal_blocks.builtin.solids import PARTS
from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.kernels.rays import view_of
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Obstacle, Person

SEEDS = st.integers(0, 2**32)
SMALL = Camera(44, 28)


def hill(x, y, across, height, **more):
    return Obstacle("cone", (across, across, height), (x, y), walkable=True, **more)


def stairs(x, steps):
    """They rise toward the north from `x`, by 0.15 m in 0.3 m."""
    return [
        box(x + 0.3 * n + 0.16, 0, 0.32, 4, 0.15 * (n + 1), walkable=True) for n in range(steps)
    ]


def turned(yaw, pitch, roll):
    return Rotation.from_euler("ZYX", (yaw, pitch, roll), degrees=True).as_matrix()


def aimed(eye, place, roll):
    north, east, down = np.subtract(place, eye)
    return turned(
        *np.degrees([np.arctan2(east, north), -np.arctan2(down, np.hypot(north, east))]), roll
    )


def assert_matches_ray_caster(scene, eye, rotation, camera=SMALL):
    eye, bodies = np.array(eye, float), layout_of(scene).bodies
    depth = np.empty((camera.height, camera.width), np.float32)
    people = np.empty(depth.shape, bool)
    view = view_of(eye, np.ascontiguousarray(rotation), camera.focal, depth)
    shown = render_view(view, bodies, depth, people)
    expected, labels = cast(scene, camera, eye, rotation)

    # A ray that grazes an outline may fall either way in float32.
    assert (~np.isclose(depth, expected, rtol=1e-3)).sum() <= 1
    assert (people != (labels > 0)).sum() <= 1
    assert abs((shown[:, OWNER] < PARTS).sum() - (labels == 1).sum()) <= 1
    assert 1 / trace(view, bodies)[0] == pytest.approx(depth, rel=1e-6)  # which colour starts from
    return expected, labels


@given(SEEDS)
def test_every_shape_at_any_roll_and_pitch(seed):
    random, obstacles = np.random.default_rng(seed), []
    for shape in SHAPES * 2:
        length, width, height = np.exp(random.uniform(-2, 2.5, 3))
        width = width if shape in ("box", "ramp") else length
        size = length, width, length if shape == "sphere" else height
        place, turn, raised = random.normal(0, 3, 2), random.uniform(0, 360), random.uniform(-1, 5)
        obstacles.append(Obstacle(shape, size, tuple(place), turn, raised))
    camera = Camera(*random.integers(8, 50, 2).tolist(), fov=random.uniform(30, 140))
    eye, rotation = (0, 0, -random.uniform(0.3, 8)), turned(*random.uniform(-180, 180, 3))

    assert_matches_ray_caster(scene_of(standing(2, 1), *obstacles), eye, rotation, camera)


@given(SEEDS)
def test_among_hills_from_a_centimetre_above_them_to_far_overhead(seed):
    random = np.random.default_rng(seed)
    hills = [
        hill(*random.uniform(-22, 22, 2), across, across / 2 * random.uniform(0.1, 0.3))
        for across in random.uniform(30, 80, 5)
    ]
    place = random.uniform(-30, 30, 2)
    scene = scene_of(standing(*place + random.normal(0, 2, 2)), *hills)
    eye = *place, -ground_height(scene, *place) - 10 ** random.uniform(-2, 1.5)
    rotation = turned(random.uniform(0, 360), random.normal(-10, 25), random.uniform(-180, 180))

    assert_matches_ray_caster(scene, eye, rotation)


@pytest.mark.parametrize("roll", [0, 23, 90, 180])
@pytest.mark.parametrize(
    ("eye", "place"),
    [
        pytest.param((-30, 5, -5), (0, 0, -8), id="inside its bounding box"),
        pytest.param((-30, 5, -5), (-45, 0, 0), id="downhill"),
        pytest.param((-30, 0, -2.52), (0, 0, -10.02), id="grazing the slope"),
        pytest.param((-30, 0, -2.52), (-30, 9, -2.52), id="grazing the side"),
        pytest.param((0, 0, -12), (0, 0, 0), id="right above its tip"),
        pytest.param((0.01, 0, -10.5), (9, 2, -8), id="just above its tip"),
        pytest.param((-20, 0, -10), (0, 0, -10), id="level with its tip"),
        pytest.param((-8, 0, -12), (0, 0, -10), id="in line with its far slope"),
        pytest.param((-60, 0, -1), (0, 0, -5), id="beyond its foot"),
    ],
)
def test_a_huge_cone(eye, place, roll):
    scene = scene_of(hill(0, 0, 80, 10))
    depth, _ = assert_matches_ray_caster(scene, eye, aimed(eye, place, roll))

    assert (depth < cast(scene_of(), SMALL, np.array(eye), aimed(eye, place, roll))[0]).sum() > 20


@pytest.mark.parametrize("roll", [0, 130])
@pytest.mark.parametrize("eye", [(1, 0, -1), (12, 0, -1), (1, 0, -4)])
def test_a_raised_cone_from_beneath_and_from_inside(eye, roll):
    scene = scene_of(hill(0, 0, 20, 4, elevation=3))

    assert_matches_ray_caster(scene, eye, aimed(eye, (-2, 1, -4), roll))


@given(SEEDS)
def test_thin_trunks_and_branches(seed):
    random, wood = np.random.default_rng(seed), []
    for north, east in random.uniform((0.5, -3), (6, 3), (6, 2)):
        thick, turn, raised = 10 ** random.uniform(-2.5, -0.8), *random.uniform((0, 2), (360, 4))
        wood.append(Obstacle("cylinder", (2 * thick, 2 * thick, 9), (north, east)))
        wood.append(box(north, east, 2.5, thick, thick, heading=turn, elevation=raised))
    rotation = turned(*random.normal(0, 10, 2), random.uniform(-180, 180))
    depth, _ = assert_matches_ray_caster(scene_of(*wood), (0, 0, -3), rotation)

    assert depth.min() < 7


@given(SEEDS)
def test_trunks_and_limbs_that_cross_a_tall_picture(seed):
    """Only a cylinder that covers many rows is traced within its outline."""
    random = np.random.default_rng(seed)
    sizes, places = 10 ** random.uniform(-1.5, 0.5, 4), random.normal((3, 0), 2, (4, 2))
    trunks = [
        Obstacle("cylinder", (it, it, random.uniform(1, 9)), tuple(place))
        for it, place in zip(sizes, places, strict=True)
    ]
    eye = 0, 0, -random.uniform(0.3, 3)
    rotation = aimed(eye, (0.8, 0, -1), random.uniform(-180, 180))
    scene = scene_of(standing(0.8, 0), *trunks)

    assert_matches_ray_caster(scene, eye, rotation, Camera(45, 80, fov=50))


@pytest.mark.parametrize("level", ["hills", "terraces", "woods", "market"])
def test_a_field_level_through_a_bolted_camera_in_a_swerve(level):
    scene, camera = draw_scene(level), Camera(56, 40, pitch=-10, offset=0.2, bolted=True)
    world = world_of(scene, camera=camera)
    aside = 5 * np.exp(1j * np.radians(scene.drone.heading + 120))
    world.step(command(aside.real, aside.imag))
    frames, truth = world.sense()
    depth, labels = cast(scene, camera, frames.position[0], frames.rotation[0], 0.25)

    assert abs(np.degrees(truth.tilt[0])).min() > 5
    assert (~np.isclose(frames.depth[0], depth, rtol=1e-3)).sum() <= 1
    assert (frames.people[0] != (labels > 0)).sum() <= 1
    assert truth.target_pixels[0] == (labels == 1).sum() > 0


GROUNDS = {  # Each is 0.9 m high at (6.7, 0).
    "cone": [hill(12.7, 0, 18, 2.7)],
    "ramp": [Obstacle("ramp", (7.2, 4, 1.8), (6.7, 0), walkable=True)],
    "cylinder": [Obstacle("cylinder", (3, 3, 0.4), (7, 0), elevation=0.5, walkable=True)],
    "stairs": stairs(5, 10),
}


@pytest.mark.parametrize("ground", GROUNDS)
def test_the_references_footing(ground):
    scene = scene_of(*GROUNDS[ground], box(6.7, 0, 2, 2, 0.2, elevation=3))  # A roof is no ground.

    assert ground_height(scene, 6.7, 0) == pytest.approx(0.9)
    assert ground_height(scene, 0, 0) == 0


@given(SEEDS)
def test_people_stand_on_slopes_and_stairs(seed):
    random = np.random.default_rng(seed)
    ground = GROUNDS[random.choice(list(GROUNDS))]
    places = random.uniform((5.5, -1), (8, 1), (2, 2))
    scene = scene_of(standing(*places[0]), standing(*places[1], target=False), *ground)
    eye = *places[0] + random.uniform(-3, 3, 2), -4.5
    rotation = aimed(eye, (*places[0], -1.5), random.uniform(-180, 180))
    _, labels = assert_matches_ray_caster(scene, eye, rotation, Camera(44, 44, fov=50))

    assert labels.any()


@pytest.mark.parametrize("ground", GROUNDS)
def test_a_walker_climbs_in_the_worlds_frames(ground):
    scene = scene_of(Person(((3, 0.1), (9, 0.1)), 1.27, target=True), *GROUNDS[ground])
    world = world_of(scene, camera=Camera(60, 40, fov=50), step_seconds=1.0)
    for seconds in 1.0, 2.0, 3.0:
        world.step(command())
        frames, truth = world.sense()
        depth, labels = cast(scene, frames.camera, frames.position[0], frames.rotation[0], seconds)

        assert (~np.isclose(frames.depth[0], depth, rtol=1e-3)).sum() <= 1
        assert (frames.people[0] != (labels > 0)).sum() <= 1
        assert truth.target_pixels[0] > 20


def test_hills_are_green_and_their_trees_have_leaves():
    crown = Obstacle("sphere", (4, 4, 4), (30, 0), elevation=9)
    scene = scene_of(hill(20, 0, 60, 8), hill(10, 9, 50, 6), crown)
    layout = layout_of(scene)
    one, other, leaves = choose_paints(0, layout.clothes, layout.bodies)[:, 0]
    frames, _ = world_of(scene).sense(colour=True)

    assert one.tolist() == other.tolist()
    assert leaves.tolist() in LEAVES.tolist()
    assert (frames.colour[0, 42:].argmax(axis=-1) == 1).all()


def test_a_hill_is_lit_down_to_its_foot():
    camera = Camera(9, 200, fov=0.5, pitch=-90, offset=0)  # A pixel is 3 mm wide.
    frames, _ = world_of(scene_of(hill(40, 0, 80, 10)), camera=camera).sense(colour=True)
    green = frames.colour[0, :, 4, 1]

    assert green.min() > 0.9 * green.max()


def test_from_above_each_tread_differs_from_the_next():
    camera = Camera(9, 120, fov=5, pitch=-90, offset=0)
    frames, _ = world_of(scene_of(*stairs(-1.5, 10), at=(0, 1)), camera=camera).sense(colour=True)
    depth, grey = frames.depth[0, :, 4], frames.colour[0, :, 4].mean(axis=-1)
    levels = frames.position[0, 2] + 0.15 * np.arange(1, 11)
    treads = [np.median(grey[np.isclose(depth, -it, atol=1e-3)]) for it in levels[2:]]

    assert abs(np.diff(treads)).min() > 10


@np.errstate(all="ignore")
def test_a_ramp_casts_the_shadow_of_a_wedge():
    ramp = Obstacle("ramp", (4, 2, 3), (0, 0), heading=200)
    camera = Camera(40, 40, fov=60, pitch=-90, offset=0)
    frames, _ = world_of(scene_of(ramp, height=9), camera=camera).sense(colour=True)
    points = frames.position[0] + frames.depth[0, ..., None] * pixel_rays(
        camera, frames.rotation[0]
    )
    ground = abs(points[..., 2]) < 1e-4
    shape, centre, axes, half = placed(ramp)
    sun, offsets = (axes @ TO_SUN)[None, None], (points[ground] - (0, 0, 0.01) - centre) @ axes.T
    shaded = np.array([first_hit(shape, half, it, sun).item() < np.inf for it in offsets])

    assert shaded.sum() > 30
    assert ((frames.colour[0][ground][:, 1] < 0.6 * 255) != shaded).sum() <= 1


def reference_gap(obstacle, point):
    """m to the nearest surface that the ray caster finds, in an ever narrower fan of rays."""
    shape, centre, axes, half = placed(obstacle)
    origin = axes @ (point - centre)
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 12)] * 3), axis=-1).reshape(1, -1, 3)
    rays = grid * half - origin
    for spread in 0.6 ** np.arange(1, 14):
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        hits = first_hit(shape, half, origin, rays)
        best = rays[0, hits.argmin()]
        rays = np.concatenate([best + spread * grid, best[None, None]], axis=1)
    return hits.min()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
@np.errstate(all="ignore")
def test_a_leaning_drone_collides_where_the_ray_caster_finds_the_surface(shape, seed):
    random = np.random.default_rng([SHAPES.index(shape), seed])
    length, width, height = random.uniform(1, 6, 3)
    width = width if shape in ("box", "ramp") else length
    size = length, width, length if shape == "sphere" else height
    solid = Obstacle(shape, size, (0, 0), random.uniform(0, 360), 9)
    away = random.normal(size=3) * (1, 1, 0.5)
    away /= np.linalg.norm(away)
    start = placed(solid)[1] + 6 * away
    scene = scene_of(solid, at=tuple(start[:2]), heading=random.uniform(0, 360), height=-start[2])
    px4 = configure({"vehicle": "px4"}).vehicle.model  # It still leans at a steady speed.
    world, path = BuiltinWorld(1, Camera(8, 8, bolted=True), 0.025, vehicle=px4), []
    world.reset([0], [scene], [0])
    for _ in range(200):
        world.step(command(*-4 * away))
        frames, truth = world.sense()
        path.append(frames.drone.position[0])
        if truth.collided[0]:
            break

    assert np.degrees(np.hypot(*truth.tilt[0])) > 3
    assert reference_gap(solid, path[-2]) > 0.5 > reference_gap(solid, path[-1]) - 1e-3
