"""A slow, obvious renderer: every ray against every surface, in float64 and in metres."""

import math

import numpy as np

from unreal_blocks.bodies import layout_of
from unreal_blocks.builtin.solids import PARTS, solid_of

SHAPES = ("box", "cylinder", "cone", "sphere", "ramp")


def pixel_rays(camera, rotation):
    focal = camera.width / 2 / math.tan(math.radians(camera.fov / 2))
    right, down = np.meshgrid(
        np.arange(camera.width) - (camera.width - 1) / 2,
        np.arange(camera.height) - (camera.height - 1) / 2,
    )
    return np.stack([np.ones_like(right), right / focal, down / focal], axis=-1) @ rotation.T


def roots(surface, origin, rays):
    """Where a function of position that is quadratic along a ray is 0, from three samples."""
    behind, here, ahead = (surface(origin + t * rays) for t in (-1, 0, 1))
    a, b = (ahead + behind) / 2 - here, (ahead - behind) / 2
    root = np.sqrt(b**2 - 4 * a * here)
    return [(-b - root) / (2 * a), (-b + root) / (2 * a)]


def first_hit(shape, half, origin, rays):
    """The shape is centred on the origin, with z up. From inside, it cannot be seen."""

    def curved(point):
        x, y, z = np.moveaxis(point / half, -1, 0)
        return x**2 + y**2 - {"cylinder": 1, "cone": ((1 - z) / 2) ** 2, "sphere": 1 - z**2}[shape]

    def contains(point):
        in_box = (np.abs(point) <= half + 1e-7).all(axis=-1)
        if shape == "ramp":
            return in_box & (point @ slope <= 1e-7)
        if shape == "cone":  # Near the tip, a tolerance on the squares would be centimetres wide.
            x, y, z = np.moveaxis(point / half, -1, 0)
            return in_box & (np.hypot(x, y) <= (1 - z) / 2 + 1e-6)
        return in_box if shape == "box" else in_box & (curved(point) <= 1e-6)

    slope = np.array([-half[2], 0, half[0]]) / math.hypot(half[0], half[2])  # a ramp's normal
    nearest = np.full(rays.shape[:2], np.inf)
    if contains(origin):
        return nearest
    planes = [(s * half[a] - origin[a]) / rays[..., a] for a in range(3) for s in (-1, 1)]
    planes.append(-(origin @ slope) / (rays @ slope))
    for t in planes + ([] if shape in ("box", "ramp") else roots(curved, origin, rays)):
        hit = (t > 0) & contains(origin + t[..., None] * rays)
        nearest = np.where(hit, np.minimum(nearest, t), nearest)
    return nearest


def placed(obstacle):
    """Its shape, centre, axes and half sizes."""
    cos, sin = np.cos(np.radians(obstacle.heading)), np.sin(np.radians(obstacle.heading))
    centre = np.array([*obstacle.position, -obstacle.elevation - obstacle.size[2] / 2])
    axes = np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, -1)])
    return obstacle.shape, centre, axes, np.divide(obstacle.size, 2)


@np.errstate(all="ignore")
def ground_height(scene, north, east):
    """Where a ray from straight above first meets something walkable."""
    heights, down = [0.0], np.array([[[0, 0, -1.0]]])
    for shape, centre, axes, half in (placed(it) for it in scene.obstacles if it.walkable):
        above = half[2] - centre[2] + 1
        fall = first_hit(shape, half, axes @ ((north, east, -above) - centre), down)
        heights.append(above - fall.item())
    return max(heights)


def solids(scene, seconds):
    """(label, shape, centre, axes, half sizes). Obstacles are 0; people count from 1."""
    for obstacle in scene.obstacles:
        yield 0, *placed(obstacle)
    for number, body in enumerate(layout_of(scene).bodies_at(seconds)[: len(scene.people)], 1):
        body["z"] = -ground_height(scene, body["x"], body["y"]) - 1.75 / 2
        for solid in (solid_of(body, part) for part in range(PARTS)):
            yield number, SHAPES[solid.shape], solid.centre, solid.axes, solid.half


@np.errstate(all="ignore")
def cast(scene, camera, position, rotation, seconds=0.0):
    """Depth, and the label of what each pixel shows."""
    rays = pixel_rays(camera, rotation)
    depth = np.where(rays[..., 2] > 0, np.minimum(-position[2] / rays[..., 2], 1024), 1024)
    labels = np.zeros(depth.shape, int)
    for label, shape, centre, axes, half in solids(scene, seconds):
        axes = np.array(axes)
        hit = first_hit(shape, np.array(half), axes @ (position - centre), rays @ axes.T)
        labels[hit < depth] = label
        depth = np.minimum(depth, hit)
    return depth, labels
