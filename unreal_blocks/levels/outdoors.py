"""The field levels `hills`, `woods` and `market`. docs/benchmark.md describes them."""

import cmath
import itertools
import math

import numpy as np

from unreal_blocks.levels.parts.fields import Field, rounded, strew, trees
from unreal_blocks.levels.parts.runners import Gait, runner
from unreal_blocks.levels.parts.starts import ground_among, start_behind
from unreal_blocks.scene import Obstacle, Scene

# How often these stop, and how they corner, is fitted with benchmarks/levels.py.
HILL_RUN = Gait((2.0, 4.0), stop_share=0.125, pivot=0.75)
WOOD_RUN = Gait((2.0, 3.5), stop_share=0.08, pivot=0.7)
RUN_CLEARANCE = 1.04  # m from a trunk: a little extra, as a run's points cut its corners
STROLL = 0.8, 1.4  # m/s of people in a square
STRANGERS_GAP = 7.0  # m from the target to anyone else, at the start
STALL_ROWS, STALL_COLUMNS = (-15.0, -7.5, 0.0, 7.5, 15.0), (-15.0, -9.0, -3.0, 3.0, 9.0, 15.0)  # m


def draw_hills(random: np.random.Generator, distance: float) -> Scene:
    cones = random.uniform((-22, -22, 30, 0.1), (22, 22, 80, 0.3), (5, 4)).round(2).tolist()
    hills = [
        Obstacle("cone", (across, across, round(slope * across / 2, 2)), (x, y), walkable=True)
        for x, y, across, slope in cones
    ]
    wood = trees(30, random, ground_among(hills))
    field = Field([it for it in wood if not it.elevation], random, clearance=RUN_CLEARANCE)
    return start_behind(lambda: runner(field, HILL_RUN, random), hills + wood, random, distance)


def draw_woods(random: np.random.Generator, distance: float) -> Scene:
    trunks, branches = [], []
    for x, y, across in strew(110, random, (0.15, 0.4)):
        trunks.append(Obstacle("cylinder", (across, across, 9.0), (x, y)))
        rows = random.uniform((1, 0.08, 2.1, 0), (2.5, 0.15, 5, 360), (random.integers(3), 4))
        for length, thick, high, heading in rows.round(2).tolist():
            middle = rounded(complex(x, y) + cmath.rect(length / 2, math.radians(heading)))
            branches.append(Obstacle("box", (length, thick, thick), middle, heading, high))
    field = Field(trunks, random, clearance=RUN_CLEARANCE)
    return start_behind(
        lambda: runner(field, WOOD_RUN, random), trunks + branches, random, distance
    )


def draw_market(random: np.random.Generator, distance: float) -> Scene:
    stalls, awnings = [], []
    for place in itertools.product(STALL_ROWS, STALL_COLUMNS):
        if random.random() < 2 / 3:
            length, high = random.uniform((3.5, 2.3), (5, 2.8)).round(2).tolist()
            stalls.append(Obstacle("box", (1.2, 3.0, 1.0), place))
            awnings.append(Obstacle("box", (length, 4.0, 0.15), place, elevation=high))
    field = Field(stalls, random, speeds=STROLL)
    scene = start_behind(
        lambda: field.walker(field.free_point(), True), stalls + awnings, random, distance
    )
    return field.with_bystanders(scene, 10, STRANGERS_GAP)
