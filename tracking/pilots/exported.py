"""Reading an export. It needs no TensorFlow, and imports none of the user's code."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tracking.config import Config
from tracking.perception.pipeline import observation_size
from unreal_blocks.inputs import InputError, convert, read_text

FORMAT = 1
DESCRIPTION = "policy.json"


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


def exported_policy(folder: Path, config: Config) -> Callable[[np.ndarray], np.ndarray]:
    from agents.lite import LitePolicy

    policy, size = LitePolicy(folder / "policy.tflite"), observation_size(config)
    fits = policy.observation_shape == (size,)
    if not fits or (policy(np.zeros((1, size))).ndim == 1) != config.discrete:
        raise InputError(
            f"{folder}: does not fit the configuration. "
            "Keep the agent, actions and perception.sectors as they were in training."
        )
    return policy
