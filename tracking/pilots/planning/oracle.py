"""A pilot that knows the scene and the physics, to show that a room can be solved.

It searches the task's discrete actions before take-off, and then plays back what it found.
If those turn too gently for a room, it tries them with the sticks all the way over.
"""

import itertools
from collections.abc import Sequence
from typing import cast

import numpy as np

from agents.parts import Observation
from tracking.config.schema import Config
from tracking.control.actions import TURN
from tracking.pilots.pilot import PrivilegedPilot
from tracking.tasks.goals import GoalTask, goal_of, goal_point
from unreal_blocks.bodies import layout_of
from unreal_blocks.builtin.flight import DRONE, at_rest, fly, state_of
from unreal_blocks.levels.furnishing import way_to
from unreal_blocks.scene import Scene

BEAMS = (16, 100, 600, 2500)  # flights kept alive at once; a wider search follows one that fails
HOLD = 2  # steps for which an action stays
CELL = 0.25  # m, m/s and rad: of flights that are alike to this, one is kept
STRAY = 1.5  # what a metre off the shortest way counts for


class Oracle(PrivilegedPilot):
    def __init__(self, config: Config) -> None:
        self._config, self._actions = config, config.action_space
        gentle = self._actions.table
        self._tables = [gentle] if (np.sign(gentle) == gentle).all() else [gentle, np.sign(gentle)]

    def reset(self, seeds: Sequence[int]) -> None:
        self._age = 0

    def show_scenes(self, scenes: Sequence[Scene | None]) -> None:
        shape = self._config.rules.steps + HOLD, len(scenes), self._tables[0].shape[1]
        self._plans = np.zeros(shape)
        for member, scene in enumerate(scenes):
            assert scene is not None
            for width, table in itertools.product(BEAMS, self._tables):
                if plan := self._search(scene, width, table):
                    self._plans[: HOLD * len(plan), member] = table[np.repeat(plan, HOLD)]
                    break

    def act(self, observation: Observation) -> np.ndarray:
        self._age += 1
        return self._plans[self._age - 1]

    def _search(self, scene: Scene, width: int, table: np.ndarray) -> list[int]:
        """A beam search that prefers flights far along the shortest way. Empty if it fails."""
        config, layout, goal = self._config, layout_of(scene), goal_of(scene)
        gaps = cast(GoalTask, config.task_class).gaps
        point, (way, to_go) = goal_point(scene), _way(scene)
        actions = np.tile(np.arange(len(table)), width)
        sticks = self._actions.to_sticks(table[actions])
        bodies, routes = (np.stack([it] * len(actions)) for it in (layout.bodies, layout.routes))
        counts = np.full(len(actions), len(layout.bodies))
        drones, plans = np.array([at_rest(scene)], DRONE), np.zeros((1, 0), int)
        seconds, limits = config.control.step_seconds, config.limits(len(actions))

        for _ in range(config.rules.steps // HOLD):
            # The batch stays full, so that every copy of the moving bodies keeps the same time.
            parents = np.resize(np.arange(len(drones)), width).repeat(len(table))
            drones, plans = drones[parents], np.column_stack([plans[parents], actions])
            alive = np.ones(len(drones), bool)
            for _ in range(HOLD):
                command = self._actions.to_command(sticks, state_of(drones), limits)
                order = command.velocity, command.yaw_rate, seconds
                fly(drones, limits["vehicle"], *order, bodies, counts, routes)
                alive &= ~drones["collided"]
                left = gaps(drones["position"], np.array([point]))
                if (arrived := alive & (left <= goal.radius)).any():
                    return plans[arrived.argmax()].tolist()
            if not alive.any():
                break
            heading = np.exp(1j * drones["yaw"]) * (TURN in self._actions.controls.sticks)
            soon = (drones["position"] + drones["velocity"] / 2)[:, :2] @ (1, 1j) + heading / 2
            cost = (STRAY * abs(soon[:, None] - way) + to_go).min(axis=1)
            cost += abs(drones["position"][:, 2] - point[2]) / (1 + left)
            ranked = np.flatnonzero(alive)[np.argsort(cost[alive])]
            states = drones["position"], drones["velocity"][:, :2], drones["yaw"]
            cells = np.column_stack(states)[ranked] // CELL
            kept = ranked[np.sort(np.unique(cells, axis=0, return_index=True)[1])][:width]
            drones, plans = drones[kept], plans[kept]
        return []


def _way(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Points along the shortest way, as north + i * east, and the metres left from each."""
    end = goal_of(scene).position
    corners = np.array([scene.drone.position, *(way_to(end, scene) or [end])]) @ (1, 1j)
    lengths = np.cumsum(abs(np.diff(corners, prepend=corners[0])))
    marks = np.linspace(0, lengths[-1], 100)
    return np.interp(marks, lengths, corners), lengths[-1] - marks
