"""What users stored with format 1 still opens, scores and resumes."""

import json
import shutil

import numpy as np
import pytest
from helpers import DATA

import tracking
from agents.runs.run import Run, load_arrays

STORED = DATA / "format-1"


@pytest.mark.parametrize(("name", "reward"), [("ppo", 97.0), ("export", 98.2)])
def test_a_stored_policy_keeps_its_score(name, reward):
    """Over these 200 episodes, that release gave a success of 0.985 and of 0.99."""
    summary = tracking.evaluate(STORED / name, episodes=200).summary

    assert summary["success"] >= 0.975
    assert summary["reward_percent"] > reward - 0.7


@pytest.mark.parametrize(("name", "inputs"), [("pixels", 3), ("escape", 1)])
def test_a_stored_run_is_exported_plotted_and_fine_tuned(tmp_path, name, inputs):
    export = tracking.export(STORED / name, out=tmp_path / "export")
    flown = [
        tracking.evaluate(it, episodes=2, steps=9).flights[0] for it in (STORED / name, export)
    ]
    brief = {
        "training": {"epoch_steps": 64, "batch_size": 8},
        "scenes": {"training": 4, "validation": 1},
    }
    tuned = tracking.train(brief, start_from=STORED / name, epochs=1, out=tmp_path / "tuned")

    assert flown[0]["x"] == pytest.approx(flown[1]["x"], abs=1e-3)
    assert len(json.loads((export / "policy.json").read_text())["inputs"]) == inputs
    assert tracking.plot(STORED / name, tuned, out=tmp_path / "curves.png").stat().st_size


def test_a_stored_run_resumes(tmp_path):
    run = Run(shutil.copytree(STORED / "dqn", tmp_path / "run"))
    log, weights = run.log_file.read_text(), load_arrays(run.latest_file)[0]
    tracking.train(out=run.folder, resume=True, epochs=3)
    moved = [abs(it - weights[name]).max() for name, it in load_arrays(run.latest_file)[0].items()]

    assert run.log_file.read_text().startswith(log)
    assert run.read_log()["steps"].tolist() == [2048, 4096, 6144]
    assert len({line.count(",") for line in run.log_file.read_text().splitlines()}) == 1
    assert 0 < max(moved) < 0.1


def test_a_stored_policy_keeps_its_terms_when_the_defaults_get_others(monkeypatch):
    task = tracking.Config().task_class
    monkeypatch.setitem(task.terms, "vector", ("climb_rate", *task.terms["vector"]))

    assert tracking.configure().terms[0] == "climb_rate"
    assert tracking.load(STORED / "export").act(np.zeros(66)).shape == (3,)
