import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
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
    assert (theirs.reset(seed=0)[0] == ours.reset().observation).all()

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


def test_it_needs_no_tensorflow():
    code = f"import sys, gymnasium, tracking; gymnasium.make({NAME!r}, config={FEW}).reset()"

    assert python("-c", code + "; print('tensorflow' in sys.modules)").stdout == "False\n"
