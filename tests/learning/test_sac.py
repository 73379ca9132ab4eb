import numpy as np
import pytest
from toys import CONTINUOUS, OBSERVATION, rows

from agents.algorithms.sac import SAC
from agents.framework import tf, tfp
from agents.settings import SACSettings
from agents.storage.replay import Replay

SETTINGS = SACSettings(layers=(), n_step=1, discount=0.5, reward_scale=2.0, temperature=1e-9)


def test_the_density_is_that_of_a_squashed_gaussian():
    actor = SAC(SETTINGS, OBSERVATION, CONTINUOUS, seed=0).acting_network
    actor.set_weights([np.zeros((2, 2)), np.array([0.3, np.log(0.5)])])
    actions, log_density = actor.sample(tf.zeros((2000, 2)), (1, 2))
    unit = (actions[:, 0] - 4) / 2
    reference = tfp.bijectors.Tanh()(tfp.distributions.Normal(0.3, 0.5))

    assert log_density.numpy() == pytest.approx(reference.log_prob(unit).numpy(), abs=1e-3)
    assert (np.arctanh(unit).mean(), np.arctanh(unit).std()) == pytest.approx((0.3, 0.5), abs=0.03)
    assert actor(tf.zeros((1, 2)))[0].numpy() == pytest.approx(4 + 2 * np.tanh(0.3))


@pytest.mark.parametrize(
    ("kinds", "discount", "aim"),
    [("FM", 1, 2 + 0.5 * 8), ("ML", 1, 6), ("ML", 0, 2), ("LF", 1, None)],
)
def test_both_critics_aim_at_the_lower_target(kinds, discount, aim):
    learner = SAC(SETTINGS, OBSERVATION, CONTINUOUS, seed=0)
    for name, values in ("critic", [3, 8]), ("second_critic", [5, 40]):
        learner.networks[name].set_weights([np.array([*values, 0])[:, None], np.zeros(1)])
    learner.agent.initialize()
    steps, replay = (
        rows(kinds, [0, 1], [1, discount], np.eye(2)),
        Replay(tf.TensorSpec(2), SETTINGS),
    )
    for row in range(2):
        replay.add(tf.nest.map_structure(lambda x, i=row: x[i : i + 1], steps), np.float32([[4]]))
    ((critic_loss, *_),) = learner._update(replay.transitions(np.array([[0]])), progress=0)

    expected = 0 if aim is None else ((aim - 3) ** 2 + (aim - 5) ** 2) / 2
    assert critic_loss == pytest.approx(expected, abs=1e-4)
