"""Memory, a critic that knows more, and a teacher, each on a task that needs it."""

import numpy as np
import pytest
from msgspec.structs import replace
from toys import CONTINUOUS, DISCRETE, OBSERVATION, QUICK_DQN, QUICK_PPO, act

from agents.algorithms import make_learner
from agents.algorithms.learner import Setup
from agents.errors import RunError
from agents.framework import tf
from agents.networks.memory import Recurrence
from agents.parts import Sight
from agents.runs.run import Run
from agents.settings import SACSettings, TrainingSettings
from agents.training import train
from tracking.pilots.pilot import QPilot

# isort: split
from tf_agents.environments import PyEnvironment
from tf_agents.specs import ArraySpec
from tf_agents.trajectories import TimeStep

layers = tf.keras.layers
BITS = np.eye(2, dtype=np.float32)
either_agent = pytest.mark.parametrize("agent", [QUICK_PPO, QUICK_DQN], ids=["PPO", "DQN"])


class Recall(PyEnvironment):
    """See a bit, then nothing. The answer at step `delay` earns 1 if it is that bit."""

    batched, batch_size = True, 64

    def __init__(self, delay, privileged=False, teacher=False, ones=0.5):
        super().__init__()
        self._delay, self._extras = delay, (privileged, teacher)
        self._random, self._ones = np.random.default_rng(0), ones

    def _draw(self):
        return self._random.binomial(1, self._ones, 64)

    def _sight(self, *parts):
        extras = zip(parts[1:], self._extras, strict=True)
        return Sight(parts[0], *(part if wanted else () for part, wanted in extras))

    def observation_spec(self):
        return self._sight(OBSERVATION, ArraySpec((2,), np.float32), ArraySpec((), np.int32))

    def action_spec(self):
        return DISCRETE

    def _reset(self):
        self._ages, self._bits = np.arange(64) % self._delay, self._draw()
        return self._show(np.zeros(64))

    def _step(self, action):
        self._ages = (self._ages + 1) % (self._delay + 1)
        reward = (self._ages == self._delay) & (action == self._bits)
        self._bits = np.where(self._ages, self._bits, self._draw())
        return self._show(reward)

    def _show(self, reward):
        first, last, truth = self._ages == 0, self._ages == self._delay, BITS[self._bits]
        # The teacher always gives the answer that earns nothing.
        sight = self._sight(truth * first[:, None], truth, np.int32(1 - self._bits))
        return TimeStep(np.int32(~first) + last, np.float32(reward), np.float32(~last), sight)


def trained(folder, env, network=None, epochs=12, agent=QUICK_PPO, **settings):
    settings = replace(agent, minibatch=256, **settings)
    learner = make_learner(settings, env.observation_spec(), DISCRETE, 0, Setup(network))
    budget = TrainingSettings(epochs=epochs, epoch_steps=2048)
    rows = list(train(learner, env, Run(folder), budget, lambda policy: 0))
    return learner, rows[-1]["reward_mean"]


def own_lstm():
    return tf.keras.Sequential([layers.Dense(16, "tanh"), layers.LSTM(16)])


@either_agent
@pytest.mark.parametrize("how", [{"memory": 16}, {"network": own_lstm}], ids=["GRU", "own LSTM"])
def test_memory_recalls_a_bit_five_steps_later(tmp_path, agent, how):
    learner, reward = trained(tmp_path, Recall(5), agent=agent, **how)
    policy, state = learner.policy, learner.policy.blank_state(2) + np.nan
    for step in range(5):
        action, state = policy(BITS * (step == 0), state, first=np.full(2, step == 0))

    assert reward > 0.95
    assert action.tolist() == [0, 1]


def test_dqn_with_memory_values_an_answer_by_the_bit_that_it_saw(tmp_path):
    """The right answer earns 1 and the wrong one 0. A step before, either leads to that choice."""
    agent = replace(QUICK_DQN, discount=0.5, reward_scale=1.0, replay_ratio=16.0, target_tau=0.1)
    agent = replace(agent, learning_rate=0.02, final_epsilon=0.2)
    learner, _ = trained(tmp_path, Recall(5), epochs=24, agent=agent, memory=16, n_step=2)
    pilot, values = QPilot(learner.policy, learner.action_values), []
    for step in range(5):
        pilot.act(BITS * (step == 0))
        values.append(pilot.action_values)

    assert values[4] == pytest.approx(BITS, abs=0.05)
    # Two steps from here take in the answer that was given, which was wrong one time in ten.
    assert values[3] == pytest.approx(np.full((2, 2), 0.5 * 0.9), abs=0.05)
    assert values[2] == pytest.approx(np.full((2, 2), 0.25), abs=0.05)


def test_without_memory_that_is_a_guess_even_if_the_critic_knows(tmp_path):
    assert trained(tmp_path, Recall(5, privileged=True))[1] == pytest.approx(0.5, abs=0.1)


def test_a_sequence_runs_as_keras_does_and_a_break_starts_from_its_stored_state():
    rnn, random = layers.LSTM(3, return_sequences=True), np.random.default_rng(0)
    inputs, stored = (np.float32(random.normal(size=shape)) for shape in [(1, 7, 2), (7, 6)])
    before = rnn(inputs[:, :4], initial_state=tf.split(stored[:1], 2, 1))
    after = rnn(inputs[:, 4:], initial_state=tf.split(stored[4:5], 2, 1))
    expected = np.concatenate([before[0], after[0]])

    recur = Recurrence(tf.constant(stored), tf.constant([np.arange(7) == 4]))
    assert recur(rnn.cell, tf.constant(inputs[0])).numpy() == pytest.approx(expected, abs=1e-6)


def test_a_network_that_cannot_be_run_is_refused_with_the_remedy():
    def nested():
        return tf.keras.Sequential([own_lstm()])

    with pytest.raises(RunError, match="directly in a Sequential"):
        make_learner(QUICK_PPO, OBSERVATION, DISCRETE, 0, Setup(nested))
    with pytest.raises(RunError, match="SAC has no memory"):
        make_learner(SACSettings(), OBSERVATION, CONTINUOUS, 0, Setup(own_lstm))


def test_the_critic_values_what_the_actor_cannot_see(tmp_path):
    """The actor settles on the likelier answer. Only the truth tells whether that will be right."""
    learner, _ = trained(tmp_path, Recall(2, privileged=True, ones=0.75))
    values = learner.networks["critic"](tf.constant(BITS))[0].numpy()

    assert values == pytest.approx([0, 1], abs=0.15)


@either_agent
def test_guessing_the_privileged_vector_teaches_the_memory(tmp_path, agent):
    env = Recall(5, privileged=True)
    learner, _ = trained(tmp_path, env, agent=agent, memory=16, auxiliary=1.0, reward_scale=1e-9)
    state = learner.policy.blank_state(2)
    for step in range(4):
        state = learner.policy.step(BITS * (step == 0), state)[1]
    features = learner.acting_network.features(0 * BITS, Recurrence(tf.constant(state)))

    assert learner.networks["guesser"](features).numpy() == pytest.approx(BITS, abs=0.15)


@pytest.mark.parametrize(("imitation", "answers"), [(1.0, [1, 0]), (0.04, [0, 1])])
def test_it_does_as_the_teacher_does_until_rewards_take_over(tmp_path, imitation, answers):
    learner, _ = trained(tmp_path, Recall(1, teacher=True), imitation=imitation, epochs=16)

    assert act(learner, BITS).tolist() == answers
