"""The ground, the obstacles and the people of a scene."""

import math
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from unreal_blocks.bodies import BOX, CONE, PERSON, RAMP, SPHERE, Body, Layout, size_of
from unreal_blocks.builtin.shade import GROUND
from unreal_blocks.builtin.solids import FIGURE
from unreal_blocks.gazebo.sdf.elements import fixed_model, material, system, tag
from unreal_blocks.world import MAX_DEPTH

TARGET, OTHER_PERSON = 1, 2  # labels in the segmentation
# Gazebo has no wedge. This one fills the unit cube under its diagonal, and rises along x.
WEDGE_FILE = "wedge.obj"
WEDGE = """\
o wedge
v -0.5 -0.5 -0.5
v 0.5 -0.5 -0.5
v 0.5 -0.5 0.5
v -0.5 0.5 -0.5
v 0.5 0.5 -0.5
v 0.5 0.5 0.5
vn 0 -1 0
vn 0 1 0
vn 1 0 0
vn 0 0 -1
vn -0.7071 0 0.7071
f 1//1 2//1 3//1
f 4//2 6//2 5//2
f 2//3 5//3 6//3 3//3
f 1//4 4//4 5//4 2//4
f 1//5 3//5 6//5 4//5
"""


def model_name(index: int) -> str:
    """Of the body with this index in a `Layout`, if it is a person or moves."""
    return f"body{index}"


def place_of(body: Body) -> tuple[float, float, float, float]:
    """Its centre (m) and its yaw (rad), in Gazebo's axes."""
    yaw = math.atan2(body["sin"], body["cos"])
    return float(body["x"]), -float(body["y"]), -float(body["z"]), -yaw


def scenery(layout: Layout, paints: np.ndarray, middle: tuple[float, float]) -> Iterator[Element]:
    """`paints` are those of `choose_paints`. The ground lies round `middle` (m, Gazebo's axes)."""
    plane = {"plane": {"normal": (0, 0, 1), "size": (4 * MAX_DEPTH, 4 * MAX_DEPTH)}}
    standing = _solid("ground", plane, GROUND, (*middle, 0, 0, 0, 0))
    for index, (body, paint) in enumerate(zip(layout.bodies, paints, strict=True)):
        (x, y, z, yaw), name = place_of(body), model_name(index)
        pose = x, y, z, 0, 0, yaw
        geometry = _geometry(body["kind"], size_of(body))
        if body["kind"] == PERSON:
            hull = tag("collision", name="hull", geometry=geometry)
            person = fixed_model(name, pose, [hull, *_figure(paint, body["half_height"])])
            label = TARGET if layout.has_target and index == 0 else OTHER_PERSON
            person.append(system("label", "Label", label=label))
            yield person
        elif body["speed"]:
            yield fixed_model(name, pose, _solid(name, geometry, paint[0], (0,) * 6))
        else:  # Gazebo spends time on each model in every tick, so these share one.
            standing += _solid(name, geometry, paint[0], pose)
    yield fixed_model("standing", (0,) * 6, standing)


def _solid(name: str, geometry: dict[str, Any], colour: Any, pose: Any) -> list[Element]:
    return [
        tag("collision", name=f"{name}_hull", pose=pose, geometry=geometry),
        tag("visual", name=name, pose=pose, geometry=geometry, material=material(colour)),
    ]


def _geometry(kind: int, size: np.ndarray) -> dict[str, Any]:
    if kind == BOX:
        return {"box": {"size": size}}
    if kind == RAMP:
        return {"mesh": {"uri": WEDGE_FILE, "scale": size}}
    if kind == SPHERE:
        is_round = size.min() == size.max()
        return (
            {"sphere": {"radius": size[0] / 2}} if is_round else {"ellipsoid": {"radii": size / 2}}
        )
    radius = math.sqrt(size[0] * size[1]) / 2
    return {"cone" if kind == CONE else "cylinder": {"radius": radius, "length": size[2]}}


def _figure(paints: np.ndarray, centre: float) -> Iterator[Element]:
    """The built-in world's person, with limbs that hang still. `centre` is m above the feet."""
    for number, (shape, paint, ahead, aside, height, drop, _, *half) in enumerate(FIGURE):
        yield tag(
            "visual",
            name=f"part{number}",
            pose=(ahead, -aside, height - drop - centre, 0, 0, 0),
            geometry=_geometry(int(shape), 2 * np.array(half)),
            material=material(paints[int(paint)]),
        )
