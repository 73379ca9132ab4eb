"""Reading an export. It needs no TensorFlow, and neither the user's reward nor their network."""

import json
import os
from pathlib import Path

from agents.parts import named_parts
from agents.policy import Policy
from tracking.config.saved import flying_config
from tracking.config.schema import FAMILIES, Config
from tracking.config.sources import ConfigSource, saved_source
from tracking.perception.observer import blank_observations
from unreal_blocks.inputs import InputError, read_text

FORMAT = 2  # Format 1 had no checksums.
DESCRIPTION, LITE = "policy.json", "policy.tflite"
SHIPPED = "pretrained", "pretrained-pixels"  # the exports in the package


def export_folder(name: str | os.PathLike[str]) -> Path:
    shipped = isinstance(name, str) and name.lower() in SHIPPED
    return Path(__file__).parents[1] / "shipped" / str(name).lower() if shipped else Path(name)


class Export:
    def __init__(self, folder: Path) -> None:
        self._folder, path = folder, folder / DESCRIPTION
        text = read_text(path)
        try:
            description = json.loads(text)
            if not (newer := description["format"] > FORMAT):
                table = dict(description["configuration"])
                self._sha256 = description["sha256"][LITE] if description["format"] > 1 else None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(
                f"{path}: is not as `export` wrote it. Export the run again."
            ) from None
        if newer:
            raise InputError(
                f"{path}: format: newer than this version reads. Upgrade tracking-drone."
            )
        self._saved = saved_source(str(path), table).without(*(f"{it}.network" for it in FAMILIES))

    def config(self, user: ConfigSource = None, allow_code: bool = False) -> Config:
        return flying_config(self._saved, user, allow_code)

    def policy(self, config: Config) -> Policy:
        from agents.lite import LiteModel

        model, blank = LiteModel(self._folder / LITE, self._sha256), blank_observations(config, 1)
        fits = model.shapes == {name: part.shape[1:] for name, part in named_parts(blank).items()}
        policy = model.policy
        if not fits or (policy.step(blank, policy.blank_state(1))[0].ndim == 1) != config.discrete:
            raise InputError(f"{self._folder}: {LITE} does not fit {DESCRIPTION}. Export it again.")
        return policy
