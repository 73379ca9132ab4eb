"""`--config field`: its numbers, its noise, and how a policy carries it."""

import contextlib
import json
import shutil

import numpy as np
import pytest
from helpers import TINY, scene_of, standing
from msgspec.structs import replace

import tracking
from agents.runs.run import Run
from tracking.config.merge import configure
from tracking.config.saved import flying_config, training_config
from tracking.config.schema import differences, flatten
from tracking.config.sources import saved_source
from tracking.rules import level_notes, rules_of, rules_of_run
from tracking.worlds import open_world
from unreal_blocks.camera import Camera
from unreal_blocks.inputs import InputError
from unreal_blocks.sensors.noise import Sensor
from unreal_blocks.world import Command

BRIEF = {"episodes": 1, "steps": 2, "progress": False}


def saved(*sources):
    return saved_source("run", configure(list(sources)).to_table())


def test_the_field_rules_have_the_benchmarks_numbers():
    field = configure("field")
    stereo = {"stereo_error": 0.005, "holes": 0.1, "patch_size": 8, "flying_pixels": 0.25}
    detector = {"misses": 0.1, "jitter": 0.05, "false_boxes": 0.05}
    others = {key.partition(".")[0] for key in differences(field, configure("wild"))}

    assert field.camera == Camera(112, 64, fov=90, pitch=-10, offset=0.2, bolted=True)
    assert field.sensor == Sensor(depth_range=10, min_range=0.3, **stereo, **detector)
    assert field.vehicle == configure(vehicle="px4").vehicle
    assert others == {"hardware", "camera", "sensor", "vehicle", "follow", "scenes"}
    assert field.scenes.levels == ("hills", "terraces", "woods", "market")
    assert field.follow == replace(configure("wild").follow, judge_height=True)


def test_the_narrow_test_changes_only_the_view():
    changes = differences(configure("narrow-field"), configure("field"))

    assert changes == {"hardware": "narrow-field", "camera.height": 80, "camera.fov": 69}


@pytest.mark.parametrize("preset", ["airsim", "arducopter"])
def test_another_vehicle_takes_nothing_from_px4(preset):
    config = configure("field", vehicle=preset)

    assert config.vehicle == configure(config).vehicle == configure(vehicle=preset).vehicle
    assert rules_of(config).name == f"changed field rules (vehicle.preset={preset})"


def test_editing_the_hardware_in_a_runs_file_changes_all_that_it_brings():
    table = configure("wild").to_table()
    table["chosen"]["hardware"] = "field"
    edited = configure(table)
    table = edited.to_table()
    table["chosen"]["hardware"] = "ideal"
    back = configure(table)

    assert rules_of(edited).name == "changed field rules (follow.judge_height=false)"
    assert not differences(back, configure("wild"))


def test_noisy_adds_only_its_delay_its_flight_errors_and_more_misses():
    changes = differences(configure("field", noisy=True), configure("field"))
    sensor = {"delay": 1, "misses": 0.2, "lag_error": 0.3, "drift": 0.3}

    assert changes == {"noisy": True} | flatten({"sensor": sensor})


@pytest.mark.parametrize(
    ("rules", "calm_misses", "noisy_misses", "holes"),
    [
        ("field", 0.1, 0.2, 0.1),
        (["field", {"sensor.misses": 0, "sensor.holes": 0.3}], 0, 0, 0.3),
        (["wild", {"sensor": {"misses": 0.2, "blank_masks": 0, "no_return": 0}}], 0, 0.2, 0),
    ],
)
def test_episodes_outside_the_noisy_share_keep_their_hardwares_errors(
    rules, calm_misses, noisy_misses, holes
):
    size, missed, empty = 300, [], []
    with contextlib.closing(open_world(configure(rules, noisy=0.5), size)) as world:
        world.reset(range(size), [scene_of(standing(6, 0))] * size, range(size))
        world.sense()
        for _ in range(10):
            world.step(Command(np.zeros((size, 3)), np.zeros(size)))
            frames = world.sense()[0]
            missed.append(~frames.boxes[:, 0].any(axis=1))
            empty.append((frames.depth[:, -8:] == 0).mean(axis=(1, 2)))
    noisy, missed, empty = frames.age > 0, np.mean(missed, axis=0), np.mean(empty, axis=0)

    assert noisy.mean() == pytest.approx(0.5, abs=0.08)
    assert missed[~noisy].mean() == pytest.approx(calm_misses, abs=0.03)
    assert missed[noisy].mean() == pytest.approx(noisy_misses, abs=0.03)
    assert (empty[~noisy].mean(), empty[noisy].mean()) == pytest.approx((holes, holes), abs=0.01)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("rules", ["field", "narrow-field"])
