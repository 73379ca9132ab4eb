"""Runs that are killed, moved, shared, or built on the user's own code."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import SCENE_FILE, TINY, python, scene_of, standing, task_of

import tracking
from agents.errors import RunError
from agents.runs.run import Run
from unreal_blocks.inputs import InputError

MINE = """
import pathlib

pathlib.Path("imported").touch()

def reward(step):
    return -7.0 * step.visible

def network():
    import tensorflow as tf
    return tf.keras.Sequential([tf.keras.layers.Dense(11, "tanh")])

def pilot(observation):
    return 0 * observation[:, :3]
"""


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """A run with its own scene, reward and network, killed outright and then moved."""
    home = tmp_path_factory.mktemp("home")
    (home / "mine.py").write_text(MINE)
    (home / "yard.toml").write_text(SCENE_FILE)
    (home / "tiny.toml").write_text(TINY)
    command = "train --agent dqn --config tiny.toml --scenes yard.toml --epochs 9999 --out run"
    command += " --set follow.reward=mine:reward --set dqn.network=mine:network"
    run = Run(home / "run")
    with subprocess.Popen(
        [sys.executable, "-m", "tracking", *command.split()], cwd=home
    ) as process:
        while process.poll() is None and len(list(run.checkpoint_folder.glob("*[1-9].npz"))) < 2:
            time.sleep(0.02)
        try:
            with pytest.raises(RunError, match="is being trained"), run.locked():
                pass
        finally:
            process.kill()

    elsewhere = tmp_path_factory.mktemp("ailleurs é")
    shutil.move(home / "run", elsewhere / "moved")
    shutil.move(home / "mine.py", elsewhere)
    shutil.rmtree(home)
    return elsewhere


def command(folder, line):
    (folder / "imported").unlink(missing_ok=True)
    return python("-m", "tracking", *line.split(), cwd=folder)


@pytest.mark.parametrize(
    "line", ["train --resume --out moved", "train --from moved", "evaluate moved", "export moved"]
)
def test_a_runs_code_is_not_imported_unless_allowed(killed, line):
    result = command(killed, line)

    assert result.returncode == 2
    assert "mine:network" in result.stderr
    assert "--allow-code" in result.stderr
    assert not (killed / "imported").exists()


def test_it_resumes_exports_and_flies_in_fresh_processes(killed):
    run = Run(killed / "moved")
    epochs = run.log_file.read_text().count("\n") + 2
    result = command(killed, f"train --resume --out moved --epochs {epochs} --allow-code")
    log = run.read_log()
    assert result.returncode == 0, result.stderr
    assert log["epoch"].tolist() == list(range(1, epochs + 1))
    assert -7 * 20 <= log["trained_reward_mean"][-1] <= -7  # Its own reward is still in force.
    assert np.load(run.latest_file)["q.0"].shape == (66, 11)

    result = command(killed, "export moved --out export --allow-code")
    assert (result.returncode, result.stderr) == (0, "")

    assert command(killed, "evaluate export --episodes 2").returncode == 0
    assert not (killed / "imported").exists()


def test_a_resumed_run_keeps_its_settings(killed):
    with pytest.raises(InputError, match=r"dqn\.discount: the run has 0\.95"):
        tracking.train({"dqn.discount": 0.5}, out=killed / "moved", resume=True, allow_code=True)
    with pytest.raises(InputError, match="no run to resume"):
        tracking.train(out=killed / "other", resume=True)


def test_a_resume_that_is_refused_leaves_the_configuration_as_it_was(killed):
    before = (killed / "moved" / "config.toml").read_bytes()
    result = command(killed, "train --resume --out moved --epochs 1 --allow-code")

    assert (result.returncode, "epochs: the run has done" in result.stderr) == (2, True)
    assert (killed / "moved" / "config.toml").read_bytes() == before


def test_a_pilot_of_your_own_by_name(killed):
    assert command(killed, "evaluate mine:pilot --episodes 3 --out own").returncode == 0
    summary = json.loads((killed / "own" / "summary.json").read_text())
    expected = json.loads(json.dumps(tracking.evaluate("hover", episodes=3).summary))

    assert summary == expected | {"policy": "mine:pilot"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("nowhere:reward", "cannot import"), ("math:pi", "no function"), ("builtins:id", "finite")],
)
def test_a_bad_reward_is_named(name, message):
    with pytest.raises(InputError, match=f"follow.reward: .*{message}"):
        task_of(scene_of(standing(4, 0)), **{"follow.reward": name}).reset()
