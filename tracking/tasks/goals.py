"""The tasks of the two obstacle-avoidance papers: fly to a goal without touching anything."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracking.config.schema import GoalSettings
from tracking.tasks.task import COLLISION, SUCCESS, TIMEOUT, Step, Task, range_and_bearing
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Goal, Scene
from unreal_blocks.world import Truth


@dataclass(frozen=True)
class GoalStep(Step):
    moved: np.ndarray  # (B, 3) m, world, during this step
    progress: np.ndarray  # (B,) m by which this step has brought the goal nearer


def goal_of(scene: Scene | None) -> Goal:
    assert scene is not None
    assert scene.goal is not None
    return scene.goal


def goal_point(goal: Goal) -> tuple[float, float, float]:
    """m, world."""
    return *goal.position, -goal.height


class GoalTask(Task):
    AXES: int  # that count toward the distance to the goal: 2 or 3

    @staticmethod
    def check_scene(scene: Scene, source: object) -> None:
        if scene.goal is None:
            raise InputError(f"{source}: goal: there is none. Add a [goal] with a position.")

    @classmethod
    def gaps(cls, positions: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """(B,) m from the drones to their goals' centres."""
        return np.linalg.norm((goals - positions)[:, : cls.AXES], axis=1)

    @abstractmethod
    def _published(
        self, moved: np.ndarray, progress: np.ndarray, gained: np.ndarray, height: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The paper's reward for a step on the way, and what an ending wins or loses.

        `gained` (m) is the progress since the start.
        """

    def columns(self, step: GoalStep) -> dict[str, np.ndarray]:
        return {
            "goal_x": step.aim[:, 0],
            "goal_y": step.aim[:, 1],
            "moved": np.linalg.norm(step.moved, axis=1),
            "climb": step.sticks[:, 3] * self.config.control.max_climb,
        }

    def _prepare(self, batch_size: int) -> None:
        self._goals, self._positions = np.zeros((2, batch_size, 3))
        self._radii, self._gaps, self._first_gaps = np.zeros((3, batch_size))

    def _cue(self, truth: Truth, first: np.ndarray) -> np.ndarray:
        self._goals = self._goals.copy()  # Earlier steps keep theirs.
        for member in np.flatnonzero(first).tolist():
            goal = goal_of(self.scenes[member])
            self._goals[member], self._radii[member] = goal_point(goal), goal.radius
        return self._goals

    def _judge(self, out_of_time: np.ndarray, cost: np.ndarray, **known: Any) -> GoalStep:
        rules, drone, flown = self.config.rules, known["frames"].drone, ~known["first"]
        assert isinstance(rules, GoalSettings)
        gaps = self.gaps(drone.position, self._goals)
        moved = (drone.position - self._positions) * flown[:, None]
        progress = (self._gaps - gaps) * flown
        self._first_gaps = np.where(flown, self._first_gaps, gaps)
        self._positions, self._gaps = drone.position, gaps

        end = out_of_time * TIMEOUT
        end[(gaps <= self._radii) & flown] = SUCCESS
        end[known["truth"].collided & flown] = COLLISION
        won, crashed = end == SUCCESS, end == COLLISION

        gained, height = self._first_gaps - gaps, -drone.position[:, 2]
        on_the_way, stake = self._published(moved, progress, gained, height)
        reward = np.select([won, crashed], [stake, -stake], on_the_way) * flown
        cost = cost + rules.step_cost + rules.failure_penalty * crashed
        shaped = (progress + rules.goal_bonus * won - cost) * flown
        distance, bearing = range_and_bearing(drone, aim := self._goals[:, :2])
        return GoalStep(
            **known,
            end=end,
            terminal=won | crashed,
            reward=reward,
            shaped_reward=shaped if rules.shaped else reward,
            aim=aim,
            distance=distance,
            bearing=bearing,
            moved=moved,
            progress=progress,
        )


class Escape(GoalTask):
    """Leave a room through its one exit, at a height of 1.5 m and without turning.

    After Kalidas et al. (Drones 7(4), 2023). docs/tasks.md has the rooms. A step is 0.25 s.

    ## Actions

    Continuous: float32 (2,) in [-1, 1]: forward and right speed in shares of 2 m/s, together at
    most that. Discrete: int32 0 to 4: forward, back, left, right, idle.

    ## Observation

    float32 (76,): `Follow`'s 66 features, with the goal as a target that stands still. Then five
    for each of the two nearest people: closeness, position / 4 m, velocity in m/s; 0 for nobody.
    With `observation = "pixels"` it is a dict instead, of the last 4 frames, oldest first:

    | `depth` | uint8 (4, 28, 28) | 254 at the lens, 0 from 12 m on                            |
    | `goal`  | float32 (4, 4)    | direction (forward, right), distance / 20 m, rise / 2 m    |

    ## Reward

    Unshaped, the paper's: +100 at the exit, -100 for a collision, and otherwise 5 + 5 * metres
    moved: positive if that brought the goal nearer, and negative if not. Agents train on

        metres of progress - 0.1 - 0.02 * |change of action|^2 + 5 at the goal - 30 on a collision

    ## Start and end

    It starts at rest, facing north. It succeeds within the goal's radius, measured over the ground,
    and fails on a collision; both have discount 0. After 200 steps it times out, with discount 1.
    """

    AXES = 2

    def _published(
        self, moved: np.ndarray, progress: np.ndarray, gained: np.ndarray, height: np.ndarray
    ) -> tuple[np.ndarray, float]:
        return np.where(progress > 0, 1, -1) * (5 + 5 * np.hypot(*moved[:, :2].T)), 100


class Reach(GoalTask):
    """Fly on at 1 m/s through a furnished room to a goal in the air, by turning and climbing.

    After the Revise-Q paper. docs/tasks.md has the rooms. A step is 0.25 s.

    ## Actions

    Continuous: float32 (2,) in [-1, 1]: the rate of turn to the right in shares of 90 degrees/s,
    and of climb in shares of 0.6 m/s. Discrete: int32 3 * t + c, where t and c are 0, 1 or 2 for
    left, straight or right at 45 degrees/s; and down, level or up.

    ## Observation

    float32 (126,): `Escape`'s first 66 features, for the obstacles at the drone's present height;
    the goal's height above the drone, in metres; the rate of climb in m/s; the closeness along 16
    beams from left to right, in three bands (above, level, below); and `Escape`'s ten about people.
    With `observation = "pixels"` it is a dict instead, of the last 4 frames, oldest first:

    | `grey` | uint8 (4, 29, 28) | the grey image, and as its last row the level scan, near = 254 |
    | `goal` | float32 (4, 4)    | direction (forward, right), distance / 20 m, rise / 2 m        |

    ## Reward

    Unshaped, the paper's, with weights of our choice: +1.5 at the goal, -1.5 for a collision, else

        0.06 * log(1 + metres gained since the start, if any) - 0.05 * |height - 1.5 m|
        - 0.02 * (metres moved over the ground + 2 * metres moved up or down)

    Agents train on `Escape`'s shaped reward, with 0.02 for a step in place of 0.1.

    ## Start and end

    As in `Escape`, but it starts at any heading, and the goal is a sphere.
    """

    AXES = 3

    def _published(
        self, moved: np.ndarray, progress: np.ndarray, gained: np.ndarray, height: np.ndarray
    ) -> tuple[np.ndarray, float]:
        fuel = np.hypot(*moved[:, :2].T) + 2 * abs(moved[:, 2])
        off_cruise = np.abs(height - self.config.control.height)
        return 0.06 * np.log1p(np.maximum(gained, 0)) - 0.05 * off_cruise - 0.02 * fuel, 1.5
