"""Holding on to one person among others."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
from helpers import box, command, scene_of, stack_of, standing, world_of

from tracking.config.schema import Config
from tracking.perception.people import kalman
from tracking.perception.people.everyone import PERSON, pairing_chances, track_everyone
from tracking.perception.people.finding.detection import DETECTION
from unreal_blocks.camera import Camera
from unreal_blocks.kernels.rays import view_of
from unreal_blocks.levels import draw_scenes
from unreal_blocks.scene import Person
from unreal_blocks.sensors.detector import detect

ONE = np.ones(1, bool)


def errors(scene, steps, seed=0, spoil=lambda frames, step: frames):
    """For each step of a hovering drone: metres from the track to the target, NaN while unseen."""
    world, stack, found = world_of(scene, seeds=[seed]), stack_of(Config()), []
    for step in range(steps):
        frames, truth = world.sense(clothes=ONE)
        stack.observe(spoil(frames, step), ONE & (step == 0), truth.target_box * (step == 0))
        track = stack.perception.tracks[0]
        error = np.hypot(*(truth.people[0, 0] - (track["x"], track["y"])))
        found.append(error if track["box"].any() else np.nan)
        world.step(command())
    return np.array(found)


def colourless(frames, step):
    return dataclasses.replace(frames, colour=None)


def test_clothes_are_painted_as_in_the_whole_picture():
    world = world_of(*draw_scenes(["crowd"], 8, "test"), seeds=range(8))
    wanted = np.arange(8) > 0
    frames, whole = world.sense(clothes=wanted)[0], world.sense(colour=True)[0]
    shown = frames.people & wanted[:, None, None]

    assert shown.sum() > 500
    assert np.mean(abs(frames.colour[shown].astype(int) - whole.colour[shown]) <= 1) > 0.995
    assert not frames.colour[~shown].any()


@pytest.mark.parametrize("seed", range(4))
def test_two_who_meet_and_turn_back_are_told_apart_by_colour_alone(seed):
    scene = scene_of(Person(((5, -3), (5, 0)), 1, True), Person(((5.1, 3), (5.1, 0)), 1))

    assert errors(scene, 24, seed)[-1] < 0.3
    assert errors(scene, 24, seed, colourless)[-1] > 4


def test_a_stranger_who_steps_out_from_behind_the_wall_is_not_taken():
    """Unless their clothes happen to be the target's in another light, as a few in 100 are."""
    target, stranger = Person(((8, -3), (8, 0)), 0.5, True), Person(((8, -0.6), (8, 5)), 0.6)
    scene = scene_of(target, stranger, box(6, 0, 0.4, 3))
    flights = [errors(scene, 46, seed) for seed in range(40)]
    right = [np.isnan(it).sum() > 20 and np.nanmax(it) < 0.5 and it[-1] < 0.3 for it in flights]

    assert sum(right) >= 38
    assert np.nanmax(errors(scene, 46, spoil=colourless)) > 2


def test_a_target_in_plain_view_is_kept_when_the_light_changes_colour():
    def sunset(frames, step):
        light = (1, 1, 1) if step < 8 else (1, 0.5, 0.2)
        return dataclasses.replace(
            frames,
            colour=(frames.colour * light).astype(np.uint8),
            people=frames.people & (not 50 < step < 56),
        )

    found = errors(scene_of(standing(5, 0)), 60, spoil=sunset)

    assert found[:51].max() < 0.2
    assert found[-1] < 0.2  # It has learnt the new colours, and knows them after a gap.


@pytest.mark.parametrize("gains", [(0.8, 1, 1.25), (1.25, 1, 0.8)], ids=["cooler", "warmer"])
def test_the_target_is_known_again_if_the_white_balance_shifts_while_they_are_missed(gains):
    def shifted(frames, step):
        colour = (frames.colour * (gains if step >= 22 else 1)).clip(0, 255).astype(np.uint8)
        return dataclasses.replace(
            frames, colour=colour, people=frames.people & (not 19 < step < 23)
        )

    last = [errors(scene_of(standing(5, 0)), 32, seed, spoil=shifted)[-1] for seed in range(12)]

    assert np.max(last) < 0.2


def test_the_first_box_is_enough_when_the_first_mask_is_empty():
    def late_mask(frames, step):
        return dataclasses.replace(frames, people=frames.people & (step > 0))

    scene = scene_of(standing(7, 3), standing(4.4, 0, target=False))

    assert errors(scene, 3, spoil=late_mask)[-1] < 0.2


