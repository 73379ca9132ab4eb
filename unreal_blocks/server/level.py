"""The stand-in's level: named objects, and the images that they give."""

import math
import re

import numpy as np

from unreal_blocks.airsim import wire
from unreal_blocks.bodies import (
    APART,
    BODY,
    BOX,
    CONE,
    CYLINDER,
    SPHERE,
    STANDING,
    Body,
    distance_to,
    layout_of,
    size_of,
)
from unreal_blocks.builtin.paints import choose_paints
from unreal_blocks.builtin.render import trace
from unreal_blocks.builtin.shade import shade_view
from unreal_blocks.builtin.solids import PARTS
from unreal_blocks.kernels.rays import View
from unreal_blocks.kernels.vectors import Vector
from unreal_blocks.scene import MAX_OBJECTS, Scene
from unreal_blocks.server.tilted import TiltedBox
from unreal_blocks.server.transport import Crash, Thrown
from unreal_blocks.world import MAX_DEPTH

ASSETS = {  # Each is 1 m each way, and centred.
    "1M_Cube": BOX,  # Blocks' own two [Blocks/Content/Geometry/Meshes]
    "1M_Cube_Chamfer": BOX,  # Its edges are sharp here.
    "Cone": CONE,
    "Cube": BOX,
    "Cylinder": CYLINDER,
    "Sphere": SPHERE,
}
GROUND = "Ground"
SKY_DEPTH = 16384.0  # m
UPRIGHT = 1e-4  # rad of tilt that count as none
TILTED_GREYS = np.array([120, 145, 175], np.uint8)  # of a tilted box's ends, sides and top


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
    """Positions are in the built-in world's frame, with flat ground at z = 0."""

    def __init__(self, scene: Scene) -> None:
        layout = layout_of(scene)
        self.bodies, self.routes, self.people = layout.bodies.copy(), layout.routes, layout.people
        self._clothes = layout.clothes
        self.names = [f"Person{number or ''}" for number in range(layout.people)]
        self.names += [f"{it.shape.title()}_{n}" for n, it in enumerate(scene.obstacles)]
        # Segmentation ids. An object without one has -1, and segmentation sees through it.
        self.ids = {name: first_id(name) for name in (GROUND, *self.names)}
        self.spawned: dict[str, str] = {}  # the asset of each, by name
        self._tilts: dict[str, np.ndarray] = {}  # the rotations of boxes that are not upright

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
        self.spawned[name] = asset
        self.ids[name] = -1  # Ids are given out once, at the start. [SimModeBase.cpp:132]
        return name

    def destroy(self, name: str) -> bool:
        if found := self.body(name) is not None:
            index = self.names.index(name)
            self.bodies = np.delete(self.bodies, index)
            if index < self.people:
                self.people, self._clothes = self.people - 1, np.delete(self._clothes, index, 0)
            del self.names[index], self.ids[name]
            self.spawned.pop(name, None)
            self._tilts.pop(name, None)
        return found

    def place(self, name: str, position: np.ndarray, rotation: np.ndarray) -> None:
        """Only boxes tilt. What was walking a route stops, and stays at the height given."""
        body, yaw = self.bodies[self.names.index(name)], wire.yaw_of(rotation)
        body["x"], body["y"], body["z"] = position
        body["cos"], body["sin"], body["speed"] = math.cos(yaw), math.sin(yaw), 0
        self._tilts.pop(name, None)
        if body["kind"] == BOX and rotation[2, 2] < math.cos(UPRIGHT):
            self._tilts[name] = rotation
        if body["footing"] == STANDING or name in self._tilts:
            body["footing"] = APART

    def pose_of(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Its centre (3,) and its rotation (3, 3)."""
        body = self.bodies[self.names.index(name)]
        centre = np.array([body["x"], body["y"], body["z"]])
        if name in self._tilts:
            return centre, self._tilts[name]
        return centre, wire.rotation_of(math.atan2(body["sin"], body["cos"]))

    def tilted(self) -> dict[int, TiltedBox]:
        """By their rows of `bodies`, which the kernels must not be given."""
        rows = {self.names.index(name): name for name in self._tilts}
        return {
            row: TiltedBox(*self.pose_of(name), size_of(self.bodies[row]) / 2)
            for row, name in rows.items()
        }

    def upright(self) -> np.ndarray:
        """(N,) bool: the other rows."""
        upright = np.ones(len(self.bodies), bool)
        upright[[self.names.index(name) for name in self._tilts]] = False
        return upright

    def nearest(self, point: Vector) -> str:
        gaps = [distance_to(body, point) for body in self.bodies]
        for row, box in self.tilted().items():
            gaps[row] = box.distance_to(np.array(point))
        return [GROUND, *self.names][int(np.argmin([-point[2], *gaps]))]

    def _trace(self, view: View, drawn: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's nearness (1/m), and its row of `bodies` or -1. `drawn` (N,) picks some."""
        drawn = np.ones(len(self.bodies), bool) if drawn is None else drawn
        rows = np.flatnonzero(drawn & self.upright())
        near, owner = trace(view, self.bodies[rows])
        shown = np.append(rows, -1)[owner.astype(np.int32) // PARTS]
        for row, box in self.tilted().items():
            if drawn[row]:
                found = box.trace(view)[0]
                shown[found > near] = row
                np.maximum(near, found, out=near)
        return near, shown

    def depth(self, view: View) -> np.ndarray:
        """(H, W) float32, m along the optical axis."""
        depth = 1 / self._trace(view)[0]
        depth[depth >= MAX_DEPTH] = SKY_DEPTH
        return depth

    def visible(self, view: View) -> list[str]:
        """The names of the objects that show in at least one pixel."""
        return [self.names[row] for row in np.unique(self._trace(view)[1]) if row >= 0]

    def segmentation(self, view: View) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        ids = np.array([self.ids[name] for name in self.names], np.int64)
        near, index = self._trace(view, ids >= 0)  # -1, the last colour, for the ground
        index[near <= 1 / MAX_DEPTH] = -2
        return colours_of([*ids.clip(0), 0, max(self.ids[GROUND], 0)]).take(index, axis=0)

    def colour(self, view: View) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        image, bodies = (
            np.empty((view.height, view.width, 3), np.uint8),
            self.bodies[self.upright()],
        )
        shade_view(view, bodies, choose_paints(0, self._clothes, bodies), image)
        if tilted := self.tilted():
            shown = self._trace(view)[1]
            for row, box in tilted.items():
                if (pixels := shown == row).any():
                    image[pixels] = TILTED_GREYS[box.trace(view)[1][pixels], None]
        return image


def resize(body: Body, size: np.ndarray) -> None:
    half = np.maximum(abs(size), 0.001) / 2
    body["half_length"], body["half_width"], body["half_height"] = half
    body["radius"] = math.hypot(*half)
