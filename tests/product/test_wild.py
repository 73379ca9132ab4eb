"""The wild rules, and a policy that is told its limits."""

import logging
import math

import numpy as np
import pytest
from helpers import box, command, scene_of, standing

import tracking
from tracking.config.merge import configure
from tracking.config.schema import in_effect
from tracking.control.settings import Variety
from tracking.tasks.variety import vary
from tracking.worlds import open_world
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Person, save_scene

RUNNER = scene_of(Person(((4, 0), (8, 0), (300, 0)), target=True, times=(0, 3, 76)))  # 4 m/s
WALKER = scene_of(Person(((4, 0), (300, 0)), 1.4, True))


def test_classic_is_the_default():
    assert in_effect(configure("classic")) == in_effect(configure())


def test_pretrained_carries_the_wild_rules_and_takes_the_classic_ones():
    wild, classic = (tracking.load("pretrained", it).config for it in (None, "classic"))

    assert in_effect(wild) == in_effect(tracking.load("pretrained", "wild").config) | {
        key: in_effect(wild)[key] for key in ("scenes.levels", "scenes.test_levels")
    }
    assert (wild.control.max_speed, wild.control.band, wild.sensor.depth_range) == (6, (1, 4.5), 10)
    assert (classic.control.max_speed, classic.control.band) == (3, (3, 3))
    assert classic.test_levels == ("blocks", "clutter", "dense")


@pytest.mark.parametrize("level", ["jog", "hide", "park", "indoor", "team"])
def test_pretrained_flies_the_wild_levels(level):
    summary = tracking.evaluate("pretrained", level=level, episodes=32, steps=200).summary

    assert summary["success"] > 0.8
    assert summary["reward_percent"] > 85
    assert 0 < summary["filtered_percent"] < 15


def test_the_planner_ducks():
    summary = tracking.evaluate("planner", "wild", level="indoor", episodes=8, steps=200).summary

    assert summary["success"] > 0.8


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"control.max_speed": 7}, "trained for 2 to 6"),
        ({"follow.standoff": 2}, "trained for 3 to 7"),
        ({"control.height": [4, 2]}, "lower height first"),
        ({"control.height": [1, 4], "vehicle.radius": 1.2}, "touch the ground"),
        ({"vehicle": "mavic"}, "airsim, arducopter, px4"),
    ],
)
def test_limits_that_it_cannot_honour_are_refused(changes, words):
    with pytest.raises(ValueError, match=words):
        tracking.load("pretrained", changes)


@pytest.mark.parametrize(
    ("policy", "changes", "words"),
    [
        ("pretrained-pixels", "wild", "holds one height"),
        ("hover", {"vehicle.radius": 1.2}, "too large to start"),
        ("hover", {"follow.standoff": 60}, "no room to start"),
    ],
)
def test_what_cannot_be_flown_indoors_is_refused(policy, changes, words):
    with pytest.raises(ValueError, match=words):
        tracking.evaluate(policy, changes, level="indoor", episodes=1)


def test_hitting_a_person_is_a_cause_of_its_own(tmp_path):
    behind = Person(((-6, 0), (9, 0)), 1.5)
    save_scene(scene_of(standing(4, 2), behind, height=2), file := tmp_path / "scene.toml")

    assert tracking.evaluate("hover", {"control.height": 2}, scenes=file).causes == ["hit_person"]


def test_variety_stays_within_its_ranges_and_leaves_the_scene_flyable():
    limits, indoor = configure("wild").limits(400), draw_scene("indoor")
    for seed, told in enumerate(limits):
        vary(told, Variety(share=1), RUNNER if seed % 2 else indoor, seed)
    runs, walks = limits[1::2], limits[::2]

    assert 2 <= walks["max_speed"].min() < 2.6 < 5 < runs["max_speed"].min()
    assert [limits["standoff"].min(), limits["standoff"].max()] == pytest.approx([3, 7], abs=0.1)
    assert walks["low"].max() <= 1.6 < 4 < runs["low"].max()
    assert (limits["low"] <= limits["high"]).all()
    assert 2.5 <= limits["vehicle"][:, 3].min() < 2.6  # acceleration


def follow(scene, seconds=25, flown="airsim", late=0, **options):
    """A `Follower`'s last 8 s: its speeds, heights and distances; and its last status."""
    world = open_world(configure({"vehicle": flown}), 1)
    world.reset([0], [scene], [0])
    follower, rows = tracking.Follower("pretrained", world.sense()[1].target_box[0], **options), []
    sent = [(0, 0, 0, 0)]
    for _ in range(4 * seconds):
        frames, truth = world.sense()
        velocity = follower.step(**{name: it[0] for name, it in frames.arrays().items()})
        sent.append(velocity)
        world.step(command(*sent[-1 - late]))
        here = frames.drone.position[0]
        rows.append((math.hypot(*velocity[:2]), -here[2], math.dist(here[:2], truth.people[0, 0])))
        assert not truth.collided[0]
    return *np.transpose(rows[-32:]), follower.status


def test_a_follower_stays_at_3_m_s_and_3_m_unless_it_is_told_more():
    speeds, heights, *_ = follow(RUNNER, seconds=9)
    fast, _, distances, _ = follow(RUNNER, max_speed=6)

    assert speeds.max() == pytest.approx(3)
    assert heights[-1] == pytest.approx(3, abs=0.1)
    assert fast.mean() > 3.9
    assert distances.max() < 5.5


@pytest.mark.parametrize("vehicle", ["px4", "arducopter"])
@pytest.mark.parametrize(("standoff", "heights"), [(3, 2), (5, (1, 2)), (7, (3.5, 4.5))])
def test_a_follower_keeps_the_standoff_and_the_heights_that_it_is_told(vehicle, standoff, heights):
    options = {"vehicle": vehicle, "standoff": standoff, "heights": heights, "max_speed": 2.5}
    speeds, flown, distances, status = follow(WALKER, flown=vehicle, **options)

    assert status == "following"
    assert speeds.max() <= 2.5 + 1e-9
    assert np.min(heights) - 0.05 < flown.min() <= flown.max() < np.max(heights) + 0.05
    assert distances.mean() == pytest.approx(standoff, abs=0.6)


STOP_AND_GO = scene_of(
    Person(
        ((4, 0), (8, 0), (26, 0), (26.1, 0), (46, 0), (46.1, 0), (66, 0), (66.1, 0), (99, 0)),
        target=True,
        times=(0, 3, 9, 13, 19, 23, 29, 33, 60),
    ),
    box(30, 9, 60, 0.3),
)


@pytest.mark.parametrize("late", [0, 1])
@pytest.mark.parametrize("flown", ["airsim", "px4", "arducopter"])
def test_a_drone_that_brakes_as_its_vehicle_says_is_not_slowed(flown, late, caplog):
    follow(STOP_AND_GO, 36, flown, late, vehicle=flown, max_speed=6)

    assert "more slowly" not in caplog.text


TOO_WEAK = pytest.mark.xfail(
    strict=True,
    reason="Flown as AirSim's drone, one this weak overshoots the runner's stop, and loses them.",
)


@pytest.mark.parametrize("acceleration", [pytest.param(1.5, marks=TOO_WEAK), 1.6])
def test_a_drone_that_brakes_more_slowly_is_slowed_and_the_follower_says_so(acceleration, caplog):
    with caplog.at_level(logging.WARNING):
        speeds, *_, status = follow(STOP_AND_GO, 36, {"acceleration": acceleration}, max_speed=6)

    assert "more slowly than its vehicle says" in status
    assert caplog.text.count("Following more slowly") == 1
    assert speeds.max() < 4.3
