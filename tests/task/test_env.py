import numpy as np
import pytest
from helpers import box, scene_of, standing, task_of

import tracking
from tracking.envs.tf_env import TaskEnv

# isort: split
from tf_agents.drivers.dynamic_episode_driver import DynamicEpisodeDriver
from tf_agents.environments import TFPyEnvironment
from tf_agents.environments.utils import validate_py_environment
from tf_agents.metrics.tf_metrics import NumberOfEpisodes
from tf_agents.policies.random_tf_policy import RandomTFPolicy

FEW = {"scenes.training": 20}


@pytest.mark.parametrize("batch_size", [None, 1, 8])
@pytest.mark.parametrize("actions", ["continuous", "discrete"])
def test_it_passes_tf_agents_validation(actions, batch_size):
    env = tracking.make_env("follow", FEW, level="clutter", batch_size=batch_size, actions=actions)
    validate_py_environment(env, episodes=10)

    assert env.action_spec().shape == ((3,) if actions == "continuous" else ())
    assert env.render().shape[-3:] == (84, 84, 3)


def test_the_documented_call():
    env = tracking.make_env("follow", level="clutter", batch_size=128)

    assert env.reset().observation.shape == (128, 66)
    assert env.action_spec().dtype == np.float32


@pytest.mark.parametrize("batch_size", [None, 3])
def test_a_stock_driver_can_run_it(batch_size):
    env = TFPyEnvironment(tracking.make_env("follow", FEW, batch_size=batch_size))
    episodes = NumberOfEpisodes()
    policy = RandomTFPolicy(env.time_step_spec(), env.action_spec())
    DynamicEpisodeDriver(env, policy, [episodes], num_episodes=2).run()

    assert episodes.result() >= 2


def test_a_time_limit_keeps_its_discount_and_a_failure_does_not():
    safe, doomed = scene_of(standing(9, 0)), scene_of(standing(9, 0), box(1.05, 0, 1, 1))
    env = TaskEnv(task_of(safe, doomed, **{"follow.steps": 2}))
    env.reset()
    _, last, again = (env.step(np.array([[1, 0, 0]] * 2)) for _ in range(3))

    assert last.is_last().all()
    assert last.discount.tolist() == [1, 0]
    assert again.is_first().all()


def test_a_seed_gives_the_same_member_whatever_the_batch_size():
    def observations(batch_size, seed):
        env = tracking.make_env("follow", FEW, level="dense", batch_size=batch_size, seed=seed)
        env.reset()
        return np.array([env.step(np.ones((batch_size, 3))).observation[1] for _ in range(100)])

    assert (observations(2, seed=5) == observations(7, seed=5)).all()
    assert (observations(2, seed=5) != observations(2, seed=6)).any()
