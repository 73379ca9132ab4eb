"""Teach a drone to follow a walking person. Each name loads what it needs on first use."""

import importlib
from typing import TYPE_CHECKING, Any

import agents  # noqa: F401 - it chooses Keras 2, which must precede any import of TensorFlow

if TYPE_CHECKING:
    from tracking.clips import watch
    from tracking.config import Config, configure
    from tracking.diagnosis import doctor
    from tracking.evaluation import evaluate
    from tracking.plots import plot
    from tracking.showcase import demo
    from tracking.tf_env import make_env
    from tracking.training import train

__all__ = [
    "Config",
    "configure",
    "demo",
    "doctor",
    "evaluate",
    "make_env",
    "plot",
    "train",
    "watch",
]

_MODULES = {
    "Config": "config",
    "configure": "config",
    "demo": "showcase",
    "doctor": "diagnosis",
    "evaluate": "evaluation",
    "make_env": "tf_env",
    "plot": "plots",
    "train": "training",
    "watch": "clips",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tracking' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tracking.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
