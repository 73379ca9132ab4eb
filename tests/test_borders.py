"""The borders between the three packages. docs/architecture.md gives the reasons."""

import ast
from pathlib import Path

import pytest
from helpers import python

ROOT = Path(__file__).parents[1]
TENSORFLOW = ("tensorflow", "tensorflow_probability", "tf_agents", "tf_keras", "agents.framework")


def imports(source):
    """Each name that it imports, also inside functions, in full."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would hide from this test"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def crossings(source, forbidden):
    return [it for it in imports(source) if f"{it}.".startswith(tuple(f"{f}." for f in forbidden))]


@pytest.mark.parametrize(
    ("place", "forbidden"),
    [
        ("unreal_blocks/**/*.py", ("agents", "tracking", *TENSORFLOW)),
        ("agents/**/*.py", ("unreal_blocks", "tracking", "numba")),
        ("tracking/tasks/*.py", ("unreal_blocks.builtin", "unreal_blocks.airsim", *TENSORFLOW)),
        (  # What flies sees neither the truth nor the scene.
            "tracking/perception/*.py",
            ("unreal_blocks.world.Truth", "unreal_blocks.scene.Scene", "unreal_blocks.bodies"),
        ),
    ],
)
def test_no_import_crosses_a_border(place, forbidden):
    found = {it: crossings(it.read_text("utf-8"), forbidden) for it in ROOT.glob(place)}

    assert len(found) > 3
    assert not {file: names for file, names in found.items() if names}


def test_a_crossing_inside_a_function_is_found():
    source = (
        "import agents_of_mine\ndef f():\n    from agents import run\n    import tracking.x as y"
    )

    assert crossings(source, ("agents", "tracking")) == ["agents.run", "tracking.x"]


def test_only_training_loads_tensorflow():
    code = "import sys, tracking as t; t.Follower, t.evaluate, t.watch, t.plot, t.compare, t.train"
    done = python("-c", f"{code}; import tracking.envs.gym_env; print('tensorflow' in sys.modules)")

    assert done.stdout.strip() == "False", done.stderr
