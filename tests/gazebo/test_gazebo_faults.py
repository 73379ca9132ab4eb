"""Choosing Gazebo, its failures, and what it leaves behind."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from helpers import command, scene_of, standing

import tracking
from tracking.config.merge import configure
from unreal_blocks.camera import Camera
from unreal_blocks.gazebo.settings import GazeboError, GazeboSettings
from unreal_blocks.gazebo.world import GazeboWorld, shared_out

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gazebo's backend needs Linux.")


def episodes_under(process):
    """The processes in which Gazebo's server runs: the one that flies, and the one that is next."""
    children = sorted(process.children(recursive=True), key=lambda it: (it.create_time(), it.pid))
    return [it for it in children if it.cmdline()[1:2] == ["-B"] and "episode" in it.cmdline()[2]]


@pytest.mark.parametrize(
    ("sources", "backend"),
    [
        ([], "builtin"),
        ([{"gazebo.python": "here"}], "gazebo"),
        ([{"airsim.addresses": ["127.0.0.1:1"]}], "airsim"),
        ([{"gazebo.python": "here"}, {"backend": "builtin"}], "builtin"),
        ([{"backend": "builtin"}, {"gazebo.python": "here"}], "gazebo"),
        ([{"gazebo.python": "here"}, {"gazebo.python": ""}], "builtin"),
        ([{"gazebo.python": "here"}, {"airsim.addresses": ["127.0.0.1:1"]}], "airsim"),
        ([{"airsim.addresses": ["127.0.0.1:1"]}, {"gazebo.python": "here"}], "gazebo"),
        ([{"gazebo.python": "here", "backend": "builtin"}, {"backend": "gazebo"}], "gazebo"),
    ],
)
def test_saying_where_a_simulator_is_names_the_backend(sources, backend):
    config = configure(sources)

    assert config.backend == configure(config).backend == backend


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"backend": "gazebo"}, "--gazebo PATH"),
        ({"backend": "airsim"}, "--airsim HOST:PORT"),
        ({"gazebo.python": "here", "airsim.addresses": ["127.0.0.1:1"]}, "only one"),
        ({"gazebo.python": "here", "airsim.target": "Bob"}, "character in AirSim"),
        ({"gazebo.python": "no such place"}, "make gazebo"),
        ({"gazebo.python": sys.executable}, "lacks Gazebo's bindings"),
        ({"gazebo.python": "/bin/true"}, "lacks Gazebo's bindings"),
        ({"gazebo.python": "~nobody-of-this-name/gazebo"}, "no Python"),
        ({"gazebo.python": __file__}, "no Python"),
        ({"gazebo.python": sys.executable, "control.step_seconds": 1 / 3}, "milliseconds"),
    ],
)
def test_what_cannot_fly_is_refused(changes, words):
    with pytest.raises(ValueError, match=words):
        tracking.evaluate("pid", changes, episodes=1)


def test_a_strangers_run_cannot_name_a_program_to_run(tmp_path):
    (file := tmp_path / "config.toml").write_text(configure(gazebo="/their/own").to_toml("train"))

    with pytest.raises(ValueError, match=r"trained in Gazebo\. Say where with --gazebo"):
        configure(file)
    assert configure(file, gazebo="mine").gazebo.python == "mine"
    assert configure([file, {"gazebo.python": ""}]).backend == "builtin"
    assert configure([file, {"backend": "builtin"}]).gazebo.python == ""
    assert configure(file, airsim="127.0.0.1:1").backend == "airsim"
    with pytest.raises(ValueError, match="say where Gazebo is"):
        configure([file, {"backend": "gazebo"}])


def test_compare_tests_in_gazebo_and_keeps_its_work_when_the_timeout_is_raised(gazebo, tmp_path):
    tiny = {"training": {"epoch_steps": 64, "batch_size": 4, "epochs": 1}, "ppo.minibatch": 16}
    tiny |= {"scenes": {"training": 2, "validation": 1, "levels": ["open"]}, "steps": 2}
    tiny |= {"gazebo.python": gazebo, "gazebo.worlds": 1}
    options = {"agent": "ppo", "seeds": 1, "episodes": 1, "out": tmp_path, "progress": False}
    tracking.compare(tiny, **options)
    before = {it: it.stat().st_mtime_ns for it in tmp_path.rglob("summary.json")}
    tracking.compare(tiny | {"gazebo.timeout": 120}, **options)

    assert {json.loads(it.read_text())["backend"] for it in before} == {"gazebo"}
    assert {it: it.stat().st_mtime_ns for it in before} == before