def test_a_late_frame_is_brought_up_to_the_present():
    world = world_of(scene_of(Person(((5, -3), (5, 9)), 1.6, True)))
    stack, (old, truth) = stack_of(Config()), world.sense()
    stack.observe(old, ONE, truth.target_box)
    for _ in range(10):
        world.step(command())
        frames, truth = world.sense()
        seen = stack.observe(dataclasses.replace(old, age=0.25), ~ONE, 0 * truth.target_box)
        old = frames

    assert seen[0, 5:7] * 4 == pytest.approx(truth.people[0, 0], abs=0.15)  # It walks 0.4 m a step.


def without_the_left_half(during):
    def spoil(frames, step):
        frames.people[..., :42] &= step not in during
        return colourless(frames, step)

    return spoil


@pytest.mark.parametrize("missed", [range(2), range(1, 30)])
def test_a_bystander_far_off_does_not_stand_in_for_a_target_that_the_mask_misses(missed):
    scene = scene_of(standing(4, -2), standing(11, 6, target=False))
    found = errors(scene, 33, spoil=without_the_left_half(missed))

    assert np.isnan(found[missed]).all()
    assert (np.delete(found, missed) < 0.3).all()


def test_pairing_chances_agree_with_counting_every_assignment():
    odds = np.random.default_rng(0).exponential(3, (3, 4)) ** 2
    exact = np.zeros_like(odds)
    total = 0
    for chosen in itertools.product(range(-1, 4), repeat=3):
        pairs = [(person, it) for person, it in enumerate(chosen) if it >= 0]
        if len({it for _, it in pairs}) == len(pairs):
            total += (weight := math.prod(odds[pair] for pair in pairs))
            for pair in pairs:
                exact[pair] += weight

    assert pairing_chances(odds) == pytest.approx(exact / total, abs=0.1)


def as_boxes(frames, truth):
    return {"boxes": detect(frames, truth.people, np.zeros((1, 3)), np.zeros(1))}


def as_instances(frames, truth):
    return {"instances": (frames.people * (1 + (np.arange(84) >= 42))).astype(np.uint8)}


@pytest.mark.parametrize("form", [lambda *_: {}, as_boxes, as_instances])
def test_people_who_stand_shoulder_to_shoulder_stay_two(form):
    frames, truth = world_of(scene_of(standing(4, -0.3), standing(4, 0.3, target=False))).sense()
    stack = stack_of(Config())
    stack.observe(dataclasses.replace(frames, **form(frames, truth)), ONE, truth.target_box)
    track = stack.perception.tracks[0]

    assert stack.perception.crowds["person_count"] == 2
    assert (track["x"], track["y"]) == pytest.approx((4, -0.3), abs=0.12)


@pytest.mark.parametrize("stranger", ["#505050", "#16204a"], ids=["grey", "navy"])
def test_dark_clothes_are_told_apart(stranger):
    black = {"shirt": "#0c0c0c", "trousers": "#0c0c0c"}
    target = Person(((5, -3), (5, 0)), 1, True, **black)
    other = Person(((5.1, 3), (5.1, 0)), 1, shirt=stranger, trousers="#46566e")

    assert errors(scene_of(target, other), 24)[-1] < 0.3


@pytest.mark.parametrize("seed", range(8))
def test_the_sunny_and_the_shaded_side_of_a_person_are_one_person(seed):
    world = world_of(scene_of(standing(0, 0), at=(-3, 4), heading=-53), seeds=[seed])
    stack = stack_of(Config())
    frames, truth = world.sense(clothes=ONE)
    stack.observe(frames, ONE, truth.target_box)
    world.reset([0], [scene_of(standing(0, 0), at=(3, -4), heading=127)], [seed])
    stack.observe(world.sense(clothes=ONE)[0], ~ONE, 0 * truth.target_box, seconds=3.0)

    assert stack.perception.tracks["box"].any()


@pytest.mark.parametrize("side", [-0.35, 0.35])
@pytest.mark.parametrize("repeats", [1, 2], ids=["one box", "the same box twice"])
def test_a_detectors_box_round_a_pair_gives_two_people(side, repeats):
    frames, truth = world_of(scene_of(standing(4, side), standing(4, -side, target=False))).sense()
    rows, columns = np.nonzero(frames.people[0])
    both = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    stack = stack_of(Config())
    stack.observe(
        dataclasses.replace(frames, boxes=np.float64([[both] * repeats])), ONE, truth.target_box
    )
    track = stack.perception.tracks[0]

    assert stack.perception.crowds["person_count"] == 2
    assert (track["x"], track["y"]) == pytest.approx((4, side), abs=0.15)
    assert track["box"][2] - track["box"][0] < 0.7 * (both[2] - both[0])


