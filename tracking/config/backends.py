"""The setting `backend`, and the keys that say where each simulator is."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Backend = Literal["builtin", "airsim", "gazebo"]


class Simulator(NamedTuple):
    """A backend outside this process. Its table and its option have its name."""

    title: str
    where: str  # the key that says where it is
    nowhere: Any  # that key's default
    copies: str  # how the user asks for more worlds of it


SIMULATORS = {
    "airsim": Simulator("AirSim", "airsim.addresses", [], "Give --airsim that often"),
    "gazebo": Simulator(
        "Gazebo", "gazebo.python", "", "Give --gazebo, with that many gazebo.worlds"
    ),
}
WHEREABOUTS = "backend", *(it.where for it in SIMULATORS.values())
BUILT_IN = {"backend": "builtin", "airsim.target": ""} | {
    it.where: it.nowhere for it in SIMULATORS.values()
}
# What may differ between two sittings of one run.
CONNECTION = (*(it.where for it in SIMULATORS.values()), *(f"{it}.timeout" for it in SIMULATORS))


def backend_after(backend: str, changes: Mapping[str, Any]) -> str:
    """Changes that say where a simulator is choose it, and those that take that back leave it."""
    for name, simulator in SIMULATORS.items():
        if changes.get(simulator.where):
            backend = name
        elif simulator.where in changes and backend == name:
            backend = "builtin"
    return backend
