"""The benchmark's noisy sensors and unsteady flight, around any `World`."""

import dataclasses
import functools
from collections.abc import Sequence

import numba
import numpy as np

from unreal_blocks.kernels import batch_kernel
from unreal_blocks.scene import Scene
from unreal_blocks.world import Command, Frames, Truth, World

DEPTH_ERROR = 0.02  # standard deviation, as a share of the range
NO_RETURN = 0.05  # share of pixels
BLANK_MASKS = 0.15  # share of frames
LAG_FACTORS = 0.7, 1.3
MAX_DRIFT = 0.3  # m/s

_OFFSETS = 1 << 18
_DRAWS = 512  # steps for which an episode draws its random numbers at once


@functools.lru_cache(maxsize=1)
def _depth_factors(pixels: int) -> np.ndarray:
    """A frame takes a random stretch of these: fresh numbers would cost more than rendering."""
    random, size = np.random.default_rng(0), pixels + _OFFSETS
    factors = random.normal(1, DEPTH_ERROR, size) * (random.random(size) >= NO_RETURN)
    return factors.astype(np.float32)


class NoisyWorld:
    """See `World`. An episode's seed decides whether it is among the noisy `share`, and its noise.

    Its first frame is on time, as there is none before it, and arrives again a step later.
    """

    def __init__(self, world: World, share: float, step_seconds: float) -> None:
        self._world, self._share, self._step_seconds = world, share, step_seconds
        self.backend, self.batch_size = world.backend, (size := world.batch_size)
        self.capabilities, self.step_time = world.capabilities, world.step_time
        self._noisy, self._steps = np.zeros(size, bool), np.zeros(size, np.int64)
        self._drift = np.zeros((size, 3))  # m/s, world
        self._generators = [np.random.default_rng(0)] * size
        self._draws = np.zeros((size, _DRAWS, 2))
        self._clock = 0  # steps of the batch
        # By name and shape: the last even and odd step at which an array was sensed, and its bytes.
        self._kept: dict[tuple[str, tuple[int, ...]], tuple[list[int], np.ndarray]] = {}

    @property
    def notes(self) -> list[str]:
        return self._world.notes

    def reset(
        self, members: Sequence[int], scenes: Sequence[Scene | None], seeds: Sequence[int]
    ) -> None:
        self._world.reset(members, scenes, seeds)
        for member, seed in zip(members, seeds, strict=True):
            self._generators[member] = random = np.random.default_rng([seed, 1])
            self._noisy[member] = noisy = random.random() < self._share
            drift = noisy * random.uniform(0, MAX_DRIFT) * np.exp(2j * np.pi * random.random())
            self._drift[member, :2], self._steps[member] = (drift.real, drift.imag), 0
            if noisy:
                self._world.scale_lags([member], [random.uniform(*LAG_FACTORS)])
                random.random(out=self._draws[member])

    def step(self, command: Command) -> None:
        self._world.step(Command(command.velocity + self._drift, command.yaw_rate))
        self._clock += 1
        self._steps += 1
        for member in np.flatnonzero(self._steps % _DRAWS == 0):
            self._generators[member].random(out=self._draws[member])

    def scale_lags(self, members: Sequence[int], factors: Sequence[float]) -> None:
        self._world.scale_lags(members, factors)

    def sense(
        self, colour: bool = False, clothes: np.ndarray | None = None
    ) -> tuple[Frames, Truth]:
        frames, truth = self._world.sense(colour, clothes)
        late = self._noisy & (self._steps > 0)
        for name in "position", "rotation", "depth", "people", "colour":
            if (array := getattr(frames, name)) is not None:
                self._delay(name, array, late)
        blank, stretch = self._draws[np.arange(self.batch_size), self._steps % _DRAWS].T
        frames.people[self._noisy & (blank < BLANK_MASKS)] = False
        depth = frames.depth.reshape(self.batch_size, -1)
        offsets = (stretch * _OFFSETS).astype(np.int64)
        _scale(depth, _depth_factors(depth.shape[1]), offsets, np.flatnonzero(self._noisy))
        return dataclasses.replace(frames, age=late * self._step_seconds), truth

    def close(self) -> None:
        self._world.close()

    def _delay(self, name: str, array: np.ndarray, late: np.ndarray) -> None:
        """Keep the noisy members' part of `array`, and give the `late` ones their last."""
        rows = array.reshape(self.batch_size, -1).view(np.uint8)
        if (key := (name, array.shape)) not in self._kept:
            self._kept[key] = [-2, -2], np.empty((2, *rows.shape), np.uint8)
        (times, kept), now = self._kept[key], self._clock % 2
        times[now] = self._clock
        late = late & (times[1 - now] == self._clock - 1)  # Colour is not always asked for.
        _exchange(rows, kept[now], kept[1 - now], np.flatnonzero(self._noisy), late)


@batch_kernel
def _exchange(
    rows: np.ndarray, newest: np.ndarray, before: np.ndarray, members: np.ndarray, late: np.ndarray
) -> None:
    for member in numba.prange(len(members)):
        i = members[member]
        row, kept, given = rows[i], newest[i], before[i]
        for byte in range(len(row)):
            kept[byte] = row[byte]
        for byte in range(len(row) * late[i]):
            row[byte] = given[byte]


@batch_kernel
def _scale(
    depth: np.ndarray, factors: np.ndarray, offsets: np.ndarray, members: np.ndarray
) -> None:
    for member in numba.prange(len(members)):
        pixels, stretch = depth[members[member]], factors[offsets[members[member]] :]
        for pixel in range(len(pixels)):
            pixels[pixel] *= stretch[pixel]
