"""The setting `backend`, and the keys that say where each simulator is."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from unreal_blocks.inputs import InputError

Backend = Literal["builtin", "airsim", "gazebo"]


class Simulator(NamedTuple):
    """A backend outside this process. Its table and its option have its name."""

    title: str
    where: str  # the key that says where it is
    nowhere: Any  # that key's default
    to_resume: str  # what to tell the user about a run that has so many worlds in it


SIMULATORS = {
    "airsim": Simulator(
        "AirSim", "airsim.addresses", [], "this run has {} of them. Give --airsim that often."
    ),
    "gazebo": Simulator(
        "Gazebo",
        "gazebo.python",
        "",
        "this run flies there. Give --gazebo, and keep its {} worlds.",
    ),
}
WHEREABOUTS = "backend", *(it.where for it in SIMULATORS.values())  # Each chooses the backend.
TIMEOUTS = tuple(f"{name}.timeout" for name in SIMULATORS)  # They change no result.
BUILT_IN = {"backend": "builtin", "airsim.target": ""} | {
    it.where: it.nowhere for it in SIMULATORS.values()
}


def is_about_backend(key: str) -> bool:
    return key.partition(".")[0] in ("backend", *SIMULATORS)


def backend_after(backend: str, changes: Mapping[str, Any]) -> str:
    """Changes that say where a simulator is choose it, and those that take that back leave it."""
    if "backend" in changes:
        return changes["backend"]
    if len(named := [name for name, it in SIMULATORS.items() if changes.get(it.where)]) > 1:
        raise InputError(f"{', '.join(named)}: it flies in one simulator. Give only one of them.")
    if named:
        return named[0]
    return "builtin" if backend in SIMULATORS and SIMULATORS[backend].where in changes else backend
