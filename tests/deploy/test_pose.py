"""The pose as an autopilot gives it: late, seldom, and in messages of its own."""

import math
from collections import deque

import numpy as np
import pytest
from flights import MOUNT, POSE, RUNNER, WALKER, fly, frozen
from helpers import scene_of
from scipy.spatial.transform import Rotation

import tracking
from tracking.deploy.sensing.history import History, Sample
from tracking.deploy.sensing.inputs import attitude_of
from tracking.deploy.sensing.model import STOP
from tracking.deploy.sensing.mount import Pose
from unreal_blocks.levels import draw_scene

EPOCH = 1.8e9  # s


def test_a_history_is_exact_for_a_steady_acceleration():
    history = History()
    for time in 0.0, 0.25, 0.5:
        history.add(Sample(time, 3 * time**2, 6 * time))

    assert history.at(0.4) == pytest.approx((0.4, 0.48, 2.4))
    assert history.at(0.6) == pytest.approx((0.6, 0.75 + 0.3, 3))  # The rate holds.


def test_a_yaw_goes_the_short_way_round():
    history = History(angular=True)
    history.add(Sample(0.0, math.pi - 0.1, 1.0))
    history.add(Sample(0.2, 0.1 - math.pi, 1.0))

    assert history.at(0.1).value == pytest.approx(math.pi)


def test_a_mount_and_a_quaternion_agree_with_scipy():
    body = Rotation.from_euler("xyz", (0.4, -0.3, 2.0))
    own = Rotation.from_euler("xyz", (5, -25, 10), degrees=True)
    roll, pitch, yaw = attitude_of(body.as_quat(scalar_first=True))
    drone = Pose(np.array([1.0, 2, -3]), np.zeros(3), yaw, 0.0, np.array([roll, pitch]))
    eye, axes = tracking.Mount(position=(0.2, 0, 0.1), roll=5, pitch=-25, yaw=10).on(drone)

    assert eye == pytest.approx(drone.position + body.apply((0.2, 0, 0.1)))
    assert axes == pytest.approx((body * own).as_matrix())


def test_a_gimbal_takes_out_the_tilt():
    drone = Pose(np.zeros(3), np.zeros(3), math.pi / 2, 0.0, np.array([0.5, 0.5]))
    eye, axes = tracking.Mount(position=(0.2, 0, 0), pitch=-30, level=True).on(drone)

    assert eye == pytest.approx([0, 0.2, 0])
    assert axes[:, 0] == pytest.approx([0, math.sqrt(3) / 2, 0.5])  # east, and down


@pytest.mark.parametrize("mount", [{"position": (20, 0, 0)}, {"roll": 180}, {"pitch": "down"}])
def test_a_mount_that_cannot_be_is_refused(mount):
    with pytest.raises(ValueError, match=r"mount: .*Give metres"):
        tracking.Mount(**mount)


def autopilot(every, late_poses=0, late_frames=0, tilt=lambda t: (0, 0), spoil=lambda it, t: it):
    """A pose for `every` calls, and frames. Each arrives late by so many calls."""
    calls = deque(maxlen=max(late_poses, late_frames) + 1)

    def change(it, t):
        calls.append((calls[-1][0] + 1 if calls else 0, t, it))
        number, then, seen = calls[max(-1 - late_poses, -len(calls))]
        if number % every == 0:
            position = {"time": EPOCH + then, "position": seen.position, "velocity": seen.velocity}
            for message in position, {"time": EPOCH + then, "attitude": (*tilt(then), seen.yaw)}:
                if message := spoil(message, t):
                    it.follower.add_pose(**message)
        _, then, seen = calls[max(-1 - late_frames, -len(calls))]
        images = {"depth": seen.depth, "people": seen.people, "colour": seen.colour}
        return dict.fromkeys(POSE) | images | {"time": EPOCH + t, "taken": EPOCH + then}

    return change


def run(change, vehicle="px4", **options):
    options |= {"seconds": 25, "rate": 20, "flown": vehicle, "vehicle": vehicle, "max_speed": 6}
    return fly(change, draw_scene("jog", index=3), **options)


@pytest.mark.parametrize("vehicle", ["airsim", "px4"])
@pytest.mark.parametrize(("every", "late_poses", "late_frames"), [(1, 2, 0), (5, 2, 3), (5, 0, 0)])
def test_it_keeps_up_with_a_runner_on_poses_that_are_slow_and_late(
    vehicle, every, late_poses, late_frames
):
    change = autopilot(every, late_poses, late_frames)
    flight = run(change, vehicle, mount=tracking.Mount(**MOUNT))

    assert (flight.stops, flight.collided) == (0, False)
    assert np.mean(flight.gaps) == pytest.approx(4, abs=0.6)
    assert max(flight.gaps) < 7


def test_a_pose_that_step_repeats_dates_from_its_first_appearance():
    kept = {}

    def change(it, t):
        if round(20 * t) % 5 == 0:
            kept.update({key: getattr(it, key) for key in POSE})
        return kept | {"time": t}

    flight = run(change, "airsim")

    assert (flight.stops, flight.collided) == (0, False)
    assert np.mean(flight.gaps) == pytest.approx(4, abs=0.6)
    assert flight.heights.max() < 4


