"""A real sensor's limits and faults, and unsteady flight, around any `World`."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numba
import numpy as np
from msgspec import Meta

from unreal_blocks.kernels import batch_kernel
from unreal_blocks.scene import Scene
from unreal_blocks.sensors.detector import detect
from unreal_blocks.sensors.stereo import StereoCamera, flying_blends, measure
from unreal_blocks.world import Command, Frames, Truth, World

Share = Annotated[float, Meta(ge=0, le=1)]


class Sensor(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """First what the depth camera is, which holds in every episode. Then the `FAULTS`."""

    depth_range: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # m; 0 for no limit
    min_range: Annotated[float, Meta(ge=0, le=10, description="metres")] = 0.0
    stereo_error: Annotated[float, Meta(ge=0, le=0.1)] = 0.0  # standard deviation / range^2, 1/m
    holes: Share = 0.0  # of the patches have no return
    patch_size: Annotated[int, Meta(ge=1, le=512)] = 8  # pixels each way that share an error
    flying_pixels: Share = 0.0  # of those at a jump in depth lie anywhere between its two sides

    depth_error: Annotated[float, Meta(ge=0, le=0.2)] = 0.0  # standard deviation, share of range
    no_return: Share = 0.0  # of the pixels
    blank_masks: Share = 0.0  # of the frames
    delay: Annotated[int, Meta(ge=0, le=8)] = 0  # steps
    misses: Share = 0.0  # of the people in a frame, by a detector
    jitter: Share = 0.0  # standard deviation of a box's edges, in shares of its size
    false_boxes: Share = 0.0  # of the frames have one
    lag_error: Annotated[float, Meta(ge=0, le=0.8)] = 0.0  # the most, as a share of the lags
    drift: Annotated[float, Meta(ge=0, le=5)] = 0.0  # m/s, at most

    def __post_init__(self) -> None:
        if 0 < self.depth_range <= self.min_range:
            raise ValueError("nothing would return. Set min_range below depth_range")

    @property
    def is_stereo(self) -> bool:
        return bool(self.min_range or self.stereo_error or self.holes or self.flying_pixels)


DETECTOR_FAULTS = "misses", "jitter", "false_boxes"
FAULTS = "depth_error", "no_return", "blank_masks", "delay", *DETECTOR_FAULTS, "lag_error", "drift"
NOISY = {  # the benchmark's
    "depth_error": 0.02,
    "no_return": 0.05,
    "blank_masks": 0.15,
    "delay": 1,
    "lag_error": 0.3,
    "drift": 0.3,
}
STEREO = {  # the field rules'
    "depth_range": 10.0,
    "min_range": 0.3,
    "stereo_error": 0.005,
    "holes": 0.1,
    "flying_pixels": 0.25,
}
_OFFSETS = 1 << 18
_DRAWS = 512  # steps for which an episode draws its random numbers at once


@functools.lru_cache(maxsize=1)
def _depth_factors(pixels: int, error: float, no_return: float) -> np.ndarray:
    """A frame takes a random stretch of these: fresh numbers would cost more than rendering."""
    random, size = np.random.default_rng(0), pixels + _OFFSETS
    factors = random.normal(1, error, size) * (random.random(size) >= no_return)
    return factors.clip(0).astype(np.float32)


@functools.lru_cache(maxsize=1)
def stereo_camera(sensor: Sensor, width: int) -> StereoCamera:
    return StereoCamera(
        min_range=float(sensor.min_range),
        max_range=float(sensor.depth_range or math.inf),
        error=float(sensor.stereo_error),
        holes=float(sensor.holes),
        patch_size=sensor.patch_size,
        blends=flying_blends(sensor.flying_pixels, width),
    )


class NoisyWorld:
    """See `World`. An episode's seed decides whether it is among the noisy `share`, and its noise.

    The others have the same depth camera, and no faults but the `usual` misses, jitter and false
    boxes, at most. An episode's first frame is on time, as there is none before it, and arrives
    again until the next is due.
    """

    def __init__(
        self,
        world: World,
        sensor: Sensor,
        share: float,
        step_seconds: float,
        usual: Sequence[float] = (0.0, 0.0, 0.0),
    ) -> None:
        self._world, self._share, self._step_seconds = world, share, step_seconds
        self._sensor = sensor
        faults = np.array([getattr(sensor, name) for name in DETECTOR_FAULTS], float)
        self._detector = np.array([np.minimum(usual, faults), faults])  # if not noisy, and if so
        self._always_draws = sensor.is_stereo or self._detector[0].any()
        self.backend, self.batch_size = world.backend, (size := world.batch_size)
        self.capabilities, self.step_time = world.capabilities, world.step_time
        self._noisy, self._steps = np.zeros(size, bool), np.zeros(size, np.int64)
        self._drift = np.zeros((size, 3))  # m/s, world
        self._generators = [np.random.default_rng(0)] * size
        self._draws = np.zeros((size, _DRAWS, 2))
        self._clock = 0  # steps of the batch
        # By name and shape, a ring of the last steps at which an array was sensed, and its bytes.
        self._kept: dict[tuple[str, tuple[int, ...]], tuple[np.ndarray, np.ndarray]] = {}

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
            speed, error = noisy * random.uniform(0, self._sensor.drift), self._sensor.lag_error
            drift = speed * np.exp(2j * np.pi * random.random())
            self._drift[member, :2], self._steps[member] = (drift.real, drift.imag), 0
            if noisy and error:
                self._world.scale_lags([member], [random.uniform(1 - error, 1 + error)])
            if noisy or self._always_draws:
                random.random(out=self._draws[member])

    def step(self, command: Command) -> None:
        self._world.step(Command(command.velocity + self._drift, command.yaw_rate))
        self._clock += 1
        self._steps += 1
        for member in np.flatnonzero(self._steps % _DRAWS == 0):
            self._generators[member].random(out=self._draws[member])

    def refit(self, members: Sequence[int], vehicles: np.ndarray) -> None:
        self._world.refit(members, vehicles)

    def scale_lags(self, members: Sequence[int], factors: Sequence[float]) -> None:
        self._world.scale_lags(members, factors)

    def sense(
        self, colour: bool = False, clothes: np.ndarray | None = None
    ) -> tuple[Frames, Truth]:
        frames, truth = self._world.sense(colour, clothes)
        sensor, noisy = self._sensor, self._noisy
        blank, luck = self._draws[np.arange(self.batch_size), self._steps % _DRAWS].T
        if sensor.misses or sensor.jitter or sensor.false_boxes:
            faults = self._detector[noisy.astype(int)]
            frames = dataclasses.replace(frames, boxes=detect(frames, truth.people, faults, luck))
        late = noisy * np.minimum(self._steps, sensor.delay)
        for name in ("position", "rotation", "depth", "people", "colour", "boxes") * bool(
            sensor.delay
        ):
            if (array := getattr(frames, name)) is not None:
                self._delay(name, array, late)
        if sensor.blank_masks:
            found = frames.people if frames.boxes is None else frames.boxes
            found[noisy & (blank < sensor.blank_masks)] = 0
        age, limit = late * self._step_seconds, sensor.depth_range or math.inf
        if sensor.is_stereo:
            measure(frames.depth, stereo_camera(sensor, frames.camera.width), luck.copy())
        if not sensor.is_stereo or sensor.depth_error or sensor.no_return:
            depth = frames.depth.reshape(self.batch_size, -1)
            factors = _depth_factors(depth.shape[1], sensor.depth_error, sensor.no_return)
            offsets = np.where(noisy, (luck * _OFFSETS).astype(np.int64), -1)
            _degrade(depth, np.float32(limit), factors, offsets)
        return dataclasses.replace(frames, age=age, depth_range=limit), truth

    def close(self) -> None:
        self._world.close()

    def _delay(self, name: str, array: np.ndarray, late: np.ndarray) -> None:
        """Keep the noisy members' part of `array`, and give each that of `late` (B,) steps ago."""
        rows, size = array.reshape(self.batch_size, -1).view(np.uint8), self._sensor.delay + 1
        if (key := (name, array.shape)) not in self._kept:
            self._kept[key] = np.full(size, -1), np.empty((size, *rows.shape), np.uint8)
        (times, ring), now, then = self._kept[key], self._clock % size, self._clock - late
        times[now] = self._clock
        slots = np.where(times[then % size] == then, then % size, now)  # Colour may not be kept.
        _exchange(rows, ring, now, slots, np.flatnonzero(self._noisy))


@batch_kernel
def _exchange(
    rows: np.ndarray, ring: np.ndarray, now: int, slots: np.ndarray, members: np.ndarray
) -> None:
    for member in numba.prange(len(members)):
        i = members[member]
        row, kept, given = rows[i], ring[now, i], ring[slots[i], i]
        for byte in range(len(row)):
            kept[byte] = row[byte]
        for byte in range(len(row) * (slots[i] != now)):
            row[byte] = given[byte]


@batch_kernel
def _degrade(
    depth: np.ndarray, limit: np.float32, factors: np.ndarray, offsets: np.ndarray
) -> None:
    """Cut each frame at the range. Unless its offset is -1, scale it by the factors from there."""
    for i in numba.prange(len(depth)):
        pixels, stretch = depth[i], factors[offsets[i] :]
        if offsets[i] < 0:
            for pixel in range(len(pixels) * (limit < np.inf)):
                pixels[pixel] *= np.float32(pixels[pixel] <= limit)
        else:
            for pixel in range(len(pixels)):
                pixels[pixel] *= np.float32(pixels[pixel] <= limit) * stretch[pixel]
