"""Every score, table and chart names its rules, and says whether the safety filter was on."""

import json
import shutil

import numpy as np
import pytest
from helpers import DATA, TINY
from PIL import Image

import tracking
from agents.runs.run import Run
from tracking import rules
from tracking.config import sources
from tracking.experiments.curves import learning_curves
from tracking.pictures import panels
from tracking.pictures.failures import failure_map
from tracking.pictures.plots import training_curves

BRIEF = {"episodes": 1, "steps": 2, "progress": False}
STORED = DATA / "format-1"


@pytest.mark.parametrize(
    ("policy", "config", "expected"),
    [
        ("pid", None, ("classic", {}, False)),
        ("planner", None, ("classic", {}, True)),
        ("planner", "wild", ("wild", {}, True)),
        ("pretrained", None, ("wild", {}, True)),
        ("pretrained", "classic", ("classic", {}, True)),
        ("pretrained", {"control.safety_filter": False}, ("wild", {}, False)),
        ("pretrained-pixels", None, ("classic", {}, False)),
        pytest.param(STORED / "export", None, ("classic", {}, True), id="format 1"),
        ("pid", {"noisy": True, "follow.jerk_penalty": 1}, ("classic", {}, False)),
        ("pid", {"control.height": [3, 3]}, ("classic", {}, False)),
        ("pretrained", {"control.max_speed": 2}, ("changed wild", {"control.max_speed": 2}, True)),
        ("pretrained", {"control.height": 2}, ("changed wild", {"control.height": 2}, True)),
        ("pretrained", {"vehicle": "px4"}, ("changed wild", {"vehicle.preset": "px4"}, True)),
        ("blind", {"task": "reach"}, ("reach", {}, False)),
        ("blind", "escape-paper", ("escape", {}, False)),
        (
            "blind",
            {"task": "reach", "control.max_climb": 1},
            ("changed reach", {"control.max_climb": 1}, False),
        ),
        *[
            ("pid", {key: value}, ("changed classic", {key: value}, False))
            for key, value in {
                "follow.standoff": 5,
                "follow.lost_steps": 99,
                "camera.fov": 60,
                "sensor.delay": 2,
                "scenes.clothes": "real",
                "vehicle.radius": 0.2,
                "control.step_seconds": 0.1,
            }.items()
        ],
    ],
    ids=str,
)
def test_a_summary_names_its_rules(policy, config, expected):
    summary = tracking.evaluate(policy, config, **BRIEF).summary

    assert (summary["rule_set"], summary["rule_changes"], summary["safety_filter"]) == expected
    assert summary["rules"]["control"]["safety_filter"] == expected[2]


def test_another_set_of_rules_needs_only_its_file(tmp_path, monkeypatch):
    text = sources.NAMED["wild"].read_text() + '[vehicle]\npreset = "px4"\n[camera]\nwidth = 112\n'
    (tmp_path / "third.toml").write_text(text)
    monkeypatch.setitem(sources.NAMED, "third", tmp_path / "third.toml")
    monkeypatch.setattr(rules, "RULE_SETS", (*rules.RULE_SETS, "third"))

    assert [rules.rules_of(tracking.configure(it)).name for it in rules.RULE_SETS] == [
        *("classic rules", "wild rules", "field rules", "narrow-field rules", "third rules")
    ]
    assert str(rules.rules_of(tracking.configure(["third", {"control.height": [2, 4]}]))) == (
        "changed third rules (control.height=[2,4]), safety filter off"
    )


@pytest.mark.parametrize("verb", ["evaluate --episodes 1", "watch"])
def test_a_wild_level_by_the_classic_rules_is_pointed_out(command, verb):
    line = *verb.split(), "--level", "jog", "--steps", 2
    classic, wild = command(*line, "planner")[1], command(*line, "pretrained")[1]

    assert "the classic rules, safety filter on" in classic
    assert "jog: made for the wild rules (--config wild), but flown by the classic ones" in classic
    assert "the wild rules, safety filter on" in wild
    assert "made for" not in wild


