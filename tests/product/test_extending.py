"""A task and an observation term from outside our source: the manual's own example."""

import json
import pickle
import re
from pathlib import Path

import pytest
from helpers import python, scene_of, standing, task_of

from tracking.config.merge import configure
from tracking.perception.terms import Term
from tracking.tasks.follow import Follow
from unreal_blocks.inputs import InputError

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")
SMALL = "--set scenes.training=8 --set scenes.validation=8 --set training.batch_size=64"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "mine.py").write_text(re.findall(r"```py\n(.*?)```", PAGE, re.DOTALL)[1], "utf-8")
    line = f"train --task mine:Climb --set climb.ceiling=5 --epochs 4 {SMALL} --out run"
    result = command(home, f"{line} --set training.epoch_steps=8192")
    assert result.returncode == 0, result.stderr
    return home


def command(folder, line):
    return python("-m", "tracking", *line.split(), cwd=folder)


def test_it_learns_and_is_evaluated(home):
    for policy, out in ("run --allow-code", "trained"), ("hover --task mine:Climb", "hover"):
        result = command(home, f"evaluate {policy} --episodes 2 --failures --out {out}")
        assert result.returncode == 0, result.stderr
    trained, hover = (
        json.loads((home / it / "summary.json").read_text()) for it in ("trained", "hover")
    )

    assert (trained["success"], hover["timeout"]) == (1, 1)
    assert trained["rules"]["climb"]["ceiling"] == 5
    assert (home / "hover/failures/000-timeout.gif").exists()


def test_it_is_plotted_and_exported_with_its_term(home):
    assert command(home, "plot run").returncode == 0
    assert command(home, "export run --allow-code --out export").returncode == 0
    inputs = json.loads((home / "export/policy.json").read_text())["inputs"]["observation"]

    assert [(it["name"], it["start"]) for it in inputs["parts"]] == [
        ("climb_rate", 0),
        ("altitude", 1),
    ]
    for policy in "run", "export":
        result = command(home, f"evaluate {policy}")
        assert (result.returncode, "mine:Climb, mine:altitude" in result.stderr) == (2, True)


NORTH = Term("north", lambda seen: seen.frames.drone.position[:, :1], (1,), "north", "1 m")
FLAT = Term("flat", lambda seen: seen.frames.drone.yaw, (1,), "the wrong shape", "1 rad")


@pytest.mark.parametrize("observation", ["vector", "pixels"])
def test_an_extra_term_comes_after_the_tasks_own_and_is_clipped(observation):
    scenes = [scene_of(standing(north + 4, 0), at=(north, 0)) for north in (2, 9)]
    loop = task_of(*scenes, extra_terms=[f"{__name__}:NORTH"], observation=observation)
    seen = loop.reset().observation

    assert (seen[:, 66] if observation == "vector" else seen["north"][:, -1, 0]).tolist() == [2, 5]
    assert "| `north` |" in loop.task.spec_sheet()


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ([f"{__name__}:FLAT"], r"flat must give finite values of the shape \(1, 1\)"),
        ([f"{__name__}:PAGE"], "is no Term"),
        (["speed"], "no term 'speed'"),
        (["depth"], "no vector"),
        (["goal"], "needs a goal"),
        (["velocity"], "each name once"),
    ],
)
def test_a_bad_term_is_named(terms, message):
    with pytest.raises(InputError, match=message):
        task_of(scene_of(standing(4, 0)), extra_terms=terms).reset()


class Near(Follow):
    name = "near"


class Clashing(Follow):
    name = "control"


def test_a_renamed_task_keeps_its_defaults_and_can_be_sent_to_a_worker():
    config = configure(task=f"{__name__}:Near", observation="pixels")

    assert pickle.loads(pickle.dumps(config)) == config
    assert config.near.failure_penalty == 20
    with pytest.raises(InputError, match="'control' is taken"):
        configure(task=f"{__name__}:Clashing")
