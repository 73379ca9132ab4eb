"""The pilots that ship: `pretrained` and `planner`."""

import gymnasium
import numpy as np
import pytest
from helpers import box, python, scene_of, standing

import tracking
from tracking.config.merge import configure
from tracking.config.schema import in_effect
from tracking.envs.loop import TaskLoop
from tracking.experiments.trials import Benchmark
from tracking.pilots.teacher import Teacher, load_teacher
from tracking.worlds import open_world
from unreal_blocks.scene import Person, save_scene


@pytest.mark.parametrize(
    ("level", "noisy", "reward"),
    [("dense", False, 93), ("crowd", False, 93), ("clutter", True, 90)],
)
def test_pretrained_still_flies_with_todays_perception(level, noisy, reward):
    summary = tracking.evaluate("pretrained", level=level, noisy=noisy, episodes=40).summary

    assert summary["success"] >= 0.95
    assert summary["reward_percent"] >= reward
    assert summary["too_close_percent"] < 1


def test_pretrained_came_from_its_named_configuration():
    flying = configure("pretrained", noisy=False, privileged_terms=[])  # An export has no critic.

    assert in_effect(tracking.load("pretrained").config) == in_effect(flying)


def test_watch_pretrained_needs_no_training_and_no_tensorflow(tmp_path):
    code = "import sys, tracking; tracking.watch('Pretrained', steps=3)"
    done = python("-c", f"{code}; print('tensorflow' in sys.modules)", cwd=tmp_path)

    assert done.stdout.strip().endswith("False"), done.stderr
    assert (tmp_path / "runs/clip-1.gif").stat().st_size > 10_000


def test_training_noise_is_not_passed_on_to_tests():
    assert configure("pretrained").noisy
    assert not tracking.load("pretrained").config.noisy


@pytest.mark.parametrize("pilot", ["planner", "pretrained"])
def test_a_doorway_a_dead_end_and_a_person_who_stands(pilot, tmp_path):
    door = box(8, -6.1, 0.3, 10), box(8, 6.1, 0.3, 10)
    corridor = box(10, -1.5, 24, 0.3), box(10, 1.5, 24, 0.3)
    scenes = {
        "door": scene_of(Person(((4, 0), (9.3, 0), (9.3, 9)), 1.3, True), *door),
        "corridor": scene_of(Person(((4, 0), (18, 0), (-50, 0)), 1.5, True), *corridor),
        "still": scene_of(standing(5, 1)),
    }
    for name, scene in scenes.items():
        save_scene(scene, tmp_path / f"{name}.toml")
    result = tracking.evaluate(pilot, scenes=tmp_path, steps=200)

    assert result.causes == [None] * 3
    assert result.flights[2]["reward"].mean() > 0.97
    assert np.ptp(result.flights[2]["x"][40:]) < 1  # It does not wander round someone who stands.


def test_the_planner_gets_through_clutter_that_pid_does_not():
    planner, pid = (
        tracking.evaluate(it, level="clutter", episodes=20) for it in ("planner", "pid")
    )

    assert planner.summary["success"] >= 0.9
    assert pid.summary["success"] <= 0.2


def test_a_loaded_policy_is_refused_another_task():
    with pytest.raises(ValueError, match="flies only that"):
        tracking.evaluate(tracking.load("pretrained"), task="escape")


def test_in_a_comparison_only_the_planner_has_the_filter(tmp_path):
    benchmark = Benchmark.like(configure("pretrained"), level="clutter", steps=100, episodes=6)
    found = {name: benchmark.summary(name, tmp_path / name) for name in ("pid", "planner")}

    assert [it["rules"]["control"]["safety_filter"] for it in found.values()] == [False, True]
    assert not found["pid"]["noisy"]


@pytest.mark.parametrize("pilot", ["pid", "planner"])
@pytest.mark.parametrize(
    "told",
    [
        {"follow.standoff": 7},
        {"control.max_speed": 2},
        {"control.height": [1.2, 2.5]},
        {"control.height": 2.5},
        {"vehicle": "arducopter"},
    ],
    ids=str,
)
def test_a_scripted_pilot_obeys_each_drones_own_limits(pilot, told):
    """A drone that is told other limits gets the actions of a pilot configured for those."""
    usual = ["wild", {"scenes.training": 2, "control.climbs": True}]
    general, special = tracking.load(pilot, usual), tracking.load(pilot, [*usual, told])
    env = gymnasium.make_vec("TrackingDrone/Follow-v0", 2, config=general.config)
    env.unwrapped.task.perception.limits[1] = special.config.limits(1)[0]
    general.attach(env)
    special.pilot.reset(range(2))
    if hasattr(special.pilot, "attach"):
        special.pilot.attach(env.unwrapped.task.perception)
    observation, _ = env.reset(seed=0)
    for _ in range(8):
        actions = general.act(observation)
        np.testing.assert_equal(actions[1], special.act(observation)[1])
        observation, *_ = env.step(actions)


def test_pid_as_a_teacher_holds_each_drones_own_standoff():
    config = configure({"teacher": "pid", "variety.share": 1}, level="open")
    scenes = [scene_of(standing(5, 0))] * 6
    task = TaskLoop(config, open_world(config, 6), lambda i: (scenes[i], i), varied=True)
    teacher, step = Teacher(load_teacher(config, False), task), task.reset()
    for _ in range(60):
        step = task.step(teacher.advise(step))

    assert np.ptp(task.perception.limits["standoff"]) > 2
    assert step.distance == pytest.approx(task.perception.limits["standoff"], abs=0.3)


def test_pid_flies_by_the_configuration_until_it_is_attached():
    policy = tracking.load("pid", {"follow.standoff": 6, "scenes.training": 2}, level="open")
    env = gymnasium.make("TrackingDrone/Follow-v0", config=policy.config)
    observation, _ = env.reset(seed=0)
    unattached = policy.act(observation)
    policy.attach(env)

    np.testing.assert_equal(policy.act(observation), unattached)
