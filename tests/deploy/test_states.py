"""The state machine, and what the drone does while it waits or stops."""

import math

import numpy as np
import pytest
from flights import RUNNER, WALKER, after, fly
from helpers import box, scene_of, standing, world_of

import tracking
from tracking.deploy.events import Event, Report, fault
from tracking.deploy.pursuit import Pursuit
from tracking.deploy.sensing.model import STOP
from tracking.deploy.states import StateMachine
from unreal_blocks.scene import Person

REPORTS = {".": [], "x": [fault("bad")], "!": [Report(Event.VOID, "void")]}


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("..x...", "ffsfff"),  # One fault costs one call.
        (".xx.....", "fsssssff"),  # After two, it needs a second of good input.
        (".x.x.x.....", "fsfssssssff"),
        (".x....x.", "fsffffsf"),
        ("..!.....", "ffssssss"),
    ],
)
def test_when_it_stops_and_starts_again(calls, expected):
    machine, headings = StateMachine(), ""
    for number, call in enumerate(calls):
        machine.update([*REPORTS[call], Report(Event.SEEN)], number / 4)
        headings += machine.status[0]

    assert headings == expected


def broken_camera(start):
    return after(start, lambda it: {"depth": None})


@pytest.mark.parametrize("rate", [4, 20])
def test_a_stop_from_a_run_lifts_it_little_more_than_coasting_would(rate):
    camera = broken_camera(10)
    options = {"seconds": 15, "rate": rate, "max_speed": 6}
    flight = fly(lambda it, t: camera(it, t) | {"time": t}, scene_of(RUNNER), **options)
    lift = flight.heights[-1] - flight.heights[10 * rate]

    assert 0 <= lift < 1.25  # Coasting lifts AirSim's drone by 0.9 / 9.81 * 4.5^2 / 2 = 0.93 m.
    assert {it.down for it in flight.commands[10 * rate :]} == {0}
    assert flight.speed < 0.15


def test_a_fault_that_keeps_coming_back_does_not_pump_it_up():
    flight = fly(
        lambda it, t: {"depth": None} if t % 1.5 == 1.25 else {},
        scene_of(RUNNER),
        seconds=30,
        max_speed=6,
    )

    assert flight.stops > 15
    assert flight.heights.max() < 4.5


def low_stop(*things, heights):
    """A drone that is 1.5 m high loses its camera after one frame."""
    scene = scene_of(standing(5, 0), *things, height=1.5)
    return fly(broken_camera(0.25), scene, flown="px4", vehicle="px4", heights=heights)


def test_it_climbs_to_clear_heads_and_no_farther():
    flight = low_stop(heights=4)

    assert 1.75 + 0.5 < flight.heights[-1] <= flight.heights.max() < 1.75 + 0.5 + 0.3
    assert flight.commands[-1] == STOP


@pytest.mark.parametrize("heights", [1.5, (1, 4.5)])
def test_it_stays_low_if_it_is_told_to_or_has_not_seen_what_is_above(heights):
    flight = low_stop(heights=heights)

    assert {it.down for it in flight.commands[1:]} == {0}


def test_it_stays_low_under_a_roof():
    roof = box(25, 0, 40, 30, 0.2, elevation=2.6)
    options = {"flown": "px4", "vehicle": "px4", "heights": (1, 4.5)}
    flight = fly(broken_camera(8), scene_of(WALKER, roof, height=1.5), **options)

    assert flight.positions[-1][0] > 6
    assert {it.down for it in flight.commands[32:]} == {0}
    assert not flight.collided


def test_braking_ends_even_if_the_drone_does_not_obey():
    world = world_of(scene_of(standing(4, 0)))
    follower, commands = tracking.Follower("pretrained", world.sense()[1].target_box[0]), []
    for step in range(30):
        drift = {"position": (step / 2, 0, -3), "velocity": (2, 0, 0), "yaw": 0, "yaw_rate": 0}
        commands.append(follower.step(**drift))

    assert commands[0].north < -1
    assert commands[-10:] == [STOP] * 10


def test_without_a_first_box_it_waits_for_one():
    world, follower = world_of(scene_of(standing(6, 0))), tracking.Follower("pretrained")
    frames, truth = world.sense()
    given = {name: it[0] for name, it in frames.arrays().items()}

    assert follower.step(**given) == STOP
    assert follower.status == "waiting: for a target. Call reset with their box"
    follower.reset(truth.target_box[0])
    assert follower.step(**given).north > 0


def test_an_error_of_our_own_is_logged_and_brings_it_to_rest(monkeypatch, caplog):
    def change(it, t):
        if t == 6:
            monkeypatch.setattr(Pursuit, "observe", lambda *_: math.sqrt(-1))
        return {}

    flight = fly(change, scene_of(WALKER))

    assert "an error inside the follower" in flight.statuses[-1]
    assert caplog.text.count("math domain error") == 1
    assert (flight.commands[-1], flight.speed < 0.15) == (STOP, True)


def test_something_that_hangs_before_the_lens_is_named(caplog):
    def change(it, t):
        depth = it.depth.copy()
        depth[:30, 34:38] = 0.2
        return {"depth": depth}

    flight = fly(change, scene_of(standing(6, 0)), seconds=4)

    assert "right in front of the camera" in flight.statuses[-1]
    assert np.diff(flight.positions, axis=0)[:, 0].max() < 0.1


def test_propellers_beyond_the_radius_are_named():
    def change(it, t):
        depth = it.depth.copy()
        depth[:12, :12] = depth[:12, -12:] = 0.6
        return {"depth": depth}

    assert "raise the vehicle's radius" in fly(change, scene_of(WALKER), seconds=4).statuses[-1]


def test_whoever_steps_into_the_first_box_later_is_not_followed():
    stranger = Person(((5, 6), (5, -20)), 1.5)
    scene = scene_of(Person(((5, 0), (5, -20)), 1.5, True), stranger)
    flight = fly(lambda it, t: {"people": it.people & (t > 2)}, scene, seconds=6)

    assert flight.statuses[-1] == "waiting: for a target. Call reset with their box"
    assert set(flight.commands) == {STOP}
