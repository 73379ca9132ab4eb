"""The stereo camera and the detector, against the field rules' numbers."""

import pickle

import numpy as np
import pytest
from helpers import box, scene_of, standing
from scipy import stats
from scipy.spatial.transform import Rotation

from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.sensors.detector import detect
from unreal_blocks.sensors.noise import NoisyWorld, Sensor
from unreal_blocks.world import Command, Frames

RULES = {
    "depth_range": 10,
    "min_range": 0.3,
    "stereo_error": 0.005,
    "holes": 0.1,
    "flying_pixels": 0.25,
}
DETECTOR = {"misses": 0.1, "jitter": 0.05, "false_boxes": 0.05}
SCENE = scene_of(standing(5, 0), box(9, 0, 1, 30))


class Picture(BuiltinWorld):
    """A world whose camera always sees the same depth."""

    def __init__(self, size, depth):
        super().__init__(size, Camera(*depth.shape[::-1]), 0.25)
        self.depth = depth

    def sense(self, colour=False, clothes=None):
        frames, truth = super().sense(colour, clothes)
        frames.depth[:] = self.depth
        return frames, truth


def started(world, sensor, share=1.0, seeds=None, **more):
    world, size = NoisyWorld(world, Sensor(**sensor), share, 0.25, **more), world.batch_size
    world.reset(range(size), [SCENE] * size, seeds or range(size))
    return world


def hover(world):
    world.step(Command(np.zeros((world.batch_size, 3)), np.zeros(world.batch_size)))


def readings(depth, frames=400, **sensor):
    return started(Picture(frames, depth), sensor).sense()[0].depth


def wall(z, shape=(64, 112)):
    return np.full(shape, z, np.float32)


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


@pytest.mark.parametrize("z", [1, 4, 8])
def test_the_error_is_gaussian_and_grows_with_the_square_of_the_range_at_every_pixel(z):
    errors = (readings(wall(z), 1000, stereo_error=0.005) - z) / (0.005 * z**2)
    independent = errors[:, ::8, ::8].ravel()

    assert (independent.mean(), independent.std()) == pytest.approx((0, 1), abs=0.01)
    assert stats.kstest(independent, "norm").statistic < 0.006
    assert errors.std(axis=0) == pytest.approx(wall(1), abs=0.1)  # 4.5 standard errors


@pytest.mark.parametrize(
    ("size", "shape", "frames"),
    [(8, (64, 112), 1000), (8, (37, 43), 1000), (3, (16, 9), 4000), (20, (90, 101), 1000)],
)
@pytest.mark.parametrize("part", [{"stereo_error": 0.005}, {"holes": 0.1}], ids=str)
def test_errors_and_holes_are_shared_over_patches_that_lie_anywhere(part, size, shape, frames):
    """Two pixels that are n apart share a patch in 1 - n / size of the frames."""
    depth = readings(wall(5, shape), frames, patch_size=size, **part)

    for image in depth, depth.swapaxes(1, 2):
        for apart in 1, size // 2, size:
            shared = correlation(image[..., apart:], image[..., :-apart])
            assert shared == pytest.approx(1 - apart / size, abs=0.03)
    if "stereo_error" in part:
        borders = (np.diff(depth, axis=2) != 0).mean(axis=(0, 1))
        assert borders == pytest.approx(np.full(shape[1] - 1, 1 / size), abs=0.05)


def test_a_tenth_of_the_picture_has_no_return_whatever_its_error():
    depth = readings(wall(5), 1000, **RULES)

    assert (depth == 0).mean() == pytest.approx(0.1, abs=0.003)
    assert (depth == 0).mean(axis=0) == pytest.approx(wall(0.1), abs=0.045)
    assert (depth[depth > 0].mean(), depth[depth > 0].std()) == pytest.approx((5, 0.125), abs=0.002)


def test_each_frame_and_each_episode_draws_anew():
    world = started(Picture(200, wall(5)), RULES)
    first = world.sense()[0].depth
    again = world.sense()[0].depth
    hover(world)

    assert np.array_equal(first, again)
    assert abs(correlation(first, world.sense()[0].depth)) < 0.02
    assert abs(correlation(first[1:], first[:-1])) < 0.02


def test_nothing_returns_from_out_of_range():
    true = np.tile(np.float32([0, 0.29, 0.3, 0.31, 5, 9.9, 10, 10.1, 1024]), (8, 1))
    exact = readings(true, 1, min_range=0.3, depth_range=10)[0]
    depth = readings(true, min_range=0.3, depth_range=10, stereo_error=0.005)

    assert np.array_equal(exact, true * [0, 0, 1, 1, 1, 1, 1, 0, 0])
    assert not depth[..., [0, 1, 7, 8]].any()
    assert 0.3 <= depth[depth > 0].min() < depth.max() <= 10
    assert readings(true, 1, min_range=0.3)[0, 0, -1] == 1024


