import pickle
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


def pickled(env):
    return pickle.loads(pickle.dumps(env))


def flown(env, seed, steps=25):
    """Long enough for episodes of 10 steps to end and start again."""
    env.action_space.seed(seed)
    return [env.step(env.action_space.sample()) for _ in range(steps)]


@pytest.mark.parametrize("copied", [pickled, deepcopy])
@pytest.mark.parametrize("mode", ["single", "vector"])
@pytest.mark.parametrize(
    ("name", "config"),
    [
        (NAME, {}),
        (NAME, ["wild", {"noisy": True, "variety.share": 0.5, "control.step_seconds": 0.1}]),
        (NAME, {"observation": "pixels", "actions": "discrete", "scenes.levels": ["crowd"]}),
        ("TrackingDrone/Reach-v0", {}),
    ],
    ids=["classic", "wild", "pixels", "reach"],
)
def test_a_copy_made_in_flight_goes_on_as_the_original_does(name, config, mode, copied):
    options = {"config": [config, {"scenes.training": 6}], "steps": 10, "frames": True}
    if mode == "single":
        env = gymnasium.wrappers.TimeLimit(gymnasium.make(name, **options), 100)
    else:
        env = gymnasium.make_vec(name, 5, **options)
    unused = copied(env)
    assert data_equivalence(env.reset(seed=3), unused.reset(seed=3), exact=True)

    flown(env, 0, steps=5)
    copy = copied(env)

    np.testing.assert_equal(flown(copy, 1), flown(env, 1))


OWN_CODE = """
from tracking.perception.terms import Term
from tracking.tasks.follow import Follow

reward = lambda step: -step.distance
height = Term("altitude", lambda seen: -seen.frames.drone.position[:, 2:], (1,), "height", "1 m")

class Trail(Follow):
    name = "trail"
"""


def test_a_copy_with_the_users_own_code_goes_on_in_another_process(tmp_path, monkeypatch):
    (tmp_path / "own_parts.py").write_text(OWN_CODE)
    monkeypatch.chdir(tmp_path)
    own = {"trail.reward": "own_parts:reward", "extra_terms": ["own_parts:height"]}
    env = gymnasium.make(NAME, task="own_parts:Trail", config=FEW | own, noisy=True)
    env.reset(seed=0), flown(env, 0, steps=3)
    (tmp_path / "env").write_bytes(pickle.dumps(env))
    code = "import pickle; print(pickle.load(open('env', 'rb')).step([1, 0, 0.2])[1])"
    done = python("-c", code)

    assert done.stdout == f"{env.step([1, 0, 0.2])[1]}\n", done.stderr


def test_spawned_workers_can_be_given_an_environment():
    env = gymnasium.make(NAME, config=FEW)
    workers = gymnasium.vector.AsyncVectorEnv([lambda: env] * 2, context="spawn")
    try:
        observations, _ = workers.reset(seed=4)
    finally:
        workers.close()

    np.testing.assert_equal(observations, [env.reset(seed=seed)[0] for seed in (4, 5)])