@pytest.mark.parametrize(("task", "name"), [("follow", "classic"), ("escape", "escape")])
def test_an_evaluations_charts_name_the_rules(task, name):
    result = tracking.evaluate("hover", task=task, **BRIEF)

    for chart in result.charts:
        assert result.chart(chart).get_suptitle().endswith(f"{name} rules, safety filter off")


def test_a_failures_map_and_clip_name_the_filter_that_was_flown_with(tmp_path, monkeypatch):
    written = []
    monkeypatch.setattr(panels, "write", lambda image, text, *place: written.append(text))
    policy = tracking.load("planner", {"follow.lost_steps": 1, "follow.visible_pixels": 5000})
    result = tracking.evaluate(policy, out=tmp_path, failures=True, **BRIEF)
    title = failure_map(result.flights[0], None, policy.config, 9, "a", "held_up").get_suptitle()

    assert "changed classic rules, safety filter on" in written
    assert " ".join(title.split()) == (
        "changed classic rules (follow.visible_pixels=5000, follow.lost_steps=1), safety filter on"
    )


def test_a_clip_has_its_rules_in_the_picture(tmp_path):
    def caption(config):
        clip = tracking.watch("hover", config, view="depth", steps=1, out=tmp_path / "a.gif")
        return np.array(Image.open(clip).convert("L"))[24:39] > 150

    assert (caption(None) != caption({"control.safety_filter": True})).sum() > 10


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_training_and_its_curves_name_the_rules(command, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    changes = "--set", "control.safety_filter=true", "--set", "follow.standoff=5"
    said = command("train", "--config", "tiny.toml", "--epochs", 1, "--out", "own", *changes)[1]
    own, usual = Run("own"), Run(STORED / "ppo")
    mixed = learning_curves({"a": [own], "b": [usual]})

    assert "PPO trains by the changed classic rules (follow.standoff=5), safety filter on" in said
    assert training_curves([usual]).get_suptitle() == "classic rules, safety filter off"
    assert legend_of(training_curves([own, usual])) == [
        "own, changed classic rules (follow.standoff=5), safety filter on",
        "ppo, classic rules, safety filter off",
    ]
    assert legend_of(mixed)[1] == "b (1 seeds), classic rules, safety filter off"


@pytest.mark.parametrize(
    ("old", "new", "title"),
    [
        ('task = "follow"', 'task = "stranger:Task"', "stranger:Task rules"),
        ('task = "follow"', 'task = "follow"\nextra_terms = ["stranger:term"]', "classic rules"),
        ('reward = ""', 'reward = "stranger:reward"', "classic rules"),
    ],
)
def test_curves_import_none_of_a_runs_code(tmp_path, old, new, title):
    run = Run(shutil.copytree(STORED / "ppo", tmp_path / "run"))
    run.config_file.write_text(run.config_file.read_text().replace(old, new))

    assert training_curves([run]).get_suptitle() == f"{title}, safety filter off"


def test_a_comparison_says_whose_rules_differ(command, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    line = "compare --config tiny.toml --epochs 1 --seeds 1 --episodes 1 --steps 2 --out out"
    said = command(*line.split(), "--sweep", "control.max_speed=3,2", "--workers", 1)[1]
    slower = json.loads(next(tmp_path.glob("out/tests/*=2/*/summary.json")).read_text())

    assert slower["rule_changes"] == {"control.max_speed": 2}
    assert "changed classic rules (control.max_speed=2)" in said
    for name in "results.csv", "runs.csv", "differences.csv":
        assert "changed classic,control.max_speed=2,off" in (tmp_path / "out" / name).read_text()
    table = (tmp_path / "out/results.md").read_text()
    assert "| Rules | Safety filter |" in table
    assert "| classic rules | on |" in table
    assert table.count("| on |") == 2  # the planner, in both tables
