"""A map of the last seconds of a failed episode."""

import numpy as np
from matplotlib.figure import Figure

from tracking.config.schema import Config
from tracking.pictures.maps import draw_bodies
from tracking.pictures.panels import DRONE, TARGET
from unreal_blocks.bodies import layout_of
from unreal_blocks.scene import Scene


def failure_map(
    flight: np.ndarray, scene: Scene | None, config: Config, shown: int, title: str
) -> Figure:
    """North is up. What moves is drawn where it was at the end."""
    figure, seconds = Figure((6.4, 6.8), layout="constrained"), config.control.step_seconds
    axes, last = figure.add_subplot(), flight[-shown:]
    if scene is not None:
        draw_bodies(axes, layout_of(scene).bodies_at(len(flight) * seconds), flight["height"][-1])

    blue, orange = np.divide(DRONE, 255), np.divide(TARGET, 255)
    axes.plot(last["y"], last["x"], color=blue, label="drone, and where it faced")
    east, north = np.sin(np.radians(last["heading"])), np.cos(np.radians(last["heading"]))
    axes.quiver(last["y"], last["x"], east, north, color=blue, width=0.003, scale=25, alpha=0.6)
    axes.plot(last["y"][-1], last["x"][-1], "x", color="red", ms=10, mew=2, label="the end")
    aim = config.task_class.aim_name()
    places = np.column_stack([last[f"{aim}_y"], last[f"{aim}_x"]])
    seen = (
        last["visible"] > 0 if "visible" in (last.dtype.names or ()) else np.ones(len(last), bool)
    )
    axes.plot(*places[seen].T, "o", ms=4, color=orange, label=aim)
    if not seen.all():
        axes.plot(*places[~seen].T, "o", ms=4, color=orange, mfc="w", label="target, not visible")

    everything = np.vstack([places, np.column_stack([last["y"], last["x"]])])
    middle = (everything.max(axis=0) + everything.min(axis=0)) / 2
    low, high = middle + np.ptp(everything, axis=0).max() * np.array([[-0.5], [0.5]]) + [[-4], [4]]
    axes.set(aspect="equal", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set(xlabel="East (m)", ylabel="North (m)")
    axes.set_title(f"{title}, after {len(flight) * seconds:g} s", fontsize="medium")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    return figure
