"""Teach a drone to follow a walking person. Each name loads what it needs on first use."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

import agents  # noqa: F401 - it chooses Keras 2, which must precede any import of TensorFlow

if TYPE_CHECKING:
    from tracking.config.merge import configure as configure
    from tracking.config.schema import Config as Config
    from tracking.deploy.follower import Follower as Follower
    from tracking.deploy.sensing.mount import Mount as Mount
    from tracking.envs.tf_env import make_env as make_env
    from tracking.evaluation.clips import watch as watch
    from tracking.evaluation.diagnosis import doctor as doctor
    from tracking.evaluation.evaluate import evaluate as evaluate
    from tracking.experiments.comparison import compare as compare
    from tracking.experiments.demo import demo as demo
    from tracking.exporting import export as export
    from tracking.pictures.plots import plot as plot
    from tracking.pilots.loading import load as load
    from tracking.training import train as train

_MODULES = {
    "Config": "config.schema",
    "Follower": "deploy.follower",
    "Mount": "deploy.sensing.mount",
    "compare": "experiments.comparison",
    "configure": "config.merge",
    "demo": "experiments.demo",
    "doctor": "evaluation.diagnosis",
    "evaluate": "evaluation.evaluate",
    "export": "exporting",
    "load": "pilots.loading",
    "make_env": "envs.tf_env",
    "plot": "pictures.plots",
    "train": "training",
    "watch": "evaluation.clips",
}

for _task in "follow", "escape", "reach":
    gymnasium.register(
        f"TrackingDrone/{_task.title()}-v0",
        entry_point="tracking.envs.gym_env:TaskGymEnv",
        vector_entry_point="tracking.envs.gym_env:TaskVectorEnv",
        kwargs={"task": _task},
    )


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tracking' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tracking.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(_MODULES)
