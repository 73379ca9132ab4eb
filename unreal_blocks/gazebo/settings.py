"""Our settings for the backend."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from unreal_blocks.inputs import InputError
from unreal_blocks.world import Capabilities, WorldError

INSTALLING = "`make gazebo` installs it in .gazebo, and docs/gazebo.md has other ways."


class GazeboError(WorldError):
    """Gazebo cannot start, has crashed or does not answer."""


class GazeboSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    python: str = ""  # one that has Gazebo's bindings, or its environment's folder
    worlds: Annotated[int, Meta(ge=1, le=64)] = 2  # that fly at once, each on a core
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 60.0  # s for a step, or for a scene to load

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(repeatable=False, copies=self.worlds, real_time=True)

    def check(self) -> None:
        if not self.python:
            raise InputError(f"backend: say where Gazebo is, with --gazebo PATH. {INSTALLING}")

    def interpreter(self) -> Path:
        path = Path(os.path.expanduser(self.python)).absolute()  # noqa: PTH111 - Path's may raise
        python = path / "bin" / "python" if path.is_dir() else path
        if not (python.is_file() and os.access(python, os.X_OK)):
            raise InputError(
                f"gazebo: {python} is no Python. Name one that has Gazebo's bindings, or "
                f"its environment's folder. {INSTALLING}"
            )
        return python
