"""Do our levels agree with scenes that were drawn independently from the same description?

    python benchmarks/levels.py FOLDER [--scenes 300] [--level hills ...]

FOLDER has a folder of scene files for each level. Every figure is worked out for each scene, over
the target's 125 s. A row gives its mean, least and greatest on both sides, and how many standard
errors the means lie apart. Chance alone puts one row in twenty over 2, and hardly any over 3.
"""

import argparse
import math
from pathlib import Path

import numba
import numpy as np
from scipy.spatial import KDTree

from unreal_blocks.bodies import WALKABLE, distance_to, ground_at, layout_of, move, start_of
from unreal_blocks.levels import draw_scenes
from unreal_blocks.scene import DRONE_RADIUS, load_scene, scene_files

LEVELS = "hills", "terraces", "woods", "market"
SECONDS, TICK, STRIDE = 125, 0.02, 25  # s; s between samples; and samples in half a second
DROP, CELL = 0.2, 0.05  # m: a drop is a change of height of more than the first within the second
HEIGHTS = np.linspace(1, 4.5, 15)  # m over the ground, at which a drone may fly


@numba.njit
def places_of(person, routes, times):
    places = np.empty((len(times), 2))
    for index, time in enumerate(times):
        move(person[0], routes, time)
        places[index] = person[0].x, person[0].y
    return places


@numba.njit
def grounds_at(bodies, places):
    return np.array([ground_at(bodies, north, east) for north, east in places])


@numba.njit
def clearances(bodies, places, heights):
    """m from each place, at its height over 0, to the nearest of the bodies."""
    nearest = np.full(len(places), np.inf)
    for index, (north, east) in enumerate(places):
        for body in bodies:
            nearest[index] = min(nearest[index], distance_to(body, (north, east, -heights[index])))
    return nearest


def drops_of(walkable):
    """(N, 2) m: places along every drop."""
    line = np.arange(-22.013, 22, CELL)  # No edge lies on it.
    grid = np.stack(np.meshgrid(line, line, indexing="ij"), axis=2)
    ground = grounds_at(walkable, grid.reshape(-1, 2)).reshape(grid.shape[:2])
    north, east = (abs(np.diff(ground, axis=axis)) > DROP for axis in (0, 1))
    return np.concatenate([grid[1:][north] - (CELL / 2, 0), grid[:, 1:][east] - (0, CELL / 2)])


def pace(places):
    velocities = np.diff(places[::STRIDE], axis=0) / (STRIDE * TICK)
    speeds = np.hypot(*velocities.T)
    accelerations = np.hypot(*np.diff(velocities, axis=0).T) / (STRIDE * TICK)
    return {
        "speed, median, m/s": np.median(speeds),
        "speed, greatest, m/s": speeds.max(),
        "standing, % of time": 100 * (speeds < 0.1).mean(),
        "acceleration, mean, m/s2": accelerations.mean(),
        "acceleration, greatest, m/s2": accelerations.max(),
        "distance from the origin, mean, m": np.hypot(*places.T).mean(),
    }


def relief(walkable, places, ground):
    along = np.r_[0, np.hypot(*np.diff(places, axis=0).T).cumsum()]
    slopes = abs(np.diff(np.interp(np.arange(0, along[-1], 0.6), along, ground))) / 0.6
    figures = {
        "ground, mean, m": ground.mean(),
        "ground, highest less lowest, m": np.ptp(ground),
        "slope, mean, %": 100 * slopes.mean(),
        "slope, greatest, %": 100 * slopes.max(),
        "sloping over 20%, % of the way": 100 * (slopes > 0.2).mean(),
        "step, greatest, m": abs(np.diff(ground)).max(),
        "steps over 0.1 m": (abs(np.diff(ground)) > 0.1).sum(),
    }
    if len(drops := drops_of(walkable)):
        gaps = KDTree(drops).query(places[::5])[0]
        figures["to a drop, least, m"] = gaps.min()
        figures["to a drop, median, m"] = np.median(gaps)
        figures["within 1.5 m of a drop, % of time"] = 100 * (gaps < 1.5).mean()
    return figures