@pytest.mark.parametrize("policy", ["pretrained", "planner", "pid"])
def test_a_score_is_labelled(policy, rules, noisy):
    summary = tracking.evaluate(policy, rules, noisy=noisy, **BRIEF).summary

    assert (summary["rule_set"], summary["rule_changes"]) == (rules, {})


def test_a_changed_part_is_named_and_a_level_is_pointed_out_once():
    level = configure("field").scenes.levels[0]

    assert rules_of(configure(["field", {"camera.bolted": False}])).name == (
        "changed field rules (camera.bolted=false)"
    )
    assert rules_of(configure(["wild", {"sensor.holes": 0.2}])).name == (
        "changed wild rules (sensor.holes=0.2)"
    )
    assert len(level_notes(configure(level=level))) == 1
    assert level_notes(configure("narrow-field")) == []


@pytest.mark.parametrize("merged", [flying_config, training_config])
@pytest.mark.parametrize("trained", ["wild", "field", "narrow-field"])
@pytest.mark.parametrize("named", [None, "classic", "wild", "field", "narrow-field"])
def test_a_policy_keeps_its_rules_until_others_are_named(merged, trained, named):
    policy = saved(trained, {"noisy": 0.3, "variety.share": 0.3, "control.climbs": True})
    config = merged(policy, named, False)

    assert rules_of(config).name == f"{named or trained} rules"
    for table in "sensor", "camera", "vehicle":
        assert getattr(config, table) == getattr(configure(named or trained), table)


def test_what_a_policys_maker_chose_is_inherited_as_ever():
    own = {"vehicle": "px4", "camera.fov": 70, "sensor": {"misses": 0.3, "holes": 0.2}}
    wild = flying_config(saved("wild", own), "wild", False)
    field = flying_config(saved("field", own), None, False)

    assert (wild.vehicle.preset, wild.camera.fov, wild.sensor.misses) == ("px4", 70, 0)
    assert (field.sensor.holes, field.sensor.misses) == (0.2, 0.1)


def test_a_file_from_before_there_was_a_choice_of_hardware():
    table = configure("wild", noisy=0.5).to_table()
    del table["chosen"]["hardware"], table["resolved"]["hardware"]

    assert not differences(configure(table), configure("wild", noisy=0.5))
    assert configure([table, "field"]).sensor == configure("field", noisy=0.5).sensor


@pytest.mark.parametrize("rules", ["wild", "field"])
def test_a_policy_for_another_task_is_refused_plainly(rules):
    with pytest.raises(InputError, match="escape has no band of heights"):
        flying_config(saved({"task": "escape", "agent": "dqn"}), rules, False)


def test_a_camera_that_could_see_nothing_is_refused():
    with pytest.raises(InputError, match="Set min_range below depth_range"):
        configure(["field", {"sensor.depth_range": 0.2}])


def test_a_field_run_through_every_command(command, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    run = tracking.train(["field", "tiny.toml"], noisy=0.5, epochs=1, out="run", progress=False)
    short = {"training": {"epochs": 1, "epoch_steps": 512, "batch_size": 32}}
    short |= {"scenes": {"training": 4, "validation": 1}}
    tuned = tracking.train(short, start_from="run", out="tuned", progress=False)
    shutil.copytree("run", "longer")

    assert "by the field rules" in command("train", "--resume", "--out", "longer", "--epochs", 2)[1]
    assert {rules_of_run(it).name for it in (run, tuned, Run("longer"))} == {"field rules"}
    assert command("export", "run", "--out", "export")[0] == 0
    assert json.loads((tmp_path / "export/policy.json").read_text())["camera"]["bolted"]
    assert "the field rules" in command("watch", "run", "--steps", 2)[1]
    for policy in "run", "export":
        line = "evaluate", policy, "--episodes", 1, "--steps", 2
        assert "the field rules" in command(*line)[1]
        assert "the wild rules" in command(*line, "--config", "wild")[1]
