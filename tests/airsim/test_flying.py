import copy
import json
import math
import os
import pickle
import signal
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
from helpers import OFFICIAL, box, needs_official_client, scene_of, standing
from PIL import Image
from simulators import OUR_SETTINGS, STOCK, Simulator, captures, run_client, world_in

import tracking
from agents.runs.run import load_arrays
from unreal_blocks.camera import Camera
from unreal_blocks.scene import Obstacle, save_scene

# The sixth episode would pass a wall by 1 cm, which no two renderers agree on.
FLIGHT = {"level": "clutter", "episodes": 5, "steps": 60}


def test_a_staged_scene_is_flown_as_in_the_built_in_world():
    direct = tracking.evaluate("pid", **FLIGHT)
    simulators = Simulator(), Simulator(scene_of(box(9, 9, 5, 5), at=(3, 1)))
    with simulators[0].serving(0) as first, simulators[1].serving(0) as second:
        staged = tracking.evaluate("pid", airsim=[first, second], **FLIGHT)

    assert (direct.summary["backend"], staged.summary["backend"]) == ("builtin", "airsim-stand-in")
    assert 0 < staged.summary["collision"] == direct.summary["collision"] < 1
    for ours, theirs in zip(direct.flights, staged.flights, strict=True):
        assert abs(len(ours) - len(theirs)) <= 1
        assert theirs["target_x"][:4] == pytest.approx(ours["target_x"][:4])
    assert staged.summary["reward_percent"] == pytest.approx(
        direct.summary["reward_percent"], abs=1
    )
    assert all(simulator.episodes >= 3 and simulator.is_left_clean() for simulator in simulators)


def test_a_missing_asset_is_staged_as_a_box_and_the_result_says_so(tmp_path):
    async def only_cubes(simulator, arguments, assets):
        return ["Cube"]

    # The drone would clear the cone's tip, but not the corner of its box.
    save_scene(
        scene_of(standing(12, 0), Obstacle("cone", (4, 4, 3.2), (4, 2))), tmp_path / "a.toml"
    )
    with Simulator(simListAssets=only_cubes).serving(0) as address:
        summary = tracking.evaluate("pid", scenes=tmp_path, steps=30, airsim=address).summary

    assert tracking.evaluate("pid", scenes=tmp_path, steps=30).summary["collision"] == 0
    assert summary["collision"] == 1
    assert summary["notes"] == [
        f"Each {name} was staged as its bounding box, for want of an asset."
        for name in ("cone", "walker")
    ]


def test_each_start_is_clear_and_faces_the_character():
    # A yard open only to the north, 4 m wide.
    walls = box(0, 2.2, 12, 0.4), box(0, -2.2, 12, 0.4), box(-3.5, 0, 4, 4)
    simulator = Simulator(scene_of(standing(0, 0), *walls, at=(30, 30)))
    with world_in(simulator, target="Person") as world:
        for seed in range(3):
            world.reset([0], [None], [seed])
            frames, truth = world.sense()
            north, east, down = frames.drone.position[0]

            assert 3 <= math.hypot(north, east) <= 5
            assert north > 2.8
            assert abs(east) <= 1.05
            assert down == pytest.approx(-3, abs=0.03)
            assert frames.drone.yaw[0] == pytest.approx(math.atan2(-east, -north), abs=0.01)
            assert truth.target_pixels[0] > 30
    assert simulator.level.names[0] == "Person"
    assert "simSpawnObject" not in simulator.calls


def test_a_vehicle_and_a_camera_by_name():
    camera = captures((1, 100, 90, 95), (5, 100, 90, 95))["CameraDefaults"] | {"X": 0.5}
    simulator = Simulator(settings={"Vehicles": {"Bee": {"Cameras": {"track": camera}}}})
    with world_in(simulator, vehicle="Bee", camera="track") as world:
        world.reset([0], [scene_of(standing(4, 0))], [0])

        assert world.sense()[0].camera == Camera(100, 90, 95)


@pytest.mark.parametrize(("agent", "settings"), [("dqn", STOCK), ("ppo", OUR_SETTINGS)])
def test_a_short_training_has_its_curves(tmp_path, agent, settings):
    brief = {"training.epoch_steps": 160, "follow.steps": 20, f"{agent}.layers": [16]}
    brief |= {"ppo.rollout": 64, "dqn": {"warm_up": 32, "minibatch": 16}}
    with Simulator(settings=settings).serving(0) as address:
        run = tracking.train(brief, agent=agent, airsim=address, epochs=2, out=tmp_path / "run")
    log = run.read_log()

    assert (log["reward_min"] < log["reward_mean"]).all()
    assert (log["reward_mean"] < log["reward_max"]).all()
    assert np.isfinite(log["td_loss" if agent == "dqn" else "value_loss"]).all()
    assert np.ptp(Image.open(tracking.plot(run, out=tmp_path / "curves.png")))


def test_fine_tuning_is_one_call(tmp_path):
    small = {"scenes": {"training": 4, "validation": 1}, "follow.steps": 20, "ppo.layers": [16]}
    brief = {"training": {"epoch_steps": 32, "validate_every": 1}, "ppo.rollout": 16}
    base = tracking.train([small, brief, {"training.batch_size": 2}], epochs=1, out=tmp_path / "a")
    with Simulator().serving(0) as address:
        tuned = tracking.train(
            [brief, {"scenes": small["scenes"]}],
            start_from=base,
            airsim=address,
            epochs=2,
            seed=5,
            out=tmp_path / "b",
        )

    before, after = load_arrays(base.best_file)[0], load_arrays(tuned.latest_file)[0]
    assert 0 < max(abs(after[name] - before[name]).max() for name in before) < 0.01
    assert tuned.read_log()["steps"].tolist() == [32, 64]
    assert 'backend = "airsim-stand-in"' in tuned.config_file.read_text()
    assert tracking.evaluate(tuned, episodes=1).summary["backend"] == "builtin"


