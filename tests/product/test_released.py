"""What users stored with formats 1 and 2 still opens, scores and resumes."""

import json
import re
import shutil

import numpy as np
import pytest
from helpers import DATA

import tracking
from agents.runs.run import Run, load_arrays
from tracking.config.schema import differences, flatten
from tracking.rules import rules_of, rules_of_run
from unreal_blocks.inputs import read_toml
from unreal_blocks.vehicle import VehicleSettings

STORED, STORED_2 = DATA / "format-1", DATA / "format-2"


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


def test_a_stored_dqn_on_pixels_resumes_without_the_memory_that_new_ones_get(tmp_path):
    run = Run(shutil.copytree(STORED_2 / "dqn-pixels", tmp_path / "run"))
    tracking.train(out=run.folder, resume=True, epochs=2)
    config = tracking.load(run).config

    assert run.read_log()["steps"].tolist() == [256, 512]
    assert (config.dqn.memory, config.dqn.auxiliary, config.privileged_terms) == (0, 0, ())
    assert (config.dqn.discount, config.follow.near_margin) == (0.9, 2)


def test_a_stored_policy_keeps_its_terms_when_the_defaults_get_others(monkeypatch):
    task = tracking.Config().task_class
    monkeypatch.setitem(task.terms, "vector", ("climb_rate", *task.terms["vector"]))

    assert tracking.configure().terms[0] == "climb_rate"
    assert tracking.load(STORED / "export").act(np.zeros(66)).shape == (3,)


def test_a_run_of_format_2_keeps_its_score_on_the_corrected_vehicle():
    """Over these 200 episodes, that release gave a success of 0.99 and a reward of 97.6%."""
    summary = tracking.evaluate(STORED_2 / "ppo", episodes=200).summary

    assert summary["rule_set"] == "classic"
    assert summary["success"] >= 0.975
    assert summary["reward_percent"] > 97.6 - 0.7


def test_what_format_2_stored_flies_todays_preset_by_unchanged_rules():
    configs = tracking.configure(STORED_2 / "wild/config.toml"), tracking.load("pretrained").config

    assert rules_of_run(Run(STORED_2 / "wild")).name == "wild rules"
    assert [rules_of(it).name for it in configs] == ["wild rules"] * 2
    assert [it.vehicle for it in configs] == [VehicleSettings()] * 2


def test_a_run_of_format_2_resumes(tmp_path):
    run = Run(shutil.copytree(STORED_2 / "ppo", tmp_path / "run"))
    log, brief = run.log_file.read_text(), run.config_file.read_text()
    for key, value in {"epoch_steps": 8192, "training": 8, "validation": 2}.items():
        brief = re.sub(rf"(?m)^{key} = \d+$", f"{key} = {value}", brief)
    run.config_file.write_text(brief)
    tracking.train(out=run.folder, resume=True, epochs=33)

    assert run.log_file.read_text().startswith(log)
    assert len(run.read_log()["steps"]) == len(log.splitlines())
    assert tracking.configure(run.config_file).vehicle == VehicleSettings()
    assert read_toml(run.config_file, 4)["chosen"] == {
        "agent": "ppo",
        "scenes": {"training": 8, "validation": 2},
        "training": {"epochs": 33, "epoch_steps": 8192},
    }


def test_format_2_chose_what_it_lists():
    file = STORED_2 / "wild/config.toml"
    listed = read_toml(file, 2)["explicit"]

    assert tracking.configure(file).chosen.keys() == {*listed, "control.climbs"}


def test_format_1_chose_what_is_no_default_and_keeps_what_it_had_no_key_for():
    config = tracking.configure(STORED / "dqn/config.toml")

    assert config.chosen.items() >= {("agent", "dqn"), ("dqn.layers", (32,))}
    assert not config.chosen.keys() & {"seed", "camera.fov", "dqn.mirror", "terms"}
    assert (config.dqn.mirror, config.follow.near_penalty) == (False, 0)


@pytest.mark.parametrize("file", sorted(DATA.glob("format-*/*/config.toml")))
def test_the_conversion_keeps_every_value_and_happens_once(tmp_path, file):
    old = flatten(read_toml(file, 2))
    for key in "format", "explicit", "defaults_of", "vehicle.acceleration":
        old.pop(key, None)
    config = tracking.configure(file)
    (new := tmp_path / "new.toml").write_text(config.to_toml("train"))

    assert flatten(read_toml(new, 4)["resolved"]).items() >= old.items()
    assert tracking.configure(new).to_toml("train") == new.read_text()


@pytest.mark.parametrize("edit", [{"observation": "pixels"}, {"agent": "mb-dqn"}], ids=str)
def test_a_choice_that_was_edited_in_format_2_brings_its_defaults(edit):
    edited = read_toml(STORED_2 / "ppo/config.toml", 2) | edit

    assert not differences(tracking.configure(edited), tracking.configure(edit))


@pytest.mark.parametrize(
    ("edits", "acceleration"),
    [
        ({"explicit = [": 'explicit = ["vehicle.acceleration",'}, 0),
        ({"\nacceleration = 0.0": "\nacceleration = 4.0"}, 4),
        ({'preset = "airsim"': 'preset = "px4"'}, 9.8),
        ({'"airsim"': '"px4"'}, 0),  # made for px4, whose limit someone then took off
        ({"format = 2": "format = 3"}, 0),
    ],
)
def test_a_limit_that_its_maker_chose_stays(tmp_path, edits, acceleration):
    text = (STORED_2 / "wild/config.toml").read_text()
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "edited.toml").write_text(text)

    assert tracking.configure(tmp_path / "edited.toml").vehicle.acceleration == acceleration


def test_a_file_of_format_2_that_a_user_wrote_may_take_the_limit_off(tmp_path):
    (tmp_path / "mine.toml").write_text("format = 2\n[vehicle]\nacceleration = 0")

    assert tracking.configure(tmp_path / "mine.toml").vehicle.acceleration == 0