@pytest.mark.parametrize("shape", [(64, 112), (21, 27)])
def test_one_in_four_pixels_at_a_jump_lies_anywhere_between(shape):
    true = wall(7, shape)
    true[5:15, :10] = true[0, 20:] = 3  # They touch the picture's edges, where nothing jumps.
    true[18:, 15:20], true[8:12, 20:24] = 6.1, 0  # too small a jump, and no return
    at_jump = np.zeros(shape, bool)
    for marks, image in (at_jump, true), (at_jump.T, true.T):
        jumps = abs(np.diff(image, axis=0)) == 4
        marks[1:] |= jumps
        marks[:-1] |= jumps
    depth = readings(true, 1000, flying_pixels=0.25)
    flying = depth != true

    assert np.array_equal(flying.any(axis=0), at_jump)
    assert flying.mean(axis=0)[at_jump] == pytest.approx(0.25, abs=0.06)
    assert flying[:, at_jump].mean() == pytest.approx(0.25, abs=0.005)
    assert stats.kstest(depth[flying], stats.uniform(3, 4).cdf).statistic < 0.02


def test_a_pixel_flies_into_range_from_beyond_it():
    """A third of the way from 8 to 14 m is in range, and one pixel in four flies."""
    true = wall(14)
    true[32:] = 8
    depth = readings(true, flying_pixels=0.25, depth_range=10)

    assert (depth[:, 30:34] > 0).mean(axis=(0, 2)) == pytest.approx(
        [0, 1 / 12, 10 / 12, 1], abs=0.01
    )


def test_the_older_noise_comes_on_top():
    depth = readings(wall(5), stereo_error=0.005, holes=0.1, depth_error=0.02, no_return=0.5)

    assert (depth == 0).mean() == pytest.approx(0.55, abs=0.005)
    assert depth[depth > 0].std() == pytest.approx(np.hypot(0.125, 0.1), abs=0.003)


def test_a_seed_gives_the_same_frames_in_any_batch_and_in_a_copy():
    def world(seeds):
        clean = BuiltinWorld(len(seeds), Camera(112, 64), 0.25)
        return started(clean, RULES | DETECTOR, 0.5, seeds, usual=(0.1, 0.05, 0.05))

    many = world(range(9))
    hover(many)
    frames = pickle.loads(pickle.dumps(many)).sense()[0]
    for seed in range(4):
        one = world([99])
        one.reset([0], [SCENE], [seed])
        hover(one)
        alone = one.sense()[0]

        assert np.array_equal(alone.depth[0], frames.depth[seed])
        assert np.array_equal(alone.boxes[0], frames.boxes[seed])


def test_boxes_come_from_the_clean_frame():
    crowd = scene_of(standing(5, 0), standing(5.6, 0.3, False), standing(12, 2, False))
    boxes = []
    for depth in {}, RULES | {"holes": 0.9, "stereo_error": 0.1}:
        world = started(BuiltinWorld(8, Camera(112, 64), 0.25), DETECTOR | depth)
        world.reset(range(8), [crowd] * 8, range(8))
        boxes.append(world.sense()[0].boxes)

    assert boxes[0].any(axis=2).sum() > 16
    assert np.array_equal(*boxes)


@pytest.mark.parametrize("roll", [0, 25, -45, 90, 180])
def test_boxes_fit_a_crowd_at_many_heights_under_any_roll(roll):
    """People are upright cylinders here, so that a few lines can tell who owns each pixel."""
    camera, random = Camera(112, 64), np.random.default_rng(0)
    people = np.mgrid[3:8, -2:3].reshape(2, -1).T + random.uniform(-0.2, 0.2, (25, 2))
    people[::4] = np.nan
    feet = random.uniform(-1, 2, 25)  # m below the camera
    rotation = Rotation.from_euler("ZYX", [10, -15, roll], degrees=True).as_matrix()
    down, right = (np.mgrid[:64, :112] + 0.5 - [[[32]], [[56]]]) / camera.focal
    rays = np.stack([np.ones_like(down), right, down], axis=-1) @ rotation.T
    a, b = (rays[..., :2] ** 2).sum(axis=-1, keepdims=True), rays[..., :2] @ people.T
    with np.errstate(invalid="ignore"):
        hits = (b - np.sqrt(b**2 - a * ((people**2).sum(axis=1) - 0.25**2))) / a
    hits[~(abs(feet - 0.875 - hits * rays[..., 2:]) < 0.875)] = 1024
    depth, owners = hits.min(axis=-1), hits.argmin(axis=-1)
    shown = [np.nonzero((owners == it) & (depth < 1024)) for it in np.unique(owners[depth < 1024])]
    expected = {(x.min(), y.min(), x.max() + 1, y.max() + 1) for y, x in shown}

    pose = np.zeros((1, 3)), np.array([rotation])
    frames = Frames(camera, *pose, None, np.float32([depth]), depth[None] < 1024)
    boxes = detect(frames, people[None], np.zeros((1, 3)), np.zeros(1))[0]

    assert len(expected) > 10
    assert set(map(tuple, boxes[boxes.any(axis=1)])) == expected
    assert not frames.people.any()
