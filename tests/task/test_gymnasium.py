from copy import deepcopy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import python

import tracking

NAME, FEW = "TrackingDrone/Follow-v0", {"scenes.training": 20}


@pytest.mark.parametrize("actions", ["continuous", "discrete"])
def test_it_passes_gymnasiums_checker(actions):
    env = gymnasium.make(NAME, config=FEW, actions=actions, render_mode="rgb_array")
    check_env(env.unwrapped)

    assert env.action_space.shape == ((3,) if actions == "continuous" else ())


def test_the_vector_env_is_the_tf_agents_one_step_for_step():
    settings = {"config": [FEW, {"follow.steps": 15}], "level": "dense"}
    ours, theirs = (
        tracking.make_env(batch_size=8, **settings),
        gymnasium.make_vec(NAME, 8, **settings),
    )
    assert (theirs.reset()[0] == ours.reset().observation).all()

    endings = set()
    for _ in range(60):
        step = ours.step(np.ones((8, 3)))
        observation, reward, terminated, truncated, _ = theirs.step(np.ones((8, 3)))
        endings |= set(zip(terminated, truncated, strict=True))

        assert observation in theirs.observation_space
        assert (observation == step.observation).all()
        assert reward == pytest.approx(step.reward)
        assert (terminated == (step.discount == 0)).all()
        assert ((terminated | truncated) == step.is_last()).all()
    assert endings == {(False, False), (True, False), (False, True)}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (NAME, {"level": "crowd", "noisy": True}),
        (NAME, {"observation": "pixels"}),
        ("TrackingDrone/Reach-v0", {}),
    ],
)
def test_seeds_and_masks_work_as_in_gymnasiums_own_vector_env(name, options):
    ours, theirs = (
        gymnasium.make_vec(name, 3, mode, config=FEW, steps=6, **options)
        for mode in ("vector_entry_point", "sync")
    )
    ours.action_space.seed(0)
    resets = [
        {"seed": 5},
        {"options": {"reset_mask": np.array([False, True, False])}},
        {"seed": [1, None, 9], "options": {"reset_mask": np.array([True, False, True])}},
        {"seed": [7, None, 7]},
    ]
    for reset in resets:
        assert data_equivalence(ours.reset(**deepcopy(reset)), theirs.reset(**deepcopy(reset)))
        for _ in range(4):
            action = ours.action_space.sample()
            assert data_equivalence(ours.step(action), theirs.step(action))


def test_async_workers_can_be_forked_after_a_simulation():
    code = f"""
import gymnasium, tracking
gymnasium.make_vec({NAME!r}, 64, config={FEW}).reset()
envs = gymnasium.make_vec({NAME!r}, 2, "async", config={FEW})
envs.reset(seed=0)
print(envs.step(envs.action_space.sample())[0].shape)
envs.close()
"""
    done = python("-c", code, timeout=200)

    assert done.stdout == "(2, 66)\n", done.stderr


def test_it_needs_no_tensorflow():
    code = f"import sys, gymnasium, tracking; gymnasium.make({NAME!r}, config={FEW}).reset()"

    assert python("-c", code + "; print('tensorflow' in sys.modules)").stdout == "False\n"
