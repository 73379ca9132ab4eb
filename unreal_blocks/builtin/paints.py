"""The colours of obstacles and people, as RGB in [0, 1]."""

import colorsys
from typing import Literal

import numpy as np

from unreal_blocks.bodies import CONE, DOORWAY, SPHERE, WALKABLE, headroom_of
from unreal_blocks.builtin.solids import PAINTS

Wardrobe = Literal["bright", "real"]

BLOCKS = np.array([(0.86, 0.84, 0.8), (0.62, 0.7, 0.8), (0.95, 0.66, 0.36), (0.84, 0.6, 0.52)])
LEAVES = np.array([(0.45, 0.68, 0.36), (0.58, 0.75, 0.38), (0.38, 0.62, 0.42)])
GRASS = (0.55, 0.69, 0.43)  # One shade for all hills, so that they run into each other.
# Steps take these in turn. From above, nothing else tells one tread from the next.
PAVING = np.array([(0.8, 0.77, 0.71), (0.66, 0.64, 0.6)])
SKINS = np.array([(0.96, 0.8, 0.68), (0.82, 0.62, 0.46), (0.58, 0.4, 0.28), (0.4, 0.27, 0.2)])
HAIRS = np.array([(0.1, 0.08, 0.07), (0.32, 0.2, 0.12), (0.75, 0.6, 0.3), (0.65, 0.65, 0.65)])
# As people dress: black, charcoal, grey, navy, denim, white and khaki.
DULL = (
    np.array(
        [
            (14, 14, 16),
            (52, 53, 57),
            (120, 122, 126),
            (22, 28, 58),
            (72, 92, 122),
            (228, 228, 224),
            (140, 124, 92),
        ]
    )
    / 255
)
DULL_SHIRTS = 0.36, 0.15, 0.13, 0.17, 0.06, 0.09, 0.04  # shares
DULL_TROUSERS = 0.36, 0.12, 0.05, 0.17, 0.25, 0.01, 0.04
BRIGHT_SHIRTS = 0.2  # share


def choose_paints(
    seed: int, stated: np.ndarray, bodies: np.ndarray, wardrobe: Wardrobe = "bright"
) -> np.ndarray:
    """(bodies, paints, 3). Clothes that are NaN in `stated` (people, 2, 3) are drawn."""
    random, people = np.random.default_rng(seed), len(stated)
    paints, turns = np.zeros((len(bodies), PAINTS, 3)), np.arange(len(bodies))
    crowns = (bodies["kind"] == SPHERE) & (headroom_of(bodies) > DOORWAY)  # of trees
    leaves, blocks = LEAVES[turns % len(LEAVES)], BLOCKS[turns % len(BLOCKS)]
    paints[:, 0] = np.where(crowns[:, None], leaves, blocks)
    if (walkable := bodies["footing"] == WALKABLE).any():
        hills, paving = bodies["kind"] == CONE, PAVING[turns % len(PAVING)]
        paints[walkable, 0] = np.where(hills[:, None], GRASS, paving)[walkable]
    for person in paints[:people]:
        shirt = colorsys.hsv_to_rgb(*random.uniform((0, 0.55, 0.6), (1, 0.95, 1)))
        trousers = colorsys.hsv_to_rgb(*random.uniform((0, 0.2, 0.2), (1, 0.8, 0.6)))
        person[1:] = random.choice(SKINS), random.choice(HAIRS), shirt, trousers
    clothes = paints[:people, 3:]
    if wardrobe == "real":
        dull = np.stack(
            [random.choice(DULL, people, p=it) for it in (DULL_SHIRTS, DULL_TROUSERS)], 1
        )
        dull *= random.uniform(0.8, 1.1, (people, 2, 1))
        bright = random.random((people, 1)) < BRIGHT_SHIRTS
        clothes[:, 0], clothes[:, 1] = np.where(bright, clothes[:, 0], dull[:, 0]), dull[:, 1]
    np.copyto(clothes, stated, where=~np.isnan(stated))
    return paints
