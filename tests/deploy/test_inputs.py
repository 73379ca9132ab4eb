"""`Follower` in closed loop, on input as cameras, detectors and autopilots really give it."""

import logging
import math
from pathlib import Path

import numpy as np
import pytest
from flights import IMAGES, POSE, WALKER, after, boxes, fly, frozen, moved, rays
from helpers import box, python, scene_of, standing, world_of

import tracking
from tracking.deploy.sensing.model import STOP
from unreal_blocks.scene import Person


def with_holes(depth):
    depth = np.where(depth > 100, np.inf, depth)
    depth[::5, ::3], depth[2::7, 1::4] = np.nan, -np.inf
    return depth


def with_airframe(depth):
    """Propellers in the top corners, and a leg in a lower one."""
    depth = depth.copy()
    depth[:8, :20], depth[:8, -20:], depth[-20:, :4] = 0.25, 0.45, 0.15
    return depth


def detections(seen):
    """The target, a doubtful box, and a dog."""
    return [[*seen.box[0], 0.8, 0], [*seen.box[0] + 9, 0.1, 0], [*seen.box[0] - 4, 0.9, 16]]


FLYABLE = {
    "holes": lambda it, t: {"depth": with_holes(it.depth)},
    "millimetres": lambda it, t: {"depth": (1000 * it.depth).clip(0, 65535).astype(np.uint16)},
    "scores and classes": lambda it, t: boxes(detections(it)),
    "a mask of scores": lambda it, t: {"people": np.where(it.people, 0.9, 0.05)},
    "a stack of masks": lambda it, t: {"people": np.stack([0.0 * it.people, it.people])},
    "a mask that is off": lambda it, t: {"people": np.roll(it.people, 2, axis=1)},
    "a sinking altitude": lambda it, t: moved(it, lambda place: place + np.array([0, 0, t / 6])),
    "a rising altitude": lambda it, t: moved(it, lambda place: place - np.array([0, 0, 1 + t / 6])),
    "map coordinates": lambda it, t: moved(it, lambda place: place + np.array([5.4e6, 4.3e5, 0])),
    "propellers": lambda it, t: {"depth": with_airframe(it.depth) if t % 0.5 else it.depth},
    "a clock": lambda it, t: {"time": 1.7e9 + t},
}


@pytest.mark.parametrize("change", FLYABLE.values(), ids=FLYABLE)
def test_it_follows(change, caplog):
    flight = fly(change)

    assert not flight.collided
    assert np.mean(flight.gaps[8:]) == pytest.approx(4, abs=0.5)
    assert np.mean(flight.positions[-8:], axis=0)[2] == pytest.approx(-3, abs=0.4)
    assert flight.statuses.count("following") > 40
    assert not caplog.records


def test_it_follows_at_any_rate_and_keeps_its_patience_in_seconds():
    def change(it, t):
        return {"time": t, "people": it.people & (not 3 < t < 5)}

    flight = fly(change, scene_of(WALKER), seconds=8, rate=20)

    assert flight.statuses[99].startswith("searching: hidden for 2.0")
    assert flight.statuses[-1] == "following"
    assert flight.gaps[-1] == pytest.approx(4, abs=0.5)


def test_a_stated_range_makes_the_sky_free_and_an_unstated_one_is_named(caplog):
    def change(it, t):
        return {"depth": it.depth * (it.depth < 10)}

    assert fly(change, scene_of(WALKER), depth_range=10).gaps[-1] == pytest.approx(4, abs=0.5)
    assert not caplog.records
    assert "give depth_range" in fly(change, scene_of(WALKER), seconds=2).statuses[-1]
    assert len(caplog.records) == 1


