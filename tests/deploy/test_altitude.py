"""The ground is the surface that the target walks on."""

import numpy as np
import pytest
from flights import WALKER, after, fly, moved, rays
from helpers import box, scene_of, standing
from scipy.spatial.transform import Rotation


def ditch(deep, start=0):
    """All the ground is lower but a path 2 m wide, on which the target walks."""

    def change(it):
        through, eye = rays(it), it.camera_position
        points = eye + through * it.depth[..., None]
        is_off_path = (points[..., 2] > -0.02) & (it.depth < 500) & (abs(points[..., 1]) > 1)
        return {"depth": np.where(is_off_path, (deep - eye[2]) / through[..., 2], it.depth)}

    return after(start, change)


@pytest.mark.parametrize("start", [0, 3])
@pytest.mark.parametrize("deep", [0.7, 1, 4])
def test_lower_ground_in_view_is_no_reason_to_descend(deep, start):
    flight = fly(ditch(deep, start), scene_of(WALKER))

    assert flight.heights[4:].min() > 2.85
    assert flight.statuses[-1] == "following"
    assert not flight.stops


def test_nor_is_it_while_the_target_is_hidden():
    def change(it, t):
        return {"depth": it.depth * 1.3, "people": it.people & False} if t > 4 else {}

    assert fly(change, scene_of(WALKER), seconds=9).heights[4:].min() > 2.85


@pytest.mark.parametrize("scale", [1.2, 1.4, 1.7])
def test_depth_that_reads_too_far_keeps_it_over_heads(scale):
    flight = fly(after(2, lambda it: {"depth": it.depth * scale}), scene_of(WALKER), seconds=15)

    assert flight.heights.min() > 1.75 + 0.5


@pytest.mark.parametrize("error", [-1.5, 1.5])
@pytest.mark.parametrize("height", [1.5, 3, 4.5])
def test_the_ground_is_found_beneath_roofs_and_beside_walls(height, error):
    things = box(4, -4, 6, 4, 0.6 * height), box(7, 4, 1, 6, 20), standing(5, 0)
    shift = np.array([0, 0, error * height / 4.5])
    flight = fly(
        lambda it, t: moved(it, lambda place: place + shift),
        scene_of(*things, height=height),
        seconds=6,
        heights=height,
    )

    assert flight.heights[-1] == pytest.approx(height, abs=0.15)


def test_a_reset_keeps_the_ground_that_has_drifted_far():
    def change(it, t):
        if t == 25:
            it.follower.reset(it.box[0])
        return moved(it, lambda place: place - np.array([0, 0, min(t / 4, 6)]))

    flight = fly(change, scene_of(WALKER), seconds=30)

    assert not flight.stops
    assert flight.heights[-1] == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("degrees", [10, 15])
def test_a_wrong_pitch_is_no_reason_to_descend(degrees):
    error = Rotation.from_euler("y", -degrees, degrees=True).as_matrix()
    flight = fly(lambda it, t: {"camera_rotation": it.camera_rotation @ error}, scene_of(WALKER))

    assert flight.heights.min() > 2.75


def test_the_altitude_may_drift_while_the_target_is_hidden():
    def change(it, t):
        hidden = {"people": it.people & False} if t > 3 else {}
        return moved(it, lambda place: place - np.array([0, 0, 0.4 * max(t - 3, 0)])) | hidden

    assert fly(change, scene_of(WALKER), seconds=9).heights.min() > 1.75 + 0.5


@pytest.mark.parametrize("jump", [-6, 6])
def test_a_reset_recovers_from_a_jump_of_the_altitude(jump):
    def change(it, t):
        if t == 5:
            assert "jumped" in it.follower.status
            it.follower.reset(it.box[0])
        return moved(it, lambda place: place + np.array([0, 0, jump * (t >= 4)]))

    flight = fly(change, scene_of(WALKER))

    assert flight.statuses[-1] == "following"
    assert flight.heights[-1] == pytest.approx(3, abs=0.2)
