import json
import os
import subprocess
from pathlib import Path
from unittest import mock

import msgspec
import numpy as np
import pytest
from helpers import (
    OFFICIAL,
    command,
    needs_official_client,
    python,
    scene_of,
    standing,
    task_of,
    world_of,
)
from simulators import Simulator

import tracking
from agents import lite
from agents.errors import ExportError, RunError
from agents.parts import map_parts, named_parts
from tracking.deploy.sensing.model import STOP
from tracking.perception.observer import observation_space
from unreal_blocks.levels import draw_scene
from unreal_blocks.scene import Person

ROOT = Path(__file__).parents[2]
SMALL = {"scenes": {"training": 100, "validation": 4}, "training.batch_size": 128}


@pytest.fixture(scope="module")
def ppo(tmp_path_factory):
    """A policy that has really learned `open`, and its export."""
    folder = tmp_path_factory.mktemp("ppo é")
    settings = [SMALL, {"ppo.learning_rate": 0.002, "ppo.layers": [64, 64]}]
    run = tracking.train(settings, level="open", epochs=3, out=folder / "run")
    return run, tracking.export(run, out=folder / "export")


@pytest.fixture(scope="module", params=["ppo", "discrete ppo", "pixels mb-dqn", "sac"])
def exported(request, tmp_path_factory):
    if request.param == "ppo":
        return request.getfixturevalue("ppo")
    folder = tmp_path_factory.mktemp("discrete")
    settings = [SMALL, {"training.epoch_steps": 128, "follow.steps": 20}]
    if "discrete" in request.param:
        settings.append({"actions": "discrete"})
    if "pixels" in request.param:
        settings.append({"observation": "pixels"})
    run = tracking.train(settings, agent=request.param.split()[-1], epochs=1, out=folder / "run")
    return run, tracking.export(run, out=folder / "export")


LOAD_EVERY_FORM = """
import os, sys
import numpy as np, onnxruntime
from ai_edge_litert.interpreter import Interpreter

parts = dict(np.load("observation.npz"))
found = {"lite": Interpreter("policy.tflite").get_signature_runner()(**parts)}
found["onnx"] = {"action": onnxruntime.InferenceSession("policy.onnx").run(None, parts)[0]}

os.environ["TF_USE_LEGACY_KERAS"] = "1"
import tensorflow as tf
model = tf.saved_model.load("saved_model")
found["bare"] = model.signatures["serving_default"](**parts)
assert "tensorflow_probability" not in sys.modules

from tf_agents.trajectories import time_step
import tensorflow_probability
policy = tf.saved_model.load("policy")
parts.pop("state", None)
observation = tf.nest.map_structure(tf.constant, parts.get("observation", parts))
step = time_step.restart(observation, 40)
found["policy"] = {"action": policy.action(step, policy.get_initial_state(40)).action}
np.savez("actions.npz", **{form: np.asarray(it["action"]) for form, it in found.items()})
print(sum(v.shape.num_elements() for v in policy.model_variables))
"""


def test_every_form_gives_the_policys_actions_in_a_fresh_process(exported):
    run, folder = exported
    policy, random = tracking.load(run), np.random.default_rng(0)
    scenes = (draw_scene("dense", index=index) for index in range(20))
    task = task_of(*scenes, observation=policy.config.observation)
    task.reset()
    real = [task.step(np.full((20, 3), 0.3)).observation for _ in range(4)][-1]

    def with_wild_ones(part, it):  # An untrained network answers all real observations alike.
        return np.concatenate([part, random.uniform(*it.bounds, part.shape).astype(it.dtype)])

    observation = map_parts(with_wild_ones, real, observation_space(policy.config))
    memory = getattr(policy.config.agent_settings, "memory", 0)
    blank = {"state": np.zeros((40, memory), np.float32)} if memory else {}
    np.savez(folder / "observation.npz", **named_parts(observation), **blank)
    result = python("-c", LOAD_EVERY_FORM, cwd=folder)
    assert result.returncode == 0, result.stderr

    expected = policy.act(observation)
    assert len(np.unique(expected)) > 1
    with np.load(folder / "actions.npz") as forms:
        assert len(forms) == 4
        for actions in forms.values():
            assert actions == pytest.approx(expected, abs=1e-4)
    with np.load(run.best_file) as weights:  # No critic goes along.
        acting = [it.size for name, it in weights.items() if name.startswith(("actor", "q"))]
    assert int(result.stdout) == sum(acting)


def test_the_description_covers_every_input(ppo):
    description = json.loads((ppo[1] / "policy.json").read_text())
    parts = description["inputs"]["observation"]["parts"]

    assert [i for it in parts for i in range(it["start"], it["start"] + it["size"])] == [*range(66)]
    assert all(part["unit"] for part in parts + description["outputs"]["action"]["sticks"])
    assert (description["step_seconds"], description["camera"]["fov"]) == (0.25, 90)
    assert description["source"]["epoch"] == 3