def detector(drop=lambda step, boxes: boxes, depth_range=math.inf):
    """Frames as from a detector and a camera of this range. `drop` may spoil the boxes (N, 4)."""

    def spoil(frames, truth, step):
        boxes = drop(step, as_boxes(frames, truth)["boxes"][0])
        depth = frames.depth * (frames.depth < depth_range)
        return dataclasses.replace(frames, boxes=boxes[None], depth=depth, depth_range=depth_range)

    return spoil


def followed(scene, steps, spoil, camera=None):
    """For each step: the index of the person whom the track is on, or -1; and the perception."""
    world, stack, found = world_of(scene, camera=camera), stack_of(Config()), []
    for step in range(steps):
        frames, truth = world.sense(colour=True)
        stack.observe(spoil(frames, truth, step), ONE & (step == 0), truth.target_box * (step == 0))
        track = stack.perception.tracks[0]
        gaps = np.hypot(*(truth.people[0] - (track["x"], track["y"])).T)
        found.append(int(np.nanargmin(gaps)) if track["box"].any() else -1)
        world.step(command())
    return found, stack.perception


RED = {"shirt": "#b02020", "trousers": "#202838"}
WHITE = {"shirt": "#e0e0e0", "trousers": "#a09070"}
FINE = Camera(320, 240)


def test_a_neighbour_whose_box_touches_the_first_box_is_not_the_target():
    def without_the_left_one(step, boxes):
        boxes = boxes[boxes[:, 2] > 0]
        return np.delete(boxes, boxes[:, 0].argmin(), 0) if step == 0 else boxes

    scene = scene_of(Person(((5, -0.2),), target=True, **RED), Person(((4.4, 0.25),), **WHITE))

    assert followed(scene, 6, detector(without_the_left_one), FINE)[0] == [-1, 0, 0, 0, 0, 0]


def test_a_stranger_who_appears_where_the_target_vanished_is_not_taken():
    target = Person(((5, -1), (5, 0), (-9, 0)), target=True, times=(0, 2, 2.2), **RED)
    stranger = Person(((5, 0.1), (5, 2)), times=(2.4, 5), **WHITE)
    found = followed(scene_of(target, stranger), 20, detector(), FINE)[0]

    assert found[:8] == [0] * 8
    assert found[10:] == [-1] * 10


def test_a_runner_who_turns_back_beyond_the_range_of_depth_is_kept():
    runner = Person(((5, 1), (15, 1), (3, 2)), 3.5, True, **RED)
    found, perception = followed(scene_of(runner), 26, detector(depth_range=8.0), FINE)

    assert found.count(0) >= 24
    assert found[-4:] == [0] * 4
    assert perception.tracks["vx"][0] < -2


def test_the_only_person_there_is_is_taken_back_after_the_track_has_split():
    runner = Person(((5, 0), (14, 0), (4, 3)), 3.5, True, **RED)
    blind = detector(lambda step, boxes: boxes * (not 6 < step < 18))

    assert followed(scene_of(runner), 23, blind, FINE)[0][-3:] == [0] * 3


@pytest.mark.parametrize("height", [1.0, 1.7])
def test_a_target_first_seen_beyond_the_range_of_depth_beside_someone_is_kept(height):
    target = Person(((13, 0), (5, -1)), 1.3, True, **RED)
    other = Person(((13, 0.8), (5, 1)), 1.3, **WHITE)
    scene = scene_of(target, other, height=height)

    assert followed(scene, 22, detector(depth_range=8.0), FINE)[0] == [0] * 22


def detection_at(x, y, deviation):
    found = np.zeros(1, DETECTION)[0]
    found["x"], found["y"], found["covariance"] = x, y, (deviation**2, 0, deviation**2)
    return found