def test_the_newest_time_that_it_was_given_does_for_the_present():
    link = autopilot(2, late_frames=2)
    flight = run(lambda it, t: link(it, t) | {"time": None}, mount=tracking.Mount(**MOUNT))

    assert flight.statuses.count("following") > 450
    assert np.mean(flight.gaps) == pytest.approx(4, abs=0.6)


def swaying(t):
    return 0.75 * math.sin(1.5 * t), 0.2 * math.sin(t)  # It banks by 43 degrees.


def test_a_bolted_camera_may_bank_steeply():
    options = {"scene": scene_of(WALKER), "rate": 20, "tilt": swaying}
    by_step = fly(lambda it, t: {"time": t}, **options)
    by_mount = fly(autopilot(2, 1, 2, swaying), mount=tracking.Mount(**MOUNT), **options)

    for flight in by_step, by_mount:
        assert not flight.stops
        assert flight.gaps[-1] == pytest.approx(4, abs=0.5)
        assert flight.heights[40:] == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("depth_range", [10, None])
def test_a_nose_lifted_until_nothing_returns_is_normal_flight_for_a_moment(depth_range):
    def flight(until):
        return fly(
            lambda it, t: {"depth": it.depth * (it.depth < 10) if depth_range else it.depth},
            scene_of(WALKER),
            tilt=lambda t: (0, math.radians(55) * (5 <= t < until)),
            depth_range=depth_range,
        )

    brief, lasting = flight(6), flight(99)

    assert (brief.stops, brief.statuses[-1]) == (0, "following")
    assert min(it.north for it in brief.commands) > -1.5
    assert (lasting.statuses[-1][:7], lasting.commands[-1]) == ("stopped", STOP)


def test_a_reset_in_flight_with_the_nose_down():
    def change(it, t):
        if t == 5:
            it.follower.reset(it.box[0])
        return {}

    flight = fly(change, scene_of(WALKER), tilt=lambda t: (0, -0.35 * (5 <= t < 5.5)))

    assert "sees the horizon" in flight.statuses[20]
    assert (flight.stops, flight.statuses[-1]) == (0, "following")


def test_a_reset_between_two_poses_needs_no_new_one():
    link = autopilot(5)

    def change(it, t):
        given = link(it, t)
        if round(20 * t) == 102:
            it.follower.reset(it.box[0])
        return given

    flight = fly(change, scene_of(WALKER), rate=20, mount=tracking.Mount(**MOUNT))

    assert set(flight.statuses) == {"following"}


def from_6_s(change):
    return lambda message, t: change(message) if t >= 6 else message


def with_attitude(change):
    return from_6_s(
        lambda it: it | {"attitude": change(it["attitude"])} if "attitude" in it else it
    )


SPOILED = {
    "4 Hz or more": from_6_s(lambda it: None),
    "Give both at 4 Hz": from_6_s(lambda it: it if "attitude" in it else None),
    "frames' clock": from_6_s(lambda it: it | {"time": it["time"] - EPOCH}),
    "in the future": from_6_s(lambda it: it | {"time": it["time"] + 60}),
    "time must be a finite": from_6_s(lambda it: it | {"time": None}),
    "velocity must be": from_6_s(lambda it: it | {"velocity": None, "position": (0, 0, -3)}),
    "upside down": with_attitude(lambda it: (2, -12, 0)),  # degrees
    "no unit quaternion": with_attitude(lambda it: (0, 0, 0, 0)),
    "yaw has jumped": with_attitude(lambda it: (0, 0, it[2] + 1.5)),
}


@pytest.mark.parametrize(("cause", "spoil"), SPOILED.items(), ids=SPOILED)
def test_bad_messages_bring_it_to_rest(cause, spoil):
    options = {"rate": 20, "max_speed": 6, "mount": tracking.Mount(**MOUNT)}
    flight = fly(autopilot(2, spoil=spoil), scene_of(RUNNER), **options)

    assert cause in flight.statuses[-1]
    assert (flight.commands[-1], flight.speed < 0.15) == (STOP, True)
    assert flight.positions[-1][0] - flight.positions[120][0] < 8


@pytest.mark.parametrize("way", ["add_pose", "step"])
def test_resets_do_not_revive_a_dead_link(way):
    link = autopilot(2, spoil=from_6_s(lambda it: None)) if way == "add_pose" else frozen(POSE)

    def change(it, t):
        if it.follower.status.startswith("stopped"):
            it.follower.reset((40, 20, 50, 50))
        return {"time": t} | link(it, t)

    flight = fly(change, scene_of(RUNNER), 16, 20, max_speed=6, mount=tracking.Mount(**MOUNT))

    assert 0 < flight.positions[-1][0] - flight.positions[120][0] < 8
    assert flight.speed < 0.15


@pytest.mark.parametrize("step", [0.3, 0.5, -0.4])
def test_a_clock_that_is_set_does_not_end_the_flight(step):
    flight = fly(lambda it, t: {"time": t + step * (t > 8)}, scene_of(RUNNER), 14, 20, max_speed=6)

    assert flight.statuses[-1] == "following"
    assert flight.stops <= 1


def test_a_frame_may_be_dated_a_moment_after_the_call():
    assert not fly(lambda it, t: {"time": t, "taken": t + 0.002}, scene_of(WALKER), 3).stops
