import numpy as np
import pytest
from helpers import box, scene_of, standing, world_of

from unreal_blocks.builtin.world import BuiltinWorld
from unreal_blocks.camera import Camera
from unreal_blocks.scene import Person
from unreal_blocks.sensors.noise import NOISY, NoisyWorld, Sensor
from unreal_blocks.world import Command

SCENE = scene_of(Person(((5, -2), (5, 2)), speed=1, target=True), box(9, 0, 1, 30))


def pair(size, share=1.0, scene=SCENE, seeds=None, sensor=NOISY):
    """A noisy world, and the clean one inside it."""
    noisy = NoisyWorld(clean := BuiltinWorld(size, Camera(), 0.25), Sensor(**sensor), share, 0.25)
    noisy.reset(range(size), [scene] * size, seeds or range(size))
    return noisy, clean


def fly(world, steps=1, north=0.0, turn=0.0):
    for _ in range(steps):
        size = world.batch_size
        world.step(Command(np.tile([north, 0, 0], (size, 1)), np.full(size, turn)))


def test_depth_has_the_stated_error_and_holes():
    noisy, clean = pair(40)
    ratio = noisy.sense()[0].depth / clean.sense()[0].depth

    assert np.mean(ratio == 0) == pytest.approx(0.05, abs=0.003)
    assert ratio[ratio > 0].mean() == pytest.approx(1, abs=0.001)
    assert ratio[ratio > 0].std() == pytest.approx(0.02, abs=0.001)
    assert abs(np.corrcoef(ratio.reshape(40, -1)) - np.eye(40)).max() < 0.06


def test_frames_are_a_step_late_with_their_own_pose_and_some_masks_are_empty():
    (noisy, clean), blank, everyone = pair(50), [], np.ones(50, bool)
    assert not noisy.sense(clothes=everyone)[0].age.any()
    for _ in range(20):
        before = clean.sense(clothes=everyone)[0]
        fly(noisy, north=0.3, turn=0.02)
        (frames, truth), (now, true) = noisy.sense(clothes=everyone), clean.sense()
        blank += [*(empty := ~frames.people.any(axis=(1, 2)))]

        assert (frames.age == 0.25).all()
        for name in "position", "rotation", "colour":
            assert np.array_equal(getattr(frames, name), getattr(before, name))
        assert np.array_equal(frames.people[~empty], before.people[~empty])
        assert np.median(frames.depth / before.depth) == pytest.approx(1, abs=0.005)
        assert np.array_equal(frames.drone.position, now.drone.position)
        assert np.array_equal(truth.target_pixels, true.target_pixels)
    assert np.mean(blank) == pytest.approx(0.15, abs=0.03)


def test_looking_twice_changes_nothing():
    noisy, _ = pair(3)
    noisy.sense()
    fly(noisy, turn=1)

    assert np.array_equal(noisy.sense()[0].depth, noisy.sense(colour=True)[0].depth)


def test_each_episode_has_its_own_drift_and_lags():
    noisy, _ = pair(200, scene=scene_of(standing(50, 0)))
    fly(noisy, 1, turn=1)
    lags = -0.25 / np.log(1 - noisy.sense()[0].drone.yaw_rate)
    fly(usual := world_of(scene_of()), 1, turn=1)
    factors = lags / (-0.25 / np.log(1 - usual.sense()[0].drone.yaw_rate))
    fly(noisy, 40)
    drift = noisy.sense()[0].drone.velocity[:, :2]

    assert (factors.min(), factors.max()) == pytest.approx((0.7, 1.3), abs=0.03)
    assert np.hypot(*drift.T).max() == pytest.approx(0.3, abs=0.01)
    assert drift.mean(axis=0) == pytest.approx([0, 0], abs=0.03)


def test_a_share_leaves_the_other_episodes_untouched():
    noisy, clean = pair(200, share=0.3)
    noisy.sense()
    fly(noisy, 1)
    frames, now = noisy.sense()[0], clean.sense()[0]
    untouched = (frames.depth == now.depth).all(axis=(1, 2))

    assert untouched.mean() == pytest.approx(0.7, abs=0.07)
    assert np.array_equal(untouched, frames.age == 0)
    assert not now.drone.velocity[untouched].any()


def test_a_seed_gives_the_same_noise_in_any_batch():
    (many, _), (one, _) = pair(4), pair(1, seeds=[2])
    for world in many, one:
        world.sense()
        fly(world, north=1)

    assert np.array_equal(many.sense()[0].depth[2], one.sense()[0].depth[0])


def test_a_longer_delay_and_a_range():
    (noisy, clean), seen = pair(2, sensor={"delay": 3, "depth_range": 7}), []
    for step in range(8):
        frames = noisy.sense()[0]
        seen.append(clean.sense()[0].depth)
        expected = seen[max(step - 3, 0)]
        fly(noisy, north=1)

        assert np.array_equal(frames.depth, expected * (expected <= 7))
        assert (frames.age[0], frames.depth_range) == (min(step, 3) / 4, 7)


def test_a_detector_misses_jitters_and_imagines():
    noisy, _ = pair(600, sensor={"misses": 0.3, "jitter": 0.1, "false_boxes": 0.2})
    frames, truth = noisy.sense()
    found, (left, top, right, bottom) = frames.boxes[:, 0], truth.target_box[0]
    shares = (found[found.any(axis=1)] - truth.target_box[0]) / ((right - left, bottom - top) * 2)

    assert not frames.people.any()
    assert len(shares) / 600 == pytest.approx(0.7, abs=0.06)
    assert (shares.mean(), shares.std()) == pytest.approx((0, 0.1), abs=0.01)
    assert frames.boxes[:, 1:].any(axis=(1, 2)).mean() == pytest.approx(0.2, abs=0.05)