CONTRADICTIONS = {
    "depth is all far away": after(0, lambda it: {"depth": 1000 * it.depth}),
    "the ground is not at 0": after(0, lambda it: {"depth": it.depth / 0.3048}),
    "the wrong sign": after(0, lambda it: moved(it, lambda place: place * (1, 1, -1))),
    "rolled or mirrored": after(
        0, lambda it: {"camera_rotation": it.camera_rotation[:, [1, 2, 0]]}
    ),
    "no rotation matrix": after(6, lambda it: {"camera_rotation": np.zeros((3, 3))}),
    "in radians": after(6, lambda it: {"yaw": it.yaw + math.pi / 2}),
    "far from position": after(6, lambda it: {"camera_position": np.zeros(3)}),
    "has jumped": after(6, lambda it: moved(it, lambda place: place + np.array([0, 5, 0]))),
    "as velocity says": after(6, lambda it: {"velocity": -it.velocity}),
    "repeats one image": frozen(["depth", "people", "colour"]),
    "not its size": after(6, lambda it: boxes(it.box - np.pad(it.box[:, :2], ((0, 0), (2, 0))))),
    "shares of the picture": after(6, lambda it: boxes(it.box / (96, 72, 96, 72))),
    "outside the depth image": after(6, lambda it: boxes(4 * it.box)),
    "whole picture": after(6, lambda it: {"people": ~it.people}),
    "repeats one": frozen(["depth"]),
    "ground has moved": after(6, lambda it: {"depth": it.depth / 0.3048}),
    "uint8 RGB": after(6, lambda it: {"colour": np.zeros((9, 9, 4), np.uint8)}),
    "rows of one length": after(6, lambda it: boxes([[1, 2, 3, 4], [1, 2]])),
    "time must rise": lambda it, t: {"time": min(t, 6)},
    "Give seconds": lambda it, t: {"time": 1000 * t},
    "along each ray": after(6, lambda it: {"depth": it.depth * np.linalg.norm(rays(it), axis=2)}),
    "time must be a finite": after(6, lambda it: {"time": "n/a"}),
    "no return at all": after(6, lambda it: {"depth": 0 * it.depth}),
    "one clock": after(6, lambda it: {"age": -3}),
    "velocity must be": after(6, lambda it: {"velocity": None}),
}


@pytest.mark.parametrize(("cause", "change"), CONTRADICTIONS.items(), ids=CONTRADICTIONS)
def test_a_contradiction_is_named_once_and_the_drone_stands_still(cause, change, caplog):
    flight = fly(change, scene_of(WALKER))

    assert flight.statuses[-1].startswith("stopped: ")
    assert cause in flight.statuses[-1]
    assert [(it.levelno, cause in it.message) for it in caplog.records] == [(logging.WARNING, True)]
    assert flight.commands[-1] == STOP
    assert flight.speed < 0.15


def frozen_after_a_burst():
    """The last two calls before the link freezes come 10 ms apart."""
    link = frozen(POSE)
    return lambda it, t: link(it, t) | {"time": min(t, 6.01)}


def jump_behind_a_gap(it, t):
    return moved(it, lambda place: place + (math.nan if t == 6 else 3 * (t > 6)))


@pytest.mark.parametrize(
    ("cause", "change", "rate"),
    [
        ("stays the same", frozen(POSE, start=0), 4),
        ("stays the same", frozen(POSE), 4),
        ("stays the same", frozen(["position", "camera_position"]), 4),
        ("stays the same", frozen([*POSE, *IMAGES], start=0), 4),
        ("stands still", frozen([*POSE, "time"]), 4),
        ("stands still", frozen([*POSE, *IMAGES, "time"]), 20),
        ("stands still", lambda it, t: {"time": min(t, 6 + t / 1000)}, 4),
        ("stands still", frozen_after_a_burst(), 4),
        ("has jumped", jump_behind_a_gap, 4),
        ("yaw_rate says", lambda it, t: {"yaw_rate": math.degrees(it.yaw_rate)}, 4),
        ("time must rise", lambda it, t: {"time": t}, 1),
    ],
)
def test_a_bad_source_ends_in_a_standstill(cause, change, rate):
    flight = fly(change, scene_of(Person(((4, 1), (60, 30)), 1.5, True)), rate=rate)

    assert cause in flight.statuses[-1]
    assert (flight.commands[-1], flight.speed < 0.15) == (STOP, True)


