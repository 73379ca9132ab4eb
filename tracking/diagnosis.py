"""Checking an AirSim set-up from end to end."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

import cv2

from tracking.config import AirSims, ConfigSource, Defaults, configure
from tracking.outputs import file_kind, output_path, save
from tracking.pictures.panels import Panels
from tracking.pilots.baselines import SCRIPTED
from tracking.pilots.pid import pid
from tracking.scenes import evaluation_scene
from tracking.tasks.follow import Follow, FollowStep
from tracking.worlds import open_world
from unreal_blocks.airsim.settings import DEFAULT_PORT, AirSimError
from unreal_blocks.inputs import InputError

TIMED_STEPS = 20


def doctor(
    config: ConfigSource = None,
    *,
    airsim: AirSims = None,
    target: str | None = None,
    out: str | Path | None = None,
    report: Callable[[str, str], None] = print,
) -> Path:
    """Run the checks that precede every flight, then fly a little, and save what the drone saw.

    `report` hears of each check that passes. The first that fails raises, with its remedy.
    """
    usual = Defaults(
        airsim={"addresses": [f"127.0.0.1:{DEFAULT_PORT}"]}, scenes={"levels": ["blocks"]}
    )
    settings = configure([usual, config], airsim=airsim, target=target, task="follow", **SCRIPTED)
    if not settings.airsim.addresses:
        raise InputError("airsim: there is none to check. Add --airsim HOST:PORT.")
    path = output_path(out, "doctor", ".png")
    file_kind(path, ("png",))
    scene, size = evaluation_scene(settings, 0), len(settings.airsim.addresses)

    with contextlib.closing(open_world(settings, size, airsim, report=report)) as world:
        task = Follow(settings, world, lambda member: (scene, 0), colour=True)
        step = task.reset()
        (panels := Panels(scene, task)).add(step)
        picture = panels.draw(step)
        save(path, cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes())
        if not cast(FollowStep, step).visible.all():
            raise AirSimError(f"The target is not in the first frame. Look at {path}.")
        report("First frame", f"shows the target, see {path}")

        task.colour = False
        began = time.perf_counter()
        for _ in range(TIMED_STEPS):
            step = task.step(pid(step.observation, settings))
        report("Speed", f"{size * TIMED_STEPS / (time.perf_counter() - began):.1f} steps/s")
    for note in world.notes:
        report("Note", note)
    return path
