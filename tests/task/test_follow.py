import numpy as np
import pytest
from helpers import box, scene_of, standing, task_of

from tracking.tasks.step import ENDINGS

HOVER, FORWARD = [0.0, 0.0, 0.0], [1.0, 0.0, 0.0]


def episode(task, action):
    steps = [task.reset()]
    while not steps[-1].end[0]:
        steps.append(task.step([action]))
    return steps[1:]


def test_the_benchmarks_worked_example():
    task = task_of(scene_of(standing(6, 0), heading=15))
    assert task.reset().reward == 0

    step = task.step([HOVER])
    assert step.reward == pytest.approx(0.75 * 8 / 9)
    assert step.shaped_reward == pytest.approx(0.75 * 8 / 9 - 1)
    assert np.degrees(step.bearing) == pytest.approx(-15)


def test_the_bearing_wraps_round_south():
    task = task_of(scene_of(standing(-4, -4 * np.tan(np.radians(10))), heading=175))

    assert np.degrees(task.reset().bearing) == pytest.approx(15)


def test_success_comes_after_500_steps():
    steps = episode(task_of(scene_of(standing(4, 0))), HOVER)

    assert (len(steps), ENDINGS[steps[-1].end[0]]) == (500, "success")
    assert sum(step.reward[0] for step in steps) == pytest.approx(500)


def test_a_hidden_target_earns_nothing_and_is_lost_after_20_steps():
    steps = episode(task_of(scene_of(standing(4, 0), box(2, 0, 0.4, 4))), HOVER)

    assert (len(steps), ENDINGS[steps[-1].end[0]]) == (20, "lost")
    assert not any(step.reward[0] for step in steps)
    assert steps[-1].shaped_reward == -1 - 60


def test_a_glimpse_restarts_the_count_toward_lost():
    task = task_of(scene_of(standing(4, 0)), **{"follow.steps": 200})
    steps = episode(task, [0.0, 0.0, 1.0])  # One turn takes 16 steps.

    assert sum(not step.visible[0] for step in steps) > 100
    assert ENDINGS[steps[-1].end[0]] == "success"


def test_visible_means_enough_pixels():
    scene = scene_of(standing(6, 0))
    pixels = int(task_of(scene).reset().truth.target_pixels[0])

    assert task_of(scene, **{"follow.visible_pixels": pixels}).reset().visible
    assert not task_of(scene, **{"follow.visible_pixels": pixels + 1}).reset().visible


@pytest.mark.parametrize("camera", [{}, {"width": 320, "height": 240, "fov": 69}])
def test_visibility_is_a_solid_angle_with_any_camera(camera):
    """A person of 0.5 square metres fills 4 / 42^2 steradians at 15 m."""
    near, far = (scene_of(standing(distance, 0)) for distance in (10, 25))

    assert task_of(near, far, camera=camera).reset().visible.tolist() == [True, False]


def test_the_shaped_reward_is_the_sum_of_its_named_terms():
    task = task_of(scene_of(standing(6, 0), box(2, 0.9, 1, 1)))
    terms = {name: it[0] for name, it in episode(task, FORWARD)[-1].reward_terms.items()}

    assert terms == pytest.approx(
        {"task": -1, "failure": -60, "jerk": 0, "filter": 0, "near": -1, "blind": 0}, abs=0.5
    )


def test_a_collision_earns_nothing_though_the_target_is_in_view():
    last = episode(task_of(scene_of(standing(6, 0), box(2, 0.9, 1, 1))), FORWARD)[-1]

    assert ENDINGS[last.end[0]] == "collision"
    assert last.visible
    assert last.reward == 0


def test_a_finished_member_restarts_on_its_next_step_alone():
    task = task_of(scene_of(standing(4, 0), box(1.1, 0, 1, 1)), scene_of(standing(9, 0)))
    start = step = task.reset()
    while not step.end[0]:
        step = task.step([FORWARD, FORWARD])
    step = task.step([FORWARD, FORWARD])

    assert step.first.tolist() == [True, False]
    assert (step.observation[0] == start.observation[0]).all()
    assert step.reward[0] == step.shaped_reward[0] == step.end[0] == 0
    assert step.frames.drone.position[1, 0] > 0.2


def test_staggered_episodes_start_in_turn_even_after_all_failed_together():
    scene = scene_of(standing(4, 0), box(-1.1, 0, 1, 1))
    task = task_of(*[scene] * 3, stagger=True, **{"follow.steps": 29})
    task.reset()
    steps = [task.step([[-1.0 if n < 3 else 0.0, 0, 0]] * 3) for n in range(70)]

    endings = [
        (n, member, ENDINGS[step.end[member]], step.partial[member])
        for n, step in enumerate(steps, 1)
        for member in step.end.nonzero()[0]
    ]
    assert [ending[2:] for ending in endings[:3]] == [("collision", m > 0) for m in range(3)]
    whole = [ending[:3] for ending in endings[3:] if not ending[3]]
    assert whole == [(39, 1, "success"), (49, 2, "success"), (59, 0, "success"), (69, 1, "success")]


def test_speed_into_the_unknown_costs_only_the_shaped_reward():
    task = task_of(scene_of(standing(4, 0)), **{"follow": {"blind_penalty": 1, "jerk_penalty": 0}})
    task.reset()
    step = [task.step([[-1.0, 0.0, 0.0]]) for _ in range(2)][-1]

    toward = -step.frames.drone.velocity[0, 0] * np.cos(np.radians(np.arange(-90, 91, 22.5)))
    unseen = step.observation[0, 22:31]  # from the right, through behind, to the left
    assert unseen.min() > 0.6
    assert step.reward - 1 - step.shaped_reward == pytest.approx(np.sum((toward * unseen) ** 2))


def test_a_jerk_costs_only_the_shaped_reward():
    task = task_of(scene_of(standing(4, 0)), follow={"blind_penalty": 0})
    task.reset()
    steps = [task.step([action]) for action in (FORWARD, FORWARD, [-1.0, 0.0, 0.0])]

    assert [s.reward[0] - 1 - s.shaped_reward[0] for s in steps] == pytest.approx([0.05, 0, 0.2])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_non_finite_action_moves_no_world(bad):
    task = task_of(*[scene_of(standing(4, 0))] * 2)
    task.reset()

    with pytest.raises(ValueError, match=r"members \[1\]"):
        task.step([FORWARD, [0, 0, bad]])
    assert not task.step([HOVER, HOVER]).frames.drone.velocity.any()
