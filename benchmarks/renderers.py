"""Depth and segmentation of one `clutter` scene: ours, PyBullet's and MuJoCo's. See speed.py.

The peers get every advantage that leaves the frames alike: coarse meshes, no lighting or shadows,
one pass for both images, a scene that stands still, and depth left in their own units.
"""

import json
import math
import os
import statistics
import time
from collections.abc import Callable

os.environ |= {"MUJOCO_GL": "osmesa", "LP_NUM_THREADS": "0", "NUMBA_NUM_THREADS": "1"}

import mujoco
import numpy as np
import pybullet
from scipy.spatial import ConvexHull

from unreal_blocks.bodies import BOX, CONE, CYLINDER, layout_of
from unreal_blocks.builtin.frames import render
from unreal_blocks.builtin.solids import part_count, solid_of
from unreal_blocks.camera import Camera
from unreal_blocks.kernels.rays import camera_pose
from unreal_blocks.levels import draw_scene

VIEWS, ROUNDS, SIDES = 128, 7, 12
NEAR, FAR = 0.05, 500.0  # m
CAMERA, SIZE = Camera(), Camera().width
SCENE = draw_scene("clutter")
UP = np.array([1, -1, -1])  # from north, east, down to the peers' axes

Draw = Callable[[], np.ndarray]  # renders every view, and gives the depth images as they come
Renderer = tuple[Draw, Callable[[np.ndarray], np.ndarray]]  # and how to turn those into metres


def poses() -> tuple[np.ndarray, np.ndarray]:
    """Along the target's route, at the drone's height, facing the way it goes."""
    route = np.array(SCENE.target.route) @ (1, 1j)
    lengths = np.cumsum(abs(np.diff(route, prepend=route[0])))
    places = np.interp(np.linspace(0, lengths[-1], VIEWS + 1), lengths, route)
    position = np.column_stack([places.real, places.imag, np.full(VIEWS + 1, -3)])[:-1]
    return camera_pose(position, np.angle(np.diff(places)), CAMERA.pitch, CAMERA.offset)


def unit_mesh(shape: int) -> np.ndarray:
    if shape == BOX:
        return np.array(list(np.ndindex(2, 2, 2))) * 2 - 1
    rings = {CYLINDER: [(1, -1), (1, 1)], CONE: [(1, -1), (0, 1)]}.get(shape)
    rings = rings or [(math.sin(it), math.cos(it)) for it in np.linspace(0, math.pi, 7)]
    angles = np.linspace(0, math.tau, SIDES, endpoint=False)
    points = [(r * math.cos(a), r * math.sin(a), z) for r, z in rings for a in angles]
    return np.unique(np.round(points, 9) + 0.0, axis=0)


def meshes() -> list[np.ndarray]:
    """Each solid's corners, then the ground's."""
    bodies = layout_of(SCENE).bodies
    solids = [solid_of(body, part) for body in bodies for part in range(part_count(body))]
    found = [(unit_mesh(it.shape) * it.half) @ it.axes + it.centre for it in solids]
    return [corners * UP for corners in (*found, unit_mesh(BOX) * (200, 200, 1) + (0, 0, 1))]


def ours() -> tuple[Renderer, Draw]:
    """Also what merely fills the same arrays."""
    bodies = np.stack([layout_of(SCENE).bodies] * VIEWS)
    scenery = *poses(), CAMERA.focal, bodies, np.full(VIEWS, bodies.shape[1])
    depth, people = np.empty((VIEWS, SIZE, SIZE), np.float32), np.empty((VIEWS, SIZE, SIZE), bool)
    uncoloured = np.empty((VIEWS, 0, 0, 3)), np.zeros(VIEWS, bool)
    rest = np.empty((VIEWS, 0, 0, 3), np.uint8), np.empty(VIEWS, int), np.empty((VIEWS, 4), int)

    def draw() -> np.ndarray:
        render(*scenery, *uncoloured, depth, people, *rest)
        return depth

    def fill() -> np.ndarray:
        depth.fill(1)
        people.fill(False)
        return depth

    return (draw, np.copy), fill


def from_depth_buffer(values: np.ndarray) -> np.ndarray:
    return FAR * NEAR / (FAR - (FAR - NEAR) * values.astype(float))


