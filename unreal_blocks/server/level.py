"""The stand-in's level: named objects, and the images that they give."""

import math
import re

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.bodies import BODY, BOX, CONE, CYLINDER, SPHERE, Body, distance_to, layout_of
from unreal_blocks.builtin.paints import choose_paints
from unreal_blocks.builtin.render import trace
from unreal_blocks.builtin.shade import shade_view
from unreal_blocks.builtin.solids import PARTS
from unreal_blocks.inputs import InputError
from unreal_blocks.kernels.rays import View
from unreal_blocks.kernels.vectors import Vector
from unreal_blocks.scene import MAX_OBJECTS, Scene
from unreal_blocks.server.transport import Crash, Thrown
from unreal_blocks.world import MAX_DEPTH

ASSETS = {"Cone": CONE, "Cube": BOX, "Cylinder": CYLINDER, "Sphere": SPHERE}  # 1 m each way
GROUND = "Ground"
SKY_DEPTH = 16384.0  # m


def first_id(name: str) -> int:
    """Only letters count, so unrelated objects can share one. [AirBlueprintLib.h:208]"""
    return (5 + sum(code for code in map(ord, name.lower()) if code >= 97)) % 256


def colours_of(ids: list[int]) -> np.ndarray:
    """(N, 3) uint8 RGB. Those of 0 and 1 are AirSim's [seg_rgbs.txt]; others are only distinct."""
    high, low = np.divmod(ids, 256)
    shift = np.column_stack([0 * high, high % 256, high // 256])
    return ((low[:, None] * (153, 108, 6) + shift) % 256).astype(np.uint8)


def matching(pattern: str, names: list[str], flags: int = 0) -> list[str]:
    """A pattern must match the whole name. [AirBlueprintLib.cpp:439]"""
    try:
        return list(filter(re.compile(pattern, flags).fullmatch, names))
    except (re.error, RecursionError, OverflowError):
        raise Thrown("regex_error") from None


class Level:
    """Positions are in the built-in world's frame, with the ground at z = 0."""

    def __init__(self, scene: Scene) -> None:
        for number, obstacle in enumerate(scene.obstacles):
            if obstacle.walkable:  # Its drone starts and rests at z = 0, which is inside a hill.
                raise InputError(
                    f"scene: obstacle[{number}] is walkable, and the stand-in has only flat "
                    "ground. Choose a flat scene, or fly this one in the built-in world."
                )
        layout = layout_of(scene)
        self.bodies, self.routes, self.people = layout.bodies.copy(), layout.routes, layout.people
        self._clothes = layout.clothes
        self.names = [f"Person{number or ''}" for number in range(layout.people)]
        self.names += [f"{it.shape.title()}_{n}" for n, it in enumerate(scene.obstacles)]
        # Segmentation ids. An object without one has -1, and segmentation sees through it.
        self.ids = {name: first_id(name) for name in (GROUND, *self.names)}

    def body(self, name: str) -> Body | None:
        return self.bodies[self.names.index(name)] if name in self.ids and name != GROUND else None

    def spawn(self, name: str, asset: str) -> str:
        if asset not in ASSETS:  # [WorldSimApi.cpp:96]
            raise Crash(f"there is no asset {asset}")
        if len(self.names) >= MAX_OBJECTS:
            raise Thrown(f"the stand-in holds at most {MAX_OBJECTS} objects")
        if similar := [taken for taken in self.ids if name in taken]:  # [WorldSimApi.cpp:108]
            endings = (taken[len(taken.rstrip("0123456789")) :] for taken in similar)
            name += str(max(int(ending[-100:] or 0) for ending in endings) + 1)
        self.bodies = np.append(self.bodies, np.zeros(1, BODY))
        self.bodies[-1]["kind"] = ASSETS[asset]
        self.names.append(name)
        self.ids[name] = -1  # Ids are given out once, at the start. [SimModeBase.cpp:132]
        return name

    def destroy(self, name: str) -> bool:
        if found := self.body(name) is not None:
            index = self.names.index(name)
            self.bodies = np.delete(self.bodies, index)
            if index < self.people:
                self.people, self._clothes = self.people - 1, np.delete(self._clothes, index, 0)
            del self.names[index], self.ids[name]
        return found

    def nearest(self, point: Vector) -> str:
        gaps = [-point[2], *(distance_to(body, point) for body in self.bodies)]
        return [GROUND, *self.names][int(np.argmin(gaps))]

    def depth(self, view: View) -> np.ndarray:
        """(H, W) float32, m along the optical axis."""
        depth = 1 / trace(view, self.bodies)[0]
        depth[depth >= MAX_DEPTH] = SKY_DEPTH
        return depth

    def visible(self, view: View) -> list[str]:
        """The names of the objects that show in at least one pixel."""
        owners = np.unique(trace(view, self.bodies)[1].astype(np.int32) // PARTS)
        return [self.names[index] for index in owners[owners >= 0]]

    def segmentation(self, view: View) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        ids = np.array([self.ids[name] for name in self.names], np.int64)
        near, owner = trace(view, self.bodies[ids >= 0])
        index = owner.astype(np.int32) // PARTS  # -1, the last colour, for the ground
        index[near <= 1 / MAX_DEPTH] = -2
        return colours_of([*ids[ids >= 0], 0, max(self.ids[GROUND], 0)]).take(index, axis=0)

    def colour(self, view: View) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        image = np.empty((view.height, view.width, 3), np.uint8)
        shade_view(view, self.bodies, choose_paints(0, self._clothes, self.bodies), image)
        return image


def place(body: Body, position: np.ndarray, orientation: wire.Quaternion) -> None:
    """Bodies stay upright. One that was walking a route stops."""
    yaw = wire.yaw_of(orientation.matrix())
    body["x"], body["y"], body["z"] = position
    body["cos"], body["sin"], body["speed"] = math.cos(yaw), math.sin(yaw), 0


def pose_of(body: Body) -> tuple[np.ndarray, np.ndarray]:
    """Its centre (3,) and its rotation (3, 3)."""
    centre = np.array([body["x"], body["y"], body["z"]])
    return centre, wire.rotation_of(math.atan2(body["sin"], body["cos"]))


def resize(body: Body, size: np.ndarray) -> None:
    half = np.maximum(abs(size), 0.001) / 2
    body["half_length"], body["half_width"], body["half_height"] = half
    body["radius"] = math.hypot(*half)
