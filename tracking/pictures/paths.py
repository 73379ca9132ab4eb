"""Figures of whole flights: paths from above, with what was measured along them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from tracking.config.schema import Config
from tracking.pictures.maps import ALARM, DRONE, GOAL, GROUND, TARGET, draw_bodies, frame_map, tint
from tracking.pictures.plots import add_legend, add_title, style
from tracking.tasks.scores import CAUSES, Q_CURVES, successes, tilts_of
from unreal_blocks.bodies import layout_of
from unreal_blocks.scene import Drone, Scene

MAPS, FLIGHTS = 6, 3  # episodes in `paths_chart` and in `flights_chart`
MEASURES = {  # title, and what the axis shows
    "seconds_to_goal": ("Time to the goal", "Seconds"),
    "distance_flown_m": ("Distance flown", "Metres"),
    "episode_reward": ("Episode reward", "Reward"),
    **{key: (Q_CURVES[key], "Over an episode") for key in ("q_mean", "q_variance")},
}

Flights = Sequence[np.ndarray]


def flights_chart(
    title: str,
    names: Sequence[str],
    scenes: Sequence[Scene | None],
    flights: Flights,
    causes: Sequence[str | None],
    config: Config,
) -> Figure:
    """The first episodes, and the first failure: a map of each, its distance, height and tilt."""
    failed = [episode for episode, cause in enumerate(causes) if cause][:1]
    shown = sorted([*dict.fromkeys([*failed, *range(len(flights))])][:FLIGHTS])
    figure = Figure((max(4.3 * len(shown), 6), 9.8), layout="constrained")
    entries: dict[str, Any] = {}
    add_title(figure, title)
    grid = figure.subplots(4, len(shown), squeeze=False, height_ratios=(3, 1, 1, 1))
    for episode, (above, *below) in zip(shown, grid.T, strict=True):
        flight, cause = flights[episode], causes[episode]
        height, end = float(np.median(flight["height"])), len(flight) * config.control.step_seconds
        found, places = draw_flight(above, flight, scenes[episode], config, end, height)
        frame_map(above, places)
        above.set(xticks=[], yticks=[])
        ending = CAUSES.get(cause, cause).lower() if cause else "success"
        above.set_title(f"{names[episode]}: {ending}", fontsize="medium", parse_math=False)
        entries |= found | _draw_over_time(below, flight, config)
    add_legend(figure, list(entries.values()), list(entries))
    return figure


def draw_flight(
    axes: Any, rows: np.ndarray, scene: Scene | None, config: Config, seconds: float, height: float
) -> tuple[dict[str, Any], np.ndarray]:
    """The scene at that time, for a drone at that height, and both trails.

    Returns the legend's entries, and all places (N, 2) m, world, of the drone and its aim.
    """
    task, entries = config.task_class, {}
    if scene is not None:
        bodies = layout_of(scene).bodies_at(seconds)[task.follows :]
        entries = draw_bodies(axes, bodies, height, config.vehicle.radius)
    aim = np.column_stack([rows[f"{task.aim_name()}_{axis}"] for axis in "xy"])
    drone, own = np.column_stack([rows["x"], rows["y"]]), {}
    for label, trail, colour in (task.aim_name(), aim, TARGET), ("drone", drone, DRONE):
        look = {"color": tint(colour), "lw": 1.1, "ms": 5, "markevery": [-1]}
        (own[label],) = axes.plot(*trail.T[::-1], "-o", **look)
    if (hidden := _hidden(rows)).any():
        look = {"color": tint(TARGET), "ms": 3, "mfc": "white"}
        (own["target, not visible"],) = axes.plot(*aim[hidden].T[::-1], "o", **look)
    if not successes([rows])[0]:
        (own["failure"],) = axes.plot(*drone[-1, ::-1], "x", color=tint(ALARM), ms=10, mew=2)
    return own | entries, np.vstack([aim, drone])


def _hidden(rows: np.ndarray) -> np.ndarray:
    known = "visible" in (rows.dtype.names or ())
    return rows["visible"] == 0 if known else np.zeros(len(rows), bool)


def _draw_over_time(panels: Sequence[Any], flight: np.ndarray, config: Config) -> dict[str, Any]:
    times, entries = config.control.step_seconds * np.arange(1, len(flight) + 1), {}
    ground = flight["ground"]
    curves = {
        "Distance (m)": flight["distance"],
        "Altitude (m)" if ground.any() else "Height (m)": ground + flight["height"],
        "Tilt (degrees)": tilts_of(flight),
    }
    for axes, (label, values) in zip(panels, curves.items(), strict=True):
        axes.plot(times, values, color=tint(DRONE), lw=1.1)
        style(axes, "", "Time (s)" if axes is panels[-1] else "", whole=False)
        axes.set(ylabel=label, ylim=(0, max(1.2 * values.max(), 1)))
    # The altitude counts from 0, and is drawn over a profile of the ground beneath.
    if ground.any():
        panels[1].fill_between(times, ground, color=tint(GROUND.colour), lw=0)
    if config.task_class.follows:
        entries["standoff"] = panels[0].axhline(config.standoff, color="grey", ls="--", lw=1)
        hidden = _hidden(flight)
        panels[0].plot(
            times[hidden], flight["distance"][hidden], "o", ms=3, c=tint(TARGET), mfc="w"
        )
    return entries


def paths_chart(
    title: str, scenes: Sequence[Scene | None], pilots: Mapping[str, Flights], config: Config
) -> Figure:
    """A map for each of `scenes`, the first episodes'. Below, how all episodes are distributed."""
    figure = Figure((13, 6.6), layout="constrained")
    add_title(figure, title)
    grid = figure.add_gridspec(2, height_ratios=(3, 2))
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    lines = []
    entries: dict[str, Any] = {}
    for episode, scene in enumerate(scenes):
        axes = above.add_subplot(1, len(scenes), episode + 1)
        entries |= _draw_room(axes, scene, config)
        axes.set_title(f"Episode {episode}", fontsize="medium")
        lines = [_draw_path(axes, flights[episode]) for flights in pilots.values()]
        frame_map(axes)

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
    labels = [f"{name}: {won}" for name, won in zip(pilots, wins, strict=True)]
    add_legend(figure, [*lines, *entries.values()], [*labels, *entries])
    return figure


def _measures(flights: Flights, config: Config) -> dict[str, np.ndarray]:
    valued = [name for name in flights[0].dtype.names or () if name.startswith("q_")]
    means = {name: np.array([flight[name].mean() for flight in flights]) for name in valued}
    return config.task_class.measure(flights, config).each | means


def _draw_room(axes: Any, scene: Scene | None, config: Config) -> dict[str, Any]:
    """North is up. What moves is shown where it starts, on its dotted route."""
    scene = scene or Scene(Drone((0, 0)))
    height, radius = config.control.usual_height, config.vehicle.radius
    entries: dict[str, Any] = draw_bodies(axes, layout_of(scene).bodies, height, radius)
    if goal := scene.goal:
        entries["goal"] = axes.add_patch(Circle(goal.position[::-1], goal.radius, color=tint(GOAL)))
    for route in [it.route for it in scene.people] + [it.route for it in scene.obstacles]:
        axes.plot(*np.reshape(route, (-1, 2)).T[::-1], ":", color="grey", lw=1)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    return entries


def _draw_path(axes: Any, flight: np.ndarray) -> Any:
    (line,) = axes.plot(flight["y"], flight["x"], lw=1.4)
    if not successes([flight])[0]:
        axes.plot(flight["y"][-1], flight["x"][-1], "x", color=line.get_color(), mew=2)
    return line
