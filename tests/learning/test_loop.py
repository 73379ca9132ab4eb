import math

import numpy as np
import pytest
from msgspec.structs import replace
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toys import (
    CONTINUOUS,
    DISCRETE,
    OBSERVATION,
    QUICK_DQN,
    QUICK_PPO,
    QUICK_SAC,
    Echo,
    act,
    echoes,
    rows,
)

from agents.algorithms import make_learner
from agents.errors import RunError
from agents.framework import tf
from agents.runs.episodes import EpisodeStatistics
from agents.runs.files import replacing
from agents.runs.run import Run, load_arrays, save_arrays
from agents.settings import TrainingSettings
from agents.training import train

# isort: split
from tf_agents.trajectories import TimeStep

BOTH_STATES = np.eye(2, dtype=np.float32)
AGENTS = {
    "dqn": (QUICK_DQN, DISCRETE, [0, 1]),
    "sac": (QUICK_SAC, CONTINUOUS, [3, 5]),
    "mb-rq-dqn": (replace(QUICK_DQN, branches=3, revise=0.95), DISCRETE, [0, 1]),
    "ppo": (QUICK_PPO, CONTINUOUS, [3, 5]),
    "discrete-ppo": (QUICK_PPO, DISCRETE, [0, 1]),
}


def trained(folder, agent, seed=0, score=lambda policy: 0.0, env=None, **settings):
    agent_settings, action_spec, _ = AGENTS[agent]
    learner = make_learner(agent_settings, OBSERVATION, action_spec, seed)
    (run := Run(folder)).start("")
    settings = TrainingSettings(**{"epochs": 2, "epoch_steps": 512, **settings})
    list(train(learner, env or echoes(action_spec), run, settings, score))
    return learner, run


@pytest.mark.parametrize("agent", AGENTS)
def test_it_learns_a_toy_task_and_a_reloaded_policy_acts_the_same(tmp_path, agent):
    learner, run = trained(tmp_path, agent, epochs=12)
    settings, action_spec, answers = AGENTS[agent]
    rewards = run.read_log()["reward_mean"]
    assert act(learner, BOTH_STATES).ravel() == pytest.approx(answers, abs=0.15)
    assert rewards[-1] > rewards[0] + 0.5

    fresh = make_learner(settings, OBSERVATION, action_spec, seed=1)
    fresh.set_weights(load_arrays(run.latest_file)[0])
    observations = np.random.default_rng(0).normal(size=(50, 2)).astype(np.float32)
    assert (act(fresh, observations) == act(learner, observations)).all()


@pytest.mark.parametrize("agent", ["mb-rq-dqn", "ppo", "sac"])
def test_one_seed_gives_one_result(tmp_path, agent):
    first, again, other = (
        trained(tmp_path / str(number), agent, seed)[0].weights()
        for number, seed in enumerate([1, 1, 2])
    )

    np.testing.assert_equal(first, again)
    assert not any(np.array_equal(first[name], other[name]) for name in first)


def test_the_run_keeps_the_best_policy_and_the_latest(tmp_path):
    scores = iter([1.0, 7.0, 3.0])
    _, run = trained(tmp_path, "dqn", score=lambda _: next(scores), epochs=5, validate_every=2)

    np.testing.assert_equal(run.read_log()["validation_score"], [math.nan, 1, math.nan, 7, 3])
    assert [np.load(file)["epoch"] for file in (run.best_file, run.latest_file)] == [4, 5]


def test_an_epoch_without_an_ending_logs_no_reward_in_either_log(tmp_path):
    _, run = trained(tmp_path / "é [1]", "dqn", env=Echo(DISCRETE), epochs=4, epoch_steps=2)
    log = run.read_log()
    board = EventAccumulator(str(run.tensorboard_folder)).Reload()

    assert log["steps"].tolist() == [2, 4, 6, 8]
    assert log["episodes"].tolist() == [0, 0, 1, 0]
    assert np.isnan(log["reward_min"]).tolist() == [True, True, False, True]
    assert "nan" not in run.log_file.read_text()
    points = [(e.step, tf.make_ndarray(e.tensor_proto)) for e in board.Tensors("reward_mean")]
    assert points == [(3, log["reward_mean"][2])]


def test_the_time_cap_ends_the_run_with_a_validation(tmp_path):
    _, run = trained(tmp_path, "dqn", epochs=50, epoch_steps=8, minutes=1e-9)

    assert run.read_log()["epoch"].tolist() == [1]
    assert run.best_file.exists()


def test_episode_statistics():
    statistics = EpisodeStatistics()

    def add(kinds, unshaped, success=(0, 0, 0), partial=(0, 0, 0)):
        info = {"unshaped_reward": unshaped, "success": np.array(success), "partial": partial}
        statistics.add(rows(kinds, np.negative(unshaped), [1] * 3), info)

    add("MLL", [1, 2, 90], partial=(0, 0, 1))
    add("MFF", [3, 0, 0])
    add("LLM", [5, 4, 1], success=(1, 0, 0))

    assert statistics.take() == pytest.approx(
        {
            "episodes": 3,
            "reward_min": 2,
            "reward_max": 9,
            "reward_mean": 5,
            "trained_reward_mean": -5,
            "length_mean": 5 / 3,
            "success": 1 / 3,
        }
    )
    assert statistics.take()["episodes"] == 0


def test_a_reward_term_that_comes_and_goes_is_summed_under_its_own_name():
    statistics = EpisodeStatistics()
    for kind, info in (1, {"term_a": [1]}), (1, {"term_b": [10], "term_a": [2]}), (2, {}):
        statistics.add(TimeStep(np.array([kind]), np.zeros(1), np.ones(1), ()), info)
    row = statistics.take()

    assert (row["term_a"], row["term_b"], row["length_mean"]) == (3, 10, 3)


def test_a_folder_with_anything_in_it_is_not_taken(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")

    with pytest.raises(RunError, match="already exists"):
        Run(tmp_path).start("")
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def write_half(path):
        with replacing(path) as draft:
            draft.write_text("ne")
            raise OSError

    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError):  # noqa: PT011
        write_half(tmp_path / "file")

    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("kept", [0, 3, 200])
def test_a_damaged_policy_is_named(tmp_path, kept):
    path = tmp_path / "best.npz"
    save_arrays(path, {"q.0": np.ones(99)}, epoch=1)
    path.write_bytes(path.read_bytes()[:kept])

    with pytest.raises(RunError, match=r"best\.npz: is damaged"):
        load_arrays(path)
