"""Faults that AirSim's users report. Each gives the right score, or an error that names it."""

import asyncio
import json

import numpy as np
import pytest
from helpers import box, scene_of
from simulators import (
    OUR_SETTINGS,
    STEPS,
    WALKER,
    Simulator,
    answering,
    captures,
    evaluate,
    right_score,
)

import tracking
from unreal_blocks.airsim import wire
from unreal_blocks.airsim.settings import AirSimError
from unreal_blocks.inputs import InputError
from unreal_blocks.server.api.objects import NOWHERE
from unreal_blocks.server.level import resize


def sometimes_empty(content):
    async def fault(simulator, arguments, images):
        if simulator.calls.count("simGetImages") % 3 == 0:
            images[simulator.calls.count("simGetImages") % len(images)] |= content
        return images

    return fault


def recoloured(change):
    async def fault(simulator, arguments, images):
        for image in images[1:]:
            pixels = np.frombuffer(image["image_data_uint8"], np.uint8).reshape(-1, 3)
            image["image_data_uint8"] = change(pixels).astype(np.uint8).tobytes()
        return images

    return fault


def in_third_episode(simulator):
    """From its third step."""
    return simulator.episodes >= 3 and simulator.steps >= 3


async def left_over_contact(simulator, arguments, contact):
    """A build whose flag never clears, still holding a contact from before this episode."""
    return wire.Collision(True, time_stamp=simulator.drone._epoch + 1, object_name="Ground")


NOTHING = {"image_data_uint8": b"", "image_data_float": [], "width": 0, "height": 0}
DUMMY = {"image_data_uint8": b"\0", "image_data_float": [0.0]}
HARMLESS = {
    "empty images": {"simGetImages": sometimes_empty(NOTHING)},
    "a lone dummy element": {"simGetImages": sometimes_empty(DUMMY)},
    "four channels": {"simGetImages": recoloured(lambda bgr: np.insert(bgr[:, ::-1], 3, 255, 1))},
    "another palette": {"simGetImages": recoloured(lambda bgr: bgr ^ (57, 181, 55))},
    "a left-over contact": {"simGetCollisionInfo": left_over_contact},
    "ClockSpeed 4": {"settings": OUR_SETTINGS | {"ClockSpeed": 4}},
    "ClockSpeed 0.5": {"settings": OUR_SETTINGS | {"ClockSpeed": 0.5}},
    "a ClockSpeed that the settings hide": {
        "settings": OUR_SETTINGS | {"ClockSpeed": 3},
        "getSettingsString": answering(json.dumps(OUR_SETTINGS)),
    },
}


@pytest.mark.parametrize("fault", HARMLESS)
def test_the_score_stays_right(fault):
    summary = evaluate(Simulator(**HARMLESS[fault]))

    assert summary["success"] == 1
    assert summary["reward_percent"] == pytest.approx(right_score(), abs=0.3)


@pytest.mark.parametrize(
    "settings",
    [{"SimMode": "Multirotor"}, captures((1, 160, 120, 100), (5, 320, 240, 110), (0, 64, 48, 60))],
)
def test_other_cameras_give_the_same_score(settings):
    summary = evaluate(Simulator(settings=settings))

    assert summary["reward_percent"] == pytest.approx(right_score(), abs=1)


@pytest.mark.parametrize("flag_survives", [True, False])
def test_a_contact_between_two_reads_counts(flag_survives):
    async def brush(simulator, arguments, result):
        drone = simulator.drone
        if in_third_episode(simulator):
            drone.collision = wire.Collision(flag_survives, time_stamp=drone.timestamp - 10**8)
        return result

    summary = evaluate(Simulator(simContinueForTime=brush))

    assert (summary["success"], summary["collision"]) == (2 / 3, 1 / 3)


async def hang(simulator, arguments, result):
    if in_third_episode(simulator):
        await asyncio.Future()
    return result


async def stop_the_clock(simulator, arguments, result):
    if in_third_episode(simulator):
        simulator.drone.run = lambda ticks: None
    return result


async def crash(simulator, arguments, result):
    if in_third_episode(simulator):
        for task in asyncio.all_tasks():
            if task.get_coro().__name__ == "converse":
                task.cancel()
        await asyncio.Future()
    return result


async def lose_control(simulator, arguments, result):
    if in_third_episode(simulator):
        await simulator.dispatch("enableApiControl", [False, ""])
    return result