def test_a_form_that_is_wrong_leaves_nothing_and_an_export_is_never_replaced(ppo, monkeypatch):
    with pytest.raises(RunError, match="already exists"):
        tracking.export(ppo[0], out=ppo[1])

    step = lite.LiteModel._step
    monkeypatch.setattr(lite.LiteModel, "_step", lambda *it: (step(*it)[0] + 2e-4, it[-1]))
    with pytest.raises(ExportError, match=r"policy\.tflite differs"):
        tracking.export(ppo[0], out=ppo[1].with_name("again"))
    assert sorted(path.name for path in ppo[1].parent.iterdir()) == ["export", "run"]


def test_an_export_gets_the_runs_score_without_tensorflow(ppo):
    code = (
        "import sys, tracking; tracking.Follower(sys.argv[1], (1, 2, 3, 4));"
        "print(tracking.evaluate(sys.argv[1], episodes=20).summary['reward_percent']);"
        "assert 'tensorflow' not in sys.modules"
    )
    result = python("-c", code, ppo[1])
    score = tracking.evaluate(ppo[0], episodes=20).summary["reward_percent"]

    assert result.returncode == 0, result.stderr
    assert float(result.stdout) == pytest.approx(score, abs=0.1)
    assert score > 85


def test_the_follower_loads_every_kernel_before_the_flight():
    code = """
import gc, numba, numpy as np, tracking
def loaded():
    return sum(len(it.overloads) for it in gc.get_objects() if numba.extending.is_jitted(it))
follower, before, here = tracking.Follower("pretrained", (9, 9, 12, 20)), loaded(), (0, 0, -3)
images = np.full((30, 40), 5), np.pad(np.ones((11, 3)), ((9, 10), (9, 28)))
command = follower.step(*images, colour=np.ones((30, 40, 3), "u1"), position=here, yaw=0, age=0.1,
    velocity=(0, 0, 0), yaw_rate=0, camera_position=here, camera_rotation=np.eye(3))
assert any(command) and loaded() == before > 0
"""
    result = python("-c", code)

    assert result.returncode == 0, result.stderr


def inputs(step, **changes):
    frames = step.frames
    return {
        "depth": frames.depth[0],
        "people": frames.people[0],
        **{name: values[0] for name, values in vars(frames.drone).items()},
        "camera_position": frames.position[0],
        "camera_rotation": frames.rotation[0],
    } | changes


@pytest.mark.parametrize("clothes", [True, False])
def test_the_follower_commands_what_training_would(exported, clothes):
    policy = tracking.load(exported[1], {"perception.clothes": clothes})
    task = task_of(draw_scene("clutter"), **msgspec.to_builtins(policy.config))
    step = task.reset()
    follower = tracking.Follower(exported[1], step.truth.target_box[0])
    for _ in range(12):
        action = policy.act(step.observation)
        sticks = policy.config.action_space.to_sticks(action)
        expected = policy.config.action_space.to_command(sticks, step.frames.drone)
        given = inputs(step, colour=step.frames.colour[0] if clothes else None)

        assert follower.step(**given) == (*expected.velocity[0], expected.yaw_rate[0])
        step = task.step(action)


@pytest.fixture(scope="module")
def filtered_commands():
    """What the follower commands, and what evaluation flew, at each step of a noisy flight."""
    policy, pairs = tracking.load("pretrained", "classic", noisy=True), []
    task = task_of(draw_scene("crowd", index=2), **msgspec.to_builtins(policy.config))
    step, filtered, seen = task.reset(), 0, False
    follower = tracking.Follower("pretrained", step.truth.target_box[0])
    task.world.step = mock.Mock(wraps=task.world.step)
    for _ in range(300):
        before, step = step, task.step(action := policy.act(step.observation))
        (flown,) = task.world.step.call_args.args
        given = inputs(before, colour=before.frames.colour[0], age=before.frames.age[0])
        filtered += not np.allclose(step.sticks, policy.config.action_space.to_sticks(action))
        seen |= before.frames.people.any()
        expected = (*flown.velocity[0], flown.yaw_rate[0]) if seen else STOP
        pairs.append((follower.step(**given), expected))
    assert filtered
    return pairs


def test_the_follower_filters_and_reads_colour_and_age_as_evaluation_does(filtered_commands):
    for commanded, expected in filtered_commands:
        assert commanded == pytest.approx(expected, abs=1e-6)


@pytest.mark.xfail(
    strict=True,
    raises=AssertionError,
    reason="The first mask is blank. The follower waits that step and evaluation does not, so "
    "their guesses at the thrust differ in the last digits.",
)
def test_the_followers_filtered_commands_are_exactly_those_of_evaluation(filtered_commands):
    for commanded, expected in filtered_commands:
        assert commanded == expected


