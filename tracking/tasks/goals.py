"""The tasks of the two obstacle-avoidance papers: fly to a goal without touching anything."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from agents.settings import Weight
from tracking.control.actions import CLIMB, FORWARD, RIGHT, TURN, Controls
from tracking.perception.observation import FEATURES
from tracking.tasks.scores import CURVES, Q_CURVES, Measures, mean_of, successes
from tracking.tasks.step import COLLISION, SUCCESS, Outcome, Step
from tracking.tasks.task import Steps, Task, TaskSettings
from unreal_blocks.bodies import ground_of
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Goal, Scene

_ROOM = {
    "camera.pitch": 0.0,
    "control.height": 1.5,
    "training.epochs": 96,
    "scenes.training": 5000,
    "ppo": {"gae_lambda": 0.9},
    "dqn.discount": 0.98,
    "sac": {"discount": 0.985, "n_step": 5},
}
_CAUTIOUS = {"failure_penalty": 60.0, "near_penalty": 1.0}


class GoalSettings(TaskSettings, frozen=True):
    steps: Steps = 200
    failure_penalty: Weight = 30.0  # training only, like the next three in metres of progress
    jerk_penalty: Weight = 0.02
    goal_bonus: Weight = 5.0
    step_cost: Weight = 0.02
    shaped: bool = True  # or else agents train on the paper's reward


def goal_of(scene: Scene | None) -> Goal:
    assert scene is not None
    assert scene.goal is not None
    return scene.goal


def goal_point(scene: Scene | None) -> tuple[float, float, float]:
    """m, world."""
    assert scene is not None
    goal = goal_of(scene)
    return *goal.position, -ground_of(scene, goal.position) - goal.height


class GoalTask(Task):
    """It succeeds within the radius of the scene's goal, and fails on a collision."""

    AXES: int  # that count toward the distance to the goal: 2 or 3

    Settings = GoalSettings
    training_only = *Task.training_only, "goal_bonus", "step_cost", "shaped"
    state_fields: ClassVar = [  # m
        ("position", float, 3),  # world
        ("gap", float),  # to the goal's centre
        ("first_gap", float),
        ("radius", float),  # the goal's
    ]
    scores = (
        *("success", "collision", "timeout", "seconds_to_goal", "distance_flown_m"),
        *("episode_reward", "reward_per_step", "q_mean", "q_variance", "training_loss"),
    )
    curves: ClassVar = {
        "reward_mean": CURVES["reward_mean"],
        "success": "Goals reached",
        "length_mean": "Steps flown",
    }

    @abstractmethod
    def _published(
        self, moved: np.ndarray, progress: np.ndarray, gained: np.ndarray, height: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The paper's reward for a step on the way, and what an ending wins or loses.

        `gained` (m) is the progress since the start.
        """

    def goal(self, scene: Scene | None) -> tuple[float, float, float]:
        return goal_point(scene)

    def judge(self, step: Step) -> Outcome:
        """Its details are `moved` (B, 3) m, world, and the `progress` (B,) m toward the goal."""
        state, position = self.state, step.frames.drone.position
        gaps = self.gaps(position, self.goals)
        for member in np.flatnonzero(step.first).tolist():
            radius = goal_of(self.scenes[member]).radius
            state[member] = position[member], gaps[member], gaps[member], radius
        moved, progress = position - state["position"], state["gap"] - gaps
        state["position"], state["gap"] = position, gaps

        end = np.where(step.truth.collided, COLLISION, SUCCESS * (gaps <= state["radius"]))
        usual, stake = self._published(moved, progress, state["first_gap"] - gaps, step.height)
        reward = np.select([end == SUCCESS, end == COLLISION], [stake, -stake], usual)
        return Outcome(end, reward, {"moved": moved, "progress": progress})

    def reward_terms(self, step: Step) -> dict[str, np.ndarray]:
        if not self.rules.shaped:
            return {"task": step.reward}
        return super().reward_terms(step) | {
            "task": step.progress - self.rules.step_cost,
            "goal": self.rules.goal_bonus * (step.end == SUCCESS),
        }

    def columns(self, step: Step) -> dict[str, np.ndarray]:
        return {
            "moved": np.linalg.norm(step.moved, axis=1),
            "climb": step.sticks[:, CLIMB] * self.config.control.max_climb,
        }

    @classmethod
    def gaps(cls, positions: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """(B,) m from the drones to their goals' centres."""
        return np.linalg.norm((goals - positions)[:, : cls.AXES], axis=1)

    @classmethod
    def check_scene(cls, scene: Scene, source: object) -> None:
        if scene.goal is None:
            raise InputError(f"{source}: goal: there is none. Add a [goal] with a position.")

    @classmethod
    def measure(cls, flights: Sequence[np.ndarray], config: Any) -> Measures:
        """Only the flights that reached the goal have a time."""
        rows, won = np.concatenate(flights), successes(flights)
        valued = "q_mean" in (rows.dtype.names or ())
        each = {
            "seconds_to_goal": config.control.step_seconds * np.array([*map(len, flights)])[won],
            "distance_flown_m": np.array([flight["moved"].sum() for flight in flights]),
        }
        overall = {
            "goals_reached": int(won.sum()),
            "reward_per_step": mean_of(rows["reward"]),
            **{name: mean_of(rows[name]) if valued else None for name in ("q_mean", "q_variance")},
        }
        return Measures(each | super().measure(flights, config).each, overall)

    @classmethod
    def validation_score(cls, flights: Sequence[np.ndarray], config: Any) -> float:
        """Success in percent. The metres that were left settle ties."""
        left = np.mean([flight["distance"][-1] for flight in flights])
        return float(100 * successes(flights).mean() - left / 100)


class Escape(GoalTask):
    """Leave a room through its one exit, at a height of 1.5 m and without turning.

    After Kalidas et al. (Drones 7(4), 2023). docs/tasks.md has the rooms. A step is 0.25 s.

    ## Actions

    Continuous: float32 (2,) in [-1, 1]: forward and right speed in shares of 2 m/s, together at
    most that. Discrete: int32 0 to 4: forward, back, left, right, idle.

    ## Reward

    Unshaped, the paper's: +100 at the exit, -100 for a collision, and otherwise 5 + 5 * metres
    moved: positive if that brought the goal nearer, and negative if not. Agents train on

        metres of progress - 0.1 - 0.02 * |change of action|^2 + 5 at the goal - 30 on a collision

    PPO pays 0.15 a step and 60 for a collision, and up to 1 a step for coming near anything.

    ## Start and end

    It starts at rest, facing north. It succeeds within the goal's radius, measured over the ground,
    and fails on a collision; both have discount 0. After 200 steps it times out, with discount 1.
    """

    AXES = 2

    name = "escape"
    symmetric = True
    defaults: ClassVar = {
        "": _ROOM
        | {
            "scenes.levels": ["shapes", "woodland", "moving"],
            "scenes.test_levels": ["pillars", "grove"],
            "control.max_speed": 2.0,
            "rules.step_cost": 0.1,  # It can stand still, and must not like to.
        },
        "ppo": {
            "scenes.levels": ["shapes", "woodland", "moving", "moving"],
            "rules": _CAUTIOUS | {"near_margin": 0.8, "step_cost": 0.15},
            "ppo.discount": 0.99,
        },
    }
    levels = "shapes", "woodland", "moving", "pillars", "grove"
    controls = Controls((FORWARD, RIGHT), [(1, 0), (-1, 0), (0, -1), (0, 1), (0, 0)])
    terms: ClassVar = {
        "vector": (*FEATURES, "bystanders", "crossings"),
        "pixels": ("depth", "goal"),
    }
    baselines = "hover", "random", "blind", "oracle"
    tabulated = "episode_reward", "seconds_to_goal", "collision", "success"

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

    ## Reward

    Unshaped, the paper's, with weights of our choice: +1.5 at the goal, -1.5 for a collision, else

        0.06 * log(1 + metres gained since the start, if any) - 0.05 * |height - 1.5 m|
        - 0.02 * (metres moved over the ground + 2 * metres moved up or down)

    Agents train on `Escape`'s shaped reward, with 0.02 for a step in place of 0.1.

    ## Start and end

    As in `Escape`, but it starts at any heading, and the goal is a sphere.
    """

    AXES = 3

    name = "reach"
    symmetric = True
    defaults: ClassVar = {
        "": _ROOM
        | {
            "scenes.levels": ["office"],
            "scenes.test_levels": ["library", "canteen"],
            "control.max_speed": 1.0,
            "dqn": {"discount": 0.97, "n_step": 5, "replay_ratio": 3.0, "final_epsilon": 0.01},
        },
        "ppo": {
            "rules": _CAUTIOUS | {"near_margin": 0.4},
            "ppo": {"layers": [192, 192], "entropy": 0.006},
        },
    }
    levels = "office", "library", "canteen"
    controls = Controls((TURN, CLIMB), at_rest=(1, 0, 0, 0))
    terms: ClassVar = {
        "vector": (*FEATURES, "goal_height", "climb_rate", "beams", "bystanders", "crossings"),
        "pixels": ("grey", "goal"),
    }
    baselines = "random", "blind", "oracle"
    tabulated = "reward_per_step", "q_mean", "q_variance", "success"
    curves: ClassVar = GoalTask.curves | Q_CURVES

    def _published(
        self, moved: np.ndarray, progress: np.ndarray, gained: np.ndarray, height: np.ndarray
    ) -> tuple[np.ndarray, float]:
        fuel = np.hypot(*moved[:, :2].T) + 2 * abs(moved[:, 2])
        off_cruise = np.abs(height - self.config.control.usual_height)
        return 0.06 * np.log1p(np.maximum(gained, 0)) - 0.05 * off_cruise - 0.02 * fuel, 1.5
