"""The pilots that ship: `pretrained` and `planner`."""

import numpy as np
import pytest
from helpers import box, python, scene_of, standing

import tracking
from tracking.config.merge import configure
from tracking.config.schema import in_effect
from tracking.experiments.trials import Benchmark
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
    benchmark = Benchmark.like(
        configure("pretrained"), "clutter", None, 100, 6, None, None, 1, False
    )
    found = {name: benchmark.summary(name, tmp_path / name) for name in ("pid", "planner")}

    assert [it["rules"]["control"]["safety_filter"] for it in found.values()] == [False, True]
    assert not found["pid"]["noisy"]
