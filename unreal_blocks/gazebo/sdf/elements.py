"""Writing SDF's elements. Gazebo's axes are north, west, up. Ours are north, east, down."""

from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

FLIP = np.array([1.0, -1.0, -1.0])  # turns a vector, or a roll, pitch and yaw, either way
GAMMA = 2.2  # Gazebo's colours are linear, and ours are as a screen shows them.


def tag(kind: str, *children: Element, name: str = "", type: str = "", **values: Any) -> Element:
    """Each of `values` becomes a child: of a dict, or with a text, a number or several numbers.

    SDF takes 1 and 0 for true and false.
    """
    element = Element(kind, {key: it for key, it in (("name", name), ("type", type)) if it})
    for key, value in values.items():
        if isinstance(value, dict):
            element.append(tag(key, **value))
        else:
            element.append(child := Element(key))
            child.text = " ".join(map(str, np.ravel(value)))
    element.extend(children)
    return element


def system(file: str, name: str, *children: Element, **values: Any) -> Element:
    plugin = tag("plugin", *children, name=f"gz::sim::systems::{name}", **values)
    plugin.set("filename", f"gz-sim-{file}-system")
    return plugin


def fixed_model(name: str, pose: Sequence[float], parts: Iterable[Element]) -> Element:
    """Physics never moves it, but a pose command does."""
    return tag("model", tag("link", *parts, name="body"), name=name, static=1, pose=pose)


def material(colour: Iterable[float]) -> dict[str, Any]:
    linear = [*np.power(list(colour), GAMMA), 1]
    return {"ambient": linear, "diffuse": linear, "specular": (0, 0, 0, 1)}
