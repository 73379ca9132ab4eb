"""The terms that an observation is made of. docs/observations.md lists them."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.networks.mirror import Mirror, flipped, joined, permuted, signed, unchanged
from tracking.common.plugins import import_named
from tracking.perception import limits, observation
from tracking.perception.images import pixels, scan
from tracking.perception.images.pixels import WHITE
from tracking.perception.map import headroom
from tracking.perception.movers import bystanders
from tracking.perception.observation import CLOSENESS, LIMIT
from tracking.perception.people.search import PACE_LAG
from tracking.perception.pipeline import BYSTANDERS, COLOUR, GOAL, MAPS, SPACE, Perception
from tracking.perception.settings import PerceptionConfig
from unreal_blocks.inputs import InputError

Shape = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Term:
    """One input of a policy. `function` gives its values for a batch, as (B, *shape)."""

    name: str
    function: Callable[[Any], np.ndarray]  # of the batch's `Perception`
    shape: Shape | Callable[[PerceptionConfig], Shape]
    meaning: str
    unit: str  # what a value of 1 stands for
    dtype: str = "float32"
    bounds: tuple[float, float] = -LIMIT, LIMIT
    needs: tuple[str, ...] = (MAPS,)  # the parts of `Perception` that it reads
    settings: tuple[str, ...] = ()  # the keys that would change its meaning
    # From the size of its last axis to how that changes when left and right swap, if that is known.
    mirror: Callable[[int], Mirror] | None = None

    def shape_in(self, config: PerceptionConfig) -> Shape:
        return self.shape(config) if callable(self.shape) else self.shape


def around(size: int) -> Mirror:
    """Of directions that go clockwise from ahead."""
    return permuted(-np.arange(size) % size)


def _signs(*signs: int) -> Callable[[int], Mirror]:
    """That repeat along the term."""
    return lambda size: signed(*np.resize(signs, size))


_MIRRORS = {  # The other features are one number, or a pair (forward, right).
    "yaw_rate": _signs(-1),
    "nearest": _signs(1, 1, -1),
    "unseen": around,
    "obstacles": around,
}


def _feature(name: str) -> Term:
    """A part of `Perception.features`, which one kernel fills."""
    size, meaning, unit = observation.FEATURES[name]
    start = observation.STARTS[name]
    columns = slice(start, start + size if size else None)
    settings = {"unseen": ("perception.unknown_places",), "obstacles": ("perception.sectors",)}
    return Term(
        name,
        lambda seen: seen.features[:, columns],
        lambda config: (size or config.perception.sectors,),
        meaning,
        unit,
        settings=settings.get(name, ()),
        mirror=_MIRRORS.get(name, _signs(1, -1)),
    )


_VIEW = "camera.fov", "camera.pitch", "camera.height"
_IMAGE = (*_VIEW, "pixels.size")
_FADING = f"{WHITE} at the lens, 0 from pixels.depth_range on"


def _square(config: PerceptionConfig) -> Shape:
    return config.pixels.size, config.pixels.size


def _grey_and_scan(seen: Perception) -> np.ndarray:
    frames, config = seen.frames, seen.config
    return np.hstack([pixels.grey(frames, config), scan.scan_row(frames, config)[:, None]])


FEATURE_TERMS = list(map(_feature, observation.FEATURES))
_TERMS = [
    *FEATURE_TERMS,
    Term(
        "goal_height",
        lambda seen: (seen.frames.drone.position - seen.goals)[:, 2:].clip(-LIMIT, LIMIT),
        (1,),
        "height of the goal above the drone",
        "1 m",
        needs=(GOAL,),
        mirror=unchanged,
    ),
    Term(
        "climb_rate",
        lambda seen: -seen.frames.drone.velocity[:, 2:].clip(-LIMIT, LIMIT),
        (1,),
        "rate of climb",
        "1 m/s",
        needs=(),
        mirror=unchanged,
    ),
    Term(
        "last_action",
        lambda seen: seen.sticks,
        (4,),
        "the sticks of the last step: forward, right, turn and climb",
        "their limits",
        bounds=(-1, 1),
        needs=(),
        mirror=_signs(1, -1, -1, 1),
    ),
    Term(
        "beams",
        lambda seen: scan.beam_closeness(seen.frames, seen.config),
        (3 * scan.BEAMS,),
        f"{scan.BEAMS} beams from left to right: above, level and below",
        CLOSENESS,
        needs=(),
        settings=_VIEW,
        mirror=lambda size: joined(*[flipped(scan.BEAMS)] * 3),
    ),
    Term(
        "bystanders",
        lambda seen: seen.bystanders.clip(-LIMIT, LIMIT),
        (bystanders.TOLD * bystanders.FEATURES,),
        "the two nearest people: closeness, position and velocity (forward, right); 0 for nobody",
        "contact, 4 m, 1 m/s",
        needs=(BYSTANDERS,),
        mirror=_signs(1, 1, -1, 1, -1),
    ),
    Term(
        "crossings",
        lambda seen: bystanders.describe_crossings(seen.people, seen.crowds, seen.drones),
        (bystanders.PATHS,),
        f"people met along straight paths at {bystanders.PACE:g} m/s, clockwise from ahead",
        CLOSENESS,
        needs=(BYSTANDERS,),
        mirror=around,
    ),
    Term(
        "company",
        lambda seen: bystanders.describe_company(seen.people, seen.crowds),
        (1,),
        f"other people seen in the last {bystanders.COMPANY:g} s, up to 4",
        "2 people",
        needs=(BYSTANDERS,),
        mirror=unchanged,
    ),
    Term(
        "trail",
        lambda seen: observation.describe_trails(seen.crowds, seen.drones).clip(-LIMIT, LIMIT),
        (2 * observation.TRAIL_PLACES + 2,),
        "where the target was last seen, and 1.5 and 3 m before; their velocity of the last 0.8 s",
        f"{observation.METRES:g} m, {observation.METRES_PER_SECOND:g} m/s",
        mirror=_signs(1, -1),
    ),
    Term(
        "pace",
        lambda seen: seen.crowds["pace"][:, None] / observation.METRES_PER_SECOND,
        (1,),
        f"the target's mean speed over the last {PACE_LAG:g} s in sight",
        f"{observation.METRES_PER_SECOND:g} m/s",
        mirror=unchanged,
    ),
    Term(
        "latency",
        lambda seen: np.minimum(seen.drones["age"][:, None] / 0.25, 1.0),
        (1,),
        "how old the frame is, up to 0.25 s",
        "0.25 s",
        mirror=unchanged,
    ),
    Term(
        "headroom",
        lambda seen: observation.describe_headroom(seen.headrooms, seen.drones, seen.limits).clip(
            -LIMIT, LIMIT
        ),
        (3 + len(headroom.OFFSETS),),
        "what is above, below, and over the way to the target; then that way at 7 other heights",
        "1 - gap / 2 m, or 0; then closeness",
        needs=(MAPS, SPACE),
        mirror=unchanged,
    ),
    Term(
        "limits",
        lambda seen: limits.describe_limits(seen.limits, seen.heights, seen.features).clip(
            -LIMIT, LIMIT
        ),
        (len(limits.MIRROR),),
        "top speed, standoff, room to sink and climb, height; error of distance, target's velocity",
        "2 m/s and 2 m over 4; 1 m; half the top speed",
        mirror=_signs(*limits.MIRROR),
    ),
    Term(
        "vehicle",
        lambda seen: limits.describe_vehicles(seen.limits).clip(-LIMIT, LIMIT),
        (limits.TRAITS,),
        "its gain, acceleration, jerk, climb, coupling, and lag and limit of turning",
        "0 for `airsim`, about 1 for `arducopter`",
        needs=(),
        mirror=unchanged,
    ),
    Term(
        "depth",
        lambda seen: seen.shrunk[0],
        _square,
        "the nearest depth in each cell of the view",
        _FADING,
        "uint8",
        (0, WHITE),
        needs=(),
        settings=(*_IMAGE, "pixels.depth_range"),
        mirror=flipped,
    ),
    Term(
        "people",
        lambda seen: seen.shrunk[1],
        _square,
        "whether a cell shows any person",
        "yes",
        "uint8",
        (0, 1),
        needs=(),
        settings=_IMAGE,
        mirror=flipped,
    ),
    Term(
        "grey",
        _grey_and_scan,
        lambda config: (config.pixels.size + 1, config.pixels.size),
        f"the grey image, then a row of {scan.BEAMS} level beams, interpolated",
        f"beams: {_FADING}",
        "uint8",
        (0, WHITE),
        needs=(COLOUR,),
        settings=(*_IMAGE, "pixels.depth_range"),
        mirror=flipped,
    ),
    Term(
        "box",
        lambda seen: pixels.corners(seen.tracks["box"], seen.frames.camera, seen.config.camera),
        (4,),
        "the target's left, top, right and bottom; all 0 if it is hidden",
        "the view's right or lower edge",
        bounds=(-1, 1),
        settings=_VIEW,
        mirror=lambda size: Mirror(np.array([2, 1, 0, 3]), np.array([-1, 1, -1, 1])),
    ),
    Term(
        "goal",
        lambda seen: pixels.goal_features(seen.frames.drone, seen.goals),
        (4,),
        "the goal's direction (forward, right), its distance, and its height above the drone",
        f"unit vector, {pixels.GOAL_FAR:g} m, {pixels.GOAL_HIGH:g} m",
        needs=(GOAL,),
        mirror=_signs(1, -1, 1, 1),
    ),
]
TERMS = {term.name: term for term in _TERMS}


def terms_of(config: PerceptionConfig) -> list[Term]:
    return [*map(find_term, config.terms + config.extra_terms)]


@functools.cache
def find_term(name: str) -> Term:
    if ":" not in name:
        if name not in TERMS:
            raise InputError(
                f"terms: there is no term {name!r}. Choose from {', '.join(TERMS)}, "
                "or name your own as module:name."
            )
        return TERMS[name]
    term = import_named(name, "terms", Term)
    return dataclasses.replace(term, function=functools.partial(_checked, term))


def _checked(term: Term, seen: Perception) -> np.ndarray:
    """The values of a user's own term, within its bounds."""
    values = np.asarray(term.function(seen))
    shape = (len(seen.tracks), *term.shape_in(seen.config))
    if values.shape != shape or not np.isfinite(values).all():
        raise InputError(f"terms: {term.name} must give finite values of the shape {shape}.")
    return values.clip(*term.bounds).astype(term.dtype)


def vector_functions(terms: list[Term]) -> list[Callable[[Any], np.ndarray]]:
    """Whose values, side by side, are those of the terms."""
    functions = [term.function for term in terms]
    if terms[: len(FEATURE_TERMS)] == FEATURE_TERMS:  # Copying them at once is quicker.
        functions[: len(FEATURE_TERMS)] = [lambda seen: seen.features]
    return functions


def mirrors_of(terms: list[Term], config: PerceptionConfig) -> dict[str, Mirror] | None:
    """None unless every term has one."""
    known = {it.name: it.mirror(it.shape_in(config)[-1]) for it in terms if it.mirror}
    return known if len(known) == len(terms) else None
