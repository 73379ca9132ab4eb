import numpy as np
import pytest
from toys import DISCRETE, OBSERVATION, rows

from agents.algorithms.dqn import DQN, bootstrap, revised
from agents.framework import tf
from agents.networks.encoders import LayerFactory
from agents.networks.heads import QNetwork
from agents.parts import Sight
from agents.settings import DQNSettings
from agents.storage.replay import Replay

# isort: split
from tf_agents.trajectories import TimeStep


def replay_of(steps, n_step, capacity=100):
    replay = Replay(tf.TensorSpec((2,)), DQNSettings(replay=capacity, n_step=n_step, discount=0.5))
    for index in range(len(steps.reward)):
        replay.add(tf.nest.map_structure(lambda x, i=index: x[i : i + 1], steps), np.int32([0]))
    return replay


@pytest.mark.parametrize(
    ("kinds", "discounts", "reward", "discount", "arrival"),
    [
        ("FMMM", [1, 1, 1, 1], 8 + 4 + 2, 0.25, 3),  # The agent multiplies by 0.5 once more.
        ("FMLF", [1, 1, 1, 1], 8 + 4, 0.5, 2),  # a time limit
        ("FMLF", [1, 1, 0, 1], 8 + 4, 0, 2),  # a death
        ("FLFM", [1, 1, 1, 1], 8, 1, 1),
    ],
)
def test_n_step_returns_stop_at_the_episodes_end(kinds, discounts, reward, discount, arrival):
    replay = replay_of(rows(kinds, [0, 8, 8, 8], discounts), n_step=3)
    end = replay.transitions(np.array([0])).next_time_step

    assert (end.reward, end.discount, end.observation[0, 0]) == (reward, discount, arrival)


def test_a_full_ring_gives_only_whole_recent_windows():
    replay = replay_of(rows("M" * 13, [0] * 13, [1] * 13), n_step=2, capacity=5)
    start, _, end = replay.sample((200,), np.random.default_rng(0))

    assert set(start.observation[:, 0]) == {8, 9, 10}
    assert (end.observation[:, 0] == start.observation[:, 0] + 2).all()


def test_sequences_keep_to_one_member_and_bring_its_memory_through_a_checkpoint():
    """Member m sees (step, m), remembers 100 m + step, and is told minus that."""
    sight = Sight(tf.TensorSpec((2,)), tf.TensorSpec((1,)))
    replay, reopened = (Replay(sight, DQNSettings(replay=20, n_step=2), sequence=4) for _ in "ab")
    for step in range(25):
        memory, ones = np.float32([[step], [100 + step]]), np.ones(2, np.float32)
        seen = Sight(np.float32([[step, 0], [step, 1]]), -memory)
        replay.add(TimeStep(np.int32([1, 1]), ones, ones, seen), np.int32([0, 0]), memory)
    reopened.set_state(replay.state())
    start, acted, _ = reopened.sample((50, 10), np.random.default_rng(0))
    steps, members = start.observation.reshape(-1, 4, 2).transpose(2, 0, 1)
    remembered = start.observation @ [[1], [100]]

    assert set(steps[:, 0]) == {15, 16, 17, 18, 19}  # The last one's run arrives at step 24.
    assert (np.diff(steps) == 1).all()
    assert (np.diff(members) == 0).all()
    assert (np.array(acted.state) == [remembered, remembered + 2]).all()
    assert (acted.info == -remembered).all()


def learner_with_tables(online, target, **settings):
    """Q is a table with a row for each of two one-hot states."""
    settings = DQNSettings(layers=(), dueling=False, discount=0.5, reward_scale=2.0, **settings)
    learner = DQN(settings, OBSERVATION, DISCRETE, seed=0)
    learner.networks["q"].set_weights([np.array(target), np.zeros(2)])
    learner.agent.initialize()
    learner.networks["q"].set_weights([np.array(online), np.zeros(2)])
    return learner


def td_error(learner, kinds="FMM"):
    steps = rows(kinds, [0, 1, 2], [1, 1, 1], [[1, 0], [0, 0], [0, 1]])
    transition = replay_of(steps, n_step=2).transitions(np.array([0]))
    return float(
        learner.agent.train(tf.nest.map_structure(tf.constant, transition)).extra.td_error[0]
    )


@pytest.mark.parametrize(("double", "next_value"), [(True, 8), (False, 40)])
def test_targets(double, next_value):
    learner = learner_with_tables([[3, 0], [9, 1]], [[0, 0], [8, 40]], double=double)

    assert td_error(learner) == pytest.approx(2 * (1 + 0.5 * 2) + 0.25 * next_value - 3)