def command(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "tracking", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def finished(process):
    printed, _ = process.communicate(timeout=120)
    return process.returncode, printed


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send these signals to one process.")
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cleans_up_and_keeps_the_episodes(tmp_path, sign):
    simulator = Simulator()
    with simulator.serving(0) as address:
        process = command(
            *f"evaluate pid --level blocks --steps 20 --airsim {address} --out".split(),
            tmp_path,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while simulator.episodes < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(sign)
        status, printed = finished(process)

    assert status == 130
    assert "has the first" in printed
    assert "Traceback" not in printed
    assert 2 <= json.loads((tmp_path / "summary.json").read_text())["episodes"] < 75
    assert simulator.is_left_clean()


def test_from_settings_to_doctor_to_a_clip_by_the_commands(tmp_path):
    assert finished(command("airsim", "settings", cwd=tmp_path))[0] == 0
    assert json.loads((tmp_path / "settings.json").read_text()) == OUR_SETTINGS
    assert OUR_SETTINGS["LocalHostIp"] == "127.0.0.1"

    server = command("airsim", "serve", "--port", 0, "--settings", tmp_path / "settings.json")
    try:
        address = server.stdout.readline().split()[-1]
        status, printed = finished(command("airsim", "doctor", "--airsim", address, cwd=tmp_path))
        clip = tracking.watch("pid", steps=3, airsim=address, out=tmp_path / "clip.gif")
    finally:
        server.terminate()
        finished(server)

    assert status == 0
    assert "84 x 84" in printed
    assert "steps/s" in printed
    for picture in tmp_path / "runs" / "doctor-1.png", clip:
        red, green, blue = np.array(Image.open(picture).convert("RGB"))[:, :320].T
        assert ((red > 220) & (green > 200) & (blue < 120)).sum() > 100  # the yellow box

    status, printed = finished(command("airsim", "doctor", "--airsim", address, cwd=tmp_path))
    assert status == 1
    assert "cannot connect" in printed
    assert "WSL" in printed
    assert "Traceback" not in printed


def test_settings_never_overwrite_the_users_own(tmp_path):
    (tmp_path / "settings.json").write_text("{}")

    assert finished(command("airsim", "settings", cwd=tmp_path))[0] == 2
    assert (tmp_path / "settings.json").read_text() == "{}"


@needs_official_client
@pytest.mark.parametrize("script", ["official_script.py", "official_backend.py"])
def test_with_the_official_client(script):
    simulator = Simulator(scene_of(box(15, 0, 2, 2, 20)), OUR_SETTINGS | {"ClockSpeed": 5})
    assert run_client(OFFICIAL, script, simulator) == "done"


def test_pretrained_flies_a_noisy_crowd_and_the_result_says_what_noise_was_left_out():
    with Simulator().serving(0) as address:
        options = {"level": "crowd", "noisy": True, "episodes": 1, "steps": 40}
        summary = tracking.evaluate("pretrained", airsim=address, **options).summary

    assert summary["reward_percent"] > 85
    assert any("lags were not varied" in note for note in summary["notes"])


@pytest.mark.parametrize(
    ("changes", "is_noted"), [({"vehicle": "px4"}, True), ({"vehicle.radius": 0.3}, False)]
)
def test_the_result_says_if_airsim_flew_another_vehicle_than_the_settings(changes, is_noted):
    with Simulator().serving(0) as address:
        summary = tracking.evaluate("pid", changes, airsim=address, episodes=1, steps=1).summary

    assert any("vehicle=airsim" in note for note in summary["notes"]) == is_noted


@pytest.mark.parametrize("level", ["jog", "hide", "park", "indoor", "team"])
def test_the_wild_levels_are_staged_and_flown_as_in_the_built_in_world(level):
    options = {"level": level, "episodes": 1, "steps": 24}
    direct = tracking.evaluate("pretrained", **options).flights[0]
    with Simulator().serving(0) as address:
        staged = tracking.evaluate("pretrained", airsim=address, **options).flights[0]

    assert staged["target_x"] == pytest.approx(direct["target_x"], abs=0.05)
    assert staged["reward"].mean() == pytest.approx(direct["reward"].mean(), abs=0.05)


def test_a_flight_fetches_no_colour_which_would_tell_nobody_apart():
    async def count(simulator, arguments, images):
        counts.add(len(images))
        return images

    counts = set()
    with Simulator(simGetImages=count).serving(0) as address:
        tracking.evaluate("pid", level="crowd", episodes=1, steps=2, airsim=address)

    assert counts == {2}  # depth and segmentation


@pytest.mark.parametrize("copied", [pickle.dumps, copy.deepcopy])
def test_an_environment_in_airsim_says_why_it_cannot_be_copied(copied):
    with Simulator().serving(0) as address:
        options = {"config": {"scenes.training": 2}, "level": "open", "noisy": True}
        env = gymnasium.make("TrackingDrone/Follow-v0", airsim=address, **options)
        with env, pytest.raises(ValueError, match="in AirSim cannot be pickled or copied"):
            copied(env)
