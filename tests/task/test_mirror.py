"""What each term and action says of its mirror image, against a scene that is really mirrored."""

import numpy as np
import pytest
from helpers import box, scene_of, standing, task_of

import tracking
from agents.parts import map_parts, named_parts
from tracking.pilots.trained import open_learner, symmetry_of
from tracking.tasks.follow import Follow
from tracking.tasks.privileged import TRUE_TERMS
from unreal_blocks.scene import Goal, Person


def scene(side):
    target, passer = Person(((5, side), (9, 6 * side)), 1, True), Person(((6, -2 * side),))
    things = box(4, -3.1 * side, 1, 2, heading=20 * side), box(9, 1.3 * side, 1, 1)
    return scene_of(target, passer, *things, height=2, goal=Goal((12, 4 * side), 1.2, 1))


@pytest.mark.parametrize("actions", ["continuous", "discrete"])
@pytest.mark.parametrize("observation", ["vector", "pixels"])
@pytest.mark.parametrize("name", ["follow", "escape", "reach"])
def test_mirrored_actions_in_a_mirrored_scene_give_the_mirrored_observation(
    name, observation, actions
):
    settings = {"task": name, "observation": observation, "actions": actions}
    task = task_of(scene(1), scene(-1), privileged_terms=[*TRUE_TERMS], privileged=True, **settings)
    symmetry, space = symmetry_of(task.config), task.stack.actions
    action = np.array([0.5, 0.3, 0.2][: len(space.controls.sticks)])
    if space.discrete:
        action = np.flatnonzero(symmetry.action.order != np.arange(len(space.table)))[-1]
    twin = symmetry.action.order[action] if space.discrete else symmetry.action(action)
    task.reset()
    step = [task.step(np.array([action, twin])) for _ in range(4)][-1]

    mirrors = named_parts(symmetry.observation) | {"privileged": symmetry.privileged}
    parts = named_parts(step.observation) | {"privileged": step.privileged}
    for part, (one, other) in parts.items():
        if part == "grey":  # The sun is not mirrored. The last row has the beams.
            one, other = one[:, -1], other[:, -1]
        error, unit = abs(mirrors[part](one) - other), 100 if one.max() > 5 else 1
        assert np.percentile(error, 100 if one.ndim < 3 else 97) <= 0.12 * unit, part
    assert abs(step.privileged[0] - step.privileged[1]).max() > 0.3


@pytest.mark.parametrize(
    ("agent", "observation"), [("ppo", "pixels"), ("mb-dqn", "vector"), ("sac", "vector")]
)
def test_a_trained_policy_answers_a_mirror_image_with_the_mirrored_action(
    tmp_path, agent, observation
):
    tiny = {"scenes.training": 8, "scenes.validation": 1, "follow.steps": 20}
    tiny |= {"training": {"epoch_steps": 1024, "batch_size": 32}}
    tiny |= {family: {"warm_up": 100, "minibatch": 32} for family in ("dqn", "sac")}
    run = tracking.train(tiny, agent=agent, observation=observation, epochs=1, out=tmp_path)
    policy, twin = tracking.load(run), tracking.load(run)
    symmetry, task = symmetry_of(policy.config), task_of(scene(1), observation=observation)
    task.reset()
    for _ in range(4):
        seen = task.step(np.array([[0.5, 0.3, 0.2]])).observation
        action = policy.act(seen)
        other = twin.act(map_parts(lambda part, mirror: mirror(part), seen, symmetry.observation))
        expected = symmetry.action.order[action] if "dqn" in agent else symmetry.action(action)

        assert other == pytest.approx(expected, abs=1e-5)
    assert "dqn" in agent or abs(action[0, 1:]).max() > 1e-4


class KeepLeft(Follow):
    name = "keep_left"


@pytest.mark.parametrize(
    "own", [{"follow.reward": "test_mirror:scene"}, {"task": "test_mirror:KeepLeft"}]
)
def test_code_of_your_own_may_prefer_a_side(own):
    assert symmetry_of(tracking.configure(own)) is None


def test_weights_that_are_not_symmetric_are_not_forced_to_be(tmp_path):
    tiny = {"scenes.training": 8, "scenes.validation": 1, "follow.steps": 20}
    tiny |= {"training": {"epoch_steps": 512, "batch_size": 32, "epochs": 1}}
    first = tracking.train([tiny, {"ppo.mirror": False}], out=tmp_path / "a")
    second = tracking.train([tiny, {"ppo.mirror": True}], start_from=first, out=tmp_path / "b")
    before, after = (open_learner(tracking.configure(), it.best_file) for it in (first, second))

    assert after.weights()["actor.0"] == pytest.approx(before.weights()["actor.0"], abs=0.01)


def test_the_truth_that_a_critic_sees():
    wall_behind, walker = box(-2.5, 0, 1, 8), Person(((4, 0), (4, 50)), 1, True)
    settings = {
        "privileged_terms": [*TRUE_TERMS],
        "follow.near_penalty": 2,
        "follow.near_margin": 2,
    }
    task = task_of(
        scene_of(walker, wall_behind, standing(30, 0, False)), privileged=True, **settings
    )
    task.reset()
    step = task.step(np.zeros((1, 3)))
    aim, ring = np.split(step.privileged[0], [6])

    assert aim == pytest.approx([4 / 4, 0.25 / 4, 0, 1 / 2, 0, 1 / 2], abs=0.01)
    assert ring[6] == pytest.approx((3 / 4.5) ** 2 - (3 / 7.5) ** 2, abs=0.01)
    assert np.delete(ring, 6).max() < 0.01
    assert step.reward_terms["near"] == pytest.approx(-2 * (1 - 1.5 / 2) ** 2, abs=0.01)


def test_convolutions_that_are_off_centre_are_not_tied():
    sizes = {
        size: tracking.configure({"pixels.size": size}, observation="pixels") for size in (32, 36)
    }

    assert [bool(open_learner(it, None)._twins) for it in sizes.values()] == [False, True]
