"""The user's own code, named as module:function."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from tracking.config.schema import Config
from unreal_blocks.inputs import InputError


def import_named(name: str, key: str) -> Any:
    """None for an empty name. Modules in the current folder are found too."""
    if not name:
        return None
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # Last, so that no file there can replace a library.
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{key}: cannot import {name} ({error}). "
            "Put its file in the current folder or on PYTHONPATH."
        ) from None
    if not callable(found):
        raise InputError(f"{key}: {name} is no function. Name one as module:function.")
    return found


def check_allowed(config: Config, own: Config, allow_code: bool) -> None:
    """Importing runs code, and a run may be a stranger's. `own` is what the user set themselves."""
    named = {config.rules.reward, config.agent_settings.network}
    foreign = named - {"", getattr(own, config.task).reward, getattr(own, config.family).network}
    if foreign and not allow_code:
        raise InputError(
            f"This run names Python code to import: {', '.join(sorted(foreign))}. "
            "If you trust it, add --allow-code (allow_code=True in Python)."
        )
