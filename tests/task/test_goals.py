import math

import cv2
import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import box, scene_of, standing, task_of

import tracking
from tracking.perception import observation as features
from tracking.perception.images import scan
from tracking.tasks import TASKS
from tracking.tasks.step import ENDINGS
from unreal_blocks.inputs import InputError
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Goal, Person, load_scene, save_scene

ROOMS = [(task, level) for task in ("escape", "reach") for level in TASKS[task].levels]


def room(*things, goal=(6, 0), height=1.5, **drone):
    return scene_of(*things, height=1.5, goal=Goal(goal, height), **drone)


def episode(task, action):
    steps = [task.reset()]
    while not steps[-1].end[0]:
        steps.append(task.step([action]))
    return steps[1:], ENDINGS[steps[-1].end[0]]


def test_escapes_rewards():
    (*way, last), end = episode(task_of(room(), task="escape"), [1, 0])
    places = [0] + [step.frames.drone.position[0, 0] for step in (*way, last)]
    moves = np.diff(places)

    assert (end, last.reward, last.terminal) == ("success", 100, True)
    assert places[-2] < 6 - 1 <= places[-1]
    assert [step.reward[0] for step in way] == pytest.approx(5 + 5 * moves[:-1])
    assert way[0].shaped_reward == pytest.approx(moves[0] - 0.15 - 0.02)
    assert last.shaped_reward == pytest.approx(moves[-1] - 0.15 + 5)


def test_flying_away_costs_and_ends_in_a_time_limit():
    task = task_of(room(), task="escape", escape={"steps": 6, "shaped": False})
    steps, end = episode(task, [-1, 0])

    assert (end, len(steps), steps[-1].terminal) == ("timeout", 6, False)
    assert steps[-1].shaped_reward == pytest.approx(-5 + 5 * steps[-1].moved[0, 0])
    restart = task.step([[1, 0]])
    assert (restart.first, restart.reward, restart.progress) == (True, 0, 0)


@pytest.mark.parametrize(
    ("task", "action", "stake"), [("escape", [1, 0], 100), ("reach", [0, 0], 1.5)]
)
def test_a_collision_ends_it(task, action, stake):
    steps, end = episode(task_of(room(standing(3, 0, target=False)), task=task), action)

    assert (end, steps[-1].reward, steps[-1].terminal) == ("collision", -stake, True)
    assert steps[-1].shaped_reward < -29


def test_reachs_reward():
    task = task_of(room(goal=(20, 0), height=9), task="reach")
    task.reset()
    step = [task.step([[0, 1]]) for _ in range(12)][-1]
    (north, _, down), (ahead, _, sunk) = step.frames.drone.position[0], step.moved[0]
    gained = math.hypot(20, 7.5) - math.hypot(20 - north, 9 + down)

    assert -down > 3
    assert step.reward == pytest.approx(
        0.06 * math.log(1 + gained) - 0.05 * (-down - 1.5) - 0.02 * (ahead - 2 * sunk)
    )


def test_only_reach_minds_the_goals_height():
    high = room(height=4)

    assert episode(task_of(high, task="escape"), [1, 0])[1] == "success"
    assert episode(task_of(high, task="reach"), [0, 0])[1] == "timeout"


def test_the_goal_is_observed_in_the_drones_frame():
    scene = room(goal=(3, 4), height=2.5, heading=90)
    vector = task_of(scene, task="reach").reset().observation[0]
    told = task_of(scene, task="reach", observation="pixels").reset().observation["goal"][0, -1]

    assert vector[features.TARGET : features.TARGET + 2] == pytest.approx([1, -0.75])
    assert vector[66] == pytest.approx(1)
    assert told == pytest.approx([0.8, -0.6, 5 / 20, 1 / 2])


