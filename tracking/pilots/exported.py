"""Reading an export. It needs no TensorFlow, and imports none of the user's code."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from agents.parts import Observation, named_parts
from tracking.config.schema import Config
from tracking.perception.observer import blank_observations
from unreal_blocks.inputs import InputError, convert, read_text

FORMAT = 1
DESCRIPTION = "policy.json"
PRETRAINED = "pretrained"  # the export that ships in the package


def export_folder(name: str | os.PathLike[str]) -> Path:
    shipped = isinstance(name, str) and name.lower() == PRETRAINED
    return Path(__file__).parents[1] / PRETRAINED if shipped else Path(name)


def exported_settings(folder: Path) -> Config:
    path = folder / DESCRIPTION
    text = read_text(path)
    try:
        description = json.loads(text)
        newer, table = description["format"] > FORMAT, description["configuration"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path}: is not as `export` wrote it. Export the run again.") from None
    if newer:
        raise InputError(f"{path}: format: newer than this version reads. Upgrade tracking-drone.")
    return convert(table, Config, path)


def exported_policy(folder: Path, config: Config) -> Callable[[Observation], np.ndarray]:
    from agents.lite import LitePolicy

    policy, blank = LitePolicy(folder / "policy.tflite"), blank_observations(config, 1)
    fits = policy.shapes == {name: part.shape[1:] for name, part in named_parts(blank).items()}
    if not fits or (policy(blank).ndim == 1) != config.discrete:
        raise InputError(
            f"{folder}: does not fit the configuration. "
            "Keep the agent, its actions and its observation as they were in training."
        )
    return policy
