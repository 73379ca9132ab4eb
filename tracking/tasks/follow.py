"""The Follow task: keep a walking person in view, ahead and at a set distance."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from agents.parts import Observation
from tracking import control
from tracking.perception.observation import blind_speed
from tracking.perception.pipeline import Perception
from tracking.plugins import import_named
from tracking.settings import Config, FollowSettings
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Scene
from unreal_blocks.world import Frames, Truth, World

ENDINGS = ("", "success", "collision", "lost")
FLYING, SUCCESS, COLLISION, LOST = range(len(ENDINGS))

NextScene = Callable[[int], tuple[Scene | None, int]]  # a member -> its next scene and seed


@dataclass(frozen=True)
class Step:
    """One step of every member. A pilot may see `observation`, and nothing else."""

    observation: Observation  # see `spaces.py`
    first: np.ndarray  # (B,) bool: the member has just started; its action was ignored
    end: np.ndarray  # (B,) index into ENDINGS
    partial: np.ndarray  # (B,) bool: `stagger` gave this episode less than the full time
    reward: np.ndarray  # (B,) from 0 to 1: the benchmark's
    shaped_reward: np.ndarray  # (B,) what agents train on
    visible: np.ndarray  # (B,) bool
    distance: np.ndarray  # (B,) m, horizontal, true
    bearing: np.ndarray  # (B,) rad, true; positive when the target is to the right
    sticks: np.ndarray  # (B, 3) forward, right and turn as flown, in shares of their limits
    frames: Frames
    truth: Truth


def check_scene(scene: Scene, source: object) -> None:
    if scene.target is None:
        raise InputError(
            f"{source}: person.target: there is nobody to follow. "
            "Add a [[person]] with target = true."
        )


def framing(distance: np.ndarray, bearing: np.ndarray, rules: FollowSettings) -> np.ndarray:
    """The reward for a visible target at `distance` (m) and `bearing` (rad)."""
    facing = 1 - (bearing / math.radians(rules.bearing_tolerance)) ** 2
    in_range = 1 - ((distance - rules.standoff) / rules.distance_tolerance) ** 2
    return np.maximum(facing, 0) * np.maximum(in_range, 0)


class Follow:
    """A member whose episode has ended restarts on its next step, as in TF-Agents.

    With `stagger`, the members' whole episodes start at evenly spread turns, so they never end in
    waves. A member that is out of turn, at the start or after a failure, flies a partial episode
    until its turn comes. `colour` adds the colour image to each step's frames.
    """

    def __init__(
        self,
        config: Config,
        world: World,
        next_scene: NextScene,
        *,
        stagger: bool = False,
        colour: bool = False,
    ) -> None:
        self.config, self.world = config, world
        self.perception = Perception(config, world.batch_size)
        self.next_scene, self._stagger, self.colour = next_scene, stagger, colour
        self._own_reward = import_named(config.follow.reward, "follow.reward")
        self._age = np.zeros(world.batch_size, np.int64)  # steps flown in this episode
        self._unseen = np.zeros_like(self._age)  # steps in a row
        self._limit = np.zeros_like(self._age)  # steps
        self._sticks = np.zeros((world.batch_size, 3))
        self._ended = np.ones(world.batch_size, bool)
        self._clock = 0  # steps of the batch

    def reset(self) -> Step:
        everyone = np.ones(self.world.batch_size, bool)
        self._clock = 0
        self._restart(everyone)
        return self._observe(everyone, np.zeros_like(self._sticks))

    def step(self, actions: np.ndarray) -> Step:
        config, size = self.config, self.world.batch_size
        actions, shape = np.asarray(actions), (size,) if config.discrete else (size, 3)
        if actions.shape != shape:
            raise ValueError(f"The actions must have the shape {shape}, not {actions.shape}.")
        sticks = control.to_sticks(actions, config.discrete, config.control)
        sticks[self._ended] = 0
        self.world.step(control.to_command(sticks, self._drone, config.control))
        self._clock += 1
        if self._ended.any():
            self._restart(self._ended)
        return self._observe(self._ended, sticks)

    def picture(self) -> np.ndarray:
        """(B, H, W, 3) uint8 RGB: what the cameras see now."""
        colour = self.world.sense(colour=True)[0].colour
        assert colour is not None
        return colour

    def abandon(self) -> None:
        """Someone else has used the world: every member restarts on its next step."""
        self._ended = np.ones_like(self._ended)

    def _restart(self, chosen: np.ndarray) -> None:
        members = chosen.nonzero()[0].tolist()
        scenes, seeds = zip(*map(self.next_scene, members), strict=True)
        self.world.reset(members, scenes, seeds)
        steps = self.config.follow.steps
        for member in members:
            turn = member * (steps + 1) // self.world.batch_size  # The restart takes a step too.
            until_turn = (turn - self._clock - 1) % (steps + 1)
            self._limit[member] = until_turn if self._stagger and until_turn else steps

    def _observe(self, first: np.ndarray, sticks: np.ndarray) -> Step:
        rules = self.config.follow
        frames, truth = self.world.sense(self.colour)
        observation = self.perception.observe(frames, first, truth.target_box * first[:, None])

        north, east = (truth.people[:, 0] - frames.drone.position[:, :2]).T
        distance = np.hypot(north, east)
        bearing = (np.arctan2(east, north) - frames.drone.yaw + math.pi) % math.tau - math.pi
        finer = (frames.camera.focal / self.config.camera.focal) ** 2  # AirSim's camera may be.
        visible = truth.target_pixels >= rules.visible_pixels * finer
        flown = ~first
        reward = framing(distance, bearing, rules) * (visible & flown & ~truth.collided)

        self._age = (self._age + 1) * flown
        self._unseen = (self._unseen + 1) * (flown & ~visible)
        end = (self._age >= self._limit) * SUCCESS
        end[self._unseen >= rules.lost_steps] = LOST
        end[truth.collided & flown] = COLLISION

        jerk = np.square(sticks - self._sticks).sum(axis=1)
        # A perfect step earns 0, which keeps values near 0, where networks start.
        cost = 1 + rules.jerk_penalty * jerk + rules.failure_penalty * (end > SUCCESS)
        if rules.blind_penalty:
            cost += rules.blind_penalty * blind_speed(self.perception.features)

        self._drone, self._ended, self._sticks = frames.drone, end != FLYING, sticks
        step = Step(
            observation=observation,
            first=first,
            end=end,
            partial=self._limit < rules.steps,
            reward=reward,
            shaped_reward=reward - cost * flown,
            visible=visible,
            distance=distance,
            bearing=bearing,
            sticks=sticks,
            frames=frames,
            truth=truth,
        )
        return self._with_own_reward(step) if self._own_reward else step

    def _with_own_reward(self, step: Step) -> Step:
        reward = np.asarray(self._own_reward(step), float)
        if reward.shape != step.reward.shape or not np.isfinite(reward).all():
            raise InputError(
                f"follow.reward: {self.config.follow.reward} must return a finite number for each "
                f"of the {len(step.reward)} worlds."
            )
        return replace(step, shaped_reward=reward * ~step.first)
