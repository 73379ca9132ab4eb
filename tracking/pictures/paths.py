"""The figure of flights toward a goal: paths from above, and the papers' measures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from tracking.config.schema import Config
from tracking.pictures.maps import GOAL_COLOUR, draw_bodies
from tracking.pictures.plots import add_legend, style
from tracking.tasks.scores import Q_CURVES, successes
from unreal_blocks.bodies import layout_of
from unreal_blocks.scene import Drone, Scene

MAPS = 6
MEASURES = {  # title, and what the axis shows
    "seconds_to_goal": ("Time to the goal", "Seconds"),
    "distance_flown_m": ("Distance flown", "Metres"),
    "episode_reward": ("Episode reward", "Reward"),
    **{key: (Q_CURVES[key], "Over an episode") for key in ("q_mean", "q_variance")},
}

Flights = Sequence[np.ndarray]


def paths_chart(
    scenes: Sequence[Scene | None], pilots: Mapping[str, Flights], config: Config
) -> Figure:
    """A map for each of `scenes`, the first episodes'. Below, how all episodes are distributed."""
    figure = Figure((13, 6.6), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=(3, 2))
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    lines = []
    for episode, scene in enumerate(scenes):
        axes = above.add_subplot(1, len(scenes), episode + 1)
        _draw_room(axes, scene, config.control.usual_height)
        axes.set_title(f"Episode {episode}", fontsize="medium")
        lines = [_draw_path(axes, flights[episode]) for flights in pilots.values()]

    measured = [_measures(flights, config) for flights in pilots.values()]
    shown = [key for key in MEASURES if any(len(each.get(key, ())) for each in measured)]
    for place, key in enumerate(shown, start=1):
        axes = below.add_subplot(1, len(shown), place)
        for each, flights, line in zip(measured, pilots.values(), lines, strict=True):
            values = np.sort(each.get(key, []))
            shares = np.arange(len(values) + bool(len(values))) / len(flights)
            axes.step(np.append(values[:1], values), shares, where="post", color=line.get_color())
        style(axes, *MEASURES[key], whole=False)
        axes.set(ylim=(0, 1.02), ylabel="Share of episodes up to it" if place == 1 else "")
    wins = [f"{successes(it).sum()} of {len(it)} goals" for it in pilots.values()]
    add_legend(figure, lines, [f"{name}: {won}" for name, won in zip(pilots, wins, strict=True)])
    return figure


def _measures(flights: Flights, config: Config) -> dict[str, np.ndarray]:
    valued = [name for name in flights[0].dtype.names or () if name.startswith("q_")]
    means = {name: np.array([flight[name].mean() for flight in flights]) for name in valued}
    return config.task_class.measure(flights, config).each | means


def _draw_room(axes: Any, scene: Scene | None, height: float) -> None:
    """North is up. What moves is shown where it starts, on its dotted route."""
    scene = scene or Scene(Drone((0, 0)))
    if goal := scene.goal:
        axes.add_patch(Circle(goal.position[::-1], goal.radius, color=np.divide(GOAL_COLOUR, 255)))
    draw_bodies(axes, layout_of(scene).bodies, height)
    for route in [it.route for it in scene.people] + [it.route for it in scene.obstacles]:
        axes.plot(*np.reshape(route, (-1, 2)).T[::-1], ":", color="grey", lw=1)
    axes.set(aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _draw_path(axes: Any, flight: np.ndarray) -> Any:
    (line,) = axes.plot(flight["y"], flight["x"], lw=1.4)
    if not successes([flight])[0]:
        axes.plot(flight["y"][-1], flight["x"][-1], "x", color=line.get_color(), mew=2)
    return line
