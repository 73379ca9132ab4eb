"""Checking an AirSim set-up from end to end."""

import contextlib
import io
import platform
import time
import zipfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import cv2

from agents.runs.files import unused
from tracking.common.compiling import announce_compiling
from tracking.common.outputs import file_kind, output_path, save
from tracking.config.merge import merge
from tracking.config.schema import Config
from tracking.config.sources import AirSims, ConfigSource, option_changes
from tracking.envs.loop import TaskLoop
from tracking.envs.scenes import evaluation_scene
from tracking.pictures.panels import Panels
from tracking.pilots.baselines import scripted
from tracking.pilots.pid import pid
from tracking.tasks.follow import Follow
from tracking.worlds import open_world
from unreal_blocks.airsim.session import WARNING
from unreal_blocks.airsim.settings import DEFAULT_PORT, AirSimError
from unreal_blocks.inputs import InputError

TIMED_STEPS = 20
MAX_OVERHEAD = 0.25  # s beyond a step's own length; more means under about 15 frames a second


def doctor(
    config: ConfigSource = None,
    *,
    airsim: AirSims = None,
    target: str | None = None,
    out: str | Path | None = None,
    report: Callable[[str, str], None] = print,
) -> Path:
    """Run the checks that precede every flight, then fly a little, and save what the drone saw.

    `report` hears of each check that passes, and of warnings. The first check that fails raises,
    with its remedy, and leaves a ZIP file for a bug report.
    """
    usual = {"airsim.addresses": [f"127.0.0.1:{DEFAULT_PORT}"], "scenes.levels": ["blocks"]}
    options = option_changes({"airsim": airsim, "target": target, "task": Follow.name})
    settings = scripted(merge(defaults=usual, user=[config, options]))
    if not settings.airsim.addresses:
        raise InputError("airsim: there is none to check. Add --airsim HOST:PORT.")
    path = output_path(out, "doctor", ".png")
    file_kind(path, ("png",))
    findings: list[str] = []

    def note(check: str, finding: str) -> None:
        findings.append(f"{check}: {finding}")
        report(check, finding)

    try:
        with announce_compiling():
            _check(settings, airsim, path, note)
    except AirSimError as error:
        beside = None if out is None else unused(path.with_name(f"{path.stem}-report.zip"))
        archive = output_path(beside, "doctor-report", ".zip")
        save(archive, _bug_report(error, findings, settings))
        raise AirSimError(
            f"{error}\nFor a bug report, attach {archive}. It has your settings."
        ) from None
    return path


def _check(config: Config, airsim: AirSims, path: Path, report: Callable[[str, str], None]) -> None:
    scene, size = evaluation_scene(config, 0), len(config.airsim.addresses)
    with contextlib.closing(open_world(config, size, airsim, report=report)) as world:
        loop = TaskLoop(config, world, lambda member: (scene, 0), colour=True)
        step = loop.reset()
        (panels := Panels(scene, loop.task)).add(step)
        picture = cv2.imencode(".png", cv2.cvtColor(panels.draw(step), cv2.COLOR_RGB2BGR))[1]
        save(path, picture.tobytes())
        if not step.visible.all():
            evidence = {"first-frame.png": picture.tobytes()}
            raise AirSimError(f"The target is not in the first frame. Look at {path}.", evidence)
        report("First frame", f"shows the target, see {path}")

        loop.colour = False
        began = time.perf_counter()
        for _ in range(TIMED_STEPS):
            step = loop.step(pid(step.observation, config))
        step_time = (time.perf_counter() - began) / TIMED_STEPS
    report("Speed", f"{size / step_time:.1f} steps/s")
    if step_time > config.control.step_seconds + MAX_OVERHEAD:
        report(
            WARNING,
            f"The simulator is slow: a step of {config.control.step_seconds:g} s takes "
            f"{step_time:.2f} s, and pictures may trail the drone. Shrink its window or lower its "
            'quality. In the Unreal editor, turn off "Use Less CPU when in Background".',
        )
    for text in world.notes:
        report("Note", text)


def _bug_report(error: AirSimError, findings: list[str], config: Config) -> bytes:
    versions = version("tracking-drone"), platform.python_version(), platform.platform()
    lines = [
        "tracking-drone {}, Python {}, {}".format(*versions),
        *findings,
        f"FAILED: {error}",
    ]
    files = {"checks.txt": "\n".join([*lines, ""]), "config.toml": config.to_toml()}
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (files | error.evidence).items():
            archive.writestr(name, data)
    return content.getvalue()