def test_the_two_nearest_people_are_told_with_their_velocities_and_then_forgotten():
    others = standing(9, 2, target=False), standing(12, -2, target=False)
    task = task_of(room(Person(((6, -3), (6, 40)), speed=1), *others, goal=(20, 0)), task="escape")
    task.reset()
    told = [task.step([[0, 0]]).observation[0, 66:76].reshape(2, 5) for _ in range(60)]

    np.testing.assert_allclose(
        told[15][:, 1:], [[6 / 4, 1 / 4, 0, 1], [9 / 4, 2 / 4, 0, 0]], atol=0.15
    )
    np.testing.assert_allclose(told[-1][:, 1:], [[9 / 4, 2 / 4, 0, 0], [3, -2 / 4, 0, 0]], atol=0.1)


def test_the_scan_measures_along_its_beams_and_is_the_images_last_row():
    task = task_of(room(box(4.66, -10, 0.4, 20)), task="reach", observation="pixels")
    step = task.reset()
    beams = scan.ranges(step.frames, task.config, scan.LEVEL)[0, 0]
    expected = 4 * np.hypot(1, np.linspace(-15, -1, 8) / 16)
    row = step.observation["grey"][0, -1, -1]

    assert beams[:8] == pytest.approx(expected, rel=0.01)
    assert (beams[8:] > 50).all()
    assert (row[0], row[-1]) == pytest.approx((254 * (1 - expected[0] / 12), 0), abs=1)


def test_the_grey_image_is_opencvs():
    step = task_of(draw_scene("canteen"), task="reach", observation="pixels").reset()
    grey = cv2.cvtColor(step.frames.colour[0], cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (28, 28), interpolation=cv2.INTER_AREA).astype(int)

    assert np.ptp(small) > 30
    assert abs(step.observation["grey"][0, -1, :-1] - small).max() <= 1


def test_what_the_drone_has_climbed_over_is_no_longer_in_its_way():
    task = task_of(room(box(7, 0, 1, 9, height=1.6), goal=(20, 0)), task="reach")
    before = task.reset().observation[0, features.RING]
    after = [task.step([[0, 1]]) for _ in range(9)][-1].observation[0, features.RING]

    assert (before > 0.05, after) == (True, 0)


@pytest.mark.parametrize(("task", "level"), ROOMS)
def test_every_room_can_be_solved_but_not_blindly(task, level):
    def success(pilot, episodes):
        return tracking.evaluate(pilot, task=task, level=level, episodes=episodes).summary[
            "success"
        ]

    assert success("oracle", 6) == 1
    assert success("blind", 40) < 1 / 3


@pytest.mark.parametrize("level", ["moving", "office"])
def test_a_room_survives_its_file(tmp_path, level):
    save_scene(draw_scene(level), tmp_path / "room.toml")

    assert load_scene(tmp_path / "room.toml") == draw_scene(level)


def test_a_scene_needs_a_goal_and_a_bad_one_is_named(tmp_path):
    save_scene(draw_scene("open"), file := tmp_path / "yard.toml")
    with pytest.raises(InputError, match=r"yard\.toml: goal: there is none"):
        tracking.evaluate("blind", task="escape", scenes=file)

    file.write_text(file.read_text() + "[goal]\nposition = [1, 2]\nradus = 1")
    with pytest.raises(InputError, match=r"goal\.radus: unknown key\. Did you mean radius"):
        load_scene(file)


@pytest.mark.parametrize(("name", "observation"), [("Escape", "vector"), ("Reach", "pixels")])
def test_gymnasium_takes_them(name, observation):
    config = {"scenes.training": 4, "observation": observation}
    check_env(gymnasium.make(f"TrackingDrone/{name}-v0", config=config).unwrapped)


@pytest.mark.parametrize(("level", "index"), [("office", 92), ("canteen", 22)])
def test_a_bookcase_right_ahead_takes_a_full_turn(level, index, tmp_path):
    save_scene(draw_scene(level, index=index), tmp_path / "room.toml")
    summary = tracking.evaluate("oracle", task="reach", scenes=tmp_path).summary

    assert summary["success"] == 1
