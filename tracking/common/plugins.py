"""The user's own code, named as module:name."""

import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from unreal_blocks.inputs import InputError


def import_named(name: str, key: str, kind: Any = Callable) -> Any:
    """The `kind` of thing that the setting `key` names, or None for an empty name.

    Modules in the current folder are found too.
    """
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
    if not isinstance(found, kind):
        noun = {Callable: "function", type: "class"}.get(kind, kind.__name__)
        raise InputError(f"{key}: {name} is no {noun}. Name one as module:name.")
    return found


def is_code_name(text: str) -> bool:
    """Whether it is module:name, and not a path on a Windows drive."""
    return bool(re.fullmatch(r"[\w.]{2,}:[\w.]+", text))