def test_the_filter_agrees_with_the_textbooks_matrices():
    person, first = np.zeros(1, PERSON)[0], detection_at(1, 2, 0.2)
    second = detection_at(1.3, 1.9, 0.1)
    second["covariance"] = 0.04, 0.01, 0.02
    kalman.start_filter(person, first)
    kalman.predict(person, 0.5)
    kalman.correct(person, second, 1.0)

    move, seen = np.kron([[1, 0.5], [0, 1]], np.eye(2)), np.eye(2, 4)
    noise = kalman.AGILITY * np.kron([[0.5**3 / 3, 0.5**2 / 2], [0.5**2 / 2, 0.5]], np.eye(2))
    prior = move @ np.diag([0.04, 0.04, 1.44, 1.44]) @ move.T + noise
    gain = prior @ seen.T @ np.linalg.inv(seen @ prior @ seen.T + [[0.04, 0.01], [0.01, 0.02]])

    assert [person[it] for it in ("x", "y", "vx", "vy")] == pytest.approx(
        (1, 2, 0, 0) + gain @ (0.3, -0.1)
    )
    assert person["covariance"] == pytest.approx(prior - gain @ seen @ prior)


@pytest.mark.parametrize(
    "places",
    [(4, 4, 4, 4, 3, 4, 4), (4, 4, 4, 4, 3, 4, 4, 3, 3, 4, 3, 4)],
    ids=["once", "often"],
)
def test_a_place_that_flips_between_a_seated_person_and_his_desk_gives_nobody_a_speed(places):
    people, count = np.zeros(8, PERSON), 0
    depth = np.full((8, 8), 9, np.float32)
    view = view_of(np.array([0, 0, -1.5]), np.eye(3), 4.0, depth)
    for x in places:
        found = np.array([detection_at(x, 0, 0.09)])
        count = track_everyone(people, count, found, view, depth, 1 / 3)

        assert abs(people["vx"]).max() < 1  # Each flip alone would say 3 m/s.


@pytest.mark.parametrize("seconds", [1.5, 1.6, 1.7])
@pytest.mark.parametrize("then", [(0, 0), (3, 0), (0, -3)], ids=["stops", "turns", "turns back"])
def test_a_lone_runner_who_veers_is_never_refused(seconds, then):
    corner = np.array([7, 3.5 * seconds - 4])
    route = (7, -4), tuple(corner), tuple(corner + then + 0.01)
    runner = Person(route, target=True, times=(0, seconds, seconds + 1.5))

    assert errors(scene_of(runner), 12, spoil=colourless).max() < 0.4


@pytest.mark.parametrize("shirt", ["#e0e0e0", "#20a040", "#2040c0"])
def test_a_stranger_in_another_shirt_who_takes_the_targets_place_is_not_taken(shirt):
    target = Person(((5, 0), (5, 0), (-9, 0)), target=True, times=(0, 3, 3.05), **RED)
    stranger = Person(((5, 0), (5, 0.1)), times=(5, 9), shirt=shirt, trousers=RED["trousers"])

    assert followed(scene_of(target, stranger), 30, detector(), FINE)[0][13:] == [-1] * 17


@pytest.mark.parametrize("degrees", [0, 30, 45, 120])
def test_the_filter_does_not_depend_on_the_compass(degrees):
    """The first place is 4 m unsure along the line of sight, and 0.1 m across it."""
    ray = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    person, first = np.zeros(1, PERSON)[0], detection_at(*4 * ray, 0.1)
    first["covariance"] += 16 * np.outer(ray, ray)[[0, 0, 1], [0, 1, 1]]
    kalman.start_filter(person, first)
    kalman.predict(person, 1.0)

    assert kalman.place_variance(person) == pytest.approx(0.1**2 + 1.2**2 + 0.3 / 3)


def test_a_second_box_round_someone_before_a_wall_is_no_stranger():
    twice = detector(lambda step, boxes: np.repeat(boxes[boxes[:, 2] > 0], 2, axis=0))
    perception = followed(scene_of(standing(5, 0), box(5.8, 0, 0.4, 6)), 6, twice, FINE)[1]

    assert perception.crowds["person_count"] == 1


def test_white_is_not_black_in_a_brighter_light():
    black, white = ({"shirt": it, "trousers": it} for it in ("#101010", "#e0e0e0"))
    target = Person(((5, -1), (5, 0), (-9, 0)), target=True, times=(0, 2, 2.2), **black)
    stranger = Person(((5, 0.1), (5, 2)), times=(4, 9), **white)

    assert followed(scene_of(target, stranger), 30, detector(), FINE)[0][10:] == [-1] * 20


def test_a_neighbour_does_not_stand_in_for_a_target_who_is_missed_for_long_at_first():
    def right_one_only(step, boxes):
        return boxes[[boxes[:, 0].argmax()]]

    scene = scene_of(Person(((5, -0.8),), target=True, **RED), Person(((5, 0.8),), **RED))

    assert followed(scene, 5, detector(right_one_only), FINE)[0] == [-1] * 5
