import errno
import itertools

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toys import CONTINUOUS, DISCRETE, OBSERVATION, QUICK_DQN, QUICK_PPO, QUICK_SAC, echoes

from agents.algorithms import make_learner
from agents.errors import DivergedError, RunError
from agents.runs import checkpoints
from agents.runs.run import Run, load_arrays, save_arrays
from agents.settings import TrainingSettings
from agents.training import train

SETTINGS = TrainingSettings(epochs=4, epoch_steps=256, validate_every=1)


@pytest.fixture(autouse=True)
def a_checkpoint_every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoints, "OVERHEAD", 1e9)


def sitting(folder, epochs=None, settings=QUICK_DQN, env=None, scores=None, seed=0):
    """Train in `folder` for some more epochs, with a new learner as a new process would."""
    spec = DISCRETE if settings is QUICK_DQN else CONTINUOUS
    learner = make_learner(settings, OBSERVATION, spec, seed)
    scores = iter(scores or [0] * 9)
    rows = train(learner, env or echoes(spec), Run(folder), SETTINGS, lambda _: next(scores))
    list(itertools.islice(rows, epochs))
    rows.close()
    return learner


@pytest.mark.parametrize("settings", [QUICK_DQN, QUICK_PPO, QUICK_SAC], ids=["dqn", "ppo", "sac"])
def test_a_checkpoint_brings_back_the_whole_learner(tmp_path, settings):
    before = sitting(tmp_path, 2, settings)
    after = make_learner(settings, OBSERVATION, before.action_spec, seed=9)
    checkpoints.Checkpointer(Run(tmp_path), after)
    expected, found = before.state(), after.state()

    groups = {name.split(".")[0] for name in expected}
    assert groups >= {"adam", "updates", "random"}
    if settings is not QUICK_PPO:
        online = "q" if settings is QUICK_DQN else "critic"
        assert groups >= {online, "target", "replay"}
        assert not np.array_equal(expected[f"{online}.0"], expected["target.0"])
        assert ("temperature" in groups) == (settings is QUICK_SAC)
        expected["replay.0"][-8:] = 2  # The episodes that were under way have ended.
    np.testing.assert_equal(found, expected)
    assert found["updates.0"] > 0


def test_the_log_has_each_epoch_once_and_the_best_is_remembered(tmp_path):
    run = Run(tmp_path)
    sitting(tmp_path, 2, scores=[9, 1])
    with run.log_file.open("a") as log:
        log.write("3,768,0.5,12")  # A kill in the middle of a line.
    sitting(tmp_path, scores=[2, 3])

    board = EventAccumulator(str(run.tensorboard_folder)).Reload()
    assert run.read_log()["epoch"].tolist() == [1, 2, 3, 4]
    assert (np.diff(run.read_log()["seconds"]) > 0).all()
    assert [event.step for event in board.Tensors("steps")] == [1, 2, 3, 4]
    assert load_arrays(run.best_file)[1] == 1


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path, caplog):
    sitting(tmp_path, 3, scores=[1, 2, 3])
    older, newest = sorted(Run(tmp_path).checkpoint_folder.iterdir())
    content = bytearray(newest.read_bytes())
    content[len(content) // 2] ^= 1
    newest.write_bytes(content)
    learner = make_learner(QUICK_DQN, OBSERVATION, DISCRETE, 0)

    assert checkpoints.Checkpointer(Run(tmp_path), learner).epoch == 2
    assert f"epoch-0000003.npz is damaged. Going on from {older.name}" in caplog.text
    assert Run(tmp_path).read_log()["epoch"].tolist() == [1, 2]
    assert load_arrays(Run(tmp_path).best_file)[1] == 2

    older.write_bytes(b"")
    with pytest.raises(RunError, match="no whole checkpoint"):
        checkpoints.Checkpointer(Run(tmp_path), learner)


def test_a_best_policy_that_is_newer_than_the_checkpoint_stays_until_it_is_replaced(tmp_path):
    run, learner = Run(tmp_path), make_learner(QUICK_DQN, OBSERVATION, DISCRETE, 0)
    checkpoints.Checkpointer(run, learner)
    save_arrays(run.best_file, learner.weights(), 1)  # Then it was killed.
    checkpoints.Checkpointer(run, learner)

    assert load_arrays(run.best_file)[1] == 1


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    def fill_up(file, epoch, **arrays):
        if epoch == 3 and "log" in arrays:
            file.write(b"PK")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(file, epoch=epoch, **arrays)

    save = np.savez
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill_up)
        with pytest.raises(OSError, match="No space"):
            sitting(tmp_path)
    assert not list(tmp_path.glob("**/.draft*"))

    sitting(tmp_path)
    assert Run(tmp_path).read_log()["epoch"].tolist() == [1, 2, 3, 4]


def test_a_nan_loss_stops_the_run_at_its_last_good_checkpoint(tmp_path):
    env, steps = echoes(DISCRETE), itertools.count()
    step = env._step
    env._step = lambda action: (
        step(action)._replace(reward=np.full(8, np.nan, "f4")) if next(steps) > 70 else step(action)
    )
    with pytest.raises(DivergedError, match="epoch 3"):
        sitting(tmp_path, env=env)

    for file in Run(tmp_path).latest_file, max(Run(tmp_path).checkpoint_folder.iterdir()):
        arrays, epoch = load_arrays(file)
        assert epoch == 2
        assert np.isfinite(arrays["q.0"]).all()