def test_a_detectors_boxes_do_for_a_mask(ppo):
    task = task_of(draw_scene("open"))
    step, rewards = task.reset(), []
    follower = tracking.Follower(ppo[1], step.truth.target_box[0])
    for _ in range(80):
        loose = step.truth.target_box + np.array([-1.2, -0.7, 1.4, 0.6])
        north, east, _, turn = follower.step(**inputs(step, people=None, boxes=loose))
        move = complex(north, east) * np.exp(-1j * step.frames.drone.yaw[0]) / 3
        step = task.step([[move.real, move.imag, turn / (np.pi / 2)]])
        rewards.append(step.reward[0])

    assert np.mean(rewards) > 0.85


@pytest.mark.parametrize(
    "fault",
    [
        {"depth": None},
        {"depth": np.full((84, 84), np.nan)},
        {"depth": np.zeros((0, 0))},
        {"people": None},
        {"people": np.zeros((9, 9))},
        {"boxes": [[1, 2, np.nan, 4]]},
        {"position": [0, np.inf, 0]},
        {"velocity": None},
        {"yaw": np.nan},
        {"age": 1.5},
        {"camera_rotation": np.full((3, 3), np.nan)},
    ],
    ids=str,
)
def test_bad_input_gives_a_stop_and_the_next_frame_flies_again(ppo, fault):
    step = task_of(draw_scene("open")).reset()
    follower = tracking.Follower(ppo[1], step.truth.target_box[0])

    assert follower.step(**inputs(step, **fault)) == STOP
    assert follower.step(**inputs(step)) != STOP
    assert follower.box == tuple(step.truth.target_box[0])


def obeying(export, changes, colour=False):
    """The commands of a follower whose drone flies them, with these changes to each call."""
    world = world_of(scene_of(standing(5, 0)))
    follower, commands = tracking.Follower(export, world.sense()[1].target_box[0]), []
    for change in changes:
        frames, _ = world.sense(colour=True)
        given = {name: it[0] for name, it in frames.arrays().items()}
        given |= {"colour": frames.colour[0]} if colour else {}
        commands.append(follower.step(**given | change))
        world.step(command(*commands[-1][:3]))  # It does not turn away from the target.
        yield commands[-1], follower.status


def test_it_stops_once_the_target_is_lost(ppo):
    commands, statuses = zip(*obeying(ppo[1], [{}, *[{"boxes": []}] * 30, {}]), strict=True)

    assert [it.startswith("waiting") for it in statuses[1:22]] == [False] * 19 + [True] * 2
    assert STOP not in commands[:20]
    assert commands[-2:] == (STOP, STOP)  # Whoever comes now may be anyone.


def test_with_colour_it_flies_on_when_a_lost_target_is_back(ppo):
    *_, (lost, _), (back, _) = obeying(ppo[1], [{}, *[{"boxes": []}] * 30, {}], colour=True)

    assert lost == STOP != back


def test_a_camera_that_cannot_serve_is_named(caplog):
    step = task_of(draw_scene("open"), camera={"width": 160, "height": 90, "fov": 60}).reset()
    follower = tracking.Follower("pretrained", step.truth.target_box[0], fov=60)
    for _ in range(2):
        assert follower.step(**inputs(step, people=np.ones((90, 160, 1)))) == STOP

    assert caplog.text.count("depth is (90, 160) and people (90, 160, 1)") == 1
    assert [follower.step(**inputs(step)) for _ in range(12)] == [STOP] * 12
    assert "less than 18 degrees" in follower.status  # atan(45 / 80 * tan 30)
    assert caplog.text.count("less than 18 degrees") == 1


@needs_official_client
def test_the_example_follows_with_the_official_client(ppo):
    class Patient(Simulator):
        """The walker sets off with the first velocity move, however long the start takes."""

        async def dispatch(self, name, arguments):
            if name == "moveByVelocity" and name not in self.calls:
                self.camera_offset = (
                    self.rig.pose_of(self.rig.cameras["0"])[0] - self.drone.drawn[0]
                )
                self.level.routes[:, 2] += self.drone.seconds
                self.level.routes[0, 2], self.level.bodies["speed"] = 0, 1
            return await super().dispatch(name, arguments)

    walker = Person(((5, 0), (5, 0.001), (15, 6), (15, 90)), speed=1, target=True)
    simulator = Patient(scene_of(walker), settings=None, ground_level=0)
    simulator.level.routes, simulator.level.bodies["speed"] = simulator.level.routes.copy(), 0
    with simulator.serving(0) as address:
        result = subprocess.run(
            [OFFICIAL, ROOT / "examples/fly_in_airsim.py", ppo[1], "Person", *address.split(":")],
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
            timeout=240,
        )
    person, drone = simulator.level.bodies[0], simulator.drone.state["position"]

    assert result.returncode == 0, result.stderr
    assert np.linalg.norm(simulator.camera_offset) == pytest.approx(0.46)
    assert person["x"] > 14
    assert np.hypot(person["x"] - drone[0], person["y"] - drone[1]) < 7
