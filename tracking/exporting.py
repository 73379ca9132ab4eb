"""Exporting a run's policy, with a description of how to feed it. See docs/export.md."""

import hashlib
import importlib.metadata
import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from agents.parts import Observation
from agents.policy import NEXT_STATE, STATE
from agents.runs.files import drafts_in
from agents.runs.run import check_unused, load_arrays
from tracking.common.outputs import output_path
from tracking.config.backends import backend_after
from tracking.config.merge import configure
from tracking.config.saved import flying_config
from tracking.config.schema import Config
from tracking.config.sources import Source
from tracking.control.actions import CLIMB
from tracking.envs.loop import TaskLoop
from tracking.envs.scenes import level_scenes
from tracking.perception.observer import describe_inputs
from tracking.pilots.exported import DESCRIPTION, FORMAT
from tracking.pilots.flights import fly
from tracking.pilots.pilot import Pilot, PolicyPilot
from tracking.pilots.trained import PolicyName, find_policy, open_learner
from tracking.worlds import world_for_episodes

CHECK_EPISODES, CHECK_STEPS = 16, 100
MEMORY_STEPS = 2000  # An error could grow in a memory, so that is checked over whole episodes.


def export(run: PolicyName, *, out: str | Path | None = None, allow_code: bool = False) -> Path:
    """Write every form of the run's policy into the new folder `out`; none if one is wrong."""
    saved, weights_file = find_policy(run)
    config = flying_config(saved, None, allow_code)
    folder = output_path(out, "export")
    check_unused(folder)
    learner = open_learner(config, weights_file)

    from agents import export as forms

    with drafts_in(folder.parent) as scratch:
        (draft := scratch / "export").mkdir()
        steps = MEMORY_STEPS if learner.policy.state_size else CHECK_STEPS
        errors = forms.export(learner, draft, _flights(PolicyPilot(learner.policy), config, steps))
        description = _describe(config, saved, weights_file, learner.policy.state_size)
        description |= {"largest_error": errors, "sha256": _checksums(draft)}
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", "utf-8")
        check_unused(folder)  # Something may have been put there meanwhile.
        folder.mkdir(exist_ok=True)
        # The description goes last, since it is what makes the folder an export.
        for part in sorted(draft.iterdir(), key=lambda part: part.name == DESCRIPTION):
            part.rename(folder / part.name)
    return folder


def _flights(pilot: Pilot, config: Config, steps: int) -> list[tuple[Observation, np.ndarray]]:
    config = configure(config, steps=min(config.rules.steps, steps))
    scenes = level_scenes(config, CHECK_EPISODES, "validation")
    with world_for_episodes(config, len(scenes)) as world:
        loop = TaskLoop(config, world, lambda member: (scenes[member], member))
        return [(it.observation, it.first) for it in fly(pilot, loop, range(world.batch_size))]


def _checksums(folder: Path) -> dict[str, str]:
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    names = [file.relative_to(folder).as_posix() for file in files]
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names}


def _describe(config: Config, saved: Source, weights_file: Path, state_size: int) -> dict[str, Any]:
    control = config.control
    sticks = [
        {"meaning": "forward speed", "unit": f"{control.max_speed:g} m/s"},
        {"meaning": "speed to the right", "unit": f"{control.max_speed:g} m/s"},
        {"meaning": "rate of turn to the right", "unit": f"{control.max_yaw_rate:g} degrees/s"},
        {"meaning": "rate of climb", "unit": f"{control.max_climb:g} m/s"},
    ]
    controls = config.action_space.controls
    shape = ["batch", len(controls.sticks)]
    action: dict[str, Any] = {"dtype": "float32", "shape": shape, "range": [-1, 1]}
    if config.discrete:
        table = config.action_space.table.tolist()
        action = {"dtype": "int32", "shape": ["batch"], "sticks_by_action": table}
    action["sticks"] = [sticks[stick] for stick in controls.sticks]
    action["other_sticks"] = [
        stick | {"value": controls.at_rest[index]}
        for index, stick in enumerate(sticks[:CLIMB])
        if index not in controls.sticks
    ]
    action["limit"] = "Scale the two speeds down until their length is 1."
    if control.safety_filter:
        action["safety_filter"] = "Trained behind it, and unsafe without. Follower applies it."
    inputs, outputs = describe_inputs(config), {"action": action}
    if state_size:
        memory = {"dtype": "float32", "shape": ["batch", state_size]}
        inputs[STATE] = memory | {"meaning": f"the last {NEXT_STATE}; 0 at an episode's start"}
        outputs[NEXT_STATE] = memory | {"meaning": "its memory, for the next step"}
    table = config.to_table("export")
    for key in "teacher", "privileged_terms":  # They stay in the run.
        table["chosen"].pop(key, None)
        del table["resolved"][key]
    return {
        "format": FORMAT,
        "source": {
            "run": weights_file.resolve().parent.name,
            "policy": weights_file.name,
            "epoch": load_arrays(weights_file)[1],
            "task": config.task,
            "agent": config.agent,
            "seed": saved.get("seed"),
            "backend": backend_after("builtin", dict(saved.items())),
            "tracking_drone": importlib.metadata.version("tracking-drone"),
        },
        "inputs": inputs,
        "outputs": outputs,
        "step_seconds": control.step_seconds,
        "camera": msgspec.to_builtins(config.camera),
        "perception": msgspec.to_builtins(config.perception),
        "configuration": table,
    }
