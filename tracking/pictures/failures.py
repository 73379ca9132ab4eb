"""A map of the last seconds of a failed episode."""

import numpy as np
from matplotlib.figure import Figure

from tracking.config.schema import Config
from tracking.pictures.maps import ALARM, DRONE, frame_map, outline_of, tint
from tracking.pictures.paths import draw_flight
from tracking.pictures.plots import add_legend, add_title
from tracking.rules import rules_of
from tracking.tasks.failures import culprit
from tracking.tasks.scores import CAUSES
from unreal_blocks.bodies import WALKABLE, Body, layout_of, underside_of
from unreal_blocks.scene import Scene


def failure_map(
    flight: np.ndarray, scene: Scene | None, config: Config, shown: int, name: str, cause: str
) -> Figure:
    """North is up. What moves is drawn where it was at the end."""
    figure, seconds = Figure((6.4, 7.7), layout="constrained"), config.control.step_seconds
    axes, last, ending = figure.add_subplot(), flight[-shown:], len(flight) * seconds
    entries, places = draw_flight(axes, last, scene, config, ending, flight["height"][-1])
    east, north = np.sin(np.radians(last["heading"])), np.cos(np.radians(last["heading"]))
    axes.quiver(last["y"], last["x"], east, north, color=tint(DRONE, 0.6), width=0.003, scale=25)

    title = f"{name}\n{CAUSES.get(cause, cause)} after {ending:g} s"
    title += f", {flight['height'][-1]:.1f} m high"
    if scene is not None and (index := culprit(flight, scene, config, cause)) is not None:
        outline = _outline_near(layout_of(scene).bodies_at(ending)[index], flight["ground"][-1])
        (edge,) = axes.fill(*outline.T[::-1], fill=False, color=tint(ALARM), lw=1.5)
        entries["the cause"], title = edge, f"{title}\nThe cause is {_described(scene, index)}"
    add_title(figure, str(rules_of(config)))
    frame_map(axes, places)
    axes.set(xlabel="East (m)", ylabel="North (m)")
    axes.set_title(title, fontsize="medium", parse_math=False)
    add_legend(figure, list(entries.values()), list(entries))
    return figure


def _outline_near(body: Body, ground: float) -> np.ndarray:
    """A hill's foot may be far off the map, so it gets its contour at the drone's `ground` (m)."""
    if body["footing"] != WALKABLE:
        return outline_of(body)
    share = (ground - underside_of(body)) / (2 * body["half_height"])
    return outline_of(body, float(np.clip(share, 0, 1)))


def _described(scene: Scene, index: int) -> str:
    """One of the layout's bodies, as the scene's file would name it."""
    if (number := index - len(scene.people)) < 0:
        return "the target" if index == 0 and scene.target else "a bystander"
    it = scene.obstacles[number]
    heights = f"from {it.elevation:g} to {it.elevation + it.size[2]:g} m up"
    kind = "moving " if it.speed else "walkable " if it.walkable else ""
    return f"obstacle[{number}]: a {kind}{it.shape}, {heights}"