def test_the_jump_between_episodes_teaches_nothing():
    assert td_error(learner_with_tables([[3, 0], [9, 1]], [[0, 0], [8, 40]]), "LFM") == 0


def test_the_target_network_lags():
    learner = learner_with_tables(
        [[0, 0], [100, 0]], [[0, 0], [0, 0]], target_tau=0.25, learning_rate=1e-9
    )
    first, second = td_error(learner), td_error(learner)

    assert second - first == pytest.approx(0.25 * (0.25 * 100))


@pytest.mark.parametrize(
    ("online", "factor"),
    [([[3, 0], [9, 1]], 1), ([[3, 4], [9, 1]], 0.5**2)],  # Action 0 was taken, and Q' of it is 2.
    ids=["greedy", "not greedy"],
)
def test_revise_q_lowers_the_target_of_an_action_that_is_not_greedy(online, factor):
    learner = learner_with_tables(online, [[2, 7], [8, 40]], revise=0.5)

    assert td_error(learner) == pytest.approx(2 * (1 + 0.5 * 2) + 0.25 * 8 * factor - 3)


def test_revise_q_lowers_negative_targets_too_and_boundedly():
    future, value = tf.constant([8.0, -8, -8, -8]), tf.constant([-2.0, 2, -2, -500])

    assert revised(future, value, 0.5).numpy().tolist() == [2, -14, -14, -16]


def test_a_branch_chooses_and_the_others_judge():
    chooser = tf.constant([[[1.0, 0]], [[0, 1]], [[1, 0]]])
    judges = tf.constant([[[1.0, 10]], [[2, 20]], [[4, 40]]])

    assert [bootstrap(chooser, judges, branch)[0] for branch in range(3)] == [3, 25, 1.5]


def branched(**settings):
    settings = DQNSettings(layers=(), branches=3, discount=0.5, reward_scale=2.0, **settings)
    return DQN(settings, OBSERVATION, DISCRETE, seed=0)


def test_the_multi_branch_target():
    learner = branched(learning_rate=1e-9, target_tau=1e-9)
    # V is 10, then 20. A - mean(A) of action 0 is 1, 2 and 3 at first, then 4, -8 and 16.
    heads = [[[2, 0], [8, 0]], [[4, 0], [0, 16]], [[6, 0], [32, 0]]]
    kernels = [np.array(kernel) for kernel in ([[10], [20]], *heads)]
    learner.networks["q"].set_weights([it for k in kernels for it in (k, np.zeros(k.shape[1]))])
    learner.agent.initialize()
    futures = 20 + (-8 + 16) / 2, 20 + (-4 - 16) / 2, 20 + (4 - 8) / 2
    expected = [4 + 0.25 * future - now for future, now in zip(futures, (11, 12, 13), strict=True)]

    assert sorted({round(td_error(learner), 3) for _ in range(15)}) == sorted(expected)
    assert learner.action_values(np.float32([[1, 0]])).tolist() == [[12 / 2, 8 / 2]]


def test_a_multi_branch_update_leaves_the_other_two_heads_alone():
    learner, trained = branched(), set()
    steps = rows("FMM", [0, 1, 2], [1, 1, 1], [[1, 0], [0, 0], [0, 1]])
    minibatches = replay_of(steps, n_step=2).transitions(np.array([[0, 0]]))
    for _ in range(15):  # Later updates meet the momentum of earlier ones.
        before = learner.weights()
        learner._update(minibatches, progress=0)
        moved = [(before[name] != after).any() for name, after in learner.weights().items()]
        value, *heads = np.reshape(moved, (4, 2)).any(axis=1)

        assert (value, sum(heads)) == (True, 1)
        trained.add(heads.index(True))
    assert trained == {0, 1, 2}


def test_the_dueling_head():
    plan = LayerFactory(tf.TensorSpec((2,)), DQNSettings(), np.random.default_rng(0))
    network = QNetwork(plan, actions=2, dueling=True)

    assert network.head(tf.constant([10.0, 1.0, 5.0])).numpy().tolist() == [8, 12]


def test_exploration_falls_on_schedule():
    learner = learner_with_tables([[1, 0]] * 2, [[1, 0]] * 2, final_epsilon=0.2, exploration=0.5)
    observations = np.ones((4000, 2), np.float32)
    wrong = [
        learner.explore(rows("M", [0], [1])._replace(observation=observations), progress).mean()
        for progress in (0, 0.25, 0.5, 1)
    ]

    assert wrong == pytest.approx([0.5, 0.3, 0.1, 0.1], abs=0.025)
