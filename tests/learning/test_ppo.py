import numpy as np
import pytest
from toys import CONTINUOUS, OBSERVATION, rows

from agents.algorithms.ppo import PPO
from agents.framework import tf
from agents.networks.reading import Moment
from agents.parts import Sight
from agents.settings import PPOSettings


def learner_whose_value_is_the_observation(**settings):
    settings = PPOSettings(layers=(), discount=0.9, reward_scale=1.0, **settings)
    learner = PPO(settings, OBSERVATION, CONTINUOUS, seed=0)
    learner.networks["critic"].set_weights([np.array([[1], [0]]), np.zeros(1)])
    return learner


def prepared(learner, kinds, rewards, discounts, values):
    steps = rows(kinds, rewards, discounts, [[value, 0] for value in values])
    steps = tf.nest.map_structure(lambda column: column[None], steps)
    moments = Moment(Sight(steps.observation), np.zeros((1, len(kinds), 0), np.float32))
    actions = np.full((1, len(kinds), 1), 4, np.float32)
    return learner.prepare(steps._replace(observation=moments), actions, 0 * actions)


def advantages(*rollout, gae_lambda=1.0):
    learner = learner_whose_value_is_the_observation(gae_lambda=gae_lambda)
    return prepared(learner, *rollout).policy_info["advantage"][0, :-1].numpy()


def test_the_rollouts_end_bootstraps_from_the_last_state():
    assert advantages("FMM", [0, 0, 0], [1, 1, 1], [0, 0, 10]) == pytest.approx([8.1, 9])


def test_lambda_weighs_later_td_errors():
    # Surprises: 1 + 0.9 * 10 - 5 = 5, then 2 + 0.9 * 20 - 10 = 10.
    found = advantages("FMM", [0, 1, 2], [1, 1, 1], [5, 10, 20], gae_lambda=0.5)

    assert found == pytest.approx([5 + 0.45 * 10, 10])


@pytest.mark.parametrize(("discount", "expected"), [(1, 1 + 0.9 * 10), (0, 1)])
def test_a_time_limit_bootstraps_a_death_does_not_and_neither_sees_the_next_episode(
    discount, expected
):
    found = advantages("FLFM", [0, 1, 0, 500], [1, discount, 1, 1], [0, 10, 70, 80])

    assert found[0] == pytest.approx(expected)


def test_a_rare_large_penalty_and_a_large_observation_arrive_whole():
    assert advantages("FL", [0, -1000], [1, 0], [300, 0]) == pytest.approx([-1300])


def test_the_ratio_is_clipped():
    learner = learner_whose_value_is_the_observation()
    step, action = rows("M", [0], [1]), tf.constant([[4.0]])
    now = learner.acting_network(step.observation)[0]
    step = step._replace(observation=Moment(Sight(step.observation), np.zeros((1, 0), "f4")))
    before = now.log_prob(action) - np.log(3)

    loss = learner.agent.policy_gradient_loss(step, action, before, tf.ones(1), now, tf.ones(1))
    assert loss.numpy() == pytest.approx(-1.2)


def test_it_updates_in_minibatches_and_never_on_a_restart():
    learner = learner_whose_value_is_the_observation(
        rollout=4, minibatch=2, passes=3, learning_rate=1e-9
    )
    # Every real transition has a value error of 2. The restart's would be 100.
    steps = rows("FLFLF", [0, 2, 0, 2, 0], [1, 0, 1, 0, 1], [[0, 0], [100, 0]] * 2 + [[0, 0]])
    now = [tf.nest.map_structure(lambda x, i=i: x[i : i + 1], steps) for i in range(5)]
    losses = [learner.learn(now[i], learner.explore(now[i], 0), now[i + 1], 0) for i in range(4)][
        -1
    ]

    assert np.array(losses)[:, 1] == pytest.approx([0.5 * 2**2] * 6)
    assert learner.agent.train_step_counter == 6