def with_pybullet() -> Renderer:
    pybullet.connect(pybullet.DIRECT)
    for corners in meshes():
        hull = ConvexHull(corners)
        a, b, c = corners[hull.simplices].swapaxes(0, 1)
        outward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) > 0
        faces = np.where(outward[:, None], hull.simplices, hull.simplices[:, ::-1]).ravel().tolist()
        shape = pybullet.createVisualShape(
            pybullet.GEOM_MESH, vertices=corners.tolist(), indices=faces
        )
        pybullet.createMultiBody(baseVisualShapeIndex=shape)
    lens = pybullet.computeProjectionMatrixFOV(CAMERA.fov, 1, NEAR, FAR)
    views = [
        pybullet.computeViewMatrix(eye * UP, (eye + axes[:, 0]) * UP, -axes[:, 2] * UP)
        for eye, axes in zip(*poses(), strict=True)
    ]
    options = {"shadow": 0, "renderer": pybullet.ER_TINY_RENDERER}

    def draw() -> np.ndarray:
        frames = (pybullet.getCameraImage(SIZE, SIZE, view, lens, **options) for view in views)
        return np.reshape([frame[3] for frame in frames], (VIEWS, SIZE, SIZE))

    return draw, from_depth_buffer


def with_mujoco() -> Renderer:
    texts = [" ".join(map(str, corners.ravel())) for corners in meshes()]
    assets = "".join(f'<mesh name="{n}" vertex="{text}"/>' for n, text in enumerate(texts))
    geoms = "".join(f'<geom type="mesh" mesh="{n}"/>' for n in range(len(texts)))
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><statistic extent="1"/><visual><global offwidth="{SIZE}" offheight="{SIZE}"
        fovy="{CAMERA.fov}"/><quality offsamples="0" shadowsize="0"/><map znear="{NEAR}"
        zfar="{FAR}"/><headlight active="0"/></visual><asset>{assets}</asset>
        <worldbody>{geoms}</worldbody></mujoco>"""
    )
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    (window := mujoco.GLContext(SIZE, SIZE)).make_current()
    context, scene = mujoco.MjrContext(model, 50), mujoco.MjvScene(model, len(texts))
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    everything = mujoco.mjtCatBit.mjCAT_ALL
    mujoco.mjv_updateScene(
        model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), everything, scene
    )
    scene.flags[:] = 0
    for flag in "SEGMENT", "IDCOLOR", "CULL_FACE":
        scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = 1
    views = [
        (eye * UP, axes[:, 0] * UP, -axes[:, 2] * UP) for eye, axes in zip(*poses(), strict=True)
    ]
    depth, labels = np.empty((VIEWS, SIZE, SIZE), np.float32), np.empty((SIZE, SIZE, 3), np.uint8)
    area, lenses = mujoco.MjrRect(0, 0, SIZE, SIZE), list(scene.camera)

    def draw() -> np.ndarray:
        window.make_current()
        for view, image in zip(views, depth, strict=True):
            for lens in lenses:
                lens.pos, lens.forward, lens.up = view
            mujoco.mjr_render(area, scene, context)
            mujoco.mjr_readPixels(labels, image, area, context)
        return depth

    return draw, lambda values: from_depth_buffer(values[:, ::-1])


def seconds_a_frame(draw: Draw) -> float:
    began, passes = time.perf_counter(), 0
    while (passed := time.perf_counter() - began) < 0.3:
        draw()
        passes += 1
    return passed / passes / VIEWS


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    own, fill = ours()
    renderers = {"ours": own, "PyBullet": with_pybullet(), "MuJoCo": with_mujoco()}
    depths = {name: metres(draw()) for name, (draw, metres) in renderers.items()}
    near = depths["ours"] < 20
    for name, depth in depths.items():
        agreement = np.mean(abs(depth / depths["ours"] - 1)[near] < 0.05)
        assert agreement > 0.85, f"{name} draws another scene: {agreement:.0%} of pixels agree"
    draws = {name: draw for name, (draw, _) in renderers.items()} | {"fill": fill}
    rounds = [{name: seconds_a_frame(draw) for name, draw in draws.items()} for _ in range(ROUNDS)]
    print(json.dumps({name: statistics.median(it[name] for it in rounds) for name in draws}))