def room(solids, obstacles, places, ground):
    """`solids` include the ground's, and `obstacles` do not."""
    beside = clearances(obstacles, places, ground + 0.5)
    by_height = np.array([clearances(solids, places, ground + it) for it in HEIGHTS])
    touching = by_height < DRONE_RADIUS
    headroom = np.where(touching.any(0), HEIGHTS[touching.argmax(0)], HEIGHTS[-1])
    return {
        "to an obstacle, least, m": beside.min(),
        "to an obstacle, median, m": np.median(beside),
        "within 1.5 m of one, % of time": 100 * (beside < 1.5).mean(),
        "under cover, % of time": 100 * touching.any(0).mean(),
        "a drone at 3 m would hit, % of time": 100 * touching[HEIGHTS == 3].mean(),
        "lowest height at which it would, m": headroom.min(),
        "clearance at the best one height, m": by_height.min(1).max(),
    }


def start(scene, walkable, obstacles, places):
    drone, target = complex(*scene.drone.position), complex(*places[0])
    ahead = complex(*places[np.hypot(*(places - places[0]).T) > 0.2][0]) - target
    facing = np.exp(1j * math.radians(scene.drone.heading))
    below, footing = grounds_at(walkable, np.array([scene.drone.position, places[0]]))
    clearance = min(distance_to(it, start_of(scene)) for it in obstacles)
    return {
        "start: distance, m": abs(target - drone),
        "start: off straight behind, deg": abs(np.angle((target - drone) / ahead, deg=True)),
        "start: target off the nose, deg": abs(np.angle((target - drone) / facing, deg=True)),
        "start: target's ground, m": footing,
        "start: drone's ground over that, m": below - footing,
        "start: drone to an obstacle, m": clearance,
    }


def contents(scene):
    figures, kinds = {"people": len(scene.people)}, {}
    for it in scene.obstacles:
        place = "ground " if it.walkable else "raised " if it.elevation else ""
        name = "stair" if it.walkable and it.size[0] < 1 else place + it.shape
        kinds.setdefault(name, []).append((*it.size, it.elevation))
    for name, rows in kinds.items():
        figures[f"{name}: count"] = len(rows)
        for side, mean in zip(("length", "width", "height"), np.mean(rows, 0), strict=False):
            figures[f"{name}: {side}, m"] = mean
        if name.startswith("raised"):
            figures[f"{name}: elevation, m"] = np.mean(rows, 0)[3]
    return figures


def figures_of(scene):
    layout, times = layout_of(scene), np.arange(0, SECONDS, TICK)
    solids = layout.bodies[layout.people :]
    walkable, obstacles = (solids[(solids["footing"] == WALKABLE) == it] for it in (True, False))
    people = layout.bodies[: layout.people, None].copy()
    places, *others = (places_of(it, layout.routes, times) for it in people)
    ground = grounds_at(walkable, places)
    figures = pace(places) | room(solids, obstacles, places[::5], ground[::5])
    if len(walkable):
        figures |= relief(walkable, places, ground)
    if others:
        gaps = np.linalg.norm(np.array(others) - places, axis=2).min(0)
        figures["others: speed, m/s"] = people["speed"][1:].mean()
        figures["others: nearest at the start, m"] = gaps[0]
        figures["others: one within 3 m, % of time"] = 100 * (gaps < 3).mean()
    return figures | start(scene, walkable, obstacles, places) | contents(scene)


def compare(level, ours, theirs):
    print(f"\n{level:38}{f'ours ({len(ours)})':>26}{f'theirs ({len(theirs)})':>26}   apart")
    for name in dict.fromkeys(name for it in ours + theirs for name in it):
        # A scene with none of a kind has a count of it, but no sizes.
        a, b = (
            np.array([it.get(name, 0) for it in side if name in it or name.endswith("count")])
            for side in (ours, theirs)
        )
        if not (len(a) and len(b)):
            print(f"{name:38}  only on one side")
            continue
        error = np.r_[a - a.mean(), b - b.mean()].std() * math.sqrt(1 / len(a) + 1 / len(b))
        apart = (a.mean() - b.mean()) / max(error, 0.005)  # Scenes hold whole centimetres.
        cells = [f"{it.mean():.2f} ({it.min():.2f} to {it.max():.2f})" for it in (a, b)]
        print(f"{name:38}{cells[0]:>26}{cells[1]:>26}{apart:8.1f}{' !' if abs(apart) > 3 else ''}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenes", type=int, default=300, help="how many of ours, for each level")
    parser.add_argument("--level", nargs="+", default=LEVELS)
    arguments = parser.parse_args()
    for level in arguments.level:
        theirs = [figures_of(load_scene(it)) for it in scene_files(arguments.folder / level)]
        ours = [figures_of(it) for it in draw_scenes([level], arguments.scenes, "test")]
        compare(level, ours, theirs)


if __name__ == "__main__":
    main()