def test_a_missing_egl_is_named(gazebo, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", os.devnull)

    with pytest.raises(GazeboError, match="libegl-mesa0"):
        tracking.evaluate("pid", gazebo=gazebo, episodes=1)


def test_each_world_has_cores_of_its_own_if_there_are_enough():
    assert shared_out([0, 1, 4, 5, 6], 2) == [[0, 4, 6], [1, 5]]
    assert shared_out([2, 3], 3) == [[2, 3]] * 3


def test_a_hang_ends_in_an_error_and_leaves_no_process(gazebo):
    with contextlib.closing(GazeboWorld(1, GazeboSettings(gazebo), Camera(), 0.25)) as world:
        world.reset([0], [scene_of(standing(4, 0))], [0])
        episode, following = episodes_under(psutil.Process())
        episode.suspend()
        world._servers[0]._socket.settimeout(1)  # So short a limit would not let it start.
        with pytest.raises(GazeboError, match=r"did not answer.*gazebo\.timeout"):
            world.step(command())

        assert not episode.is_running()
        assert not following.is_running()


def test_a_crash_keeps_the_episodes_so_far(gazebo, tmp_path):
    steps = []

    def crashing(observation):
        steps.append(None)
        if len(steps) == 12:
            episodes_under(psutil.Process())[0].kill()
        return [[0, 0, 0]]

    with pytest.raises(GazeboError, match=r"(?s)crashed.*SIGKILL"):
        tracking.evaluate(crashing, {"gazebo.worlds": 1}, gazebo=gazebo, steps=8, out=tmp_path)

    assert json.loads((tmp_path / "summary.json").read_text())["episodes"] == 1


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_it_stays_on_loopback_and_nothing_outlives_the_command(gazebo, tmp_path, how):
    home, scratch = tmp_path / "home", tmp_path / "tmp é <&>"
    home.mkdir(), scratch.mkdir()
    line = ["evaluate", "pid", "--level", "open", "--episodes", "1", "--gazebo", gazebo]
    with subprocess.Popen(
        [sys.executable, "-m", "tracking", *line, "--out", tmp_path / "out"],
        env=os.environ | {"HOME": str(home), "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "steps/s" in process.stderr.readline()
        family = psutil.Process(process.pid).children(recursive=True)
        keeper = psutil.Process(process.pid).children()[0]
        interfaces = Path(f"/proc/{keeper.pid}/net/route").read_text().splitlines()[1:]
        is_apart = len({Path(f"/proc/{it}/ns/net").readlink() for it in (keeper.pid, "self")}) == 2

        assert keeper.environ()["GZ_IP"] == "127.0.0.1"
        assert not (is_apart and interfaces)
        assert any(scratch.iterdir())
        os.killpg(process.pid, how)
        assert "Traceback" not in process.stderr.read()

    def are_gone():
        return all(not it.is_running() or it.status() == psutil.STATUS_ZOMBIE for it in family)

    deadline = time.monotonic() + 20
    while not are_gone() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert are_gone()
    assert not [*scratch.iterdir(), *home.glob(".gz")]


def test_a_run_is_trained_and_resumed_in_gazebo_and_then_flies_without_it(gazebo, tmp_path):
    tiny = {"gazebo.worlds": 1, "steps": 16, "training.epoch_steps": 32, "ppo.rollout": 32}
    tiny |= {"ppo.minibatch": 16, "scenes.training": 2}
    run = tracking.train(tiny, level="open", gazebo=gazebo, epochs=1, out=tmp_path)
    with pytest.raises(ValueError, match="Give --gazebo"):
        tracking.train(out=tmp_path, resume=True, epochs=2)
    tracking.train(out=tmp_path, resume=True, epochs=2, gazebo=gazebo)

    assert len(run.log_file.read_text().splitlines()) == 3
    assert tracking.evaluate(run, episodes=1).summary["backend"] == "builtin"
