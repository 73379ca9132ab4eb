"""Training under many limits and vehicles, so that one policy can be told any of them."""

import numpy as np

from tracking.control.settings import Variety
from unreal_blocks.bodies import DOORWAY, headroom_of, layout_of
from unreal_blocks.scene import Scene
from unreal_blocks.vehicle import LIMIT_FIELDS, PRESETS, Vehicle, VehicleSettings

LOW_ENOUGH = 1.6  # m: under doors and trees, a band must reach down to this
_PRESETS = np.array([VehicleSettings(**it).model for it in PRESETS.values()])
_IS_LIMIT = np.isin(Vehicle._fields, LIMIT_FIELDS)


def vary(limits: np.void, variety: Variety, scene: Scene | None, seed: int) -> None:
    """Change one drone's usual limits, though not so that the scene can no longer be flown."""
    random = np.random.default_rng([seed, 2])
    speed, standoff, heights, vehicle = random.random(4) < variety.share
    bodies = layout_of(scene).bodies if scene and scene.target else None
    if speed:
        slowest, fastest = variety.max_speed
        needed = 0.0 if bodies is None else 1.3 * bodies["speed"][0]
        limits["max_speed"] = random.uniform(min(max(slowest, needed), fastest), fastest)
    if standoff:
        limits["standoff"] = random.uniform(*variety.standoff)
    if heights:
        covered = bodies is not None and (headroom_of(bodies) > DOORWAY).any()
        low, high = np.sort(random.uniform(limits["low"], limits["high"], 2))
        low = min(low, max(LOW_ENOUGH, limits["low"])) if covered else low
        fixed = low if covered else random.choice([high, np.clip(3, limits["low"], limits["high"])])
        limits["low"], limits["high"] = (fixed, fixed) if random.random() < 0.6 else (low, high)
    if vehicle:
        limits["vehicle"][1:] = _between_presets(random)[1:]  # The radius stays.


def _between_presets(random: np.random.Generator) -> Vehicle:
    """Mostly near one of them. Limits are mixed by their inverses, as some are infinite."""
    mixed = random.dirichlet([0.25] * len(_PRESETS)) @ np.where(
        _IS_LIMIT, 1 / _PRESETS.clip(1e-9), _PRESETS
    )
    return Vehicle(*np.where(_IS_LIMIT, 1 / mixed.clip(1e-9), mixed))