@pytest.mark.parametrize("kind", ["box", "people"])
def test_a_frozen_detector_is_not_chased(kind):
    kept, turning = frozen([kind], start=3), Person(((4, 0), (9, 0), (9, 40)), 1.5, True)

    def change(it, t):
        return boxes(kept(it, t)["box"]) if kind == "box" else kept(it, t)

    flight = fly(change, scene_of(turning))

    assert "detector repeats itself" in flight.statuses[-1]
    assert (flight.commands[-1], flight.speed < 0.15) == (STOP, True)


def test_a_stop_brakes_short_of_the_wall_that_coasting_would_hit():
    runner = Person(((4, 0), (15, 0), (15, 20)), 2.5, True)
    start = fly(scene=scene_of(runner), seconds=4)
    wall = box(start.positions[-1][0] + 3.4, 0, 0.4, 30, 3, elevation=2.2)
    flight = fly(after(4, lambda it: {"depth": None}), scene_of(runner), seconds=8)
    slid = flight.positions[-1][0] - flight.positions[16][0]

    assert start.speed > 2.3
    assert slid < 0.6 * start.speed / 1.14  # Told to stand still, it would coast for speed / gain.
    assert not fly(after(4, lambda it: {"depth": None}), scene_of(runner, wall), seconds=8).collided


def test_it_waits_while_it_cannot_tell_twins_apart():
    kit = {"shirt": "#101010", "trousers": "#101010", "times": (0, 2, 5, 7, 20)}
    target = Person(((4, -1), (4, 0), (4, 0), (4, -1), (4, -1)), target=True, **kit)
    twin = Person(((4, 1), (4, 0), (4, 0), (4, 1), (4, 1)), **kit)

    def blackout(it, t):
        return {"people": it.people & (not 3 < t < 7)}

    flight = fly(blackout, scene_of(target, twin), seconds=9)

    assert flight.statuses[3] == "following"
    assert all(it.startswith("waiting") for it in flight.statuses[28:])


def test_it_senses_obstacles_at_the_height_where_it_is():
    low_wall = box(3, 0, 0.4, 9, 1.6)
    world = world_of(scene_of(low_wall, standing(8, 0), height=1.2))
    frames, _ = world.sense()
    follower = tracking.Follower("pretrained", (0, 0, 1, 1))
    given = {name: it[0] for name, it in vars(frames.drone).items()}
    given |= {"camera_position": frames.position[0], "camera_rotation": frames.rotation[0]}
    follower.step(frames.depth[0], frames.people[0], **given)
    obstacles = follower._flight.pursuit.stack.perception.obstacles(0)

    assert obstacles[:, 0].min() == pytest.approx(2.8, abs=0.05)


def test_no_kernel_is_loaded_in_flight_not_even_to_brake():
    code = """
import sys, numba, tracking
sys.path[:0] = sys.argv[1:]
import flights, helpers

start, Dispatcher, made = tracking.Follower.__init__, numba.core.dispatcher.Dispatcher, []
def watched(self, *given):
    start(self, *given)
    load = Dispatcher.compile
    Dispatcher.compile = lambda it, types: made.append(it.py_func.__name__) or load(it, types)
world = helpers.world_of(helpers.scene_of(flights.WALKER))
world.step(helpers.command()), world.sense(colour=True)  # Its own kernels do not count.
tracking.Follower.__init__ = watched
flight = flights.fly(lambda it, seconds: {"depth": None} if seconds > 3 else {}, seconds=5)
print(flight.statuses[-1][:7], made)
"""
    result = python("-c", code, Path(__file__).parent, Path(__file__).parents[1])

    assert result.stdout == "stopped []\n", result.stderr


def test_a_camera_that_is_blind_along_its_rim_sets_off():
    def change(it, t):
        depth = np.zeros_like(it.depth)
        depth[3:-3, 3:-5] = it.depth[3:-3, 3:-5]
        return {"depth": depth}

    assert fly(change, scene_of(WALKER)).gaps[-1] == pytest.approx(4, abs=0.5)
