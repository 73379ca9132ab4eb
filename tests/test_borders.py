"""The shape of the source. import-linter holds the layers: see pyproject.toml."""

import ast
from pathlib import Path

from helpers import python

from tracking.tasks import TASKS

ROOT = Path(__file__).parents[1]
SOURCE = [
    it for name in ("agents", "tracking", "unreal_blocks") for it in (ROOT / name).rglob("*.py")
]


def nodes(file, *kinds):
    return [it for it in ast.walk(ast.parse(file.read_text("utf-8"))) if isinstance(it, kinds)]


def test_no_package_has_more_than_eight_loose_modules():
    modules = [file.parent for file in SOURCE if not file.name.startswith("__")]

    assert len(modules) > 100
    assert {folder for folder in modules if modules.count(folder) > 8} == set()


def test_only_the_tasks_test_a_tasks_name():
    found = [
        (file.name, node.lineno)
        for file in SOURCE
        if file.parent.name != "tasks"
        for test in nodes(file, ast.Compare, ast.Match)
        for node in ast.walk(test)
        if isinstance(node, ast.Constant) and node.value in TASKS
    ]

    assert found == []


def test_perception_and_control_import_neither_the_truth_nor_the_scene():
    flying = [it for it in SOURCE if {"perception", "control"} & set(it.relative_to(ROOT).parts)]
    names = {
        it.name for file in flying for node in nodes(file, ast.ImportFrom) for it in node.names
    }

    assert "Frames" in names
    assert not names & {"Truth", "Scene", "layout_of"}


def test_scipys_statistics_load_only_when_an_interval_is_asked_for():
    code = "import sys, tracking as t; t.Follower, t.evaluate, t.watch, t.plot, t.compare, t.train"
    done = python("-c", f"{code}; print('scipy.stats' in sys.modules)")

    assert done.stdout.strip() == "False", done.stderr


def test_only_training_loads_tensorflow():
    code = "import sys, tracking as t; t.Follower, t.evaluate, t.watch, t.plot, t.compare, t.train"
    done = python("-c", f"{code}; import tracking.envs.gym_env; print('tensorflow' in sys.modules)")

    assert done.stdout.strip() == "False", done.stderr
