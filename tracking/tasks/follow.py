"""The Follow task: keep a walking person in view, ahead and at a set distance."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracking.config.schema import FollowSettings
from tracking.perception.observation import blind_speed
from tracking.tasks.task import COLLISION, LOST, SUCCESS, Step, Task, range_and_bearing
from unreal_blocks.inputs import InputError
from unreal_blocks.scene import Scene
from unreal_blocks.world import Truth

SAME_PERSON = 1.0  # m: a track that is farther than this from the target may be on someone else


@dataclass(frozen=True)
class FollowStep(Step):
    visible: np.ndarray  # (B,) bool


def framing(distance: np.ndarray, bearing: np.ndarray, rules: FollowSettings) -> np.ndarray:
    """The reward for a visible target at `distance` (m) and `bearing` (rad)."""
    facing = 1 - (bearing / math.radians(rules.bearing_tolerance)) ** 2
    in_range = 1 - ((distance - rules.standoff) / rules.distance_tolerance) ** 2
    return np.maximum(facing, 0) * np.maximum(in_range, 0)


class Follow(Task):
    """Follow a walking person with a camera drone, 4 m behind, without hitting anything.

    The numbers below are the defaults; docs/configuration.md lists their keys. A step is 0.25 s.

    ## Actions

    Continuous: float32 (3,) in [-1, 1]: forward and right speed in shares of 3 m/s (together
    at most that), and the rate of turn to the right in shares of 90 degrees/s. More is clipped.

    Discrete: int32 9 * f + 3 * r + t, where f, r and t are 0, 1 or 2 for back, none or forward;
    left, none or right; and turning left, not at all or right at 45 degrees/s. 13 hovers.

    The drone holds its height of 3 m by itself. NaN or infinity raises ValueError.

    ## Observation

    float32 (66,) in [-5, 5], made from the frames and the drone's own motion alone. A pair is
    (forward, right). Closeness is (3 m / (3 m + gap))^2: 1 at contact, 0 with nothing there.

    | Index | Feature                                                      | 1 stands for |
    |-------|--------------------------------------------------------------|--------------|
    | 0     | whether the target is seen in this frame                     | yes          |
    | 1     | time since it was last seen                                  | 5 s          |
    | 2     | its horizontal distance, estimated like all about it         | 4 m          |
    | 3-4   | its direction                                                | unit vector  |
    | 5-6   | its position                                                 | 4 m          |
    | 7-8   | its velocity over the ground                                 | 2 m/s        |
    | 9-10  | the drone's velocity                                         | 2 m/s        |
    | 11-12 | the drone's acceleration over the last step                  | 2 m/s^2      |
    | 13    | its rate of turn                                             | 1 rad/s      |
    | 14    | its height above the one it holds                            | 1 m          |
    | 15    | closeness of the nearest remembered obstacle                 | contact      |
    | 16-17 | that obstacle's direction, times its closeness               | contact      |
    | 18-33 | unseen space along 16 straight paths, clockwise; 0 at 2.5 m  | contact      |
    | 34-65 | closeness along 32 straight paths, clockwise from ahead      | contact      |

    By default 18-33 stay 0 for DQN and SAC (`perception.unknown_places`).
    With `observation = "pixels"` it is a dict instead, of the last 4 frames, oldest first:

    | `depth`  | uint8 (4, 28, 28) | 254 at the lens, 0 from 12 m on                            |
    | `people` | uint8 (4, 28, 28) | 1 on any person                                            |
    | `box`    | float32 (4, 4)    | the target's left, top, right, bottom in [-1, 1]; 0 if hidden |

    ## Reward

    With d the true horizontal distance to the target and b its angle off the heading:

        unshaped = visible * max(0, 1 - (b / 45 deg)^2) * max(0, 1 - ((d - 4 m) / 4 m)^2)

    Visible means 4 pixels or more, and a collision earns 0. Agents train on the shaped reward:

        unshaped - 1 - 0.05 * |change of the continuous action|^2 - 60 if the episode failed
        - 0.2 * sum over features 18-33 of (the feature * the speed along its path)^2

    ## Start and end

    An episode starts at rest, in a scene picked at random, with the target's first box given.
    It fails, with discount 0, on a collision or after 20 steps in a row without a visible target.
    It succeeds after 500 steps; that is a time limit, so its discount stays 1. A member that has
    ended restarts on its next step, which ignores its action.
    """

    @staticmethod
    def check_scene(scene: Scene, source: object) -> None:
        if scene.target is None:
            raise InputError(
                f"{source}: person.target: there is nobody to follow. "
                "Add a [[person]] with target = true."
            )

    def columns(self, step: FollowStep) -> dict[str, np.ndarray]:
        gaps = np.linalg.norm(step.truth.people - step.frames.drone.position[:, None, :2], axis=2)
        return {
            "target_x": step.aim[:, 0],
            "target_y": step.aim[:, 1],
            "visible": step.visible.astype(np.int8),
            "nearest_person": np.fmin.reduce(gaps, axis=1),
            "tracked": self._tracked(step),
        }

    def _tracked(self, step: FollowStep) -> np.ndarray:
        """(B,) whom perception has in its box: 0 for the target, more for another, -1 for none."""
        tracks = self.perception.tracks
        north, east = (tracks[axis] + tracks[f"v{axis}"] * step.frames.age for axis in "xy")
        gaps = np.linalg.norm(step.truth.people - np.column_stack([north, east])[:, None], axis=2)
        gaps[:, 0] *= gaps[:, 0] > SAME_PERSON
        nearest = np.nan_to_num(gaps, nan=np.inf).argmin(axis=1)
        return np.where(tracks["box"][:, 2], nearest, -1)

    def _prepare(self, batch_size: int) -> None:
        self._unseen = np.zeros(batch_size, np.int64)  # steps in a row

    def _cue(self, truth: Truth, first: np.ndarray) -> np.ndarray:
        return truth.target_box * first[:, None]

    def _judge(self, out_of_time: np.ndarray, cost: np.ndarray, **known: Any) -> FollowStep:
        rules, frames, truth = self.config.follow, known["frames"], known["truth"]
        distance, bearing = range_and_bearing(frames.drone, aim := truth.people[:, 0])
        finer = (frames.camera.focal / self.config.camera.focal) ** 2  # AirSim's camera may be.
        visible = truth.target_pixels >= rules.visible_pixels * finer
        flown = ~known["first"]
        reward = framing(distance, bearing, rules) * (visible & flown & ~truth.collided)

        self._unseen = (self._unseen + 1) * (flown & ~visible)
        end = out_of_time * SUCCESS
        end[self._unseen >= rules.lost_steps] = LOST
        end[truth.collided & flown] = COLLISION
        failed = end > SUCCESS

        # A perfect step earns 0, which keeps values near 0, where networks start.
        cost = 1 + cost + rules.failure_penalty * failed
        if rules.blind_penalty:
            cost += rules.blind_penalty * blind_speed(self.perception.features)
        return FollowStep(
            **known,
            end=end,
            terminal=failed,
            reward=reward,
            shaped_reward=reward - cost * flown,
            aim=aim,
            distance=distance,
            bearing=bearing,
            visible=visible,
        )
