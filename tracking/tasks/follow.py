"""The Follow task: keep a walking person in view, ahead and at a set distance."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from agents.settings import Weight
from tracking.control.actions import FORWARD, RIGHT, TURN, Controls
from tracking.perception.observation import FEATURES, blind_speed
from tracking.perception.people.everyone import CHEST
from tracking.perception.settings import Metres
from tracking.tasks.failures import held_up_by, in_view
from tracking.tasks.privileged import TRUE_TERMS
from tracking.tasks.scores import PERSONAL_SPACE, Measures, mean_of, successes
from tracking.tasks.step import COLLISION, LOST, OFF_HEIGHT, SUCCESS, Outcome, Step
from tracking.tasks.task import Steps, Task, TaskSettings
from unreal_blocks.camera import Camera
from unreal_blocks.scene import Placement, Scene

SAME_PERSON = 0.5  # m: a track that is farther than this from the target may be on someone else
STRAYING = 0.6  # m from a height that is held. No band is judged as narrower than twice this.
SILHOUETTE = 0.35  # m^2: of a person seen from the side
BENCHMARK_FOCAL = Camera().focal  # pixels

_ON_PIXELS = "depth", "people", "box", "velocity", "yaw_rate", "last_action"
_IN_SPACE = (
    *("climb_rate", "headroom", "trail", "pace", "latency"),
    *("bystanders", "company", "limits", "vehicle"),
)
_WITH_MEMORY = {  # for an agent that learns from pixels what is beside and behind the drone
    "privileged_terms": [*FEATURES, *TRUE_TERMS],
    "pixels.frames": 1,
    "rules.blind_penalty": 0.2,
}


class FollowSettings(TaskSettings, frozen=True):
    standoff: Metres = 4.0
    distance_tolerance: Metres = 4.0  # this far from the standoff, the reward reaches 0
    bearing_tolerance: Annotated[float, Meta(gt=0, le=180, description="degrees")] = 45.0
    visible_pixels: Annotated[int, Meta(ge=1)] = 4  # of the benchmark's camera: a solid angle
    visible_range: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # m, horizontal; 0 for no limit
    lost_steps: Steps = 20
    judge_height: bool = False  # whether a flight's median height must lie within `control.height`
    near_penalty: Weight = 1.0
    blind_penalty: Weight = 0.2  # training only, per (m/s)^2 toward each place never seen
    height_penalty: Weight = 0.04  # training only, per m that it chooses to fly off 3 m


def identity_switches(flight: np.ndarray) -> int:
    """How often the track went from the target to someone else."""
    on_other = flight["tracked"][flight["tracked"] >= 0] > 0
    return int((np.diff(on_other.astype(int), prepend=0) > 0).sum())


def ends_on_another(flight: np.ndarray) -> bool:
    """Whether the last person tracked was not the target."""
    return bool((flight["tracked"][flight["tracked"] >= 0][-1:] > 0).any())


def framing(error: np.ndarray, bearing: np.ndarray, rules: FollowSettings) -> np.ndarray:
    """The reward for a visible target that is `error` (m) off the standoff, at `bearing` (rad)."""
    facing = 1 - (bearing / math.radians(rules.bearing_tolerance)) ** 2
    in_range = 1 - (error / rules.distance_tolerance) ** 2
    return np.maximum(facing, 0) * np.maximum(in_range, 0)


def _gaps(people: np.ndarray, north: np.ndarray, east: np.ndarray) -> np.ndarray:
    """(B, P) m from a place in each world to its people. It is NaN for those who are absent."""
    return np.sqrt((people[..., 0] - north[:, None]) ** 2 + (people[..., 1] - east[:, None]) ** 2)


class Follow(Task):
    """Follow a walking person with a camera drone, 4 m behind, without hitting anything.

    The numbers below are the defaults; docs/configuration.md lists their keys. A step is 0.25 s.

    ## Actions

    Continuous: float32 (3,) in [-1, 1]: forward and right speed in shares of 3 m/s (together
    at most that), and the rate of turn to the right in shares of 90 degrees/s. More is clipped.

    Discrete: int32 9 * f + 3 * r + t, where f, r and t are 0, 1 or 2 for back, none or forward;
    left, none or right; and turning left, not at all or right at 45 degrees/s. 13 hovers.

    The drone holds its height of 3 m by itself. If `control.height` is a band, as in `wild`,
    a fourth number is the climb, in shares of `control.max_climb`, and a discrete action is 3 times
    the above plus 0, 1 or 2 for down, level or up. NaN or infinity raises ValueError.

    ## Reward

    With d the true horizontal distance to the target and b its angle off the heading:

        unshaped = visible * max(0, 1 - (b / 45 deg)^2) * max(0, 1 - ((d - 4 m) / 4 m)^2)

    Visible means that it covers the solid angle of 4 pixels of the default camera. A collision
    earns 0. Agents train on the shaped reward:

        unshaped - 1 - 0.05 * |change of the continuous action|^2 - 60 if the episode failed
        - max(0, 1 - the gap to the nearest obstacle / 1.2 m)^2
        - 0.2 * sum over the term `unseen` of (its value * the speed along its path)^2

    ## Start and end

    An episode starts at rest, in a scene picked at random, with the target's first box given.
    It fails, with discount 0, on a collision or after 20 steps in a row without a visible target.
    It succeeds after 500 steps; that is a time limit, so its discount stays 1. A member that has
    ended restarts on its next step, which ignores its action.
    """

    name = "follow"
    Settings = FollowSettings
    durations = "steps", "lost_steps"
    unobserved = ("standoff",)
    training_only = *Task.training_only, "blind_penalty", "height_penalty"
    defaults: ClassVar = {
        "": {"scenes.levels": ["blocks", "clutter", "dense"]},
        "sac": {"perception.unknown_places": False},
        "sac vector": {"training.epochs": 56},
        "dqn vector": {
            "dqn": {"learning_rate": 0.003, "replay_ratio": 4.0, "target_tau": 0.03},
            "dqn.exploration": 0.05,
        },
        "pixels": {
            "rules": {"failure_penalty": 20.0, "blind_penalty": 0.0, "near_penalty": 3.0},
            "sac.discount": 0.9,
        },
        "dqn pixels": {
            **_WITH_MEMORY,
            "training.epochs": 56,
            "dqn": {"memory": 64, "minibatch": 256, "replay_ratio": 3.0, "n_step": 5}
            | {"auxiliary": 0.03, "learning_rate": 0.002, "target_tau": 0.03},
        },
        "ppo pixels": {
            **_WITH_MEMORY,
            "training.epoch_steps": 65_536,
            "ppo": {"memory": 64, "auxiliary": 1.0, "rollout": 16, "minibatch": 512},
            "ppo.discount": 0.95,
        },
        "climbing": {"rules": {"near_margin": 0.6, "blind_penalty": 0.05}},
        "climbing vector": {"terms": [*FEATURES, *_IN_SPACE]},
        "climbing pixels": {"terms": [*_ON_PIXELS, "climb_rate", "limits"]},
    }
    levels = (
        *("open", "blocks", "clutter", "dense", "crowd", "corridors", "forest", "pacing"),
        *("jog", "hide", "park", "indoor", "team"),
        *("hills", "terraces", "woods", "market"),
    )
    controls = Controls((FORWARD, RIGHT, TURN))
    terms: ClassVar = {
        "vector": tuple(FEATURES),
        "pixels": _ON_PIXELS,
    }
    follows = symmetric = True
    state_fields: ClassVar = [
        ("unseen", np.int64),  # steps in a row
        ("majority", np.int64, 2),  # steps under the band less the others; and the same for over it
    ]
    at_time_limit = SUCCESS

    baselines = "hover", "random", "pid", "planner"
    scores = tabulated = "success", "collision", "lost", "wrong_person", "reward_percent"
    causes = (
        *("hit_person", "hit_in_view", "hit_out_of_view", "held_up"),
        *("lost_behind_obstacle", "lost_out_of_view", "lost_far_away", "switched_person"),
        "off_height",
    )
    chart = "reward"

    def judge(self, step: Step) -> Outcome:
        rules, truth = self.rules, step.truth
        finer = (step.frames.camera.focal / BENCHMARK_FOCAL) ** 2
        visible = truth.target_pixels >= rules.visible_pixels * finer
        visible &= step.distance <= (rules.visible_range or math.inf)
        self.state["unseen"] = unseen = (self.state["unseen"] + 1) * ~(step.first | visible)
        end = np.where(truth.collided, COLLISION, LOST * (unseen >= rules.lost_steps))
        error = step.distance - self.perception.limits["standoff"]
        reward = framing(error, step.bearing, rules) * (visible & ~truth.collided)
        if rules.judge_height:
            self._count_heights(step)
        return Outcome(end, reward, {"visible": visible})

    def _count_heights(self, step: Step) -> None:
        """The median height is beyond one end of the band when most steps are."""
        low, high = self.perception.limits["low"], self.perception.limits["high"]
        off, most = step.height - (low + high) / 2, np.maximum((high - low) / 2, STRAYING)
        self.state["majority"] += np.where(np.column_stack([off < -most, off > most]), 1, -1)
        self.state["majority"][step.first] = 0

    def ending_at_time_limit(self) -> np.ndarray | int:
        if not self.rules.judge_height:
            return self.at_time_limit
        return np.where((self.state["majority"] > 0).any(axis=1), OFF_HEIGHT, SUCCESS)

    def reward_terms(self, step: Step) -> dict[str, np.ndarray]:
        # A perfect step earns 0, which keeps values near 0, where networks start.
        terms = super().reward_terms(step) | {"task": step.reward - 1}
        if penalty := self.rules.blind_penalty:
            terms["blind"] = -penalty * blind_speed(self.perception.features)
        if self.config.control.climbs:  # Lower down someone may come from behind.
            told = self.perception.limits
            usual = np.clip(Placement().height, told["low"], told["high"])
            terms["height"] = -self.rules.height_penalty * abs(step.height - usual)
        return terms

    def columns(self, step: Step) -> dict[str, np.ndarray]:
        gaps = _gaps(step.truth.people, *step.frames.drone.position.T[:2])
        return {
            "target_ground": step.truth.people_ground[:, 0],
            "visible": step.visible.astype(np.int8),
            "nearest_person": np.fmin.reduce(gaps, axis=1),
            "tracked": self._tracked(step),
        }

    def _tracked(self, step: Step) -> np.ndarray:
        """(B,) whom perception has in its box: 0 for the target, more for another, -1 for none."""
        tracks = self.perception.tracks
        north, east = (tracks[axis] + tracks[f"v{axis}"] * step.frames.age for axis in "xy")
        gaps = _gaps(step.truth.people, north, east)
        gaps[:, 0] *= gaps[:, 0] > SAME_PERSON
        nearest = np.fmin(gaps, np.inf).argmin(axis=1)
        return np.where(tracks["box"][:, 2], nearest, -1)

    @classmethod
    def placement(cls, config: Any) -> Placement:
        return super().placement(config)._replace(distance=config.rules.standoff)

    @classmethod
    def measure(cls, flights: Sequence[np.ndarray], config: Any) -> Measures:
        names, rules = ("distance", "bearing", "nearest_person"), config.rules
        rows = {name: np.concatenate([flight[name] for flight in flights]) for name in names}
        percents = np.array([100 * flight["reward"].sum() / rules.steps for flight in flights])
        overall = {
            "distance_error_m": mean_of(abs(rows["distance"] - rules.standoff)),
            "bearing_error_deg": mean_of(abs(rows["bearing"])),
            "closest_approach_m": float(rows["nearest_person"].min()),
            "too_close_percent": 100 * float(np.mean(rows["distance"] < PERSONAL_SPACE)),
            "identity_switches": sum(map(identity_switches, flights)),
        }
        wrong = np.array([*map(ends_on_another, flights)])
        each = {"wrong_person": wrong, "reward_percent": percents}
        if rules.judge_height:
            each["off_height"] = np.array([flight["end"][-1] == OFF_HEIGHT for flight in flights])
        return Measures(each, overall)

    @classmethod
    def validation_score(cls, flights: Sequence[np.ndarray], config: Any) -> float:
        """The mean of success and reward, in percent. Reward alone barely minds a late crash."""
        reward = cls.measure(flights, config).each["reward_percent"].mean()
        return float(100 * successes(flights).mean() + reward) / 2

    @classmethod
    def status(cls, row: dict[str, float], config: Any) -> str:
        return f"reward {row['reward_mean']:.0f}/{config.rules.steps}"

    @classmethod
    def cause_of(cls, flight: np.ndarray, scene: Scene | None, config: Any) -> str | None:
        if flight["end"][-1] == OFF_HEIGHT:
            return "off_height"
        cause = super().cause_of(flight, scene, config)
        if cause not in (None, "hit_person") and ends_on_another(flight):
            return "switched_person"
        if flight["end"][-1] != LOST:
            return cause
        if scene is not None and held_up_by(flight, scene, config) is not None:
            return "held_up"
        first = flight[-config.rules.lost_steps :][:1]  # step without the target
        chest = np.concatenate(
            [first["target_x"], first["target_y"], -first["target_ground"] - CHEST]
        )
        if not in_view(chest, first, config):
            return "lost_out_of_view"
        pixels = SILHOUETTE * (BENCHMARK_FOCAL / first["distance"][0]) ** 2
        too_far = first["distance"][0] > (config.rules.visible_range or math.inf)
        too_small = pixels < config.rules.visible_pixels
        return "lost_far_away" if too_far or too_small else "lost_behind_obstacle"