async def lose_the_id(simulator, arguments, result):
    if in_third_episode(simulator):
        simulator.level.ids = dict.fromkeys(simulator.level.ids, 0)
    return result


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({"simGetImages": hang}, "no answer to simGetImages in 2 s"),
        ({"simGetImages": answering([], in_third_episode)}, "came back empty"),
        ({"simGetImages": stop_the_clock}, "its clock has stopped"),
        ({"simGetImages": crash}, "closed the connection during simGetImages"),
        ({"simGetImages": lose_control}, "without API control"),
        ({"simGetImages": lose_the_id}, "missing from the mask"),
    ],
)
def test_a_fault_in_flight_is_named_and_the_episodes_so_far_are_kept(tmp_path, faults, message):
    simulator = Simulator(**faults)
    with pytest.raises(AirSimError, match=message):
        evaluate(simulator, {"airsim.timeout": 2.0}, out=tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())

    assert (summary["episodes"], summary["episodes_asked_for"], summary["success"]) == (2, 3, 1)
    assert len((tmp_path / "steps.csv").read_text().splitlines()) == 1 + 2 * STEPS
    assert simulator.is_left_clean() or "control" in message


async def turned(simulator, arguments, images):
    return [image | {"camera_orientation": wire.Quaternion()} for image in images]


async def too_large(simulator, arguments, name):
    resize(simulator.level.body(name), np.full(3, 3 * 2.56))  # as Unreal's other Cube would be
    return name


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({"simGetVehiclePose": answering([[0, 0, 0], [1, 0, 0, 0]])}, "Colosseum 2.3 or later"),
        ({"simGetImages": recoloured(np.zeros_like)}, "seen in depth and segmentation"),
        ({"simGetImages": turned}, "does not go where it is told"),
        ({"simListAssets": answering(["Sphere"])}, "no cube"),
        ({"simSpawnObject": too_large}, "no cube"),
        ({"settings": captures((1, 256, 64, 90))}, '256 x 64.*"Height": 84 and "FOV_Degrees": 90'),
        ({"settings": captures((5, 256, 144, 60))}, "ImageType 5 is 256 x 144 at 60"),
        ({"scene": scene_of(box(30, 0, 9, 9, 2000))}, "no flat, empty floor"),
    ],
)
def test_a_bad_set_up_never_gets_a_score(tmp_path, faults, message):
    with pytest.raises(AirSimError, match=message):
        evaluate(Simulator(**faults), out=tmp_path)

    assert not list(tmp_path.iterdir())


def pose_fault(change):
    async def fault(simulator, arguments, pose):
        return change(simulator, pose) if arguments == ["Person"] else pose

    return {"simGetObjectPose": fault}


def test_a_targets_pose_that_is_nan_once_is_read_again():
    def now_and_then(simulator, pose):
        return NOWHERE if simulator.calls.count("simGetObjectPose") % 4 == 0 else pose

    summary = evaluate(Simulator(WALKER, **pose_fault(now_and_then)), target="Person")

    assert summary["success"] == 1
    assert summary["reward_percent"] > 90


def frozen(simulator, pose):
    if simulator.episodes < 1 or simulator.steps < 2:
        simulator.frozen = pose
    return simulator.frozen


async def no_stencil(simulator, arguments, result):
    simulator.level.ids["Person"] = 0
    return result


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        (pose_fault(lambda simulator, pose: NOWHERE), "the pose of Person is NaN"),
        (pose_fault(frozen), "pose is .* m from where the images show it"),
        ({"simSetSegmentationObjectID": no_stencil}, "Person is missing from the mask"),
        ({"settings": OUR_SETTINGS | {"ClockSpeed": 2}}, 'Set "ClockSpeed": 1'),
    ],
)
def test_a_target_that_cannot_be_scored(faults, message):
    with pytest.raises(AirSimError, match=message):
        evaluate(Simulator(WALKER, **faults), target="Person")


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("target", "nearest are: Person"),
        ("vehicle", "Choose from: SimpleFlight"),
        ("camera", "front"),
    ],
)
def test_an_unknown_name_gets_the_known_ones(key, message):
    with Simulator(WALKER).serving(0) as address, pytest.raises(InputError, match=message):
        tracking.evaluate("pid", {f"airsim.{key}": "Persn"}, airsim=address)
